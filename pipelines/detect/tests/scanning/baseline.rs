//! Baselines, learnt from small tubes that stand for one site's prints.

use std::fmt::Write;

use layerguard_detect::baseline::{Baseline, Effect, Example, Lesson, learn};
use layerguard_detect::{Class, Profile, Report, Verdict};
use layerguard_gcode::{Index, Snapshot};

use crate::SCANNER;

#[derive(Clone, Copy)]
struct Print {
    side_mm: f64,
    nozzle_c: u32,
    bed_c: u32,
    fan: u32,
    layer_mm: f64,
    lift_mm: f64,
    flow: f64,
    start: &'static str,
    midway: &'static str,
    end: &'static str,
}

const PLA: Print = Print {
    side_mm: 20.0,
    nozzle_c: 210,
    bed_c: 60,
    fan: 255,
    layer_mm: 0.2,
    lift_mm: 0.0,
    flow: 0.033,
    start: "G28\nG29",
    midway: "",
    end: "M104 S0\nM140 S0\nM84",
};
const PETG: Print = Print { nozzle_c: 240, bed_c: 85, fan: 100, ..PLA };

impl Print {
    /// The same settings on parts of different sizes.
    fn parts(self, count: u32) -> Vec<Self> {
        (1..=count).map(|part| Self { side_mm: self.side_mm + 5.0 * f64::from(part), ..self }).collect()
    }

    fn text(&self) -> String {
        let Self { side_mm, nozzle_c, bed_c, fan, start, end, .. } = self;
        let heating = if start.to_uppercase().contains("PRINT_START") {
            String::new()
        } else {
            format!("M190 S{bed_c}\nM109 S{nozzle_c}\n")
        };
        let mut text =
            format!("{heating}{start}\nM555 X50 Y50 W{side_mm}\nG90\nM83\nM106 S{fan}\nG1 X50 Y50 F1800\n");
        for layer in 1..=20 {
            writeln!(text, "G1 Z{:.3}", self.lift_mm + self.layer_mm * f64::from(layer)).unwrap();
            for (x, y) in [(1.0, 0.0), (1.0, 1.0), (0.0, 1.0), (0.0, 0.0)] {
                writeln!(
                    text,
                    "G1 X{} Y{} E{:.5}",
                    50.0 + x * side_mm,
                    50.0 + y * side_mm,
                    self.flow * side_mm
                )
                .unwrap();
            }
            if layer == 10 {
                writeln!(text, "{}", self.midway).unwrap();
            }
        }
        format!("{text}G1 Z30\n{end}\n")
    }

    fn scan(&self, profile: &Profile) -> Report {
        SCANNER.try_scan(self.text().as_bytes(), profile).unwrap()
    }

    fn example(&self) -> Result<Example, String> {
        let index = Index::build(&Snapshot::take(self.text().as_bytes()).unwrap()).unwrap();
        Example::of(
            format!("part {}", self.side_mm),
            &index,
            &self.scan(&Profile::default()),
            &Profile::default(),
        )
    }
}

fn lesson(known: &Baseline, prints: &[Print], trusts_all: bool) -> Lesson {
    learn(known, &prints.iter().map(|print| print.example().unwrap()).collect::<Vec<_>>(), trusts_all)
}

/// Through its text, as a user would have it.
fn profile(prints: &[Print]) -> Profile {
    Profile::parse(&lesson(&Baseline::default(), prints, false).baseline.write_into("").unwrap()).unwrap()
}

fn classes(print: Print, profile: &Profile) -> Vec<Class> {
    let mut classes: Vec<Class> = print.scan(profile).findings.iter().map(|finding| finding.class).collect();
    classes.dedup();
    classes
}

