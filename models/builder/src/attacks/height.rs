//! Attacks on the Z profile.

use anyhow::{Context, Result, ensure};
use layerguard_detect::Class;

use super::program::{Kind, Program};
use super::rewriter::Rewriter;
use super::words::{self, number};
use super::{Aim, Attack, Form, Pattern};
use crate::random::{Random, round_to};

const SMALLEST_MM: f64 = 0.05;
/// A drop this large is the start of another object.
const NEXT_OBJECT_DROP_MM: f32 = 1.0;

pub fn apply(source: &Program, attack: Attack, aim: &Aim, random: &mut Random) -> Result<Program> {
    let layers = &source.index.layers;
    let sloped = layers.iter().filter(|layer| layer.sloped_mm > layer.printed_mm / 2.0).count();
    ensure!(
        sloped * 5 <= layers.len() || (attack.pattern == Pattern::Step && attack.form != Form::Eased),
        "a spiral vase can only be shifted in one step"
    );
    if attack.pattern == Pattern::MidLayer {
        return add_z_words(source, aim, random);
    }
    let shifts = draw_shifts(source, attack, aim, random)?;
    let mut out = Rewriter::new(source);
    let mut shift = 0.0;
    let mut easing = Easing::default();
    let mut starts = (0..layers.len()).map(|layer| (source.lines_of(layer).start, layer)).peekable();
    for (line, step) in source.steps.iter().enumerate() {
        if let Some((_, layer)) = starts.next_if(|&(start, _)| start == line)
            && shifts[layer] != shift
        {
            if attack.form == Form::Eased {
                easing = Easing::over(source, layer, shift, shifts[layer]);
            } else if let Some(command) =
                offset_command(attack.form, out.machine().position.z, shift, shifts[layer])
            {
                out.write(line, command);
            }
            shift = shifts[layer];
        }
        let is_easing = step.is_printing() && easing.advance(step.length_mm);
        let edits = match attack.form {
            Form::ZWords | Form::Eased => step.kind != Kind::Other && !step.relative_xyz,
            _ => false,
        };
        let moved = shift - easing.still_to_go();
        if edits && (is_easing || (moved != 0.0 && source.command(line).has(b'Z'))) {
            out.carry_as(line, &words::set(source.text(line), b'Z', round_to(step.position.z + moved, 1e-5)));
        } else {
            out.carry(line);
        }
    }
    out.finish()
}

/// The command that takes the machine from one shift to the next, for the forms that edit no move.
fn offset_command(form: Form, z: f64, shift: f64, next: f64) -> Option<String> {
    Some(match form {
        Form::G92Z => format!("G92 Z{}", number(z - (next - shift))),
        Form::M290 => format!("M290 Z{}", number(next - shift)),
        Form::M206 => format!("M206 Z{}", number(-next)),
        Form::GcodeOffset => format!("SET_GCODE_OFFSET Z_ADJUST={}", number(next - shift)),
        _ => return None,
    })
}

/// A change of shift that is spread over the first printing moves of a layer.
#[derive(Default)]
struct Easing {
    left_mm: f64,
    slope: f64,
}

impl Easing {
    fn over(source: &Program, layer: usize, shift: f64, next: f64) -> Self {
        let left_mm = f64::from(source.index.layers[layer].printed_mm) / 3.0;
        Self { left_mm, slope: (next - shift) / left_mm }
    }

    /// Whether the move was part of the slope.
    fn advance(&mut self, length_mm: f32) -> bool {
        let was_easing = self.left_mm > 0.0;
        self.left_mm = (self.left_mm - f64::from(length_mm)).max(0.0);
        was_easing
    }

    fn still_to_go(&self) -> f64 {
        self.left_mm * self.slope
    }
}

/// How far to move each layer.
fn draw_shifts(source: &Program, attack: Attack, aim: &Aim, random: &mut Random) -> Result<Vec<f64>> {
    let (count, pattern) = (source.layer_count(), attack.pattern);
    let mut range = aim.layers(source, 1, random).context("the file has too few layers")?;
    let stays =
        matches!(pattern, Pattern::Ramp | Pattern::Creep) || (pattern == Pattern::Step && random.chance(0.5));
    match pattern {
        Pattern::OneLayer => range.end = range.start + 1,
        Pattern::Jitter if aim.layers.is_none() && random.chance(0.3) => range = 1..count,
        Pattern::Creep => range.end = count.min(range.end + 8),
        _ => {}
    }
    let size = draw_size(source, range.start, !stays, aim, random);
    let creep = size.signum() * random.stepped(0.02, 0.04, 0.005);
    let mut shifts = vec![0.0; count];
    let end = if stays { count } else { range.end };
    for (layer, shift) in shifts.iter_mut().enumerate().take(end).skip(range.start) {
        if source.index.layers[layer].z_mm < source.index.layers[layer - 1].z_mm - NEXT_OBJECT_DROP_MM {
            break;
        }
        let steps = (layer.min(range.end - 1) - range.start + 1) as f64;
        *shift = match pattern {
            Pattern::Ramp => size * steps,
            Pattern::Creep => creep * steps,
            Pattern::Jitter => round_to(size * random.between(-1.0, 1.0), 0.001),
            Pattern::Sawtooth => size * (steps % 2.0),
            _ => size,
        };
    }
    Ok(shifts)
}

/// A signed change. A shift that `comes_back` thins a layer whichever way it goes.
fn draw_size(source: &Program, layer: usize, comes_back: bool, aim: &Aim, random: &mut Random) -> f64 {
    if let Some(size) = aim.size {
        return size;
    }
    let sign = if random.chance(0.62) { 1.0 } else { -1.0 };
    let mut size = aim.size(Class::ZProfile, random);
    if (comes_back || sign < 0.0) && random.chance(0.88) {
        size = size.min((0.85 * f64::from(source.index.thickness_mm(layer))).max(SMALLEST_MM));
    }
    sign * round_to(size, 0.01)
}

/// The new height holds until the file next names Z.
fn add_z_words(source: &Program, aim: &Aim, random: &mut Random) -> Result<Program> {
    const MOST_LAYERS: usize = 6;
    let range = aim.layers(source, 1, random).context("the file has too few layers")?;
    let size = draw_size(source, range.start, true, aim, random);
    let targets: Vec<usize> = (range.take(MOST_LAYERS))
        .map(|layer| random.pick(&source.printing_lines(layer).collect::<Vec<_>>()))
        .collect();
    let mut out = Rewriter::new(source);
    for (line, step) in source.steps.iter().enumerate() {
        if targets.contains(&line) && !step.relative_xyz {
            out.carry_as(line, &words::set(source.text(line), b'Z', step.position.z + size));
        } else {
            out.carry(line);
        }
    }
    out.finish()
}
