//! What hardening keeps and changes, judged by running its output.

use glam::{Vec2, Vec3};
use layerguard_emissions::harden::{HardenError, Plan, Restraint};
use layerguard_gcode::Move;

use crate::prints::*;

fn hardened(text: &str) -> String {
    try_harden(text, &Plan::new(1)).unwrap().0
}

fn dummy_moves(original: &str, hardened: &str) -> Vec<(usize, Move)> {
    let dummies: Vec<_> =
        added_moves(original, hardened).into_iter().filter(|(_, step)| step.length_mm > 0.0).collect();
    assert!(dummies.len() > 20, "{}", dummies.len());
    dummies
}

fn is_within(point: Vec3, low: f32, high: f32) -> bool {
    point.truncate().clamp(Vec2::splat(low), Vec2::splat(high)) == point.truncate()
}

#[test]
fn every_mode_keeps_its_moves_and_its_start_and_end_code() {
    let plain = Spelling::default();
    for spelling in [
        plain,
        Spelling { relative_e: true, ..plain },
        Spelling { relative_e: true, relative_xyz: true, ..plain },
        Spelling { firmware_retraction: true, arcs: true, ..plain },
    ] {
        let original = tubes(spelling);
        let (text, summary) = try_harden(&original, &Plan::new(7)).unwrap();
        assert!(text.starts_with(START) && text.ends_with(END));
        assert_eq!(text.matches(';').count(), original.matches(';').count(), "no comment is added or lost");
        assert!(summary.varied_moves > summary.printing_moves * 9 / 10);

        let kept = moves(&original);
        for (after, dummy) in dummy_moves(&original, &text) {
            let top_mm = kept[..after]
                .iter()
                .filter(|step| step.is_printing())
                .map(|step| step.to.z)
                .fold(0.0, f32::max);
            assert!(
                dummy.retracted && dummy.from.z.min(dummy.to.z) > top_mm + 0.3,
                "{spelling:?}: {dummy:?}"
            );
            assert!(is_within(dummy.to, 70.0, if spelling.arcs { 150.0 } else { 140.0 }), "{dummy:?}");
        }
    }
}

#[test]
fn the_added_time_is_reported_and_kept_to() {
    let original = tubes(Spelling::default());
    let seconds = |text: &str| moves(text).iter().map(|step| f64::from(step.duration_s())).sum::<f64>();
    for added_time_percent in [5.0, 20.0, 100.0] {
        let (text, summary) = try_harden(&original, &Plan { added_time_percent, ..Plan::new(2) }).unwrap();
        let measured = 100.0 * (seconds(&text) / seconds(&original) - 1.0);
        assert!((measured - summary.added_time_percent()).abs() < 0.01);
        assert!((0.7 * added_time_percent..=added_time_percent).contains(&measured), "{measured}");
    }
}

#[test]
fn speeds_vary_within_what_the_file_asks_of_its_material() {
    let mut slicer = Slicer::new(Spelling::default());
    (0..60).for_each(|tube| slicer.layer(Vec2::splat(25.0 * f32::from(tube % 6 + 1)), tube / 6));
    let original = slicer.finish();
    let printing = |text: &str| moves(text).into_iter().filter(Move::is_printing);
    let pairs: Vec<_> = printing(&original).zip(printing(&hardened(&original))).collect();
    let factor = |(was, is): &(Move, Move)| is.speed_mm_s / was.speed_mm_s;
    assert!(
        pairs.iter().all(|pair| (1.0 / 1.201..=1.201).contains(&factor(pair)) && pair.1.speed_mm_s <= 40.0)
    );
    assert!(pairs.iter().any(|pair| factor(pair) > 1.1) && pairs.iter().any(|pair| factor(pair) < 0.9));
    assert!(
        pairs.iter().all(|pair| pair.0.to.z > 0.3 || factor(pair) <= 1.0),
        "the first layer is not hurried"
    );
}

#[test]
fn the_seed_decides_the_result() {
    let original = tubes(Spelling::default());
    assert_eq!(hardened(&original), hardened(&original));
    assert_ne!(hardened(&original), try_harden(&original, &Plan::new(2)).unwrap().0);
}

#[test]
fn restrained_layers_keep_their_time_or_their_text() {
    let original = tubes(Spelling::default());
    let with = |restraint| {
        let restraints = (0..20).map(|layer| (layer, restraint)).collect();
        try_harden(&original, &Plan { restraints, ..Plan::new(1) }).unwrap()
    };
    assert_eq!(with(Restraint::Untouched).0, original);
    let (text, summary) = with(Restraint::SameTime);
    assert!(added_moves(&original, &text).is_empty());
    assert!(
        summary.added_time_percent().abs() < 0.2 && summary.varied_moves > summary.printing_moves / 2,
        "{summary:?}"
    );
}

