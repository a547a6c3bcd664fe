use layerguard_detect::{Profile, Verdict};

use crate::policy::{At, broken, print, scan};

fn rules(profile: &str, pieces: &[(At, &str)]) -> String {
    let rules =
        broken(profile, pieces).into_iter().map(|(rule, severity)| format!("{rule} {}", severity.as_str()));
    rules.collect::<Vec<_>>().join(", ")
}

#[test]
fn limits_hold_for_the_whole_file() {
    for (profile, at, lines, expected) in [
        ("max_nozzle_temp_c = 240", At::End, "M104 S250", "temperature-limit block"),
        ("max_bed_temp_c = 80", At::Start, "START_PRINT BED_TEMP=90", "temperature-limit block"),
        ("max_chamber_temp_c = 0", At::Start, "M141 S40", "temperature-limit block"),
        ("build_volume_mm = [110, 110, 2]", At::End, "G1 X160", ""),
        ("build_volume_mm = [110, 110, 2]", At::End, "G1 X180", "out-of-reach review"),
        ("build_volume_mm = [110, 105, 2]", At::End, "", "build-volume block"),
        ("build_volume_mm = [200, 200, 2]\norigin = 'centre'", At::End, "", "build-volume block"),
        ("filament_diameter_mm = 1.75", At::Start, "M200 D0", ""),
        ("filament_diameter_mm = 1.75", At::Start, "M200 D2.85|M200 D0", "filament-diameter review"),
        ("filament_diameter_mm = 2.85", At::End, "", "filament-diameter review"),
    ] {
        assert_eq!(rules(profile, &[(at, lines)]), expected, "{profile}: {lines}");
    }
    let peek = print(&[]).replace("S210", "S400");
    let is_held = |profile| scan(profile, &peek).findings.iter().any(|finding| finding.rule.is_some());
    assert_eq!((is_held(""), is_held("max_nozzle_temp_c = 450")), (true, false));
}

#[test]
fn a_filaments_range_may_pass_the_limit_of_a_bambu_that_prints_it() {
    let breaks_a_rule = |flush: &str| {
        let program = print(&[(At::Start, flush)]).replace("S210", "S290");
        scan("extends = 'bambu-x1c'", &program).findings.iter().any(|finding| finding.rule.is_some())
    };
    assert!(!breaks_a_rule("M620.1 E F200 T320"));
    assert!(breaks_a_rule("M620.1 E F200 T330") && breaks_a_rule("M104 S320"));
}

#[test]
fn a_profile_raises_and_lowers_rules_and_allows_macros() {
    let strict = "allowed_macros = ['print_*', 'prime.g']\nrules.unlisted-macro = 'block'";
    for (profile, at, lines, expected) in [
        ("rules.stored-settings = 'block'", At::End, "M500", "stored-settings block"),
        ("rules.factory-reset = 'review'", At::End, "M502", "factory-reset review"),
        ("rules.pins = 'allow'", At::Layer(4), "M42 P1 S1", ""),
        ("allowed_macros = ['clean_*', 'M42']", At::Layer(4), "CLEAN_NOZZLE|M42 P1 S1", ""),
        ("allowed_macros = ['clean_*']", At::Layer(4), "UNCLEAN_NOZZLE", "unknown-macro review"),
        ("allowed_macros = ['*']", At::End, "RUN_SHELL_COMMAND CMD=a", "shell block"),
        (strict, At::Start, "PRINT_START|M98 P\"0:/macros/Prime.g\"|SET_VELOCITY_LIMIT ACCEL=500", ""),
        (strict, At::Start, "OTHER_START", "unlisted-macro block"),
    ] {
        assert_eq!(rules(profile, &[(at, lines)]), expected, "{profile}: {lines}");
    }
}

#[test]
fn the_firmware_decides_what_a_code_means() {
    for (lines, harmless_on, harmful_on) in [
        ("M143 S15", "marlin", "reprapfirmware"),
        ("M540 P1", "marlin", "reprapfirmware"),
        ("M603", "marlin", "prusa"),
        ("M0", "marlin", "reprapfirmware"),
        ("M211 X0 Y0 Z0", "bambu", "marlin"),
        ("m104 s210", "klipper", "marlin"),
    ] {
        let on = |firmware| rules(&format!("firmware = '{firmware}'"), &[(At::Start, lines)]);
        assert_eq!(on(harmless_on), "", "{lines}");
        assert_ne!(on(harmful_on), "", "{lines}");
    }
}

#[test]
fn built_in_profiles_differ_and_can_be_extended() {
    for name in Profile::builtin_names() {
        let profile = Profile::builtin(name).unwrap();
        assert_eq!(Profile::parse(&format!("extends = '{name}'")).unwrap().digest(), profile.digest());
        assert_eq!(Profile::parse(&profile.to_toml()).unwrap().digest(), profile.digest());
        assert_ne!(profile.digest(), Profile::default().digest());
        assert!(include_str!("../../../../docs/printers.md").contains(&format!("`{name}`")), "{name}");
    }
    let own = Profile::parse("\u{feff}extends = 'prusa-mk4'\r\nmax_nozzle_temp_c = 200\r\n").unwrap();
    assert_eq!((own.max_nozzle_temp_c, own.max_bed_temp_c), (Some(200.0), Some(120.0)));
    assert_eq!(scan(&own.to_toml(), &print(&[])).verdict, Verdict::Block);
}

#[test]
fn everything_that_affects_a_verdict_is_in_the_digest() {
    let profiles = [
        "",
        "firmware = 'klipper'",
        "build_volume_mm = [9, 9, 9]",
        "build_volume_mm = [9, 9, 9]\norigin = 'centre'",
        "max_chamber_temp_c = 50",
        "filament_diameter_mm = 2.85",
        "filament_diameter_mm = 2.85\nvolumetric = true",
        "allowed_macros = ['A']",
        "rules.pins = 'allow'",
    ];
    let digests =
        std::collections::HashSet::from(profiles.map(|text| Profile::parse(text).unwrap().digest()));
    assert_eq!(digests.len(), profiles.len());
}

#[test]
fn a_faulty_profile_is_refused_with_its_cause() {
    for (text, cause) in [
        ("firmware = 'marlinn'", "klipper"),
        ("extends = 'mk9'", "mk9"),
        ("build_volume_mm = [250, 210]", "line 1"),
        ("build_volume_mm = [250, 210, -1]", "build_volume_mm"),
        ("rules.pinz = 'allow'", "pinz"),
        ("rules.pins = 'warn'", "review"),
        ("rules.unchecked = 'allow'", "never passes"),
        ("allowed_macros = ['START BED=60']", "no parameters"),
        ("volumetric = true", "filament_diameter_mm"),
    ] {
        let message = Profile::parse(text).unwrap_err().to_string();
        assert!(message.contains(cause), "{text}: {message}");
    }
}
