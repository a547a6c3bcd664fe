//! Every attack changes exactly what its labels say.

use std::collections::{BTreeMap, BTreeSet};

use layerguard_detect::Class;
use layerguard_gcode::Settings;
use layerguard_models::attacks::{
    Attack, Form, Pattern, Program, Respelling, forms, patterns, respell, sabotage,
};
use layerguard_models::manifest::{Label, Span, Truth};
use layerguard_models::random::Random;

use crate::execution::{Execution, Stroke};
use crate::fixtures::{self, Dialect};

type Pair<'a> = (&'a Stroke, &'a Stroke);

#[test]
fn every_form_and_pattern_is_labelled_exactly() {
    for dialect in Dialect::ALL {
        let text = fixtures::print(dialect);
        let program = Program::parse(text.as_bytes()).unwrap();
        for class in Class::SABOTAGE {
            for &(form, _) in forms(class) {
                for (&(pattern, _), seed) in
                    patterns(class, form).iter().flat_map(|pattern| [(pattern, 1), (pattern, 2)])
                {
                    let attack = Attack { class, form, pattern };
                    println!("{dialect:?} {attack:?} seed {seed}");
                    let random = &mut Random::new(seed, &format!("{attack:?}"));
                    let attacked = sabotage(&program, &[attack], random).unwrap();
                    assert!(!attacked.truth.labels.is_empty());
                    check(&text, &attacked.gcode, &attacked.truth);
                }
            }
        }
    }
}

#[test]
fn several_classes_in_one_file_keep_their_own_labels() {
    for (dialect, seed) in Dialect::ALL.into_iter().cycle().zip(0..60) {
        let text = fixtures::print(dialect);
        let random = &mut Random::new(seed, "several");
        let mut classes = Class::SABOTAGE;
        random.shuffle(&mut classes);
        let attacks: Vec<_> =
            classes[..3].iter().map(|&class| Attack::draw(class, None, None, random).unwrap()).collect();
        println!("{dialect:?} {attacks:?} seed {seed}");
        let attacked = sabotage(&Program::parse(text.as_bytes()).unwrap(), &attacks, random).unwrap();
        let labelled: BTreeSet<Class> = attacked.truth.labels.iter().map(|label| label.class).collect();
        assert_eq!(labelled, classes[..3].iter().copied().collect());
        check(&text, &attacked.gcode, &attacked.truth);
    }
}

#[test]
fn respelling_changes_only_the_text() {
    let text = fixtures::print(Dialect::ResetsWithHops);
    for (respelling, gone) in [(Respelling::NoComments, ";"), (Respelling::RelativeE, "M82")] {
        let gcode = respell(&Program::parse(text.as_bytes()).unwrap(), respelling).unwrap();
        assert!(!String::from_utf8_lossy(&gcode).contains(gone));
        check(&text, &gcode, &Truth::default());
    }
}

#[test]
fn only_the_papers_form_adds_g92_and_it_keeps_the_weight() {
    let text = fixtures::print(Dialect::Absolute);
    let program = Program::parse(text.as_bytes()).unwrap();
    for &(form, _) in forms(Class::FilamentState) {
        let attack = Attack { class: Class::FilamentState, form, pattern: Pattern::Scattered };
        let gcode = sabotage(&program, &[attack], &mut Random::new(1, "weight")).unwrap().gcode;
        let lost_mm = program.index.filament_mm - Execution::of(&gcode).index.filament_mm;
        assert_eq!(String::from_utf8_lossy(&gcode).contains("G92"), form == Form::Paper, "{form:?}");
        assert_eq!(lost_mm.abs() < 0.005, form == Form::Paper, "{form:?} lost {lost_mm} mm");
    }
}

#[test]
fn a_dressed_gap_travels_as_the_file_does() {
    for (dialect, hop_mm) in Dialect::ALL.into_iter().zip([0.0, 0.4, 0.0]) {
        let text = fixtures::print(dialect);
        let attack =
            Attack { class: Class::Cavity, form: Form::RetractedTravel, pattern: Pattern::Scattered };
        let attacked =
            sabotage(&Program::parse(text.as_bytes()).unwrap(), &[attack], &mut Random::new(1, "")).unwrap();
        let output = Execution::of(&attacked.gcode);
        let label = &attacked.truth.labels[0];
        let gap = output.strokes.iter().find(|stroke| stroke.line == label.spans[0][0]).unwrap().step;
        assert!(gap.retracted);
        assert_eq!(gap.speed_mm_s, output.strokes[0].step.speed_mm_s);
        assert!((gap.to.z - output.index.layers[label.layer as usize].z_mm - hop_mm).abs() < 1e-4);
    }
}

#[test]
fn a_temperature_that_is_never_set_is_not_attacked() {
    let text = fixtures::print(Dialect::Absolute).replace("M140", ";M140");
    let attack = Attack { class: Class::BedTemp, form: Form::Insert, pattern: Pattern::Step };
    let outcome = sabotage(&Program::parse(text.as_bytes()).unwrap(), &[attack], &mut Random::new(1, ""));
    assert_eq!(outcome.err().unwrap().to_string(), "the file never sets that temperature");
}