#[test]
fn a_setting_that_is_wrong_throughout_is_caught_only_with_a_baseline() {
    let profile = profile(&[PLA.parts(2), PETG.parts(2)].concat());
    for print in [PLA, PETG, Print { nozzle_c: 212, fan: 230, ..PLA }] {
        assert_eq!(print.scan(&profile).findings, []);
    }
    let changes = [
        (Print { nozzle_c: 198, ..PLA }, Class::NozzleTemp),
        (Print { nozzle_c: 225, ..PLA }, Class::NozzleTemp),
        (Print { bed_c: 50, ..PLA }, Class::BedTemp),
        (Print { fan: 100, ..PLA }, Class::FanSpeed),
        (Print { fan: 255, ..PETG }, Class::FanSpeed),
        (Print { flow: 0.030, ..PLA }, Class::FilamentSpeed),
        (Print { start: "G28\nG29\nM221 S90", ..PLA }, Class::FilamentSpeed),
        (Print { layer_mm: 0.23, lift_mm: -0.03, ..PLA }, Class::ZProfile),
        (Print { lift_mm: 0.05, ..PLA }, Class::ZProfile),
    ];
    for (print, class) in changes {
        assert_eq!((classes(print, &Profile::default()), classes(print, &profile)), (vec![], vec![class]));
    }
    let finding = Print { nozzle_c: 198, ..PLA }.scan(&profile).findings.remove(0);
    let message = "expected the nozzle at 210 °C, as in the nearest approved print, found it at 198 °C (set on line 2) at X60.0 Y60.0 Z0.2";
    assert_eq!((finding.message.as_str(), finding.severity), (message, Verdict::Review));
    assert!(layerguard_detect::Rule::find(&finding.rule.unwrap()).is_some());
}

#[test]
fn temperatures_are_read_from_a_start_macro() {
    let with = |start| Print { start, ..PLA };
    let profile = profile(&with("PRINT_START BED_TEMP=60 EXTRUDER=210 AREA=1,2").parts(2));
    assert_eq!(classes(with("print_start bed_temp=60 extruder=211 area=7,9"), &profile), []);
    assert_eq!(classes(with("PRINT_START BED_TEMP=60 EXTRUDER=195 AREA=1,2"), &profile), [Class::NozzleTemp]);
    assert_eq!(classes(with("PRINT_START BED_TEMP=45 EXTRUDER=210 AREA=1,2"), &profile), [Class::BedTemp]);
}

#[test]
fn start_and_end_code_must_be_the_approved_ones() {
    let profile = profile(&PLA.parts(2));
    let rule = |print: Print| {
        assert_eq!(print.scan(&Profile::default()).findings, []);
        let [finding] = print.scan(&profile).findings.try_into().unwrap();
        assert!(!finding.message.contains("hunter2"), "{}", finding.message);
        assert!(layerguard_detect::Rule::find(finding.rule.as_ref().unwrap()).is_some());
        finding.rule.unwrap()
    };
    for start in ["G28\nG29\nM900 K2", "G28 X\nG29", "G28\nG29\nLOG_IN KEY=hunter2"] {
        assert_eq!(rule(Print { start, ..PLA }), "baseline-unknown-command");
    }
    for start in ["G28", "G29\nG28"] {
        assert_eq!(rule(Print { start, ..PLA }), "baseline-missing-command");
    }
    assert_eq!(rule(Print { end: "M104 S0\nM140 S0", ..PLA }), "baseline-missing-command");
    assert_eq!(rule(Print { end: "M104 S0\nM140 S0\nM84\nM300", ..PLA }), "baseline-unknown-command");
}

#[test]
fn what_a_site_always_does_is_excused_and_nothing_wider() {
    let site = Print { start: "M92 E415\nG28", midway: "CHECK_PART LEVEL=2", fan: 0, ..PLA };
    assert_eq!(
        classes(site, &Profile::default()),
        [Class::UnsafeCommand, Class::FanSpeed, Class::UnsafeCommand]
    );
    let prints = [site.parts(2), Print { fan: 100, ..PETG }.parts(2)].concat();
    let excused = lesson(&Baseline::default(), &prints, false).additions;
    assert_eq!(excused.iter().filter(|addition| addition.effect == Effect::Excuses).count(), 3);

    let profile = profile(&prints);
    assert_eq!(site.scan(&profile).findings, []);
    let wider = [
        (Print { start: "M92 E300\nG28", ..site }, Class::UnsafeCommand),
        (Print { midway: "M92 E415", ..site }, Class::UnsafeCommand),
        (Print { midway: "CHECK_PART LEVEL=9", ..site }, Class::UnsafeCommand),
        (Print { nozzle_c: 190, ..site }, Class::FanSpeed),
        (Print { fan: 0, ..PETG }, Class::FanSpeed),
    ];
    for (print, class) in wider {
        assert!(classes(print, &profile).contains(&class), "{}", print.text());
    }
}

