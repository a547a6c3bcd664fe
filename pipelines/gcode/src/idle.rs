//! Watches what the machine does between printing moves, where no layer and no model sees it.

use glam::{BVec3, Vec3};
use serde::{Deserialize, Serialize};

use crate::{Code, Command, Move};

/// Less than these is never worth a look.
const MIN_DIP_MM: f32 = 0.45;
const MIN_SPILL_MM: f32 = 10.0;
const MIN_STALL_S: f32 = 30.0;
/// A move this slow is a wait by other means.
const CRAWL_MM_S: f32 = 0.25;
const MAX_DIPS_IN_GAP: usize = 256;
const MAX_HAZARDS: usize = 100_000;

/// Something that the policy judges by where and when it happens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hazard {
    pub kind: HazardKind,
    pub line: u64,
    /// Where the nozzle ends up.
    pub position: Vec3,
    /// Whether a change of tool or filament, or a pause, lies between the same two printing moves.
    pub is_in_change: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum HazardKind {
    /// A travel below the printing moves before and after it, or below the bed. `from` is `None` if X or Y is unknown.
    Dip { from: Option<Vec3>, depth_mm: f32 },
    /// Filament pushed out while standing at one place, and the most that one move pushed.
    Spill { total_mm: f32, largest_mm: f32 },
    /// All the waiting between two printing moves.
    Stall { seconds: f32 },
    /// Bambu's `M622` or `M623`, with printing moves between the two.
    Conditional,
    /// The farthest that the file travels in one direction.
    Reach,
}

#[derive(Default)]
pub(crate) struct IdleWatch {
    found: Vec<Hazard>,
    /// The hazards since the last printing move.
    gap: Vec<Hazard>,
    /// The deepest of its dips, which may yet turn out to lead to printing.
    dips: Vec<Hazard>,
    is_gap_open: bool,
    is_in_change: bool,
    printed_z_mm: Option<f32>,
    position: Vec3,
    spill: Option<Hazard>,
    /// How many conditions are open, and the line of the outermost.
    conditions: (u64, u64),
    has_printed_in_condition: bool,
    /// The total, and the longest wait with its line.
    waits: (f32, f32, u64),
    /// The farthest travels, towards -X, -Y, +X, +Y and +Z.
    reach: [Option<(f32, Hazard)>; 5],
}

impl IdleWatch {
    #[inline]
    pub fn add_printing(&mut self, step: &Move) {
        if self.is_gap_open {
            self.close_gap(Some(step.from.z.min(step.to.z)));
        }
        self.printed_z_mm = Some(step.to.z);
    }

    /// `known` is for the start of the move. An axis that an absolute move changes is known at its end.
    pub fn add_travel(&mut self, line: u64, step: &Move, known: KnownAxes) {
        self.position = step.to;
        let hazard = |kind| Hazard { kind, line, position: step.to, is_in_change: false };
        let ends_known = known.after(step);

        let floor_mm = self.printed_z_mm.unwrap_or(0.0);
        if step.to.z < floor_mm - MIN_DIP_MM && ends_known.z && step.from != step.to {
            let from = (ends_known.x && ends_known.y).then(|| {
                let is_sideways = known.axes.all() && step.from.z < floor_mm - MIN_DIP_MM;
                if is_sideways { step.from } else { step.to }
            });
            if self.dips.len() == 2 * MAX_DIPS_IN_GAP {
                self.dips.sort_by(|a, b| a.position.z.total_cmp(&b.position.z));
                self.dips.truncate(MAX_DIPS_IN_GAP);
            }
            self.dips.push(hazard(HazardKind::Dip { from, depth_mm: floor_mm - step.to.z }));
            self.is_gap_open = true;
        }

        if step.spilled_mm > 0.0 {
            self.add_spill(step.spilled_mm, hazard(HazardKind::Spill { total_mm: 0.0, largest_mm: 0.0 }));
        }
        if step.speed_mm_s < CRAWL_MM_S {
            self.add_wait(line, step.duration_s());
        }

        let Vec3 { x, y, z } = step.to;
        let distances =
            [(-x, ends_known.x), (-y, ends_known.y), (x, ends_known.x), (y, ends_known.y), (z, ends_known.z)];
        for (farthest, (mm, is_known)) in self.reach.iter_mut().zip(distances) {
            if is_known && farthest.is_none_or(|(farthest_mm, _)| mm > farthest_mm) {
                *farthest = Some((mm, hazard(HazardKind::Reach)));
            }
        }
    }

