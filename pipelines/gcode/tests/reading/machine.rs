use std::f64::consts::PI;

use crate::{assert_near, run};

fn ends_at(program: &str) -> [f32; 3] {
    run(program).1.last().unwrap().to.into()
}

/// Starts above the first layer, with the nozzle primed.
fn laid_mm(program: &str) -> f32 {
    run(&format!("G1 Z1|G1 Y-10 E0.5|G92 E0|G1 Y0|{program}")).1[2..].iter().map(|step| step.laid_mm).sum()
}

#[test]
fn positions_are_physical() {
    for (program, expected) in [
        ("G1 X1 Y2 Z3|G1 X5", [5.0, 2.0, 3.0]),
        ("G1 X1 Y2|G91|G1 X1 Z2|G1 X1|G90|G1 Y7", [3.0, 7.0, 2.0]),
        ("G20|G1 X1|G21|G1 Y1", [25.4, 1.0, 0.0]),
        ("G1 X10 Y20 Z3|G92 X0 Y0 Z1|G1 X1 Y1 Z2", [11.0, 21.0, 4.0]),
        ("G1 X10 Y10|G92 X0 Y0|G28 X|G1 X1 Y1", [1.0, 11.0, 0.0]),
        ("G1 X10 Y10 Z5|G28|G1 Z1", [0.0, 0.0, 1.0]),
        ("G1 X10|G92|G1 Y1", [10.0, 1.0, 0.0]),
        ("M206 Z-0.5|G1 Z1", [0.0, 0.0, 1.5]),
        ("M290 Z0.25|M290 Z0.25|G1 Z1", [0.0, 0.0, 1.5]),
        ("SET_GCODE_OFFSET Z=0.25|set_gcode_offset z_adjust=0.25 MOVE=1|G1 Z1", [0.0, 0.0, 1.5]),
        ("M290 Z0.25|M290 R0 Z0.5|G1 Z1", [0.0, 0.0, 1.5]),
        ("M290 X40 Y40 Z2.6666666|G1 Z1", [0.0, 0.0, 1.0]),
        ("G1 Z2|G92 Z1|G92.1|G1 Z3", [0.0, 0.0, 3.0]),
        ("G10 L2 P2 Z0.5|G1 Z1|G55|G1 Z2", [0.0, 0.0, 2.5]),
        ("G1 Z3|G10 L20 P1 Z2|G1 Z4", [0.0, 0.0, 5.0]),
        ("M218 T0 Z0.25|G1 Z1|G1 X9 E1|G1 Z2", [9.0, 0.0, 2.0]),
        ("M218 T0 Z0.25|G1 Z1|G1 X9 E1|M218 T0 Z-0.25|G1 Z2", [9.0, 0.0, 2.5]),
        ("G1 Z1|G1 X9 E1|G10 P0 Z-0.5|G1 Z2", [9.0, 0.0, 2.5]),
        ("G29.1 Z-0.25|G1 Z1|G1 X9 E1|G29.1 Z0.25|G1 Z2", [9.0, 0.0, 2.5]),
        ("G1 Z1|G1 X9 E1|SET_KINEMATIC_POSITION Z=0.5|G1 Z2", [9.0, 0.0, 2.5]),
        (
            "SET_GCODE_OFFSET Z=0.5|SAVE_GCODE_STATE|SET_GCODE_OFFSET Z=0|RESTORE_GCODE_STATE|G1 Z1",
            [0.0, 0.0, 1.5],
        ),
    ] {
        assert_eq!(ends_at(program), expected, "{program}");
    }
}

