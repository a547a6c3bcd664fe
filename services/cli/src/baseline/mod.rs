//! `layerguard baseline`

mod preview;

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Subcommand;
use layerguard_detect::baseline::{Example, learn};
use layerguard_detect::{Profile, Scanner};
use layerguard_gcode::{Index, unpack};
use layerguard_inference::Pack;

use crate::destination::replace;
use crate::progress::Progress;
use crate::targets::{self, Target};
use crate::{input, printers, terminal};

/// Teach a printer's profile what its approved files are like
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Learn(Learn),
}

/// Learn start and end code, macros and process settings, show what that allows, and save it if you agree
#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 if the profile was saved, needed no change, or this was a dry run; \
                        1 if saving was not confirmed; 2 on an error.")]
struct Learn {
    /// Folders of one printer's approved files, or such files
    #[arg(value_name = "DIR", required = true)]
    paths: Vec<PathBuf>,
    /// The profile to add to, or to create. A built-in one is extended under its own name
    #[arg(long, value_name = "NAME|FILE", default_value = "printer.toml")]
    printer: PathBuf,
    /// Save without asking
    #[arg(short, long, conflicts_with = "dry_run")]
    yes: bool,
    /// Only show what would be learnt
    #[arg(long)]
    dry_run: bool,
    /// Also learn from files that stand alone in something dubious. Flagged files are still left out
    #[arg(long)]
    trust_all: bool,
}

pub fn run(Args { command: Command::Learn(args) }: Args) -> Result<ExitCode> {
    let uses_stdin = args.paths.iter().chain([&args.printer]).any(|path| input::is_dash(path));
    ensure!(!uses_stdin, "standard input cannot be used here; name a folder and a profile");
    if let Some(absent) = args.paths.iter().find(|path| !path.exists()) {
        bail!("{} does not exist", absent.display());
    }
    let destination = printers::file_to_save(&args.printer)?;
    let read_profile = || -> Result<String> {
        let exists = destination.exists() || args.printer.to_str().and_then(Profile::builtin_toml).is_some();
        Ok(if exists { printers::read(&args.printer)?.1 } else { String::new() })
    };
    let text = read_profile()?;
    let mut profile =
        Profile::parse(&text).with_context(|| format!("cannot use {}", destination.display()))?;
    // Files are judged without the old baseline, which would object to all that is new in them.
    let known = profile.baseline.take().unwrap_or_default();

    let (examples, unfit) = study(&targets::find(&args.paths, None), &profile)?;
    let lesson = learn(&known, &examples, args.trust_all);
    let learnt_from = examples.len() - lesson.doubted.len();
    writeln!(anstream::stdout(), "{}", preview::render(&lesson, learnt_from, &unfit))?;
    ensure!(learnt_from > 0, "there is no file to learn from");

    let shown = terminal::escape(&destination.to_string_lossy());
    if lesson.baseline == known {
        writeln!(io::stdout(), "\nThere is nothing new to save in {shown}.")?;
        return Ok(ExitCode::SUCCESS);
    }
    let new_text = lesson.baseline.write_into(&text)?;
    if args.dry_run {
        writeln!(io::stdout(), "\nNothing was saved, as this is a dry run.")?;
        return Ok(ExitCode::SUCCESS);
    }
    if !args.yes && !confirm(&shown)? {
        return Ok(ExitCode::FAILURE);
    }
    ensure!(read_profile()? == text, "{shown} was changed meanwhile, so nothing was saved");
    replace(&destination, new_text.as_bytes()).with_context(|| format!("cannot save {shown}"))?;
    let printer = terminal::escape(&args.printer.to_string_lossy());
    writeln!(io::stdout(), "\nSaved {shown}. Use it with `layerguard scan --printer {printer}`.")?;
    Ok(ExitCode::SUCCESS)
}

/// The name of a file that teaches nothing, and why.
type Unfit = (String, String);

/// Scans every plate of every file.
fn study(targets: &[Target], profile: &Profile) -> Result<(Vec<Example>, Vec<Unfit>)> {
    let scanner = Scanner::new(Pack::builtin()?)?;
    let (mut examples, mut unfit) = (Vec::new(), Vec::new());
    let mut progress = Progress::new(targets);
    for target in targets {
        let path = target.path.display();
        let plates = match &target.problem {
            Some(problem) => Err(problem.clone()),
            None => input::open(&target.path)
                .map_err(Into::into)
                .and_then(unpack)
                .map_err(|cause| cause.to_string()),
        };
        for plate in
            plates.inspect_err(|cause| unfit.push((path.to_string(), cause.clone()))).unwrap_or_default()
        {
            let name = plate.number.map_or(path.to_string(), |number| format!("{path}, plate {number}"));
            let report = scanner
                .try_scan(plate.gcode.reader(), profile)
                .map_err(|cause| anyhow!("{name}: {cause}"))?;
            let example = Index::build_for(&plate.gcode, profile.dialect())
                .map_err(|cause| cause.to_string())
                .and_then(|index| Example::of(name.clone(), &index, &report, profile));
            match example {
                Ok(example) => examples.push(example),
                Err(reason) => unfit.push((name, reason)),
            }
        }
        progress.advance(target);
    }
    Ok((examples, unfit))
}

fn confirm(destination: &str) -> Result<bool> {
    // With the preview redirected, a person would be agreeing to what they have not seen.
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        terminal::note(&format!("nothing was saved; to save this in {destination}, run it again with --yes"));
        return Ok(false);
    }
    write!(io::stdout(), "\nSave this in {destination}? [y/N] ")?;
    io::stdout().flush()?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    let agrees = matches!(answer.trim().to_ascii_lowercase().as_str(), "y" | "yes");
    if !agrees {
        writeln!(io::stdout(), "Nothing was saved.")?;
    }
    Ok(agrees)
}
