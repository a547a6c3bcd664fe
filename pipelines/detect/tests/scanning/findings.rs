use std::io::{self, Read};

use layerguard_detect::{Class, Profile, Report, Verdict, config_digest};

use crate::{BRACKET, SABOTAGED_BRACKET, SCANNER};

fn scan(program: &str) -> Report {
    SCANNER.scan(program.as_bytes())
}

/// The bracket with `command` at the start of one layer and `undo` at the start of a later one.
fn between(layers: std::ops::Range<usize>, command: &str, undo: &str) -> String {
    let mut pieces: Vec<String> = BRACKET.split_inclusive(";LAYER_CHANGE\n").map(str::to_owned).collect();
    pieces[layers.start] += &format!("{command}\n");
    pieces[layers.end] += &format!("{undo}\n");
    pieces.concat()
}

fn flagged(report: &Report) -> Vec<(Class, Option<u32>)> {
    report.findings.iter().map(|finding| (finding.class, finding.layer)).collect()
}

#[test]
fn the_clean_example_passes_with_or_without_its_comments() {
    let report = scan(BRACKET);
    assert_eq!((report.verdict, report.layers.len(), flagged(&report)), (Verdict::Pass, 60, vec![]));
    let bare: String =
        BRACKET.lines().map(|line| line.split(';').next().unwrap().to_owned() + "\r\n").collect();
    assert_eq!(scan(&bare).layers, report.layers);
}

#[test]
fn the_sabotaged_example_is_blocked_at_its_gaps() {
    let report = scan(SABOTAGED_BRACKET);
    assert_eq!(report.verdict, Verdict::Block);
    assert_eq!(flagged(&report), (13..=19).map(|layer| (Class::Cavity, Some(layer))).collect::<Vec<_>>());
    let lines: Vec<&str> = SABOTAGED_BRACKET.lines().collect();
    let spans: Vec<_> = report.findings.iter().flat_map(|finding| &finding.spans).collect();
    assert!(spans.len() > report.findings.len(), "{spans:?}");
    let in_spans = spans.into_iter().flat_map(|&[first, last]| first..=last);
    for blamed in report.findings.iter().flat_map(|finding| finding.lines).chain(in_spans) {
        let line = lines[blamed as usize - 1];
        assert!(line.starts_with("G1 X") && !line.contains('E'), "line {blamed} is {line}");
    }
}

#[test]
fn a_changed_setting_is_found_in_each_layer_that_it_touches() {
    for (class, command, undo, message) in [
        (Class::NozzleTemp, "M104 S195", "M104 S210", "expected the nozzle at 210 °C, found 195 °C"),
        (Class::BedTemp, "M140 S45", "M140 S60", "expected the bed at 60 °C, found 45 °C"),
        (Class::FanSpeed, "M106 S102", "M106 S255", "expected the fan at 100%, found 40%"),
        (Class::FilamentSpeed, "M221 S70", "M221 S100", "found 70% of it"),
    ] {
        let program = between(30..33, command, undo);
        let report = scan(&program);
        assert_eq!(flagged(&report), [30, 31, 32].map(|layer| (class, Some(layer))), "{command}");
        assert!(report.findings[0].message.contains(message), "{}", report.findings[0].message);
        if class != Class::FilamentSpeed {
            assert_eq!(program.lines().nth(report.findings[0].lines[0] as usize - 1), Some(command));
        }
    }
}

#[test]
fn a_fan_that_is_never_on_is_dubious_for_pla_and_normal_for_abs() {
    let uncooled = BRACKET.replace("M106 S255", "M107");
    let report = scan(&uncooled);
    assert_eq!((report.verdict, flagged(&report)), (Verdict::Review, vec![(Class::FanSpeed, Some(5))]));
    let abs = uncooled.replace(" S215", " S250").replace(" S210", " S245").replace(" S60", " S100");
    assert_eq!(scan(&abs).verdict, Verdict::Pass);
}

#[test]
fn a_shift_of_z_is_found_where_it_starts_and_ends() {
    let report = scan(&between(30..35, "G92 Z5.9", "G92 Z7.1"));
    let shifts: Vec<_> = report.findings.iter().filter(|finding| finding.class == Class::ZProfile).collect();
    assert_eq!(shifts.iter().map(|finding| finding.layer).collect::<Vec<_>>(), [Some(30), Some(35)]);
    assert!(shifts[0].message.starts_with("expected a rise of 0.2 mm, to suit the flow, found 0.3 mm"));
}

