//! `sabotage`: plants one attack in one file, and prints its labels.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use layerguard_detect::Class;

use crate::attacks::{self, Attack, Form, Pattern, Program};
use crate::random::Random;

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
    let sabotaged = attacks::sabotage(&Program::parse(&bytes)?, &[attack], random)?;
    fs::write(&options.out, sabotaged.gcode)
        .with_context(|| format!("cannot write {}", options.out.display()))?;
    println!("{}", serde_json::to_string(&sabotaged.truth)?);
    Ok(())
}
