//! The projections of a print as it grows.

use super::raster::Raster;
use super::{Frame, Projection, SIDE, SPAN};
use crate::{Part, Run, Solid};

/// A sequence has one picture for this many layers.
const LAYERS_PER_FRAME: usize = 5;
/// A mesh has no layers, and its units may be anything, so it is cut as if printed at this size.
const MESH_LONGEST_LAYERS: f32 = 600.0;

/// How much of a solid, up to some height, lies behind each point of the three planes.
pub struct Shadows<'a> {
    solid: &'a Solid,
    /// Those not yet drawn, the lowest last.
    waiting: Vec<Run>,
    planes: [Raster; 3],
}

impl<'a> Shadows<'a> {
    /// Starts with an empty bed.
    pub fn of(solid: &'a Solid) -> Self {
        let [x, y, z] = solid.dims().to_array().map(|cells| cells.max(1) as usize);
        let mut waiting: Vec<_> = solid.runs().collect();
        waiting.sort_by_key(|run| run.z);
        waiting.reverse();
        Self { solid, waiting, planes: [Raster::empty(x, y), Raster::empty(x, z), Raster::empty(y, z)] }
    }

    /// Adds the cells whose centres are at or below this height.
    pub fn grow_to(&mut self, z_mm: f32) {
        let top = (z_mm - self.solid.origin().z) / self.solid.cell_mm() - 0.5;
        let [xy, xz, yz] = &mut self.planes;
        while let Some(run) = self.waiting.pop_if(|run| run.z as f32 <= top) {
            let (x, y, z) = (run.x.start as usize..run.x.end as usize, run.y as usize, run.z as usize);
            yz.row_mut(z)[y] += x.len() as u16;
            xy.row_mut(y)[x.clone()].iter_mut().for_each(|depth| *depth += 1);
            xz.row_mut(z)[x].iter_mut().for_each(|depth| *depth += 1);
        }
    }

    /// What three fixed cameras see, each set up to hold the finished part.
    pub fn projection(&self) -> Projection {
        let zoom = SPAN as f32 / self.solid.dims().max_element().max(1) as f32;
        let draw = |plane: &Raster| plane.draw(&plane.whole(), zoom, SIDE, |depth| depth);
        Projection::shade(&self.planes.iter().flat_map(draw).collect::<Vec<_>>())
    }

    /// The outlines that cameras would give.
    pub fn frame(&self) -> Frame {
        Frame::of(self.planes.each_ref().map(Some))
    }
}

/// The top of each of the part's layers. A mesh gets 600 layers along its longest side.
pub fn layer_heights(part: &Part) -> Vec<f32> {
    if let Some(place) = &part.place {
        return place.heights_mm.clone();
    }
    let (low, high) = part.solid.bounds();
    let size = high - low;
    let layers = (size.z / size.max_element() * MESH_LONGEST_LAYERS).ceil().max(1.0) as usize;
    (1..=layers).map(|layer| low.z + size.z * layer as f32 / layers as f32).collect()
}

/// Every fifth layer and the last: how many layers are done by then, and the height.
pub fn frame_heights(layer_heights: &[f32]) -> impl Iterator<Item = (usize, f32)> {
    let layers = layer_heights.len();
    let done = (1..=layers).filter(move |&done| done % LAYERS_PER_FRAME == 0 || done == layers);
    done.map(move |done| (done, if done == layers { f32::INFINITY } else { layer_heights[done - 1] }))
}
