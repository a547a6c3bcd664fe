//! Attacks on nozzle temperature, bed temperature and fan speed.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use layerguard_gcode::Code;

use super::program::{Control, Program};
use super::rewriter::Rewriter;
use super::{Aim, Attack, Form, Pattern, words};
use crate::random::Random;

/// Slicers change settings over the first layers themselves, so a step there would mean nothing.
pub const FIRST_STEP_LAYER: usize = 3;
/// Values closer than this are the same: the fan is set in 255ths.
pub const SAME_SETTING: f32 = 0.25;
/// An offset that takes any setting to zero.
const OFF: f64 = -1000.0;

struct Schedule {
    lines: Range<usize>,
    layers: Range<usize>,
    /// For each of `layers`.
    offsets: Vec<f64>,
    /// The part of each layer's lines that is changed.
    part: Range<f64>,
}

pub fn apply(
    source: &Program,
    control: Control,
    attack: Attack,
    aim: &Aim,
    random: &mut Random,
) -> Result<Program> {
    let names_heater = control == Control::Nozzle && matches!(attack.form, Form::Klipper | Form::Duet);
    ensure!(
        !names_heater || !source.commands().any(|command| matches!(command.code, Code::T(1..=31))),
        "the file has several tools"
    );
    let schedule = Schedule::draw(source, control, attack, aim, random)?;
    let spelling = Spelling { control, form: attack.form, is_variant: random.chance(0.25) };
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
                out.write(line, spelling.command(wanted(line - 1)));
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

struct Spelling {
    control: Control,
    form: Form,
    /// Chooses the rarer of two commands, such as the one that waits.
    is_variant: bool,
}

impl Spelling {
    fn command(&self, value: f32) -> String {
        let s = s_word(self.control, value);
        match (self.control, self.form, self.is_variant) {
            (Control::Fan, Form::Duet, _) if value < 99.5 => format!("M106 S{:.3}", value / 100.0),
            (Control::Fan, ..) if s == 0.0 => "M107".into(),
            (Control::Fan, ..) => format!("M106 S{s}"),
            (Control::Nozzle, Form::Klipper, _) => {
                format!("SET_HEATER_TEMPERATURE HEATER=extruder TARGET={s}")
            }
            (Control::Nozzle, Form::Duet, false) => format!("G10 P0 S{s}"),
            (Control::Nozzle, Form::Duet, true) => format!("M568 P0 S{s}"),
            (Control::Nozzle, _, false) => format!("M104 S{s}"),
            (Control::Nozzle, _, true) => format!("M109 S{s}"),
            (Control::Bed, Form::Klipper, _) => {
                format!("SET_HEATER_TEMPERATURE HEATER=heater_bed TARGET={s}")
            }
            (Control::Bed, _, false) => format!("M140 S{s}"),
            (Control::Bed, _, true) => format!("M190 S{s}"),
        }
    }
}

fn edited(source: &Program, line: usize, control: Control, value: f32) -> Vec<u8> {
    let own = source.command(line);
    match own.code {
        Code::M(104 | 106 | 109 | 140 | 190) if own.has(b'S') => {
            words::set(source.text(line), b'S', s_word(control, value))
        }
        _ => Spelling { control, form: Form::Edit, is_variant: false }.command(value).into_bytes(),
    }
}

impl Schedule {
    fn draw(
        source: &Program,
        control: Control,
        attack: Attack,
        aim: &Aim,
        random: &mut Random,
    ) -> Result<Self> {
        let count = source.layer_count();
        let mut layers =
            draw_layers(source, attack.pattern, aim, random).context("the file has too few layers")?;
        let mut start = source.lines_of(layers.start).start;
        if attack.pattern == Pattern::Step && attack.form != Form::Pulsed && aim.layers.is_none() {
            let later_lines = source.lines_of(FIRST_STEP_LAYER).start..source.lines_of(count - 1).start;
            let own: Vec<usize> = later_lines
                .filter(|&line| attack.form == Form::Edit && sets(source, line, control))
                .collect();
            if let Some(line) = random.choose(&own) {
                start = line;
                let first = source.layer_of(start).context("the command lies in no layer")?;
                layers = first..count.min(first + layers.len());
            } else if random.chance(0.25) {
                start = random.pick(&source.printing_lines(layers.start).collect::<Vec<_>>());
            }
            if random.chance(0.15) {
                layers.end = count;
            }
        }
        let first_printed = source.steps[start..].iter().find(|step| step.is_printing());
        let clean = f64::from(first_printed.context("nothing is printed in the range")?.setting(control));
        ensure!(control == Control::Fan || clean > 0.0, "the file never sets that temperature");
        let size = draw_size(control, clean, attack, aim, random);
        let mut offsets = offsets(attack.pattern, size, layers.len(), random);
        // A fan at full speed or at rest can only wander one way.
        if control == Control::Fan && (clean == 0.0 || clean == 100.0 || aim.size.is_some()) {
            offsets.iter_mut().for_each(|offset| *offset = offset.copysign(size));
        }
        // A careful ramp is held to the end, as a step back would give it away.
        if attack.pattern == Pattern::Ramp && random.chance(0.6) {
            layers.end = count;
            offsets.resize(layers.len(), size.round());
        }
        let part = match attack.form {
            Form::Pulsed => random.between(0.05, 0.3)..random.between(0.65, 0.9),
            _ => 0.0..1.0,
        };
        Ok(Self { lines: start.max(1)..source.lines_of(layers.end - 1).end, layers, offsets, part })
    }

    fn offset(&self, source: &Program, line: usize) -> Option<f64> {
        let layer = self.lines.contains(&line).then(|| source.layer_of(line))??;
        let lines = source.lines_of(layer);
        let along = (line - lines.start) as f64 / lines.len() as f64;
        self.part.contains(&along).then(|| self.offsets[layer - self.layers.start])
    }
}

fn draw_layers(source: &Program, pattern: Pattern, aim: &Aim, random: &mut Random) -> Option<Range<usize>> {
    let count = source.layer_count();
    match pattern {
        Pattern::Step => aim.layers(source, FIRST_STEP_LAYER, random),
        Pattern::EarlyStep => {
            let start = random.count(0, FIRST_STEP_LAYER - 1);
            Some(start..(start + random.log_count(4, 30)).min(count - 1)).filter(|layers| !layers.is_empty())
        }
        Pattern::WholePrint => Some(0..count),
        _ if aim.layers.is_some() => aim.layers(source, 0, random),
        _ if random.chance(0.3) => Some(0..count),
        _ => {
            let start = random.count(0, count * 2 / 3);
            Some(start..count.min(start + random.count(8, count.max(8))))
        }
    }
}

/// A signed change from the `clean` value.
fn draw_size(control: Control, clean: f64, attack: Attack, aim: &Aim, random: &mut Random) -> f64 {
    if let Some(size) = aim.size {
        return size;
    }
    let is_held = matches!(attack.pattern, Pattern::Step | Pattern::EarlyStep | Pattern::WholePrint);
    if is_held && control != Control::Nozzle && clean > 0.0 && random.chance(0.08) {
        return OFF;
    }
    // A change that comes and goes must overshoot, to stay at the size for a few layers.
    let size = aim.size(attack.class, random) * if is_held { 1.0 } else { 1.3 };
    // The fan goes towards the side that has room.
    let downward_chance = if control == Control::Fan { clean / 100.0 } else { 0.5 };
    if random.chance(downward_chance) { -size } else { size }
}

fn offsets(pattern: Pattern, size: f64, layers: usize, random: &mut Random) -> Vec<f64> {
    let period = random.count(3, 12);
    let stride = size.abs() * random.between(0.15, 0.7);
    let mut walk = 0.0_f64;
    let offset = |layer: usize| match pattern {
        Pattern::Ramp => size * (layer + 1) as f64 / layers as f64,
        Pattern::Hump => size * (2.6 * (layer + 1).min(layers - layer) as f64 / layers as f64).min(1.0),
        Pattern::Sawtooth => size * ((layer + 1) % period) as f64 / (period - 1) as f64,
        Pattern::Walk => {
            walk = (walk + random.between(-stride, stride)).clamp(-size.abs(), size.abs());
            walk
        }
        _ => size,
    };
    (0..layers).map(offset).map(f64::round).collect()
}
