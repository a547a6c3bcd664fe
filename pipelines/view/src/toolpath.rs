//! Replays a plate, and packs each layer's moves and a coarse copy of them all for the 3D view.

use layerguard_detect::Finding;
use layerguard_gcode::{Error, Event, Index, Line, Snapshot};

use crate::budget::Limits;
use crate::frames::Frames;
use crate::manifest::{Detail, LayerView, Overview, Toolpath};
use crate::path::{self, Point};
use crate::thin::Thinner;

const SIMPLIFIED_TOLERANCE_MM: f32 = 0.1;
/// The 3D view is true to one part in this many of the print's size, which is about a pixel.
const OVERVIEW_RESOLUTION: f32 = 700.0;
/// Thin walls are filled with specks, which would use up the budget and hardly show.
const SHORTEST_OVERVIEW_PIXELS: f32 = 6.0;

/// `visit` sees every line of the plate.
pub(crate) fn trace(
    gcode: &Snapshot,
    index: &Index,
    gravest_first: &[&Finding],
    limits: Limits,
    frames: &mut Frames,
    mut visit: impl FnMut(&Line),
) -> Result<Toolpath, Error> {
    let count = index.layers.len();
    let is_exact = limits.exact_layers(index, gravest_first);
    let mut focus_lines = vec![0; count];
    for finding in gravest_first.iter().rev() {
        if let Some(layer) = finding.layer {
            focus_lines[layer as usize] = finding.lines[0];
        }
    }
    let mut layers: Vec<_> = (0..count).map(|layer| LayerView::of(index, layer)).collect();
    let mut thinned = Thinner::new(limits.thinned, SIMPLIFIED_TOLERANCE_MM, count);
    let pixel_mm = size_mm(index) / OVERVIEW_RESOLUTION;
    let mut overview = Thinner::new(limits.overview, pixel_mm, count);
    overview.shortest_mm = SHORTEST_OVERVIEW_PIXELS * pixel_mm;

    let (mut layer, mut window) = (0, Window::default());
    index.replay(gcode, 1..=index.lines, |machine, line| {
        visit(&line);
        let lines = index.layers.get(layer).map(|layer| &layer.lines);
        let is_inside = lines.is_some_and(|lines| lines.contains(&line.number));
        machine.run_line(line.text, &mut |event| match event {
            Event::Move(step) if is_inside && step.length_mm > 0.0 => {
                if window.path.is_empty() {
                    window.path.push(Point::start_of(&step, line.number));
                }
                window.push(Point::end_of(&step, line.number), focus_lines[layer], limits.layer);
            }
            _ => {}
        });
        if lines.is_some_and(|lines| *lines.end() == line.number) {
            let Window { path, is_cut } = std::mem::take(&mut window);
            overview.offer(layer, &path);
            layers[layer].is_cut = is_cut;
            if is_exact[layer] {
                layers[layer].store(Detail::Exact, pack([&path], frames));
            } else {
                thinned.offer(layer, &path);
            }
            layer += 1;
        }
    })?;

    for (layer, path) in &thinned.kept {
        layers[*layer].store(Detail::Simplified, pack([path], frames));
    }
    let overview = Overview {
        frame: pack(overview.kept.iter().map(|(_, path)| path), frames),
        layers: overview.kept.iter().map(|&(layer, _)| layer).collect(),
    };
    Ok(Toolpath { layers, overview, tolerance_mm: SIMPLIFIED_TOLERANCE_MM })
}

fn pack<'a>(paths: impl IntoIterator<Item = &'a Vec<Point>>, frames: &mut Frames) -> u32 {
    let mut bytes = Vec::new();
    paths.into_iter().for_each(|path| path::encode(path, &mut bytes));
    frames.push(&bytes)
}

/// Taken halfway up, where no purge line widens it.
fn size_mm(index: &Index) -> f32 {
    let middle = &index.layers[index.layers.len() / 2];
    middle.bounds.size().max_element().max(2.0 * middle.z_mm)
}

/// A layer's path, or of a giant layer the stretch around one line.
#[derive(Default)]
struct Window {
    path: Vec<Point>,
    is_cut: bool,
}

impl Window {
    fn push(&mut self, point: Point, focus_line: u64, limit: usize) {
        if self.path.len() >= limit {
            self.is_cut = true;
            if self.path[limit / 2].line >= focus_line {
                return;
            }
            self.path.drain(..limit / 4);
        }
        self.path.push(point);
    }
}
