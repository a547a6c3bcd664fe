//! Runs a file, and sends on what the machine does with the spelling left out.

use std::collections::HashMap;
use std::iter::Peekable;
use std::slice;
use std::sync::Arc;
use std::sync::mpsc::SyncSender;

use glam::{BVec3, DVec3, Vec3Swizzles};
use layerguard_gcode::{
    Code, Command, Doubt, Error, Event, Index, Layer, Line, Machine, Move, Settings, canonical,
};
use sha2::{Digest, Sha256};

use crate::certainty::Doubts;
use crate::setpoints::{Channel, Setpoints};
use crate::step::{Act, Order, Slot, Step};
use crate::vocabulary::{self, Meaning};
use crate::{Kind, Print, tolerance};

const BATCH_STEPS: usize = 4096;
/// A longer command is kept as its start and its hash, which bounds the memory that steps take.
const MAX_TEXT_BYTES: usize = 256;
/// A shorter move is saved up until the nozzle has gone this far, since rounding can make or remove one.
const MIN_MOVE_MM: f64 = 2.0 * tolerance::ROUNDING_MM;
const FILAMENT_NOISE_MM: f32 = 1e-9;

/// The last step is always [`Act::End`], even after an error.
pub(crate) fn run(print: &Print, sender: SyncSender<Vec<Step>>) -> Result<Doubts, Error> {
    let mut tracer = Tracer::new(&print.index, sender);
    let lines = 1..=print.index.lines;
    let outcome = print.index.replay(&print.snapshot, lines, |machine, line| tracer.run_line(machine, line));
    tracer.slot = print.layers() + 2;
    tracer.push(Act::End);
    tracer.send();
    outcome.map(|()| tracer.doubts)
}

struct Tracer<'a> {
    layers: &'a [Layer],
    kept_doubts: Peekable<slice::Iter<'a, (u64, Doubt)>>,
    sender: SyncSender<Vec<Step>>,
    batch: Vec<Step>,
    /// Those of the line being run.
    moves: Vec<Move>,
    line: u64,
    slot: Slot,
    nozzle: DVec3,
    adrift: BVec3,
    setpoints: Arc<Setpoints>,
    /// `None` until the file names one.
    tool: Option<u8>,
    last_of_group: HashMap<String, String>,
    doubts: Doubts,
}

impl<'a> Tracer<'a> {
    fn new(index: &'a Index, sender: SyncSender<Vec<Step>>) -> Self {
        Self {
            layers: &index.layers,
            kept_doubts: index.doubts.iter().peekable(),
            sender,
            batch: Vec::new(),
            moves: Vec::new(),
            line: 0,
            slot: 0,
            nozzle: DVec3::ZERO,
            adrift: BVec3::TRUE,
            setpoints: Arc::default(),
            tool: None,
            last_of_group: HashMap::new(),
            doubts: Doubts::default(),
        }
    }

    fn run_line(&mut self, machine: &mut Machine, line: Line) {
        self.enter(line.number);
        let position = machine.position;
        let mut raised = Vec::new();
        self.moves.clear();
        let command = machine.run_line(line.text, &mut |event| match event {
            Event::Move(step) => self.moves.push(step),
            Event::Doubt(doubt) => raised.push(doubt),
            _ => {}
        });
        self.doubts.note_habits(line.number, &raised, self.moves.iter().any(Move::is_printing));
        while let Some((_, doubt)) = self.kept_doubts.next_if(|(number, _)| *number <= line.number) {
            self.doubts.add(&line, doubt);
        }
        match command.code {
            Code::Blank => {}
            Code::G(code @ 0..=3) if !self.moves.is_empty() => {
                self.read_words(&command, code, machine.relative_xyz);
                self.push_moves(code >= 2);
            }
            _ => {
                self.run_command(&line, position - machine.position);
                if self.setpoints.macro_line == line.number {
                    self.follow(&machine.settings());
                }
                self.push_moves(false);
            }
        }
    }