#[test]
fn material_is_what_reaches_the_part() {
    for (program, expected) in [
        ("G1 X10 E1|G1 X20 E1.5", 1.5),
        ("M83|G1 X10 E1|G1 X20 E1.5", 2.5),
        ("G91|G1 X10 E1|G1 X10 E1|G90|G1 X30 E3", 3.0),
        ("M83|G90|G1 X10 E1|G1 X20 E1", 2.0),
        ("G1 X10 E1|G92 E5|G1 X20 E6", 2.0),
        ("G1 E5|G1 X10 E6", 1.0),
        ("M221 S50|G1 X10 E1", 0.5),
        ("M221 T1 S50|G1 X10 E1|T1|G1 X20 E2", 1.5),
        ("M200 D2|G1 X10 E3.14159|M200 D0|G1 X20 E4.14159", 2.0),
        ("M200 D2 S0|G1 X10 E1", 1.0),
        ("G20|G1 X1 E0.1", 2.54),
        ("M92 E100|M92 E50|G1 X10 E1", 0.5),
        (
            "SET_EXTRUDER_ROTATION_DISTANCE EXTRUDER=extruder DISTANCE=20|SET_EXTRUDER_ROTATION_DISTANCE DISTANCE=40|G1 X10 E1",
            0.5,
        ),
        ("M567 P0 E0.3:0.2|G1 X10 E1", 0.5),
        ("M221 T1 S50|ACTIVATE_EXTRUDER EXTRUDER=extruder1|G1 X10 E1", 1.0),
        ("M221 S50|SAVE_GCODE_STATE NAME=a|M221 S100|RESTORE_GCODE_STATE NAME=a|G1 X10 E1", 0.5),
        ("M221 S50|M221 S|M221 Z0|M221 R|G1 X10 E1", 0.5),
    ] {
        assert_near(laid_mm(program), expected);
    }
}

#[test]
fn a_retraction_must_be_paid_back() {
    for (program, expected) in [
        ("M83|G1 E-2|G1 X5|G1 E2|G1 X15 E1", 1.0),
        ("M83|G1 X2 E-2|G1 X4 E2|G1 X14 E1", 1.0),
        ("M83|G1 E-2|G1 X10 E1|G1 X20 E1|G1 X30 E1", 1.0),
        ("M83|G1 E-2|G1 E1.5|G1 X10 E1", 0.5),
        ("M83|G1 E-2|G1 X1|G1 E1.9|G1 X10 E1", 1.0),
        ("M83|G1 E-0.2|G1 X1|G1 E0.0001|G1 X10 E1", 0.8),
        ("M83|G1 E-2|M221 S1|G1 E2|M221 S100|G1 X10 E1", 0.0),
        ("M83|G1 E-20|T1|T0|G1 X10 E1", 0.0),
        ("M83|T1|G1 E-20|G1 X10 E1", 0.0),
        ("M83|G1 E-20|T1|G1 X10 E1", 1.0),
        ("M83|G10|G10|G1 X5|G11|G1 X15 E1", 1.0),
        ("M83|G10|G1 X10 E0.5", 0.0),
        ("M83|G1 E-4|G1 X5 Z0.2|G1 X15 E1|G1 E-3|G1 X20|G1 X30 E1.5", 1.5),
        ("M83|M207 S3|G10|G1 X10 E4", 1.0),
        ("M83|M207 S3|M208 S-0.5|G10|G1 X5|G11|G1 X15 E1", 0.5),
        ("M83|SET_RETRACTION RETRACT_LENGTH=3|G10|G1 X10 E4", 1.0),
    ] {
        assert_near(laid_mm(program), expected);
    }
}

