//! Where an output file goes.

use std::fs::{self, Metadata, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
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

/// Whoever reads the file meanwhile gets the old content or the new. Links and permissions are kept.
pub fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    if let Ok(existing) = fs::metadata(&path) {
        file.as_file().set_permissions(existing.permissions())?;
    }
    file.write_all(content)?;
    file.as_file().sync_all()?;
    file.persist(&path).map(drop).map_err(|failure| failure.error)
}
