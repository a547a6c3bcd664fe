//! Start, end and layer-change code in the styles of common printers.

use std::f64::consts::PI;

use super::profile::{Mode, Profile, Tower};
use crate::random::Random;

pub fn start(profile: &Profile, random: &mut Random) -> String {
    let (nozzle, bed) = (profile.thermal.first_nozzle_c, profile.thermal.first_bed_c);
    let mut code = String::from("G21\nG90\nM107\n");
    if bed > 0.0 {
        code += &format!("M140 S{bed}\n");
    }
    // Printers that probe with the nozzle keep it below oozing heat until they are done.
    code += &format!("M104 S{}\n", random.pick(&[nozzle, nozzle, 150.0, 170.0]));
    if bed > 0.0 {
        code += &format!("M190 S{bed}\n");
    }
    code +=
        random.pick(&["G28\n", "G28\nG29\n", "G28 X0 Y0\nG28 Z0\n", "G28\nM420 S1\nM220 S100\nM221 S100\n"]);
    if profile.mode == Mode::TwoExtruders {
        code += &format!("M104 T1 S{nozzle}\n");
    }
    code += &format!("M109 S{nozzle}\n");
    if profile.volumetric_e {
        code += &format!("M200 D{}\n", profile.filament_mm);
    }
    code += &purge(profile, random);
    if random.chance(0.08) {
        code += "M221 S95\n";
    }
    code + if profile.relative_e { "M83\nG92 E0" } else { "M82\nG92 E0" }
}

fn purge(profile: &Profile, random: &mut Random) -> String {
    let mm3_per_unit = if profile.volumetric_e { 1.0 } else { PI * profile.filament_mm.powi(2) / 4.0 };
    let volume = random.between(18.0, 40.0) / mm3_per_unit;
    let (one, two) = (format!("{volume:.2}"), format!("{:.2}", 2.0 * volume));
    let z = random.pick(&[0.2, 0.28, 0.3, 0.4, profile.first_layer_mm]);
    let moves = match random.count(0, 5) {
        0 => return "G1 Z5 F5000\n".into(),
        1 => format!("G1 Z15 F6000\nG1 F200 E{one}"),
        2 => format!("G1 Z{z} F720\nG1 X0 Y-3 F1000\nG1 X60 E{one} F1000\nG1 X100 E{two} F1000"),
        3 => format!(
            "G1 X5 Y4 Z1.2 F6000\nG1 X25 E{one} F300\nG1 Z{z}\nG1 X90 E{two} F900\nG1 X98 Z0.1 F8000\nG1 Z2"
        ),
        _ => format!(
            "G1 Z2 F3000\nG1 X2.1 Y20 Z{z} F5000\nG1 X2.1 Y200 Z{z} F1500 E{one}\nG1 X2.5 Y200 Z{z} F5000\n\
             G1 X2.5 Y20 Z{z} F1500 E{two}\nG1 Z2 F3000"
        ),
    };
    format!("M82\nG92 E0\n{moves}\n")
}

pub fn end(random: &mut Random) -> &'static str {
    random.pick(&[
        "M104 S0\nM140 S0\nM107\nG28 X0\nM84",
        "G91\nG1 E-2 F2700\nG1 E-2 Z0.2 F2400\nG1 X5 Y5 F3000\nG1 Z10\nG90\nG1 X0 Y220\nM106 S0\nM104 S0\nM140 S0\nM84 X Y E",
        "M104 S0\nM140 S0\nG92 E1\nG1 E-1 F300\nG28 X0 Y0\nM84",
        "M400\nM83\nG1 E-1 F2100\nG1 Z120 F720\nG1 X0 Y200 F3600\nG4\nM221 S100\nM104 S0\nM140 S0\nM107\nM84",
    ])
}

/// PrusaSlicer code for each layer change: a tower's steps, a pause, time-lapse frames or early set points.
pub fn between_layers(profile: &Profile, random: &mut Random) -> String {
    if let Some(tower) = profile.tower {
        let band = random.count(6, 14);
        let step = format!("min(int(layer_num / {band}), 8)");
        let command = match tower {
            Tower::Temperature => format!("M104 S{{temperature[0] + 15 - 5 * {step}}}"),
            Tower::Fan => format!("M106 S{{255 - 30 * {step}}}"),
            Tower::Flow => format!("M221 S{{115 - 5 * {step}}}"),
            Tower::Speed => format!("M220 S{{60 + 20 * {step}}}"),
        };
        return format!("{{if layer_num > 1}}{command}{{endif}}");
    }
    let pause = random.pick(&[
        "M600",
        "M600\nG4 P0",
        "M601",
        "PAUSE",
        "M400\nM25",
        "G1 Z{layer_z + 10} F720\nM0\nG1 Z{layer_z}",
        "G1 Z{layer_z + 5} F720\nM104 S150\nM0\nM109 S{temperature[0]}\nG1 Z{layer_z}",
    ]);
    match random.count(0, 99) {
        0..10 => format!("{{if layer_num == {}}}{pause}{{endif}}", random.count(3, 18)),
        10..13 => "G1 Z{layer_z + 0.4} F720\nG4 P300\nM240\nG1 Z{layer_z}".into(),
        13..16 => "TIMELAPSE_TAKE_FRAME".into(),
        16..26 if profile.preset.is_none() && profile.mode != Mode::TwoExtruders => schedule(profile, random),
        _ => String::new(),
    }
}

/// Set points by layer number over the first layers, as Simplify3D and ideaMaker have them.
fn schedule(profile: &Profile, random: &mut Random) -> String {
    let at = |layer: usize, command: String| format!("{{if layer_num == {layer}}}{command}{{endif}}\n");
    let thermal = &profile.thermal;
    let mut code = String::new();
    if random.chance(0.6) {
        code += &at(random.count(2, 5), format!("M104 S{}", thermal.nozzle_c - 5.0));
    }
    if thermal.bed_c > 0.0 && random.chance(0.5) {
        code += &at(random.count(2, 5), format!("M140 S{}", thermal.bed_c - 5.0));
    }
    code
}
