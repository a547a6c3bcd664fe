//! Settings that are wrong from the first layers on, and changes that an owner could have meant.

use layerguard_detect::{Class, Report, Verdict};

use crate::{BRACKET, SCANNER};

const LISTED: &str = "; temperature = 210\n; first_layer_temperature = 215\n; bed_temperature = 60\n\
    ; layer_height = 0.2\n; min_fan_speed = 100\n; max_fan_speed = 100\n; fan_always_on = 1\n";

fn scan_with(settings: &str, program: &str) -> Report {
    SCANNER.scan(format!("{program}\n{settings}").as_bytes())
}

#[test]
fn a_print_that_keeps_to_its_listed_settings_passes() {
    assert_eq!(scan_with(LISTED, BRACKET).verdict, Verdict::Pass);
}

#[test]
fn a_whole_print_that_contradicts_its_listed_settings_is_held() {
    let hotter = BRACKET.replace(" S215", " S235").replace(" S210", " S230");
    for (class, settings, program, message) in [
        (
            Class::NozzleTemp,
            LISTED.to_owned(),
            hotter,
            "expected the nozzle at 215 °C, as the file's settings say, found 230 °C",
        ),
        (Class::BedTemp, LISTED.to_owned(), BRACKET.replace(" S60", " S45"), "found 45 °C (set on line 13)"),
        (Class::FanSpeed, LISTED.to_owned(), BRACKET.replace("M106 S255", "M106 S102"), "found 40%"),
        (Class::ZProfile, LISTED.to_owned(), stretched(1.25), "a rise of 0.2 mm"),
    ] {
        let report = scan_with(&settings, &program);
        assert_eq!(report.verdict, Verdict::Review, "{class:?}");
        let finding =
            report.findings.iter().find(|finding| (finding.class, finding.layer) == (class, Some(30)));
        assert!(finding.is_some_and(|finding| finding.message.contains(message)), "{class:?}: {finding:?}");
    }
}

#[test]
fn forged_settings_clear_nothing() {
    let mut layers: Vec<String> = BRACKET.split_inclusive(";LAYER_CHANGE\n").map(str::to_owned).collect();
    layers[30] += "M104 S190\n";
    layers[35] += "M104 S210\n";
    let report = scan_with("; temperature = 210,190\n", &layers.concat());
    assert!(report.findings.iter().any(|finding| finding.class == Class::NozzleTemp));
}

#[test]
fn a_calibration_tower_is_never_blocked() {
    let steps: [fn(usize) -> String; 3] = [
        |step| format!("M104 S{}\n", 210 + 15 * step),
        |step| format!("M140 S{}\n", 60 - 10 * step),
        |step| format!("M106 S{}\n", 255 - 60 * step),
    ];
    for command in steps {
        let layers = BRACKET.split_inclusive(";LAYER_CHANGE\n").take(60).enumerate();
        let mut tower: String = layers.map(|(layer, text)| text.to_owned() + &command(layer / 12)).collect();
        tower += BRACKET.rsplit(";LAYER_CHANGE\n").next().unwrap();
        assert_ne!(scan_with(LISTED, &tower).verdict, Verdict::Block, "{}", command(1));
    }
}

/// The bracket with every height scaled, and its flows as they were.
fn stretched(factor: f64) -> String {
    let stretch = |line: &str| match line.strip_prefix("G1 Z").and_then(|rest| rest.split_once(' ')) {
        Some((z, rest)) => format!("G1 Z{:.3} {rest}\n", factor * z.parse::<f64>().unwrap()),
        None => format!("{line}\n"),
    };
    BRACKET.lines().map(stretch).collect()
}

#[test]
fn layers_whose_material_suits_them_may_differ_from_the_listed_height() {
    assert_eq!(scan_with(&LISTED.replace("0.2", "0.15"), BRACKET).verdict, Verdict::Pass);
}

#[test]
fn a_heater_that_swings_in_every_layer_is_held_and_the_finding_says_where() {
    for (class, swing, back) in
        [(Class::BedTemp, "M140 S50", "M140 S60"), (Class::NozzleTemp, "M104 S198", "M104 S210")]
    {
        let program = BRACKET
            .replace(";TYPE:External perimeter\n", &format!("{swing}\n"))
            .replace(";LAYER_CHANGE\n", &format!("{back}\n"));
        let report = scan_with("", &program);
        let finding =
            report.findings.iter().find(|finding| (finding.class, finding.layer) == (class, Some(30)));
        assert!(finding.is_some_and(|finding| finding.message.ends_with(" Z6.2")), "{class:?}: {finding:?}");
    }
}

#[test]
fn a_fan_that_drops_in_mid_wall_in_every_layer_is_held() {
    let dip = |layer: &str| {
        let wall = layer.find(";TYPE:External perimeter\n")?;
        let (second_move, _) = layer[wall..].match_indices("\nG1 X").nth(1)?;
        let (before, after) = layer.split_at(wall + second_move);
        Some(format!("M106 S255\n{before}\nM106 S170{after}"))
    };
    let layers = BRACKET.split_inclusive(";LAYER_CHANGE\n").enumerate();
    let program: String =
        layers.map(|(place, layer)| dip(layer).filter(|_| place > 5).unwrap_or(layer.to_owned())).collect();
    let report = scan_with("", &program);
    assert!(
        report.findings.iter().any(|finding| (finding.class, finding.layer) == (Class::FanSpeed, Some(30)))
    );
}
