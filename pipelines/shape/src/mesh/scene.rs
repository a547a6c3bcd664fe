//! Flattens a graph of nested, moved objects, as GLB and 3MF files hold.

use glam::Affine3A;

use super::{MeshFormat, Triangle, check_count, moved};
use crate::Error;

/// A few objects that each use the next twice, or one that uses itself, would never end.
const MAX_INSTANCES: usize = 1_000_000;

/// Gathers the triangles under `roots`. `open` gives an object's own triangles, and the objects that it uses.
pub(super) fn flatten<Key>(
    format: MeshFormat,
    mut roots: Vec<(Key, Affine3A)>,
    mut open: impl FnMut(Key, &mut Instance<Key>) -> Result<(), Error>,
) -> Result<Vec<Triangle>, Error> {
    let (mut triangles, mut opened) = (Vec::new(), 0);
    while let Some((key, transform)) = roots.pop() {
        open(key, &mut Instance { transform, triangles: &mut triangles, waiting: &mut roots })?;
        opened += 1;
        if opened + roots.len() > MAX_INSTANCES {
            return Err(
                format.damaged(format!("its objects contain themselves, or number over {MAX_INSTANCES}"))
            );
        }
    }
    Ok(triangles)
}

/// One use of an object.
pub(super) struct Instance<'a, Key> {
    pub transform: Affine3A,
    triangles: &'a mut Vec<Triangle>,
    waiting: &'a mut Vec<(Key, Affine3A)>,
}

impl<Key> Instance<'_, Key> {
    pub fn add_triangles(&mut self, triangles: &[Triangle]) -> Result<(), Error> {
        check_count(self.triangles.len() + triangles.len())?;
        self.triangles.extend(triangles.iter().map(|triangle| moved(triangle, &self.transform)));
        Ok(())
    }

    pub fn add_child(&mut self, key: Key, transform: Affine3A) {
        self.waiting.push((key, self.transform * transform));
    }
}
