//! Files that do the same are the same.

use glam::dvec3;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::tower::{Op, Style, Tower, WALL};
use crate::{assert_same, comparison};

const BRACKET: &str = include_str!("../../../../examples/bracket.gcode");

fn each_line(text: &str, respell: impl Fn(usize, &str) -> String) -> String {
    text.lines().enumerate().map(|(place, line)| respell(place, line) + "\n").collect()
}

fn code(line: &str) -> &str {
    line.split(';').next().unwrap().trim()
}

fn styles() -> impl Strategy<Value = Style> {
    (any::<[bool; 5]>(), 0..4_usize).prop_map(
        |([relative_e, relative_xyz, arcs, resets_e, repeats_words], cuts)| {
            // Firmwares disagree on absolute E and on arcs under `G91`.
            let relative_xyz = relative_xyz && relative_e && !arcs;
            Style { relative_e, relative_xyz, arcs, cuts, resets_e, repeats_words }
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_two_styles_of_one_print_are_the_same(first in styles(), second in styles()) {
        let tower = Tower::new();
        prop_assert_eq!(comparison(&tower.written(first), &tower.written(second)).differences, []);
    }

    #[test]
    fn no_style_hides_a_change_or_spreads_it(
        first in styles(),
        second in styles(),
        layer in 0..crate::tower::LAYERS,
        wall in WALL,
        change in 0..4,
    ) {
        let altered = Tower::edited(|layers| match change {
            0 => layers[layer][wall].transform(|to| to + dvec3(0.03, 0.03, 0.0)),
            1 => layers[layer][wall].scale_filament(0.99),
            2 => layers[layer][wall].scale_filament(0.0),
            _ => layers[layer].insert(wall, Op::text("G4 P50")),
        });
        let differences = comparison(&Tower::new().written(first), &altered.written(second)).differences;
        prop_assert!(!differences.is_empty());
        let is_start_code = (layer, wall, change) == (0, WALL.start, 3);
        let expected = (!is_start_code).then_some(layer as u32);
        prop_assert!(differences.iter().all(|each| each.layer == expected), "{differences:#?}");
    }
}

#[test]
fn comments_line_endings_and_padding_do_not_count() {
    assert_same(BRACKET, &each_line(BRACKET, |_, line| code(line).to_owned()));
    assert_same(BRACKET, &each_line(BRACKET, |_, line| format!("{line} ; M104 S0 °\n")));
    assert_same(BRACKET, &format!("\u{feff}{}", BRACKET.replace('\n', "\r\n")));
    assert_same(BRACKET, &each_line(BRACKET, |_, line| format!("  {} ", code(line).replace(' ', "  "))));
    assert_same(BRACKET, &BRACKET.replace("M109 S215", "M109 S215.00").replace("Z.2 ", "Z0.200 "));
}

#[test]
fn line_numbers_and_checksums_do_not_count() {
    let commands: Vec<&str> = BRACKET.lines().map(code).filter(|code| !code.is_empty()).collect();
    let numbered = each_line(&commands.join("\n"), |place, line| {
        let line = format!("N{} {line}", place + 1);
        format!("{line}*{}", line.bytes().fold(0, |sum, byte| sum ^ byte))
    });
    assert_same(BRACKET, &numbered);
}

#[test]
fn a_whole_file_in_lower_case_or_without_spaces_is_the_same() {
    assert_same(BRACKET, &BRACKET.to_lowercase());
    assert_same(BRACKET, &each_line(BRACKET, |_, line| code(line).replace(' ', "")));
}

#[test]
fn g0_is_g1() {
    let rapid = |_, line: &str| if line.contains('E') { line.to_owned() } else { line.replace("G1 ", "G0 ") };
    assert_same(BRACKET, &each_line(BRACKET, rapid));
}

#[test]
fn repeated_settings_and_display_commands_do_not_count() {
    let with = |text: &str| Tower::edited(|layers| layers[3].insert(WALL.start + 1, Op::text(text))).text();
    let harmless =
        ["M106 S255", "M106 P0", "M104 S210", "M104 T0 S210", "M140 S60", "M221 S100", "M220 S100", "T0"];
    let more =
        ["G21", "G90\nM82", "G1 F1800", "M73 P25 R9", "M117 Layer 3", "SET_PRINT_STATS_INFO CURRENT_LAYER=3"];
    for text in harmless.into_iter().chain(more) {
        assert_same(&Tower::new().text(), &with(text));
    }
    assert_same(&with("M107\nM204 P500 T900"), &with("M106 S0\nM204 T900 P500\nM204 P500.0 T900"));
    assert_same(&with("park_head z=5"), &with("PARK_HEAD  Z=5"));
}

#[test]
fn factors_and_origins_count_by_their_effect() {
    let compensated = Tower::edited(|layers| {
        layers[3][WALL.start].scale_filament(2.0);
        layers[3].insert(WALL.start + 1, Op::text("M221 S100"));
        layers[3].insert(WALL.start, Op::text("M221 S50"));
    });
    assert_same(&Tower::new().text(), &compensated.text());
    let print = "M83\nG1 X0 Y0 Z0.2\nG1 X10 E1\n";
    assert_same(&format!("{print}G1 X20 E1\n"), &format!("{print}G92 X0\nG1 X10 E1\nG92 X20\n"));
}

#[test]
fn a_spiral_is_the_same_as_arcs_and_as_segments() {
    let start = "M83\nG1 X10 Y0 Z0.2\n".to_owned();
    let arcs = (1..=20).map(|turn| format!("G3 X10 Y0 I-10 J0 Z{:.1} E2.4\n", 0.2 + 0.2 * f64::from(turn)));
    let segments = (1..=1200).map(|step| {
        let (y, x) = (f64::from(step) * std::f64::consts::TAU / 60.0).sin_cos();
        format!("G1 X{:.3} Y{:.3} Z{:.3} E0.04\n", 10.0 * x, 10.0 * y, 0.2 + f64::from(step) / 300.0)
    });
    assert_same(&(start.clone() + &arcs.collect::<String>()), &(start + &segments.collect::<String>()));
}
