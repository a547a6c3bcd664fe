//! Rules for a setting that is wrong from the first layers on, so that no layer shows the right one.
//!
//! They hold the print to the settings that its slicer lists. A file with no such list is none the safer for it.

use std::ops::Range;

use layerguard_gcode::{Index, Layer, Setting, State};

use super::{FULL, SETTLED_LAYER, fills_mostly, heater_name};
use crate::Class;
use crate::evidence::{Evidence, round};

/// Start code and tool changes can differ a little from the profile.
const LEAST_C: f32 = 9.5;
const LEAST_POINTS: f32 = 9.5;
const LEAST_MM: f32 = 0.025;
const LEAST_LAYERS: usize = 3;

pub(super) fn evidence(index: &Index) -> impl Iterator<Item = Evidence> {
    let intent = &index.intent;
    let nozzle = heater(index, Class::NozzleTemp, &intent.nozzle_c, |state| state.settings.nozzle_c);
    let bed = heater(index, Class::BedTemp, &intent.bed_c, |state| state.settings.bed_c);
    [nozzle, bed, fan(index)].into_iter().flatten()
}

/// The run of layers that are all wrong, if it is under way by layer `by` and lasts. Where later layers agree with
/// the list, the list may be what was changed, and the forest decides which part to blame.
fn early_run(index: &Index, by: usize, is_wrong: impl Fn(&Layer) -> bool) -> Range<usize> {
    let (below, above) = index.layers.split_at(by.min(index.layers.len()));
    let end = by + above.iter().take_while(|layer| is_wrong(layer)).count();
    let start = by - below.iter().rev().take_while(|layer| is_wrong(layer)).count();
    if end > by && end - start >= LEAST_LAYERS && 5 * end >= 4 * index.layers.len() {
        start..end
    } else {
        0..0
    }
}

/// From the command that set it, if that is in or just before the layer.
fn blame(index: &Index, class: Class, place: usize, set: Setting, expected: &str, found: String) -> Evidence {
    let lines = &index.layers[place].lines;
    let is_near = set.line >= *index.layers[place.saturating_sub(1)].lines.start();
    let first_line = if is_near { set.line.min(*lines.start()) } else { *lines.start() };
    let expected = format!("{expected}, as the file's settings say");
    Evidence::certain(class, Some(place), &(first_line..=*lines.end()), expected, found)
}

fn heater(
    index: &Index,
    class: Class,
    stated_c: &[f32],
    heater: fn(&State) -> Option<Setting>,
) -> Vec<Evidence> {
    let name = heater_name(class);
    // A profile says 0 to leave the heater to the start code.
    let nearest_c = |celsius: f32| {
        let heated = stated_c.iter().copied().filter(|&stated_c| stated_c > 0.0);
        heated.min_by(|a, b| (a - celsius).abs().total_cmp(&(b - celsius).abs()))
    };
    let contradiction = |state: &State| {
        let set = heater(state).filter(|set| !stated_c.contains(&set.value))?;
        Some((set, nearest_c(set.value).filter(|stated_c| (stated_c - set.value).abs() >= LEAST_C)?))
    };
    let run = early_run(index, SETTLED_LAYER, |layer| contradiction(layer.main_state()).is_some());
    let evidence = run.filter_map(|place| {
        let (set, stated_c) = contradiction(index.layers[place].main_state())?;
        let found = format!("{:.0} °C (set on line {})", set.value, set.line);
        Some(blame(index, class, place, set, &format!("the {name} at {stated_c:.0} °C"), found))
    });
    evidence.collect()
}

/// Bridges and the like can have any fan, so a layer is wrong only if none of it is within the range.
fn fan(index: &Index) -> Vec<Evidence> {
    /// Profiles have brought the fan up to speed by this layer.
    const COOLED_LAYER: usize = 16;
    let cooling = &index.intent.cooling;
    let stated = || cooling.least_percent.iter().chain(&cooling.most_percent).copied();
    let (least, most) = (stated().fold(100.0, f32::min), stated().fold(0.0, f32::max));
    if cooling.least_percent.is_empty() || cooling.most_percent.is_empty() {
        return Vec::new();
    }
    let may_stop = cooling.always_on != [1.0];
    let is_outside = |state: &State| {
        let percent = state.settings.fan_percent.value;
        (percent - percent.clamp(least, most)).abs() >= LEAST_POINTS && !(percent == 0.0 && may_stop)
    };
    let last = index.layers.len() - 1;
    let run = early_run(index, COOLED_LAYER.min(last), |layer| layer.states.iter().all(is_outside));
    if run.is_empty() || 2 * run.len() < last || last < 8 {
        return Vec::new();
    }
    let expected = if least == most {
        format!("the fan at {most:.0}%")
    } else {
        format!("the fan at {least:.0} to {most:.0}%")
    };
    let evidence = (run.start.max(SETTLED_LAYER + 1)..run.end).map(|place| {
        let set = index.layers[place].main_state().settings.fan_percent;
        let cause = if set.line == 0 { "never set".to_owned() } else { format!("set on line {}", set.line) };
        blame(index, Class::FanSpeed, place, set, &expected, format!("{:.0}% ({cause})", set.value))
    });
    evidence.collect()
}

/// Adaptive layers can all depart from the listed height too, but then their material follows them.
pub(super) fn layer_height(index: &Index, fills: &[Option<f32>]) -> Vec<Evidence> {
    let ([stated_mm], Some(_)) = (&index.intent.layer_mm[..], index.layers.get(SETTLED_LAYER + LEAST_LAYERS))
    else {
        return Vec::new();
    };
    let pitch_mm = index.thickness_mm(SETTLED_LAYER);
    let is_at_pitch = |&place: &usize| (index.thickness_mm(place) - pitch_mm).abs() < 0.005;
    let layers: Vec<usize> = (1..index.layers.len()).filter(is_at_pitch).collect();
    let suits_stated = |_, height_mm: f32| {
        FULL.contains(&(height_mm / stated_mm)) && !FULL.contains(&(height_mm / pitch_mm))
    };
    if (pitch_mm - stated_mm).abs() < LEAST_MM
        || !fills_mostly(fills, suits_stated)
        || 10 * layers.len() < 9 * (index.layers.len() - 1)
    {
        return Vec::new();
    }
    let expected = format!("a rise of {} mm", round(*stated_mm, 1000.0));
    let evidence = layers.into_iter().map(|place| {
        let set = Setting { value: pitch_mm, line: index.layers[place].z_line };
        blame(index, Class::ZProfile, place, set, &expected, format!("{} mm", round(pitch_mm, 1000.0)))
    });
    evidence.collect()
}
