//! Hashes the code, rules and shape models that give verdicts, so that none is reused across a change to them.

use std::ffi::OsStr;

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut hasher = Sha256::new();
    for folder in
        ["../gcode/src", "../features/src", "../inference/src", "../shape/src", "../../models/shapes", "src"]
    {
        println!("cargo::rerun-if-changed={folder}");
        for entry in WalkDir::new(folder).sort_by_file_name() {
            let path = entry?.into_path();
            if path
                .extension()
                .is_some_and(|extension| ["rs", "toml", "json", "onnx"].map(OsStr::new).contains(&extension))
            {
                hasher.update(std::fs::read(path)?);
            }
        }
    }
    println!("cargo::rustc-env=SOURCE_HASH={}", hex::encode(&hasher.finalize()[..6]));
    Ok(())
}
