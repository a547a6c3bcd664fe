//! Lines that firmwares read differently: the doubt that each raises, and its reading once the firmware is known.

use layerguard_gcode::Firmware::{Bambu, Klipper, Marlin, Prusa, RepRapFirmware};
use layerguard_gcode::{Dialect, Doubt, Firmware, Index, Snapshot};

use crate::{assert_near, index, run_on};

/// Four layers of a square, with `middle` after the second. Its lines are separated by `|`, and start at line 15.
fn print(middle: &str) -> String {
    let layer = |z: f32| format!("G1 X0 Y0 Z{z}\nG1 X20 Y0 E1\nG1 X20 Y20 E1\nG1 X0 Y20 E1\nG1 X0 Y0 E1\n");
    let [first, second, third, fourth] = [0.3, 0.6, 0.9, 1.2].map(layer);
    format!(
        "G90\nM83\nM104 S210\nM106 S255\n{first}{second}{}\n{third}{fourth}M104 S0\n",
        middle.replace('|', "\n")
    )
}

fn doubts_on(firmware: Option<Firmware>, program: &str) -> Vec<Doubt> {
    let dialect = Dialect { firmware, ..Dialect::default() };
    let index = Index::build_for(&Snapshot::take(program.as_bytes()).unwrap(), dialect).unwrap();
    let mut doubts: Vec<Doubt> = index.doubts.iter().map(|&(_, doubt)| doubt).collect();
    doubts.dedup();
    doubts
}

fn with_checksum(line: &str) -> String {
    format!("{line}*{}", line.bytes().fold(0, |sum, byte| sum ^ byte))
}

#[track_caller]
fn assert_doubts(rows: &[(&str, Doubt)]) {
    for &(middle, doubt) in rows {
        let doubts = doubts_on(None, &print(middle));
        assert!(doubts.contains(&doubt), "{middle:?} raised {doubts:?}");
    }
}

#[test]
fn modes_and_units() {
    assert_doubts(&[
        ("G90", Doubt::ExtrusionMode),
        ("M82|G91|G1 X5 E1|G90|M83", Doubt::ExtrusionMode),
        ("G91|M82|G1 X5 E1|G90|M83", Doubt::ExtrusionMode),
        ("M82|G91|G1 E-1|G90|M83", Doubt::RetractionMode),
        ("G92", Doubt::BareReset),
        ("G20|G21", Doubt::Inches),
        ("M200 D1.75", Doubt::Volumetric),
        ("M221 T1 S50", Doubt::OtherTool),
        ("M221 D1 S50", Doubt::OtherTool),
        ("M221 S95|M221", Doubt::MissingValue),
        ("M104", Doubt::MissingValue),
        ("M106 S0.99", Doubt::FanFraction),
        ("M104 S150|G10 P0 S210", Doubt::MixedDialects),
        ("M107|SET_FAN_SPEED FAN=part SPEED=1", Doubt::MixedDialects),
        ("M290 Z0.3|SET_GCODE_OFFSET Z=0", Doubt::MixedDialects),
    ]);
    assert_eq!(index(print("G90")).doubts, [(15, Doubt::ExtrusionMode)]);
}

#[test]
fn words_and_numbers() {
    assert_doubts(&[
        ("g1 x10", Doubt::LowerCase),
        ("G1 X10 e5", Doubt::LowerCase),
        ("m104 s210", Doubt::LowerCase),
        ("G1X10E5", Doubt::NoSpaceBeforeE),
        ("G1 X5 E1e-5", Doubt::Exponent),
        ("G0Y0X10", Doubt::Hexadecimal),
        ("G01 X5", Doubt::OddCode),
        ("G 1 X5", Doubt::OddCode),
        ("M0104 S210", Doubt::OddCode),
        ("\tG1 X5 Y5 E1", Doubt::OddCode),
        ("G1.0 X5 E1", Doubt::Subcode),
        ("M104.1 S0", Doubt::Subcode),
        ("G1 E1 E9", Doubt::RepeatedWord),
        ("G1 X5 E", Doubt::MissingValue),
        ("G1 X1 (E5)", Doubt::WordsInParentheses),
        ("G1 X1 (wipe)", Doubt::Parentheses),
        ("(note) M104 S0 (note)", Doubt::BehindText),
        ("/G1 X5 E1", Doubt::BehindText),
        ("G91 G1 X5|G90|M83", Doubt::SecondCommand),
        ("G1 X5 M112", Doubt::SecondCommand),
        ("M400 M502", Doubt::SecondCommand),
        ("M900 K0 M502", Doubt::SecondCommand),
        ("M117 \"done\" M502", Doubt::SecondCommand),
        ("X10 Y5", Doubt::BareMove),
        ("G1 X1 E{2*3}", Doubt::Expression),
        ("M906 X{500*9}", Doubt::Expression),
        ("?!", Doubt::NotACommand),
    ]);
}

