//! Gives a file the temperatures that another slicer or profile would have given it.

use layerguard_gcode::{Index, Layer};

use super::drill::{Knob, print_last, quantile, split_off};
use crate::random::Random;

pub(super) fn adopt(index: &mut Index, levels: &[usize], random: &mut Random) {
    let (layers, intent) = (&mut index.layers, &mut index.intent);
    let tool = layers[0].states[0].settings.tool;
    // With several tools, the slicer's own standby and preheating are worth more than ours.
    if layers.iter().flat_map(|layer| &layer.states).all(|state| state.settings.tool == tool) {
        intent.awaited_nozzle_c = adopt_for(Knob::Nozzle, layers, levels, random);
    }
    intent.awaited_bed_c = adopt_for(Knob::Bed, layers, levels, random);
}

/// Returns what the start code waits for.
fn adopt_for(knob: Knob, layers: &mut [Layer], levels: &[usize], random: &mut Random) -> Option<f32> {
    let is_nozzle = knob == Knob::Nozzle;
    let usual_c =
        if is_nozzle { random.stepped(190.0, 270.0, 5.0) } else { random.stepped(40.0, 110.0, 5.0) };
    let first_step_c = random.weighted(&[
        (0.0, 45),
        (5.0, 24),
        (10.0, 11),
        (15.0, 3),
        (20.0, 3),
        (25.0, 1),
        (3.0, 2),
        (-5.0, 9),
        (-10.0, 5),
        (-15.0, 4),
        (-20.0, 2),
        (-25.0, 1),
    ]);
    let first_layers = random.weighted(&[(1, 88), (2, 7), (3, 3), (4, 2)]);
    let first_step_c = if first_layers > 1 {
        f64::clamp(first_step_c, -5.0, if first_layers > 2 { 5.0 } else { 10.0 })
    } else {
        first_step_c
    };
    let offsets_c = match random.count(0, 99) {
        0..12 => small_steps(levels, random),
        12..26 if is_nozzle => by_flow(layers, random),
        26..36 if is_nozzle => by_quickness(layers, random),
        _ => vec![0.0; layers.len()],
    };
    let celsius =
        |place: usize| usual_c + if levels[place] < first_layers { first_step_c } else { offsets_c[place] };
    // A macro heats for the first layer, or for all of them.
    let unset_layers = random.weighted(&[
        (0, 84),
        (1, 10),
        (if offsets_c.iter().all(|&by| by == 0.0) { usize::MAX } else { 0 }, 6),
    ]);
    let heats_ahead = is_nozzle && random.chance(0.3);
    for place in 0..layers.len() {
        let is_last = place + 1 == layers.len();
        let layer = &mut layers[place];
        for state in &mut layer.states {
            match knob {
                _ if place >= unset_layers => knob.set(&mut state.settings, celsius(place)),
                Knob::Nozzle => state.settings.nozzle_c = None,
                _ => state.settings.bed_c = None,
            }
        }
        if heats_ahead && place >= unset_layers && !is_last && celsius(place + 1) != celsius(place) {
            let lead_s = (celsius(place + 1) - celsius(place)).abs() / 2.0;
            let state = split_off(layer, 0, (lead_s / f64::from(layer.duration_s)).min(0.9));
            knob.set(&mut state.settings, celsius(place + 1));
            state.visits_mid_path = u32::from(random.chance(0.6));
            print_last(layer, layer.states.len() - 1);
        }
    }
    let awaited_c = usual_c + random.weighted(&[(first_step_c, 90), (0.0, 6), (-5.0, 2), (5.0, 2)]);
    (unset_layers == 0 && random.chance(0.85)).then_some(awaited_c as f32)
}

/// A few degrees less as the part leaves the bed, at once or over many layers.
fn small_steps(levels: &[usize], random: &mut Random) -> Vec<f64> {
    let (first, span) = (random.log_count(2, 40), if random.chance(0.7) { 1 } else { random.count(2, 25) });
    let total_c = random.pick(&[-5.0, -5.0, -5.0, -3.0, -2.0, 5.0]);
    let share = |level: usize| ((level + 1).saturating_sub(first) as f64 / span as f64).min(1.0);
    levels.iter().map(|&level| (4.0 * total_c * share(level)).round() / 4.0).collect()
}

/// Cura and Creality Print can heat by each layer's mean flow, which they estimate in their own way.
fn by_flow(layers: &[Layer], random: &mut Random) -> Vec<f64> {
    let error = random.pick(&[0.0, 0.01, 0.04]);
    let flow =
        |layer: &Layer| f64::from(layer.laid_mm / layer.duration_s) * (1.0 + random.between(-error, error));
    let flows: Vec<f64> = layers.iter().map(flow).collect();
    let high = quantile(&flows, random.between(0.3, 1.0)) * random.between(1.0, 1.3);
    let low = high * random.between(0.2, 0.8);
    let (range_c, step_c) = (random.stepped(10.0, 30.0, 5.0), random.pick(&[1.0, 1.0, 0.1]));
    let offset = |flow: &f64| range_c * (((flow - low) / (high - low)).clamp(0.0, 1.0) - 0.5);
    flows.iter().map(|flow| (offset(flow) / step_c).round() * step_c).collect()
}

/// Cura 5 cools the nozzle in layers that it had to slow down.
fn by_quickness(layers: &[Layer], random: &mut Random) -> Vec<f64> {
    let times_s: Vec<f64> = layers.iter().map(|layer| f64::from(layer.duration_s)).collect();
    let (limit_s, range_c) =
        (quantile(&times_s, random.between(0.05, 0.6)).min(10.0), random.stepped(5.0, 20.0, 5.0));
    times_s.iter().map(|time_s| (-range_c * (2.0 - 2.0 * time_s / limit_s).clamp(0.0, 1.0)).round()).collect()
}
