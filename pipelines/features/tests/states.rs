//! What the forest is told about small made-up prints.

use std::fmt::Write;

use layerguard_features::{Basis, Norms, StateRow, all_state_rows, state_feature_names};
use layerguard_gcode::{Index, Snapshot};

const LAYERS: usize = 40;
const NOZZLE: usize = 0;
const FAN: usize = 2;
const Z: usize = 3;

/// One square, which takes `seconds` to print.
#[derive(Clone)]
struct Square {
    commands: String,
    rise_mm: f32,
    flow: f32,
    seconds: f32,
}

/// The layers take from 6 to 45 s, in no order.
fn squares() -> Vec<Square> {
    let seconds = |layer: usize| (6 + layer * 17 % LAYERS) as f32;
    let square =
        |layer| Square { commands: String::new(), rise_mm: 0.2, flow: 0.033, seconds: seconds(layer) };
    (0..LAYERS).map(square).collect()
}

/// All of the fan up to 10 s, and 40% from 40 s on.
fn slicers_percent(square: &Square) -> f32 {
    (120.0 - 2.0 * square.seconds).clamp(40.0, 100.0)
}

fn cool(squares: &mut [Square], percent: impl Fn(&Square) -> f32) {
    squares.iter_mut().for_each(|square| square.commands = format!("M106 S{:.0}", 2.55 * percent(square)));
}

fn rows(head: &str, squares: &[Square]) -> Vec<StateRow> {
    let (mut text, mut z_mm) = (format!("G90\nM83\n{head}\nG1 X0 Y0 F9000\n"), 0.0);
    for Square { commands, rise_mm, flow, seconds } in squares {
        z_mm += rise_mm;
        writeln!(text, "{commands}\nG1 Z{z_mm:.3} F9000\nG1 F{:.1}", 60.0 * 200.0 / seconds).unwrap();
        for corner in ["X50 Y0", "X50 Y50", "X0 Y50", "X0 Y0"] {
            writeln!(text, "G1 {corner} E{:.4}", 50.0 * flow).unwrap();
        }
    }
    let index = Index::build(&Snapshot::take(text.as_bytes()).unwrap()).unwrap();
    all_state_rows(&index, &Norms::of(&index))
}

/// The layers in which a feature exceeds `limit`.
fn layers_over(rows: &[StateRow], feature: &str, limit: f32) -> Vec<usize> {
    let column = state_feature_names().iter().position(|name| name == feature).unwrap();
    rows.iter().filter(|row| row.features[column] > limit).map(|row| row.layer).collect()
}

#[test]
fn the_fans_curve_is_recovered_and_only_an_edit_strays_from_it() {
    let mut print = squares();
    cool(&mut print[1..], slicers_percent);
    assert_eq!(layers_over(&rows("", &print), "fan_curve_layer_distance", 0.0), [0; 0]);

    cool(&mut print[20..24], |square| slicers_percent(square) - 10.0);
    let rows = rows("", &print);
    assert_eq!(layers_over(&rows, "fan_curve_layer_distance", 5.0), [20, 21, 22, 23]);
    let expected = rows[21].expected[FAN];
    assert_eq!(expected.basis, Basis::LayerTime);
    assert!((expected.value - slicers_percent(&print[21])).abs() < 1.5, "{expected:?}");
}

#[test]
fn an_edit_of_most_layers_strays_from_the_earliest_ones() {
    let mut print = squares();
    cool(&mut print[1..10], |_| 100.0);
    cool(&mut print[10..], |_| 60.0);
    let strays = layers_over(&rows("", &print), "fan_early_curve_layer_distance", 30.0);
    assert_eq!(strays, Vec::from_iter(10..LAYERS));
}

#[test]
fn listed_settings_add_suspicion_and_change_nothing_else() {
    const LISTED: &str = "; min_fan_speed = 40\n; max_fan_speed = 100\n; slowdown_below_layer_time = 10\n\
        ; fan_below_layer_time = 40\n; fan_always_on = 1\n; disable_fan_first_layers = 1\n; layer_height = 0.2";
    let mut print = squares();
    cool(&mut print[1..], slicers_percent);
    cool(&mut print[1..4], |square| slicers_percent(square) - 30.0);
    let (listed, bare) = (rows(LISTED, &print), rows("", &print));
    assert_eq!(layers_over(&listed, "fan_stated_distance", 0.0), [1, 2, 3]);
    for (listed, bare) in listed.iter().zip(&bare) {
        for ((name, &with), &without) in
            state_feature_names().iter().zip(&listed.features).zip(&bare.features)
        {
            assert_eq!(without, if name.contains("_stated_") { 0.0 } else { with }, "{name}");
        }
    }
}

#[test]
fn a_detour_is_stark_and_a_tower_is_not() {
    let heated = |celsius: &dyn Fn(usize) -> usize| {
        let mut print = squares();
        for (layer, square) in print.iter_mut().enumerate() {
            (square.commands, square.seconds) = (format!("M104 S{}", celsius(layer)), 20.0);
        }
        let rows = rows("", &print);
        rows.iter().filter(|row| row.expected[NOZZLE].is_stark).map(|row| row.layer).collect::<Vec<_>>()
    };
    assert_eq!(heated(&|layer| if (20..23).contains(&layer) { 195 } else { 210 }), [20, 21, 22]);
    assert_eq!(heated(&|layer| 240 - 10 * (layer / 8)), [0; 0]);
    assert_eq!(heated(&|layer| if layer < 20 { 210 } else { 240 }), [0; 0]);
}

#[test]
fn a_shift_among_adaptive_layers_loses_the_lines_widths() {
    let mut print = squares();
    for (layer, square) in print.iter_mut().enumerate() {
        square.rise_mm = 0.1 + 0.005 * layer as f32;
        square.flow = 0.165 * square.rise_mm;
    }
    assert_eq!(layers_over(&rows("", &print), "z_widths_lost", 0.5), [0; 0]);

    print[20].rise_mm += 0.05;
    let rows = rows("", &print);
    assert_eq!(layers_over(&rows, "z_widths_lost", 0.5), [20]);
    assert!((rows[20].expected[Z].value - 0.2).abs() < 0.006, "{:?}", rows[20].expected[Z]);
}

#[test]
fn supports_at_their_own_heights_lie_between_the_parts_layers() {
    let mut print = squares();
    for layer in (10..30).step_by(3) {
        (print[layer].rise_mm, print[layer].flow, print[layer + 1].rise_mm) = (0.07, 0.05, 0.13);
    }
    assert_eq!(layers_over(&rows("", &print), "z_is_between", 0.5), Vec::from_iter((10..30).step_by(3)));
}

#[test]
fn every_feature_is_a_number_however_few_the_layers_and_odd_the_settings() {
    let odd = "; min_fan_speed = 1e30\n; max_fan_speed = 0\n; slowdown_below_layer_time = 0\n; fan_below_layer_time = 0\n\
        ; fan_always_on = 0\n; disable_fan_first_layers = 1e38\n; layer_height = nan,1e38";
    for layers in 1..6 {
        let mut print = squares();
        cool(&mut print, slicers_percent);
        print[1].commands += "\nT1\nM104 S0";
        for row in rows(odd, &print[..layers]) {
            assert_eq!(row.features.len(), state_feature_names().len());
            assert!(row.features.iter().all(|value| value.is_finite()), "{layers} layers: {row:?}");
        }
    }
}