    fn enter(&mut self, line: u64) {
        self.line = line;
        let first_line = |slot: Slot| match self.layers.get(slot - 1) {
            Some(layer) => *layer.lines.start(),
            None => self.layers[self.layers.len() - 1].lines.end() + 1,
        };
        while self.slot <= self.layers.len() && line >= first_line(self.slot + 1) {
            self.slot += 1;
        }
    }

    /// Words that the machine model skips, such as `H1` or another axis, are compared as a command.
    fn read_words(&mut self, command: &Command, code: u32, is_relative: bool) {
        let mut others = String::new();
        for word in command.words().flatten() {
            match (word.letter, word.value) {
                (axis @ b'X'..=b'Z', Some(_)) if !is_relative => {
                    self.adrift.set(usize::from(axis - b'X'), false)
                }
                (b'X'..=b'Z' | b'E', Some(_)) => {}
                (b'F', Some(feed)) if feed > 0.0 => {}
                (b'I' | b'J' | b'R', Some(_)) if code >= 2 => {}
                // A spiral lift, which slicers mark so and which is one turn however it is read.
                (b'P', Some(1.0)) if code >= 2 && !command.has(b'E') => {}
                (letter, value) => {
                    let value = value.map(|value| value.to_string()).unwrap_or_default();
                    others.push_str(&format!(" {}{value}", char::from(letter)));
                }
            }
        }
        if !others.is_empty() {
            self.push_order(format!("G{} with{others}", code.max(1)), Kind::Command, false);
        }
    }

    fn push_moves(&mut self, is_arc: bool) {
        let chords = self.moves.len();
        for chord in 0..chords {
            let Move { to, filament_mm, speed_mm_s, .. } = self.moves[chord];
            let (to, speed_mm_s) = (to.as_dvec3(), f64::from(speed_mm_s));
            let filament_mm =
                if filament_mm.abs() < FILAMENT_NOISE_MM { 0.0 } else { f64::from(filament_mm) };
            let (act, to) = match (to.xy().distance(self.nozzle.xy()) < MIN_MOVE_MM, is_arc) {
                (true, _) => (Act::InPlace, self.nozzle.with_z(to.z)),
                (false, true) => (Act::Chord { ends_arc: chord + 1 == chords }, to),
                (false, false) => (Act::Line, to),
            };
            let step = Step { to, filament_mm, speed_mm_s, ..self.step(act) };
            self.nozzle = to;
            if step.is_moving() || !self.absorbs(&step) {
                self.push_step(step);
            }
        }
    }

    /// Whether a move in place does nothing, or only carries on a lift or a feed.
    fn absorbs(&mut self, step: &Step) -> bool {
        let direction = |step: &Step| [step.rise_mm(), step.filament_mm].map(|mm| mm.partial_cmp(&0.0));
        if step.rise_mm() == 0.0 && step.filament_mm == 0.0 {
            return true;
        }
        let Some(last) = self.batch.last_mut() else { return false };
        let carries_on = last.act == Act::InPlace
            && (step.rise_mm() == 0.0 || step.filament_mm == 0.0)
            && direction(last) == direction(step)
            && last.speed_mm_s == step.speed_mm_s
            && Arc::ptr_eq(&last.setpoints, &step.setpoints);
        if carries_on {
            (last.to, last.adrift) = (step.to, step.adrift);
            last.filament_mm += step.filament_mm;
        }
        carries_on
    }

