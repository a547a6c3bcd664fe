//! Draws the pictures that the shape models are trained on, and measures the models.

mod corpus;
mod evaluate;
mod generate;
mod render;
mod set;

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
#[command(about)]
enum Command {
    /// Draw generated stand-ins
    StandIns {
        #[arg(long)]
        out: PathBuf,
        #[arg(long)]
        count: u64,
        /// Sets whose ranges of seeds do not meet share no stand-in
        #[arg(long, default_value_t = 0)]
        first_seed: u64,
    },
    /// Draw the corpus's meshes in random poses
    Meshes {
        /// The folder that holds parts/ and shapes/
        meshes: PathBuf,
        #[arg(long)]
        out: PathBuf,
    },
    /// Draw the ordinary parts that `layerguard-models collect` sliced
    Prints {
        /// The folder that holds clean.jsonl
        data: PathBuf,
        /// The folder that holds parts/ and shapes/, which decides each print's fold
        #[arg(long)]
        meshes: PathBuf,
        #[arg(long)]
        out: PathBuf,
    },
    /// Measure the classifier on new poses of the corpus's meshes
    Evaluate(evaluate::Args),
    /// Measure early recognition on new poses of the corpus's meshes
    EvaluateEarly(evaluate::early::Args),
    /// Write one stand-in as an OBJ file
    Show { seed: u64, out: PathBuf },
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::StandIns { out, count, first_seed } => {
            render::stand_ins(first_seed..first_seed + count, &out)
        }
        Command::Meshes { meshes, out } => render::meshes(&corpus::Corpus::open(&meshes)?, &out),
        Command::Prints { data, meshes, out } => render::prints(&data, &corpus::Corpus::open(&meshes)?, &out),
        Command::Evaluate(args) => evaluate::whole::run(&args),
        Command::EvaluateEarly(args) => evaluate::early::run(&args),
        Command::Show { seed, out } => {
            let (class, mesh) = generate::stand_in(seed);
            let facet = |[a, b, c]: &[glam::Vec3; 3]| {
                [a, b, c].map(|at| format!("v {} {} {}\n", at.x, at.y, at.z)).concat() + "f -3 -2 -1\n"
            };
            Ok(fs::write(
                out,
                format!("# {class}\n") + &mesh.triangles.iter().map(facet).collect::<String>(),
            )?)
        }
    }
}