    pub fn add_command(&mut self, line: u64, command: &Command) {
        match command.code {
            // Bambu waits with `M400`.
            Code::G(4) | Code::M(400) => {
                let longest = |key| command.numbers(key).into_iter().fold(0.0, f64::max);
                self.add_wait(line, longest("S").max(longest("P") / 1000.0) as f32);
            }
            Code::M(622) => {
                let (depth, first_line) = self.conditions;
                self.conditions = (depth + 1, if depth == 0 { line } else { first_line });
                self.is_gap_open = true;
            }
            Code::M(623) => {
                self.conditions.0 = self.conditions.0.saturating_sub(1);
                if self.conditions.0 == 0 && std::mem::take(&mut self.has_printed_in_condition) {
                    self.add_condition(line);
                }
            }
            Code::T(_) | Code::M(0 | 1 | 25 | 125 | 226 | 600 | 601 | 620) => {
                (self.is_in_change, self.is_gap_open) = (true, true);
            }
            _ => {}
        }
    }

    fn add_spill(&mut self, mm: f32, here: Hazard) {
        const SAME_PLACE_MM: f32 = 5.0;
        if self.spill.is_some_and(|spill| spill.position.distance(here.position) > SAME_PLACE_MM) {
            self.end_spill();
        }
        let spill = self.spill.get_or_insert(here);
        if let HazardKind::Spill { total_mm, largest_mm } = &mut spill.kind {
            *total_mm += mm;
            if mm > *largest_mm {
                (*largest_mm, spill.line) = (mm, here.line);
            }
        }
        self.is_gap_open = true;
    }

    fn end_spill(&mut self) {
        let is_large = |spill: &Hazard| matches!(spill.kind, HazardKind::Spill { total_mm, .. } if total_mm >= MIN_SPILL_MM);
        if let Some(spill) = self.spill.take().filter(is_large).filter(|_| self.gap.len() < MAX_HAZARDS) {
            self.gap.push(spill);
        }
    }

    fn add_condition(&mut self, line: u64) {
        self.gap.push(Hazard {
            kind: HazardKind::Conditional,
            line,
            position: self.position,
            is_in_change: false,
        });
        self.is_gap_open = true;
    }

    fn add_wait(&mut self, line: u64, seconds: f32) {
        let (total_s, longest_s, longest_line) = &mut self.waits;
        *total_s += seconds;
        if seconds > *longest_s {
            (*longest_s, *longest_line) = (seconds, line);
        }
        self.is_gap_open = true;
    }

    fn close_gap(&mut self, next_z_mm: Option<f32>) {
        self.end_spill();
        let (seconds, _, line) = std::mem::take(&mut self.waits);
        if seconds >= MIN_STALL_S {
            let kind = HazardKind::Stall { seconds };
            self.gap.push(Hazard { kind, line, position: self.position, is_in_change: false });
        }
        if self.conditions.0 > 0
            && next_z_mm.is_some()
            && !std::mem::replace(&mut self.has_printed_in_condition, true)
        {
            self.add_condition(self.conditions.1);
        }
        // Going down to where printing goes on, as for the next object, is no dip.
        let is_dip = |dip: &Hazard| next_z_mm.is_none_or(|next_mm| dip.position.z < next_mm - MIN_DIP_MM);
        let is_in_change = std::mem::take(&mut self.is_in_change);
        let kept = self.gap.drain(..).chain(self.dips.drain(..).filter(is_dip));
        self.found.extend(kept.map(|hazard| Hazard { is_in_change, ..hazard }));
        if self.found.len() > 2 * MAX_HAZARDS {
            self.keep_largest();
        }
        self.is_gap_open = false;
    }

    /// Those of a tool change go first, since there can be very many and they are seldom harmful.
    fn keep_largest(&mut self) {
        let size = |hazard: &Hazard| match hazard.kind {
            HazardKind::Dip { depth_mm, .. } => depth_mm / MIN_DIP_MM,
            HazardKind::Spill { total_mm, .. } => total_mm / MIN_SPILL_MM,
            HazardKind::Stall { seconds } => seconds / MIN_STALL_S,
            HazardKind::Conditional | HazardKind::Reach => f32::MAX,
        };
        self.found.sort_by(|a, b| a.is_in_change.cmp(&b.is_in_change).then(size(b).total_cmp(&size(a))));
        self.found.truncate(MAX_HAZARDS);
    }

    pub fn finish(mut self) -> Vec<Hazard> {
        self.close_gap(None);
        self.found.extend(self.reach.into_iter().flatten().map(|(_, hazard)| hazard));
        self.found.sort_by_key(|hazard| hazard.line);
        self.found.dedup();
        self.found
    }
}

/// The axes whose position the file has given since it last homed or ran a macro.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct KnownAxes {
    pub axes: BVec3,
    /// Relative moves give no position.
    pub is_relative: bool,
}

impl KnownAxes {
    #[inline]
    pub fn after(self, step: &Move) -> BVec3 {
        if self.is_relative { self.axes } else { self.axes | step.from.cmpne(step.to) }
    }
}
