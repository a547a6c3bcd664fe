//! Attacks on the Z profile.

use anyhow::{Context, Result, ensure};

use super::program::{Kind, Program};
use super::rewriter::Rewriter;
use super::{Attack, Form, Pattern, layer_range, words};
use crate::random::{Random, round_to};

const SMALLEST_MM: f64 = 0.05;
/// A drop this large is the start of another object.
const NEXT_OBJECT_DROP_MM: f32 = 1.0;

pub fn apply(source: &Program, attack: Attack, random: &mut Random) -> Result<Program> {
    let layers = &source.index.layers;
    let sloped = layers.iter().filter(|layer| layer.sloped_mm > layer.printed_mm / 2.0).count();
    ensure!(sloped * 5 <= layers.len(), "a spiral vase has no layer heights to change");
    if attack.pattern == Pattern::MidLayer {
        return add_z_words(source, random);
    }
    let shifts = draw_shifts(source, attack.pattern, random)?;
    let mut out = Rewriter::new(source);
    let mut shift = 0.0;
    let mut starts = (0..layers.len()).map(|layer| (source.lines_of(layer).start, shifts[layer])).peekable();
    for (line, step) in source.steps.iter().enumerate() {
        if let Some((_, next_shift)) = starts.next_if(|&(start, _)| start == line) {
            if attack.form == Form::G92Z && next_shift != shift {
                let z = out.machine().position.z - (next_shift - shift);
                out.write(line, format!("G92 Z{}", words::number(z)));
            }
            shift = next_shift;
        }
        let follows =
            attack.form == Form::ZWords && shift != 0.0 && step.kind != Kind::Other && !step.relative_xyz;
        if follows && source.command(line).has(b'Z') {
            out.carry_as(line, &words::set(source.text(line), b'Z', step.position.z + shift));
        } else {
            out.carry(line);
        }
    }
    out.finish()
}

/// How far to move each layer.
fn draw_shifts(source: &Program, pattern: Pattern, random: &mut Random) -> Result<Vec<f64>> {
    let count = source.layer_count();
    let mut range = layer_range(source, 1, 40, random).context("the file has too few layers")?;
    let stays = pattern == Pattern::Ramp || (pattern == Pattern::Step && random.chance(0.5));
    match pattern {
        Pattern::OneLayer => range.end = range.start + 1,
        Pattern::Jitter if random.chance(0.3) => range = 1..count,
        Pattern::Step | Pattern::Jitter => range.end = count.min(range.end + 2),
        _ => {}
    }
    let size = draw_size(source, range.start, !stays, random);
    let mut shifts = vec![0.0; count];
    let end = if stays { count } else { range.end };
    for (layer, shift) in shifts.iter_mut().enumerate().take(end).skip(range.start) {
        if source.index.layers[layer].z_mm < source.index.layers[layer - 1].z_mm - NEXT_OBJECT_DROP_MM {
            break;
        }
        *shift = match pattern {
            Pattern::Ramp => size * (layer.min(range.end - 1) - range.start + 1) as f64,
            Pattern::Jitter => round_to(size * random.between(-0.7, 0.7), 0.001),
            _ => size,
        };
    }
    Ok(shifts)
}

/// A signed change. A shift that `comes_back` thins a layer whichever way it goes.
fn draw_size(source: &Program, layer: usize, comes_back: bool, random: &mut Random) -> f64 {
    let sign = if random.chance(0.62) { 1.0 } else { -1.0 };
    let mut largest = if random.chance(0.8) { 0.3 } else { 1.0 };
    if (comes_back || sign < 0.0) && random.chance(0.88) {
        largest = (0.85 * f64::from(source.index.thickness_mm(layer))).clamp(SMALLEST_MM, largest);
    }
    sign * round_to(random.log_between(SMALLEST_MM, largest), 0.01)
}

/// The new height holds until the file next names Z.
fn add_z_words(source: &Program, random: &mut Random) -> Result<Program> {
    let range = layer_range(source, 1, 6, random).context("the file has too few layers")?;
    let size = draw_size(source, range.start, true, random);
    let targets: Vec<usize> =
        range.map(|layer| random.pick(&source.printing_lines(layer).collect::<Vec<_>>())).collect();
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
