//! Two tests of a layer's height that hold where thickness varies by design.
//!
//! Supports can lie at heights of their own, but each flow still recurs at its own pitch. Adaptive layers change
//! every flow, but keep the lines' widths.

use std::f32::consts::FRAC_PI_4;

use layerguard_gcode::Layer;

use crate::Norms;
use crate::norms::SAME_THICKNESS_MM;
use crate::row::{features, mode, spread};

const NEARBY_LAYERS: usize = 4;
const MAIN_FLOWS: usize = 4;
/// The layers on each side whose use of a flow gives its usual pitch.
const PITCH_LAYERS: usize = 12;
const SAME_WIDTH: f32 = 0.02;
const SAMPLED_LAYERS: usize = 64;
/// Cura takes a line for a rectangle. Slic3r rounds its sides, which matters by the filament's cross-section:
/// 1.75 mm, 2.85 mm, or volumetric E.
const ROUNDINGS: [f32; 4] = [0.0, (1.0 - FRAC_PI_4) / 2.405, (1.0 - FRAC_PI_4) / 6.379, 1.0 - FRAC_PI_4];

features! {
    /// A flow's pitch is the rise since the last layer that used it. Its slip is the distance from its usual pitch.
    pub(super) struct PitchFeatures {
        share_in_step,
        share_out_of_step,
        main_slip,
        least_slip,
        mean_slip,
        pitch_confidence,
        previous_share_out_of_step,
        next_share_in_step,
        /// How much of the layer has the line widths of those near it, at its own thickness and at the best one.
        widths_kept,
        widths_kept_at_best,
        widths_lost,
        vs_best_thickness,
        distance_from_best_thickness,
        /// From the nearest rise over any recent layer.
        least_distance_from_best,
        /// The same as `widths_kept`, for one neighbour; and as `widths_lost`, for it and the file.
        widths_like_previous,
        widths_like_next,
        previous_widths_lost,
        next_widths_lost,
        file_widths_lost,
        file_out_of_step,
    }
}

pub(super) fn describe_pitches(layers: &[Layer], norms: &Norms) -> Vec<PitchFeatures> {
    let pitches: Vec<_> = (0..layers.len()).map(|place| pitches(layers, place)).collect();
    let widths = Widths::best_for(layers, &norms.thicknesses_mm);
    let mut rows: Vec<PitchFeatures> =
        (0..layers.len()).map(|place| widths.describe(place, slips(layers, &pitches, place))).collect();
    let mean = |of: fn(&PitchFeatures) -> f32| rows.iter().map(of).sum::<f32>() / rows.len() as f32;
    let (file_widths_lost, file_out_of_step) =
        (mean(|row| row.widths_lost), mean(|row| row.share_out_of_step));
    for place in 0..rows.len() {
        let [previous, next] =
            [place.wrapping_sub(1), place + 1].map(|near| rows.get(near).copied().unwrap_or_default());
        rows[place] = PitchFeatures {
            previous_share_out_of_step: previous.share_out_of_step,
            next_share_in_step: next.share_in_step,
            previous_widths_lost: previous.widths_lost,
            next_widths_lost: next.widths_lost,
            file_widths_lost,
            file_out_of_step,
            ..rows[place]
        };
    }
    rows
}

/// Each main flow's rate and share of the layer.
fn main_flows(layer: &Layer) -> impl Iterator<Item = (f32, f32)> + Clone {
    layer.flows.iter().take(MAIN_FLOWS).map(|flow| (flow.rate(), flow.length_mm / layer.printed_mm))
}

/// The pitch of each main flow that was used just below.
fn pitches(layers: &[Layer], place: usize) -> [Option<f32>; MAIN_FLOWS] {
    std::array::from_fn(|rank| {
        let rate = layers[place].flows.get(rank)?.rate();
        let mut below = layers[place.saturating_sub(NEARBY_LAYERS)..place].iter().rev();
        let last_use = below.find(|below| below.flows.iter().any(|flow| flow.matches(rate)))?;
        Some(layers[place].z_mm - last_use.z_mm)
    })
}

