//! What a slicer's comments say about its own file. Only this check reads them; the scan never does.

use std::f64::consts::FRAC_PI_4;

use layerguard_gcode::{Event, Machine};

/// Each slicer's way to open a layer, in lower case with no spaces. A file's first match decides.
const LAYER_MARKS: [&str; 8] = [
    ";layer_change",
    ";change_layer",
    ";layer:",
    ";begin_layer_object",
    ";<layer>",
    ";;---layer",
    "(<layer>",
    ";before_layer_change",
];

const GRIFFIN_AREA_MM2: f64 = FRAC_PI_4 * 2.85 * 2.85;

#[derive(Default)]
pub struct Stated {
    /// Layer marks that some printing follows. A height that is marked again, for another tool or for supports, counts once.
    pub layers: Option<usize>,
    pub filament_mm: Option<f64>,
    /// Filament printed before the first layer mark, which most slicers leave out of their total.
    pub purge_mm: f64,
}

/// `machine` is the one that the file's index starts from.
pub fn stated(gcode: &[u8], mut machine: Machine) -> Stated {
    let mut stated = Stated::default();

    let (mut style, mut printed_mm) = (None, 0.0);
    // The lowest and highest that each marked layer prints.
    let mut heights: Vec<Option<(f32, f32)>> = Vec::new();
    let mut totals: Vec<f64> = Vec::new();
    for line in gcode.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii) {
        machine.run_line(line, &mut |event| {
            if let Event::Move(step) = event
                && step.is_printing()
            {
                if let Some(range) = heights.last_mut() {
                    let (low, high) = range.unwrap_or((step.from.z, step.to.z));
                    *range = Some((low.min(step.to.z), high.max(step.to.z)));
                }
                printed_mm += f64::from(step.fed_mm);
            }
        });
        if !line.starts_with(b";") && !line.starts_with(b"(") {
            continue;
        }
        let comment = String::from_utf8_lossy(line).to_lowercase().replace(' ', "");
        if let Some(found) = layer_style(&comment) {
            if style.is_none() {
                (style, stated.purge_mm) = (Some(found), printed_mm);
            }
            heights.extend((style == Some(found)).then_some(None));
        }
        // A total for each tool adds up, but some slicers state the same total twice.
        let is_new = |mm: &f64| *mm > 0.0 && totals.iter().all(|known| (known - mm).abs() > 0.02 * mm);
        let total = filament_mm(&comment).filter(is_new);
        totals.extend(total);
    }
    heights.retain(Option::is_some);
    heights.dedup();
    let layers = (!heights.is_empty()).then_some(heights.len());
    Stated { layers, filament_mm: totals.into_iter().reduce(|total, mm| total + mm), ..stated }
}

fn layer_style(comment: &str) -> Option<usize> {
    let is_simplify3d = comment.starts_with(";layer") && comment.contains(",z=");
    let is_setting = comment.contains("_gcode");
    LAYER_MARKS
        .iter()
        .position(|mark| comment.starts_with(mark) && !is_setting)
        .or(is_simplify3d.then_some(LAYER_MARKS.len()))
}

fn filament_mm(comment: &str) -> Option<f64> {
    let (key, value) = comment.split_once(['=', ':'])?;
    let amounts = || value.split(',').filter_map(leading_number);
    match key.trim_start_matches(';') {
        "filamentused[mm]" | "totalfilamentlength[mm]" => Some(amounts().map(|(mm, _)| mm).sum()),
        "filament_length_m" => leading_number(value).map(|(metres, _)| 1000.0 * metres),
        "filamentused" | "filamentlength" => {
            let lengths = amounts().filter_map(|(amount, unit)| match unit {
                "m" => Some(1000.0 * amount),
                // A volumetric file with no `M200` gives no diameter, so its E is taken as written.
                _ if unit.starts_with("mm") => Some(amount),
                // MatterSlice gives no unit; older PrusaSlicer repeats the line for grams.
                "" if amount > 100.0 => Some(amount),
                _ => None,
            });
            lengths.reduce(|total, mm| total + mm)
        }
        key if key.ends_with(".material.volume_used") => {
            leading_number(value).map(|(mm3, _)| mm3 / GRIFFIN_AREA_MM2)
        }
        key if key.starts_with("material#") && key.ends_with("used") => {
            leading_number(value).map(|(mm, _)| mm)
        }
        key if key.starts_with("ext") && value.ends_with("cm^3)") => leading_number(value).map(|(mm, _)| mm),
        _ => None,
    }
}

fn leading_number(text: &str) -> Option<(f64, &str)> {
    let (number, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    Some((number.parse().ok()?, unit))
}
