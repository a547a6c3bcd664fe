//! A toy slicer for rectangles, with lines 0.4 mm wide and layers 0.2 mm thick.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::Range;

use glam::{Vec2, vec2};

pub const BEAD_MM: f32 = 0.4;
pub const LAYER_MM: f32 = 0.2;
const FILAMENT_PER_MM: f32 = BEAD_MM * LAYER_MM / 2.405;

#[derive(Clone, Copy)]
pub struct Rectangle(pub Vec2, pub Vec2);

pub fn rectangle(x: f32, y: f32, width: f32, depth: f32) -> Rectangle {
    Rectangle(vec2(x, y), vec2(x + width, y + depth))
}

impl Rectangle {
    /// Smaller by this many beads on each side.
    pub fn inset(self, beads: f32) -> Self {
        Self(self.0 + beads * BEAD_MM, self.1 - beads * BEAD_MM)
    }

    /// Open at its start by `gap_mm`.
    pub fn ring(self, gap_mm: f32) -> Vec<Vec2> {
        let Self(low, high) = self;
        vec![low, vec2(high.x, low.y), high, vec2(low.x, high.y), low + vec2(0.0, gap_mm)]
    }

    pub fn zigzag(self, spacing_mm: f32) -> Vec<Vec2> {
        let Self(low, high) = self;
        let line = |row: usize| {
            let (y, ends) = (low.y + row as f32 * spacing_mm, [low.x, high.x]);
            [vec2(ends[row % 2], y), vec2(ends[1 - row % 2], y)]
        };
        (0..=((high.y - low.y) / spacing_mm) as usize).flat_map(line).collect()
    }
}

#[derive(Clone, Copy)]
pub struct Style {
    pub walls: usize,
    pub infill_spacing_mm: Option<f32>,
    pub top_layers: usize,
    pub gap_mm: f32,
}

pub const USUAL: Style = Style { walls: 2, infill_spacing_mm: Some(3.0), top_layers: 3, gap_mm: 0.0 };

#[derive(Default)]
pub struct Plate {
    layers: BTreeMap<usize, String>,
}

impl Plate {
    pub fn say(&mut self, layers: Range<usize>, line: &str) -> &mut Self {
        layers.for_each(|layer| writeln!(self.layers.entry(layer).or_default(), "{line}").unwrap());
        self
    }

    pub fn path(&mut self, layers: Range<usize>, path: &[Vec2]) -> &mut Self {
        let mut moves = format!("G0 X{:.3} Y{:.3}", path[0].x, path[0].y);
        for [from, to] in path.array_windows() {
            write!(moves, "\nG1 X{:.3} Y{:.3} E{:.5}", to.x, to.y, from.distance(*to) * FILAMENT_PER_MM)
                .unwrap();
        }
        self.say(layers, &moves)
    }

    pub fn block(&mut self, layers: Range<usize>, outline: Rectangle, style: Style) -> &mut Self {
        for wall in 0..style.walls {
            self.path(layers.clone(), &outline.inset(wall as f32 + 0.5).ring(style.gap_mm));
        }
        for layer in layers.clone() {
            let is_skin = layer < layers.start + 3 || layer + style.top_layers >= layers.end;
            if let Some(spacing_mm) = if is_skin { Some(BEAD_MM) } else { style.infill_spacing_mm } {
                self.path(layer..layer + 1, &outline.inset(style.walls as f32 + 0.3).zigzag(spacing_mm));
            }
        }
        self
    }

    pub fn gcode(&self) -> String {
        let layer =
            |(layer, moves): (&usize, &String)| format!("G0 Z{:.2}\n{moves}", (layer + 1) as f32 * LAYER_MM);
        format!("M83\nG1 F1800\n{}", String::from_iter(self.layers.iter().map(layer)))
    }
}
