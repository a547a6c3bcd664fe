//! Describes the parts of a layer where the two paths do not run together.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use glam::{DVec2, DVec3, Vec3Swizzles};

use crate::change::{Change, Sighting, millimetres};
use crate::ledger::Spans;
use crate::rejoin::cell;
use crate::step::{Slot, Step};
use crate::{APPROVED, CANDIDATE, Kind, SIDES, tolerance};

/// All the detours of one layer. Only together do they show that lines were reordered.
pub(crate) struct Detours {
    pub slots: [Slot; 2],
    printed: [Lines; 2],
    travelled: [Lines; 2],
    /// Where each file stood when the paths first parted.
    first_lines: [u64; 2],
    /// The furthest that a printed corner, and that any corner, lies from the other path.
    worst_printed: Option<(f64, DVec3)>,
    worst: Option<(f64, DVec3)>,
    cause: Option<u64>,
}

#[derive(Default)]
struct Lines {
    spans: Spans,
    moves: usize,
    length_mm: f64,
    corners: Option<[DVec2; 2]>,
    /// The same for the same lines in any order and direction.
    fingerprint: u64,
    first_point: Option<DVec3>,
}

impl Lines {
    fn add(&mut self, step: &Step) {
        let hash = |point| BuildHasherDefault::<DefaultHasher>::default().hash_one(cell(point)) | 1;
        let (from, to) = (step.from.xy(), step.to.xy());
        let [min, max] = self.corners.unwrap_or([from; 2]);
        self.corners = Some([min.min(from).min(to), max.max(from).max(to)]);
        self.spans.add([step.line; 2]);
        self.moves += 1;
        self.length_mm += step.length_mm();
        self.fingerprint = self.fingerprint.wrapping_add(hash(step.from).wrapping_mul(hash(step.to)));
        self.first_point.get_or_insert(step.from.midpoint(step.to));
    }
}

impl Detours {
    /// `cause` is a line that shifted the candidate's origin.
    pub fn starting_at(heads: [&Step; 2], slots: [Slot; 2], cause: Option<u64>) -> Self {
        Self {
            slots,
            printed: Default::default(),
            travelled: Default::default(),
            first_lines: heads.map(|head| head.line),
            worst_printed: None,
            worst: None,
            cause,
        }
    }

    /// `stopped_short` is the line of a move that kept to the other path, and turned off it too soon.
    pub fn add(&mut self, paths: [&[Step]; 2], stopped_short: [Option<u64>; 2]) {
        let moves = paths.map(|path| path.iter().filter(|step| step.is_moving()).collect::<Vec<_>>());
        for side in SIDES {
            if let Some(line) = stopped_short[side] {
                self.printed[side].spans.add([line; 2]);
            }
            for step in &moves[side] {
                if step.is_printing() { &mut self.printed[side] } else { &mut self.travelled[side] }
                    .add(step);
            }
        }
        let printing =
            moves.each_ref().map(|moves| moves.iter().copied().filter(|step| step.is_printing()).collect());
        let worse = |known, new| [known, new].into_iter().flatten().max_by(by_distance);
        self.worst_printed = worse(self.worst_printed, furthest_corner(&printing));
        if self.printed.iter().all(|lines| lines.moves == 0) {
            self.worst = worse(self.worst, furthest_corner(&moves));
        }
    }

