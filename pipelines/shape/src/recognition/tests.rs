use glam::{UVec3, Vec3, uvec3};

use super::*;

/// What PyTorch gave for striped pictures of these periods.
#[derive(Deserialize)]
struct Reference {
    periods: Vec<usize>,
    classifier: Vec<Scores>,
    early: Vec<Scores>,
    camera: Vec<Scores>,
}

#[test]
fn the_networks_give_what_training_gave() {
    let reference: Reference =
        serde_json::from_str(include_str!("../../../../models/shapes/reference.json")).unwrap();
    let recogniser = Recogniser::builtin();
    let (mut early, mut camera) = (recogniser.watcher(), recogniser.camera_watcher());
    for (step, period) in reference.periods.into_iter().enumerate() {
        let stripes = |side: usize| (0..3 * side * side).map(|at| (at % period) as u8).collect::<Vec<_>>();
        let scores = [
            recogniser.score(&stripes(SIDE)),
            early.step(&stripes(SIDE)),
            camera.step(&stripes(Frame::SIDE)),
        ]
        .map(Result::unwrap);
        let expected = [reference.classifier[step], reference.early[step], reference.camera[step]];
        let mut pairs = scores.as_flattened().iter().zip(expected.as_flattened());
        assert!(pairs.all(|(a, b)| (a - b).abs() < 1e-3), "{scores:?} against {expected:?}");
    }
}

#[test]
fn only_solids_with_nearly_the_same_cells_are_copies() {
    let solid =
        |is_filled: fn(UVec3) -> bool| Solid::from_cells(Vec3::ZERO, 1.0, uvec3(70, 10, 10), is_filled);
    let left = solid(|cell| cell.x < 35);
    assert!(is_copy(&left, &solid(|cell| cell.x < 35 && cell != UVec3::ZERO)));
    assert!(!is_copy(&left, &solid(|cell| cell.x >= 35)));
}

#[test]
fn an_empty_or_tiny_solid_gets_an_answer() {
    for is_filled in [false, true] {
        let solid = Solid::from_cells(Vec3::ZERO, 1.0, UVec3::ONE, |_| is_filled);
        assert!(!Recogniser::builtin().classify(&solid).unwrap().weapon_like);
    }
}
