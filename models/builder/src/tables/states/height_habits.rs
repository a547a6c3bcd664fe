//! Gives a file the heights that another slicer or profile would have given it.

use std::f64::consts::FRAC_PI_4;

use layerguard_gcode::{Flow, Layer};

use crate::random::{Random, round_to};

/// The index would take closer layers for one.
pub(super) const CLOSEST_MM: f32 = 0.005;

/// Returns how many layers the file's raft now has, if this made one.
pub(super) fn adopt(layers: &mut Vec<Layer>, random: &mut Random) -> usize {
    let usual_mm = layers[2].z_mm - layers[1].z_mm;
    let is_even = layers
        .array_windows()
        .skip(1)
        .all(|[a, b]| (b.z_mm - a.z_mm - usual_mm).abs() < 0.002 && b.sloped_mm == 0.0);
    if is_even && random.chance(0.22) {
        vary(layers, f64::from(usual_mm), random);
    }
    let raft_layers = reseat(layers, random);
    if is_even && raft_layers == 0 && random.chance(0.2) {
        interleave_supports(layers, usual_mm, random);
    }
    if layers[layers.len() - 2].is_spiral() {
        roughen_spiral(layers, random);
    }
    raft_layers
}

/// Gives a file of even layers the variable heights that are painted on in a slicer's window.
fn vary(layers: &mut [Layer], usual_mm: f64, random: &mut Random) {
    let width_mm = 0.45_f64.max(1.5 * usual_mm);
    let rounding = random.pick(&[1.0 - FRAC_PI_4, 1.0 - FRAC_PI_4, 0.0]);
    let area = |mm: f64| mm * (width_mm - rounding * mm);
    // By ranges of height, or smoothly.
    let (pace_mm, grain_mm, restlessness) =
        if random.chance(0.4) { (1.0, 0.02, 0.04) } else { (random.log_between(0.003, 0.05), 0.001, 0.12) };
    let (mut thickness_mm, mut target_mm) = (usual_mm, usual_mm);
    for place in 1..layers.len() {
        if random.chance(restlessness) {
            target_mm = if random.chance(0.3) {
                usual_mm
            } else {
                round_to(usual_mm * random.between(0.4, 1.5), grain_mm)
            };
        }
        thickness_mm =
            round_to(thickness_mm + (target_mm - thickness_mm).clamp(-pace_mm, pace_mm), 0.001).max(0.04);
        let z_mm = layers[place - 1].z_mm + thickness_mm as f32;
        let (layer, scale) = (&mut layers[place], (area(thickness_mm) / area(usual_mm)) as f32);
        lift(layer, z_mm - layer.z_mm);
        layer.flows.iter_mut().for_each(|flow| flow.laid_mm *= scale);
        layer.states.iter_mut().for_each(|state| state.laid_mm *= scale);
        layer.laid_mm *= scale;
        layer.filament_mm *= scale;
    }
}

/// Shifts all heights, as a Z offset or Simplify3D's first layer height does, or makes a raft of the first layers.
/// Returns the raft's layers.
fn reseat(layers: &mut [Layer], random: &mut Random) -> usize {
    let mut rise_mm =
        if random.chance(0.25) { random.between(-0.85, 0.8) as f32 * layers[0].z_mm } else { 0.0 };
    let usual_mm = layers[3].z_mm - layers[2].z_mm;
    let is_plain = (layers[2].z_mm - layers[1].z_mm - usual_mm).abs() < 0.002 && layers[1].sloped_mm == 0.0;
    let is_one_object = layers.array_windows().all(|[a, b]| b.z_mm > a.z_mm);
    let has_raft = layers.len() > 12 && is_plain && is_one_object && random.chance(0.15);
    let raft_layers =
        if has_raft { random.weighted(&[(1, 1), (2, 3), (3, 3), (4, 4), (5, 2), (6, 1)]) } else { 0 };

    let (mut ground, margin_mm) = (layers[raft_layers].bounds, random.log_between(1.5, 12.0) as f32);
    (ground.min, ground.max) = (ground.min - margin_mm, ground.max + margin_mm);
    let (mut flow, mut thickness_mm, gap_mm) =
        (layers[3].flows[0], usual_mm, random.stepped(0.08, 0.4, 0.02) as f32);
    let (usual_rate, overlaps) = (flow.rate(), random.chance(0.4));
    for (place, layer) in layers.iter_mut().enumerate() {
        if place < raft_layers {
            // The base, the interface and the top each have a height and a line of their own.
            if place == 0 || random.chance(0.6) {
                thickness_mm = random.stepped(0.15, 0.5, 0.01) as f32;
                flow.length_mm = layer.printed_mm;
                flow.laid_mm = layer.printed_mm
                    * usual_rate
                    * random.log_between(0.9, if place < 3 { 5.0 } else { 1.5 }) as f32;
            }
            (layer.bounds, layer.printed_mm, layer.flows) = (ground, flow.length_mm, vec![flow]);
            rise_mm += if place == 0 { 0.0 } else { thickness_mm - usual_mm };
        } else if has_raft && place == raft_layers {
            rise_mm += gap_mm;
            let scale = random.pick(&[1.0, 1.0, 1.2, 1.5]);
            layer.flows.iter_mut().for_each(|flow| flow.laid_mm *= scale);
        } else if has_raft && place == raft_layers + 1 && overlaps {
            // Cura sinks the second layer to make up for the air gap.
            rise_mm -= (gap_mm / 2.0).min(usual_mm - 0.02);
        }
        lift(layer, rise_mm);
    }
    raft_layers
}

