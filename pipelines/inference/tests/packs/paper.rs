//! Holds each variant of the paper's baseline to the outputs of the framework that trained it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use layerguard_inference::{Device, ModelError, Models, Pack, PackError, PaperModels};
use serde::Deserialize;

use crate::assert_close;

#[derive(Deserialize)]
struct Reference {
    commands: Vec<f32>,
    layer_scores: Vec<f32>,
    attention: Vec<f32>,
    command_scores: Vec<f32>,
}

fn folder(variant: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/samples/paper-packs").join(variant)
}

#[test]
fn every_variant_gives_the_training_frameworks_scores() {
    for folder in ["bi-lstm-forest", "lstm-mlp", "bi-gru-mlp"].map(folder) {
        let reference: Reference =
            serde_json::from_slice(&fs::read(folder.join("reference.json")).unwrap()).unwrap();
        let models = PaperModels::new(Arc::new(Pack::open(&folder).unwrap()), Device::Cpu);
        let layer = models.score_layer(&reference.commands).unwrap();
        assert_close(&[layer.classes], &reference.layer_scores);
        assert_close(layer.attention.as_chunks::<1>().0, &reference.attention);
        assert_close(&models.score_commands(&reference.commands).unwrap(), &reference.command_scores);

        // The graph was traced on a layer of one length, and must take any other.
        assert_eq!(models.score_layer(&reference.commands[..12]).unwrap().attention, [1.0]);
        assert!(matches!(models.score_layer(&reference.commands[1..]), Err(ModelError::Input(_))));
    }
}

#[test]
fn a_baseline_is_not_taken_for_a_cluster_or_run_as_our_own_method() {
    let pack = Pack::open(&folder("bi-lstm-forest")).unwrap();
    assert!(matches!(Pack::from_bytes(&pack.to_bytes()), Err(PackError::LocalOnly)));
    assert!(matches!(Models::new(Arc::new(pack), Device::Cpu).check(), Err(ModelError::OtherMethod(_))));
}
