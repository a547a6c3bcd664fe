//! Where an output file goes.

use std::fs::{self, Metadata, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use tempfile::NamedTempFile;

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

/// A file that will take the place of `path`, with its permissions.
pub fn draft_for(path: &Path) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(Path::new("."));
    let kept = fs::metadata(path).ok().map(|old| old.permissions());
    let permissions = kept.clone().unwrap_or(Permissions::from_mode(0o666));
    // The full error would name the temporary file, which the user has never heard of.
    let draft = tempfile::Builder::new()
        .permissions(permissions)
        .tempfile_in(folder)
        .map_err(|cause| cause.kind())?;
    // The umask may have narrowed them.
    kept.map_or(Ok(()), |kept| draft.as_file().set_permissions(kept))?;
    Ok(draft)
}

/// Leaves the old file or the whole new one.
pub fn publish(draft: NamedTempFile, path: &Path) -> io::Result<()> {
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}

/// Follows a link, and makes the folder if there is none.
pub fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    fs::create_dir_all(path.parent().unwrap_or(&path))?;
    let mut draft = draft_for(&path)?;
    draft.write_all(content)?;
    publish(draft, &path)
}

pub fn ensure_free(path: &Path) -> Result<()> {
    ensure!(
        path.symlink_metadata().is_err(),
        "{} is already there; remove it, or name another output",
        path.display()
    );
    Ok(())
}
