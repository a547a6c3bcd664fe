//! Whether the print suits the printer's build volume and filament.

use std::f32::consts::FRAC_PI_4;

use glam::Vec3Swizzles;

use super::Charges;
use super::context::Context;
use crate::evidence::Evidence;

pub(super) fn check(context: &Context, charges: &mut Charges) {
    build_volume(context, charges);
    if let Some(diameter_mm) = context.profile.filament_diameter_mm {
        named_diameter(diameter_mm, context, charges);
        line_width(diameter_mm, context, charges);
    }
}

fn build_volume(context: &Context, charges: &mut Charges) {
    /// Purge lines are drawn just off the bed, and can be taken for part of the first layer.
    const FIRST_LAYER_MARGIN_MM: f32 = 8.0;
    const MARGIN_MM: f32 = 1.0;
    let Some((low, high)) = context.profile.build_volume() else { return };
    for (place, layer) in context.index.layers.iter().enumerate() {
        let is_first = *layer.lines.start() <= *context.index.printing_lines.start();
        let excess = (low - layer.bounds.min).max(layer.bounds.max - high.xy()).extend(layer.z_mm - high.z);
        let (axis, excess_mm) = (["X", "Y", "Z"][excess.max_position()], excess.max_element());
        if excess_mm > if is_first { FIRST_LAYER_MARGIN_MM } else { MARGIN_MM } {
            let found = format!("printing {excess_mm:.0} mm outside it in {axis}");
            let evidence = charges.evidence(super::rule("build-volume"), *layer.lines.start(), found);
            let lines = [*layer.lines.start(), *layer.lines.end()];
            charges.add_evidence("build-volume", Evidence { layer: Some(place), lines, ..evidence });
        }
    }
}

fn named_diameter(diameter_mm: f32, context: &Context, charges: &mut Charges) {
    /// A measured diameter is within this of the nominal one.
    const TOLERANCE: f64 = 0.06;
    for command in context.index.commands.iter().filter(|command| command.name == "M200") {
        let is_wrong =
            |named_mm: &f64| *named_mm > 0.0 && (named_mm / f64::from(diameter_mm) - 1.0).abs() > TOLERANCE;
        if let Some(named_mm) = command.parse().numbers("D").into_iter().find(is_wrong) {
            let found = || format!("M200 for {named_mm} mm filament, not {diameter_mm} mm");
            charges.add("filament-diameter", command.lines[0], found);
        }
    }
}

/// The two common filaments differ 2.65 times in area, which makes an ordinary line 0.15 or 1.1 mm wide.
fn line_width(diameter_mm: f32, context: &Context, charges: &mut Charges) {
    const THICK_FILAMENT_MM: f32 = 2.5;
    let index = context.index;
    let area_mm2 = FRAC_PI_4 * diameter_mm * diameter_mm;
    let lines = index.layers.iter().enumerate().map(|(place, layer)| {
        let thickness_mm = index.thickness_mm(place);
        (layer.flows[0].rate() * area_mm2 / thickness_mm, thickness_mm)
    });
    let mut lines: Vec<(f32, f32)> = lines.collect();
    let middle = lines.len() / 2;
    let (width_mm, thickness_mm) = *lines.select_nth_unstable_by(middle, |a, b| a.0.total_cmp(&b.0)).1;
    let is_wrong = if diameter_mm > THICK_FILAMENT_MM {
        width_mm > 1.0_f32.max(4.0 * thickness_mm)
    } else {
        width_mm < 0.175
    };
    if is_wrong {
        let found = || format!("lines that would be {width_mm:.2} mm wide with {diameter_mm} mm filament");
        charges.add("filament-diameter", *index.printing_lines.start(), found);
    }
}
