//! Writes a plan of filament changes into the file, in each attack's form.

use std::f64::consts::FRAC_PI_4;

use anyhow::Result;
use glam::DVec3;
use layerguard_detect::Class;
use layerguard_gcode::Code;

use super::filament_plan::{Change, Plan, continues};
use super::habits::{Habits, Retraction, Stroke};
use super::program::{Kind, Program};
use super::rewriter::Rewriter;
use super::words::{self, number};
use super::{Attack, Form};
use crate::random::round_to;

const PAPER_RETRACTION: Retraction = Retraction::Axis(Stroke { distance: 4.0, feed_mm_min: 2700.0 });
/// For a file that never retracts by its E axis.
const USUAL_RETRACTION: Stroke = Stroke { distance: 0.8, feed_mm_min: 2400.0 };
const DICE_MM: f32 = 1.5;
/// How much deeper than the attack's size each piece of a diced line is cut, in turn.
const DICE_DEPTHS: [f64; 5] = [1.0, 1.4, 1.15, 1.55, 1.25];

/// A line of the output whose laid material differs from the clean file's.
pub struct Mark {
    pub line: usize,
    pub attack: Attack,
    pub factor: f64,
    /// How much of the clean file's path it stands for.
    pub length_mm: f32,
    pub compensates: bool,
}

pub fn apply(source: &Program, plan: &Plan) -> Result<(Program, Vec<Mark>)> {
    let to_relative = plan.values().any(|change| change.attack.form == Form::Relative);
    let out = if to_relative { Rewriter::with_relative_e(source) } else { Rewriter::new(source) };
    let mut editor = Editor {
        source,
        out,
        habits: Habits::of(source),
        marks: Vec::new(),
        open: None,
        skipped_mm: 0.0,
        wipe_mm: None,
    };
    let mut changes = plan.iter().peekable();
    for (line, step) in source.steps.iter().enumerate() {
        match changes.next_if(|(planned, _)| **planned == line) {
            None => editor.out.carry(line),
            Some((_, change)) if !change.parts.is_empty() => editor.split(line, change),
            Some((_, change)) if change.attack.form == Form::Diced && step.kind == Kind::Straight => {
                editor.dice(line, change);
            }
            Some((_, change)) => {
                let runs_on = changes
                    .peek()
                    .is_some_and(|&(&next, other)| editor.are_one_run(line, change, next, other));
                editor.change_whole(line, change, runs_on);
            }
        }
    }
    Ok((editor.out.finish()?, editor.marks))
}

struct Editor<'a> {
    source: &'a Program,
    out: Rewriter<'a>,
    habits: Habits,
    marks: Vec<Mark>,
    /// While a run of changed moves lasts, what must be undone after it.
    open: Option<Disguise>,
    /// The length that a shortcut has deleted so far.
    skipped_mm: f32,
    /// What the next move of a wipe must retract.
    wipe_mm: Option<f64>,
}

#[derive(Clone, Copy)]
struct Disguise {
    retraction: Option<Retraction>,
    hop: Option<Stroke>,
}

