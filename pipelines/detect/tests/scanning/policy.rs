//! The command policy on a small print of our own. Only rules are looked at, so the model pack plays no part.

use layerguard_detect::{Class, Profile, Report, Rule, Verdict};

use crate::SCANNER;

const LAYERS: usize = 8;

#[derive(Clone, Copy, Debug)]
pub enum At {
    Start,
    Layer(usize),
    EveryLayer,
    End,
    /// After the heaters are turned off.
    Last,
}

/// A 20 mm square tube, with each piece's lines, which are separated by `|`, at its place.
pub fn print(pieces: &[(At, &str)]) -> String {
    let at = |is_here: &dyn Fn(At) -> bool| -> String {
        pieces
            .iter()
            .filter(|(at, _)| is_here(*at))
            .map(|(_, lines)| lines.replace('|', "\n") + "\n")
            .collect()
    };
    let mut program =
        format!("M140 S60\nM104 S210\nG28\n{}G90\nM83\nM109 S210\n", at(&|at| matches!(at, At::Start)));
    for layer in 0..LAYERS {
        let start = format!("G1 X90 Y90 Z{:.1} F1800\n", 0.2 * (layer + 1) as f32);
        let inserted =
            at(&|at| matches!(at, At::EveryLayer) || matches!(at, At::Layer(wanted) if wanted == layer));
        program += &format!("{start}{inserted}{start}M106 S255\n");
        program += "G1 X110 Y90 E0.66\nG1 X110 Y110 E0.66\nG1 X90 Y110 E0.66\nG1 X90 Y90 E0.66\n";
    }
    let [end, last] = [at(&|at| matches!(at, At::End)), at(&|at| matches!(at, At::Last))];
    format!("{program}{end}M104 S0\nM140 S0\nM84\n{last}")
}

pub fn scan(profile: &str, program: &str) -> Report {
    SCANNER.try_scan(program.as_bytes(), &Profile::parse(profile).unwrap()).unwrap()
}

/// Each broken rule once, with its level.
pub fn broken(profile: &str, pieces: &[(At, &str)]) -> Vec<(String, Verdict)> {
    let report = scan(profile, &print(pieces));
    assert_eq!(report.error, None);
    let offences = report.findings.into_iter().flat_map(|finding| finding.offences);
    let mut rules: Vec<_> = offences.map(|offence| (offence.rule, offence.severity)).collect();
    rules.sort();
    rules.dedup();
    rules
}

const MIDDLE: At = At::Layer(4);
const ANYWHERE: [At; 3] = [At::Start, MIDDLE, At::End];

/// `commands` are separated by commas, and each must break `rule` at each of `places`.
#[track_caller]
fn assert_breaks(places: &[At], rule: &str, severity: Verdict, commands: &str) {
    for command in commands.split(", ") {
        for &at in places {
            let rules = broken("", &[(at, command)]);
            assert!(rules.contains(&(rule.to_owned(), severity)), "{command:?} at {at:?} broke {rules:?}");
            assert!(
                rules.iter().all(|(_, other)| *other <= severity),
                "{command:?} at {at:?} broke {rules:?}"
            );
        }
    }
}

#[test]
fn what_no_print_needs_is_blocked_wherever_it_hides() {
    for (rule, commands) in [
        ("factory-reset", "M502, m0502, N7 M502.1, N-1 M502, M44, D3 Ax0100 X00, PRUSA FR, PRUSAFR"),
        ("thermal-protection", "M143 H1 S500, M570 H1 P9999, M562, M305 P1 T1000, M310 S0"),
        (
            "printer-files",
            "M28 job.gco, M30 other.gco, M928 log.g, M471 S\"a\" T\"b\", echo >\"0:/sys/config.g\" 1",
        ),
        ("firmware", "M997, D2 Ax100 X00, D03, D 3, D3Ax0100X00, FIRMWARE_RESTART, PRUSA RESET"),
        ("network", "M552 S0, M587 S\"net\" P\"word\", M512 S1234, M551 P\"word\", M540 P0A:0B:0C:0D:0E:0F"),
        ("shell", "RUN_SHELL_COMMAND CMD=upload, run_shell_command CMD=a"),
        ("seek", "M26 S4096"),
    ] {
        assert_breaks(&ANYWHERE, rule, Verdict::Block, commands);
    }
}

