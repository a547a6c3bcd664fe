use layerguard_gcode::{Doubt, Error, Index, Snapshot};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{assert_near, index, run};

const PRINT: &str = "M83\nG1 Z0.2\nG1 X10 E0.5\nG1 Z0.4\nG1 X0 E0.5\nM84\n";

fn error(bytes: impl AsRef<[u8]>) -> Error {
    Index::build(&Snapshot::take(bytes.as_ref()).unwrap()).unwrap_err()
}

#[test]
fn spelling_does_not_change_a_move() {
    let plain = run("G1 X10 Y0.5 E2").1;
    for line in [
        "G1X10Y.5E2",
        "g01 x+10. y.500 e2",
        "N7 G1 X10 Y0.5 E2*51",
        " \tG1  X 10\tY0.5 E2 ; E9",
        "G0 E2 Y0.5 X10",
    ] {
        assert_eq!(run(line).1, plain, "{line}");
    }
    assert!(run("M117 G1 X10 E2|; G1 X10 E2|(G1 X10 E2)").1.is_empty());
}

#[test]
fn the_way_a_file_is_saved_does_not_change_its_reading() {
    let long_comment = format!("M83;{}", "x".repeat(3 << 20));
    let saved: [Vec<u8>; 5] = [
        PRINT.replace('\n', "\r\n").into(),
        format!("\u{feff}{PRINT}").into(),
        PRINT.trim_end().into(),
        PRINT.replace("M83", &long_comment).into(),
        [b"M83 ; 60\xB0C \0\xFF".as_slice(), &PRINT.as_bytes()[3..]].concat(),
    ];
    for bytes in saved {
        let index = index(bytes);
        assert_eq!((index.layers.len(), index.lines, index.doubts.len(), index.winds_down), (2, 6, 0, true));
        assert_near(index.filament_mm, 1.0);
    }
}

#[test]
fn a_line_that_cannot_be_read_is_a_doubt_and_the_rest_is_still_read() {
    for (line, doubt) in [
        ("G1 F{travel_speed}", Doubt::Expression),
        ("M104 S[temperature]", Doubt::Expression),
        ("G1 F1e3", Doubt::Exponent),
        ("M221 S100e-2", Doubt::Exponent),
        ("M104 S210 S0", Doubt::RepeatedWord),
        ("G1 X1.2.3", Doubt::BadValue),
        ("G1 X12345678901234567890", Doubt::BadValue),
        ("M65640 S0", Doubt::BadValue),
        ("G1 X999999", Doubt::OutOfReach),
        ("G2 X0 I-0 J-0", Doubt::DegenerateArc),
        ("SET_HEATER_TEMPERATURE HEATER=extru\\der TARGET=0", Doubt::BadValue),
    ] {
        let index = index(format!("{line}\n{PRINT}"));
        assert_eq!(index.doubts, [(1, doubt)], "{line}");
        assert_eq!(index.layers.len(), 2, "{line}");
    }
}

#[test]
fn only_end_code_ends_a_print() {
    for (last_line, winds_down) in [
        ("M104 S0", true),
        ("print_end", true),
        ("M98 P\"stop.g\"", true),
        ("M600", false),
        ("M98 P\"layer.g\"", false),
        ("TIMELAPSE_RENDER", false),
        ("EXCLUDE_OBJECT_END", false),
    ] {
        assert_eq!(index(PRINT.replace("M84", last_line)).winds_down, winds_down, "{last_line}");
    }
}

#[test]
fn what_is_not_a_print_is_an_error_that_says_why() {
    assert!(matches!(error(""), Error::Empty));
    assert!(matches!(error("solid part\nfacet normal 0 0 1\n"), Error::NotGcode { .. }));
    assert!(matches!(error("M3 S1000\nG1 X10 Z-1 F100\n"), Error::NoPrinting));
    assert!(matches!(error([b"PK\x03\x04\n", PRINT.as_bytes()].concat()), Error::Nested(_)));
    assert!(matches!(error(format!("{PRINT}{}\nG1 X1", "x".repeat(2 << 20))), Error::LineTooLong(7)));
    for arc in ["G2 I9999 E1", "G2 I9999999 E1", "G2 I5 P99999999 E1"] {
        assert!(matches!(error(format!("{PRINT}{arc}\n")), Error::ArcTooLong(7)), "{arc}");
    }
    let heights = "G1 Z1\nG1 X9 E1\nG1 Z2\nG1 X0 E1\n".repeat(101_000);
    assert!(matches!(error(format!("M83\n{heights}")), Error::TooMany { .. }));
}

#[test]
fn a_file_too_large_for_memory_is_read_and_hashed_whole() {
    let comments = format!(";{}\n", "x".repeat(1022)).repeat(65 << 10);
    let snapshot = Snapshot::take(format!("{comments}{PRINT}").as_bytes()).unwrap();
    let index = Index::build(&snapshot).unwrap();
    assert_eq!((index.layers.len(), index.lines), (2, (65 << 10) + 6));
    assert_eq!(
        snapshot.sha256().unwrap(),
        "64bebbae96a14cbba3a3b7cdb16fb8cb590500429b72a645aebf6dae64800807"
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_program_gives_an_error_or_layers_that_tile_it(
        lines in prop::collection::vec(
            "(G[0-3]|G92|G28|G9[01]|G[12][01]|M8[23]|M2[02][016]|M10[467]|T)( ?[XYZEIJRFSDT]-?[0-9]{0,2}(\\.[0-9]{0,3})?){0,5}|.{0,8}",
            0..120,
        )
    ) {
        if let Ok(index) = Index::build(&Snapshot::take(lines.join("\n").as_bytes()).unwrap()) {
            prop_assert!(index.filament_mm.is_finite());
            prop_assert!(index.layers.iter().all(|layer| !layer.lines.is_empty() && layer.z_mm.is_finite()));
            prop_assert!(index.layers.array_windows().all(|[below, above]| below.lines.end() + 1 == *above.lines.start()));
        }
    }
}
