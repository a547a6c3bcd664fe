//! A tapering tower, as a list of things to do that can be edited and then written in several ways.

use std::f64::consts::TAU;
use std::fmt::Write;

use glam::{DVec2, DVec3, Vec3Swizzles, dvec2};

pub const LAYERS: usize = 12;
pub const FLOW: f64 = 0.04;
pub const START: &str =
    "M140 S60\nM104 S210\nG28\nM190 S60\nM109 S210\nG92 E0\nG1 X5 Y5 Z5 F6000\nM106 S255\n";
const END: &str = "M107\nM104 S0\nM140 S0\nM84\n";
const HOLE_CENTRE: DVec2 = dvec2(50.0, 50.0);
const HOLE_RADIUS_MM: f64 = 4.0;
const HOLE_SIDES: usize = 48;

/// Places in each layer's list.
pub const RETRACTION: usize = 0;
pub const WALL: std::ops::Range<usize> = 4..8;
pub const INFILL: std::ops::Range<usize> = 8..20;
pub const HOLE: usize = 21;

#[derive(Clone, Debug)]
pub enum Op {
    Move {
        to: DVec3,
        filament_mm: f64,
        feed: f64,
    },
    /// A full circle of the hole, from its rightmost point.
    Circle {
        filament_mm: f64,
    },
    Text(String),
}

#[derive(Clone, Debug)]
pub struct Tower(pub Vec<Vec<Op>>);

#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    pub relative_e: bool,
    pub relative_xyz: bool,
    pub arcs: bool,
    /// Extra cuts in each straight move.
    pub cuts: usize,
    pub resets_e: bool,
    pub repeats_words: bool,
}

impl Tower {
    pub fn new() -> Self {
        let mut at = DVec3::new(5.0, 5.0, 5.0);
        let layers = (0..LAYERS).map(|layer| {
            let (z, half) = (0.2 * (layer + 1) as f64, 15.0 - 0.25 * layer as f64);
            let mut ops = vec![Op::Move { to: at, filament_mm: -1.0, feed: 2400.0 }];
            let mut go = |ops: &mut Vec<Op>, to: DVec2, flow: f64| {
                let filament_mm = flow * to.distance(at.xy());
                at = to.extend(z);
                ops.push(Op::Move { to: at, filament_mm, feed: if flow > 0.0 { 1800.0 } else { 6000.0 } });
            };
            let corner = |x: f64, y: f64| HOLE_CENTRE + half * dvec2(x, y);
            let Op::Move { to: last, .. } = ops[0] else { unreachable!() };
            go(&mut ops, last.xy(), 0.0);
            go(&mut ops, corner(-1.0, -1.0), 0.0);
            ops.push(Op::Move { to: corner(-1.0, -1.0).extend(z), filament_mm: 1.0, feed: 2400.0 });
            for (x, y) in [(1.0, -1.0), (1.0, 1.0), (-1.0, 1.0), (-1.0, -1.0)] {
                go(&mut ops, corner(x, y), FLOW);
            }
            for row in 0..6 {
                let y = -0.9 + 0.04 * f64::from(row);
                go(&mut ops, corner(-0.8, y), 0.0);
                go(&mut ops, corner(0.8, y), FLOW);
            }
            go(&mut ops, HOLE_CENTRE + dvec2(HOLE_RADIUS_MM, 0.0), 0.0);
            ops.push(Op::Circle { filament_mm: FLOW * TAU * HOLE_RADIUS_MM });
            ops
        });
        Self(layers.collect())
    }

    pub fn edited(edit: impl FnOnce(&mut Vec<Vec<Op>>)) -> Self {
        let mut tower = Self::new();
        edit(&mut tower.0);
        tower
    }

    pub fn text(&self) -> String {
        self.written(Style::default())
    }

    pub fn written(&self, style: Style) -> String {
        let modes = format!("G9{}\nM8{}\n", u8::from(style.relative_xyz), 2 + u8::from(style.relative_e));
        let mut pen =
            Pen { text: START.to_owned() + &modes, style, at: DVec3::splat(5.0), e: 0.0, feed: 6000.0 };
        for op in self.0.iter().flatten() {
            match *op {
                Op::Text(ref text) => writeln!(pen.text, "{text}").unwrap(),
                Op::Move { to, filament_mm, feed } => {
                    let (from, parts) = (pen.at, style.cuts + 1);
                    for part in 1..=parts {
                        pen.go(
                            "G1",
                            from.lerp(to, part as f64 / parts as f64),
                            filament_mm / parts as f64,
                            feed,
                        );
                    }
                }
                Op::Circle { filament_mm } if style.arcs => {
                    pen.go(&format!("G3 I-{HOLE_RADIUS_MM} J0"), pen.at, filament_mm, 1800.0);
                }
                Op::Circle { filament_mm } => {
                    let centre = pen.at - DVec3::X * HOLE_RADIUS_MM;
                    for side in 1..=HOLE_SIDES {
                        let spoke = HOLE_RADIUS_MM * DVec2::from_angle(TAU * side as f64 / HOLE_SIDES as f64);
                        pen.go("G1", centre + spoke.extend(0.0), filament_mm / HOLE_SIDES as f64, 1800.0);
                    }
                }
            }
        }
        pen.text + END
    }
}

impl Op {
    pub fn text(text: &str) -> Self {
        Self::Text(text.to_owned())
    }

    pub fn transform(&mut self, moved: impl Fn(DVec3) -> DVec3) {
        if let Self::Move { to, .. } = self {
            *to = moved(*to);
        }
    }

    pub fn scale_filament(&mut self, factor: f64) {
        if let Self::Move { filament_mm, .. } | Self::Circle { filament_mm } = self {
            *filament_mm *= factor;
        }
    }
}

struct Pen {
    text: String,
    style: Style,
    at: DVec3,
    e: f64,
    feed: f64,
}

impl Pen {
    fn go(&mut self, code: &str, to: DVec3, filament_mm: f64, feed: f64) {
        let (to, style) = ((to * 1000.0).round() / 1000.0, self.style);
        let mut line = code.to_owned();
        for (axis, letter) in
            "XYZ".chars().enumerate().filter(|&(axis, _)| style.repeats_words || to[axis] != self.at[axis])
        {
            write!(
                line,
                " {letter}{:.3}",
                if style.relative_xyz { to[axis] - self.at[axis] } else { to[axis] }
            )
            .unwrap();
        }
        self.e += filament_mm;
        if filament_mm != 0.0 {
            write!(line, " E{:.5}", if style.relative_e { filament_mm } else { self.e }).unwrap();
        }
        if style.repeats_words || feed != self.feed {
            write!(line, " F{feed}").unwrap();
        }
        writeln!(self.text, "{line}").unwrap();
        (self.at, self.feed) = (to, feed);
        if style.resets_e && filament_mm < 0.0 {
            self.text += "G92 E0\n";
            self.e = 0.0;
        }
    }
}
