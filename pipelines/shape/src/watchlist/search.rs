//! Finds a solid among the entries: signatures give a short list, and landmarks decide.

use std::ops::RangeInclusive;

use super::landmarks::LANDMARKS;
use super::signature::Subject;
use super::{Descriptor, Entry};

/// The sizes at which a part matches, over the registered size: 0.7 to 1.4, with room for error.
const SCALES: RangeInclusive<f32> = 0.67..=1.46;
/// The same, before a fit has set scraps of support aside.
const ROUGH_SCALES: RangeInclusive<f32> = 0.6..=1.7;
/// No print has cells this small, so the solid is a mesh in metres or the like.
const UNKNOWN_UNIT_CELL_MM: f32 = 0.01;
/// Smaller prints are crumbs, which look like anything.
const SMALLEST_RADIUS_MM: f32 = 1.0;
const SHORT_LIST: usize = 6;
/// Between signatures. Landmarks show that a listed part is there, and only this shows that little else is.
const FARTHEST: f32 = 0.58;
/// How far the part's volume can be from the listed one's, at one size, as the logarithm of their ratio.
const VOLUME_ERROR: f32 = 0.23;
/// A part is thin if printing and sampling can change its thickness by more than this share.
const THIN: f32 = 0.33;
const COPY_DISTANCE: f32 = 0.25;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Match<'a> {
    pub entry: &'a Entry,
    /// About the share of the entry's landmarks that lie on the part. No match is below 0.87.
    pub score: f32,
    /// The part's size over the registered size.
    pub scale: f32,
}

/// The nearest signature comes first.
pub fn matches<'a>(subject: &Subject, entries: &'a [Entry]) -> Vec<Match<'a>> {
    let radius_mm = subject.signature.radius_mm();
    let has_unit = subject.solid.cell_mm() >= UNKNOWN_UNIT_CELL_MM;
    if has_unit && radius_mm < SMALLEST_RADIUS_MM {
        return Vec::new();
    }
    // A thin part comes out thicker or thinner than it was drawn, which moves its volume and its signature.
    let (bead_mm, cell_mm) = (subject.solid.bead_mm, subject.solid.cell_mm());
    let blur = (bead_mm / 2.0 + cell_mm) / (subject.thickness * cell_mm);
    let leeway = (2.5 * (blur - THIN)).clamp(0.0, 0.25);
    let allows = |entry: &Entry, scales: RangeInclusive<f32>, scale: f32| {
        entry.any_size || !has_unit || scales.contains(&scale)
    };
    let mut near: Vec<(f32, &Entry, &Descriptor)> = (entries.iter())
        .flat_map(|entry| entry.parts.iter().map(move |part| (entry, part)))
        .filter(|(entry, part)| allows(entry, ROUGH_SCALES, radius_mm / part.signature.radius_mm()))
        .map(|(entry, part)| (subject.signature.distance(&part.signature), entry, part))
        .filter(|&(distance, ..)| distance <= FARTHEST + leeway)
        .collect();
    near.sort_by(|left, right| left.0.total_cmp(&right.0));
    let confirm = |(distance, entry, part): (f32, &'a Entry, &Descriptor)| {
        let likeness = part.compare(subject, most_faults(distance, bead_mm))?;
        let volume = subject.signature.volume_mm3 / (part.signature.volume_mm3 * likeness.scale.powi(3));
        let score = 1.0 - likeness.faults as f32 / LANDMARKS as f32;
        (allows(entry, SCALES, likeness.scale) && volume.ln().abs() <= VOLUME_ERROR + leeway)
            .then_some(Match { entry, score, scale: likeness.scale })
    };
    near.into_iter().take(SHORT_LIST).filter_map(confirm).collect()
}

/// A wider line loses more detail, and signatures that lie further apart leave less room for doubt.
fn most_faults(distance: f32, bead_mm: f32) -> usize {
    (10.0 + 11.0 * bead_mm).min(26.0 - 36.0 * distance).min(20.0) as usize
}

/// Whether registering `subject` beside `part` would add nothing.
pub fn is_copy(subject: &Subject, part: &Descriptor) -> bool {
    (subject.signature.radius_mm() / part.signature.radius_mm() - 1.0).abs() < 0.02
        && subject.signature.distance(&part.signature) < COPY_DISTANCE
        && part.compare(subject, 1).is_some()
}
