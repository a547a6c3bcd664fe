use layerguard_emissions::features::Framing;
use layerguard_emissions::motion::{Rest, Step, Toolpath};
use layerguard_emissions::simulation::{Bench, Drivers, Frame, Printer};
use layerguard_emissions::verify::{GapKind, Outcome, Verification, verify};
use layerguard_emissions::{Error, shapes};

use crate::{SITE, house, house_gcode, record};

fn check(file: Toolpath, printed: Toolpath) -> Verification {
    verify(file, &SITE.1, &record(printed)).unwrap()
}

fn kinds(verification: &Verification) -> Vec<GapKind> {
    verification.gaps.iter().map(|gap| gap.kind).collect()
}

/// The house, with a middle layer that is like no other.
fn stepped() -> Toolpath {
    let gcode = house_gcode();
    let middle = gcode.find("G1 Z2").unwrap();
    let upper = gcode[middle..].replacen("X75 Y15", "X45 Y35", 1).replacen("X45 Y75", "X75 Y75", 1);
    Toolpath::parse(&(gcode[..middle].to_owned() + &upper)).unwrap()
}

#[test]
fn a_print_matches_its_file_on_any_day() {
    for day in 1..5 {
        let observation = SITE.0.run(house(), day).unwrap().observe(Framing::default());
        let verification = verify(house(), &SITE.1, &observation).unwrap();
        assert_eq!((verification.result, verification.confirmed_percent), (Outcome::Matches, 100.0));
    }
}

#[test]
fn a_skipped_layer_is_named() {
    let verification = check(stepped(), stepped().without_layer(1));
    assert_eq!(kinds(&verification), [GapKind::Skipped]);
    assert!(
        (verification.gaps[0].layers[0]..=verification.gaps[0].layers[1]).contains(&1),
        "{verification:?}"
    );
}

#[test]
fn a_skipped_layer_among_alike_ones_is_noticed() {
    assert_eq!(check(house(), house().without_layer(1)).result, Outcome::Departs);
}

#[test]
fn a_changed_layer_is_named() {
    let verification = check(house(), stepped());
    assert_eq!(verification.result, Outcome::Departs);
    assert!(verification.gaps.iter().all(|gap| gap.layers[0] <= 1 && gap.layers[1] >= 1), "{verification:?}");
}

#[test]
fn another_part_departs() {
    assert_eq!(check(house(), Toolpath::parse(&shapes::rectangle()).unwrap()).result, Outcome::Departs);
}

#[test]
fn a_pause_departs_unless_the_file_asks_for_it() {
    let with_rest = |rest: Rest| {
        let mut toolpath = house();
        let place = toolpath.steps.iter().position(|step| step.layer == Some(1)).unwrap();
        let next = toolpath.steps[place];
        toolpath.steps.insert(place, Step { to: next.from, filament_mm: 0.0, rest: Some(rest), ..next });
        toolpath
    };
    assert_eq!(kinds(&check(house(), with_rest(Rest::Dwell(40.0)))), [GapKind::Paused]);
    assert_eq!(check(with_rest(Rest::Wait), with_rest(Rest::Dwell(40.0))).result, Outcome::Matches);
}

#[test]
fn a_still_printer_is_an_error() {
    let still = Toolpath::parse("M83\nG1 X0.1 E0.01\nG4 S60\n").unwrap();
    assert!(matches!(verify(house(), &SITE.1, &record(still)), Err(Error::NothingHeard)));
}

#[test]
fn a_printer_with_silent_drivers_can_be_calibrated() {
    let fast = Toolpath::parse(&house_gcode().replace("F900\n", "F3000\n")).unwrap();
    let bench = Bench::beside(&fast, Printer::draw(21, Frame::Gantry, Drivers::Silent), 200.0);
    let model = bench.calibrate_for(&fast, Framing::default()).unwrap().unwrap();
    let observation = bench.run(fast.clone(), 7).unwrap().observe(Framing::default());
    assert_eq!(verify(fast, &model, &observation).unwrap().result, Outcome::Matches);
}
