//! `sabotage`: plants one attack in one file, and prints its labels.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use layerguard_detect::Class;

use crate::attacks::{self, Aim, Attack, Comments, Form, Pattern, Program};
use crate::random::Random;

const MAX_SIZE: f64 = 500.0;

#[derive(clap::Args)]
pub struct Options {
    /// A clean G-code file.
    pub file: PathBuf,
    /// Where to write the attacked file.
    #[arg(short, long)]
    pub out: PathBuf,
    #[arg(long, value_name = "CLASS", value_parser = class_parser())]
    pub attack: Class,
    /// How the attack is written; drawn at random if not given.
    #[arg(long)]
    pub form: Option<Form>,
    /// Where the attack falls; drawn at random if not given.
    #[arg(long)]
    pub pattern: Option<Pattern>,
    /// A gap's length in mm, a flow factor, or a signed change in °C, fan points or mm of Z; drawn if not given.
    #[arg(long, allow_negative_numbers = true)]
    pub size: Option<f64>,
    /// The first and last layer to attack, counted from 0; drawn if not given.
    #[arg(long, num_args = 2, value_names = ["FIRST", "LAST"])]
    pub layers: Vec<u32>,
    #[arg(long, value_enum, default_value = "kept")]
    pub comments: Comments,
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
}

fn class_parser() -> impl TypedValueParser<Value = Class> {
    PossibleValuesParser::new(Class::SABOTAGE.map(Class::as_str))
        .try_map(|name| serde_json::from_value(name.into()))
}

pub fn run(options: &Options) -> Result<()> {
    let random = &mut Random::new(options.seed, "sabotage");
    let attack = Attack::draw(options.attack, options.form, options.pattern, random)?;
    let bytes = fs::read(&options.file).with_context(|| format!("cannot read {}", options.file.display()))?;
    let least_size = if Class::FILAMENT.contains(&options.attack) { 0.01 } else { -MAX_SIZE };
    ensure!(
        options.size.is_none_or(|size| (least_size..=MAX_SIZE).contains(&size)),
        "--size must be between {least_size} and {MAX_SIZE}"
    );
    ensure!(
        options.size.is_none() || options.attack != Class::FilamentState,
        "whole lines are muted, with no --size"
    );
    ensure!(options.layers.is_sorted(), "--layers takes the first layer, and then the last");
    let layers = options.layers.first_chunk().map(|&[first, last]| first as usize..last as usize + 1);
    let aim = Aim { layers, size: options.size, ..Aim::default() };
    let sabotaged = attacks::sabotage(&Program::parse(&bytes)?, &[attack], &aim, options.comments, random)?;
    fs::write(&options.out, sabotaged.gcode)
        .with_context(|| format!("cannot write {}", options.out.display()))?;
    println!("{}", serde_json::to_string(&sabotaged.truth)?);
    Ok(())
}