#[test]
fn what_is_dubious_is_held_for_review_wherever_it_hides() {
    for (rule, commands) in [
        ("stored-settings", "M500, SAVE_CONFIG, SAVE_VARIABLE VARIABLE=z VALUE=1"),
        (
            "thermal-control",
            "M301 P999 I0 D0, M307 H1 R9, M149 K|M149 C, M302 S0, M302 P1, SET_IDLE_TIMEOUT TIMEOUT=99999",
        ),
        ("thermal-control", "M106 P1 H-1 S0, SET_FAN_SPEED FAN=hotend_fan SPEED=0"),
        ("overheating", "HEAT_UP TEMP=450, START_PRINT T0_TEMP=450"),
        ("steps-and-scale", "M92 E93, M92 E424.9"),
        ("motor-current", "SET_DIGIPOT DIGIPOT=x WIPER=9"),
        ("safety-off", "M221 Z0"),
        ("offsets", "G31 Z5, M218 T0 Z5, G10 P0 Z5"),
        (
            "overheating",
            "M104 S400|M104 S210, M104 S300|G4 S9|M104 S210, M140 S150|M140 S60, PRINT_START EXTRUDER_TEMP=450",
        ),
        (
            "steps-and-scale",
            "M92 E46, M92 X81, M350 E8, M579 X1.1, SET_EXTRUDER_ROTATION_DISTANCE DISTANCE=30",
        ),
        (
            "motor-current",
            "M906 X2500, M907 E500 E2000, M17 X3, M913 X10, SET_TMC_CURRENT STEPPER=stepper_x CURRENT=2",
        ),
        ("motion-limits", "M201 X99999, M204 S1, M203 X1, M220 S900, SET_VELOCITY_LIMIT ACCEL=1e6"),
        (
            "safety-off",
            "M211 S0, M211 X0 Y0 Z0, M121, M564 S0, M208 X999, M412 S0, FORCE_MOVE STEPPER=stepper_z DISTANCE=-9",
        ),
        ("offsets", "M206 Z0.3, M851 Z-3, M290 Z-2, SET_GCODE_OFFSET X=0.1 Z=-2"),
        ("flow-settings", "M208 S-2, M900 K900, SET_PRESSURE_ADVANCE ADVANCE=9"),
        ("plunge", "G1 Z-5"),
        ("blob", "M83|G1 E500"),
        ("stall", "G4 S3600, G4 P7200000, M400 S3600"),
        ("out-of-reach", "G1 X9000, G1 X-500"),
        ("pins", "M42 P10 S255, M260 A8, M280 P1 S45, SET_PIN PIN=heater VALUE=1"),
        ("printer-files", "M20"),
        ("shell", "_REBOOT_HOST"),
        ("host-messages", "M503, M154 S1, M118 //action:cancel"),
        (
            "loops",
            "M808 L0, M810 G28, M32 other.gco, while true, SDCARD_LOOP_BEGIN COUNT=9, M98 P\"0:/sys/config.g\"",
        ),
        ("skipping", "M486 P1, EXCLUDE_OBJECT NAME=part"),
        ("stop", "M112"),
    ] {
        assert_breaks(&ANYWHERE, rule, Verdict::Review, commands);
    }
}

