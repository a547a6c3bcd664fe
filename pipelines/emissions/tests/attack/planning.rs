use glam::Vec2;
use layerguard_emissions::Error;
use layerguard_emissions::motion::{Dynamics, Timeline, Toolpath};
use layerguard_gcode::{Index, unpack_one};

fn plan(moves: &str) -> Result<Timeline, Error> {
    Timeline::plan(Toolpath::parse(&format!("M83\nM204 S1000\n{moves}"))?, &Dynamics::default())
}

#[track_caller]
fn assert_takes(moves: &str, seconds: f64) {
    let planned = plan(moves).unwrap().duration_s();
    assert!((planned - seconds).abs() < 1e-3, "{planned}");
}

#[test]
fn a_move_ramps_up_and_down() {
    assert_takes("G1 X100 E3 F6000\n", 1.1);
    assert_takes("G1 X2.5 E0.1 F6000\n", 0.1);
    assert_takes("M204 P500\nG1 X100 E3 F6000\n", 1.2);
}

#[test]
fn speed_is_kept_along_a_line_and_lost_at_a_dwell() {
    assert_takes("G1 X50 E2 F6000\nG1 X100 E2\n", 1.1);
    assert_takes("G1 X50 E2 F6000\nG4 P250\nG1 X100 E2\nG4 S1\n", 2.45);
}

#[test]
fn a_span_tells_printing_from_travel() {
    let timeline = plan("G1 X10 E1 F600\nG0 Y10\n").unwrap();
    let (steady, corner) = (timeline.span(0.2, 0.4), timeline.span(0.9, 1.1));
    assert!(steady.printed.abs_diff_eq(Vec2::new(2.0, 0.0), 1e-3) && steady.steady.is_some());
    assert!(corner.printed.y == 0.0 && corner.travel_mm > 0.8 && corner.steady.is_none());
}

#[test]
fn an_endless_print_is_refused() {
    assert!(matches!(plan("G1 X10 E1\nG4 S999999\n"), Err(Error::TooLong)));
}

#[test]
fn a_long_print_is_sampled_throughout() {
    let gcode = layerguard_emissions::shapes::outline(&[[0.0, 0.0], [90.0, 0.0], [90.0, 90.0]], 200);
    let snapshot = unpack_one(gcode.as_bytes(), None).unwrap();
    let (toolpath, sampled) = Toolpath::sample(&snapshot, &Index::build(&snapshot).unwrap()).unwrap();
    let layers = sampled.unwrap().layers;
    assert!(layers[0][0] < 30 && layers[layers.len() - 1][0] > 170, "{layers:?}");
    assert!(Timeline::plan(toolpath, &Dynamics::default()).unwrap().duration_s() < 1000.0);
}

#[test]
fn the_manual_has_the_shapes_that_are_evaluated() {
    assert_eq!(
        include_str!("../../../../docs/emissions/rectangle.gcode"),
        layerguard_emissions::shapes::rectangle()
    );
    assert_eq!(
        include_str!("../../../../docs/emissions/ten-layers.gcode"),
        layerguard_emissions::shapes::complex()
    );
}
