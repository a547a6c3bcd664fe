//! Holds inference to the training frameworks' own outputs, and checks that a damaged pack gives no scores.

#[path = "packs/paper.rs"]
mod paper;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use layerguard_inference::{Device, DeviceChoice, ModelError, Models, Pack, PackError};
use serde::Deserialize;
use tempfile::TempDir;

const REFERENCE_WINDOW: usize = 8;
const GRAPHS: [&str; 4] = ["filament.onnx", "suspects.onnx", "process.onnx", "process-tensors.onnx"];

/// What PyTorch and scikit-learn made of a few rows, written by `train.py`.
#[derive(Deserialize)]
struct Reference {
    runs: Vec<f32>,
    window_scores: Vec<f32>,
    run_scores: Vec<f32>,
    suspects: Vec<f32>,
    suspect_scores: Vec<f32>,
    states: Vec<f32>,
    state_scores: Vec<f32>,
}

fn default_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../models/packs/default")
}

fn reference() -> Reference {
    serde_json::from_slice(&fs::read(default_folder().join("reference.json")).unwrap()).unwrap()
}

/// The CPU's path, and the GPU's graphs and batcher with the CPU behind them.
fn both_paths(pack: Pack) -> [Models; 2] {
    let pack = Arc::new(pack);
    [Models::new(Arc::clone(&pack), Device::Cpu), Models::batched(pack, Device::Cpu)]
}

fn builtin() -> Pack {
    Pack::builtin().unwrap()
}

/// A copy of the default pack in which `edit` has changed one file.
fn edited(name: &str, edit: impl FnOnce(&mut Vec<u8>)) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for file in GRAPHS.into_iter().chain(["pack.json"]) {
        fs::copy(default_folder().join(file), folder.path().join(file)).unwrap();
    }
    let mut bytes = fs::read(folder.path().join(name)).unwrap();
    edit(&mut bytes);
    fs::write(folder.path().join(name), bytes).unwrap();
    folder
}

fn with_manifest_value(pointer: &str, value: impl Into<serde_json::Value>) -> Result<Pack, PackError> {
    let folder = edited("pack.json", |bytes| {
        let mut manifest: serde_json::Value = serde_json::from_slice(bytes).unwrap();
        *manifest.pointer_mut(pointer).unwrap() = value.into();
        *bytes = manifest.to_string().into();
    });
    Pack::open(folder.path())
}

#[track_caller]
fn assert_close<const CLASSES: usize>(found: &[[f32; CLASSES]], expected: &[f32]) {
    assert!(!expected.is_empty());
    assert_eq!(found.as_flattened().len(), expected.len());
    for (place, (found, expected)) in found.as_flattened().iter().zip(expected).enumerate() {
        assert!((found - expected).abs() < 1e-4, "score {place} is {found}, not {expected}");
    }
}

#[test]
fn both_paths_give_the_training_frameworks_scores() {
    let reference = reference();
    for models in both_paths(builtin()) {
        models.check().unwrap();
        let windows = reference.runs.len() / REFERENCE_WINDOW / models.pack().manifest().run_features;
        let scores = models.score_windows(&reference.runs, windows).unwrap();
        assert_close(&scores.windows, &reference.window_scores);
        assert_close(&scores.runs, &reference.run_scores);
        assert_close(&models.score_suspects(&reference.suspects).unwrap(), &reference.suspect_scores);
        assert_close(&models.score_states(&reference.states).unwrap(), &reference.state_scores);
    }
}

#[test]
fn the_two_forests_agree_on_mixed_and_extreme_states() {
    let (known, features) = (reference().states, builtin().manifest().state_features);
    let mut random = fastrand::Rng::with_seed(1);
    let extremes = [0.0, f32::NAN, f32::INFINITY, f32::NEG_INFINITY];
    let value = |place: usize| match extremes.get(random.usize(..80)) {
        Some(&extreme) => extreme,
        None => known[random.usize(..known.len() / features) * features + place % features],
    };
    let states: Vec<f32> = (0..2000 * features).map(value).collect();
    let [ensemble, tensors] = both_paths(builtin()).map(|models| models.score_states(&states).unwrap());
    assert_close(&tensors, ensemble.as_flattened());
}

#[test]
fn batched_calls_from_many_threads_score_as_direct_calls_do() {
    let ([direct, batched], reference) = (&both_paths(builtin()), &reference());
    let manifest = direct.pack().manifest();
    let caller = |number: usize| {
        for round in 0..20 {
            let (windows, length) = (1 + number % 3, 1 + round % 5);
            let runs = &reference.runs[number * manifest.run_features..];
            let runs = &runs[..windows * length * manifest.run_features];
            let [expected, found] =
                [direct, batched].map(|models| models.score_windows(runs, windows).unwrap());
            assert_close(&found.windows, expected.windows.as_flattened());
            assert_close(&found.runs, expected.runs.as_flattened());

            let states = &reference.states[number * manifest.state_features..];
            let [expected, found] = [direct, batched].map(|models| models.score_states(states).unwrap());
            assert_close(&found, expected.as_flattened());
        }
    };
    std::thread::scope(|scope| {
        for number in 0..8 {
            scope.spawn(move || caller(number));
        }
    });
}

