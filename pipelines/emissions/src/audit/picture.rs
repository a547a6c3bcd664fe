//! One layer's true path beside the recovered one.

use std::fmt::Write;

use glam::Vec2;

use super::{Source, Stride};
use crate::motion::Span;

type Segment = [Vec2; 2];

/// Each path has a frame's step for a segment, and is moved so that its middle is at the origin.
#[derive(Clone, Debug)]
pub struct Picture {
    pub layer: u32,
    source: Source,
    /// The true, the recovered and the smoothed path.
    paths: [Vec<Segment>; 3],
}

/// From each frame's displacement and what it prints.
fn trace(steps: impl Iterator<Item = (Vec2, Vec2)>) -> Vec<Segment> {
    let (mut here, mut segments) = (Vec2::ZERO, Vec::new());
    for (moved, printed) in steps {
        if printed != Vec2::ZERO {
            segments.push([here, here + printed]);
        }
        here += moved;
    }
    let [min, max] = corners(&segments);
    segments.iter().map(|segment| segment.map(|point| point - min.midpoint(max))).collect()
}

fn corners(segments: &[Segment]) -> Segment {
    let points = segments.as_flattened().iter().copied();
    [points.clone().reduce(Vec2::min), points.reduce(Vec2::max)].map(Option::unwrap_or_default)
}

impl Picture {
    /// From one layer's frames: the truth, the recovery, and what smoothing makes of that.
    pub(super) fn new(layer: u32, source: Source, frames: &[(Span, Stride, Stride)]) -> Self {
        let recovered = |stride: Stride| (stride.moved, stride.printed());
        let paths = [
            trace(frames.iter().map(|(span, ..)| (span.moved.truncate(), span.printed))),
            trace(frames.iter().map(|&(_, stride, _)| recovered(stride))),
            trace(frames.iter().map(|&(.., stride)| recovered(stride))),
        ];
        Self { layer, source, paths }
    }

    /// The width and height that hold any of the paths. All are drawn to one scale.
    fn size_mm(&self) -> Vec2 {
        self.paths.iter().map(|path| 2.0 * corners(path)[1]).fold(Vec2::ONE, Vec2::max)
    }

    /// The true and the recovered path in Braille dots, as rows of `columns` characters each.
    pub fn braille(&self, columns: usize) -> Vec<[String; 2]> {
        const DOTS: [[u32; 4]; 2] = [[0x01, 0x02, 0x04, 0x40], [0x08, 0x10, 0x20, 0x80]];
        let size_mm = self.size_mm();
        let dots_per_mm = (2 * columns - 1) as f32 / size_mm.max_element();
        let rows = (size_mm.y * dots_per_mm) as usize / 4 + 1;
        let [truth, recovered] = [&self.paths[0], &self.paths[1]].map(|path| {
            let mut cells = vec![vec![0; columns]; rows];
            for &[from, to] in path {
                let dots = (from.distance(to) * dots_per_mm) as usize + 1;
                for point in (0..=dots).map(|dot| from.lerp(to, dot as f32 / dots as f32)) {
                    let dot = ((point * Vec2::new(1.0, -1.0) + size_mm / 2.0) * dots_per_mm).as_usizevec2();
                    cells[(dot.y / 4).min(rows - 1)][(dot.x / 2).min(columns - 1)] |=
                        DOTS[dot.x % 2][dot.y % 4];
                }
            }
            let character = |dots: u32| char::from_u32(0x2800 + dots).filter(|_| dots != 0).unwrap_or(' ');
            cells.into_iter().map(move |row| row.into_iter().map(character).collect::<String>())
        });
        truth.zip(recovered).map(Into::into).collect()
    }

    pub fn svg(&self) -> String {
        const PANEL: f32 = 300.0;
        let size_mm = self.size_mm();
        let scale = 0.9 * PANEL / size_mm.max_element();
        let (layer, source) = (self.layer, self.source.name());
        let mut svg = format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 900 370\" font-family=\"sans-serif\" \
             font-size=\"14\" text-anchor=\"middle\">\n<rect width=\"900\" height=\"370\" fill=\"white\"/>\n\
             <text x=\"450\" y=\"358\">Layer {layer}, from a {source} print. Each panel is {:.0} mm wide.</text>\n",
            PANEL / scale
        );
        let panels = [("True", "#c0392b"), ("Recovered", "#111"), ("Recovered, layers smoothed", "#1f5fa8")];
        for (panel, (path, (title, colour))) in self.paths.iter().zip(panels).enumerate() {
            let centre = Vec2::new(PANEL * (panel as f32 + 0.5), 185.0);
            let data = path.iter().fold(String::new(), |mut data, segment| {
                let [from, to] = segment.map(|point| centre + point * Vec2::new(scale, -scale));
                let _ = write!(data, "M{:.1} {:.1}L{:.1} {:.1}", from.x, from.y, to.x, to.y);
                data
            });
            let _ = writeln!(
                svg,
                "<text x=\"{}\" y=\"24\">{title}</text>\n\
                 <path d=\"{data}\" fill=\"none\" stroke=\"{colour}\" stroke-linecap=\"round\"/>",
                centre.x
            );
        }
        svg + "</svg>\n"
    }
}