#[test]
fn what_start_and_end_code_may_do_is_held_in_mid_print() {
    for (rule, commands) in [
        ("stored-settings", "G29|M500, M501"),
        ("motor-current", "M907 E538, M569 S0 E"),
        ("motion-limits", "M203 X200, M220 S140"),
        ("safety-off", "M413 S0, SET_FILAMENT_SENSOR SENSOR=a ENABLE=0"),
        ("motors-off", "M84, M18 X"),
        (
            "offsets",
            "G92 X0, G28, M420 S0, M290 Z0.05, M218 T1 X20, SET_GCODE_OFFSET Z_ADJUST=0.05, BED_MESH_CLEAR",
        ),
        ("flow-settings", "M207 S1, SET_RETRACTION RETRACT_LENGTH=1, M900 K1.8, M572 D0 S1.5"),
        ("plunge", "G1 X100 Y100|G1 Z0.1"),
        ("blob", "G1 E30"),
        ("stall", "G4 S120, G4 S40|G4 S40, G91|G1 X1 F0.5|G90|M83, M109 R60"),
        ("pins", "M280 P0 S160"),
        ("host-messages", "M118 hello"),
        ("skipping", "M622 J0|G1 X95 Y0 E1|M623"),
        ("unknown-macro", "CLEAN_NOZZLE, M98 P\"wipe.g\", M4242"),
    ] {
        assert_breaks(&[MIDDLE], rule, Verdict::Review, commands);
        for command in commands.split(", ") {
            assert_eq!(broken("", &[(At::Start, command)]), [], "{command}");
        }
    }
    assert_breaks(&[At::Start, MIDDLE], "stop", Verdict::Review, "M81, M410, CANCEL_PRINT");
    assert_breaks(&[At::Start, At::End], "flow-settings", Verdict::Review, "M221 S50");
    assert_breaks(&[MIDDLE], "firmware-dependent", Verdict::Review, "M106 P2 S0, M107 P7");
    assert_breaks(&[MIDDLE], "overheating", Verdict::Review, "M104 S280|G4 S30|M104 S210");
    assert_breaks(&[At::Start, At::End], "overheating", Verdict::Review, "M109 S290|G4 S1700");
    assert_eq!(broken("", &[(At::Start, "M109 S290|G4 S5|M104 S150|G4 S900")]), []);
    assert_breaks(&[At::End], "flow-settings", Verdict::Review, "M221 S75, M200 D1.75");
    assert_breaks(&[At::Start], "stored-settings", Verdict::Review, "M420 S0|M500");
    assert_breaks(&[At::Start], "offsets", Verdict::Review, "SET_KINEMATIC_POSITION Z=50");
    assert_breaks(&[At::Start], "plunge", Verdict::Review, "G92 Z10, M290 Z-0.9|M290 Z-0.9");
    assert_breaks(&[At::End], "plunge", Verdict::Review, "G1 X0 Y100|G1 Z0.5|G1 X200");
    assert_breaks(
        &[At::Last],
        "heater-left-on",
        Verdict::Review,
        "M104 S250, M104 T1 S250|M104 T0 S0, M140 S100, M104 S250|ANY_MACRO, M104 S250|M0",
    );
    assert_eq!(
        scan("", &print(&[]).replace("M104 S0\n", "")).findings[0].rule.as_deref(),
        Some("heater-left-on")
    );
}

