//! Paths on the command line, where `-` stands for standard input.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

pub fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub fn ensure_one_dash(paths: &[PathBuf]) -> Result<()> {
    ensure!(paths.iter().filter(|path| is_dash(path)).count() <= 1, "- can be given only once");
    Ok(())
}

pub fn open(path: &Path) -> io::Result<File> {
    if is_dash(path) { io::stdin().as_fd().try_clone_to_owned().map(File::from) } else { File::open(path) }
}

pub fn read(path: &Path, max_bytes: u64) -> Result<Vec<u8>> {
    let file = open(path)?;
    let mut bytes = Vec::with_capacity(file.metadata()?.len().min(max_bytes) as usize);
    file.take(max_bytes + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= max_bytes, "it is larger than {} MiB", max_bytes >> 20);
    Ok(bytes)
}
