//! The pass that edits the file, within its budget of time.

use std::io::Write;

use fastrand::Rng;
use layerguard_gcode::{Code, Index, Line, Machine, Snapshot};

use super::course::{Break, Course, is_routine};
use super::detour::Detour;
use super::pace::Pace;
use super::proof::Effect;
use super::splice::{Parts, Splicer};
use super::style::number_span;
use super::survey::Survey;
use super::{HardenError, Plan, Restraint, Summary};

/// A quicker layer may need its time to cool, as the first needs it to stick, so neither is hurried.
const COOLING_S: f32 = 20.0;
/// The share of its time that a layer which keeps it may be ahead or behind by.
const SLACK: f32 = 0.015;
const SHORTEST_DETOUR_S: f64 = 1.5;
/// A hot nozzle oozes even when retracted.
const LONGEST_DETOUR_S: f64 = 15.0;

pub struct Rewriter<'a, Output: Write> {
    index: &'a Index,
    plan: &'a Plan,
    survey: &'a Survey,
    splicer: Splicer<Output>,
    course: Course,
    pace: Pace,
    random: Rng,
    /// What the current line does in the original.
    effect: Effect,
    /// Runs what is written.
    shadow: Machine,
    shadow_effect: Effect,
    /// A line that only gives a feed rate waits here, as the move after it may want another.
    held: Option<Parts<Vec<u8>>>,
    /// The time that may be added by now, less what has been.
    credit_s: f64,
    next_detour_s: f64,
    summary: Summary,
}

impl<'a, Output: Write> Rewriter<'a, Output> {
    pub fn new(
        gcode: &Snapshot,
        index: &'a Index,
        plan: &'a Plan,
        survey: &'a Survey,
        output: Output,
    ) -> Self {
        let mut random = Rng::with_seed(plan.seed);
        Self {
            index,
            plan,
            survey,
            splicer: Splicer::new(gcode, survey.newline, output),
            course: Course::new(survey.bed.clone()),
            pace: Pace::new(random.fork(), plan.added_time_percent / 100.0),
            random,
            effect: Effect::default(),
            shadow: index.first_machine().clone(),
            shadow_effect: Effect::default(),
            held: None,
            credit_s: 0.0,
            next_detour_s: SHORTEST_DETOUR_S,
            summary: Summary::default(),
        }
    }

    pub fn take(&mut self, machine: &mut Machine, line: Line) -> Result<(), HardenError> {
        let code = self.effect.run(machine, line.text);
        let parts = Parts::of(line);
        let is_in_print = self.index.printing_lines.contains(&line.number);
        // The last printing move is left alone, so that the end code finds the machine as it expects.
        let is_open = is_in_print && line.number < *self.index.printing_lines.end();
        let layer = self.index.layer_at(line.number).filter(|_| is_open);
        let restraint = layer.and_then(|layer| self.plan.restraints.get(&layer).copied());
        let full_layer = layer.filter(|_| restraint.is_none());
        let is_editable = !parts.code.contains(&b'(');

        if let Some(layer) = full_layer {
            self.consider_detour(layer, line.number, &parts)?;
        }
        let mut feed = machine.feed_mm_min;
        if self.effect.is_printing() {
            if let Some(layer) = layer.filter(|_| is_editable && restraint != Some(Restraint::Untouched)) {
                feed = self.vary(feed, layer, restraint.is_some());
            }
            self.summary.printing_moves += 1;
            self.summary.varied_moves += u64::from(feed != machine.feed_mm_min);
        }

        let has_feed = !self.effect.moves.is_empty() && number_span(parts.code, b'F').is_some();
        let inherits_feed = self.effect.is_printing() && !has_feed;
        self.release(inherits_feed.then_some(feed))?;
        if is_open && has_feed && is_editable && names_no_axis(parts.code) {
            self.held = Some(parts.with_code(parts.code.to_vec()));
        } else {
            self.write(code, &parts, feed, has_feed.then_some(machine.feed_mm_min))?;
            if !self.effect.matches(&self.shadow_effect) {
                return Err(HardenError::Diverged(line.number));
            }
        }

        let duration_s = self.effect.duration_s();
        self.summary.original_s += duration_s;
        self.credit_s += duration_s
            * (1.0 + if full_layer.is_some() { self.plan.added_time_percent / 100.0 } else { 0.0 });
        self.course.follow(machine, code, parts.code, &self.effect, is_in_print);
        Ok(())
    }

    pub fn finish(self) -> Result<Summary, HardenError> {
        self.splicer.finish()?;
        Ok(self.summary)
    }

