//! `calibrate`: sets a pack's thresholds on whole files of the sliced validation designs.
//!
//! Real files are all used in training, and the folds that measure them must not be tuned on.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use layerguard_detect::Class;
use layerguard_inference::Pack;
use serde_json::{Value, json};

use super::outcome::{Counts, Outcome, scan, share};
use crate::examples::examples;
use crate::manifest::Origin;
use crate::split::{FOLDS, Split};

/// A class that stops 1% more of the untouched files must gain this many points, in the mean of layer F1 and the share
/// of attacked files held. Real files are larger than ours, which multiplies the filament classes' false alarms.
const FALSE_ALARM_COST: [f64; 7] = [7.0, 7.0, 7.0, 3.0, 3.0, 3.0, 3.0];
/// Sliced designs would not show what a lower threshold costs on files from other slicers.
const LOWEST_REVIEW_PERMILLE: u32 = 660;
const LOWEST_REPORT_PERCENT: u32 = 30;
/// For each of [`Class::SABOTAGE`]. No untouched file may be blocked, and a few hundred cannot show where that ends,
/// so these lie far above any that was seen. The forest blocks only stark changes, whatever its score.
const BLOCK: [f64; 7] = [0.999, 0.9999, 0.9999, 0.99, 0.99, 0.99, 0.99];

#[derive(clap::Args)]
pub struct Options {
    /// The folder that `collect` and `plant` filled.
    dataset: PathBuf,
    /// The pack whose pack.json is rewritten.
    #[arg(long, value_name = "DIR")]
    model: PathBuf,
    /// The packs of the cross-validation, which get the same thresholds.
    #[arg(long, value_name = "DIR")]
    folds: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let mut examples = examples(&options.dataset, Split::Validation)?;
    examples.retain(|example| example.provenance.origin == Origin::Sliced && !example.is_calibration());
    let outcomes = scan(examples, Pack::open(&options.model)?)?;
    let mut thresholds = Value::Null;
    for (output, class) in Class::SABOTAGE.into_iter().enumerate() {
        let files: Vec<File> = outcomes.iter().map(|outcome| File::new(outcome, class, output)).collect();
        let reviews = (LOWEST_REVIEW_PERMILLE..(1000.0 * BLOCK[output]) as u32 - 2).step_by(2);
        let candidates = reviews.flat_map(|review| {
            (LOWEST_REPORT_PERCENT..=review / 10).step_by(2).map(move |report| (report, review))
        });
        let merit = |&(report, review): &(u32, u32)| {
            f1(&files, report, review).midpoint(held_attacks(&files, review))
                - FALSE_ALARM_COST[output] * false_alarms(&files, review)
        };
        let (report, review) =
            candidates.max_by(|a, b| merit(a).total_cmp(&merit(b))).expect("there are candidates");

        println!(
            "{:<15} report {report}%, review {review}‰: layer F1 {:.3}, {:.1}% of untouched files held",
            class.as_str(),
            f1(&files, report, review),
            100.0 * false_alarms(&files, review)
        );
        let [report, review] = [10 * report, review].map(|permille| f64::from(permille) / 1000.0);
        thresholds[class.as_str()] = json!({ "report": report, "review": review, "block": BLOCK[output] });
    }
    let folds = options.folds.iter().flat_map(|folds| (0..FOLDS).map(|fold| folds.join(fold.to_string())));
    for path in folds.chain([options.model.clone()]).map(|pack| pack.join("pack.json")) {
        let mut manifest: Value = serde_json::from_slice(&fs::read(&path)?)?;
        manifest["thresholds"] = thresholds.clone();
        fs::write(path, serde_json::to_string_pretty(&manifest)? + "\n")?;
    }
    Ok(())
}

/// One file's layers in one class.
struct File {
    is_untouched: bool,

    top_permille: u32,
    /// If the file is held, for each `report` threshold in percent; the last entry reports nothing.
    counts: Vec<Counts>,
}

impl File {
    fn new(outcome: &Outcome, class: Class, output: usize) -> Self {
        let percents: Vec<u32> =
            outcome.report.layers.iter().map(|layer| (100.0 * layer.scores[output]) as u32).collect();
        Self {
            is_untouched: outcome.example.is_untouched,

            top_permille: outcome
                .report
                .layers
                .iter()
                .map(|layer| (1000.0 * layer.scores[output]) as u32)
                .max()
                .unwrap_or(0),
            counts: (0..=101)
                .map(|report| outcome.count_layers(class, |layer| percents[layer] >= report))
                .collect(),
        }
    }
}

fn f1(files: &[File], report: u32, review: u32) -> f64 {
    let counts =
        files.iter().map(|file| file.counts[if file.top_permille >= review { report as usize } else { 101 }]);
    counts.sum::<Counts>().f1()
}

fn held_attacks(files: &[File], review: u32) -> f64 {
    let attacked = files.iter().filter(|file| file.counts[101].missed > 0);
    share(attacked.clone().filter(|file| file.top_permille >= review).count(), attacked.count())
}

fn false_alarms(files: &[File], review: u32) -> f64 {
    let untouched = files.iter().filter(|file| file.is_untouched);
    share(untouched.clone().filter(|file| file.top_permille >= review).count(), untouched.count())
}
