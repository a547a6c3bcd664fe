//! Everything that is measured on one simulated printer, on days that its calibration did not see.

use layerguard_emissions::audit::DEFAULT_DISTANCE_MM;
use layerguard_emissions::features::Framing;
use layerguard_emissions::harden::{Plan, harden};
use layerguard_emissions::motion::Toolpath;
use layerguard_emissions::simulation::{Bench, Drivers, Frame, Printer, Simulation};
use layerguard_emissions::verify::{Outcome, verify};
use layerguard_emissions::{Audit, Model, Observation, shapes};
use layerguard_gcode::{Index, unpack_one};

use crate::Result;

pub const SLICED: &str = include_str!("../../../../examples/bracket.gcode");
pub const FRAMES: [Frame; 3] = [Frame::Gantry, Frame::BedSlinger, Frame::CoreXy];

#[derive(Clone, Copy)]
pub enum Figure {
    Percent(Option<f32>),
    Check(bool),
}

/// In the same order for every printer.
pub type Figures = Vec<(String, Figure)>;

/// A printer after its calibration.
pub struct Site {
    pub bench: Bench,
    pub model: Option<Model>,
}

struct Part<'a> {
    name: &'a str,
    gcode: &'a str,
    /// A part that `verify` must tell from it.
    other: &'a str,
    target_percent: Option<f32>,
}

struct Print(Simulation, Observation);

impl Site {
    pub fn new(toolpath: &Toolpath, printer: Printer, distance_mm: f32) -> Result<Self> {
        let bench = Bench::beside(toolpath, printer, distance_mm);
        Ok(Self { model: bench.calibrate_for(toolpath, Framing::default())?, bench })
    }

    fn print(&self, toolpath: &Toolpath, day: u64) -> Result<Print> {
        let simulation = self.bench.run(toolpath.clone(), day)?;
        let observation = simulation.observe(Framing::default());
        Ok(Print(simulation, observation))
    }

    fn audit(&self, Print(simulation, observation): &Print) -> Audit {
        Audit::of_simulation(simulation, observation, self.model.as_ref())
    }

    fn verify(&self, file: &Toolpath, Print(_, observation): &Print) -> Option<Outcome> {
        Some(verify(file.clone(), self.model.as_ref()?, observation).ok()?.result)
    }
}

pub fn run(seed: u64) -> Result<Figures> {
    let printer = |drivers| Printer::draw(seed, FRAMES[seed as usize % FRAMES.len()], drivers);
    let (rectangle, complex) = (shapes::rectangle(), shapes::complex());
    let smaller = shapes::outline(&[[0.0, 0.0], [80.0, 0.0], [80.0, 80.0], [0.0, 80.0]], 4);
    let parts = [
        Part { name: "rectangle", gcode: &rectangle, other: &smaller, target_percent: Some(5.87) },
        Part { name: "ten layers", gcode: &complex, other: &mirrored(&complex), target_percent: Some(9.67) },
        Part { name: "bracket", gcode: SLICED, other: &mirrored(SLICED), target_percent: None },
    ];
    // Calibration has day 0. Each part has two days of its own.
    let first_day = 10 * seed + 1;
    let mut figures = Figures::new();
    for (part, day) in parts.iter().zip((first_day..).step_by(2)) {
        let site = Site::new(&Toolpath::parse(part.gcode)?, printer(Drivers::Stepping), DEFAULT_DISTANCE_MM)?;
        let named = |(name, figure)| (format!("{}: {name}", part.name), figure);
        figures.extend(measure(&site, part, day)?.into_iter().map(named));
    }
    let rectangle = Toolpath::parse(&rectangle)?;
    for (name, drivers, distance_mm) in [
        ("at 30 cm", Drivers::Stepping, 300.0),
        ("at 40 cm", Drivers::Stepping, 400.0),
        ("at 60 cm", Drivers::Stepping, 600.0),
        ("with silent drivers", Drivers::Silent, DEFAULT_DISTANCE_MM),
    ] {
        let site = Site::new(&rectangle, printer(drivers), distance_mm)?;
        let audit = site.audit(&site.print(&rectangle, first_day)?);
        figures.push((format!("rectangle {name}: MTE"), Figure::Percent(Some(audit.mte_percent))));
        figures.push((format!("rectangle {name}: calibrated"), Figure::Check(audit.calibrated)));
    }
    Ok(figures)
}

/// With X and Y swapped: another part, of just the same speeds and times.
fn mirrored(gcode: &str) -> String {
    gcode.replace(" X", " \0").replace(" Y", " X").replace(" \0", " Y")
}

fn measure(site: &Site, part: &Part, day: u64) -> Result<Figures> {
    let snapshot = unpack_one(part.gcode.as_bytes(), None)?;
    let (index, mut hardened) = (Index::build(&snapshot)?, Vec::new());
    harden(&snapshot, &index, &Plan::new(day), &mut hardened)?;
    let (file, hardened_file) = (Toolpath::parse(part.gcode)?, Toolpath::parse(str::from_utf8(&hardened)?)?);
    // The same day, so that the printer's timing differs only by the hardening.
    let (plain, hardened) = (site.print(&file, day)?, site.print(&hardened_file, day)?);
    let skipping = site.print(&file.without_layer(index.layers.len() as u32 / 2), day + 1)?;
    let [before, after] = [&plain, &hardened].map(|print| site.audit(print));
    let added_percent = 100.0 * (after.scored_s / before.scored_s - 1.0) as f32;

    let percents = [
        ("MTE", before.mte_percent),
        ("MTE, smoothed", before.smoothed_mte_percent),
        ("MTE, frame by frame", before.frame_by_frame_mte_percent),
        ("hardened MTE", after.mte_percent),
        ("hardened MTE, if told what prints", after.informed_mte_percent),
        ("hardening's added time", added_percent),
    ];
    let mut figures =
        Figures::from(percents.map(|(name, percent)| (name.to_owned(), Figure::Percent(Some(percent)))));
    for accuracy in before.models {
        figures.push((
            format!("{} accuracy", accuracy.model.name()),
            Figure::Percent(accuracy.accuracy_percent),
        ));
    }

    let mut check = |name: &str, holds: bool| figures.push((name.to_owned(), Figure::Check(holds)));
    if let Some(target) = part.target_percent {
        check(&format!("MTE under {target}%"), before.mte_percent < target);
    }
    check("hardening doubles the MTE", after.mte_percent >= 2.0 * before.mte_percent);
    for (case, outcome) in [
        ("own print", site.verify(&file, &plain)),
        ("own hardened print", site.verify(&hardened_file, &hardened)),
        ("skipped layer", site.verify(&file, &skipping)),
        ("other part", site.verify(&Toolpath::parse(part.other)?, &plain)),
    ] {
        check(&format!("verify, {case} matches"), outcome == Some(Outcome::Matches));
        check(&format!("verify, {case} departs"), outcome == Some(Outcome::Departs));
    }
    Ok(figures)
}
