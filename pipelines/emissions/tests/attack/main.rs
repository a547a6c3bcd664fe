//! Planning, simulation, calibration, audit and verification, through the crate's public interface.

mod auditing;
mod calibrating;
mod planning;
mod verifying;

use std::sync::LazyLock;

use layerguard_emissions::features::Framing;
use layerguard_emissions::motion::Toolpath;
use layerguard_emissions::simulation::{Bench, Drivers, Frame, Printer};
use layerguard_emissions::{Model, Observation, shapes};

/// One calibration serves all the tests.
static SITE: LazyLock<(Bench, Model)> = LazyLock::new(|| {
    let bench = Bench::beside(&house(), Printer::draw(1, Frame::BedSlinger, Drivers::Stepping), 200.0);
    let model = bench.calibrate_for(&house(), Framing::default()).unwrap().unwrap();
    (bench, model)
});

/// Three layers of about 14 s, with diagonals.
fn house_gcode() -> String {
    let corners = [[0.0, 0.0], [60.0, 0.0], [60.0, 30.0], [30.0, 60.0], [0.0, 30.0]];
    shapes::outline(&corners, 3).replace("F180\n", "F900\n")
}

fn house() -> Toolpath {
    Toolpath::parse(&house_gcode()).unwrap()
}

fn record(toolpath: Toolpath) -> Observation {
    SITE.0.run(toolpath, 7).unwrap().observe(Framing::default())
}
