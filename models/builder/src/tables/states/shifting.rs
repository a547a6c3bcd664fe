//! Shifts the heights in an index, leaves its flows alone, and says which layers' gaps changed.

use layerguard_gcode::{Index, Layer};

use super::height_habits::{CLOSEST_MM, lift};
use super::tampering::draw_range;
use crate::random::{Random, round_to};

const LEAST_LABELLED_MM: f32 = 0.0299;
const SAME_MM: f32 = 0.0005;

/// Each layer's label. A layer is sabotaged where its gap to the one that it rests on changed.
pub(super) fn tamper(index: &mut Index, raft_layers: usize, random: &mut Random) -> Vec<i8> {
    let count = index.layers.len();
    if random.chance(0.04) {
        return slant(&mut index.layers, random);
    }
    let shifts = if random.chance(0.55) { draw_shifts(index, random) } else { vec![0.0; count] };
    let heights: Vec<f32> =
        index.layers.iter().zip(&shifts).map(|(layer, by_mm)| layer.z_mm + by_mm).collect();
    if heights.array_windows().any(|[a, b]| (a - b).abs() < CLOSEST_MM || *b < 0.02) {
        return vec![0; count];
    }
    let clean_mm: Vec<f32> = (0..count).map(|place| index.thickness_mm(place)).collect();
    let change = |place: usize| if place == 0 { 0.0 } else { shifts[place] - shifts[place - 1] };
    let own_leaps_mm: Vec<f32> =
        index.layers.iter().map(|layer| if layer.is_spiral() { layer.leap_mm } else { 0.0 }).collect();
    let leaps = random.chance(0.5);
    for (place, layer) in index.layers.iter_mut().enumerate() {
        lift(layer, shifts[place]);
        // A spiral may have no move of its own for Z, and then its first printing move takes the step.
        if leaps && layer.is_spiral() {
            layer.leap_mm = layer.leap_mm.max(change(place).abs());
            layer.z_range_mm = layer.z_range_mm.start() - change(place).max(0.0)..=*layer.z_range_mm.end();
        }
    }
    let is_whole_print = (1..=count * 3 / 4).all(|place| (change(place) - change(1)).abs() < SAME_MM);
    let label = |place: usize| {
        if change(place).abs() >= LEAST_LABELLED_MM.max(own_leaps_mm[place] + 0.01) {
            // Neither a raft nor a spiral's last turn has a right height, and with no sound layer below, an even
            // pitch looks like the file's own.
            let is_unknowable = (raft_layers > 0 && place <= raft_layers + 1)
                || is_whole_print
                || (place + 1 == count && index.layers[place].sloped_mm > 0.0);
            return if is_unknowable { -1 } else { 1 };
        }
        // Among interleaved supports, a layer also rests on the one before the last.
        let is_interleaved = place > 1 && (clean_mm[place] - clean_mm[place - 1]).abs() > 0.005;
        let seems_changed = (index.thickness_mm(place) - clean_mm[place]).abs() > SAME_MM
            || (is_interleaved && (change(place - 1) != 0.0 || change(place - 2) != 0.0));
        -i8::from(seems_changed)
    };
    (0..count).map(label).collect()
}

/// Adds a Z word to one printing move in each of a few layers, shortly before the file next names Z.
fn slant(layers: &mut [Layer], random: &mut Random) -> Vec<i8> {
    let (mut labels, first) = (vec![0; layers.len()], random.count(1, layers.len() - 1));
    let by_mm = (random.sign() * random.log_between(0.05, 0.2)) as f32;
    let range = layers.iter_mut().zip(&mut labels).skip(first).take(random.log_count(1, 6));
    // Scarf seams would hide it.
    for (layer, label) in range.filter(|(layer, _)| layer.sloped_mm == 0.0) {
        layer.sloped_mm = layer.printed_mm * random.log_between(0.002, 0.2) as f32;
        layer.leap_mm += if random.chance(0.8) { by_mm.abs() } else { 0.0 };
        layer.z_range_mm =
            layer.z_range_mm.start() + by_mm.min(0.0)..=layer.z_range_mm.end() + by_mm.max(0.0);
        *label = 1;
    }
    labels
}

fn draw_shifts(index: &Index, random: &mut Random) -> Vec<f32> {
    let count = index.layers.len();
    let mut range = draw_range(1, count, random);
    let largest_mm =
        if random.chance(0.8) { (0.85 * f64::from(index.thickness_mm(range.start))).max(0.06) } else { 0.6 };
    let sign = if largest_mm > 0.5 && random.chance(0.8) { 1.0 } else { random.pick(&[1.0, 1.0, -1.0]) };
    let size_mm = sign * round_to(random.log_between(0.045, largest_mm), 0.01);
    let (is_ramp, is_jitter) =
        random.weighted(&[((false, false), 6), ((true, false), 3), ((false, true), 1)]);
    if !is_ramp && !is_jitter && random.chance(0.15) {
        range.end = range.start + 1;
    }
    let end = if is_ramp && random.chance(0.85) { count } else { range.end };
    let mut shifts = vec![0.0; count];
    // An edit stops with its object: the next one starts from the bed again.
    let is_same_object = |&place: &usize| index.layers[place].z_mm > index.layers[place - 1].z_mm - 1.0;
    for place in (range.start..end).take_while(is_same_object) {
        let steps = match (is_ramp, is_jitter) {
            (true, _) => (place.min(range.end - 1) + 1 - range.start) as f64,
            (_, true) => random.between(-0.7, 0.7),
            _ => 1.0,
        };
        shifts[place] = round_to(size_mm * steps, 0.001) as f32;
    }
    shifts
}
