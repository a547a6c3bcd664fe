//! An audit with no recording: the calibration and the print are both simulated.

use layerguard_gcode::{Index, Snapshot};

use super::{Audit, Recovery, Source};
use crate::calibration::{CalibrationPrint, TRAVEL_SPEEDS_MM_S, calibrate};
use crate::features::Framing;
use crate::motion::Toolpath;
use crate::simulation::{Bench, Drivers, Frame, Printer, Simulation};
use crate::{Error, Model, Observation};

/// The paper's.
pub const DEFAULT_DISTANCE_MM: f32 = 200.0;
const CALIBRATION_DAY: u64 = 0;
const PRINTING_DAY: u64 = 1;

impl Bench {
    /// The phone is `distance_mm` from the middle of the part.
    pub fn beside(toolpath: &Toolpath, printer: Printer, distance_mm: f32) -> Self {
        let bounds = toolpath.printed_bounds();
        Self { printer, centre: bounds.min.midpoint(bounds.max), distance_mm }
    }

    /// Simulates the calibration print, and learns from it. Of `toolpath` it takes the travel speed, which the
    /// paper also treats as known, and the room that the part needs. `None` if the printer is too faint to learn.
    pub fn calibrate_for(&self, toolpath: &Toolpath, framing: Framing) -> Result<Option<Model>, Error> {
        let usual = CalibrationPrint::default();
        let travel_mm_s = toolpath.usual_travel_mm_s().unwrap_or(usual.travel_mm_s);
        let print = CalibrationPrint {
            centre: self.centre,
            radius_mm: (toolpath.printed_bounds().size().length() / 2.0).clamp(usual.radius_mm, 100.0),
            travel_mm_s: travel_mm_s.clamp(*TRAVEL_SPEEDS_MM_S.start(), *TRAVEL_SPEEDS_MM_S.end()),
            ..usual
        };
        let print = Toolpath::parse(&print.gcode())?;
        let observation = self.run(print.clone(), CALIBRATION_DAY)?.observe(framing);
        match calibrate(print, &observation) {
            Ok(calibration) => Ok(Some(calibration.model)),
            Err(Error::NotTheCalibration | Error::NoTones) => Ok(None),
            Err(other) => Err(other),
        }
    }
}

impl Audit {
    /// Scores the recovery against what the simulated printer really did. With no model, nothing is recovered.
    pub fn of_simulation(simulation: &Simulation, observation: &Observation, model: Option<&Model>) -> Self {
        let timeline = simulation.timeline();
        let printing_s = timeline.printing_s();
        let truth = (0..observation.frames()).filter_map(|frame| {
            let [start_s, end_s] =
                [frame, frame + 1].map(|edge| simulation.print_time_s(observation.time_s(edge)));
            (end_s > printing_s.start && start_s < printing_s.end)
                .then(|| (frame, timeline.span(start_s, end_s)))
        });
        let truth: Vec<_> = truth.collect();
        let recovery = model.map_or_else(
            || Recovery::nothing(observation.frames()),
            |model| Recovery::of(model, observation),
        );
        Self {
            calibrated: model.is_some(),
            ..Self::score(Source::Simulated, recovery, &truth, observation.frame_s)
        }
    }

    /// Simulates a calibration and then the print, or a sample of a long one, on a day that calibration did not see.
    pub fn simulate(
        snapshot: &Snapshot,
        index: &Index,
        printer: Printer,
        distance_mm: f32,
        framing: Framing,
    ) -> Result<Self, Error> {
        let (toolpath, sampled) = Toolpath::sample(snapshot, index)?;
        let bench = Bench::beside(&toolpath, printer, distance_mm);
        let simulation = bench.run(toolpath.clone(), PRINTING_DAY)?;
        let (model, observation) = std::thread::scope(|scope| {
            let observing = scope.spawn(|| simulation.observe(framing));
            (bench.calibrate_for(&toolpath, framing), observing.join().expect("the simulator does not panic"))
        });
        Ok(Self { sampled, ..Self::of_simulation(&simulation, &observation, model?.as_ref()) })
    }
}

/// [`Audit::simulate`] with a printer like the paper's, drawn from `seed`, at the paper's distance.
pub fn simulated_audit(snapshot: &Snapshot, seed: u64) -> Result<Audit, Error> {
    let printer = Printer::draw(seed, Frame::Gantry, Drivers::Stepping);
    Audit::simulate(snapshot, &Index::build(snapshot)?, printer, DEFAULT_DISTANCE_MM, Framing::default())
}