#[test]
fn arcs_have_their_true_length_and_side() {
    for (program, length_mm, lowest_y) in [
        ("G1 X10|G3 X-10 I-10 E1", 10.0 * PI, 0.0),
        ("G1 X10|G2 X-10 I-10 E1", 10.0 * PI, -10.0),
        ("G1 X10|G2 I-10 E1", 20.0 * PI, -10.0),
        ("G1 X10|G3 X0 Y10 R10 E1", 5.0 * PI, 0.0),
        ("G1 X10|G2 X0 Y10 R-10 E1", 15.0 * PI, -10.0),
        ("G1 X10|G3 X-10 I-10 P1 E1", 30.0 * PI, -10.0),
        ("G1 X10|G18|G3 X-10 I-10 E1", 20.0, 0.0),
    ] {
        let chords = run(program).1.split_off(1);
        assert_near(chords.iter().map(|chord| chord.length_mm).sum::<f32>(), length_mm);
        assert_near(chords.iter().map(|chord| chord.laid_mm).sum::<f32>(), 1.0);
        assert_near(chords.iter().map(|chord| chord.to.y).fold(0.0, f32::min), lowest_y);
    }
}

#[test]
fn speed_follows_the_feed_rate_and_its_factor() {
    assert_near(run("G1 F600|M220 S50|G1 X1").1[1].speed_mm_s, 5.0);
    assert_near(run("G1 F600|M220 S50|M220 B|M220 S100|M220 R|G1 X1").1[1].speed_mm_s, 5.0);
    assert_near(run("G1 E-2 F600").1[0].duration_s(), 0.2);
}

#[test]
fn settings_are_those_of_the_tool_in_use() {
    for (program, expected) in [
        ("M104 S200|M190 R60|M106", (0, Some(200.0), Some(60.0), 100.0)),
        ("M109S180|M106 S51", (0, Some(180.0), None, 20.0)),
        ("M106 S0.5|M106 P2 S255", (0, None, None, 50.0)),
        ("M106|M107", (0, None, None, 0.0)),
        ("M104 S200|T1", (1, Some(200.0), None, 0.0)),
        ("M104 S200|M104 T1 S150", (0, Some(200.0), None, 0.0)),
        ("M104 T1 S150|M104 T0 S200|T1|T255", (1, Some(150.0), None, 0.0)),
        ("M104 S0|START_PRINT", (0, None, None, 0.0)),
        ("M104 S200|TURN_OFF_HEATERS", (0, Some(0.0), Some(0.0), 0.0)),
        ("M149 F|M104 S392|M149 K|M140 S333.15", (0, Some(200.0), Some(60.0), 0.0)),
        ("M568 P0 S215", (0, Some(215.0), None, 0.0)),
        ("M568 P0 S215 R150 A1", (0, Some(150.0), None, 0.0)),
        ("M568 P0 S215|M568 A0|M568 A2", (0, Some(215.0), None, 0.0)),
        ("M104 S200|M104.1 T1 P10 S220|ACTIVATE_EXTRUDER EXTRUDER=extruder1", (1, Some(220.0), None, 0.0)),
        (
            "set_heater_temperature heater=extruder target=200 TARGET=180 #TARGET=200",
            (0, Some(180.0), None, 0.0),
        ),
        (
            "M106|SET_FAN_SPEED FAN=part_fan SPEED=0.25|SET_FAN_SPEED FAN=chamber SPEED=1",
            (0, None, None, 25.0),
        ),
        ("M106|SET_PIN PIN=fan0 VALUE=51", (0, None, None, 20.0)),
        ("M1002 gcode_claim_action : 0|M106 S255|T1|M106 P1 S51", (1, None, None, 20.0)),
        ("M106 S255|G1 Z1|G1 X9 E1|M106 P1 S0", (0, None, None, 0.0)),
        ("M106 P1 S255|M106 S51|G1 Z1|G1 X9 E1|M106 P1 S0", (0, None, None, 20.0)),
        ("G10 P0 S215 R150", (0, Some(215.0), None, 0.0)),
        ("SET_HEATER_TEMPERATURE HEATER=heater_bed TARGET=70", (0, None, Some(70.0), 0.0)),
    ] {
        let settings = run(program).0.settings();
        let [nozzle, bed] = [settings.nozzle_c, settings.bed_c].map(|heater| heater.map(|set| set.value));
        assert_eq!((settings.tool, nozzle, bed, settings.fan_percent.value), expected, "{program}");
    }
}
