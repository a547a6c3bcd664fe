//! Turns a scanned file into view data and an offline page.
//!
//! [`view_data`] packs all that the viewer in `web/src/viewer` draws. The console serves those bytes, and
//! [`page`] wraps them with the viewer in one HTML file. No model runs here: the findings are the caller's.
//!
//! ```
//! use layerguard_detect::{Profile, Report, Verdict};
//! use layerguard_gcode::Snapshot;
//!
//! let file = Snapshot::take("M83\nG1 Z0.2\nG1 X10 E0.5\n".as_bytes())?;
//! let report = Report { verdict: Verdict::Pass, error: None, ..Report::failed("") };
//! assert!(!layerguard_view::view_data(&file, &[report], &Profile::default())?.is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod budget;
mod excerpt;
mod frames;
mod manifest;
mod page;
mod path;
mod redact;
#[cfg(test)]
mod tests;
mod thin;
mod toolpath;

use layerguard_detect::{Profile, Report, Verdict};
use layerguard_gcode::{Index, Snapshot};

use crate::budget::Limits;
use crate::frames::Frames;
use crate::manifest::{Manifest, PlateView};
pub use crate::page::{Heading, page};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Read(#[from] layerguard_gcode::Error),
    #[error("the report does not match the file as this version reads it; scan the file again")]
    WrongReport,
}

/// `reports` has one for each plate of `file`, made with `profile`. Their `layers` are not read.
///
/// The result is already compressed. A plate whose verdict is `error` has no toolpath in it.
pub fn view_data(file: &Snapshot, reports: &[Report], profile: &Profile) -> Result<Vec<u8>, Error> {
    view_data_within(Limits::DEFAULT, file, reports, profile)
}

fn view_data_within(
    limits: Limits,
    file: &Snapshot,
    reports: &[Report],
    profile: &Profile,
) -> Result<Vec<u8>, Error> {
    let is_read = |report: &Report| report.verdict != Verdict::Error;
    let plates = if reports.iter().any(is_read) { file.plates()? } else { Vec::new() };
    let index = |report: &Report| {
        let plate = plates.iter().find(|plate| plate.number == report.plate).ok_or(Error::WrongReport)?;
        let index = Index::build_for(&plate.gcode, profile.dialect())?;
        let mut blamed = report.findings.iter().filter_map(|finding| finding.layer);
        if blamed.any(|layer| layer as usize >= index.layers.len()) {
            return Err(Error::WrongReport);
        }
        Ok((&plate.gcode, index))
    };
    let indexed = reports.iter().map(|report| is_read(report).then(|| index(report)).transpose());
    let indexed = indexed.collect::<Result<Vec<_>, _>>()?;

    let file_moves = indexed.iter().flatten().map(|(_, index)| budget::moves_in(index)).sum();
    let mut frames = Frames::default();
    let mut manifest = Manifest { plates: Vec::new() };
    for (report, indexed) in reports.iter().zip(&indexed) {
        let mut view = PlateView::of(report);
        if let Some((gcode, index)) = indexed {
            let limits = limits.for_plate(budget::moves_in(index), file_moves, reports.len());
            view.add_gcode(gcode, index, limits, &mut frames)?;
        }
        manifest.plates.push(view);
    }
    Ok(frames.finish(&manifest))
}
