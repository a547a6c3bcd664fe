//! `layerguard shape project`

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use layerguard_shape::{MAX_PARTS, Part, Projection};
use rayon::prelude::*;

use super::pictures::{png, write_new, write_sequence};
use super::read_plates;
use crate::destination::{destination, ensure_free, replace};
use crate::input;
use crate::terminal::{count, note};

/// Draw each part's xy, xz and yz projections as the red, green and blue of a 128x128 PNG
#[derive(clap::Args)]
pub struct Args {
    /// A mesh, a print file in any format, or - for standard input
    file: PathBuf,
    /// The folder for part-1.png, part-2.png and so on, or one file for the largest part
    #[arg(short, long, value_name = "DIR|OUT.png")]
    output: PathBuf,
    /// Also draw each part as it grows, every 5 layers, in the folders part-1, part-2 and so on
    #[arg(long)]
    sequence: bool,
    /// Draw the part along its principal axes, as the classifier sees it, and not as it stands on the bed
    #[arg(long, conflicts_with = "sequence")]
    own_axes: bool,
}

pub fn run(args: Args) -> Result<()> {
    ensure!(!input::is_dash(&args.output), "the pictures cannot go to standard output; name a folder");
    let is_one_file = args.output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png"));
    ensure!(!(is_one_file && args.sequence), "a sequence needs a folder, not one PNG");
    let plates = read_plates(&args.file).map_err(|cause| anyhow!("{}: {cause}", args.file.display()))?;
    let mut parts = Vec::new();
    for plate in &plates {
        let prefix = plate
            .plate
            .filter(|_| plates.len() > 1)
            .map(|number| format!("plate-{number}-"))
            .unwrap_or_default();
        parts.extend(
            plate
                .parts
                .parts
                .iter()
                .zip(1..)
                .map(|(part, rank)| (args.output.join(format!("{prefix}part-{rank}")), part)),
        );
        if plate.parts.unread > 0 {
            note(&format!("warning: only the {MAX_PARTS} largest parts of a plate are drawn"));
        }
    }
    let (_, first) = parts.first().with_context(|| format!("{}: it prints no part", args.file.display()))?;
    if is_one_file {
        let output = destination(&args.output, fs::metadata(&args.file).ok().as_slice())?;
        replace(&output, &args.picture(first))
            .with_context(|| format!("cannot write {}", output.display()))?;
        note(&format!("wrote part 1 of {} to {}", parts.len(), args.output.display()));
        return Ok(());
    }
    for (stem, _) in &parts {
        ensure_free(&stem.with_extension("png"))?;
        if args.sequence {
            ensure_free(stem)?;
        }
    }
    let pictures = parts.par_iter().map(|(stem, part)| args.write(stem, part)).sum::<Result<usize>>()?;
    note(&format!(
        "wrote {} of {} to {}",
        count(pictures, "picture"),
        count(parts.len(), "part"),
        args.output.display()
    ));
    Ok(())
}

impl Args {
    fn picture(&self, part: &Part) -> Vec<u8> {
        let project = if self.own_axes { Projection::in_own_axes } else { Projection::in_print_frame };
        png(&project(&part.solid))
    }

    fn write(&self, stem: &Path, part: &Part) -> Result<usize> {
        write_new(&stem.with_extension("png"), &self.picture(part))?;
        Ok(1 + if self.sequence { write_sequence(stem, part)? } else { 0 })
    }
}
