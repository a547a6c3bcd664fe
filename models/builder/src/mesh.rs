//! Triangle meshes, in millimetres with Z up.

use std::fs::File;
use std::io::{BufReader, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use glam::{DVec3, Vec3};

#[derive(Clone, Debug, Default)]
pub struct Mesh {
    /// Counter-clockwise when seen from outside.
    pub triangles: Vec<[DVec3; 3]>,
}

/// The triangle's outward normal, as long as its area.
pub fn area_vector(&[a, b, c]: &[DVec3; 3]) -> DVec3 {
    (b - a).cross(c - a) / 2.0
}

impl Mesh {
    pub fn read_stl(path: &Path) -> Result<Self> {
        let stl = File::open(path)
            .and_then(|file| stl_io::read_stl(&mut BufReader::new(file)))
            .with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(!stl.faces.is_empty(), "{} has no triangles", path.display());
        let corner = |index: usize| Vec3::from(stl.vertices[index].0).as_dvec3();
        Ok(Self { triangles: stl.faces.iter().map(|face| face.vertices.map(corner)).collect() })
    }

    pub fn write_stl(&self, path: &Path) -> Result<()> {
        let vector = |point: DVec3| stl_io::Vector::new(point.as_vec3().to_array());
        let triangles = self.triangles.iter().map(|triangle| stl_io::Triangle {
            normal: vector(area_vector(triangle).normalize_or_zero()),
            vertices: triangle.map(vector),
        });
        let mut file = BufWriter::new(File::create(path)?);
        stl_io::write_stl(&mut file, triangles)?;
        Ok(file.flush()?)
    }

    /// `transform` must not mirror, which would turn the mesh inside out.
    pub fn map(&self, transform: impl Fn(DVec3) -> DVec3) -> Self {
        Self { triangles: self.triangles.iter().map(|triangle| triangle.map(&transform)).collect() }
    }

    /// Slicers unite shells that overlap, so no boolean operation is needed.
    pub fn with(mut self, other: Self) -> Self {
        self.triangles.extend(other.triangles);
        self
    }

    pub fn bounds(&self) -> (DVec3, DVec3) {
        let corners = self.triangles.iter().flatten();
        corners.fold((DVec3::MAX, DVec3::MIN), |(low, high), &corner| (low.min(corner), high.max(corner)))
    }

    pub fn size(&self) -> DVec3 {
        let (low, high) = self.bounds();
        high - low
    }

    pub fn volume(&self) -> f64 {
        self.triangles.iter().map(|&[a, b, c]| a.dot(b.cross(c)) / 6.0).sum()
    }

    /// Centred on the origin in X and Y, and resting on Z = 0.
    pub fn on_bed(&self) -> Self {
        let (low, high) = self.bounds();
        let anchor = low.midpoint(high).with_z(low.z);
        self.map(|point| point - anchor)
    }
}
