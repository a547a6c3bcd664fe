//! Parts, slicers, splits, and a data set from start to finish.

use std::collections::HashMap;
use std::fs;

use layerguard_gcode::{Index, Snapshot};
use layerguard_models::manifest::{self, Origin};
use layerguard_models::random::Random;
use layerguard_models::slicing::{Plate, Presets, Profile, Slicer};
use layerguard_models::split::{Split, fold_of, source_of};
use layerguard_models::{collect, parts, plant};

use crate::execution::Execution;
use crate::fixtures::{self, Dialect};

#[test]
fn splits_go_by_source_and_never_move() {
    assert_eq!(["owner__a__b", "bracket"].map(source_of), ["owner", "bracket"]);
    let pinned = ["prusa3d", "obijuan", "octoprint"].map(Split::of_source);
    assert_eq!(pinned, [Split::Train, Split::Validation, Split::Test]);
    assert_eq!(["octoprint", "prusa3d", "kliment", "obijuan"].map(fold_of), [0, 1, 2, 3]);
    for (split, percent) in [(Split::Train, 60), (Split::Validation, 15), (Split::Test, 25)] {
        let count = (0..10_000).filter(|number| Split::of_source(&number.to_string()) == split).count();
        assert!(count.abs_diff(percent * 100) < 200, "{split:?} has {count}");
    }
}

#[test]
fn generated_parts_are_closed_and_face_outwards() {
    for part in (0..240).map(parts::generate).chain((0..24).map(parts::lettered)) {
        let mut edges = HashMap::new();
        for triangle in &part.mesh.triangles {
            let [a, b, c] = triangle.map(|corner| corner.to_array().map(f64::to_bits));
            for (from, to) in [(a, b), (b, c), (c, a)] {
                *edges.entry((from.min(to), from.max(to))).or_insert(0) += if from < to { 1 } else { -1 };
            }
        }
        assert!(edges.values().all(|&balance| balance == 0), "{} is open", part.name);
        assert!(part.mesh.volume() > 50.0, "{} is inside out or tiny", part.name);
    }
}

#[test]
fn each_slicer_slices_with_the_profile() {
    for &(slicer, _) in Slicer::CLASSIC.iter().chain(Slicer::MODERN) {
        slicer.check_installed().unwrap();
        let random = &mut Random::new(1, "tiny");
        let profile = Profile { adaptive_layers: false, ..Profile::draw(slicer, random) };
        let plate = Plate::fit(&parts::generate(11).mesh, &profile, 2000.0, random);
        let index = Execution::of(&slicer.slice(&plate, &profile, random).unwrap()).index;
        assert!(index.layers.len() >= 15, "{slicer:?}");
        assert!(
            (f64::from(index.thickness_mm(10)) - profile.layer_mm).abs() < 1e-3,
            "{slicer:?} {profile:?}"
        );
        let nozzle = index.layers[10].main_state().settings.nozzle_c.unwrap();
        assert_eq!(f64::from(nozzle.value), profile.thermal.nozzle_c, "{slicer:?}");
    }
}

#[test]
fn a_makers_preset_slices_with_layers_of_varying_height() {
    let random = &mut Random::new(1, "tiny");
    let preset = Presets::load().unwrap().draw(random).unwrap();
    let nozzle_c = preset.number("temperature").unwrap();
    let profile =
        Profile { adaptive_layers: true, ..Profile::draw(Slicer::Prusa29, random) }.with_preset(preset);
    let plate = Plate::fit(&parts::generate(11).mesh, &profile, 2000.0, random);
    let gcode = Slicer::Prusa29.slice(&plate, &profile, random).unwrap();
    let index = Index::build(&Snapshot::take(gcode.as_slice()).unwrap()).unwrap();
    assert_eq!(f64::from(index.layers[5].main_state().settings.nozzle_c.unwrap().value), nozzle_c);
    assert!(
        (3..index.layers.len()).any(|layer| (index.thickness_mm(layer) - index.thickness_mm(2)).abs() > 0.01)
    );
}

#[test]
fn a_folder_of_gcode_becomes_a_labelled_data_set() {
    let scratch = tempfile::tempdir().unwrap();
    let (real, out) = (scratch.path().join("real"), scratch.path().join("data"));
    let print = fixtures::print(Dialect::Absolute);
    for (group, name, text) in [
        ("cura", "ann__box", print.as_str()),
        ("calibration", "ann__tower", &print),
        ("cura", "bob__milling", "G1 X5 Y5\n"),
    ] {
        fs::create_dir_all(real.join(group)).unwrap();
        fs::write(real.join(group).join(name).with_extension("gcode"), text).unwrap();
    }
    let options = collect::Options {
        out: out.clone(),
        meshes: None,
        gcode: Some(real),
        parts: 0,
        slices: 0,
        wide: false,
        modern: false,
        seed: 1,
    };
    collect::run(&options).unwrap();
    collect::run(&options).unwrap();
    let clean = manifest::read_clean(&out).unwrap();
    let groups: Vec<_> = clean.iter().map(|record| record.provenance.slicer.as_str()).collect();
    assert_eq!(groups, ["calibration", "cura"]);
    assert_eq!(
        (clean[1].provenance.origin, clean[1].provenance.split),
        (Origin::Real, Split::of_source("ann"))
    );

    for seed in [1, 2] {
        plant::run(&plant::Options { out: out.clone(), variants: 1, seed }).unwrap();
    }
    let attacked = manifest::read_attacked(&out).unwrap();
    assert_eq!(
        fs::read_dir(out.join("attacked")).unwrap().count(),
        attacked.len(),
        "the first run's are gone"
    );
    let held_out: Vec<bool> =
        attacked.iter().filter_map(|record| Some(record.truth.labels.first()?.form.is_held_out())).collect();
    assert_eq!(held_out, [[false; 8].as_slice(), &[true; 3]].concat());
    for record in attacked {
        assert_eq!(record.provenance, clean[1].provenance);
        assert_ne!(fs::read_to_string(out.join(record.path)).unwrap(), print);
    }
}