#[test]
fn lines_and_bytes() {
    let padding = " ".repeat(90);
    assert_doubts(&[
        ("N5 G1 X5 E1*99", Doubt::BadChecksum),
        ("G1 X1 *0 E5", Doubt::AfterChecksum),
        ("; note\rM104 S0", Doubt::BareReturn),
        ("G1 X1\rG1 X2", Doubt::BareReturn),
        (&format!("G1 X5{padding} E1"), Doubt::LongLine),
        (&format!("{padding}     G1 X5 E1"), Doubt::LongLine),
        (&format!("M117 {}M104 S0", "a".repeat(90)), Doubt::LongLine),
        ("M117 \x08\x08\x08\x0804 S0", Doubt::ControlByte),
        ("; a\x08\x08\x08M104 S0", Doubt::ControlByte),
        ("; note\0M104 S0", Doubt::ControlByte),
        ("G1 X5 E1\x7F", Doubt::ControlByte),
        ("M400 \\; S9999", Doubt::EscapedComment),
        ("M291 P\";\" M502", Doubt::EscapedComment),
        ("M117 hello#M104 S0", Doubt::AfterHash),
    ]);
}

#[test]
fn arcs() {
    assert_doubts(&[
        ("G2 X10 Y0 R5 E1", Doubt::ArcByRadius),
        ("G2 X10 Y0 I5 R9 E1", Doubt::InconsistentArc),
        ("G2 X10 Y0 I2 E1", Doubt::InconsistentArc),
        ("G2 X10 Y0 I5 P2 E1", Doubt::ArcTurns),
        ("G91|G2 X10 I5 E1|G90|M83", Doubt::RelativeArc),
        ("G18|G2 X10 I5|G17", Doubt::ArcPlane),
    ]);
}

#[test]
fn what_every_firmware_runs_alike_raises_nothing() {
    let long_name = format!("EXCLUDE_OBJECT_START NAME={}_M3_nut.stl", "a".repeat(90));
    for middle in [
        "G1X5Y5 E1|G1E-1|G1E1|M104S210",
        "G1  X5 Y5 Y5  E1 ; M104 S0",
        "M117 G1 X10 E2 M104 S0",
        "m117 hello|m73 p5",
        "; \0\x08\x7F\u{b0} M104 S0|; one\rand two\r\r|\r",
        &format!("G1 X5 E1{}; {}", " ".repeat(200), "M104 S0 ".repeat(50)),
        &long_name,
        "M486 ABolt M3|M862.3 P \"MK4S\"|M900 K0.02 L1000 M10|M620 M",
        "G17|G3 Z1 I1 J0 P1",
        "M104.1 T1 P120 Q121 S215",
        "(<layer> 0.9 )|%",
        ";simage:00ff\rM10086 ;00ff\rM10086 ;00ff",
        "G91|G1 Z1|G90|M83",
        "G10 S215 P0|G10 P1 S200:200",
        &with_checksum("N10 G1 X5 E1"),
        "N1 G1 X1*46950|N11 G1 X6",
    ] {
        assert_eq!(doubts_on(None, &print(middle)), [], "{middle:?}");
    }
}

#[test]
fn a_spelling_that_the_whole_file_has_is_doubted_only_on_a_printer_that_cannot_read_it() {
    let plain = print("M400");
    let numbered: String = plain
        .lines()
        .zip(1..)
        .map(|(line, number)| with_checksum(&format!("N{number} {line}")) + "\n")
        .collect();
    for (respelled, firmware, doubts) in [
        (numbered, RepRapFirmware, vec![]),
        (plain.replace(' ', ""), RepRapFirmware, vec![Doubt::NoSpaceBeforeE]),
        (plain.to_lowercase(), Marlin, vec![Doubt::LowerCase]),
        (plain.replace("G1 ", "G01 "), Klipper, vec![Doubt::OddCode]),
        (plain.replace("G90\nM83", "M83\nG90"), Klipper, vec![]),
        (plain.trim_end().to_owned(), Klipper, vec![Doubt::NoFinalNewline]),
    ] {
        assert_eq!(doubts_on(None, &respelled), [], "{respelled}");
        assert_near(index(&respelled).filament_mm, 16.0);
        assert_eq!(doubts_on(Some(firmware), &respelled), doubts, "{respelled}");
    }
}

