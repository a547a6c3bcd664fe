//! `layerguard emissions`

use std::fs::File;

use layerguard_emissions::shapes;

use crate::support::{CLEAN, Sandbox};

fn words(command: &str) -> Vec<&str> {
    ["emissions"].into_iter().chain(command.split(' ')).collect()
}

fn triangle(width_mm: f32) -> String {
    shapes::outline(&[[0.0, 0.0], [width_mm, 0.0], [width_mm, 60.0]], 4).replace("F180\n", "F900\n")
}

#[test]
fn an_audit_with_no_recording_is_simulated_and_says_so() {
    let sandbox = Sandbox::new();
    sandbox.write("part.gcode", triangle(80.0));
    let audit = sandbox
        .run(&words("audit part.gcode --format jsonl --picture path.svg --recovered out.gcode"))
        .exits(0);
    let audit = &audit.json()[0];
    assert_eq!(audit["source"], "simulated");
    assert!(audit["mte_percent"].as_f64().unwrap() < 25.0, "{audit}");
    assert_eq!(audit["models"].as_array().unwrap().len(), 5);
    assert!(String::from_utf8(sandbox.read("path.svg")).unwrap().contains("simulated"));

    let recovered = String::from_utf8(sandbox.read("out.gcode")).unwrap();
    let commands: Vec<_> = recovered.lines().filter(|line| !line.starts_with(';')).collect();
    assert!(commands.len() > 100 && commands.iter().all(|line| line.starts_with('G') && !line.contains('E')));
}

#[test]
fn the_calibration_print_passes_a_scan() {
    let sandbox = Sandbox::new();
    for printer in ["marlin", "voron-0", "ultimaker-2", "bambu-x1c"] {
        sandbox.run(&words(&format!("calibrate --printer {printer} -o {printer}.gcode"))).exits(0);
        sandbox.run(&["scan", &format!("{printer}.gcode"), "--printer", printer]).exits(0);
    }
}

#[test]
fn recordings_calibrate_audit_and_verify() {
    let sandbox = Sandbox::new();
    let run = |command: &str| sandbox.run(&words(command));
    sandbox.write("part.gcode", triangle(80.0));
    sandbox.write("other.gcode", triangle(40.0));
    run("calibrate -o cal.gcode").exits(0);
    run("simulate cal.gcode --audio cal.wav --magnetometer cal.csv").exits(0);
    run("simulate part.gcode --audio part.wav --magnetometer part.csv").exits(0);
    let learnt = run("calibrate cal.gcode --audio cal.wav --magnetometer cal.csv -o model.json").exits(0);
    assert!(learnt.stdout.contains("simulated"), "{learnt:?}");

    run("calibrate -o model.json").is_refused("already there");
    run("simulate part.gcode --audio cal.wav --magnetometer new.csv").is_refused("already there");

    let recorded = |command: &str| {
        run(&format!("{command} --model model.json --audio part.wav --magnetometer part.csv"))
    };
    let audit = recorded("audit part.gcode --format jsonl").exits(0);
    assert!(audit.json()[0]["mte_percent"].as_f64().unwrap() < 25.0, "{audit:?}");
    assert_eq!(audit.column("source"), ["simulated"]);
    assert!(recorded("verify part.gcode").exits(0).stdout.starts_with("MATCHES"));
    assert_eq!(recorded("verify other.gcode --format jsonl").exits(1).column("result"), ["departs"]);
    run("verify part.gcode --model model.json --audio cal.wav --magnetometer part.csv")
        .is_refused("part.csv");

    // The same files with no mark of the simulator, and the sound cut off in mid-print.
    let csv = String::from_utf8(sandbox.read("part.csv")).unwrap();
    sandbox.write("part.csv", csv.replace("Simulated", "Note"));
    let wav = File::options().write(true).open(sandbox.path("part.wav")).unwrap();
    wav.set_len(wav.metadata().unwrap().len() / 4 * 3).unwrap();
    let cut = &recorded("verify part.gcode --format jsonl").exits(2).json()[0];
    assert_eq!(
        [&cut["result"], &cut["source"], &cut["gaps"][0]["kind"]],
        ["incomplete", "recorded", "not_recorded"]
    );

    sandbox.write("part.csv", csv.replace("qw,qx,qy,qz", "a,b,c,d"));
    recorded("verify part.gcode").is_refused("quaternions");
}

#[test]
fn a_wrong_call_is_refused_before_any_work() {
    let sandbox = Sandbox::new();
    sandbox.write("model.json", "{}");
    for (command, cause) in [
        (format!("audit {CLEAN} --recovered {CLEAN}"), "is the input"),
        (format!("audit {CLEAN} --recovered out --picture ./out"), "two outputs"),
        (format!("audit {CLEAN} --audio a.wav --magnetometer a.csv"), "--model"),
        (format!("audit {CLEAN} --distance-cm 0"), "from 10 to 500"),
        (
            format!("verify {CLEAN} --audio a.wav --magnetometer a.csv --model model.json"),
            "not an emissions model",
        ),
        ("audit model.json".to_owned(), "model.json"),
        ("calibrate --audio a.wav --magnetometer a.csv -o new.json".to_owned(), "name the calibration print"),
        ("calibrate --printer creality-ender-3 --nozzle-temp 280 -o new.gcode".to_owned(), "too hot"),
    ] {
        sandbox.run(&words(&command)).is_refused(cause);
    }
}
