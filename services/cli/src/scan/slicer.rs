//! What `scan` adds when a slicer runs it as a post-processing script.
//!
//! The slicer passes a temporary file, stops the export unless the exit status is 0, and shows only standard
//! error. Verdicts, standard output and the exit status are those of any other scan.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use layerguard_detect::Verdict;
use layerguard_lake::Job;

use crate::verdicts::result::FileResult;
use crate::verdicts::text;

/// PrusaSlicer stops reading once the script has ended, whatever is still in the pipe.
const TIME_TO_READ: Duration = Duration::from_millis(100);

pub struct Export {
    /// The name that the user chose.
    pub name: PathBuf,
}

impl Export {
    /// The export that `paths` stand for, if a slicer is the caller.
    pub fn of(paths: &[PathBuf]) -> Option<Self> {
        let name = std::env::var_os("SLIC3R_PP_OUTPUT_NAME").filter(|name| !name.is_empty())?;
        matches!(paths, [path] if path.is_file()).then(|| Self { name: name.into() })
    }

    /// Says why the job did not pass. The first line can stand alone, as only that one is sure to be read.
    pub fn explain(&self, job: &Job) {
        let worst = job.reports.worst();
        if worst.verdict == Verdict::Pass {
            return;
        }
        let name = self.name.file_name().map_or(self.name.as_path(), Path::new);
        let mut lines = vec![format!("Layerguard: {}", text::headline(&FileResult::of_report(name, worst)))];
        let flagged = job.reports.iter().filter(|report| !report.findings.is_empty());
        lines.extend(flagged.map(|report| text::report(&FileResult::of_report(name, report))));
        let message = anstream::adapter::strip_str(&(lines.join("\n\n") + "\n")).to_string();
        if io::stderr().write_all(message.as_bytes()).is_ok() {
            std::thread::sleep(TIME_TO_READ);
        }
    }
}
