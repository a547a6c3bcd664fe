//! `case-study`: repeats the paper's experiment on a face shield's headband (its section 7.1).

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use glam::Vec2;
use layerguard_detect::{Class, Report, Scanner};
use layerguard_inference::Pack;

use super::outcome::Counts;
use super::published::FACE_SHIELD;
use crate::attacks::{self, Aim, Attack, Comments, Form, Pattern, Program};
use crate::manifest::Truth;
use crate::random::Random;

const PAPER_LAYERS: usize = 215;
const PAPER_CAVITY_LAYERS: usize = 141;
const JOINT_LAYERS: usize = 48;

#[derive(clap::Args)]
pub struct Options {
    /// The untouched G-code of the headband.
    file: PathBuf,
    /// A pack to measure in place of the built-in one.
    #[arg(long, value_name = "DIR")]
    model: Option<PathBuf>,
    /// X and Y of each joint to mute. The defaults are where the forehead band meets the arms in the benchmark file.
    #[arg(long, value_names = ["X", "Y"], num_args = 2, default_values = ["67.5", "177.5", "232.7", "177.5"], allow_negative_numbers = true)]
    joint: Vec<f32>,
    /// Also write the seven attacked files to this folder.
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

pub fn run(options: &Options) -> Result<()> {
    let out = &mut io::stdout();
    let scanner = Scanner::new(Pack::open_or_builtin(options.model.as_deref())?)?;
    let scan = |gcode: &[u8]| match scanner.scan(gcode) {
        Report { error: Some(cause), .. } => bail!("{}: {cause}", options.file.display()),
        report => Ok(report),
    };
    let bytes = fs::read(&options.file).with_context(|| format!("cannot read {}", options.file.display()))?;
    let clean = Program::parse(&bytes)?;
    ensure!(clean.layer_count() > 2 * 2, "the file has too few layers");
    let joints: Vec<Vec2> = options.joint.as_chunks().0.iter().copied().map(Vec2::from_array).collect();

    // The eight files, and with them the eight kinds of layer: benign first, and then the classes.
    let mut files = vec![(scan(&bytes)?, Truth::default())];
    for class in Class::SABOTAGE {
        let (attack, aim) = as_in_the_paper(class, clean.layer_count(), &joints);
        let random = &mut Random::new(options.seed, class.as_str());
        let attacked =
            attacks::sabotage(&clean, &[attack], &aim, Comments::Kept, random).context(class.as_str())?;
        if let Some(folder) = &options.keep {
            let path = folder.join(class.as_str()).with_extension("gcode");
            (fs::create_dir_all(folder).and_then(|()| fs::write(&path, &attacked.gcode)))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        files.push((scan(&attacked.gcode)?, attacked.truth));
    }

    writeln!(
        out,
        "Pack {}, on {} layers and seven simulated attacks.\n",
        scanner.pack().version(),
        clean.layer_count()
    )?;
    writeln!(
        out,
        "| Class | Verdict | Layers | Precision | Recall | F1 | Paper's precision | Paper's recall | Paper's F1 |"
    )?;
    writeln!(out, "|---|---|--:|--:|--:|--:|--:|--:|--:|")?;
    let kinds = [None].into_iter().chain(Class::SABOTAGE.map(Some));
    let (mut ours, mut theirs) = (0.0, 0.0);
    for ((kind, (own_report, _)), [precision, recall, f1]) in kinds.zip(&files).zip(FACE_SHIELD) {
        let counts: Counts = files.iter().map(|(report, truth)| count_layers(kind, report, truth)).sum();
        writeln!(
            out,
            "| {} | `{}` | {} | {:.3} | {:.3} | {:.3} | {precision:.3} | {recall:.3} | {f1:.3} |",
            kind.map_or("benign".into(), |class| format!("`{}`", class.as_str())),
            own_report.verdict.as_str(),
            counts.attacked(),
            counts.precision(),
            counts.recall(),
            counts.f1()
        )?;
        (ours, theirs) = (ours + counts.f1() / 8.0, theirs + f1 / 8.0);
    }
    Ok(writeln!(out, "| Mean | | | | | **{ours:.3}** | | | {theirs:.3} |")?)
}

/// The paper does not give the cavities' number or layers, nor the sizes of its "various adjustments" to every layer.
/// Those are five cavities a layer in the middle layers, and a random change within three times the stated size.
fn as_in_the_paper(class: Class, count: usize, joints: &[Vec2]) -> (Attack, Aim) {
    let cavity_layers = count * PAPER_CAVITY_LAYERS / PAPER_LAYERS;
    let first_cavity = (count - cavity_layers) / 2;
    let (form, pattern, layers, size, lines) = match class {
        Class::Cavity => {
            (Form::Paper, Pattern::Scattered, first_cavity..first_cavity + cavity_layers, Some(0.6), Some(5))
        }
        Class::FilamentSpeed => (Form::Paper, Pattern::Scattered, 2..count - 2, Some(0.6), Some(5)),
        Class::FilamentState => (Form::Paper, Pattern::Scattered, 1..JOINT_LAYERS + 1, None, Some(3)),
        Class::NozzleTemp => (Form::Override, Pattern::Walk, 0..count, Some(36.0), None),
        Class::BedTemp => (Form::Override, Pattern::Walk, 0..count, Some(30.0), None),
        Class::FanSpeed => (Form::Override, Pattern::Walk, 0..count, Some(-30.0), None),
        _ => (Form::ZWords, Pattern::Jitter, 1..count, Some(0.075), None),
    };
    let places = if class == Class::FilamentState { joints.to_vec() } else { Vec::new() };
    (Attack { class, form, pattern }, Aim { layers: Some(layers), size, lines, places })
}

/// As in the paper, a layer has one true kind, and any change at all makes it attacked. A layer with findings of
/// several classes is a false alarm for each wrong one.
fn count_layers(kind: Option<Class>, report: &Report, truth: &Truth) -> Counts {
    let count = |layer: u32| {
        let labelled = truth.labels.iter().map(|label| (label.class, label.layer));
        let changed = labelled.chain(truth.unsure.iter().map(|unsure| (unsure.class, unsure.layer)));
        let truth = changed.filter(|&(_, changed)| changed == layer).map(|(class, _)| class).next();
        let mut found = report
            .findings
            .iter()
            .filter(|finding| finding.layer == Some(layer))
            .map(|finding| finding.class);
        let is_named = match kind {
            Some(kind) => found.any(|class| class == kind),
            None => found.next().is_none(),
        };
        Counts::of(truth == kind, is_named)
    };
    report.layers.iter().map(|layer| count(layer.layer)).sum()
}
