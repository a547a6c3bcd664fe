//! What `harden` says about the file that it wrote.

use std::io::{self, Write};
use std::time::Duration;

use layerguard_emissions::harden::Summary;
use serde::Serialize;

use crate::terminal::{count, escape};
use crate::verdicts::output::Format;

/// This is also the JSON Lines form. Programs depend on its names: add fields, never rename or remove one.
#[derive(Serialize)]
pub struct Hardened {
    pub path: String,
    pub output: String,
    pub sha256: Option<String>,
    pub added_time_percent: f64,
    #[serde(flatten)]
    pub summary: Summary,
    pub layers: usize,
    pub same_time_layers: Vec<usize>,
    pub untouched_layers: Vec<usize>,
    pub attempts: usize,
}

impl Hardened {
    pub fn print(&self, format: Format, knows_bed: bool) -> io::Result<()> {
        let text = match format {
            Format::Text => [self.figures(), self.caveats(knows_bed)].concat().join("\n  "),
            Format::Jsonl => serde_json::to_string(self)?,
        };
        writeln!(io::stdout(), "{text}")
    }

    fn figures(&self) -> Vec<String> {
        let Summary { original_s, hardened_s, varied_moves, printing_moves, dummy_moves, detours, .. } =
            self.summary;
        let [before, after] = [original_s, hardened_s]
            .map(|seconds| humantime::format_duration(Duration::from_secs(seconds as u64)));
        vec![
            format!("HARDENED {} as plain G-code, which passes the scan", escape(&self.output)),
            format!("added print time: {:.1}%, from about {before} to {after}", self.added_time_percent),
            format!("speed changed on {varied_moves} of {printing_moves} printing moves"),
            format!("{} in {}", count(dummy_moves as usize, "dummy move"), count(detours as usize, "detour")),
        ]
    }

    fn caveats(&self, knows_bed: bool) -> Vec<String> {
        let Summary { detours, detours_above_part: above, detours_unretracted, .. } = self.summary;
        let (same_time, untouched, layers) =
            (self.same_time_layers.len(), self.untouched_layers.len(), self.layers);
        let advice = if knows_bed { "" } else { "; --printer can give more" };
        let caveats = [
            (
                detours == 0,
                "only the speeds protect it: no break in it had the time and room for a detour".into(),
            ),
            (
                above > 0,
                format!("detours lifted above the part, for lack of room beside it: {above}{advice}"),
            ),
            (
                detours_unretracted > 0,
                "the file never retracts, so neither do the detours; check for ooze".into(),
            ),
            (
                same_time > 0,
                format!(
                    "to pass the scan, {same_time} of {layers} layers keep their time and have no detour"
                ),
            ),
            (untouched > 0, format!("to pass the scan, {untouched} of {layers} layers are not hardened")),
        ];
        caveats.into_iter().filter_map(|(applies, caveat)| applies.then_some(caveat)).collect()
    }
}
