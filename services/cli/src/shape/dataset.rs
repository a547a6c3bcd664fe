//! `layerguard shape dataset`

use std::fs::{self};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use fastrand::Rng;
use layerguard_shape::{MAX_MESH_BYTES, Mesh, Part, Poses, Projection};
use rayon::prelude::*;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::pictures::{png, write_new, write_sequence};
use crate::EXIT_ERROR;
use crate::targets::{self, Target};
use crate::terminal::{count, escape, note};

/// C3PO tests on one pose in six.
const TEST_EVERY: u32 = 6;

/// Build a database of projections, like C3PO, from a folder of meshes in random poses
#[derive(clap::Args)]
#[command(
    after_help = "A mesh's class is the name of the folder that it is in. index.jsonl has a line for each pose."
)]
pub struct Args {
    /// The folder to search for STL, OBJ, GLB and 3MF files
    meshes: PathBuf,
    /// A new or empty folder
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Poses of each mesh
    #[arg(long, value_name = "N", default_value_t = 12, value_parser = clap::value_parser!(u32).range(1..=99_999))]
    poses: u32,
    /// Any rotation, up to 90 degrees about each axis as in C3PO, or one of the mesh's axes up
    #[arg(long, value_name = "any|first-quadrant|resting", default_value = "any")]
    turns: Poses,
    /// The same seed gives the same database
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Draw only the finished parts, without a frame for every 5 layers
    #[arg(long)]
    no_sequences: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    ensure!(args.meshes.is_dir(), "{} is not a folder", args.meshes.display());
    let is_used = fs::read_dir(&args.output).is_ok_and(|mut entries| entries.next().is_some());
    ensure!(!is_used, "{} is not empty; name another folder", args.output.display());
    let (mut rows, mut failed) = (Vec::new(), 0);
    for target in targets::find_kind(std::slice::from_ref(&args.meshes), &targets::MESHES, None) {
        match read(&target) {
            Ok(mesh) => rows.extend(args.draw(&target.path, &mesh)?),
            Err(error) => {
                note(&escape(&format!("error: {}: {error}", target.path.display())));
                failed += 1;
            }
        }
    }
    if !rows.is_empty() {
        let index: String = rows.iter().map(|row| format!("{row}\n")).collect();
        write_new(&args.output.join("index.jsonl"), index.as_bytes())?;
        let models = count(rows.len() / args.poses as usize, "model");
        note(&format!("wrote {} of {models} to {}", count(rows.len(), "pose"), args.output.display()));
    }
    Ok(if failed > 0 { EXIT_ERROR.into() } else { ExitCode::SUCCESS })
}

fn read(target: &Target) -> Result<Mesh> {
    Ok(Mesh::read(&crate::input::read(target.usable()?, MAX_MESH_BYTES)?)?)
}

impl Args {
    /// Gives the mesh's rows of the index.
    fn draw(&self, path: &Path, mesh: &Mesh) -> Result<Vec<Value>> {
        let model = path.strip_prefix(&self.meshes)?;
        let folder = std::path::absolute(path)?.parent().and_then(Path::file_name).map(ToOwned::to_owned);
        // Seeded by name, so that adding a mesh changes no other's poses.
        let hash = Sha256::digest(model.as_os_str().as_encoded_bytes());
        let mut random = Rng::with_seed(self.seed ^ u64::from_le_bytes(std::array::from_fn(|at| hash[at])));
        let poses: Vec<_> = (1..=self.poses).map(|pose| (pose, self.turns.draw(&mut random))).collect();
        let draw = |&(pose, rotation)| {
            let part = Part { solid: mesh.turned(rotation).solid(), others: Vec::new(), place: None };
            let sequence = model.join(format!("pose-{pose:05}"));
            let image = sequence.with_extension("png");
            write_new(&self.output.join(&image), &png(&Projection::in_print_frame(&part.solid)))?;
            let frames =
                if self.no_sequences { 0 } else { write_sequence(&self.output.join(&sequence), &part)? };
            Ok(json!({
                "model": model.to_string_lossy(),
                "class": folder.as_ref().map(|name| name.to_string_lossy()),
                "split": if pose % TEST_EVERY == 0 { "test" } else { "train" },
                "rotation_xyzw": rotation.to_array().map(crate::listing::rounded),
                "image": image.to_string_lossy(),
                "sequence": (frames > 0).then(|| sequence.to_string_lossy()),
                "frames": frames,
            }))
        };
        poses.par_iter().map(draw).collect()
    }
}