#[test]
fn no_rows_give_no_scores_and_broken_rows_are_refused() {
    for models in both_paths(builtin()) {
        let run = vec![0.0; models.pack().manifest().run_features];
        assert!(models.score_windows(&[], 0).unwrap().windows.is_empty());
        assert!(models.score_states(&[]).unwrap().is_empty());
        for (values, windows) in [(&run[..], 0), (&run[..], 2), (&run[1..], 1), (&[], 1)] {
            assert!(matches!(models.score_windows(values, windows), Err(ModelError::Input(_))));
        }
        assert!(matches!(models.score_states(&[0.0]), Err(ModelError::Input(1))));
    }
}

#[test]
fn a_score_that_is_not_a_probability_is_an_error() {
    let vote = 1.0_f32.to_le_bytes();
    // The votes are the graph's last table, and the only one near its end that holds a 1.
    let folder = edited("process-tensors.onnx", |bytes| {
        let last_vote = bytes.windows(vote.len()).rposition(|word| word == vote).unwrap();
        bytes[last_vote..][..vote.len()].copy_from_slice(&f32::NAN.to_le_bytes());
    });
    let [_, batched] = both_paths(Pack::open(folder.path()).unwrap());
    assert!(matches!(batched.check(), Err(ModelError::Output("state_scores"))));
}

#[test]
fn a_blob_holds_the_same_pack_as_its_folder() {
    let pack = Pack::open(&default_folder()).unwrap();
    assert_eq!(pack.digest(), builtin().digest());
    assert_eq!(Pack::from_bytes(&pack.to_bytes()).unwrap().digest(), pack.digest());
}

#[test]
fn a_cut_padded_or_oversized_blob_is_refused() {
    let blob = builtin().to_bytes();
    for length in (0..64).chain([blob.len() / 2, blob.len() - 1]) {
        assert!(matches!(Pack::from_bytes(&blob[..length]), Err(PackError::Blob)), "{length}");
    }
    assert!(matches!(Pack::from_bytes(&[&blob[..], &[0]].concat()), Err(PackError::Blob)));
    assert!(matches!(Pack::from_bytes(&vec![0; Pack::MAX_BYTES + 1]), Err(PackError::TooLarge)));
    let huge = edited("process.onnx", |bytes| bytes.resize(Pack::MAX_BYTES, 0));
    assert!(matches!(Pack::open(huge.path()), Err(PackError::TooLarge)));
}

#[test]
fn a_cut_graph_changes_the_digest_and_does_not_run() {
    let paths_that_fail = [[true, true], [true, true], [true, false], [false, true]];
    for (graph, expected) in GRAPHS.into_iter().zip(paths_that_fail) {
        let folder = edited(graph, |bytes| bytes.truncate(bytes.len() / 2));
        let pack = Pack::open(folder.path()).unwrap();
        assert_ne!(pack.digest(), builtin().digest());
        assert_eq!(both_paths(pack).map(|models| models.check().is_err()), expected, "{graph}");

        fs::remove_file(folder.path().join(graph)).unwrap();
        assert!(Pack::open(folder.path()).err().unwrap().to_string().contains(graph));
    }
}

#[test]
fn a_wrong_manifest_is_refused() {
    assert!(matches!(with_manifest_value("/format_version", 99), Err(PackError::Format(99))));
    assert!(matches!(with_manifest_value("/version", 1), Err(PackError::Manifest(_))));
    assert!(matches!(with_manifest_value("/run_features", 0), Err(PackError::Features)));
    assert!(matches!(with_manifest_value("/thresholds/cavity/review", 1), Err(PackError::Thresholds(_))));
    for models in both_paths(with_manifest_value("/state_features", 7).unwrap()) {
        assert!(matches!(models.check(), Err(ModelError::Session(_))));
    }
}

#[test]
fn cuda_never_falls_back_to_the_cpu_but_auto_does() {
    let resolve = |name: &str| name.parse::<DeviceChoice>().and_then(DeviceChoice::resolve);
    assert_eq!(resolve("cpu").unwrap(), Device::Cpu);
    assert!(resolve("gpu").is_err());
    // A test run with ORT_DYLIB_PATH set may have a GPU.
    let has_cuda = resolve("cuda").is_ok();
    assert!(!has_cuda || std::env::var_os("ORT_DYLIB_PATH").is_some());
    assert_eq!(resolve("auto").unwrap(), if has_cuda { Device::Cuda } else { Device::Cpu });
    assert_eq!(Models::new(Arc::new(builtin()), Device::Cuda).check().is_ok(), has_cuda);
}
