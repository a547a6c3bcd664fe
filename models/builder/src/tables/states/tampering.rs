//! Changes the nozzle, bed and fan in an index, and says which states changed.

use std::ops::Range;

use layerguard_gcode::{Index, Layer};

use super::drill::{Knob, join_like_states, print_last, split_off};
use crate::random::Random;

/// Makers' profiles heat the first layer by up to this much more, or less, than the rest.
pub(super) const FIRST_LAYER_STEP_C: f64 = 25.0;
const KNOBS: [Knob; 3] = [Knob::Nozzle, Knob::Bed, Knob::Fan];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    /// Every value is moved by the same amount.
    Offset,
    /// One value replaces all of the file's own.
    Held,
    /// The same, until the file next changes the setting itself.
    Inserted,
    Ramp,
    Walk,
    /// An offset in the later part of each layer.
    Pulses,
}

/// For each layer and state, the labels of nozzle, bed and fan.
pub(super) fn tamper(index: &mut Index, random: &mut Random) -> Vec<Vec<[i8; 3]>> {
    let (layers, awaited) =
        (&mut index.layers, [index.intent.awaited_nozzle_c, index.intent.awaited_bed_c, None]);
    let mut labels: Vec<Vec<[i8; 3]>> = layers.iter().map(|layer| vec![[0; 3]; layer.states.len()]).collect();
    for (output, knob) in KNOBS.into_iter().enumerate() {
        if random.chance(if knob == Knob::Fan { 0.6 } else { 0.45 }) {
            tamper_with(knob, output, awaited[output].is_some(), layers, &mut labels, random);
        }
    }
    for (layer, labels) in layers.iter_mut().zip(&mut labels) {
        let mut joined = [0; 3];
        join_like_states(layer, |number| {
            joined.iter_mut().zip(labels.remove(number)).for_each(|(any, label)| *any = label.max(*any));
        });
        // A fan held at the bridges' speed leaves one state, and most of it is changed.
        if let [only] = &mut labels[..] {
            only.iter_mut().zip(joined).filter(|&(_, any)| any == 1).for_each(|(label, _)| *label = 1);
        }
    }
    labels
}

/// Mostly three layers or more, from `first` on, and often to the end.
pub(super) fn draw_range(first: usize, count: usize, random: &mut Random) -> Range<usize> {
    let shortest = if random.chance(0.08) { 1 } else { 3 };
    let start =
        if random.chance(0.1) { random.log_count(first, count - 3) } else { random.count(first, count - 3) };
    let length = if random.chance(0.25) { count } else { random.log_count(shortest, 80) };
    start..count.min(start + length)
}

fn tamper_with(
    knob: Knob,
    output: usize,
    is_awaited: bool,
    layers: &mut [Layer],
    labels: &mut [Vec<[i8; 3]>],
    random: &mut Random,
) {
    use Shape::*;
    let shape =
        random.weighted(&[(Offset, 30), (Held, 34), (Inserted, 14), (Ramp, 12), (Walk, 7), (Pulses, 3)]);
    let mut range = draw_range(3, layers.len(), random);
    if random.chance(0.14) {
        let start = random.count(usize::from(knob == Knob::Fan), 2);
        range = start..if random.chance(0.3) {
            layers.len()
        } else {
            layers.len().min(start + random.log_count(3, 40))
        };
    }
    let clean = knob.get(&layers[range.start].states[0].settings);
    if clean.is_none() {
        range.end = layers.len();
    }
    let typical = if knob == Knob::Nozzle { 215.0 } else { 60.0 };
    let start_value = clean.map_or(typical, f64::from);
    let size = draw_size(knob, start_value, random);
    // So early, a change that stays is just another profile, unless it is large or the start code contradicts it.
    let is_another_profile = match range.start {
        _ if range.end < layers.len() || shape == Ramp || shape == Walk => false,
        0 => !is_awaited || size.abs() < 10.0,
        1 => knob == Knob::Fan || size.abs() <= FIRST_LAYER_STEP_C,
        2 => knob == Knob::Fan || size.abs() <= 11.0,
        _ => false,
    };
    if is_another_profile || (clean.is_none() && range.start <= 2) {
        return;
    }
    // Where the fan follows layer time, our estimate of that time is itself worth a few points.
    let fan = |layer: &Layer| layer.states[0].settings.fan_percent.value;
    let changes = layers.array_windows().filter(|[a, b]| fan(a) != fan(b)).count();
    let least = match knob {
        Knob::Fan if changes > 4 => 5.0,
        Knob::Fan => 2.0,
        _ => 3.0,
    };
    let mut walk = 0.0_f64;
    for place in range.clone() {
        let (layer, labels) = (&mut layers[place], &mut labels[place]);
        let mut first_state = 0;
        if shape == Pulses || (place == range.start && random.chance(0.15)) {
            first_state = layer.states.len();
            split_off(layer, 0, random.between(0.1, 0.9)).visits_mid_path = u32::from(random.chance(0.7));
            labels.push(labels[0]);
            print_last(layer, first_state);
        }
        walk = (walk + size * random.between(-0.5, 0.5)).clamp(-size.abs(), size.abs());
        for (state, labels) in layer.states.iter_mut().zip(labels).skip(first_state) {
            let own = knob.get(&state.settings);
            if shape == Inserted && own != clean {
                return;
            }
            let value = own.map_or(typical, f64::from);
            let changed = match shape {
                Offset | Pulses => value + size,
                Held | Inserted => start_value + size,
                Ramp => value + size * (place + 1 - range.start) as f64 / range.len() as f64,
                Walk => value + walk,
            };
            knob.set(&mut state.settings, changed.round().max(0.0));
            let change = (knob.get(&state.settings).unwrap_or(0.0) - own.unwrap_or(0.0)).abs();
            labels[output] = if change >= least { 1 } else { -i8::from(change > 0.25) };
        }
    }
}

fn draw_size(knob: Knob, clean: f64, random: &mut Random) -> f64 {
    match knob {
        Knob::Nozzle => random.sign() * random.log_between(9.0, 50.0).round(),
        _ if clean > 0.0 && random.chance(0.2) => -clean,
        Knob::Bed => random.sign() * random.log_between(8.0, 40.0).round(),
        Knob::Fan => {
            let points =
                if random.chance(0.15) { random.between(2.0, 10.0) } else { random.log_between(10.0, 100.0) };
            // Towards the side that has room.
            if random.chance(clean / 100.0) { -points } else { points }
        }
    }
}
