//! Gives a file the fan that another slicer or profile would have given it.

use layerguard_gcode::Layer;

use super::drill::{Knob, print_last, quantile, split_off};
use crate::random::Random;

/// The least and the most fan, with how often each pair is drawn.
const RANGES: [((f64, f64), u32); 14] = [
    ((100.0, 100.0), 26),
    ((0.0, 0.0), 3),
    ((50.0, 50.0), 4),
    ((35.0, 100.0), 8),
    ((50.0, 100.0), 6),
    ((60.0, 80.0), 7),
    ((70.0, 100.0), 4),
    ((80.0, 100.0), 4),
    ((30.0, 50.0), 5),
    ((40.0, 90.0), 4),
    ((20.0, 100.0), 2),
    ((10.0, 80.0), 3),
    ((10.0, 30.0), 2),
    ((0.0, 60.0), 2),
];

pub(super) fn adopt(layers: &mut [Layer], levels: &[usize], random: &mut Random) {
    let times_s = slicers_times_s(layers, random);
    let ramp = Ramp::draw(random);
    let mut laws = [Law::draw(&times_s, random); 2];
    if random.chance(0.3) {
        laws[1] = Law::draw(&times_s, random);
    }
    for ((layer, &time_s), &level) in layers.iter_mut().zip(&times_s).zip(levels) {
        for state in &mut layer.states {
            let percent = laws[usize::from(state.settings.tool % 2)].percent(time_s) * ramp.share(level);
            Knob::Fan.set(&mut state.settings, percent.round());
        }
    }
    for _ in 0..random.weighted(&[(0, 4), (1, 5), (2, 2)]) {
        let first = layers.len().min(ramp.off_layers.max(1));
        cool_a_feature(&mut layers[first..], laws[0].most, random);
    }
}

/// Most slicers time a layer as we do. Some allow for acceleration, or leave the travels out.
fn slicers_times_s(layers: &[Layer], random: &mut Random) -> Vec<f64> {
    let is_exact = random.chance(0.72);
    let (per_move_s, travel_share) =
        if is_exact { (0.0, 0.0) } else { (random.log_between(0.001, 0.02), random.between(0.0, 0.5)) };
    let error = if is_exact { 0.005 } else { random.log_between(0.01, 0.1) };
    let time_s = |layer: &Layer| {
        let travel = f64::from(layer.travel_mm / (layer.travel_mm + layer.printed_mm));
        let time_s = f64::from(layer.duration_s) * (1.0 + random.between(-error, error));
        time_s * (1.0 - travel_share * travel) + (per_move_s * layer.printing_moves as f64).min(0.4 * time_s)
    };
    layers.iter().map(time_s).collect()
}

/// The fan against layer time.
#[derive(Clone, Copy)]
struct Law {
    least: f64,
    most: f64,
    most_below_s: f64,
    least_above_s: f64,
    stops_when_slow: bool,
}

impl Law {
    fn draw(times_s: &[f64], random: &mut Random) -> Self {
        let (mut least, mut most) = random.weighted(&RANGES);
        if random.chance(0.12) {
            most = random.stepped(15.0, 100.0, 5.0);
            least = if random.chance(0.5) { most } else { random.stepped(0.0, most, 5.0) };
        }
        // Slicers slow down the layers that would be quicker than the slope's top.
        let most_below_s = random.pick(&[2.0, 4.0, 5.0, 5.0, 8.0, 10.0, 15.0, 20.0, 30.0_f64]);
        let most_below_s = most_below_s.min(quantile(times_s, random.between(0.0, 0.9)));
        let usual_s = random.pick(&[10.0, 20.0, 30.0, 60.0, 60.0, 80.0, 100.0_f64]);
        let least_above_s = usual_s.max(most_below_s * random.between(1.3, 2.5));
        Self {
            least,
            most,
            most_below_s,
            least_above_s,
            stops_when_slow: least < most && random.chance(0.12),
        }
    }

    fn percent(&self, time_s: f64) -> f64 {
        let slowness = (time_s - self.most_below_s) / (self.least_above_s - self.most_below_s);
        if self.stops_when_slow && slowness >= 1.0 {
            return 0.0;
        }
        self.most + (self.least - self.most) * slowness.clamp(0.0, 1.0)
    }
}

/// How the fan starts. Simplify3D and ideaMaker hold each step for some layers.
struct Ramp {
    off_layers: usize,
    steps: usize,
    layers_per_step: usize,
}

impl Ramp {
    fn draw(random: &mut Random) -> Self {
        let off_layers =
            random.weighted(&[(0, 4), (1, 55), (2, 12), (3, 16), (4, 6), (5, 4), (7, 2), (9, 1)]);
        let steps = random.weighted(&[(0, 55), (1, 14), (2, 14), (3, 8), (4, 4), (6, 2), (9, 2), (14, 1)]);
        let layers_per_step = if steps <= 2 && random.chance(0.2) { random.count(2, 3) } else { 1 };
        Self { off_layers, steps, layers_per_step }
    }

    fn share(&self, level: usize) -> f64 {
        let step = level.checked_sub(self.off_layers).map_or(0, |above| above / self.layers_per_step + 1);
        (step as f64 / (self.steps + 1) as f64).min(1.0)
    }
}

/// Gives bridges, overhangs, outer walls, ironing or the top of supports a fan of their own.
fn cool_a_feature(layers: &mut [Layer], most: f64, random: &mut Random) {
    let is_lower = random.chance(0.2);
    let percent = if is_lower {
        random.pick(&[0.0, 0.0, 0.5 * most])
    } else {
        random.pick(&[100.0, 100.0, most, most, 80.0])
    };
    let is_graded = !is_lower && random.chance(0.25);
    // The chances that the feature appears, and that it goes on into the next layer.
    let (appears, goes_on) = match random.count(0, 9) {
        _ if is_lower => (0.04, 0.5),
        0..5 => (0.05, 0.2),
        5..9 => (0.08, 0.88),
        _ => (1.0, 1.0),
    };
    let (usual_share, is_sent_early) = (random.log_between(0.01, 0.45), random.chance(0.2));
    let mut is_present = false;
    for layer in layers {
        is_present = random.chance(if is_present { goes_on } else { appears });
        let number = random.count(0, layer.states.len() - 1);
        let base = f64::from(layer.states[number].settings.fan_percent.value);
        if !is_present || (percent > base) == is_lower {
            continue;
        }
        for grade in 0..if is_graded { random.count(1, 5) } else { 1 } {
            let share = if goes_on < 0.3 {
                random.between(0.02, 0.95)
            } else {
                usual_share * random.log_between(0.5, 2.0)
            };
            let visits = random.log_count(1, 30) as u32;
            let state = split_off(layer, number, share / (1 + 3 * grade) as f64);
            let reach = if is_graded { random.between(0.1, 1.0) } else { 1.0 };
            Knob::Fan.set(&mut state.settings, (base + reach * (percent - base)).round());
            (state.visits, state.visits_mid_path) = (visits, if is_sent_early { visits } else { 0 });
            state.duration_s *= random.log_between(0.8, 4.0) as f32;
            state.laid_mm *= random.pick(&[1.0, 1.0, 0.8, 1.5]);
            layer.states[number].visits += visits;
        }
        let last = if random.chance(0.85) { 0 } else { layer.states.len() - 1 };
        print_last(layer, last);
    }
}
