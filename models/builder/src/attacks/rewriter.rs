//! Copies a program line by line while an attack adds to it.

use std::borrow::Cow;

use anyhow::Result;
use layerguard_gcode::{Code, Machine};

use super::program::{Control, Kind, Program, Recorder};
use super::words;

pub struct Rewriter<'a> {
    source: &'a Program,
    output: Recorder,
    ending: &'static [u8],
    makes_e_relative: bool,
}

impl<'a> Rewriter<'a> {
    pub fn new(source: &'a Program) -> Self {
        Self {
            source,
            output: Recorder::with_room_for(source),
            ending: source.line_ending(),
            makes_e_relative: false,
        }
    }

    /// Converts the whole file to relative E on the way.
    pub fn with_relative_e(source: &'a Program) -> Self {
        let mut rewriter = Self { makes_e_relative: true, ..Self::new(source) };
        rewriter.write(0, "M83");
        rewriter
    }

    /// The machine as the output so far leaves it.
    pub fn machine(&self) -> &Machine {
        &self.output.machine
    }

    pub fn setting(&self, control: Control) -> f32 {
        self.output.steps.last().map_or(0.0, |step| step.setting(control))
    }

    /// Writes `text` on behalf of the source's `line`, and returns its place in the output.
    pub fn write(&mut self, line: usize, text: impl AsRef<[u8]>) -> usize {
        self.output.push(text.as_ref(), self.ending, self.source.steps[line].origin);
        self.output.steps.len() - 1
    }

    /// The E word that turns the axis by `change` from where it stands.
    pub fn e_word(&self, change: f64) -> f64 {
        if self.machine().relative_e() { change } else { self.machine().e + change }
    }

    /// Adds an F word to a move if the machine is not at that feed rate.
    pub fn at_feed<'t>(&self, text: Cow<'t, [u8]>, feed_mm_min: f64) -> Cow<'t, [u8]> {
        if self.machine().feed_mm_min == feed_mm_min {
            text
        } else {
            words::set(&text, b'F', feed_mm_min).into()
        }
    }

    /// Copies a line so that it does what it did, whatever was written before it.
    pub fn carry(&mut self, line: usize) {
        self.carry_as(line, self.source.text(line));
    }

    /// Like [`Self::carry`], for a respelling of the line.
    pub fn carry_as(&mut self, line: usize, text: &[u8]) {
        let step = &self.source.steps[line];
        if step.kind == Kind::Other {
            let code = self.makes_e_relative.then(|| self.source.command(line).code);
            if code != Some(Code::M(82)) {
                self.write(line, text);
            }
            // On Marlin, G90 makes E absolute too.
            if let Some(Code::M(82) | Code::G(90)) = code {
                self.write(line, "M83");
            }
            return;
        }
        let mut text = Cow::Borrowed(text);
        let e_is_off =
            !self.machine().relative_e() && (self.machine().e + step.e_change - step.e).abs() > 1e-7;
        if (e_is_off || self.makes_e_relative)
            && (step.e_change != 0.0 || self.source.command(line).has(b'E'))
        {
            text = words::set(&text, b'E', self.e_word(step.e_change)).into();
        }
        if self.machine().feed_mm_min != step.feed_mm_min && !self.source.command(line).has(b'F') {
            text = self.at_feed(text, step.feed_mm_min);
        }
        self.write(line, text);
    }

    pub fn finish(self) -> Result<Program> {
        self.output.finish()
    }
}