#[test]
fn a_muted_move_matters_only_in_the_part_and_a_muted_setting_anywhere() {
    assert_eq!(doubts_on(None, &format!("G01 Z5\ng1 x0\n## note\n{}", print(""))), []);
    assert_eq!(doubts_on(None, &print("").replace("M104 S0", "m104 s0")), [Doubt::LowerCase]);
}

#[test]
fn a_known_firmware_doubts_only_what_it_would_misread() {
    for (middle, sound_on, doubted_on) in [
        ("g1 x10", Klipper, Marlin),
        ("G01 X10", Marlin, Klipper),
        ("G1X10E1", Prusa, RepRapFirmware),
        ("N5 G1 X5*99", Klipper, RepRapFirmware),
        (&format!("G1{}X5", " ".repeat(99)), Klipper, Prusa),
        ("G2 X10 Y0 R5 E1", Marlin, Klipper),
        ("G20|G21", RepRapFirmware, Klipper),
        ("M200 D1.75", Marlin, Klipper),
        ("G10 P0 S210", RepRapFirmware, Marlin),
        ("SET_HEATER_TEMPERATURE HEATER=extruder TARGET=210", Klipper, Bambu),
    ] {
        assert_eq!(doubts_on(Some(sound_on), &print(middle)), [], "{middle}");
        assert_ne!(doubts_on(Some(doubted_on), &print(middle)), [], "{middle}");
    }
}

#[test]
fn a_known_firmware_decides_whether_e_is_relative() {
    for (modes, relative_on) in [
        ("M83|G90", vec![Klipper, RepRapFirmware, Prusa]),
        ("M82|G91", vec![Marlin, Klipper]),
        ("G91|M82", vec![Klipper]),
    ] {
        for firmware in [Marlin, Klipper, RepRapFirmware, Prusa] {
            let is_relative = run_on(Some(firmware), modes).0.relative_e();
            assert_eq!(is_relative, relative_on.contains(&firmware), "{modes} on {firmware:?}");
        }
    }
}

#[test]
fn a_known_firmware_decides_what_is_laid_and_where() {
    for (firmware, program, x_mm, laid_mm) in [
        (Klipper, "G1 X10|G92|G1 X10 E1", 20.0, 1.0),
        (Marlin, "G1 X10|G92|G1 X20 E1", 20.0, 1.0),
        (Klipper, "M200 D2|G1 X10 E1", 10.0, 1.0),
        (Klipper, "M221 S50|M221|G1 X10 E1", 10.0, 1.0),
        (Klipper, "M221 T1 S50|G1 X10 E1", 10.0, 0.5),
        (Marlin, "M221 D1 S50|G1 X10 E1", 10.0, 0.5),
        (RepRapFirmware, "M221 D1 S50|G1 X10 E1", 10.0, 1.0),
        (Marlin, "G1 Z1|G1 X1 E0.1|G10 P0 S200|G1 X10 E1.6", 10.0, 0.5),
        (Marlin, "SET_GCODE_OFFSET X=5|G1 X10 E1", 10.0, 1.0),
    ] {
        let last = *run_on(Some(firmware), program).1.last().unwrap();
        assert_near(last.to.x, x_mm);
        assert_near(last.laid_mm, laid_mm);
    }
}

#[test]
fn a_known_firmware_decides_the_fan_and_the_temperature() {
    for (firmware, program, expected) in [
        (Marlin, "M106 S0.51", (None, 0.2)),
        (RepRapFirmware, "M106 S1", (None, 100.0)),
        (Prusa, "M106|M106 P3 S51", (None, 20.0)),
        (Bambu, "M106|M106 P1 S51|M106 P2 S0", (None, 20.0)),
        (Marlin, "M106|G1 Z1|G1 X9 E1|M106 P1 S0", (None, 100.0)),
        (Marlin, "M104 S200|G10 P0 S150|M568 P0 S150", (Some(200.0), 0.0)),
        (Klipper, "M149 F|M104 S200", (Some(200.0), 0.0)),
        (Klipper, "M104 S200|M109 R170", (Some(0.0), 0.0)),
    ] {
        let settings = run_on(Some(firmware), program).0.settings();
        assert_eq!(settings.nozzle_c.map(|set| set.value), expected.0, "{program}");
        assert_near(settings.fan_percent.value, expected.1);
    }
}

#[test]
fn a_printer_can_take_e_for_a_volume_unasked() {
    let dialect = Dialect { firmware: None, volumetric_diameter_mm: Some(2.0) };
    let index = Index::build_for(&Snapshot::take(print("").as_bytes()).unwrap(), dialect).unwrap();
    assert_near(index.filament_mm, 16.0 / std::f64::consts::PI);
}