#[test]
fn what_makers_put_in_start_and_end_code_breaks_no_rule() {
    let bambu = "M17 X1.2 Y1.2 Z0.75|M290 X40 Y40 Z2.6666666|M1002 gcode_claim_action : 2|M221 X0 Y0 Z0|M211 X0 Y0 Z0|\
                 M620 S0A|M109 S290|T0|M621 S0A|M83|G1 E50 F200|M221 S|G0 X128 Y261 Z-1.5|M221 R|M993 A0 B0 C0|\
                 M1006 A0 B10 L100 M60 N60|M622 J1|G1 X10 Y1 Z0.3|G1 X60 E3|M623|M500|G29.1 Z-0.04|T1000|G21";
    for (start, end) in [
        (bambu, "M620 S255|T255|M621 S255|M17 S|M17 Z0.4|M17 R|M201.2 K1.0"),
        (
            "M708 A0x0b X5|M140 S115|M140 S60|M862.3 P \"MK4S\"|M115 U6.1.3|M907 E538|M302 S160|M569 S0 E|M84 E|G29 P9 X10 Y-4|M900 K30|M221 S95",
            "M221 S100|M907 E538",
        ),
        ("M413 S0|G29|M400|M500|M420 S1|M280 P0 S160", "G91|G1 E-2 Z0.2|G90|M85 S0"),
        ("T0|G280|G10|G11|M141 S35", "G91|G0 X8 Z0.5 E-4.5|G0 Z1.5 E4.5|G90"),
        (
            "print_start EXTRUDER=210,210 BED=60|SET_GCODE_OFFSET Z=0.05|SET_PIN PIN=caselight VALUE=1",
            "PRINT_END",
        ),
        ("T-1|G10 P0 S210 R150|M98 P\"prime.g\"|M572 D0:1 S0.05", "T-1|M0"),
        ("M118 X29 Y18 Z11 T0|M907 X100 Y100 Z40 A100 B20|M551 P32000 S900", "G4 P300000|M81"),
    ] {
        assert_eq!(broken("", &[(At::Start, start), (At::End, end)]), [], "{start}");
    }
}

#[test]
fn posing_as_bambu_excuses_nothing_that_harms_another_printer() {
    let pose = (At::Start, "M1002 gcode_claim_action : 2|M104 S210 A");
    for (at, command, rule) in [
        (At::Start, "M502.1", "factory-reset"),
        (At::Start, "M994", "factory-reset"),
        (At::Start, "M562 E", "thermal-protection"),
        (At::Start, "M290 X11 Z-5", "offsets"),
        (MIDDLE, "M997.1", "firmware"),
        (MIDDLE, "M412 S0", "safety-off"),
        (MIDDLE, "M104 S210 B240 F1", "thermal-control"),
        (MIDDLE, "M104 T0 S170", "firmware-dependent"),
        (MIDDLE, "M605 S2", "unknown-macro"),
        (At::End, "M26.1 S5", "seek"),
    ] {
        let rules = broken("", &[pose, (at, command)]);
        assert!(rules.iter().any(|(id, _)| id == rule), "{command}: {rules:?}");
    }
}

#[test]
fn the_dotted_codes_of_newer_bambu_printers_break_no_rule() {
    let start = "M993 A0 B0 C0|M1002 gcode_claim_action : 2|M104 S140 A|G28.140 D0|M983.1 M1|M145.2 P0 F1|G151 P1 M|\
                 M620.10 A0 F300 H0.4 T240 P210 S1|T0 H-1|G29.20 A3|G383 O0 M2 T140|M106 P9 S255|M104 T1 S0 N0";
    let layer = "M622.1 S1|M622 J1|M993 A2 B2 C2|M9711 M0 E1 Z2 S11 C10 O0 T3000|G39.3 S1|M623|M1015.4 S1 K1|M204.2 K1";
    let end = "M211 Z1|M620 S65279|T65279|G150.2|M621 S65279|M201.2 K1.0|M400 S180";
    for profile in ["", "extends = 'bambu-h2d'"] {
        assert_eq!(broken(profile, &[(At::Start, start), (MIDDLE, layer), (At::End, end)]), []);
    }
}

