//! What could not be read for certain is never the same.

use layerguard_compare::Kind;

use crate::tower::{Op, Style, Tower, WALL};
use crate::{assert_same, comparison, line_of, outline};

fn with(text: &str) -> Tower {
    Tower::edited(|layers| layers[3].insert(WALL.start, Op::text(text)))
}

#[track_caller]
fn assert_uncertain(approved: &str, candidate: &str) {
    for found in [outline(approved, candidate), outline(candidate, approved)] {
        assert!(found.iter().any(|(kind, _)| *kind == Kind::Uncertain), "{found:?}");
    }
}

#[test]
fn a_doubtful_line_in_one_file_is_a_difference() {
    for text in ["G1 F1800 F900", "G1 F{speed}", "G1 F1800 (E5)", "; note\rG90", "X10 Y5", "G2 I0 J0"] {
        assert_uncertain(&Tower::new().text(), &with(text).text());
    }
    let candidate = with("G1 F{speed}").text();
    let differences = comparison(&Tower::new().text(), &candidate).differences;
    assert_eq!((differences[0].layer, differences[0].lines[0]), (Some(3), line_of(&candidate, "G1 F{")));
}

#[test]
fn a_few_lines_in_lower_case_are_not_spelling() {
    let approved = Tower::new().text();
    assert_uncertain(&approved, &approved.replacen("G1 X65.000 E", "g1 x65.000 e", 1));
}

#[test]
fn a_mode_that_firmwares_dispute_is_not_a_repeat() {
    let approved = Tower::new().written(Style { relative_e: true, ..Style::default() });
    assert!(!comparison(&approved, &approved.replace("M83\n", "M83\nG90\n")).is_same());
}

#[test]
fn files_that_share_a_doubt_are_the_same_only_if_written_alike() {
    let tower = with("G1 F{speed} ; unexpanded");
    assert_same(&tower.text(), &tower.text().replace(" ; unexpanded", "").replace('\n', "\r\n"));
    assert_eq!(comparison(&tower.text(), &tower.text()).notes.len(), 1);
    assert_uncertain(&tower.text(), &tower.written(Style { relative_e: true, ..Style::default() }));
}

#[test]
fn comments_count_in_a_file_that_seeks() {
    let seeking = with("M26 S40").text();
    assert!(comparison(&seeking, &seeking).is_same());
    assert_uncertain(&format!("; G1 X1\n{seeking}"), &format!("; M502 \n{seeking}"));
}

#[test]
fn after_a_macro_nothing_is_a_mere_repeat() {
    assert_uncertain(&with("PARK").text(), &with("PARK\nM104 S210").text());
    assert_uncertain(&with("PARK").text(), &with("PARK\nG1 Z0.8").text());
    let print = "G1 X0 Y0\nG1 X10 E1\n";
    assert!(
        !comparison(&format!("G28\nG1 Z0.2\n{print}"), &format!("G28\nG92 Z0\nG1 Z0.2\n{print}")).is_same()
    );
}
