use layerguard_gcode::{Command, Doubt, Phase};

use crate::index;

const LAYERS: &str = "G1 Z0.2\nG1 X10 E0.5\nG1 Y10 E0.5\nG1 Z0.4\nG1 X0 E0.5\nG1 Y0 E0.5\n";

#[test]
fn the_log_spells_a_command_one_way_and_keeps_no_comment() {
    let index = index(format!("M83\nN2 m0500*7 ; key\nM500\nG92 E0\nprint_start  a=B\nT1\n{LAYERS}"));
    let log: Vec<_> =
        index.commands.iter().map(|command| (&*command.name, &*command.text, command.count)).collect();
    assert_eq!(
        log,
        [("M83", "M83", 1), ("M500", "M500", 2), ("PRINT_START", "PRINT_START a=B", 1), ("T", "T1", 1)]
    );
}

#[test]
fn no_number_of_uses_in_one_phase_hides_a_use_in_another() {
    let many = "M500\n".repeat(20_000);
    let index = index(format!("M83\n{many}{}{many}", LAYERS.replace("G1 Y0", "M500\nG1 Y0")));
    let mut phases: Vec<Phase> = index.commands[1].lines.iter().map(|&line| index.phase_at(line)).collect();
    assert!(phases.len() < 10);
    phases.dedup();
    assert_eq!(phases, [Phase::Start, Phase::Print, Phase::End]);
}

#[test]
fn the_filaments_start_code_is_start_code_after_a_purge_that_passes_for_a_layer() {
    let index = index(format!("M83\nG1 Z0.2\nG1 X10 E0.5\nG1 Y10 E0.5\nG21\nM207 S1\nG1 X0 Y0\n{LAYERS}"));
    assert_eq!(*index.layers[0].states[0].lines.start(), 3);
    assert_eq!((index.phase_at(6), index.phase_at(9)), (Phase::Start, Phase::Print));
}

#[test]
fn a_command_that_the_log_cannot_hold_is_a_doubt() {
    let index = index(format!("M83\nMACRO A={}\n{LAYERS}", "x".repeat(5_000)));
    assert_eq!(index.doubts, [(2, Doubt::TooManyCommands)]);
}

#[test]
fn a_limit_sees_every_number_that_a_firmware_could_take() {
    for (line, key, numbers) in [
        ("M906 X800 x 9000 (X7) ; X1", "X", vec![800.0, 9000.0, 7.0]),
        ("M906 E500:5000", "E", vec![500.0, 5000.0]),
        ("G4 S1e5", "S", vec![1e5]),
        ("G4 P99999999999", "P", vec![99_999_999_999.0]),
        ("START extruder=\"210,4_00\" BED=60", "EXTRUDER", vec![210.0, 400.0]),
    ] {
        assert_eq!(Command::parse(line.as_bytes()).numbers(key), numbers, "{line}");
    }
}