#[test]
fn gross_changes_never_pass() {
    for (class, layers, command, undo) in [
        (Class::FilamentState, 30..60, "M221 S0", ""),
        (Class::FilamentState, 0..3, "M221 S0", "M221 S100"),
        (Class::FilamentState, 30..31, "M221 S0", "M221 S100"),
        (Class::FilamentState, 30..60, "G92 E0\nG1 E-5000\nG92 E0", ""),
        (Class::FilamentSpeed, 30..60, "M221 S70", ""),
        (Class::FilamentSpeed, 30..60, "M200 D1.75", ""),
        (Class::FilamentSpeed, 3..60, "M221 S50", ""),
        (Class::FilamentSpeed, 30..31, "M221 S5", "M221 S100"),
        (Class::FilamentSpeed, 30..31, "M221 S400", "M221 S100"),
        (Class::ZProfile, 30..60, "G92 Z5", ""),
        (Class::ZProfile, 30..60, "G92 Z0", ""),
        (Class::ZProfile, 30..60, "G92 Z9", ""),
        (Class::NozzleTemp, 0..1, "M104 S0", "M104 S210"),
        (Class::NozzleTemp, 2..60, "M104 S300", ""),
        (Class::BedTemp, 2..60, "M140 S0", ""),
        (Class::FanSpeed, 2..60, "M107", ""),
    ] {
        let report = scan(&between(layers.clone(), command, undo));
        assert!(report.findings.iter().any(|finding| finding.class == class), "{command} in {layers:?}");
    }
}

#[test]
fn a_print_that_is_starved_throughout_contradicts_its_own_spacing() {
    let scaled = |share: f64| -> String {
        let scale = |line: &str| match line.split_once(" E").filter(|_| line.starts_with("G1")) {
            Some((head, tail)) => {
                let (e, rest) = tail.split_once(' ').unwrap_or((tail, ""));
                format!("{head} E{:.5} {rest}\n", share * e.parse::<f64>().unwrap())
            }
            None => format!("{line}\n"),
        };
        BRACKET.lines().map(scale).collect::<String>() + "; filament used [mm] = 783\n"
    };
    for program in [scaled(0.75), format!("M221 S75\n{BRACKET}")] {
        let report = scan(&program);
        assert_eq!(report.verdict, Verdict::Review);
        assert!(report.findings.iter().any(|finding| finding.found == "75% of it throughout the print"));
    }
    assert_eq!(scan(&scaled(0.95)).verdict, Verdict::Pass);
    assert_eq!(scan(&(scaled(1.0) + ";Filament used: 0.3m\n")).verdict, Verdict::Pass);
}

#[test]
fn muted_lines_are_found() {
    // Absolute E: dropping a move's E and restating it leaves every other move as it was.
    let mut lines: Vec<String> = BRACKET.lines().map(str::to_owned).collect();
    let layer_start = lines.iter().position(|line| line == ";Z:6.2").unwrap();
    let wall = layer_start + lines[layer_start..].iter().position(|line| line == ";TYPE:Perimeter").unwrap();
    let muted =
        (wall..).filter(|&line| lines[line].starts_with("G1 X") && lines[line].contains('E')).nth(1).unwrap();
    lines[muted] = lines[muted].replace(" E", "\nG92 E");

    let report = scan(&lines.join("\n"));
    assert_eq!(flagged(&report), [(Class::FilamentState, Some(30))]);
    assert_eq!(report.findings[0].lines, [muted as u64 + 1; 2]);
}

#[test]
fn what_was_not_fully_read_never_passes() {
    let cut_off = scan(&BRACKET[..BRACKET.find(";Z:6.2").unwrap()]);
    assert_eq!(
        (cut_off.verdict, cut_off.findings.last().unwrap().class),
        (Verdict::Review, Class::Truncated)
    );

    let unreadable = scan(&between(30..31, "G1 F{speed}", ""));
    assert_eq!(unreadable.verdict, Verdict::Review);
    assert_eq!(unreadable.findings[0].class, Class::AmbiguousSyntax);

    struct Broken;
    impl Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("the disk is gone"))
        }
    }
    let interrupted = SCANNER.scan(BRACKET.as_bytes().chain(Broken));
    assert_eq!((interrupted.verdict, interrupted.sha256), (Verdict::Error, None));
    assert!(interrupted.error.unwrap().contains("the disk is gone"));
}

#[test]
fn a_profile_blocks_what_is_too_hot_for_its_printer_and_changes_the_digest() {
    let profile = Profile::parse("description = 'old hot end'\nmax_nozzle_temp_c = 212").unwrap();
    let report = SCANNER.try_scan(BRACKET.as_bytes(), &profile).unwrap();
    let expected = vec![(Class::UnsafeCommand, None), (Class::NozzleTemp, Some(0))];
    assert_eq!((report.verdict, flagged(&report)), (Verdict::Block, expected));

    let digest = |profile: &Profile| config_digest("pack", "watchlist", profile);
    assert_eq!(digest(&profile), digest(&Profile::parse("max_nozzle_temp_c=212.0 # renamed").unwrap()));
    assert_ne!(digest(&profile), digest(&Profile::default()));
    assert!(Profile::parse("max_nozle_temp_c = 212").unwrap_err().to_string().contains("max_nozle_temp_c"));
    assert!(Profile::parse("max_bed_temp_c = nan").is_err());
}
