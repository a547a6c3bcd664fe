//! `layerguard printers`, and what `--printer` names.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail};
use layerguard_detect::Profile;
use serde_json::json;

use crate::input;
use crate::listing::{Listing, Record};
use crate::terminal::suggestion;

const MAX_PROFILE_BYTES: u64 = 16 << 20;

/// List the printer profiles that --printer takes, or show one
#[derive(clap::Args)]
#[command(
    after_help = "Your own profiles are the files NAME.toml in the folder that LAYERGUARD_PRINTERS names, \
                        or else in ~/.config/layerguard/printers."
)]
pub struct Args {
    /// Check this profile and print it as TOML, with all that it inherits
    #[arg(value_name = "NAME|FILE")]
    printer: Option<PathBuf>,
    /// The list's format
    #[arg(long, value_enum, default_value_t = Listing::Text, conflicts_with = "printer")]
    format: Listing,
}

pub fn run(Args { printer, format }: Args) -> Result<()> {
    if let Some(printer) = printer {
        return Ok(write!(io::stdout(), "{}", load(&printer)?.1.to_toml())?);
    }
    let records = names().into_iter().map(|name| {
        let (_, profile) = load(name.as_ref())?;
        Ok(record(&name, &profile))
    });
    Ok(format.print(records.collect::<Result<Vec<_>>>()?)?)
}

fn record(name: &str, profile: &Profile) -> Record {
    vec![
        ("name", json!(name)),
        ("firmware", json!(profile.firmware)),
        ("source", json!(own_file(name).map_or("built in".to_owned(), |path| path.display().to_string()))),
        ("description", json!(profile.description)),
    ]
}

/// The printer's name, for the lake, and its profile.
pub fn load(name_or_file: &Path) -> Result<(String, Profile)> {
    let (name, text) = read(name_or_file)?;
    let profile = Profile::parse(&text).with_context(|| format!("cannot use {}", name_or_file.display()))?;
    Ok((name, profile))
}

/// As [`load`], with the profile's text. An unknown name is an error, so that a typo cannot drop the limits.
pub fn read(name_or_file: &Path) -> Result<(String, String)> {
    let given = name_or_file.to_string_lossy();
    let path = match own_file(&given) {
        _ if is_path(&given) => name_or_file.to_owned(),
        Some(path) => path,
        None if Profile::builtin_toml(&given).is_some() => {
            return Ok((
                given.to_string(),
                format!("extends = {given:?}\ndescription = {:?}\n", description(&given)),
            ));
        }
        None if name_or_file.is_file() => name_or_file.to_owned(),
        None => bail!(
            "there is no printer profile {given:?}{}; `layerguard printers` lists them. To add it, create {}, \
             which may be empty",
            suggestion(&given, names().iter().map(String::as_str)),
            folder().unwrap_or_default().join(format!("{given}.toml")).display(),
        ),
    };
    let text =
        read_text(&path).with_context(|| format!("cannot read the printer profile {}", path.display()))?;
    Ok((path.file_stem().unwrap_or_default().to_string_lossy().into_owned(), text))
}

/// The file that [`read`] will find this profile in, once it exists.
pub fn file_to_save(name_or_file: &Path) -> Result<PathBuf> {
    let given = name_or_file.to_string_lossy();
    let is_named = own_file(&given).is_some() || Profile::builtin_toml(&given).is_some();
    if is_path(&given) || (name_or_file.is_file() && !is_named) {
        return Ok(name_or_file.to_owned());
    }
    let folder =
        folder().context("there is no home folder for profiles; set LAYERGUARD_PRINTERS, or name a file")?;
    Ok(folder.join(format!("{given}.toml")))
}

fn is_path(given: &str) -> bool {
    given == "-" || given.contains('/') || given.to_ascii_lowercase().ends_with(".toml")
}

fn description(builtin: &str) -> String {
    Profile::builtin(builtin).map(|profile| profile.description).unwrap_or_default()
}

fn read_text(path: &Path) -> Result<String> {
    String::from_utf8(input::read(path, MAX_PROFILE_BYTES)?)
        .ok()
        .context("it is not UTF-8 text; save it as UTF-8")
}

fn folder() -> Option<PathBuf> {
    let chosen = env::var_os("LAYERGUARD_PRINTERS").filter(|folder| !folder.is_empty());
    chosen.map(PathBuf::from).or_else(|| Some(dirs::config_dir()?.join("layerguard/printers")))
}

fn own_file(name: &str) -> Option<PathBuf> {
    Some(folder()?.join(format!("{name}.toml"))).filter(|path| path.symlink_metadata().is_ok())
}

fn names() -> Vec<String> {
    let files = folder().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten();
    let own = files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".toml")?.to_owned()));
    let mut names: Vec<String> = own.chain(Profile::builtin_names().map(str::to_owned)).collect();
    names.sort();
    names.dedup();
    names
}
