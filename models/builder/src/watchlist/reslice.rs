//! Slices each design three times, with a random slicer and profile, in a pose that it was not registered in.

use std::f64::consts::{FRAC_PI_2, PI, TAU};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use glam::{DQuat, DVec3, dvec3};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::designs::{Design, Half};
use crate::manifest;
use crate::mesh::Mesh;
use crate::random::Random;
use crate::slicing::{Mode, Plate, Profile, Slicer, estimate_moves, orient};

const MANIFEST: &str = "slices.jsonl";
const SLICERS: &[(Slicer, u32)] =
    &[(Slicer::Cura, 3), (Slicer::Cura5, 2), (Slicer::Prusa, 2), (Slicer::Prusa29, 2), (Slicer::Slic3r, 1)];
/// Nozzles with their layer heights, in millimetres. A plate gets the first that slices quickly.
const COARSER: [(f64, f64); 4] = [(0.4, 0.2), (0.4, 0.3), (0.6, 0.4), (0.8, 0.55)];
const QUICK_MOVES: f64 = 70_000.0;
const ROOM_MM: DVec3 = dvec3(225.0, 225.0, 190.0);
const LARGEST_MATE_MM: f64 = 45.0;
const ATTEMPTS: u64 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pose {
    /// On a large flat side, as a person would lay it.
    Resting,
    /// On one of the five sides that it was not drawn on.
    OtherSide,
    /// At any angle, held up by supports.
    Tilted,
}

impl Pose {
    pub const ALL: [Self; 3] = [Self::Resting, Self::OtherSide, Self::Tilted];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Resting => "resting",
            Self::OtherSide => "other-side",
            Self::Tilted => "tilted",
        }
    }

    fn place(self, mesh: &Mesh, random: &mut Random) -> Mesh {
        let tilt = match self {
            Self::Resting => return orient(mesh, random),
            Self::OtherSide => {
                let (x, y) = (DVec3::X, DVec3::Y);
                let (axis, angle) =
                    random.pick(&[(x, PI), (x, FRAC_PI_2), (-x, FRAC_PI_2), (y, FRAC_PI_2), (-y, FRAC_PI_2)]);
                DQuat::from_axis_angle(axis, angle)
            }
            Self::Tilted => {
                DQuat::from_rotation_x(random.between(-1.0, 1.0).acos())
                    * DQuat::from_rotation_z(random.between(0.0, TAU))
            }
        };
        let turn = DQuat::from_rotation_z(random.between(0.0, TAU)) * tilt;
        mesh.map(|point| turn * point).on_bed()
    }
}

#[derive(Serialize, Deserialize)]
pub struct Slice {
    pub path: PathBuf,
    pub design: String,
    pub half: Half,
    /// Another design on the same plate.
    pub mate: Option<String>,
    pub pose: Pose,
    pub scale: f64,
    pub mirrored: bool,
    pub slicer: String,
    pub profile: serde_json::Value,
}

/// Returns all the slices in `folder`, old and new.
pub fn slice_missing(designs: &[Design], folder: &Path, seed: u64) -> Result<Vec<Slice>> {
    SLICERS.iter().try_for_each(|(slicer, _)| slicer.check_installed())?;
    for half in Half::BOTH {
        fs::create_dir_all(folder.join(half.as_str()))
            .with_context(|| format!("cannot create {}", folder.display()))?;
    }
    let records = File::options().create(true).append(true).open(folder.join(MANIFEST))?;
    let present: Vec<Slice> = manifest::read(&folder.join(MANIFEST))?;
    let mut missing: Vec<_> = (Pose::ALL.into_iter())
        .flat_map(|pose| designs.iter().map(move |design| (design, pose)))
        .filter(|(design, pose)| !present.iter().any(|old| old.design == design.name && old.pose == *pose))
        .collect();
    missing.sort_by_key(|(design, _)| design.half == Half::Test);

    missing.into_iter().par_bridge().try_for_each(|(design, pose)| {
        for attempt in 0..ATTEMPTS {
            match slice(design, pose, designs, seed * ATTEMPTS + attempt) {
                Ok((record, gcode)) => {
                    fs::write(folder.join(&record.path), gcode)?;
                    return manifest::append(&records, &record);
                }
                Err(cause) => eprintln!("{}, {}: {cause:#}", design.name, pose.as_str()),
            }
        }
        Ok(())
    })?;
    manifest::read(&folder.join(MANIFEST))
}