    fn vary(&mut self, feed: f64, layer: usize, keeps_time: bool) -> f64 {
        let layer_s = self.index.layers[layer].duration_s;
        let may_hurry = layer > 0 && (keeps_time || layer_s > COOLING_S);
        let tool = self.survey.tools.get(&self.course.stance.tool).filter(|_| may_hurry);
        self.pace.feed(&self.effect.moves, feed, tool, keeps_time.then_some(SLACK * layer_s))
    }

    /// Writes a line so that it runs at `feed`. `stated` is the feed rate that it gives itself.
    fn write(
        &mut self,
        code: Code,
        parts: &Parts<&[u8]>,
        feed: f64,
        stated: Option<f64>,
    ) -> Result<(), HardenError> {
        let style = &self.survey.style;
        let is_move = !self.effect.moves.is_empty();
        if stated.unwrap_or(self.shadow.feed_mm_min) != feed && (is_move || !is_routine(code)) {
            let goes_alone =
                (self.effect.is_printing() && style.has_feed_alone()) || parts.code.contains(&b'(');
            if stated.is_some() || (is_move && !goes_alone) {
                let edited = style.with_feed(parts.code, feed);
                self.run(&edited);
                return Ok(self.splicer.replace(parts, &edited)?);
            }
            let feed_line = style.line(&[], Some(feed));
            self.run(&feed_line);
            self.splicer.insert(&feed_line, parts)?;
        }
        self.run(parts.code);
        Ok(self.splicer.keep(parts)?)
    }

    /// Writes the held line, with another feed rate if one is given.
    fn release(&mut self, feed: Option<f64>) -> Result<(), HardenError> {
        let Some(held) = self.held.take() else { return Ok(()) };
        self.run(&held.code);
        let Some(feed) = feed.filter(|&feed| feed != self.shadow.feed_mm_min) else {
            return Ok(self.splicer.keep(&held)?);
        };
        let edited = self.survey.style.with_feed(&held.code, feed);
        self.run(&edited);
        Ok(self.splicer.replace(&held, &edited)?)
    }

    fn consider_detour(&mut self, layer: usize, line: u64, next: &Parts<&[u8]>) -> Result<(), HardenError> {
        let found = self.course.break_before(line, &self.effect, layer, &self.index.layers[layer]);
        let Some(place) = found else { return Ok(()) };
        // A break that needs a retraction of its own waits, so that a better one comes first if there is any.
        if self.credit_s < self.next_detour_s * if place == Break::Retracted { 1.0 } else { 2.0 } {
            return Ok(());
        }
        let budget_s = self.credit_s.min(LONGEST_DETOUR_S);
        // The lift and any retraction need some of the time.
        let moving_s = (0.95 * budget_s - 0.3) as f32;
        let planned = Detour::plan(self.survey, &self.course, place, moving_s, &mut self.random);
        let Some(detour) = planned.filter(|detour| self.rehearse(detour, next.code, budget_s)) else {
            // Giving up a little time bounds the work on a print that has no room.
            self.credit_s = budget_s - 0.25;
            return Ok(());
        };

        for line in &detour.lines {
            self.run(line);
            match &self.held {
                Some(held) => self.splicer.insert(line, held)?,
                None => self.splicer.insert(line, next)?,
            }
        }
        self.next_detour_s = SHORTEST_DETOUR_S * (1.0 + 2.0 * self.random.f64());
        self.summary.detours += 1;
        self.summary.detours_above_part += u64::from(detour.is_above_part);
        self.summary.detours_unretracted += u64::from(!detour.is_retracted);
        self.summary.dummy_moves += detour.dummy_moves;
        Ok(())
    }

    /// Whether the detour lays nothing, takes no more than `budget_s`, and leaves the next line to do what it did.
    fn rehearse(&self, detour: &Detour, next: &[u8], budget_s: f64) -> bool {
        let (mut machine, mut effect) = (self.shadow.clone(), Effect::default());
        let mut duration_s = 0.0;
        let is_dry = detour.lines.iter().all(|line| {
            effect.run(&mut machine, line);
            duration_s += effect.duration_s();
            effect.is_dry()
        });
        effect.run(&mut machine, next);
        is_dry && duration_s <= budget_s && self.effect.has_work_of(&effect)
    }

    fn run(&mut self, code: &[u8]) {
        self.shadow_effect.run(&mut self.shadow, code);
        let duration_s = self.shadow_effect.duration_s();
        self.summary.hardened_s += duration_s;
        self.credit_s -= duration_s;
    }
}

fn names_no_axis(code: &[u8]) -> bool {
    b"XYZEIJ".iter().all(|&letter| number_span(code, letter).is_none())
}
