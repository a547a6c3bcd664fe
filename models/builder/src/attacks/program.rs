//! A file as lines, each with what the machine model made of it.

use std::ops::Range;

use anyhow::{Result, ensure};
use glam::{DVec3, Vec3};
use layerguard_gcode::{Code, Command, Event, Index, Machine, Snapshot};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Straight,
    Arc,
    Other,
}

/// One line's effect, and the machine's state after it.
#[derive(Clone, Debug)]
pub struct Step {
    bytes: Range<usize>,
    /// The line of the clean file that this one stands for, counted from 0.
    pub origin: usize,
    pub kind: Kind,
    pub from: Vec3,
    pub to: Vec3,
    pub length_mm: f32,
    pub laid_mm: f32,
    /// How far a move turns the E axis, in the file's own unit.
    pub e_change: f64,
    pub e: f64,
    /// In the file's own coordinates, unlike `to`.
    pub position: DVec3,
    pub feed_mm_min: f64,
    pub flow_factor: f32,
    pub relative_xyz: bool,
    /// Whether the slicer's comments place the line in a skirt or a wipe tower, which are thrown away.
    pub is_waste: bool,
    /// Nozzle, bed and fan; see [`Self::setting`]. Zero while unset.
    settings: [f32; 3],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Control {
    Nozzle,
    Bed,
    Fan,
}

impl Step {
    pub fn is_printing(&self) -> bool {
        self.laid_mm > 0.0
    }

    pub fn flow(&self) -> f32 {
        self.laid_mm / self.length_mm
    }

    pub fn is_level(&self) -> bool {
        self.from.z == self.to.z
    }

    /// Whether the line moves neither the nozzle nor the filament.
    pub fn is_idle(&self) -> bool {
        self.length_mm == 0.0 && self.is_level() && self.e_change == 0.0
    }

    /// In °C, or in percent for the fan.
    pub fn setting(&self, control: Control) -> f32 {
        self.settings[control as usize]
    }
}

/// Runs lines as they are appended.
#[derive(Default)]
pub struct Recorder {
    pub machine: Machine,
    pub steps: Vec<Step>,
    bytes: Vec<u8>,
}

impl Recorder {
    pub fn with_room_for(program: &Program) -> Self {
        let room = |size: usize| size + size / 8;
        let (steps, bytes) =
            (Vec::with_capacity(room(program.steps.len())), Vec::with_capacity(room(program.bytes.len())));
        Self { machine: Machine::default(), steps, bytes }
    }

    pub fn push(&mut self, text: &[u8], ending: &[u8], origin: usize) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(text);
        self.bytes.extend_from_slice(ending);

        let e_before = self.machine.e;
        let here = self.steps.last().map_or(Vec3::ZERO, |step| step.to);
        let (mut from, mut to, mut length_mm, mut laid_mm) = (None, here, 0.0, 0.0);
        self.machine.run_line(text, &mut |event| {
            if let Event::Move(chord) = event {
                from.get_or_insert(chord.from);
                to = chord.to;
                length_mm += chord.length_mm;
                laid_mm += chord.laid_mm;
            }
        });
        let kind = match Command::parse(text).code {
            Code::G(0 | 1) => Kind::Straight,
            Code::G(2 | 3) => Kind::Arc,
            _ => Kind::Other,
        };
        let machine = &self.machine;
        let settings = match self.steps.last() {
            Some(previous) if kind != Kind::Other => previous.settings,
            _ => {
                let now = machine.settings();
                [now.nozzle_c, now.bed_c, Some(now.fan_percent)]
                    .map(|setting| setting.map_or(0.0, |set| set.value))
            }
        };
        self.steps.push(Step {
            bytes: start..start + text.len(),
            origin,
            kind,
            from: from.unwrap_or(here),
            to,
            length_mm,
            laid_mm,
            e_change: if kind == Kind::Other { 0.0 } else { machine.e - e_before },
            e: machine.e,
            position: machine.position,
            feed_mm_min: machine.feed_mm_min,
            flow_factor: machine.flow_factor(),
            relative_xyz: machine.relative_xyz,
            is_waste: names_waste(text)
                .unwrap_or_else(|| self.steps.last().is_some_and(|step| step.is_waste)),
            settings,
        });
    }

    pub fn finish(self) -> Result<Program> {
        let index = Index::build(&Snapshot::take(self.bytes.as_slice())?)?;
        ensure!(
            index.lines == self.steps.len() as u64,
            "lines that end in a bare carriage return cannot be edited"
        );
        Ok(Program { bytes: self.bytes, steps: self.steps, index })
    }
}

/// `None` unless the line is a comment that names the feature that follows.
fn names_waste(text: &[u8]) -> Option<bool> {
    let comment = text.strip_prefix(b";")?.trim_ascii_start();
    let markers: [&[u8]; 3] = [b"TYPE:", b"FEATURE:", b"feature "];
    let feature = markers.iter().find_map(|marker| comment.strip_prefix(*marker))?.to_ascii_lowercase();
    let feature = String::from_utf8_lossy(&feature);
    Some(["skirt", "tower", "pillar"].iter().any(|word| feature.contains(word)))
}

/// Lines are counted from 0 here, and from 1 in `index`.
pub struct Program {
    pub bytes: Vec<u8>,
    pub steps: Vec<Step>,
    pub index: Index,
}

impl Program {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let mut recorder = Recorder::default();
        let bytes = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes);
        for (number, line) in bytes.split_inclusive(|&byte| byte == b'\n').enumerate() {
            let ending = line.iter().rev().take_while(|byte| b"\r\n".contains(byte)).count();
            let (text, ending) = line.split_at(line.len() - ending);
            recorder.push(text, ending, number);
        }
        let program = recorder.finish()?;
        ensure!(
            !program.index.first_machine().relative_e(),
            "files whose E mode is set by a macro cannot be edited"
        );
        ensure!(
            !program.commands().any(|command| command.code == Code::G(20)),
            "files in inches cannot be edited"
        );
        Ok(program)
    }

    pub fn text(&self, line: usize) -> &[u8] {
        &self.bytes[self.steps[line].bytes.clone()]
    }

    pub fn command(&self, line: usize) -> Command<'_> {
        Command::parse(self.text(line))
    }

    /// Every command that is not a move.
    pub fn commands(&self) -> impl Iterator<Item = Command<'_>> {
        (0..self.steps.len())
            .filter(|&line| self.steps[line].kind == Kind::Other)
            .map(|line| self.command(line))
    }

    pub fn line_ending(&self) -> &'static [u8] {
        if self.bytes.get(self.steps[0].bytes.end) == Some(&b'\r') { b"\r\n" } else { b"\n" }
    }

    pub fn layer_count(&self) -> usize {
        self.index.layers.len()
    }

    pub fn layer_of(&self, line: usize) -> Option<usize> {
        self.index.layer_at(line as u64 + 1)
    }

    pub fn lines_of(&self, layer: usize) -> Range<usize> {
        let lines = &self.index.layers[layer].lines;
        *lines.start() as usize - 1..*lines.end() as usize
    }

    pub fn printing_lines(&self, layer: usize) -> impl Iterator<Item = usize> {
        self.lines_of(layer).filter(|&line| self.steps[line].is_printing())
    }
}
