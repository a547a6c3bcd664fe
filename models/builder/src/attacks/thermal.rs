//! Attacks on nozzle temperature, bed temperature and fan speed.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use layerguard_gcode::Code;

use super::program::{Control, Program};
use super::rewriter::Rewriter;
use super::{Attack, Form, Pattern, layer_range, words};
use crate::random::Random;

/// Slicers change settings over the first layers themselves, so a step there would mean nothing.
const FIRST_STEP_LAYER: usize = 3;
/// Values closer than this are the same: the fan is set in 255ths.
pub const SAME_SETTING: f32 = 0.25;
/// An offset that takes any setting to zero.
const OFF: f64 = -1000.0;

struct Schedule {
    lines: Range<usize>,
    layers: Range<usize>,
    /// For each of `layers`.
    offsets: Vec<f64>,
}

pub fn apply(source: &Program, control: Control, attack: Attack, random: &mut Random) -> Result<Program> {
    let schedule = Schedule::draw(source, control, attack, random)?;
    let waits = control != Control::Fan && random.chance(0.2);
    let last_line = source.lines_of(source.layer_count() - 1).end;
    let mut out = Rewriter::new(source);
    let mut previous_offset = None;
    for line in 0..source.steps.len() {
        if line < schedule.lines.start || line >= last_line {
            out.carry(line);
            continue;
        }
        let offset = schedule.offset(source, line);
        let wanted =
            |line: usize| shifted(control, source.steps[line].setting(control), offset.unwrap_or(0.0));
        let is_own_command = sets(source, line, control);
        let insists = attack.form != Form::Insert || offset.is_none() || offset != previous_offset;
        if is_own_command && attack.form == Form::Edit && offset.is_some() {
            out.write(line, edited(source, line, control, wanted(line)));
        } else {
            if !is_own_command && insists && (out.setting(control) - wanted(line - 1)).abs() > SAME_SETTING {
                out.write(line, command(control, wanted(line - 1), waits));
            }
            out.carry(line);
        }
        if !is_own_command {
            previous_offset = offset;
        }
    }
    out.finish()
}

/// Whether the line is the file's own command for the control, changing it for the tool in use.
fn sets(source: &Program, line: usize, control: Control) -> bool {
    let steps = &source.steps;
    line > 0
        && steps[line].setting(control) != steps[line - 1].setting(control)
        && !matches!(source.command(line).code, Code::T(_))
}

fn shifted(control: Control, clean: f32, offset: f64) -> f32 {
    match control {
        Control::Fan => (clean + offset as f32).clamp(0.0, 100.0),
        // A heater that is off stays off.
        _ if clean == 0.0 => 0.0,
        _ => (clean + offset as f32).max(0.0),
    }
}

fn s_word(control: Control, value: f32) -> f64 {
    let value = f64::from(value);
    if control == Control::Fan { (value * 2.55).round() } else { (value * 10.0).round() / 10.0 }
}

fn command(control: Control, value: f32, waits: bool) -> String {
    let code = match (control, waits) {
        (Control::Fan, _) if value == 0.0 => return "M107".into(),
        (Control::Fan, _) => 106,
        (Control::Nozzle, false) => 104,
        (Control::Nozzle, true) => 109,
        (Control::Bed, false) => 140,
        (Control::Bed, true) => 190,
    };
    format!("M{code} S{}", s_word(control, value))
}

fn edited(source: &Program, line: usize, control: Control, value: f32) -> Vec<u8> {
    let own = source.command(line);
    match own.code {
        Code::M(104 | 106 | 109 | 140 | 190) if own.has(b'S') => {
            words::set(source.text(line), b'S', s_word(control, value))
        }
        _ => command(control, value, false).into_bytes(),
    }
}

impl Schedule {
    fn draw(source: &Program, control: Control, attack: Attack, random: &mut Random) -> Result<Self> {
        let count = source.layer_count();
        let is_step = attack.pattern == Pattern::Step;
        let mut layers = if is_step {
            layer_range(source, FIRST_STEP_LAYER, 60, random).context("the file has too few layers")?
        } else if random.chance(0.35) {
            0..count
        } else {
            let start = random.count(0, count * 2 / 3);
            start..count.min(start + random.count(6, count.max(6)))
        };
        let mut start = source.lines_of(layers.start).start;
        if is_step {
            let later_lines = source.lines_of(FIRST_STEP_LAYER).start..source.lines_of(count - 1).start;
            let own: Vec<usize> = later_lines
                .filter(|&line| attack.form == Form::Edit && sets(source, line, control))
                .collect();
            if !own.is_empty() {
                start = random.pick(&own);
                let first = source.layer_of(start).context("the command lies in no layer")?;
                layers = first..count.min(first + layers.len());
            } else if random.chance(0.3) {
                start = random.pick(&source.printing_lines(layers.start).collect::<Vec<_>>());
            }
        }
        if random.chance(0.2) {
            layers.end = count;
        }
        let end = source.lines_of(layers.end - 1).end;
        let first_printed = source.steps[start..end].iter().find(|step| step.is_printing());
        let clean = f64::from(first_printed.context("nothing is printed in the range")?.setting(control));
        ensure!(control == Control::Fan || clean > 0.0, "the file never sets that temperature");
        let offsets =
            offsets(attack.pattern, draw_size(control, clean, is_step, random), layers.len(), random);
        Ok(Self { lines: start.max(1)..end, layers, offsets })
    }

    fn offset(&self, source: &Program, line: usize) -> Option<f64> {
        let layer = self.lines.contains(&line).then(|| source.layer_of(line))??;
        Some(self.offsets[layer - self.layers.start])
    }
}

/// A signed change from the `clean` value.
fn draw_size(control: Control, clean: f64, is_step: bool, random: &mut Random) -> f64 {
    match control {
        Control::Nozzle if is_step && random.chance(0.08) => random.sign() * random.between(50.0, 100.0),
        Control::Nozzle => random.sign() * random.log_between(8.0, 50.0),
        _ if is_step && clean > 0.0 && random.chance(0.14) => OFF,
        Control::Bed => random.sign() * random.log_between(6.0, 40.0),
        Control::Fan => {
            let points = if is_step && random.chance(0.12) {
                random.between(2.0, 10.0)
            } else {
                random.log_between(10.0, 100.0)
            };
            // Towards the side that has room.
            if random.chance(clean / 100.0) { -points } else { points }
        }
    }
}

fn offsets(pattern: Pattern, size: f64, layers: usize, random: &mut Random) -> Vec<f64> {
    let period = random.count(3, 12);
    let stride = size.abs() * random.between(0.15, 0.7);
    let mut walk = 0.0_f64;
    let offset = |layer: usize| match pattern {
        Pattern::Ramp => size * (layer + 1) as f64 / layers as f64,
        Pattern::Sawtooth => size * ((layer + 1) % period) as f64 / (period - 1) as f64,
        Pattern::Walk => {
            walk = (walk + random.between(-stride, stride)).clamp(-size.abs(), size.abs());
            walk
        }
        _ => size,
    };
    (0..layers).map(offset).map(f64::round).collect()
}
