//! The layers that a slicer's comments mark. Only this check reads them; the scan never does.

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

#[derive(Default)]
pub struct Stated {
    /// Layer marks that some printing follows. A height that is marked again, for another tool or for supports, counts once.
    pub layers: Option<usize>,

    /// Filament printed before the first layer mark, which most slicers leave out of their total.
    pub purge_mm: f64,
}

/// `machine` is the one that the file's index starts from.
pub fn stated(gcode: &[u8], mut machine: Machine) -> Stated {
    let mut stated = Stated::default();

    let (mut style, mut printed_mm) = (None, 0.0);
    // The lowest and highest that each marked layer prints.
    let mut heights: Vec<Option<(f32, f32)>> = Vec::new();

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
    }
    heights.retain(Option::is_some);
    heights.dedup();
    let layers = (!heights.is_empty()).then_some(heights.len());
    Stated { layers, ..stated }
}

fn layer_style(comment: &str) -> Option<usize> {
    let is_simplify3d = comment.starts_with(";layer") && comment.contains(",z=");
    let is_setting = comment.contains("_gcode");
    LAYER_MARKS
        .iter()
        .position(|mark| comment.starts_with(mark) && !is_setting)
        .or(is_simplify3d.then_some(LAYER_MARKS.len()))
}