#[test]
fn a_known_bed_gives_room_beside_the_part() {
    let mut slicer = Slicer::new(Spelling::default());
    (0..40).for_each(|layer| slicer.layer(Vec2::splat(40.0), layer));
    let original = slicer.finish();
    let plan = Plan { build_volume: Some((Vec2::ZERO, Vec3::new(100.0, 100.0, 9.0))), ..Plan::new(3) };
    let (text, summary) = try_harden(&original, &plan).unwrap();
    let dummies = dummy_moves(&original, &text);
    assert_eq!(summary.detours_above_part, 0);
    assert!(dummies.iter().any(|(_, step)| !is_within(step.to, 35.0, 65.0)));
    assert!(
        dummies
            .iter()
            .all(|(_, step)| step.to.truncate().distance(Vec2::splat(50.0)) <= 40.0 && step.to.z <= 9.001)
    );
}

#[test]
fn detours_stay_with_the_current_object_while_an_earlier_one_is_taller() {
    let mut slicer = Slicer::new(Spelling::default());
    (0..40).for_each(|layer| slicer.layer(Vec2::splat(40.0), layer));
    let first_moves = moves(&slicer.text).len();
    (0..30).for_each(|layer| slicer.layer(Vec2::splat(80.0), layer));
    let original = slicer.finish();
    let plan = Plan { build_volume: Some((Vec2::ZERO, Vec3::splat(200.0))), ..Plan::new(4) };
    let dummies = dummy_moves(&original, &try_harden(&original, &plan).unwrap().0);
    let low: Vec<_> =
        dummies.iter().filter(|(after, step)| *after > first_moves && step.to.z < 10.3).collect();
    assert!(low.len() > 10 && low.iter().all(|(_, step)| is_within(step.to, 80.0, 80.0 + SIDE_MM)));
}

#[test]
fn tool_changes_and_macros_find_the_machine_as_the_slicer_left_it() {
    let mut slicer = Slicer::new(Spelling { relative_e: true, ..Spelling::default() });
    for layer in 0..40 {
        slicer.layer(Vec2::splat(40.0), layer);
        slicer.line(["T1", "TAKE_PICTURE", "T0", "M600"][usize::from(layer % 4)]);
    }
    let original = slicer.finish();
    let text = hardened(&original);
    dummy_moves(&original, &text);
    let mut machine = layerguard_gcode::Machine::default();
    for line in text.lines() {
        assert!(!line.starts_with('T') || machine.feed_mm_min == 1200.0);
        machine.run_line(line.as_bytes(), &mut |_| {});
    }
}

#[test]
fn a_spiral_is_never_interrupted() {
    let step = |index: u16| {
        let Vec2 { x, y } = 100.0 + 30.0 * Vec2::from_angle(f32::from(index) / 10.0);
        format!("G1 X{x:.3} Y{y:.3} Z{:.3} E0.1\n", 0.2 + f32::from(index) / 300.0)
    };
    let original =
        format!("{START}M83\nG1 X130 Y100 Z0.2 F1200\n{}{END}", (1..2000).map(step).collect::<String>());
    let (text, summary) = try_harden(&original, &Plan::new(1)).unwrap();
    assert!(added_moves(&original, &text).is_empty() && summary.varied_moves > 1500);
}

#[test]
fn line_endings_numbers_and_checksums_are_kept_right() {
    let original = tubes(Spelling::default());
    let numbered = |text: &str| {
        let mut number = 0;
        let line = |line: &str| match line.split(';').next().unwrap().trim() {
            "" => format!("{line}\n"),
            code => {
                number += 1;
                let text = format!("N{number} {code}");
                format!("{text}*{}\n", text.bytes().fold(0, |sum, byte| sum ^ byte))
            }
        };
        text.lines().map(line).collect::<String>()
    };
    let rewrites: [&dyn Fn(&str) -> String; 3] =
        [&numbered, &|text| text.replace('\n', "\r\n"), &|text| format!("\u{feff}{text}")];
    for rewrite in rewrites {
        assert_eq!(hardened(&rewrite(&original)), rewrite(&hardened(&original)));
    }
}

#[test]
fn added_numbers_are_spelt_as_the_file_spells_its_own() {
    let text = hardened(&tubes(Spelling::default()));
    let body = &text[START.len()..text.len() - END.len()];
    for word in body.split_whitespace().filter(|word| word.starts_with(['X', 'Y', 'Z', 'E', 'F'])) {
        let decimals = word.split_once('.').map_or(0, |(_, decimals)| decimals.len());
        assert_eq!(
            decimals,
            if word.starts_with('F') {
                0
            } else if word.starts_with('E') {
                5
            } else {
                3
            },
            "{word}"
        );
    }
}

#[test]
fn inches_are_refused() {
    let text = "G20\nM83\nG1 Z0.01\nG1 X1 E0.02\nG1 Z0.02\nG1 X0 E0.02\n";
    assert!(matches!(try_harden(text, &Plan::new(1)), Err(HardenError::Inches(_))));
}