    /// `shift` is how far the command moved the file's coordinates.
    fn run_command(&mut self, line: &Line, shift: DVec3) {
        let text = canonical(line.text);
        let command = Command::parse(text.as_bytes());
        let axes = BVec3::from_array(b"XYZ".map(|letter| command.has(letter)));
        let mut kind = vocabulary::kind(&text);
        let mut is_macro = false;
        let mut wanders = BVec3::FALSE;
        match vocabulary::meaning(&text, self.tool.unwrap_or(0)) {
            Meaning::Nothing => return,
            Meaning::Sets(channel, value) => return self.set(channel, value),
            Meaning::SetsAndWaits(channel, value) => self.set(channel, value),
            // On an axis that is adrift, the shift is not known.
            Meaning::SetsPosition if (axes & self.adrift).any() => {}
            Meaning::SetsPosition => {
                return self.shift_origins(axes, |axis, origin| origin + shift[axis]);
            }
            Meaning::SelectsTool(tool) => {
                // The first selection in start code may load filament, or undo the last job's.
                let in_use = self.tool.or((self.slot > 0).then_some(0));
                if in_use == Some(tool) && text == vocabulary::name(&text) {
                    return;
                }
                self.tool = Some(tool);
                self.set(Channel::Tool, f64::from(tool));
                is_macro = true;
            }
            Meaning::Repeatable { group, kind: its_kind } => {
                if self.last_of_group.insert(group, text.clone()).is_some_and(|last| last == text) {
                    return;
                }
                kind = its_kind;
            }
            Meaning::Wanders if command.code == Code::G(28) => {
                wanders = if axes.any() { axes } else { BVec3::TRUE };
                self.shift_origins(wanders, |_, _| 0.0);
                self.nozzle = DVec3::select(wanders, DVec3::ZERO, self.nozzle);
            }
            Meaning::Wanders => wanders = BVec3::TRUE,
            Meaning::Macro => is_macro = true,
            Meaning::Unfollowed { what, runs_comments } => {
                self.doubts.add(line, what);
                self.doubts.runs_comments |= runs_comments;
            }
            Meaning::Other => {}
        }
        self.push_order(text, kind, is_macro);
        self.adrift |= wanders | BVec3::splat(is_macro);
        if is_macro {
            Arc::make_mut(&mut self.setpoints).macro_line = self.line;
            self.last_of_group.clear();
        }
    }

    /// Takes what one firmware's own command has just set, so that the layers which it affects are named.
    fn follow(&mut self, settings: &Settings) {
        let given = [
            (Channel::Nozzle(settings.tool), settings.nozzle_c, 1.0),
            (Channel::Bed, settings.bed_c, 1.0),
            (Channel::Fan(0), Some(settings.fan_percent), 2.55),
        ];
        for (channel, setting, scale) in given {
            if let Some(setting) = setting.filter(|setting| setting.line == self.line) {
                self.set(channel, (f64::from(setting.value) * scale * 100.0).round() / 100.0);
            }
        }
    }

    fn set(&mut self, channel: Channel, value: f64) {
        Setpoints::set(&mut self.setpoints, channel, value, self.line);
    }

    fn shift_origins(&mut self, axes: BVec3, shifted: impl Fn(usize, f64) -> f64) {
        for axis in (0..3).filter(|&axis| axes.test(axis)) {
            let channel = Channel::Origin(axis as u8);
            self.set(channel, shifted(axis, self.setpoints.value(channel).unwrap_or(0.0)));
        }
    }

    fn push_order(&mut self, mut text: String, kind: Kind, is_macro: bool) {
        if text.len() > MAX_TEXT_BYTES {
            text = format!(
                "{} {}",
                &text[..text.floor_char_boundary(MAX_TEXT_BYTES / 2)],
                hex::encode(Sha256::digest(&text))
            );
        }
        self.push(Act::Command(Box::new(Order { text, kind, is_macro })));
    }

    fn push(&mut self, act: Act) {
        self.push_step(self.step(act));
    }

    fn step(&self, act: Act) -> Step {
        Step {
            act,
            line: self.line,
            slot: self.slot,
            from: self.nozzle,
            to: self.nozzle,
            filament_mm: 0.0,
            speed_mm_s: 0.0,
            adrift: self.adrift,
            setpoints: Arc::clone(&self.setpoints),
        }
    }

    /// A full batch goes only when the next step comes, so that the last step can still absorb others.
    fn push_step(&mut self, step: Step) {
        if self.batch.len() == BATCH_STEPS {
            self.send();
        }
        self.batch.push(step);
    }

    fn send(&mut self) {
        // The walk leaves early only by panicking, which the scope reports.
        let _ = self.sender.send(std::mem::replace(&mut self.batch, Vec::with_capacity(BATCH_STEPS)));
    }
}