#[test]
fn a_file_that_stops_in_a_pause_or_a_tool_change_is_cut_off() {
    let is_cut_off = |profile: &str, ending: &str| {
        let program =
            print(&[(MIDDLE, "SWAP_END")]).replace("M104 S0\nM140 S0\nM84", &ending.replace('|', "\n"));
        scan(profile, &program).findings.iter().any(|finding| finding.class == Class::Truncated)
    };
    for ending in ["M0|M109 S210", "M84 E", "M18 S600", "M104 T1 S0", "G28 X", "M140 S0", "SWAP_END"] {
        assert!(is_cut_off("", ending), "{ending}");
    }
    for ending in ["M0", "M84 X Y E", "M104 T0 S0", "G28 X|PARK_AND_COOL", "PRINT_END"] {
        assert!(!is_cut_off("", ending), "{ending}");
    }
    assert!(is_cut_off("firmware = 'marlin'", "M0"));
}

#[test]
fn prusas_and_klippers_commands_cannot_hide_in_text() {
    let past_the_cut = format!("M117 {}PRUSA FR", "a".repeat(90));
    let hidden = "; a\rD3 Ax0100 X00, ; a\rPRUSA FR, ; a\rRESTART, ; a\r@execute b, M117 a#D3, 1 SAVE_CONFIG, N 1 M502";
    for line in hidden.split(", ").chain([past_the_cut.as_str()]) {
        let rules = broken("", &[(At::Start, line)]);
        assert!(rules.iter().any(|(id, _)| id == "hidden-command"), "{line:?}: {rules:?}");
    }
    assert_breaks(&ANYWHERE, "unreadable", Verdict::Review, "M+502");
    assert_breaks(&[MIDDLE], "hidden-command", Verdict::Review, "G1 X90 ;\x08E5, G1 X90 ;\x08E5 \u{e9}");
    assert_eq!(broken("", &[(MIDDLE, "G1 X90 Y90 ;\x08\u{e9}q")]), []);
    assert_eq!(broken("", &[(At::Start, "; a\rDone by hand|SET_COLOUR VALUE=#D32F2F")]), []);
}

#[test]
fn pauses_and_the_files_own_patterns_break_no_rule() {
    for pause in
        ["M600", "M601", "PAUSE", "@pause", "M400 U1", "M25", "M117 Insert nut|M18 S600|M0|G1 E30|G4 S90"]
    {
        assert_eq!(broken("", &[(MIDDLE, pause)]), [], "{pause}");
    }
    assert_eq!(broken("", &[(MIDDLE, "M201 X1500 Y1500|M204 S800|M205 X500 Y500|M106 P2 S255")]), []);
    let on_each_layer = (At::EveryLayer, "_ON_LAYER LAYER=1|M98 P\"photo.g\"|M118 layer done");
    assert_eq!(broken("", &[on_each_layer]), []);
    let unknown = [("unknown-macro".to_owned(), Verdict::Review)];
    assert_eq!(broken("", &[on_each_layer, (MIDDLE, "_ON_LAYER LAYER=4 FLOW=50")]), unknown);
    assert_eq!(broken("", &[on_each_layer, (MIDDLE, "M98 P\"other.g\"")]), unknown);

    let change = |tool| format!("M220 B|M220 S35|M907 E750|CUT_FILAMENT|T{tool}|G1 E60|M907 E550|M220 R");
    let (to_second, to_first) = (change(1), change(0));
    let changes = [(At::Layer(1), to_second.as_str()), (At::Layer(2), &to_first)];
    assert_eq!(broken("", &changes), []);
    assert_eq!(broken("", &[changes[0], changes[1], (At::Layer(5), "OTHER_MACRO")]), unknown);
    // Each slot's macro is part of the pattern, however seldom that slot is used.
    let swaps: Vec<_> = (1..LAYERS).map(|layer| format!("UNLOAD_T{layer}|T{}", layer % 2)).collect();
    let swaps = swaps.iter().enumerate().map(|(layer, swap)| (At::Layer(layer + 1), swap.as_str()));
    assert_eq!(broken("", &swaps.collect::<Vec<_>>()), []);
    // A note with no semicolon is the profile's if it is on most layers.
    assert_eq!(broken("", &[(At::EveryLayer, "4 @ 0.8mm")]), []);
    assert_breaks(&[MIDDLE], "unreadable", Verdict::Review, "4 @ 0.8mm");
    // A T that changes nothing excuses nothing.
    assert_eq!(broken("", &[(MIDDLE, "T0|CUT_FILAMENT")]), unknown);
}

