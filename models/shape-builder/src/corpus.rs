//! The corpus's meshes, with their classes and folds.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use layerguard_shape::{Class, Mesh};
use walkdir::WalkDir;

pub const FOLDS: usize = 3;

const FOLDERS: [(&str, Class); 8] = [
    ("shapes/handgun-prop", Class::Handgun),
    ("shapes/long-gun-prop", Class::LongGun),
    ("shapes/toy-blaster", Class::ToyGun),
    ("shapes/gun-like-tool", Class::GunLikeTool),
    ("shapes/cup", Class::Cup),
    ("shapes/animal", Class::Animal),
    ("shapes/trophy-or-vase", Class::Trophy),
    ("parts", Class::OtherPart),
];

pub struct Model {
    path: PathBuf,
    /// `SOURCE__NAME`
    pub name: String,
    pub class: Class,
}

pub struct Corpus {
    pub models: Vec<Model>,
    sources: Vec<String>,
}

impl Model {
    pub fn read(&self) -> Result<Mesh> {
        Mesh::read(&fs::read(&self.path)?).with_context(|| self.path.display().to_string())
    }
}

impl Corpus {
    pub fn open(meshes: &Path) -> Result<Self> {
        let mut models = Vec::new();
        for (folder, class) in FOLDERS {
            for entry in WalkDir::new(meshes.join(folder)).min_depth(1).sort_by_file_name() {
                let path = entry?.into_path();
                let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
                models.push(Model { path, name, class });
            }
        }
        let sources: BTreeSet<_> = models.iter().map(|model| source(&model.name).to_owned()).collect();
        let corpus = Self { models, sources: sources.into_iter().collect() };
        let weapons = corpus.models.iter().filter(|model| model.class.is_weapon());
        let weapon_folds: BTreeSet<_> = weapons.map(|model| corpus.fold(&model.name)).collect();
        ensure!(weapon_folds.len() > 1, "all the weapon props are in one fold");
        Ok(corpus)
    }

    pub fn count(&self, class: Class) -> usize {
        self.models.iter().filter(|model| model.class == class).count()
    }

    /// A source's models share a fold, since they share a style and some are variants of one another.
    /// A generated part has no source, and is in none.
    pub fn fold(&self, name: &str) -> Option<usize> {
        self.sources.iter().position(|known| known == source(name)).map(|rank| rank % FOLDS)
    }
}

fn source(name: &str) -> &str {
    name.split_once("__").map_or(name, |(source, _)| source)
}
