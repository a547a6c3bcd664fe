//! `watchlist`: registers meshes, slices them in new poses with real slicers, and counts the matches.

mod designs;
mod overlap;
mod reslice;
mod tally;
mod trial;

use std::path::PathBuf;

use anyhow::Result;
use designs::Half;
use layerguard_shape::watchlist::Descriptor;

use crate::paths::files_under;

#[derive(clap::Args)]
pub struct Options {
    /// The folder for the slices. A second run adds only what is missing.
    out: PathBuf,
    /// A folder of STL files, named SOURCE__NAME.stl.
    #[arg(long, value_name = "DIR")]
    meshes: PathBuf,
    /// A folder of unrelated print files, which should match nothing.
    #[arg(long, value_name = "DIR")]
    gcode: Option<PathBuf>,
    /// Another seed gives other poses and profiles, and needs a folder of its own.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Leave the test half out, both of the list and of the prints, as tuning must.
    #[arg(long)]
    development_only: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let halves = if options.development_only { &[Half::Development][..] } else { &Half::BOTH };
    let mut designs = designs::read(&options.meshes)?;
    designs.retain(|design| halves.contains(&design.half));
    let mut slices = reslice::slice_missing(&designs, &options.out, options.seed)?;
    slices.retain(|slice| halves.contains(&slice.half));
    slices.sort_by(|left, right| left.path.cmp(&right.path));

    let trial = trial::Trial::new(&designs, &options.out)?;
    println!("{} designs, and {} of {} slices", designs.len(), slices.len(), 3 * designs.len());
    for entry in trial.meshes.entries() {
        if let Some(form) = entry.parts().iter().find_map(Descriptor::plain_form) {
            println!("- warned of as a plain {form}: {}", entry.name());
        }
    }
    tally::print("Meshes registered", halves, &trial.with_meshes(&slices)?);
    tally::print("G-code registered", halves, &trial.with_gcode(&slices)?);
    if let Some(folder) = &options.gcode {
        trial.print_unrelated(&files_under(folder)?);
    }
    Ok(())
}
