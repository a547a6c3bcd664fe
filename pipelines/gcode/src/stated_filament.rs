//! The total of filament that a slicer states in a comment.

use std::f64::consts::FRAC_PI_4;

const GRIFFIN_AREA_MM2: f64 = FRAC_PI_4 * 2.85 * 2.85;

/// Adds up a file's comments. A total for each tool counts, but some slicers state the same total twice.
#[derive(Default)]
pub(crate) struct StatedFilament(Vec<f64>);

impl StatedFilament {
    pub fn note(&mut self, comment: &[u8]) {
        const MAX_TOTALS: usize = 64;
        const MAX_COMMENT_BYTES: usize = 200;
        if comment.len() > MAX_COMMENT_BYTES || self.0.len() == MAX_TOTALS {
            return;
        }
        let comment = String::from_utf8_lossy(comment.trim_ascii()).to_lowercase().replace(' ', "");
        let is_new = |mm: &f64| *mm > 0.0 && self.0.iter().all(|known| (known - mm).abs() > 0.02 * mm);
        self.0.extend(filament_mm(&comment).filter(is_new));
    }

    pub fn total_mm(self) -> Option<f64> {
        self.0.into_iter().reduce(|total, mm| total + mm)
    }
}

/// `comment` is in lower case, with no spaces.
fn filament_mm(comment: &str) -> Option<f64> {
    let (key, value) = comment.split_once(['=', ':'])?;
    let amounts = || value.split(',').filter_map(leading_number);
    match key {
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