fn slice(design: &Design, pose: Pose, designs: &[Design], seed: u64) -> Result<(Slice, Vec<u8>)> {
    let path = format!("{}/{}-{}.gcode", design.half.as_str(), design.name, pose.as_str());
    let random = &mut Random::new(seed, &path);
    let mirrored = random.chance(0.5);
    let placed = pose.place(&if mirrored { mirror(&design.mesh) } else { design.mesh.clone() }, random);
    let wanted_scale = if random.chance(0.6) { random.log_between(0.7, 1.4) } else { 1.0 };
    let scale = wanted_scale.min((ROOM_MM / placed.size()).min_element());
    let mut part = placed.map(|point| point * scale);

    let has_room = part.size().x < ROOM_MM.x - 2.0 * LARGEST_MATE_MM;
    let small = |other: &&Design| other.half == design.half && other.mesh.size().length() < LARGEST_MATE_MM;
    let mates: Vec<&Design> =
        designs.iter().filter(small).filter(|other| other.name != design.name).collect();
    let mate = random.choose(&mates).filter(|_| has_room && random.chance(0.35));
    if let Some(mate) = mate {
        let mate = orient(&mate.mesh, random);
        let beside = DVec3::X * ((part.size().x + mate.size().x) / 2.0 + random.between(3.0, 10.0));
        part = part.with(mate.map(|point| point + beside)).on_bed();
    }

    let (slicer, profile) = draw_profile(&part, pose, random);
    let gcode = slicer.slice(&Plate { part, copies: 1 }, &profile, random)?;
    let record = Slice {
        path: path.into(),
        design: design.name.clone(),
        half: design.half,
        mate: mate.map(|mate| mate.name.clone()),
        pose,
        scale,
        mirrored,
        slicer: slicer.name().to_owned(),
        profile: profile.summary(),
    };
    Ok((record, gcode))
}

fn mirror(mesh: &Mesh) -> Mesh {
    let flip = |point: DVec3| point.with_x(-point.x);
    Mesh { triangles: mesh.triangles.iter().map(|&[a, b, c]| [a, c, b].map(flip)).collect() }
}

/// The data set's random profile, kept to those that give a whole, closed part and slice quickly.
fn draw_profile(part: &Mesh, pose: Pose, random: &mut Random) -> (Slicer, Profile) {
    let mut slicer = random.weighted(SLICERS);
    let mut profile = Profile::draw(slicer, random);
    while profile.mode != Mode::Single || profile.walls == 0 || profile.fuzzy_skin {
        profile = Profile::draw(slicer, random);
    }
    profile.supports = match pose {
        Pose::Resting => profile.supports,
        Pose::OtherSide => random.chance(0.75),
        Pose::Tilted => true,
    };
    profile.ironing = false;
    for (nozzle_mm, layer_mm) in COARSER {
        if estimate_moves(part, &profile) <= QUICK_MOVES {
            break;
        }
        let first_layer_mm = layer_mm;
        profile = Profile { nozzle_mm, line_mm: nozzle_mm * 1.125, layer_mm, first_layer_mm, ..profile };
    }
    if estimate_moves(part, &profile) > QUICK_MOVES {
        slicer = random.pick(&[Slicer::Cura, Slicer::Cura, Slicer::Cura5, Slicer::Prusa29]);
        profile = Profile { pattern: "grid", infill_percent: 10.0, walls: 2, ..profile };
    }
    (slicer, profile)
}
