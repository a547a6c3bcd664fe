//! G-code for flat parts with straight sides: a wall and a solid fill in every layer.

#![allow(dead_code, reason = "each test executable uses some of it")]

use std::fmt::Write;

pub type Outline = Vec<[f32; 2]>;

const LAYER_MM: f32 = 0.25;
const LINE_MM: f32 = 0.5;
const FILAMENT_MM2: f32 = 2.405;

/// A solid cut-out, such as a toy shop would print.
pub fn pistol() -> Outline {
    let frame = [[0, 0], [30, 0], [42, 48], [48, 48], [50, 42], [74, 42], [78, 62], [140, 64], [140, 88]];
    let slide = [[136, 91], [132, 88], [22, 88], [18, 91], [12, 88], [10, 68], [16, 60]];
    frame.into_iter().chain(slide).map(|point| point.map(|mm| mm as f32)).collect()
}

/// Has no symmetry, so a mirrored copy is another part.
pub fn cam() -> Outline {
    let points = [[0, 0], [44, 0], [44, 12], [30, 15], [36, 34], [20, 40], [16, 22], [0, 28]];
    points.map(|point| point.map(|mm| mm as f32)).to_vec()
}

pub fn tile() -> Outline {
    vec![[0.0, 0.0], [30.0, 0.0], [30.0, 20.0], [0.0, 20.0]]
}

/// Turned about the origin, and then moved.
pub fn placed(outline: &Outline, degrees: f32, [dx, dy]: [f32; 2]) -> Outline {
    let (sin, cos) = degrees.to_radians().sin_cos();
    outline.iter().map(|[x, y]| [x * cos - y * sin + dx, x * sin + y * cos + dy]).collect()
}

pub fn mirrored(outline: &Outline) -> Outline {
    outline.iter().rev().map(|&[x, y]| [-x, y]).collect()
}

pub fn print(parts: &[Outline], height_mm: f32) -> String {
    let mut gcode = "M140 S60\nM190 S60\nM109 S210\nG28\nG90\nM83\nM106 S255\n".to_owned();
    for layer in 1..=(height_mm / LAYER_MM).round() as u32 {
        writeln!(gcode, "G1 Z{:.2} F600", layer as f32 * LAYER_MM).unwrap();
        for outline in parts {
            add_path(&mut gcode, &[&outline[..], &outline[..1]].concat());
            hatch(outline).iter().for_each(|line| add_path(&mut gcode, line));
        }
    }
    gcode + "M107\nM104 S0\nM140 S0\nM84\n"
}

fn add_path(gcode: &mut String, points: &[[f32; 2]]) {
    writeln!(gcode, "G0 X{:.3} Y{:.3} F7200", points[0][0], points[0][1]).unwrap();
    for [[from_x, from_y], [x, y]] in points.array_windows() {
        let filament_mm = (x - from_x).hypot(y - from_y) * LINE_MM * LAYER_MM / FILAMENT_MM2;
        writeln!(gcode, "G1 X{x:.3} Y{y:.3} E{filament_mm:.5} F2400").unwrap();
    }
}

fn hatch(outline: &Outline) -> Vec<[[f32; 2]; 2]> {
    let edges = || outline.iter().zip(outline.iter().cycle().skip(1));
    let lowest = outline.iter().map(|point| point[1]).fold(f32::MAX, f32::min);
    let rows = (1..).map(|row| lowest + row as f32 * LINE_MM).map_while(|y| {
        let crossed = edges().filter(|(a, b)| (a[1] <= y) != (b[1] <= y));
        let mut xs: Vec<f32> =
            crossed.map(|(a, b)| a[0] + (b[0] - a[0]) * (y - a[1]) / (b[1] - a[1])).collect();
        xs.sort_by(f32::total_cmp);
        let spans = xs.as_chunks().0.iter().filter(|[from, to]| to - from > 3.0 * LINE_MM);
        let lines = spans.map(|[from, to]| [[from + LINE_MM, y], [to - LINE_MM, y]]);
        (!xs.is_empty()).then(|| lines.collect::<Vec<_>>())
    });
    rows.flatten().collect()
}