pub(super) fn lift(layer: &mut Layer, by_mm: f32) {
    layer.z_mm += by_mm;
    layer.z_range_mm = layer.z_range_mm.start() + by_mm..=layer.z_range_mm.end() + by_mm;
}

/// Adds layers of support alone, at a pitch of their own. Each takes its time out of the next layer of the part.
fn interleave_supports(layers: &mut Vec<Layer>, usual_mm: f32, random: &mut Random) {
    let top_mm = layers[random.count(3, layers.len() - 1)].z_mm;
    let (pitch_mm, unevenness) =
        (usual_mm * random.between(1.15, 2.5) as f32, random.pick(&[0.0, 0.02, 0.3]));
    let rate = layers[2].flows[0].rate() * pitch_mm / usual_mm * random.between(0.7, 1.0) as f32;
    let (share, reach_mm) = (random.log_between(0.05, 0.7) as f32, random.between(-1.0, 3.0) as f32);
    let (mut z_mm, mut place) = (layers[0].z_mm, 1);
    loop {
        let stretch = 1.0 - (unevenness * random.between(0.0, 1.0).powi(3)) as f32;
        z_mm += stretch * pitch_mm;
        place += layers[place..].iter().take_while(|layer| layer.z_mm < z_mm).count();
        if z_mm >= top_mm {
            return;
        }
        if z_mm - layers[place - 1].z_mm <= CLOSEST_MM || layers[place].z_mm - z_mm <= CLOSEST_MM {
            continue;
        }
        let mut support = layers[place].clone();
        lift(&mut support, z_mm - layers[place].z_mm);
        support.printed_mm *= share;
        support.duration_s *= share;
        support.laid_mm = support.printed_mm * rate * stretch;
        support.flows = vec![Flow { laid_mm: support.laid_mm, length_mm: support.printed_mm }];
        support.bounds.min += support.bounds.size() * (0.7 - share) - reach_mm;
        support.states = vec![support.main_state().clone()];
        let state = &mut support.states[0];
        (state.printed_mm, state.laid_mm, state.duration_s) =
            (support.printed_mm, support.laid_mm, support.duration_s);
        layers[place].duration_s -= support.duration_s;
        layers.insert(place, support);
    }
}

/// Simplify3D climbs in a small leap once a turn, which our cut can leave on either side. Cura ends on a part of a turn.
fn roughen_spiral(layers: &mut [Layer], random: &mut Random) {
    let leap_mm = if random.chance(0.4) { random.between(0.02, 0.07) as f32 } else { 0.0 };
    let mut rise_mm = 0.0;
    for layer in layers.iter_mut().filter(|layer| layer.is_spiral()) {
        let miscut_mm =
            if random.chance(0.05) { leap_mm * random.pick(&[-1.0, -0.5, 0.5, 1.0]) } else { 0.0 };
        lift(layer, rise_mm);
        layer.z_mm += miscut_mm;
        layer.z_range_mm = *layer.z_range_mm.start()..=layer.z_range_mm.end() + miscut_mm;
        layer.leap_mm = layer.leap_mm.max(leap_mm);
        rise_mm += miscut_mm;
    }
    if let ([.., below, last], true) = (layers, random.chance(0.4)) {
        last.z_mm = below.z_mm + (last.z_mm - below.z_mm) * random.between(0.3, 0.9) as f32;
        last.z_range_mm = *last.z_range_mm.start()..=last.z_mm;
    }
}
