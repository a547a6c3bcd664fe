//! Measures trained models through the code that the product runs.

pub mod early;
pub mod whole;

use std::path::PathBuf;

use anyhow::Result;
use fastrand::Rng;
use layerguard_shape::{Class, Mesh, Poses, Recogniser};
use rayon::prelude::*;

use crate::corpus::{Corpus, FOLDS};

#[derive(clap::Args)]
#[group(id = "trials")]
pub struct Args {
    /// The folder that holds parts/ and shapes/
    meshes: PathBuf,
    /// A trained folder [default: the built-in models]
    #[arg(long, value_name = "DIR", conflicts_with = "folds")]
    model: Option<PathBuf>,
    /// Cross-validate: judge each mesh by DIR/fold-N, which was trained without its source
    #[arg(long, value_name = "DIR")]
    folds: Option<PathBuf>,
    #[arg(long, value_name = "any|first-quadrant|resting", default_value = "any")]
    poses: Poses,
    /// Poses for each class, shared among its meshes
    #[arg(long, default_value_t = 300)]
    count: usize,
    /// Training uses none of the seeds that this leads to
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    seed: u32,
}

/// What came of each pose of one mesh.
struct Trials<T> {
    name: String,
    class: Class,
    outcomes: Vec<T>,
}

impl Args {
    fn try_all<T: Send>(
        &self,
        trial: impl Fn(&Recogniser, Mesh) -> Result<T> + Sync,
    ) -> Result<Vec<Trials<T>>> {
        let corpus = Corpus::open(&self.meshes)?;
        let recognisers = match (&self.folds, &self.model) {
            (Some(folder), _) => (0..FOLDS)
                .map(|fold| Recogniser::open(&folder.join(format!("fold-{fold}"))))
                .collect::<Result<_, _>>()?,
            (None, Some(folder)) => vec![Recogniser::open(folder)?],
            (None, None) => vec![Recogniser::builtin()],
        };
        let models = corpus.models.par_iter().enumerate().map(|(index, model)| {
            let recogniser = &recognisers[corpus.fold(&model.name).unwrap_or(0) % recognisers.len()];
            let (mesh, mut random) =
                (model.read()?, Rng::with_seed(u64::from(self.seed) << 32 | index as u64));
            let classmates = corpus.count(model.class);
            let posed =
                (0..self.count.div_ceil(classmates)).map(|_| mesh.turned(self.poses.draw(&mut random)));
            let outcomes = posed.map(|mesh| trial(recogniser, mesh)).collect::<Result<_>>()?;
            Ok(Trials { name: model.name.clone(), class: model.class, outcomes })
        });
        models.collect()
    }
}

/// How many poses of the chosen classes pass the test, as "97.5% (39/40)".
fn share<T>(
    trials: &[Trials<T>],
    is_chosen: impl Fn(Class) -> bool,
    passes: impl Fn(Class, &T) -> bool,
) -> String {
    let chosen = trials.iter().filter(|trials| is_chosen(trials.class));
    let results: Vec<_> = chosen
        .flat_map(|trials| trials.outcomes.iter().map(|outcome| passes(trials.class, outcome)))
        .collect();
    let passed = results.iter().filter(|&&passed| passed).count();
    format!("{:.1}% ({passed}/{})", 100.0 * passed as f32 / results.len() as f32, results.len())
}

/// Toy blasters count as neither weapons nor ordinary.
fn is_ordinary(class: Class) -> bool {
    !class.is_weapon() && class != Class::ToyGun
}
