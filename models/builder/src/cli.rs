//! The command line of `layerguard-models`.

use clap::{Parser, Subcommand};

use crate::measure::{calibrate, case_study, corpus, evaluate};
use crate::{collect, plant, sabotage, tables, watchlist};

#[derive(Parser)]
#[command(name = "layerguard-models", version, about)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Slice meshes and gather real G-code into a folder of clean files.
    Collect(collect::Options),
    /// Plant labelled attacks in every clean file of a data set.
    Plant(plant::Options),
    /// Plant one attack in one file, and print its labels.
    Sabotage(sabotage::Options),
    /// Compare layer and filament counts with what each file's slicer states.
    CheckCorpus(corpus::Options),
    /// Write the labelled feature tables that the training code reads.
    Tables(tables::Options),
    /// Write the labelled commands that the paper's baseline learns from.
    PaperTables(tables::paper::Options),
    /// Set a pack's thresholds on the validation split.
    Calibrate(calibrate::Options),
    /// Measure a pack on files that it has not learnt from.
    Evaluate(evaluate::Options),
    /// Repeat the paper's face shield experiment, and print our figures beside its own.
    CaseStudy(case_study::Options),
    /// Slice meshes in new poses, and measure how well a watchlist of them finds the prints.
    Watchlist(watchlist::Options),
}

impl Cli {
    pub fn run(self) -> anyhow::Result<()> {
        match self.command {
            Command::Collect(options) => collect::run(&options),
            Command::Plant(options) => plant::run(&options),
            Command::Sabotage(options) => sabotage::run(&options),
            Command::CheckCorpus(options) => corpus::run(&options),
            Command::Tables(options) => tables::run(&options),
            Command::PaperTables(options) => tables::paper::run(&options),
            Command::Calibrate(options) => calibrate::run(&options),
            Command::Evaluate(options) => evaluate::run(&options),
            Command::CaseStudy(options) => case_study::run(&options),
            Command::Watchlist(options) => watchlist::run(&options),
        }
    }
}
