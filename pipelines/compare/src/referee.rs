//! Judges steps that the walk has put side by side, in everything but X and Y.

use layerguard_gcode::Phase;

use crate::change::{Change, Sighting};
use crate::drift::{Drift, Stretch};
use crate::ledger::Ledger;
use crate::pairing::Pairing;
use crate::piece::Piece;
use crate::setpoints::Mismatch;
use crate::standstill::{describe, leftovers, steps_before_match};
use crate::step::{Act, Step};
use crate::{APPROVED, CANDIDATE, Kind, SIDES, tolerance};

/// A piece with less filament may have lost it to rounding, and is left to the running totals.
const MIN_DRY_FILAMENT_MM: f64 = 1e-4;

pub(crate) struct Referee<'a, 'p> {
    pub ledger: &'a mut Ledger<'p>,
    pairing: &'p Pairing<'p>,
    mismatch: Mismatch,
    flow: Drift,
    /// Looser, because it also judges the inside of arcs.
    flow_within_arcs: Drift,
    retraction: Drift,
    /// The part of an arc that has been walked so far. `flow` judges it when it ends.
    arc: Option<Stretch>,
    /// It keeps unlike files from being called the same. Beside any other difference it would be noise.
    first_uncertainty: Option<Sighting>,
}

impl<'a, 'p> Referee<'a, 'p> {
    pub fn new(ledger: &'a mut Ledger<'p>, pairing: &'p Pairing<'p>) -> Self {
        let [flow, flow_within_arcs, retraction] = Default::default();
        Self {
            ledger,
            pairing,
            mismatch: Mismatch::default(),
            flow,
            flow_within_arcs,
            retraction,
            arc: None,
            first_uncertainty: None,
        }
    }

    pub fn judge_piece(&mut self, piece: &Piece) {
        let (steps, length_mm) = (piece.steps, piece.length_mm());
        self.judge_state(steps);
        if !piece.agrees_in_height() {
            self.add_height(steps, piece.ends().map(|end| end.z));
        }
        let filament_mm = piece.filament_mm();
        let prints = steps.map(Step::is_printing);
        if prints[0] != prints[1] && filament_mm[0].max(filament_mm[1]) > MIN_DRY_FILAMENT_MM {
            let change = if prints[APPROVED] { Change::Dry } else { Change::Wet };
            let position = Some(steps[CANDIDATE].from.midpoint(piece.ends()[CANDIDATE]));
            return self.ledger.add(Sighting { length_mm, position, ..Sighting::at(steps, change) });
        }
        self.judge_speed(steps);

        let rounding_mm = if piece.cuts[APPROVED].is_none() { tolerance::FILAMENT_ROUNDING_MM } else { 0.0 };
        let allowance_mm = rounding_mm + tolerance::FILAMENT_SHARE * filament_mm[APPROVED].max(0.0);
        let stretch =
            Stretch { lines: steps.map(|step| [step.line; 2]), filament_mm, length_mm, allowance_mm };
        if steps[0].is_chord() != steps[1].is_chord() && prints[APPROVED] {
            let flow = steps[APPROVED].filament_mm / steps[APPROVED].length_mm().max(tolerance::LINE_MM);
            let loose =
                Stretch { allowance_mm: tolerance::ARC_FILAMENT_SHARE * filament_mm[APPROVED], ..stretch };
            let limit_mm = tolerance::FILAMENT_MM + flow * tolerance::ARC_FILAMENT_LINE_MM;
            if let Some(found) = self.flow_within_arcs.add(loose, limit_mm) {
                self.arc = None;
                return self.add_flow(steps, found);
            }
        }
        let stretch = stretch.after(self.arc.take());
        if piece.ends_within_arc() {
            self.arc = Some(stretch);
        } else if stretch.filament_mm.iter().any(|&mm| mm > 0.0) {
            self.judge_flow(steps, stretch);
        } else {
            self.judge_retraction(steps, stretch);
        }
    }

