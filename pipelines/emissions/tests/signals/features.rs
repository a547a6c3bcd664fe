//! The frame features.

use std::f64::consts::TAU;

use glam::Vec3;
use layerguard_emissions::features::*;
use layerguard_emissions::recording::Field;

use crate::assert_matches_reference;

/// The signal of `reference.py`, for any length of time.
pub fn wave(rate_hz: u32, seconds: f64, offset: f64, hertz: f64, mut seed: u32) -> Vec<f32> {
    let sample = |index: u32| {
        seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        let (time_s, noise) = (f64::from(index) / f64::from(rate_hz), f64::from(seed) / 2_f64.powi(32) - 0.5);
        let phase = TAU * hertz * time_s * (1.0 + time_s / 10.0);
        (offset + 0.3 * phase.sin() + 0.1 * (2.0 * phase).cos() + 0.05 * noise) as f32
    };
    (0..(seconds * f64::from(rate_hz)).round() as u32).map(sample).collect()
}

fn analyse(rate_hz: u32, framing: Framing, samples: &[f32], piece: usize) -> SoundFrames {
    let mut analyser = SoundAnalyser::new(rate_hz, framing);
    samples.chunks(piece).for_each(|piece| analyser.push(piece));
    analyser.finish()
}

#[test]
fn sound_features_are_those_of_scipy_and_librosa() {
    for rate_hz in [16_000, 44_100] {
        let frames = analyse(rate_hz, Framing::default(), &wave(rate_hz, 0.6, 0.02, 440.0, 1), 4096);
        assert_matches_reference(&format!("sound_{rate_hz}"), &SOUND_FEATURE_NAMES, &frames.rows);
    }
}

#[test]
fn field_features_are_those_of_scipy() {
    let [x, y, z] = [(0.1, 7.0, 2), (38.0, 3.0, 3), (-51.0, 11.0, 4)]
        .map(|(offset, hertz, seed)| wave(100, 0.6, offset, hertz, seed));
    let samples = (0..x.len()).map(|index| Vec3::new(x[index], y[index], z[index])).collect();
    let field = Field { rate_hz: 100.0, samples, is_world_frame: false };
    let frames = FieldFrames::of(&field, Framing::default(), 0.0);
    assert_matches_reference("field", &FIELD_FEATURE_NAMES, &frames.rows);
    assert_eq!(FieldFrames::of(&field, Framing::default(), 0.2).rows, frames.rows[1..]);
}

#[test]
fn frames_do_not_depend_on_how_the_sound_arrives() {
    let samples = wave(22_050, 1.0, 0.0, 300.0, 5);
    let overlapping = Framing { length_s: 0.2, hop_s: 0.05 };
    let whole = analyse(22_050, overlapping, &samples, samples.len());
    assert_eq!((whole.rows.len(), whole.loudness_db.len(), whole.duration_s), (17, 100, 1.0));
    assert_eq!(analyse(22_050, overlapping, &samples, 1), whole);
    assert_eq!(analyse(22_050, Framing::default(), &samples, 777).rows[1], whole.rows[4]);
}

#[test]
fn a_tone_has_one_band_and_level_at_any_rate() {
    let hertz = SPECTRUM_LOWEST_HZ * SPECTRUM_RATIO.powi(200);
    for rate_hz in [8000, 16_000, 44_100, 96_000] {
        let tone = |index: u32| 0.1 * (TAU * hertz * f64::from(index) / f64::from(rate_hz)).sin() as f32;
        let samples: Vec<f32> = (0..rate_hz / 4).map(tone).collect();
        let levels = analyse(rate_hz, Framing::default(), &samples, 1000).spectrum[0];
        assert_eq!(levels.iter().max(), Some(&levels[200]));
        assert!((213..=215).contains(&levels[200]), "20 dB below full scale, not {}", levels[200]);
    }
}

#[test]
fn constant_signals_give_finite_features() {
    let sound = analyse(16_000, Framing::default(), &[0.0; 4000], 100);
    let field = Field { rate_hz: 20.0, samples: vec![Vec3::splat(30.0); 9], is_world_frame: false };
    let field = FieldFrames::of(&field, Framing::new(0.05), 0.0);
    assert!(sound.rows[0].iter().chain(&field.rows[0]).all(|feature| feature.is_finite()));
}