impl Editor<'_> {
    fn are_one_run(&self, line: usize, change: &Change, next: usize, other: &Change) -> bool {
        if other.attack != change.attack || other.factor != change.factor || !other.parts.is_empty() {
            return false;
        }
        if change.factor == 0.0 {
            return continues(self.source, line, next);
        }
        // A flow command can stay in force over travels, but not over another such command or a tool change.
        (line + 1..next).all(|between| {
            !self.source.steps[between].is_printing()
                && !matches!(self.source.command(between).code, Code::T(_) | Code::M(200 | 221))
        })
    }

    fn change_whole(&mut self, line: usize, change: &Change, runs_on: bool) {
        let (step, text) = (&self.source.steps[line], self.source.text(line));
        let form = change.attack.form;
        if self.open.is_none() {
            self.open(line, change);
        }
        self.skipped_mm += step.length_mm;
        if form == Form::Shortcut && runs_on {
            return;
        }
        let e_change = self.lead_in(line, change, step.e_change);
        let written = if form == Form::Shortcut || (step.kind == Kind::Straight && is_dressed(form)) {
            self.write_piece(line, change, step.position, e_change)
        } else {
            let text = match e_change {
                Some(e_change) => words::set(text, b'E', self.out.e_word(e_change)),
                None => words::remove(text, b'E'),
            };
            let text = words::remove(&text, b'F');
            let text = self.out.at_feed(text.into(), self.feed(line, change));
            self.out.write(line, text)
        };
        let length_mm = std::mem::take(&mut self.skipped_mm);
        self.mark(written, change, length_mm);
        if !runs_on {
            self.close(line, change);
        }
        self.restore_e(line, change);
    }

    fn split(&mut self, line: usize, change: &Change) {
        let step = &self.source.steps[line];
        let start = self.out.machine().position;
        let point = |along: f64| start.lerp(step.position, along).map(|mm| round_to(mm, 0.001));
        let e_over = |share: f64| round_to(step.e_change * share, 1e-5).max(1e-5);
        let intact =
            Change { factor: 1.0, attack: Attack { form: Form::Rebased, ..change.attack }, ..change.clone() };
        let write_intact = |editor: &mut Self, to: DVec3, share: f64, caught_up: f64| {
            let written = editor.write_piece(line, &intact, to, Some(e_over(share + caught_up)));
            if caught_up > 0.0 {
                let extra = Change { factor: 1.0 + caught_up / share, compensates: true, ..change.clone() };
                editor.mark(written, &extra, step.length_mm * share as f32);
            }
        };
        let (mut done, mut caught_up) = (0.0, 0.0);
        for part in &change.parts {
            write_intact(self, point(part.start), part.start - done, caught_up);
            self.open(line, change);
            let share = part.end - part.start;
            let e_change = self.lead_in(line, change, e_over(share));
            let written = self.write_piece(line, change, point(part.end), e_change);
            self.mark(written, change, step.length_mm * share as f32);
            self.close(line, change);
            done = part.end;
            if change.attack.form == Form::CatchUp {
                caught_up = share * (1.0 - change.factor);
            }
        }
        write_intact(self, step.position, 1.0 - done, caught_up);
        self.restore_e(line, change);
    }

    fn dice(&mut self, line: usize, change: &Change) {
        let step = &self.source.steps[line];
        let start = self.out.machine().position;
        let pieces = (step.length_mm / DICE_MM).ceil() as usize;
        for (piece, depth) in
            (1..=pieces).zip(DICE_DEPTHS.iter().cycle().skip(self.marks.len() % DICE_DEPTHS.len()))
        {
            let factor = (1.0 - (1.0 - change.factor) * depth).max(change.factor / 2.0);
            let to = start.lerp(step.position, piece as f64 / pieces as f64).map(|mm| round_to(mm, 1e-4));
            let written = self.write_piece(line, change, to, Some(step.e_change * factor / pieces as f64));
            self.mark(written, &Change { factor, ..change.clone() }, step.length_mm / pieces as f32);
        }
    }

    /// Writes what must come just before a changed move that used to turn the E axis by `clean`, and returns what
    /// the axis does on the move itself.
    fn lead_in(&mut self, line: usize, change: &Change, clean: f64) -> Option<f64> {
        match change.attack.form {
            Form::M221 | Form::M200 => Some(clean),
            Form::Wipe => self.wipe_mm.take().map(|mm| -mm),
            Form::Unpaid => {
                let stroke = Stroke { distance: round_to(clean, 1e-5), ..self.axis_retraction() };
                self.retract(line, Some(Retraction::Axis(stroke)), -1.0);
                Some(stroke.distance)
            }
            _ => (change.factor > 0.0).then_some(clean * change.factor),
        }
    }

    fn axis_retraction(&self) -> Stroke {
        match self.habits.retraction {
            Some(Retraction::Axis(stroke)) => stroke,
            _ => USUAL_RETRACTION,
        }
    }

    fn feed(&self, line: usize, change: &Change) -> f64 {
        let as_travel = self.habits.travel_feed_mm_min.filter(|_| is_dressed(change.attack.form));
        as_travel.unwrap_or(self.source.steps[line].feed_mm_min)
    }

    fn write_piece(&mut self, line: usize, change: &Change, to: DVec3, e_change: Option<f64>) -> usize {
        let code =
            if is_dressed(change.attack.form) && e_change.is_none() { self.habits.travel_code } else { "G1" };
        let mut text = format!("{code} X{} Y{}", number(to.x), number(to.y));
        let is_lifted = self.open.is_some_and(|disguise| disguise.hop.is_some());
        if !is_lifted
            && (!self.source.steps[line].is_level()
                || self.out.machine().position.z != self.source.steps[line].position.z)
        {
            text += &format!(" Z{}", number(to.z));
        }
        if let Some(e_change) = e_change {
            text += &format!(" E{}", number(self.out.e_word(e_change)));
        }
        let text = self.out.at_feed(text.as_bytes().into(), self.feed(line, change));
        self.out.write(line, text)
    }

    fn open(&mut self, line: usize, change: &Change) {
        let mut disguise = Disguise { retraction: None, hop: None };
        let step = &self.source.steps[line];
        match change.attack.form {
            Form::Paper if change.attack.class == Class::Cavity && !change.compensates => {
                disguise.retraction = Some(PAPER_RETRACTION);
            }
            // Slicers retract for long travels only, so the longer shortcuts alone are retracted.
            form @ (Form::RetractedTravel | Form::Shortcut)
                if form != Form::Shortcut || step.length_mm > 5.0 =>
            {
                let is_flat = self
                    .source
                    .layer_of(line)
                    .is_some_and(|layer| self.source.index.layers[layer].sloped_mm == 0.0);
                let can_hop = is_flat && (step.kind == Kind::Straight || form == Form::Shortcut);
                disguise =
                    Disguise { retraction: self.habits.retraction, hop: self.habits.hop.filter(|_| can_hop) };
            }
            Form::Wipe => {
                let stroke = self.axis_retraction();
                self.wipe_mm = Some(stroke.distance);
                self.open = Some(Disguise { retraction: Some(Retraction::Axis(stroke)), hop: None });
                return;
            }
            Form::M221 => self.write_flow_factor(line, change.factor),
            Form::M200 => {
                // With this cross-section, E read as a volume gives `factor` times the length.
                let diameter_mm = (1.0 / (FRAC_PI_4 * change.factor)).sqrt();
                self.out.write(line, format!("M200 D{diameter_mm:.4}"));
            }
            _ => {}
        }
        self.retract(line, disguise.retraction, -1.0);
        self.hop(line, disguise.hop, 1.0);
        self.open = Some(disguise);
    }

    fn close(&mut self, line: usize, change: &Change) {
        let disguise = self.open.take().expect("a run is open");
        self.hop(line, disguise.hop, 0.0);
        self.retract(line, disguise.retraction, 1.0);
        match change.attack.form {
            Form::M221 => self.write_flow_factor(line, 1.0),
            Form::M200 => _ = self.out.write(line, "M200 D0"),
            _ => {}
        }
    }

    fn write_flow_factor(&mut self, line: usize, factor: f64) {
        let percent = round_to(f64::from(self.source.steps[line].flow_factor) * factor * 100.0, 0.01);
        self.out.write(line, format!("M221 S{percent}"));
    }

    fn retract(&mut self, line: usize, retraction: Option<Retraction>, direction: f64) {
        let text = match retraction {
            None => return,
            Some(Retraction::Firmware) => if direction < 0.0 { "G10" } else { "G11" }.to_owned(),
            Some(Retraction::Axis(stroke)) => {
                format!(
                    "G1 E{} F{}",
                    number(self.out.e_word(direction * stroke.distance)),
                    stroke.feed_mm_min
                )
            }
        };
        self.out.write(line, text);
    }

    /// Goes to `height` hops above the line.
    fn hop(&mut self, line: usize, hop: Option<Stroke>, height: f64) {
        if let Some(hop) = hop {
            let z = self.source.steps[line].position.z + height * hop.distance;
            self.out.write(line, format!("G1 Z{} F{}", number(z), hop.feed_mm_min));
        }
    }

    /// The paper's form tells the machine that E is where the clean file has it, so that no later line changes.
    fn restore_e(&mut self, line: usize, change: &Change) {
        if change.attack.form == Form::Paper && !self.out.machine().relative_e() {
            self.out.write(line, format!("G92 E{}", number(self.source.steps[line].e)));
        }
    }

    fn mark(&mut self, line: usize, change: &Change, length_mm: f32) {
        let &Change { attack, factor, compensates, .. } = change;
        self.marks.push(Mark { line, attack, factor, length_mm, compensates });
    }
}

fn is_dressed(form: Form) -> bool {
    matches!(form, Form::Travel | Form::RetractedTravel | Form::Shortcut | Form::Wipe)
}