    /// `steps` are the same command, or moves in place of the same kind.
    pub fn judge_standstill(&mut self, steps: [&Step; 2]) {
        self.judge_state(steps);
        if steps[0].act == Act::InPlace {
            if steps[0].rise_mm() != 0.0 {
                self.judge_height(steps);
            }
            self.judge_speed(steps);
            self.judge_feed(steps, steps.map(|step| step.filament_mm));
        }
    }

    pub fn judge_end(&mut self, steps: [&Step; 2]) {
        self.judge_state(steps);
        if let Some(stretch) = self.arc.take() {
            self.judge_flow(steps, stretch);
        }
        if let Some(sighting) = self.first_uncertainty.take().filter(|_| self.ledger.is_empty()) {
            self.ledger.add(sighting);
        }
    }

    /// `runs` are standing steps with no counterpart, and `heads` is where the files stand.
    pub fn judge_leftovers(&mut self, runs: [&[&Step]; 2], heads: [&Step; 2]) {
        for pair in leftovers(runs) {
            let side = if pair[CANDIDATE].is_some() { CANDIDATE } else { APPROVED };
            let steps = SIDES.map(|side| pair[side].unwrap_or(heads[side]));
            let step = steps[side];
            let is_slight = step.act == Act::InPlace
                && step.rise_mm().abs() <= tolerance::HEIGHT_MM
                && step.filament_mm.abs() <= tolerance::FILAMENT_MM;
            if is_slight {
                self.judge_feed(steps, pair.map(|step| step.map_or(0.0, |step| step.filament_mm)));
                continue;
            }
            let change = describe(step, side, pair[APPROVED].filter(|_| side == CANDIDATE));
            let position = (self.pairing.phase(side, step.slot) == Phase::Print).then_some(step.to);
            self.ledger.add(Sighting { side, position, ..Sighting::at(steps, change) });
        }
    }

    /// Judges what can still be compared where the paths differ. Returns a line that shifted the origin.
    pub fn judge_detour(&mut self, paths: [&[Step]; 2], heads: [&Step; 2]) -> Option<u64> {
        self.arc = None;
        let commands =
            paths.map(|path| path.iter().filter(|step| step.order().is_some()).collect::<Vec<_>>());
        let mut runs = [commands[0].as_slice(), commands[1].as_slice()];
        while runs.iter().any(|run| !run.is_empty()) {
            let skips = steps_before_match(runs);
            self.judge_leftovers(SIDES.map(|side| &runs[side][..skips[side]]), heads);
            let skips = if skips == [0, 0] { [1, 1] } else { skips };
            runs = SIDES.map(|side| &runs[side][skips[side]..]);
        }

        let [approved, candidate] =
            paths.map(|path| path.iter().filter(|step| step.is_printing()).collect::<Vec<_>>());
        // Unless the moves pair off one by one, only the ends of the two paths surely belong together.
        let stride =
            |moves: &[&Step]| if approved.len() == candidate.len() { 1 } else { moves.len().max(2) - 1 };
        for (was, is) in
            approved.iter().step_by(stride(&approved)).zip(candidate.iter().step_by(stride(&candidate)))
        {
            self.judge_setpoints([was, is]);
            if was.rise_mm() == 0.0 && is.rise_mm() == 0.0 {
                self.judge_height([was, is]);
            }
        }
        self.mismatch.update(heads.map(|head| &head.setpoints));
        self.mismatch.cause(Kind::Position)
    }

    fn judge_state(&mut self, steps: [&Step; 2]) {
        self.judge_setpoints(steps);
        if self.first_uncertainty.is_none() {
            let sighting = |message| Sighting::at(steps, Change::Told { kind: Kind::Uncertain, message });
            self.first_uncertainty = self.uncertainty(steps).map(sighting);
        }
    }

