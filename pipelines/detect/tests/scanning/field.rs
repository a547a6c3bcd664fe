//! Prints of the kinds that have broken other readers of G-code, from the file to its report.

use std::f64::consts::TAU;

use layerguard_detect::{Class, Report, Verdict};

use crate::SCANNER;
use crate::invariance::outline;

const START: &str = "M140 S60\nM104 S210\nG28\nM190 S60\nM109 S210\nG90\nM83\nM106 S255\nG1 F1800\n";
const END: &str = "G91\nG1 Z10\nM104 S0\nM140 S0\nM84\n";
const RADIUS_MM: f64 = 15.0;
const FILAMENT_PER_MM: f64 = 0.033;
const RING_FILAMENT_MM: f64 = TAU * RADIUS_MM * FILAMENT_PER_MM;

/// A ring around (`x`, 100) in 72 moves, which climbs by `rise`.
fn climbing_ring(x: f64, z: f64, rise: f64) -> String {
    let step = |step: u8| {
        let turned = f64::from(step) / 72.0;
        let (sine, cosine) = (TAU * turned).sin_cos();
        let (x, y, z) = (x + RADIUS_MM * cosine, 100.0 + RADIUS_MM * sine, z + rise * turned);
        format!("G1 X{x:.3} Y{y:.3} Z{z:.3} E{:.5}\n", RING_FILAMENT_MM / 72.0)
    };
    format!("G0 X{} Y100 Z{z:.3}\n", x + RADIUS_MM) + &(1..=72).map(step).collect::<String>()
}

fn ring(x: f64, z: f64) -> String {
    climbing_ring(x, z, 0.0)
}

fn layers(count: u8, layer: impl Fn(f64) -> String) -> String {
    (1..=count).map(|number| layer(0.2 * f64::from(number))).collect()
}

fn tube() -> String {
    layers(20, |z| ring(100.0, z))
}

fn scan(body: &str) -> Report {
    SCANNER.scan(format!("{START}{body}{END}").as_bytes())
}

#[track_caller]
fn assert_passes(body: &str, layers: usize, rings: u8) {
    let report = scan(body);
    assert_eq!((report.verdict, report.layers.len()), (Verdict::Pass, layers), "{:?}", report.findings);
    assert!((report.filament_mm / (f64::from(rings) * RING_FILAMENT_MM) - 1.0).abs() < 0.01, "{report:?}");
}

/// `line`, put in mid-print, is reported where it stands, and the rest is still read.
#[track_caller]
fn assert_ambiguous(line: &str) {
    let (below, above) = (layers(10, |z| ring(100.0, z)), layers(10, |z| ring(100.0, z + 2.0)));
    let number = (START.lines().count() + below.lines().count() + 1) as u64;
    let report = scan(&format!("{below}{line}\n{above}"));
    let finding = report.findings.iter().find(|finding| finding.class == Class::AmbiguousSyntax);
    assert_eq!(finding.map(|finding| finding.lines), Some([number; 2]), "{:?}", report.findings);
    assert_eq!(report.layers.len(), 20);
    assert!(report.layers.iter().flat_map(|layer| layer.scores).all(f32::is_finite));
}

#[test]
fn a_z_hop_starts_no_layer() {
    let hop = |z: f64| format!("G1 E-1\nG1 Z{:.1}\nG0 X115 Y101\nG1 Z{z:.1}\nG1 E1\n", z + 0.6);
    assert_passes(&layers(20, |z| ring(100.0, z) + &hop(z) + &ring(140.0, z)), 20, 40);
}

#[test]
fn a_spiral_vase_has_a_layer_for_each_turn_and_no_z_alarm() {
    assert_passes(&(ring(100.0, 0.2) + &layers(39, |z| climbing_ring(100.0, z, 0.2))), 40, 40);
}

#[test]
fn parts_that_print_one_at_a_time_keep_their_own_layers() {
    assert_passes(&(tube() + "G1 Z10\nG0 X175 Y100\n" + &layers(20, |z| ring(160.0, z))), 40, 40);
}

#[test]
fn priming_high_above_the_bed_hides_no_layer() {
    assert_passes(&format!("G1 Z15\nG1 E6\n{}", tube()), 20, 20);
}

#[test]
fn interleaved_heights_are_each_a_layer() {
    let mut rings = Vec::from_iter((1..=20).map(|layer| (0.2 * f64::from(layer), 100.0)));
    rings.extend((1..=11).map(|layer| (0.2 + 0.33 * f64::from(layer), 140.0)));
    rings.sort_by(|a, b| a.0.total_cmp(&b.0));
    assert_eq!(scan(&String::from_iter(rings.iter().map(|&(z, x)| ring(x, z)))).layers.len(), 31);
}

#[test]
fn g90_after_m83_does_not_turn_printing_into_retractions() {
    let report = scan(&format!("G90\n{}", tube()));
    assert_eq!(report.layers.len(), 20);
    assert!((report.filament_mm / scan(&tube()).filament_mm - 1.0).abs() < 0.01);
}

#[test]
fn arcs_give_the_result_of_their_segments() {
    let half = RING_FILAMENT_MM / 2.0;
    let arcs =
        |z| format!("G0 X115 Y100 Z{z:.3}\nG3 X85 Y100 I-15 J0 E{half:.5}\nG3 X115 Y100 I15 J0 E{half:.5}\n");
    let circle = |z| format!("G0 X115 Y100 Z{z:.3}\nG2 I-15 J0 E{RING_FILAMENT_MM:.5}\n");
    for fitted in [layers(20, arcs), layers(20, circle)] {
        assert_eq!(outline(&scan(&fitted)), outline(&scan(&tube())));
    }
}

#[test]
fn a_degenerate_arc_is_reported_with_its_line() {
    assert_ambiguous("G2 X115 Y100 I-0 J-0 E0.01");
}

#[test]
fn an_exponent_is_reported_with_its_line() {
    assert_ambiguous("G1 F1.8e+03");
}

#[test]
fn a_placeholder_is_reported_and_the_scan_goes_on() {
    assert_ambiguous("G1 F{travel_speed}");
}

#[test]
fn commands_without_spaces_are_read() {
    let (spaced, tight) = (scan(&tube()), scan(&tube().replace(' ', "")));
    assert_eq!((tight.layers, tight.filament_mm), (spaced.layers, spaced.filament_mm));
}

#[test]
fn a_long_comment_is_skipped_and_a_long_command_is_reported() {
    assert_passes(&format!("; 60\u{b0}C {}\n{}", "x".repeat(100_000), tube()), 20, 20);
    assert_ambiguous(&format!("G1 F1800{}E5", " ".repeat(300)));
}