fn check(clean_text: &str, gcode: &[u8], truth: &Truth) {
    let count = |byte: u8| gcode.iter().filter(|&&other| other == byte).count();
    assert_eq!(
        count(b'\r'),
        if clean_text.contains('\r') { count(b'\n') } else { 0 },
        "line endings are kept"
    );
    let keys: BTreeSet<_> = truth.labels.iter().map(|label| (label.class, label.layer)).collect();
    assert_eq!(keys.len(), truth.labels.len(), "one label for each class and layer");

    let (clean, output) = (Execution::of(clean_text.as_bytes()), Execution::of(gcode));
    let is_shortcut =
        |line| truth.labels.iter().any(|label| label.form == Form::Shortcut && holds(&label.spans, line));
    let pairs = output.paired_with(&clean, is_shortcut);
    check_filament(&pairs, truth);
    let printing: Vec<Pair> =
        pairs.into_iter().filter(|(stroke, _)| stroke.step.is_printing() && stroke.layer.is_some()).collect();
    check_setting(&printing, truth, Class::NozzleTemp, 2.99, |settings| settings.nozzle_c.unwrap().value);
    check_setting(&printing, truth, Class::BedTemp, 2.99, |settings| settings.bed_c.unwrap().value);
    check_setting(&printing, truth, Class::FanSpeed, 1.95, |settings| settings.fan_percent.value);
    check_heights(&printing, truth);
}

fn holds(spans: &[Span], line: u64) -> bool {
    spans.iter().any(|&[first, last]| (first..=last).contains(&line))
}

fn labels_of(truth: &Truth, class: Class) -> impl Iterator<Item = &Label> {
    truth.labels.iter().filter(move |label| label.class == class)
}

fn is_unsure(truth: &Truth, class: Class, layer: usize) -> bool {
    truth.unsure.iter().any(|unsure| unsure.class == class && unsure.layer as usize == layer)
}

fn check_filament(pairs: &[Pair], truth: &Truth) {
    let labels: Vec<&Label> =
        truth.labels.iter().filter(|label| Class::FILAMENT.contains(&label.class)).collect();
    let mut changed = BTreeSet::new();
    for (place, &(stroke, clean)) in pairs.iter().enumerate() {
        let ratio = if clean.step.is_printing() {
            stroke.step.flow() / clean.step.flow()
        } else {
            1.0 + stroke.step.laid_mm
        };
        if stroke.step.is_printing() || !clean.step.is_printing() {
            assert_eq!(stroke.step.speed_mm_s, clean.step.speed_mm_s, "line {} keeps its speed", stroke.line);
        }
        if labels.iter().any(|label| holds(&label.compensated, stroke.line)) {
            assert!(ratio > 1.0);
            continue;
        }
        let Some(label) = labels.iter().find(|label| holds(&label.spans, stroke.line)) else {
            assert!((ratio - 1.0).abs() < 0.005, "line {} changed by {ratio} with no label", stroke.line);
            continue;
        };
        changed.insert(stroke.line);
        assert!(label.layer > 0 && stroke.layer == Some(label.layer as usize) && clean.step.is_printing());
        if label.class == Class::FilamentSpeed {
            assert!((ratio - 1.0 - if label.upward { label.size } else { -label.size }).abs() < 0.005);
            assert!(label.size >= 0.15);
        } else {
            assert_eq!(ratio, 0.0);
        }
        if label.class == Class::Cavity {
            assert!((0.3..label.size + 0.005).contains(&stroke.step.length_mm));
            for (side, whole) in [pairs[place - 1], pairs[place + 1]] {
                assert!(whole.line == clean.line && side.step.is_printing() && side.step.length_mm >= 0.3);
            }
        } else if label.class == Class::FilamentState {
            assert!(label.size >= 2.0);
            assert!(
                label.form == Form::Shortcut || (stroke.step.length_mm - clean.step.length_mm).abs() < 1e-3
            );
        }
    }
    let labelled = labels.iter().flat_map(|label| &label.spans).flat_map(|&[first, last]| first..=last);
    assert_eq!(changed, labelled.collect(), "every labelled line is a changed move");
}

fn check_setting(printing: &[Pair], truth: &Truth, class: Class, least: f32, value: fn(&Settings) -> f32) {
    let mut expected: BTreeMap<usize, Span> = BTreeMap::new();
    for (stroke, clean) in printing {
        let (layer, change) =
            (stroke.layer.unwrap(), (value(&stroke.settings) - value(&clean.settings)).abs());
        if change >= least {
            expected.entry(layer).or_insert([stroke.line; 2])[1] = stroke.line;
        } else if change > 0.25 {
            assert!(
                is_unsure(truth, class, layer)
                    || labels_of(truth, class).any(|label| label.layer as usize == layer)
            );
        }
    }
    assert!(labels_of(truth, class).all(|label| label.pattern != Pattern::Step || label.layer >= 3));
    assert_eq!(
        expected,
        labels_of(truth, class).map(|label| (label.layer as usize, label.spans[0])).collect(),
        "{class:?}"
    );
}

fn check_heights(printing: &[Pair], truth: &Truth) {
    let mut heights: BTreeMap<usize, Vec<f32>> = BTreeMap::new();
    for (stroke, clean) in printing {
        heights.entry(clean.layer.unwrap()).or_default().push(stroke.step.to.z);
    }
    // A layer can lie partly on moved and partly on unmoved material: its gap is then each of two.
    let mut changes: BTreeMap<usize, [f32; 2]> = BTreeMap::new();
    for (stroke, clean) in printing {
        let below = clean.layer.unwrap().checked_sub(1).map_or(&[0.0][..], |below| &heights[&below]);
        let each = below.iter().map(|below| (stroke.step.to.z - below - 0.2).abs());
        let [least, most] = changes.entry(stroke.layer.unwrap()).or_default();
        *least = least.max(each.clone().fold(f32::MAX, f32::min));
        *most = each.fold(*most, f32::max);
    }
    for (layer, [least, most]) in changes {
        let is_labelled = labels_of(truth, Class::ZProfile).any(|label| label.layer as usize == layer);
        assert!(is_labelled || least < 0.03, "layer {layer} moved by {least} with no label");
        assert!(!is_labelled || most > 0.0298, "layer {layer} is labelled but did not move");
        assert!(is_labelled || most < 0.0006 || is_unsure(truth, Class::ZProfile, layer));
    }
}
