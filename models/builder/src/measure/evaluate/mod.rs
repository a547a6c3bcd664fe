//! `evaluate`: prints, as Markdown, how the scanner does on files that it has not learnt from.

mod ablation;
mod breakdown;
mod classes;
mod curves;
mod judged;
mod mistakes;
mod untouched;

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use layerguard_inference::Pack;

use self::judged::Judged;
use super::interval::wilson;
use super::outcome::share;
use crate::examples::{Example, all_examples};
use crate::manifest::Origin;
use crate::paths::stem;
use crate::random::stable_hash;
use crate::split::{SEALED_FOLD, Split, fold_of};

#[derive(clap::Args)]
pub struct Options {
    /// The folder that `collect` and `plant` filled.
    dataset: PathBuf,
    /// A pack to measure in place of the built-in one.
    #[arg(long, value_name = "DIR")]
    model: Option<PathBuf>,
    /// A folder of packs named 0 to 3, each trained without that fold's real sources. They scan the real files.
    #[arg(long, value_name = "DIR")]
    folds: Option<PathBuf>,
    /// The sliced designs to scan. `test` also adds the sealed real sources: look at it only to report, as
    /// whatever is learnt from it spoils it.
    #[arg(long, value_enum, default_value = "validation")]
    split: Split,
    /// Scan only these files; `--only real,untouched` takes those that are both.
    #[arg(long, value_enum, value_delimiter = ',')]
    only: Vec<Only>,
    /// Scan only this share of the files, the same ones each time.
    #[arg(long, value_name = "PERCENT", default_value_t = 100, value_parser = clap::value_parser!(u64).range(1..=100))]
    sample: u64,
    /// Leave out larger files.
    #[arg(long, value_name = "KB")]
    max_size: Option<u64>,
    /// Also draw detection against attack size.
    #[arg(long, value_name = "FILE.svg")]
    curves: Option<PathBuf>,
    /// Also list each untouched file that is held, each attack in range that is missed, and wrong classes.
    #[arg(long)]
    mistakes: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Only {
    Real,
    Sliced,
    Untouched,
}

/// Files that are reported together, under a title.
type Group<'a> = (&'static str, Vec<&'a Judged>);

pub fn run(options: &Options) -> Result<()> {
    let out = &mut io::stdout();
    let pack = Pack::open_or_builtin(options.model.as_deref())?;
    let version = pack.version().to_owned();
    let files = options.scan(pack)?;
    writeln!(out, "Pack {version}, {} files. {}", files.len(), options.describe())?;

    let groups = groups(&files);
    let all: Vec<&Judged> = files.iter().collect();
    untouched::write(out, &groups)?;
    if files.iter().any(|file| !file.example().truth.labels.is_empty()) {
        classes::write(out, &groups)?;
        breakdown::by_slicer(out, &all)?;
        let curves = curves::measure(&all);
        curves::write(out, &curves)?;
        if let Some(path) = &options.curves {
            fs::write(path, curves::svg(&curves)?)
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        breakdown::by_kind_of_attack(out, &all)?;
        ablation::write(out, &all)?;
    }
    if options.mistakes {
        mistakes::write(out, &all)?;
    }
    Ok(())
}

impl Options {
    fn takes(&self, example: &Example) -> bool {
        let origin = example.provenance.origin;
        let is_in_split = match origin {
            Origin::Sliced => example.provenance.split == self.split,
            Origin::Real => self.split == Split::Test || fold_of(&example.provenance.source) != SEALED_FOLD,
        };
        let is_wanted = |only: &Only| match only {
            Only::Real => origin == Origin::Real,
            Only::Sliced => origin == Origin::Sliced,
            Only::Untouched => example.is_untouched,
        };
        // A file that cannot be measured is taken, so that its scan reports the cause.
        let is_too_large =
            |limit_kb: u64| fs::metadata(&example.path).is_ok_and(|file| file.len() / 1000 > limit_kb);
        is_in_split
            && self.only.iter().all(is_wanted)
            && stable_hash(&stem(&example.path)) % 100 < self.sample
            && !self.max_size.is_some_and(is_too_large)
    }

    fn scan(&self, pack: Pack) -> Result<Vec<Judged>> {
        let mut by_pack: BTreeMap<Option<PathBuf>, Vec<Example>> = BTreeMap::new();
        for example in all_examples(&self.dataset)?.into_iter().filter(|example| self.takes(example)) {
            let folds = self.folds.as_ref().filter(|_| example.provenance.origin == Origin::Real);
            let folder = folds.map(|folds| folds.join(fold_of(&example.provenance.source).to_string()));
            by_pack.entry(folder).or_default().push(example);
        }
        ensure!(!by_pack.is_empty(), "no file of {} matches the options", self.dataset.display());
        // Every pack is opened before the first scan, so that a missing one costs no time.
        let mut work = Vec::from_iter(by_pack.remove(&None).map(|examples| (pack, examples)));
        for (folder, examples) in
            by_pack.into_iter().filter_map(|(folder, examples)| Some((folder?, examples)))
        {
            work.push((Pack::open(&folder)?, examples));
        }
        let mut files = Vec::new();
        for (pack, examples) in work {
            files.extend(Judged::scan(examples, pack)?);
        }
        Ok(files)
    }

    fn describe(&self) -> String {
        let mut text = format!("Sliced designs are those of the {} split. ", self.split.as_str());
        text += match self.folds {
            Some(_) => "Each real file is scanned by a pack that was trained without its source. ",
            None => "Real files are scanned by the same pack, which may have learnt from them. ",
        };
        if self.sample < 100 {
            text += &format!("This is a {}% sample. ", self.sample);
        }
        if let Some(limit_kb) = self.max_size {
            text += &format!("Files over {limit_kb} kB are left out. ");
        }
        text + "All attacks are planted by `layerguard-models`, and ranges in brackets are 95% confidence intervals."
    }
}

fn groups(files: &[Judged]) -> Vec<Group<'_>> {
    let having = |belongs: fn(&Judged) -> bool| files.iter().filter(|file| belongs(file)).collect::<Vec<_>>();
    let sealed = having(Judged::is_sealed);
    let all_real = if sealed.is_empty() { Vec::new() } else { having(Judged::is_real) };
    let mut groups = vec![
        ("Sliced designs", having(|file| !file.is_real())),
        ("Real files, folds 1 to 3", having(|file| file.is_real() && !file.is_sealed())),
        ("Real files, sealed fold", sealed),
        ("Real files, all folds", all_real),
    ];
    groups.retain(|(_, files)| !files.is_empty());
    groups
}

/// Starts a table whose first `text_columns` hold text, and the rest figures.
fn header(out: &mut dyn Write, text_columns: usize, titles: &[&str]) -> io::Result<()> {
    let rules = "---|".repeat(text_columns) + &"--:|".repeat(titles.len() - text_columns);
    writeln!(out, "\n| {} |\n|{rules}", titles.join(" | "))
}

fn percent(part: usize, whole: usize) -> String {
    if whole == 0 { "-".into() } else { format!("{:.1}%", 100.0 * share(part, whole)) }
}

fn percent_within(part: usize, whole: usize, [low, high]: [f64; 2]) -> String {
    if whole == 0 {
        "-".into()
    } else {
        format!("{} ({:.1}–{:.1})", percent(part, whole), 100.0 * low, 100.0 * high)
    }
}

fn percent_with_interval(part: usize, whole: usize) -> String {
    percent_within(part, whole, wilson(part, whole))
}