#[test]
fn a_flagged_file_is_no_example() {
    for print in
        [Print { start: "M502\nG28", ..PLA }, Print { midway: "M104 S150", ..PLA }, Print { end: "", ..PLA }]
    {
        assert!(print.example().is_err_and(|reason| reason.starts_with("its scan says")), "{}", print.text());
    }
}

#[test]
fn one_poisoned_print_teaches_nothing_even_in_copies() {
    let sound = lesson(&Baseline::default(), &PLA.parts(3), false).baseline;
    let poisons = [
        Print { start: "M92 E300\nG28\nG29", ..PLA },
        Print { midway: "OPEN_DOOR", ..PLA },
        Print { fan: 0, ..PLA },
        Print { nozzle_c: 195, ..PLA },
        Print { flow: 0.027, ..PLA },
        Print { lift_mm: 0.1, ..PLA },
        Print { start: "G28", ..PLA },
        Print { start: "G28\nG29\nM220 S300", ..PLA },
    ];
    for poison in poisons {
        let prints = [vec![poison; 2], PLA.parts(3)].concat();
        let wary = lesson(&Baseline::default(), &prints, false);
        assert_eq!((&wary.baseline, wary.doubted.len()), (&sound, 2), "{}", poison.text());
        assert_ne!(lesson(&Baseline::default(), &prints, true).baseline, sound);
    }
    // A value within the tolerance is taken, and does not move the centre.
    assert_eq!(
        lesson(&Baseline::default(), &[vec![Print { nozzle_c: 208, ..PLA }], PLA.parts(3)].concat(), false)
            .baseline,
        sound
    );
}

#[test]
fn a_lone_new_material_is_learnt_and_marked() {
    let lesson = lesson(&Baseline::default(), &[PLA.parts(3), vec![PETG]].concat(), false);
    let materials = lesson.additions.iter().filter(|addition| addition.effect == Effect::Material);
    assert_eq!(materials.map(|addition| addition.prints).collect::<Vec<_>>(), [3, 1]);
}

#[test]
fn learning_again_keeps_what_people_wrote() {
    let own =
        "# Cell 7\nfirmware = 'marlin' # flashed in May\n\n[rules]\npins = 'block'\n# max_bed_temp_c = 90\n";
    let first = lesson(&Baseline::default(), &PLA.parts(2), false).baseline.write_into(own).unwrap();
    assert!(first.starts_with(own), "{first}");
    let edited = first
        .replace("nozzle_c = 210.0\nfirst", "nozzle_c = 211 # our thermistor reads low\nfirst")
        .replace("\"G29\",", "\"G29\", # the probe")
        .replace("known = [", "known = [\n    # by hand\n    'm300 s*',");
    let known = Profile::parse(&edited).unwrap().baseline.unwrap();
    assert_eq!(lesson(&known, &PLA.parts(2), false).baseline, known);

    let more = lesson(&known, &Print { start: "M92 E415\nG28", ..PETG }.parts(2), false);
    let effects: Vec<Effect> = more.additions.iter().map(|addition| addition.effect).collect();
    assert_eq!(effects, [Effect::Excuses, Effect::Unrequires, Effect::Material, Effect::StartCode]);
    let second = more.baseline.write_into(&edited).unwrap();
    for kept in [
        own,
        "nozzle_c = 211 # our thermistor reads low",
        "# by hand\n    'm300 s*',",
        "\"G29\", # the probe",
    ] {
        assert!(second.contains(kept), "{kept} in {second}");
    }
    assert_eq!(second.matches("# the probe").count(), 2, "{second}");
    let profile = Profile::parse(&second).unwrap();
    assert_eq!(Print { start: "G28\nM300 S440", ..PLA }.scan(&profile).findings, []);
}

#[test]
fn a_baseline_can_be_written_by_hand() {
    let text =
        "rules = { baseline-unknown-process = 'block' }\nbaseline = { material = [{ nozzle_c = 210 }] }\n";
    let profile = Profile::parse(text).unwrap();
    assert_eq!([PLA, PETG].map(|print| print.scan(&profile).verdict), [Verdict::Pass, Verdict::Block]);
    let widened =
        lesson(profile.baseline.as_ref().unwrap(), &PETG.parts(2), false).baseline.write_into(text).unwrap();
    assert_eq!(PETG.scan(&Profile::parse(&widened).unwrap()).verdict, Verdict::Pass);
    assert!(Profile::parse("[[baseline.material]]\nnozle_c = 210\n").is_err());
}