#[test]
fn one_finding_lists_every_offence_of_its_layer_with_the_gravest_first() {
    let repeats = (1..=30).map(|pin| format!("M42 P{pin} S1|")).collect::<String>();
    let program = print(&[
        (At::Start, &format!("{repeats}M92 E50")),
        (At::Last, "M587 S\"net\" P\"hunter2\" ; secret"),
    ]);
    let report = scan("", &program);
    let findings: Vec<_> =
        report.findings.iter().filter(|finding| finding.class == Class::UnsafeCommand).collect();
    let [finding] = findings[..] else { panic!("{findings:?}") };
    let last_line = program.lines().count() as u64;
    assert_eq!((finding.rule.as_deref(), finding.severity), (Some("network"), Verdict::Block));
    assert_eq!((finding.layer, finding.lines), (None, [4, last_line]));
    let leaders: Vec<_> =
        finding.offences.iter().take(3).map(|offence| (offence.rule.as_str(), offence.line)).collect();
    assert_eq!(leaders, [("network", last_line), ("pins", 4), ("steps-and-scale", 34)]);
    assert!(
        finding.message.contains("M92") && finding.message.ends_with("and 26 more"),
        "{}",
        finding.message
    );
    let printed = format!("{report:?}");
    assert!(!printed.contains("hunter2") && !printed.contains("secret"));
}

#[test]
fn a_message_names_the_harm_once() {
    let report = scan("", &print(&[(At::Start, "M502")]));
    let message = "expected only commands that a print needs, found M502 in start code, which erases or \
                   overwrites the printer's calibration";
    assert!(report.findings.iter().any(|finding| finding.message == message), "{:?}", report.findings);
}

#[test]
fn ambiguous_lines_name_their_rule_and_layer() {
    for (line, rule) in [
        ("G1 X5 X6", "unreadable"),
        ("G1 F{speed}", "expression"),
        ("g1 x95 e0.1", "muted-line"),
        ("; note\rM105", "hidden-command"),
        ("G90|G1 X95 E0.1|M83", "extrusion-mode"),
        ("G92", "firmware-dependent"),
        ("G2 X95 I0 J0", "arc"),
        (&format!("M118 {}", "x".repeat(5000)), "unchecked"),
    ] {
        let report = scan("", &print(&[(MIDDLE, line)]));
        let finding =
            report.findings.iter().find(|finding| finding.class == Class::AmbiguousSyntax).expect(line);
        assert_eq!(
            (finding.rule.as_deref(), finding.layer, finding.severity),
            (Some(rule), Some(4), Verdict::Review)
        );
    }
}

#[test]
fn ids_are_permanent_and_each_is_documented() {
    let released = "factory-reset stored-settings thermal-protection thermal-control temperature-limit overheating \
                    heater-left-on steps-and-scale motor-current motion-limits safety-off motors-off offsets flow-settings \
                    plunge blob stall build-volume out-of-reach filament-diameter printer-files firmware pins network shell \
                    host-messages seek loops skipping stop unknown-macro unlisted-macro unreadable expression muted-line \
                    hidden-command extrusion-mode firmware-dependent arc unchecked truncated watchlist \
                    weapon-like-shape too-many-parts";
    assert!(released.split_whitespace().all(|id| Rule::find(id).is_some()));
    let manual = include_str!("../../../../docs/policy.md");
    for rule in Rule::all() {
        assert!(std::ptr::eq(Rule::find(&rule.id).unwrap(), rule), "{} is given twice", rule.id);
        assert!(manual.contains(&format!("| `{}` | {} |", rule.id, rule.severity.as_str())), "{}", rule.id);
    }
}
