use glam::{Vec2, Vec3};
use layerguard_emissions::calibration::{CalibrationPrint, calibrate};
use layerguard_emissions::motion::Toolpath;
use layerguard_emissions::{Error, Model, shapes};

use crate::{SITE, house, record};

#[test]
fn the_print_stays_in_its_build_volume() {
    for (volume, travel_mm_s) in
        [(Vec3::new(80.0, 80.0, 20.0), 500.0), (Vec3::new(350.0, 200.0, 300.0), 40.0)]
    {
        let print = CalibrationPrint { travel_mm_s, ..CalibrationPrint::default() }
            .within(volume, Vec2::ZERO)
            .unwrap();
        for step in Toolpath::parse(&print.gcode()).unwrap().steps {
            assert!(
                step.to.truncate().length() < volume.y / 2.0 && (0.0..volume.z).contains(&step.to.z),
                "{step:?}"
            );
        }
    }
    assert!(matches!(
        CalibrationPrint::default().within(Vec3::splat(50.0), Vec2::ZERO),
        Err(Error::SmallPrinter)
    ));
}

#[test]
fn a_recording_of_something_else_is_refused() {
    let print = Toolpath::parse(&CalibrationPrint::default().gcode()).unwrap();
    assert!(matches!(calibrate(print.clone(), &record(house())), Err(Error::ShortCalibration { .. })));
    let other = record(Toolpath::parse(&shapes::complex()).unwrap());
    assert!(matches!(calibrate(print, &other), Err(Error::NotTheCalibration)));
}

#[test]
fn a_model_survives_its_file() {
    let json = SITE.1.to_json();
    assert_eq!(Model::from_json(json.as_bytes()).unwrap().to_json(), json);
}

#[test]
fn a_damaged_or_newer_model_is_refused() {
    let json = SITE.1.to_json();
    let load = |json: &str| Model::from_json(json.as_bytes());
    assert!(matches!(load(&json.replace("\"version\":1", "\"version\":2")), Err(Error::ModelVersion(2))));
    for damaged in [&json[..1000], "{}", &json.replace("\"levels_db\":[", "\"levels_db\":[0,")] {
        assert!(matches!(load(damaged), Err(Error::NotAModel(_))));
    }
}
