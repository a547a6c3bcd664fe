//! Turns stand-ins, meshes and prints into training examples.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fastrand::Rng;
use glam::{Mat3, Vec3};
use layerguard_shape::{Class, Poses, Projection, Shadows, Solid, read_parts};
use serde::Deserialize;

use crate::corpus::Corpus;
use crate::generate::stand_in;
use crate::set::{self, Examples};

/// A whole sequence would not fit on a disk, so training holds each of these frames for several steps.
const FRAMES_KEPT: usize = 10;
const SEQUENCES_PER_CLASS: usize = 900;
const MIN_POSES: usize = 16;
const PICTURES_PER_MODEL: usize = 32;
const PRINTS_PER_DESIGN: usize = 3;
const PARTS_PER_FILE: usize = 3;

pub fn stand_ins(seeds: Range<u64>, out: &Path) -> Result<()> {
    set::write(out, &seeds.collect::<Vec<_>>(), |&seed| {
        let (class, mesh) = stand_in(seed);
        let random = &mut Rng::with_seed(!seed);
        let poses = if random.f32() < 0.7 { Poses::Resting } else { Poses::Any };
        let solid = mesh.turned(poses.draw(random)).solid();
        Ok(Examples {
            name: seed.to_string(),
            class,
            fold: None,
            pictures: vec![picture(&solid, random)],
            sequences: random.bool().then(|| sequence(&solid, random)).into_iter().collect(),
        })
    })
}

pub fn meshes(corpus: &Corpus, out: &Path) -> Result<()> {
    set::write(out, &corpus.models.iter().zip(0..).collect::<Vec<_>>(), |&(model, seed)| {
        let (mesh, random) = (model.read()?, &mut Rng::with_seed(seed));
        let classmates = corpus.models.iter().filter(|other| other.class == model.class).count();
        let (mut pictures, mut sequences) = (Vec::new(), Vec::new());
        let all_poses =
            [Poses::FirstQuadrant, Poses::Any, Poses::FirstQuadrant, Poses::Resting].into_iter().cycle();
        for poses in all_poses.take((SEQUENCES_PER_CLASS / classmates).max(MIN_POSES)) {
            let solid = mesh.turned(poses.draw(random)).solid();
            sequences.push(sequence(&solid, random));
            while pictures.len() < PICTURES_PER_MODEL.min(2 * sequences.len()) {
                pictures.push(picture(&solid, random));
            }
        }
        // A scan sees a mesh's loose pieces one by one. Of a prop, only the largest is still that prop.
        let pieces = mesh.solids();
        let kept = if model.class == Class::OtherPart { PARTS_PER_FILE } else { 1 };
        for piece in pieces.iter().take(kept).filter(|_| pieces.len() > 1) {
            pictures.extend((0..PICTURES_PER_MODEL / 2).map(|_| picture(piece, random)));
        }
        Ok(Examples {
            name: model.name.clone(),
            class: model.class,
            fold: corpus.fold(&model.name),
            pictures,
            sequences,
        })
    })
}

#[derive(Deserialize)]
struct Print {
    path: PathBuf,
    design: String,
    origin: String,
}

pub fn prints(data: &Path, corpus: &Corpus, out: &Path) -> Result<()> {
    let mut designs: BTreeMap<String, Vec<PathBuf>> = BTreeMap::new();
    for line in fs::read_to_string(data.join("clean.jsonl"))?.lines() {
        let print: Print = serde_json::from_str(line)?;
        // The others are the corpus's G-code, which is kept for evaluation.
        if print.origin == "sliced" {
            designs.entry(print.design).or_default().push(data.join(print.path));
        }
    }
    set::write(out, &designs.iter().zip(0..).collect::<Vec<_>>(), |&((design, paths), seed)| {
        let random = &mut Rng::with_seed(seed);
        let (mut pictures, mut sequences) = (Vec::new(), Vec::new());
        for path in paths.iter().step_by(paths.len().div_ceil(PRINTS_PER_DESIGN)) {
            let plates = read_parts(File::open(path)?).with_context(|| path.display().to_string())?;
            for part in plates.iter().flat_map(|plate| &plate.parts.parts).take(PARTS_PER_FILE) {
                pictures.extend(part.readings().map(|solid| picture(solid, random)));
                sequences.push(sequence(&part.solid, random));
            }
        }
        Ok(Examples {
            name: design.clone(),
            class: Class::OtherPart,
            fold: corpus.fold(design),
            pictures,
            sequences,
        })
    })
}

/// Half are as a scan would draw them. The rest are a little turned and stretched.
fn picture(solid: &Solid, random: &mut Rng) -> Vec<u8> {
    let strength = f32::from(random.bool());
    let mut noise =
        |size: f32| Vec3::from_array([(); 3].map(|()| strength * size * (2.0 * random.f32() - 1.0)));
    let turn = Mat3::from_quat(glam::Quat::from_scaled_axis(noise(0.12)));
    Projection::along(solid, turn * Mat3::from_diagonal(1.0 + noise(0.12))).pixels().to_vec()
}

/// Frames at random heights, closer together near the bed.
fn sequence(solid: &Solid, random: &mut Rng) -> Vec<u8> {
    let ((low, high), mut shadows) = (solid.bounds(), Shadows::of(solid));
    let frame = |index: usize| {
        let share = ((index as f32 + random.f32()) / FRAMES_KEPT as f32).powf(1.4);
        shadows.grow_to(low.z + solid.cell_mm().max(share * (high.z - low.z)));
        shadows.frame().pixels().to_vec()
    };
    (0..FRAMES_KEPT).flat_map(frame).collect()
}
