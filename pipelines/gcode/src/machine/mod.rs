//! Runs commands as a printer would, and reports the moves that they make.

mod cooling;
mod ending;
mod extended;
mod flow;
mod heating;
mod modes;
mod numbered;
mod offsets;
mod position;

use glam::{DVec3, Vec3Swizzles};
use serde::{Deserialize, Serialize};

use self::cooling::FanHabits;
use self::extended::SavedState;
use self::modes::Modes;
use self::offsets::Offsets;
use crate::arc::{Arc, Curve, Plane};
use crate::extruder::Extruder;
use crate::idle::KnownAxes;
use crate::settings::Controls;
use crate::syntax::{self, MAX_COMMAND_LENGTH};
use crate::{Code, Command, Dialect, Doubt, Firmware, Move, Settings};

const MAX_REACH_MM: f64 = 100_000.0;
/// Shorter moves are rounding noise, and their flow would be meaningless.
const MIN_LENGTH_MM: f64 = 1e-4;
const FIRST_LAYER_CEILING_MM: f64 = 0.45;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Event {
    /// Every `G0` and `G1` gives one, even if it only feeds filament. An arc gives one for each chord.
    Move(Move),
    /// It follows the line's moves. The index keeps only the doubts that matter where they stand.
    Doubt(Doubt),
    /// A command of the kind that ends a print: heater or motors off, homing, or a macro.
    WindDown,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Machine {
    pub(crate) dialect: Dialect,
    /// The position in the file's own coordinates, in millimetres.
    pub position: DVec3,
    /// The E axis in the file's own coordinates.
    pub e: f64,
    pub feed_mm_min: f64,
    pub relative_xyz: bool,
    modes: Modes,
    plane: Plane,
    unit_mm: f64,
    /// From `M149`: the reading at 0 °C, and the degrees to each of Celsius's.
    temperature_scale: (f64, f64),
    speed_factor: f64,
    saved_speed_factor: f64,
    offsets: Offsets,
    /// The offsets' total, which is kept so that a move need not add them up.
    shift: DVec3,
    nozzle: DVec3,
    pub(crate) known_axes: KnownAxes,
    extruder: Extruder,
    /// The extruder's steps for each millimetre, in any unit, before the part was begun.
    first_steps: Option<f64>,
    pub(crate) controls: Controls,
    fan_habits: FanHabits,
    /// The tool and the value that a code of every firmware last gave each [`Quantity`] in mid-print.
    set_plainly: [Option<(usize, f32)>; 4],
    saved_states: Vec<SavedState>,
    has_run_macro: bool,
    has_bambu_code: bool,
    has_two_bambu_nozzles: bool,
    /// Whether the last printing move was above the first layer, where no start code prints.
    is_building: bool,
    pub(crate) arcs: u64,
    /// The number of lines run so far.
    pub(crate) line: u64,
}

/// The places in [`Machine::set_plainly`].
#[derive(Clone, Copy)]
enum Quantity {
    Nozzle,
    Bed,
    Fan,
    Offset,
}

impl Default for Machine {
    fn default() -> Self {
        Self::new(Dialect::default())
    }
}

impl Machine {
    pub fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            position: DVec3::ZERO,
            e: 0.0,
            feed_mm_min: 1500.0,
            relative_xyz: false,
            modes: Modes::default(),
            plane: Plane::default(),
            unit_mm: 1.0,
            temperature_scale: (0.0, 1.0),
            speed_factor: 1.0,
            saved_speed_factor: 1.0,
            offsets: Offsets::default(),
            shift: DVec3::ZERO,
            nozzle: DVec3::ZERO,
            known_axes: KnownAxes::default(),
            extruder: Extruder::default(),
            first_steps: None,
            controls: Controls::new(dialect.volumetric_diameter_mm),
            fan_habits: FanHabits::default(),
            set_plainly: [None; 4],
            saved_states: Vec::new(),
            has_run_macro: false,
            has_bambu_code: false,
            has_two_bambu_nozzles: false,
            is_building: false,
            arcs: 0,
            line: 0,
        }
    }

    pub(crate) fn with_relative_e(dialect: Dialect) -> Self {
        let mut machine = Self::new(dialect);
        machine.modes.set_extruder(true, dialect.firmware);
        machine
    }

    pub fn settings(&self) -> Settings {
        self.controls.settings()
    }

    pub fn relative_e(&self) -> bool {
        self.modes.relative_e
    }

    /// Whether a macro may have sent `M83` where we cannot see it.
    pub(crate) fn may_hide_e_mode(&self) -> bool {
        self.modes.m83.is_none() && self.has_run_macro
    }

    /// What scales the active tool's filament, where 1 is 100%: `M221`, and any change to its steps.
    pub fn flow_factor(&self) -> f32 {
        self.controls.flow_factor()
    }

    /// The length of filament that `e` units of the E axis feed, before [`Self::flow_factor`].
    pub fn filament_mm(&self, e: f64) -> f64 {
        self.controls.filament_mm(e)
    }

    /// With no profile, the file's own commands tell.
    fn is_bambu(&self) -> bool {
        self.dialect.firmware.map_or(self.has_bambu_code, |firmware| firmware == Firmware::Bambu)
    }

    /// Runs the file's next line, which comes without its ending, and returns its command.
    #[inline]
    pub fn run_line<'a>(&mut self, line: &'a [u8], emit: &mut impl FnMut(Event)) -> Command<'a> {
        self.line += 1;
        let command = Command::parse(line);
        let (outcome, is_plain) = match command.code {
            Code::Blank => (Ok(()), false),
            Code::G(code @ 0..=3) => {
                let (outcome, has_plain_words) = self.run_move(code, &command, emit);
                (outcome, has_plain_words && matches!(line, [b'G', b'0'..=b'3', b' ', ..]))
            }
            _ => {
                let outcome = self.run_setting(&command);
                self.shift = self.offsets.total(self.controls.tool());
                if command.winds_down() {
                    emit(Event::WindDown);
                }
                (outcome, false)
            }
        };
        if !is_plain || line.len() > MAX_COMMAND_LENGTH || outcome.is_err() {
            self.raise_doubts(line, &command, outcome, &mut |doubt| emit(Event::Doubt(doubt)));
        }
        command
    }

    #[inline(never)]
    fn raise_doubts(
        &self,
        line: &[u8],
        command: &Command,
        outcome: Result<(), Doubt>,
        emit: &mut dyn FnMut(Doubt),
    ) {
        let mut raised = 0_u64;
        let mut raise = |doubt: Doubt| {
            let bit = 1 << doubt as u8;
            if raised & bit == 0 && self.dialect.may_be(doubt.firmwares()) {
                raised |= bit;
                emit(doubt);
            }
        };
        if let Err(doubt) = outcome {
            raise(doubt);
        }
        syntax::check(line, command, self.dialect, &mut raise);
    }

    /// A doubtful move still runs as far as it was understood, so that one bad line spoils no others.
    ///
    /// Also returns whether the words were plain.
    #[inline]
    fn run_move(
        &mut self,
        code: u32,
        command: &Command,
        emit: &mut impl FnMut(Event),
    ) -> (Result<(), Doubt>, bool) {
        let mut outcome = Ok(());
        let base = if self.relative_xyz { self.position } else { DVec3::ZERO };
        let (mut target, mut e) = (self.position, self.e);
        let mut curve = Curve::default();
        let (mut seen, mut has_repeat) = (0_u32, false);
        let mut words = command.words();
        for word in &mut words {
            let Ok(word) = word.inspect_err(|&doubt| outcome = Err(doubt)) else { break };
            if seen & bit(word.letter) != 0 {
                has_repeat = true;
                continue;
            }
            seen |= bit(word.letter);
            let Some(value) = word.value else { continue };
            let mm = value * self.unit_mm;
            match word.letter {
                b'X' => target.x = base.x + mm,
                b'Y' => target.y = base.y + mm,
                b'Z' => target.z = base.z + mm,
                b'E' => e = if self.modes.relative_e { self.e + mm } else { mm },
                b'F' if mm > 0.0 => self.feed_mm_min = mm,
                b'I' => curve.offset.x = mm,
                b'J' => curve.offset.y = mm,
                b'K' => curve.offset.z = mm,
                b'R' => curve.radius = Some(mm),
                b'P' => curve.extra_turns = value.floor().max(0.0),
                _ => {}
            }
        }
        if has_repeat {
            outcome = command.check_words();
        }
        let is_plain = words.is_plain && seen & (bit(b'G') | bit(b'M')) == 0;
        if !is_plain && outcome.is_ok() && command.words().flatten().any(|word| word.value.is_none()) {
            outcome = Err(Doubt::MissingValue);
        }

        let to = target + self.shift;
        if to.abs().max_element() > MAX_REACH_MM {
            return (Err(Doubt::OutOfReach), is_plain);
        }
        if self.modes.is_disputed && seen & bit(b'E') != 0 {
            let is_still = seen & (bit(b'X') | bit(b'Y')) == 0 && self.relative_xyz;
            outcome = outcome.and(Err(if is_still { Doubt::RetractionMode } else { Doubt::ExtrusionMode }));
        }
        let filament_mm = self.controls.filament_mm(e - self.e);
        (self.position, self.e) = (target, e);
        if code >= 2 {
            curve.clockwise = code == 2;
            let drawn = self.run_arc(to, curve, filament_mm, emit);
            return (
                if drawn == Err(Doubt::ArcTooLong) { drawn } else { first_that_matters(outcome, drawn) },
                is_plain,
            );
        }
        emit(Event::Move(self.advance(to, filament_mm)));
        (outcome, is_plain)
    }

    fn run_arc(
        &mut self,
        to: DVec3,
        mut curve: Curve,
        filament_mm: f64,
        emit: &mut impl FnMut(Event),
    ) -> Result<(), Doubt> {
        self.arcs += 1;
        // Slicers lift along a spiral with `P1`, which is harmless however it is read.
        let has_turns = curve.extra_turns > if filament_mm > 0.0 { 0.0 } else { 1.0 };
        if !has_turns || !self.dialect.may_be(&[Firmware::Marlin, Firmware::Bambu]) {
            curve.extra_turns = 0.0;
        }
        curve.plane = self.plane;
        let arc = Arc::new(self.nozzle, to, &curve)
            .inspect_err(|_| emit(Event::Move(self.advance(to, filament_mm))))?;
        let share_mm = filament_mm / f64::from(arc.chords);
        arc.points().for_each(|point| emit(Event::Move(self.advance(point, share_mm))));

        let doubts = [
            (curve.extra_turns > 0.0, Doubt::ArcTurns),
            (
                arc.misses_its_end() || (curve.radius.is_some() && curve.offset != DVec3::ZERO),
                Doubt::InconsistentArc,
            ),
            (self.plane != Plane::Xy, Doubt::ArcPlane),
            (self.relative_xyz && !self.is_bambu(), Doubt::RelativeArc),
            (curve.radius.is_some(), Doubt::ArcByRadius),
        ];
        doubts.into_iter().find(|&(applies, _)| applies).map_or(Ok(()), |(_, doubt)| Err(doubt))
    }

    #[inline(always)]
    fn advance(&mut self, to: DVec3, filament_mm: f64) -> Move {
        let from = std::mem::replace(&mut self.nozzle, to);
        let length_mm = Some(from.xy().distance(to.xy())).filter(|&mm| mm >= MIN_LENGTH_MM).unwrap_or(0.0);
        // `M221` scales retractions too, so the debt is kept in filament that really moves.
        let (factor, on_bed) = (self.controls.flow_factor(), to.z < FIRST_LAYER_CEILING_MM);
        let filament_mm = filament_mm * f64::from(factor);
        let out_mm = self.extruder.feed(filament_mm, length_mm, self.controls.tool(), on_bed) as f32;
        let laid_mm = if length_mm > 0.0 { out_mm } else { 0.0 };
        if laid_mm > 0.0 {
            self.is_building = !on_bed;
        }
        let step = Move {
            from: from.as_vec3(),
            to: to.as_vec3(),
            length_mm: length_mm as f32,
            fed_mm: if laid_mm > 0.0 { laid_mm / factor } else { 0.0 },
            laid_mm,
            filament_mm: filament_mm as f32,
            spilled_mm: out_mm - laid_mm,
            speed_mm_s: (self.feed_mm_min * self.speed_factor * (1.0 / 60.0)) as f32,
            retracted: self.extruder.is_retracted(),
        };
        if !self.known_axes.axes.all() {
            self.known_axes.axes = self.known_axes.after(&step);
        }
        step
    }
}

#[inline]
const fn bit(letter: u8) -> u32 {
    1 << (letter - b'A')
}

/// A doubt about the mode can be excused as the file's habit, and so must not mask another.
fn first_that_matters(first: Result<(), Doubt>, second: Result<(), Doubt>) -> Result<(), Doubt> {
    if first == Err(Doubt::ExtrusionMode) { second.and(first) } else { first.and(second) }
}
