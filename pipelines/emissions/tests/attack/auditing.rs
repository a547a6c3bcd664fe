use layerguard_emissions::calibration::CalibrationPrint;
use layerguard_emissions::features::Framing;
use layerguard_emissions::harden::{Plan, harden};
use layerguard_emissions::motion::Toolpath;
use layerguard_emissions::simulation::Bench;
use layerguard_emissions::{Audit, Error, Model, Source, shapes};
use layerguard_gcode::{Index, unpack_one};

use crate::{SITE, house, record};

fn audit(bench: &Bench, model: Option<&Model>, toolpath: Toolpath) -> Audit {
    let simulation = bench.run(toolpath, 7).unwrap();
    Audit::of_simulation(&simulation, &simulation.observe(Framing::default()), model)
}

#[test]
fn diagonals_come_back_which_the_papers_decoder_cannot_draw() {
    let audit = audit(&SITE.0, Some(&SITE.1), house());
    assert!(audit.mte_percent < 15.0 && audit.frame_by_frame_mte_percent > 30.0, "{audit:?}");
    assert_eq!((audit.source, audit.by_layer.len()), (Source::Simulated, 3));
}

#[test]
fn the_error_grows_with_distance() {
    let square =
        Toolpath::parse(&shapes::outline(&[[0.0, 0.0], [60.0, 0.0], [60.0, 60.0], [0.0, 60.0]], 2)).unwrap();
    let far = Bench { distance_mm: 600.0, ..SITE.0.clone() };
    let model = far.calibrate_for(&square, Framing::default()).unwrap();
    let [near, far] = [audit(&SITE.0, Some(&SITE.1), square.clone()), audit(&far, model.as_ref(), square)];
    assert!(near.mte_percent < 10.0 && far.mte_percent > 30.0, "{} {}", near.mte_percent, far.mte_percent);
}

#[test]
fn the_recovered_path_owes_nothing_to_the_file() {
    let (observation, mut other) = (record(house()), house());
    other.steps.retain(|step| step.layer != Some(2));
    let [own, other] = [house(), other].map(|file| {
        let mut gcode = Vec::new();
        let audit = Audit::of_recording(file, &SITE.1, &observation).unwrap();
        audit.write_gcode(&CalibrationPrint::default(), &mut gcode).unwrap();
        gcode
    });
    assert!(own == other && own.len() > 1000);
}

#[test]
fn a_recording_of_another_part_is_not_scored() {
    let observation = record(Toolpath::parse(&shapes::rectangle()).unwrap());
    assert!(matches!(Audit::of_recording(house(), &SITE.1, &observation), Err(Error::OtherPrint { .. })));
}

#[test]
fn a_printer_that_cannot_be_heard_gives_nothing_away() {
    let far = Bench { distance_mm: 50_000.0, ..SITE.0.clone() };
    let audit = audit(&far, far.calibrate_for(&house(), Framing::default()).unwrap().as_ref(), house());
    assert_eq!((audit.calibrated, audit.mte_percent), (false, 100.0));
}

#[test]
fn hardening_doubles_the_error() {
    let snapshot = unpack_one(shapes::rectangle().as_bytes(), None).unwrap();
    let mut hardened = Vec::new();
    harden(&snapshot, &Index::build(&snapshot).unwrap(), &Plan::new(1), &mut hardened).unwrap();
    let [plain, hardened] = [shapes::rectangle(), String::from_utf8(hardened).unwrap()]
        .map(|gcode| audit(&SITE.0, Some(&SITE.1), Toolpath::parse(&gcode).unwrap()));
    assert!(
        plain.mte_percent < 5.87 && hardened.mte_percent > 2.0 * plain.mte_percent,
        "{} {}",
        plain.mte_percent,
        hardened.mte_percent
    );
    assert!(hardened.scored_s < 1.25 * plain.scored_s);
}