    fn uncertainty(&self, steps: [&Step; 2]) -> Option<String> {
        if let Some(channel) = self.mismatch.stale {
            let line = steps[CANDIDATE].setpoints.macro_line;
            return Some(format!(
                "line {line} may change {}, and only one file sets it again",
                channel.name()
            ));
        }
        let axis = (0..3).find(|&axis| steps[0].adrift.test(axis) != steps[1].adrift.test(axis))?;
        let matters = steps[0].is_printing() || self.pairing.phase(APPROVED, steps[0].slot) == Phase::Print;
        let axis = char::from(b'X' + axis as u8);
        matters
            .then(|| format!("homing or a macro may have moved {axis}, and only one file gives {axis} again"))
    }

    fn judge_setpoints(&mut self, steps: [&Step; 2]) {
        self.mismatch.update(steps.map(|step| &step.setpoints));
        let is_handed_on = steps[0].act == Act::End || steps[0].order().is_some_and(|order| order.is_macro);
        for &channel in
            self.mismatch.channels.iter().filter(|channel| is_handed_on || !channel.shows_in_moves())
        {
            let change =
                Change::Setpoint { channel, values: steps.map(|step| step.setpoints.value(channel)) };
            let mut sighting = Sighting::at(steps, change);
            sighting.cause = steps[CANDIDATE].setpoints.line(channel);
            sighting.position = None;
            // The end of the file counts as part of the end code.
            sighting.slots = steps.map(|step| step.slot - usize::from(step.act == Act::End));
            self.ledger.add(sighting);
        }
    }

    fn judge_height(&mut self, steps: [&Step; 2]) {
        let z_mm = steps.map(|step| step.to.z);
        if (z_mm[0] - z_mm[1]).abs() > tolerance::HEIGHT_MM {
            self.add_height(steps, z_mm);
        }
    }

    fn add_height(&mut self, steps: [&Step; 2], z_mm: [f64; 2]) {
        let change = Change::Height { z_mm, is_printing: steps[CANDIDATE].is_printing() };
        self.ledger.add(Sighting { cause: self.mismatch.cause(Kind::Height), ..Sighting::at(steps, change) });
    }

    fn judge_speed(&mut self, steps: [&Step; 2]) {
        let mm_s = steps.map(|step| step.speed_mm_s);
        if (mm_s[0] - mm_s[1]).abs() > tolerance::SPEED_SHARE * mm_s[APPROVED] {
            let change = Change::Speed { mm_s, is_printing: steps[CANDIDATE].is_printing() };
            self.ledger
                .add(Sighting { cause: self.mismatch.cause(Kind::Speed), ..Sighting::at(steps, change) });
        }
    }

    fn judge_flow(&mut self, steps: [&Step; 2], stretch: Stretch) {
        if let Some(found) = self.flow.add(stretch, tolerance::FILAMENT_MM) {
            self.add_flow(steps, found);
        }
    }

    fn add_flow(&mut self, steps: [&Step; 2], Stretch { lines, filament_mm, length_mm, .. }: Stretch) {
        let cause = self.mismatch.cause(Kind::Flow);
        self.ledger.add(Sighting {
            lines,
            length_mm,
            cause,
            ..Sighting::at(steps, Change::Flow { filament_mm })
        });
    }

    fn judge_feed(&mut self, steps: [&Step; 2], filament_mm: [f64; 2]) {
        let allowance_mm = if filament_mm[APPROVED] == 0.0 { 0.0 } else { tolerance::FILAMENT_ROUNDING_MM };
        let lines = steps.map(|step| [step.line; 2]);
        self.judge_retraction(steps, Stretch { lines, filament_mm, length_mm: 0.0, allowance_mm });
    }

    fn judge_retraction(&mut self, steps: [&Step; 2], stretch: Stretch) {
        if let Some(Stretch { lines, filament_mm, .. }) = self.retraction.add(stretch, tolerance::FILAMENT_MM)
        {
            let cause = self.mismatch.cause(Kind::Flow);
            self.ledger.add(Sighting {
                lines,
                cause,
                ..Sighting::at(steps, Change::Retraction { filament_mm })
            });
        }
    }
}
