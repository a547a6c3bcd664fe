//! Writes projections into a folder, and never over a file that is already there.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use layerguard_shape::{Part, Projection, Shadows, frame_heights, layer_heights};

/// A file of this name in a folder of frames tells `shape watch` that no more will come.
pub const END_MARK: &str = "done";

pub fn write_new(path: &Path, content: &[u8]) -> Result<()> {
    let write = || -> io::Result<()> {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        File::create_new(path)?.write_all(content)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

pub fn png(projection: &Projection) -> Vec<u8> {
    projection.image().to_png()
}

/// One picture for every fifth layer, named by how many layers are done. Gives the number of pictures.
pub fn write_sequence(folder: &Path, part: &Part) -> Result<usize> {
    let (heights, mut shadows) = (layer_heights(part), Shadows::of(&part.solid));
    for (done, z_mm) in frame_heights(&heights) {
        shadows.grow_to(z_mm);
        write_new(&folder.join(format!("layer-{done:05}.png")), &png(&shadows.projection()))?;
    }
    write_new(&folder.join(END_MARK), b"")?;
    Ok(frame_heights(&heights).count())
}
