//! Where an output file goes.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::input;

/// The path to replace. The output is renamed into place, which must not destroy a link, a device or an input.
pub fn destination(output: &Path, inputs: &[Metadata]) -> Result<PathBuf> {
    ensure!(!input::is_dash(output), "the result cannot go to standard output; name a file");
    let Ok(existing) = fs::metadata(output) else {
        // Said now, and not after a long scan.
        let has_folder = output.parent().is_none_or(|folder| Path::new(".").join(folder).is_dir());
        ensure!(has_folder, "cannot write {}: there is no such folder", output.display());
        return Ok(output.to_owned());
    };
    let is_input = inputs.iter().any(|input| (existing.dev(), existing.ino()) == (input.dev(), input.ino()));
    ensure!(!is_input, "{} is the input; name another output", output.display());
    ensure!(existing.is_file(), "{} is not a regular file", output.display());
    Ok(fs::canonicalize(output)?)
}