    /// Also returns the candidate's separate runs of lines.
    pub fn describe(self) -> (Sighting, Spans) {
        let [approved, candidate] = &self.printed;
        let (kind, message) = match (approved.moves, candidate.moves) {
            (0, 0) => (Kind::Travel, self.describe_travel()),
            (_, 0) => (Kind::MissingLine, format!("{} of line is left out", millimetres(approved.length_mm))),
            (0, _) => (Kind::ExtraLine, format!("{} of line is added", millimetres(candidate.length_mm))),
            _ if approved.fingerprint == candidate.fingerprint => {
                let length = millimetres(candidate.length_mm);
                (Kind::Order, format!("{length} of line is printed in another order or direction"))
            }
            _ => (Kind::Position, self.describe_position()),
        };
        let (lines, worst) = if kind == Kind::Travel {
            (self.travelled, self.worst)
        } else {
            (self.printed, self.worst_printed)
        };
        let sighting = Sighting {
            change: Change::Told { kind, message },
            side: if lines[CANDIDATE].moves > 0 { CANDIDATE } else { APPROVED },
            slots: self.slots,
            lines: SIDES.map(|side| lines[side].spans.all().unwrap_or([self.first_lines[side]; 2])),
            position: worst
                .map(|(_, at)| at)
                .or(lines[CANDIDATE].first_point)
                .or(lines[APPROVED].first_point),
            length_mm: 0.0,
            cause: self.cause,
        };
        let [_, candidate] = lines;
        (sighting, candidate.spans)
    }

    fn describe_travel(&self) -> String {
        let [approved, candidate] = self.travelled.each_ref().map(|lines| millimetres(lines.length_mm));
        match self.worst {
            Some((mm, _)) => {
                format!("travel strays up to {} ({candidate} long, not {approved})", millimetres(mm))
            }
            None => format!("{candidate} of travel instead of {approved}"),
        }
    }

    fn describe_position(&self) -> String {
        /// Fewer moves have no size worth naming.
        const MIN_OUTLINE_MOVES: usize = 4;
        let [approved, candidate] = &self.printed;
        let [was, is] = [approved, candidate].map(|lines| lines.corners.unwrap_or_default());
        let (shift, growth) = (is[0] - was[0], (is[1] - is[0]) - (was[1] - was[0]));
        let is_nothing = |offset: DVec2| offset.abs().max_element() <= tolerance::LINE_MM;
        let is_as_long = (candidate.length_mm - approved.length_mm).abs() <= 0.002 * approved.length_mm;
        let length = millimetres(approved.length_mm);
        if is_as_long && is_nothing(growth) && !is_nothing(shift) {
            return format!("{length} of line is shifted by X{:+.3} Y{:+.3} mm", shift.x, shift.y);
        }
        let mut message = match self.worst_printed {
            Some((mm, _)) => format!("{length} of line is moved by up to {}", millimetres(mm)),
            None => format!("{length} of line is moved"),
        };
        if !is_as_long {
            message += &format!(" and becomes {}", millimetres(candidate.length_mm));
        }
        if approved.moves >= MIN_OUTLINE_MOVES && !is_nothing(growth) {
            let [was, is] =
                [was, is].map(|[min, max]| format!("{:.2} × {:.2}", max.x - min.x, max.y - min.y));
            message += &format!("; it spans {is} mm instead of {was}");
        }
        message
    }
}

fn by_distance(a: &(f64, DVec3), b: &(f64, DVec3)) -> std::cmp::Ordering {
    a.0.total_cmp(&b.0)
}

/// How far a corner lies from its counterpart or, without one, from the other path's nearby moves.
fn furthest_corner(paths: &[Vec<&Step>; 2]) -> Option<(f64, DVec3)> {
    const NEARBY_MOVES: usize = 8;
    let [approved, candidate] = paths;
    if approved.len() == candidate.len() {
        let corners = approved.iter().zip(candidate).flat_map(|(a, b)| [(a.from, b.from), (a.to, b.to)]);
        return corners.map(|(was, is)| (was.xy().distance(is.xy()), is)).max_by(by_distance);
    }
    let distances = [(approved, candidate), (candidate, approved)].into_iter().flat_map(|(own, other)| {
        own.iter().enumerate().filter_map(move |(place, step)| {
            let across = place * other.len() / own.len();
            let nearby = other.iter().skip(across.saturating_sub(NEARBY_MOVES)).take(2 * NEARBY_MOVES);
            Some((nearby.map(|near| near.nearest(step.to.xy()).1).reduce(f64::min)?, step.to))
        })
    });
    distances.max_by(by_distance)
}