fn slips(layers: &[Layer], pitches: &[[Option<f32>; MAIN_FLOWS]], place: usize) -> PitchFeatures {
    let mut features = PitchFeatures { main_slip: -1.0, least_slip: -1.0, ..PitchFeatures::default() };
    let others = (place.saturating_sub(PITCH_LAYERS)..layers.len().min(place + PITCH_LAYERS + 1))
        .filter(|&other| other != place);
    for ((rate, share), pitch_mm) in main_flows(&layers[place]).zip(pitches[place]) {
        let votes = others.clone().filter_map(|other| {
            let rank = layers[other].flows.iter().take(MAIN_FLOWS).position(|flow| flow.matches(rate))?;
            Some((pitches[other][rank].filter(|&mm| mm > SAME_THICKNESS_MM)?, 1.0))
        });
        let (Some(pitch_mm), Some((usual_mm, confidence))) = (pitch_mm, mode(votes, SAME_THICKNESS_MM))
        else {
            continue;
        };
        // A flow can skip a layer.
        let slip_mm = (pitch_mm - usual_mm * (pitch_mm / usual_mm).round().max(1.0)).abs();
        if features.main_slip < 0.0 {
            (features.main_slip, features.least_slip, features.pitch_confidence) =
                (slip_mm, slip_mm, confidence);
        }
        features.least_slip = features.least_slip.min(slip_mm);
        features.mean_slip += share * slip_mm;
        if slip_mm <= 2.0 * SAME_THICKNESS_MM {
            features.share_in_step += share;
        } else {
            features.share_out_of_step += share * confidence;
        }
    }
    features
}

/// Turns flows into widths, up to the filament's cross-section, by one slicer's idea of a line.
struct Widths<'a> {
    layers: &'a [Layer],
    thicknesses_mm: &'a [f32],
    rounding: f32,
}

impl<'a> Widths<'a> {
    fn best_for(layers: &'a [Layer], thicknesses_mm: &'a [f32]) -> Self {
        let changes: Vec<usize> = (2..layers.len())
            .filter(|&place| (thicknesses_mm[place] - thicknesses_mm[place - 1]).abs() > SAME_THICKNESS_MM)
            .collect();
        let fit = |widths: &Self| -> f32 {
            let sampled = spread(changes.len(), SAMPLED_LAYERS).map(|rank| changes[rank]);
            sampled.map(|place| widths.shared(place, thicknesses_mm[place], place - 1)).sum()
        };
        let candidates = ROUNDINGS.map(|rounding| Self { layers, thicknesses_mm, rounding });
        candidates.into_iter().rev().max_by(|a, b| fit(a).total_cmp(&fit(b))).expect("there are candidates")
    }

    fn width(&self, rate: f32, thickness_mm: f32) -> f32 {
        crate::norms::width(rate, thickness_mm) + self.rounding * thickness_mm
    }

    /// The thickness at which `rate` gives `width`.
    fn thickness_mm(&self, rate: f32, width: f32) -> f32 {
        2.0 * rate / (width + (width * width - 4.0 * self.rounding * rate).max(0.0).sqrt())
    }

    fn of(&self, place: usize) -> impl Iterator<Item = f32> + Clone {
        main_flows(&self.layers[place]).map(move |(rate, _)| self.width(rate, self.thicknesses_mm[place]))
    }

    /// The share of the layer at `place` that has one of `other`'s widths, if it is `thickness_mm` thick.
    fn shared(&self, place: usize, thickness_mm: f32, other: usize) -> f32 {
        let is_shared = |width: f32| self.of(other).any(|known| (known - width).abs() <= SAME_WIDTH * width);
        let flows = main_flows(&self.layers[place]);
        flows.filter(|&(rate, _)| is_shared(self.width(rate, thickness_mm))).map(|(_, share)| share).sum()
    }

    fn describe(&self, place: usize, slips: PitchFeatures) -> PitchFeatures {
        let (layer, own_mm, last) = (&self.layers[place], self.thicknesses_mm[place], self.layers.len() - 1);
        let nearby = place.saturating_sub(NEARBY_LAYERS)..=last.min(place + NEARBY_LAYERS);
        let others = nearby.clone().filter(|&other| other != place);
        let kept_at = |mm: f32| {
            others.clone().map(|other| self.shared(place, mm, other)).sum::<f32>()
                / others.clone().count().max(1) as f32
        };
        let kept = kept_at(own_mm);
        let candidates = others.clone().flat_map(|other| self.of(other).take(2));
        let (best_mm, kept_at_best) = candidates
            .map(|width| self.thickness_mm(layer.flows[0].rate(), width))
            .filter(|mm| (mm - own_mm).abs() > SAME_THICKNESS_MM)
            .map(|mm| (mm, kept_at(mm)))
            .fold((own_mm, kept), |best, other| if other.1 > best.1 { other } else { best });
        let rises = self.layers[*nearby.start()..place].iter().map(|below| layer.z_mm - below.z_mm);
        PitchFeatures {
            widths_kept: kept,
            widths_kept_at_best: kept_at_best,
            widths_lost: kept_at_best - kept,
            vs_best_thickness: own_mm - best_mm,
            distance_from_best_thickness: (own_mm - best_mm).abs(),
            least_distance_from_best: rises
                .chain([own_mm])
                .map(|mm| (mm - best_mm).abs())
                .fold(f32::MAX, f32::min),
            widths_like_previous: self.shared(place, own_mm, place.saturating_sub(1)),
            widths_like_next: self.shared(place, own_mm, last.min(place + 1)),
            ..slips
        }
    }
}
