//! Everything that is measured on one simulated printer, on days that its calibration did not see.

use layerguard_emissions::features::Framing;
use layerguard_emissions::harden::{Plan, harden};
use layerguard_emissions::motion::Toolpath;
use layerguard_emissions::simulation::{Bench, Drivers, Frame, Printer, Simulation};
use layerguard_emissions::verify::{Outcome, verify};
use layerguard_emissions::{Audit, Error, Model, Observation, shapes};
use layerguard_gcode::{Index, unpack_one};

use crate::Result;

pub const SLICED: &str = include_str!("../../../../examples/bracket.gcode");

/// Named percentages, in the same order for every printer. NaN stands for a failed calibration.
pub type Figures = Vec<(String, f32)>;

/// A calibrated printer.
pub struct Site {
    pub bench: Bench,
    pub model: std::result::Result<Model, Error>,
}

struct Print(Simulation, Observation);

impl Site {
    pub fn new(toolpath: &Toolpath, printer: Printer, distance_mm: f32) -> Self {
        let bench = Bench::beside(toolpath, printer, distance_mm);
        Self { model: bench.calibrate_for(toolpath, Framing::default()), bench }
    }

    fn print(&self, toolpath: &Toolpath, day: u64) -> Result<Print> {
        let simulation = self.bench.run(toolpath.clone(), day)?;
        let observation = simulation.observe(Framing::default());
        Ok(Print(simulation, observation))
    }

    fn audit(&self, Print(simulation, observation): &Print) -> Option<Audit> {
        Some(Audit::of_simulation(simulation, observation, self.model.as_ref().ok()?))
    }

    fn verify(&self, file: &Toolpath, Print(_, observation): &Print) -> Option<Outcome> {
        Some(verify(file.clone(), self.model.as_ref().ok()?, observation).ok()?.result)
    }
}

pub fn run(seed: u64) -> Result<Figures> {
    let frame = [Frame::Gantry, Frame::BedSlinger, Frame::CoreXy][seed as usize % 3];
    let printer = |drivers| Printer::draw(seed, frame, drivers);
    let rectangle = Toolpath::parse(&shapes::rectangle())?;
    let near = Site::new(&rectangle, printer(Drivers::Stepping), 200.0);
    let smaller = shapes::outline(&[[0.0, 0.0], [80.0, 0.0], [80.0, 80.0], [0.0, 80.0]], 4);

    let mut figures = Figures::new();
    measure(&near, "rectangle", &shapes::rectangle(), &smaller, seed, &mut figures)?;
    measure(&near, "ten layers", &shapes::complex(), &shapes::rectangle(), seed + 1, &mut figures)?;
    let bracket = Site::new(&Toolpath::parse(SLICED)?, printer(Drivers::Stepping), 200.0);
    measure(&bracket, "bracket", SLICED, &turned(SLICED), seed + 2, &mut figures)?;
    for (name, drivers, distance_mm) in [
        ("at 30 cm", Drivers::Stepping, 300.0),
        ("at 40 cm", Drivers::Stepping, 400.0),
        ("with silent drivers", Drivers::Silent, 200.0),
    ] {
        let site = Site::new(&rectangle, printer(drivers), distance_mm);
        let audit = site.audit(&site.print(&rectangle, 4 * seed + 1)?);
        figures.push((format!("rectangle {name}: MTE"), audit.map_or(f32::NAN, |audit| audit.mte_percent)));
    }
    Ok(figures)
}

/// With X and Y swapped: another part, of just the same speeds and times.
fn turned(gcode: &str) -> String {
    gcode.replace(" X", " \0").replace(" Y", " X").replace(" \0", " Y")
}

fn measure(
    site: &Site,
    name: &str,
    gcode: &str,
    other: &str,
    seed: u64,
    figures: &mut Figures,
) -> Result<()> {
    let snapshot = unpack_one(gcode.as_bytes(), None)?;
    let (index, mut hardened) = (Index::build(&snapshot)?, Vec::new());
    harden(&snapshot, &index, &Plan::new(seed), &mut hardened)?;
    let (toolpath, day) = (Toolpath::parse(gcode)?, 4 * seed + 1);
    let plain = site.print(&toolpath, day)?;
    // The same day, so that the printer's timing differs only by the hardening.
    let hardened = site.print(&Toolpath::parse(str::from_utf8(&hardened)?)?, day)?;
    let skipping = site.print(&toolpath.without_layer(index.layers.len() as u32 / 2), day + 1)?;

    let mut add = |figure: &str, percent: f32| figures.push((format!("{name}: {figure}"), percent));
    let [before, after] = [&plain, &hardened].map(|print| site.audit(print));
    let of = |audit: &Option<Audit>, figure: &dyn Fn(&Audit) -> f32| audit.as_ref().map_or(f32::NAN, figure);
    add("MTE", of(&before, &|audit| audit.mte_percent));
    add("MTE, smoothed", of(&before, &|audit| audit.smoothed_mte_percent));
    add("MTE, frame by frame", of(&before, &|audit| audit.frame_by_frame_mte_percent));
    for (place, question) in layerguard_emissions::Question::ALL.iter().enumerate() {
        let accuracy = of(&before, &|audit| audit.models[place].accuracy_percent.unwrap_or(f32::NAN));
        add(&format!("{} accuracy", question.name()), accuracy);
    }
    add("hardened MTE", of(&after, &|audit| audit.mte_percent));
    add("hardened MTE, if told what prints", of(&after, &|audit| audit.informed_mte_percent));
    let [plain_s, hardened_s] = [&plain, &hardened].map(|print| print.0.timeline().duration_s());
    add("hardening's added time", 100.0 * (hardened_s / plain_s - 1.0) as f32);

    let mut check = |figure: &str, holds: bool| add(figure, if holds { 100.0 } else { 0.0 });
    let [mte, hardened_mte] = [&before, &after].map(|audit| of(audit, &|audit| audit.mte_percent));
    check("hardening doubles the MTE", hardened_mte >= 2.0 * mte);
    let own = site.verify(&toolpath, &plain);
    check("verify, own print matches", own == Some(Outcome::Matches));
    check("verify, own print departs", own == Some(Outcome::Departs));
    for (case, outcome) in [
        ("skipped layer", site.verify(&toolpath, &skipping)),
        ("other part", site.verify(&Toolpath::parse(other)?, &plain)),
    ] {
        check(&format!("verify, {case} departs"), outcome == Some(Outcome::Departs));
        check(&format!("verify, {case} matches"), outcome == Some(Outcome::Matches));
    }
    Ok(())
}
