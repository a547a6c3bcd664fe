//! `layerguard shape watch`

mod camera;
mod gcode;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, anyhow, ensure};
use layerguard_shape::{Class, Recogniser, Recognition};
use serde_json::{Value, json};

use crate::input;
use crate::listing::{Listing, rounded};
use crate::terminal::{count, escape};

/// Follow a print as it grows, and say stop as soon as it looks like a weapon
#[derive(clap::Args)]
#[command(after_help = "Exit status: 1 to stop the print, 0 if it ended without cause to, \
                        2 if something could not be read or the call is wrong.\n\n\
                        Camera input has been tested on rendered frames only, never on photographs.")]
pub struct Args {
    /// A print file or mesh, - for G-code as it arrives on standard input, or a folder that a camera fills
    #[arg(value_name = "FILE|-|DIR")]
    source: PathBuf,
    #[arg(long, value_enum, default_value_t = Listing::Text)]
    format: Listing,
    /// Stop when the moving average of the weapon classes reaches this [default: the model's]
    #[arg(long, value_name = "0.5..1", value_parser = threshold)]
    threshold: Option<f32>,
    #[command(flatten)]
    camera: camera::Options,
}

fn threshold(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|number| (0.5..1.0).contains(number)).ok_or("give a number from 0.5 to below 1")
}

pub fn run(args: Args) -> Result<ExitCode> {
    let recogniser = Recogniser::builtin();
    let mut log = Log { format: args.format, frames: 0, last: None };
    let outcome = if !input::is_dash(&args.source) && args.source.is_dir() {
        camera::watch(
            &args.source,
            &args.camera,
            recogniser.camera_watcher().with_threshold(args.threshold),
            &mut log,
        )
    } else {
        ensure!(args.camera.is_unset(), "--view, --background and --idle are for a folder of frames");
        gcode::watch(&args.source, &recogniser, args.threshold, &mut log)
    };
    // A reader that has gone is told from the file's faults by its type, so that is kept.
    outcome.map_err(|error| {
        if error.is::<io::Error>() { error } else { anyhow!("{}: {error}", args.source.display()) }
    })?;
    if log.has_stopped() {
        return Ok(ExitCode::FAILURE);
    }
    let (moment, answer) =
        log.last.as_ref().ok_or_else(|| anyhow!("{}: it shows no part", args.source.display()))?;
    log.print("end", moment, answer, &format!("no stop in {}", count(log.frames, "frame")))?;
    Ok(ExitCode::SUCCESS)
}

/// When in the print a frame is from.
enum Moment {
    Layer { layer: usize, part: usize },
    File(String),
}

/// Prints a line of JSON for each frame. People get one only when the class changes.
struct Log {
    format: Listing,
    frames: usize,
    last: Option<(Moment, Recognition)>,
}

impl Log {
    fn record(&mut self, moment: Moment, answer: Recognition) -> io::Result<()> {
        self.frames += 1;
        let place = match &moment {
            Moment::Layer { layer, part } => format!("layer {layer}, part {part}"),
            Moment::File(name) => name.clone(),
        };
        let is_news = self.last.as_ref().is_none_or(|(_, last)| shown_class(last) != shown_class(&answer));
        if answer.weapon_like {
            self.print("stop", &moment, &answer, &format!("STOP at {place}"))?;
        } else if is_news || self.format == Listing::Jsonl {
            self.print("frame", &moment, &answer, &place)?;
        }
        self.last = Some((moment, answer));
        Ok(())
    }

    fn has_stopped(&self) -> bool {
        self.last.as_ref().is_some_and(|(_, answer)| answer.weapon_like)
    }

    fn print(&self, event: &str, moment: &Moment, answer: &Recognition, label: &str) -> io::Result<()> {
        let (class, weapon_score) = (shown_class(answer), answer.weapon_score);
        let score = answer.scores[class as usize];
        if self.format == Listing::Text {
            return writeln!(
                io::stdout(),
                "{}: {class} {score:.2}, weapon score {weapon_score:.2}",
                escape(label)
            );
        }
        let mut line: Value = json!({
            "event": event,
            "frame": self.frames,
            "class": class,
            "score": rounded(score),
            "weapon_score": rounded(weapon_score),
        });
        match moment {
            Moment::Layer { layer, part } => {
                (line["layer"], line["part"]) = ((*layer).into(), (*part).into())
            }
            Moment::File(name) => line["file"] = name.as_str().into(),
        }
        writeln!(io::stdout(), "{line}")
    }
}

/// A weapon is named while its score is still on the way up to the threshold.
fn shown_class(answer: &Recognition) -> Class {
    if answer.weapon_like { answer.class } else { answer.likeliest() }
}
