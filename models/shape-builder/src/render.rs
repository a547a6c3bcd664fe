//! Turns stand-ins, meshes and prints into training examples.

use std::collections::BTreeMap;
use std::f32::consts::TAU;
use std::fs::{self, File};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fastrand::Rng;
use glam::{Mat3, Vec2, Vec3, uvec3};
use layerguard_shape::{Class, Poses, Projection, SIDE, Shadows, Solid, View, read_parts};
use serde::Deserialize;

use crate::corpus::Corpus;
use crate::generate::stand_in;
use crate::set::{self, Examples};

/// A whole sequence would not fit on a disk, so training holds each of these frames for several steps.
const OUTLINE_FRAMES: usize = 10;
const GROWTH_FRAMES: usize = 6;
const STAND_INS_WITH_GROWTHS: u64 = 4000;
const CUT_OUT_SHARE: f32 = 0.15;
const POSES_PER_CLASS: usize = 900;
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
        let is_cut_out = !matches!(class, Class::Cup | Class::Trophy) && random.f32() < CUT_OUT_SHARE;
        let solid = if is_cut_out { cut_out(&solid, random) } else { solid };
        let mut examples = Examples::new(&seed.to_string(), class, None);
        examples.pictures.push(picture(&solid, random));
        if random.bool() {
            examples.outlines.push(outlines(&solid, random));
        }
        if seed < STAND_INS_WITH_GROWTHS {
            examples.growths.push(growth(&solid, random));
        }
        Ok(examples)
    })
}

pub fn meshes(corpus: &Corpus, out: &Path) -> Result<()> {
    set::write(out, &corpus.models.iter().zip(0..).collect::<Vec<_>>(), |&(model, seed)| {
        let (mesh, random) = (model.read()?, &mut Rng::with_seed(seed));
        let mut examples = Examples::new(&model.name, model.class, corpus.fold(&model.name));
        let count = (POSES_PER_CLASS / corpus.count(model.class)).max(MIN_POSES);
        let kinds = [Poses::FirstQuadrant, Poses::Any, Poses::FirstQuadrant, Poses::Resting];
        for (index, poses) in kinds.into_iter().cycle().take(count).enumerate() {
            let solid = mesh.turned(poses.draw(random)).solid();
            examples.outlines.push(outlines(&solid, random));
            if index < count / 2 {
                examples.growths.push(growth(&solid, random));
            }
            if 2 * index < PICTURES_PER_MODEL {
                examples.pictures.extend([picture(&solid, random), picture(&solid, random)]);
            }
        }
        // A scan sees a mesh's loose pieces one by one. Of a prop, only the largest is still that prop.
        let pieces = mesh.solids();
        let kept = if model.class == Class::OtherPart { PARTS_PER_FILE } else { 1 };
        for piece in pieces.iter().take(kept).filter(|_| pieces.len() > 1) {
            examples.pictures.extend((0..PICTURES_PER_MODEL / 2).map(|_| picture(piece, random)));
        }
        Ok(examples)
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
        let mut examples = Examples::new(design, Class::OtherPart, corpus.fold(design));
        for path in paths.iter().step_by(paths.len().div_ceil(PRINTS_PER_DESIGN)) {
            let plates = read_parts(File::open(path)?).with_context(|| path.display().to_string())?;
            for part in plates.iter().flat_map(|plate| &plate.parts.parts).take(PARTS_PER_FILE) {
                examples.pictures.extend(part.readings().map(|solid| picture(solid, random)));
                examples.growths.push(growth(&part.solid, random));
                examples.outlines.push(outlines(&part.solid, random));
            }
        }
        Ok(examples)
    })
}

/// The solid's outline at one thickness, lying flat, as a prop is when it is traced from a drawing.
fn cut_out(solid: &Solid, random: &mut Rng) -> Solid {
    let projection = Projection::in_own_axes(solid);
    let (outline, turn) = (projection.view(View::Xy), Vec2::from_angle(random.f32() * TAU));
    let turn = if random.bool() { turn } else { Vec2::X };
    // With room for any turn.
    let (side, middle) = (SIDE as u32 * 3 / 2, SIDE as f32 / 2.0);
    Solid::from_cells(Vec3::ZERO, 1.0, uvec3(side, side, random.u32(3..24)), |cell| {
        let at = turn.rotate(cell.truncate().as_vec2() + 0.5 - 1.5 * middle) + middle;
        at.min_element() >= 0.0
            && at.max_element() < SIDE as f32
            && outline[at.y as usize * SIDE + at.x as usize] > 0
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

fn growth(solid: &Solid, random: &mut Rng) -> Vec<u8> {
    let frame = |z_mm| Projection::so_far(solid, z_mm).pixels().to_vec();
    heights(solid, GROWTH_FRAMES, random).map(frame).collect::<Vec<_>>().concat()
}

fn outlines(solid: &Solid, random: &mut Rng) -> Vec<u8> {
    let mut shadows = Shadows::of(solid);
    let frame = |z_mm| {
        shadows.grow_to(z_mm);
        shadows.frame().pixels().to_vec()
    };
    heights(solid, OUTLINE_FRAMES, random).map(frame).collect::<Vec<_>>().concat()
}

/// Rising at random, and closer together near the bed.
fn heights(solid: &Solid, count: usize, random: &mut Rng) -> impl Iterator<Item = f32> {
    let (low, high) = solid.bounds();
    let shares = (0..count).map(move |index| ((index as f32 + random.f32()) / count as f32).powf(1.4));
    shares.map(move |share| low.z + solid.cell_mm().max(share * (high.z - low.z)))
}
