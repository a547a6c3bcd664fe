//! The meshes to register, in two halves that share no source.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::mesh::Mesh;
use crate::paths::{files_under, stem};
use crate::split::source_of;

/// Tuning can keep to the development half.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Half {
    Development,
    Test,
}

impl Half {
    pub const BOTH: [Self; 2] = [Self::Development, Self::Test];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Development => "development",
            Self::Test => "test",
        }
    }
}

pub struct Design {
    pub name: String,
    pub path: PathBuf,
    pub half: Half,
    pub mesh: Mesh,
}

/// Sources go to the halves in turn, in alphabetical order.
pub fn read(folder: &Path) -> Result<Vec<Design>> {
    let mut paths = files_under(folder)?;
    paths.retain(|path| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("stl")));
    ensure!(!paths.is_empty(), "{} has no STL files", folder.display());
    let sources: BTreeSet<String> = paths.iter().map(|path| source_of(&stem(path)).to_owned()).collect();
    let design = |path: PathBuf| {
        let name = stem(&path);
        let earlier_sources = sources.iter().take_while(|source| *source != source_of(&name)).count();
        Ok(Design { half: Half::BOTH[earlier_sources % 2], mesh: Mesh::read_stl(&path)?, name, path })
    };
    paths.into_iter().map(design).collect()
}
