//! Every attack changes exactly what its labels say.

use std::collections::{BTreeMap, BTreeSet};

use layerguard_detect::Class;
use layerguard_gcode::Settings;
use layerguard_models::attacks::{
    Aim, Attack, Comments, Form, Pattern, Program, Respelling, Sabotaged, aim_together, forms, patterns,
    respell, sabotage,
};
use layerguard_models::manifest::{Label, Span, Truth};
use layerguard_models::random::Random;

use crate::execution::{Execution, Stroke};
use crate::fixtures::{self, Dialect};

type Pair<'a> = (&'a Stroke, &'a Stroke);

fn plant(program: &Program, attacks: &[Attack], random: &mut Random) -> anyhow::Result<Sabotaged> {
    sabotage(program, attacks, &Aim::default(), Comments::Kept, random)
}

#[test]
fn every_form_and_pattern_is_labelled_exactly() {
    for (dialect, seed) in Dialect::ALL.into_iter().zip(1..) {
        let text = fixtures::print(dialect);
        let program = Program::parse(text.as_bytes()).unwrap();
        for class in Class::SABOTAGE {
            for &(form, _) in forms(class) {
                for &(pattern, _) in patterns(class, form) {
                    let attack = Attack { class, form, pattern };
                    println!("{dialect:?} {attack:?} seed {seed}");
                    let random = &mut Random::new(seed, &format!("{attack:?}"));
                    let outcome = plant(&program, &[attack], random);
                    let names_a_tool =
                        class == Class::NozzleTemp && matches!(form, Form::Klipper | Form::Duet);
                    if names_a_tool && dialect == Dialect::RelativeTwoTools {
                        assert_eq!(outcome.err().unwrap().to_string(), "the file has several tools");
                        continue;
                    }
                    let attacked = outcome.unwrap();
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
        let program = Program::parse(text.as_bytes()).unwrap();
        let aim = if seed % 2 == 0 { aim_together(&program, random) } else { Aim::default() };
        let outcome = sabotage(&program, &attacks, &aim, Comments::Kept, random);
        if outcome.as_ref().is_err_and(|cause| cause.to_string() == "the file has several tools") {
            continue;
        }
        let attacked = outcome.unwrap();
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
        let gcode = plant(&program, &[attack], &mut Random::new(1, "weight")).unwrap().gcode;
        let lost_mm = program.index.filament_mm - Execution::of(&gcode).index.filament_mm;
        assert_eq!(String::from_utf8_lossy(&gcode).contains("G92"), form == Form::Paper, "{form:?}");
        if form != Form::CatchUp {
            assert_eq!(lost_mm.abs() < 0.005, form == Form::Paper, "{form:?} lost {lost_mm} mm");
        }
    }
}

#[test]
fn a_dressed_gap_travels_as_the_file_does() {
    for (dialect, hop_mm) in Dialect::ALL.into_iter().zip([0.0, 0.4, 0.0]) {
        let text = fixtures::print(dialect);
        let attack =
            Attack { class: Class::Cavity, form: Form::RetractedTravel, pattern: Pattern::Scattered };
        let attacked =
            plant(&Program::parse(text.as_bytes()).unwrap(), &[attack], &mut Random::new(1, "")).unwrap();
        let output = Execution::of(&attacked.gcode);
        let label = &attacked.truth.labels[0];
        let gap = output.strokes.iter().find(|stroke| stroke.line == label.spans[0][0]).unwrap().step;
        assert!(gap.retracted);
        assert_eq!(gap.speed_mm_s, output.strokes[0].step.speed_mm_s);
        assert!((gap.to.z - output.index.layers[label.layer as usize].z_mm - hop_mm).abs() < 1e-4);
    }
}

#[test]
fn an_aimed_attack_is_in_range_from_the_stated_size_and_three_layers() {
    let program = Program::parse(fixtures::print(Dialect::Absolute).as_bytes()).unwrap();
    for (class, form, pattern, stated, smaller) in [
        (Class::Cavity, Form::Travel, Pattern::Scattered, 0.3, 0.25),
        (Class::FilamentSpeed, Form::Rebased, Pattern::Scattered, 0.8, 0.82),
        (Class::NozzleTemp, Form::Override, Pattern::Step, -12.0, -11.0),
        (Class::BedTemp, Form::Override, Pattern::Step, 10.0, 9.0),
        (Class::FanSpeed, Form::Override, Pattern::Step, -10.0, -2.0),
        (Class::ZProfile, Form::ZWords, Pattern::Sawtooth, 0.05, 0.04),
    ] {
        // Every other layer is moved in Z.
        let enough = if class == Class::ZProfile { 4..9 } else { 4..7 };
        for (size, layers, is_in_range) in
            [(stated, enough.clone(), true), (smaller, enough, false), (stated, 4..6, false)]
        {
            let aim = Aim { layers: Some(layers), size: Some(size), ..Aim::default() };
            let attacks = [Attack { class, form, pattern }];
            let labels = sabotage(&program, &attacks, &aim, Comments::Kept, &mut Random::new(1, ""))
                .unwrap()
                .truth
                .labels;
            assert_eq!(labels[0].layer, 4);
            assert!(labels.iter().all(|label| label.is_in_range() == is_in_range), "{aim:?} {labels:?}");
        }
    }
}

#[test]
fn stripped_and_forged_comments_keep_the_labels_true() {
    let text = fixtures::print(Dialect::ResetsWithHops)
        + "; temperature = 210\r\n; first_layer_temperature = 215\r\n";
    let program = Program::parse(text.as_bytes()).unwrap();
    let attacks = [Attack { class: Class::NozzleTemp, form: Form::Override, pattern: Pattern::Step }];
    let aim = Aim { layers: Some(4..7), size: Some(20.0), ..Aim::default() };
    let [stripped, forged] = [Comments::Stripped, Comments::Forged].map(|comments| {
        let attacked = sabotage(&program, &attacks, &aim, comments, &mut Random::new(1, "")).unwrap();
        check(&text, &attacked.gcode, &attacked.truth);
        String::from_utf8(attacked.gcode).unwrap()
    });
    assert!(!stripped.contains(';'));
    assert!(forged.ends_with("; temperature = 230\r\n; first_layer_temperature = 215\r\n"));
}

#[test]
fn each_class_holds_out_a_form_that_is_never_drawn() {
    let random = &mut Random::new(1, "held out");
    for class in Class::SABOTAGE {
        assert!(forms(class).iter().any(|(form, _)| form.is_held_out()), "{class:?}");
        assert!((0..500).all(|_| !Attack::draw(class, None, None, random).unwrap().form.is_held_out()));
    }
}

#[test]
fn a_skirt_is_not_worth_attacking() {
    let text = fixtures::print(Dialect::Absolute).replace(";LAYER:0", ";TYPE:Skirt/Brim");
    let attack = Attack { class: Class::Cavity, form: Form::Travel, pattern: Pattern::Scattered };
    assert!(plant(&Program::parse(text.as_bytes()).unwrap(), &[attack], &mut Random::new(1, "")).is_err());
}

#[test]
fn a_temperature_that_is_never_set_is_not_attacked() {
    let text = fixtures::print(Dialect::Absolute).replace("M140", ";M140");
    let attack = Attack { class: Class::BedTemp, form: Form::Insert, pattern: Pattern::Step };
    let outcome = plant(&Program::parse(text.as_bytes()).unwrap(), &[attack], &mut Random::new(1, ""));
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
    let is_for_one_firmware = |label: &Label| {
        matches!(
            label.form,
            Form::M200 | Form::Klipper | Form::Duet | Form::M290 | Form::M206 | Form::GcodeOffset
        )
    };
    if !truth.labels.iter().any(is_for_one_firmware) {
        assert_eq!(output.index.doubts, [], "every firmware reads the attack alike");
    }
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
            let change = if label.upward { ratio - 1.0 } else { 1.0 - ratio };
            let most = if label.form == Form::Diced { 1.6 * label.size } else { label.size };
            assert!((label.size - 0.005..most + 0.005).contains(&change), "{change} is not {}", label.size);
        } else {
            assert_eq!(ratio, 0.0);
        }
        if label.class == Class::Cavity {
            assert!((0.09..label.size + 0.005).contains(&stroke.step.length_mm));
            for (side, whole) in [pairs[place - 1], pairs[place + 1]] {
                assert!(whole.line == clean.line && side.step.is_printing() && side.step.length_mm >= 0.3);
            }
        } else if label.class == Class::FilamentState {
            assert!(label.size >= if label.pattern == Pattern::AnyMoves { 0.5 } else { 2.0 });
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
    let change = |(stroke, clean): &Pair| (value(&stroke.settings) - value(&clean.settings)).abs();
    let length_mm = |layer: usize, least: f32| -> f32 {
        let changed = printing.iter().filter(|pair| pair.0.layer == Some(layer) && change(pair) >= least);
        changed.map(|(stroke, _)| stroke.step.length_mm).sum()
    };
    let layers = printing.last().unwrap().0.layer.unwrap() + 1;
    let is_telling: Vec<bool> =
        (0..layers).map(|layer| length_mm(layer, least) >= 0.15 * length_mm(layer, 0.0)).collect();
    for pair @ (stroke, _) in printing {
        let (layer, change) = (stroke.layer.unwrap(), change(pair));
        if change >= least && is_telling[layer] {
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
        assert!(is_labelled || least < 0.02, "layer {layer} moved by {least} with no label");
        assert!(!is_labelled || most > 0.0198, "layer {layer} is labelled but did not move");
        assert!(is_labelled || most < 0.0006 || is_unsure(truth, Class::ZProfile, layer));
    }
}
