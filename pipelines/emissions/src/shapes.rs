//! The paper's two test objects: outlines in 1 mm layers, printed at 180 mm/min with travels at 7800.

use std::fmt::Write;

use glam::Vec2;

/// Four layers of a 90 mm square.
pub fn rectangle() -> String {
    outline(&[[0.0, 0.0], [90.0, 0.0], [90.0, 90.0], [0.0, 90.0]], 4)
}

/// Ten layers of 90 by 45 mm. The paper gives the size, and says that there is a triangle in it; the corners are ours.
pub fn complex() -> String {
    let corners = [
        [0.0, 0.0],
        [35.0, 0.0],
        [35.0, 10.0],
        [55.0, 10.0],
        [55.0, 0.0],
        [90.0, 0.0],
        [90.0, 25.0],
        [70.0, 25.0],
        [50.0, 45.0],
        [15.0, 25.0],
        [0.0, 25.0],
    ];
    outline(&corners, 10)
}

/// Layers of one closed contour, through `corners` in millimetres. The nozzle travels to the middle and back to
/// change layer, so that each of the paper's five operations occurs.
pub fn outline(corners: &[[f32; 2]], layers: usize) -> String {
    const ORIGIN: Vec2 = Vec2::splat(15.0);
    /// As in the paper's figure 2.
    const FILAMENT_PER_MM: f32 = 0.0148;
    let corners: Vec<Vec2> =
        corners.iter().chain(corners.first()).map(|&corner| ORIGIN + Vec2::from(corner)).collect();
    let inside = corners.iter().copied().fold(ORIGIN, Vec2::max).midpoint(ORIGIN);
    let mut gcode =
        String::from("M140 S60\nM104 S210\nG21\nG90\nG28\nM190 S60\nM109 S210\nM83\nM106 S255\nG1 Z5 F600\n");
    for layer in 1..=layers {
        let _ = writeln!(gcode, "G1 E-1 F1800\nG0 X{} Y{} F7800\nG1 Z{layer} F180", inside.x, inside.y);
        let _ = writeln!(gcode, "G0 X{} Y{} F7800\nG1 E1 F1800", corners[0].x, corners[0].y);
        for &[from, to] in corners.array_windows() {
            let _ =
                writeln!(gcode, "G1 X{} Y{} E{:.4} F180", to.x, to.y, FILAMENT_PER_MM * from.distance(to));
        }
    }
    gcode
        + &format!("G1 E-1 F1800\nG1 Z{} F600\nG0 X60 Y115 F7800\nM104 S0\nM140 S0\nM107\nM84\n", layers + 5)
}
