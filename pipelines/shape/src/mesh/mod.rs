//! Triangle meshes from STL, OBJ, GLB and 3MF files. The bytes decide the format, never the name.

mod glb;
mod obj;
mod objects;
mod package;
mod scene;
mod stl;
mod three_mf;
mod voxels;

use std::fmt;

use glam::{Affine3A, Vec3};

use crate::solid::FULL_DETAIL;
use crate::{Error, Part, Parts, Solid};

pub const MAX_MESH_BYTES: u64 = 512 << 20;
pub const MAX_TRIANGLES: usize = 10_000_000;
/// Far past any real model in any unit, and far enough below overflow for volumes.
const MAX_COORDINATE: f32 = 1e9;
const UTF8_BOM: &[u8] = b"\xEF\xBB\xBF";

pub(crate) type Triangle = [Vec3; 3];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MeshFormat {
    Stl,
    Obj,
    Glb,
    ThreeMf,
}

impl MeshFormat {
    /// The format of a file of `size` bytes that starts with `head`. Any ZIP archive counts as a 3MF.
    pub(crate) fn of(head: &[u8], size: u64) -> Option<Self> {
        if head.starts_with(b"glTF") {
            Some(Self::Glb)
        } else if head.starts_with(b"PK\x03\x04") {
            Some(Self::ThreeMf)
        } else if stl::is_stl(head, size) {
            Some(Self::Stl)
        } else {
            obj::is_obj(head).then_some(Self::Obj)
        }
    }
}

impl fmt::Display for MeshFormat {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Stl => "STL",
            Self::Obj => "OBJ",
            Self::Glb => "GLB",
            Self::ThreeMf => "3MF",
        })
    }
}

/// Z is up. Only a 3MF states its unit; the numbers of the other formats are taken as millimetres.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mesh {
    pub triangles: Vec<[Vec3; 3]>,
}

impl Mesh {
    /// All of a file's objects, each where the file puts it.
    pub fn read(bytes: &[u8]) -> Result<Self, Error> {
        let format = MeshFormat::of(bytes, bytes.len() as u64).ok_or(Error::NotAMesh)?;
        if bytes.len() as u64 > MAX_MESH_BYTES {
            return Err(Error::MeshTooLarge);
        }
        let mut triangles = match format {
            MeshFormat::Stl => stl::read(bytes),
            MeshFormat::Obj => obj::read(bytes),
            MeshFormat::Glb => glb::read(bytes),
            MeshFormat::ThreeMf => three_mf::read(bytes),
        }?;
        check_count(triangles.len())?;
        if !triangles
            .as_flattened()
            .iter()
            .all(|corner| corner.abs().cmple(Vec3::splat(MAX_COORDINATE)).all())
        {
            return Err(format.damaged("a coordinate is not a number, or is absurdly large"));
        }
        triangles.retain(|[a, b, c]| a != b && b != c && c != a);
        if triangles.is_empty() { Err(Error::NoTriangles(format)) } else { Ok(Self { triangles }) }
    }

    pub fn transformed(&self, transform: Affine3A) -> Self {
        Self { triangles: self.triangles.iter().map(|triangle| moved(triangle, &transform)).collect() }
    }

    pub fn bounds(&self) -> (Vec3, Vec3) {
        bounds(&self.triangles)
    }

    /// Everything as one solid, whether or not it hangs together.
    pub fn solid(&self) -> Solid {
        voxels::solid(&self.triangles, FULL_DETAIL)
    }

    /// The separate objects. Shells that touch or overlap are one object, as they are to a slicer.
    pub fn parts(&self) -> Parts {
        let extent = |object: &Vec<Triangle>| {
            let (low, high) = bounds(object);
            low.distance(high)
        };
        Parts::of(objects::separate(&self.triangles), extent, |object, detail| Part {
            solid: voxels::solid(&object, detail),
            others: Vec::new(),
            place: None,
        })
    }

    /// The solids of [`Self::parts`], largest first.
    pub fn solids(&self) -> Vec<Solid> {
        self.parts().parts.into_iter().map(|part| part.solid).collect()
    }
}

fn moved(triangle: &Triangle, transform: &Affine3A) -> Triangle {
    triangle.map(|corner| transform.transform_point3(corner))
}

fn bounds(triangles: &[Triangle]) -> (Vec3, Vec3) {
    let corners = triangles.as_flattened();
    let first = corners.first().copied().unwrap_or_default();
    corners.iter().fold((first, first), |(low, high), &corner| (low.min(corner), high.max(corner)))
}

fn check_count(triangles: usize) -> Result<(), Error> {
    if triangles > MAX_TRIANGLES { Err(Error::TooManyTriangles) } else { Ok(()) }
}

/// The triangle whose corners are at these places in `vertices`.
fn triangle_at(vertices: &[Vec3], places: [u32; 3], format: MeshFormat) -> Result<Triangle, Error> {
    match places.map(|place| vertices.get(place as usize)) {
        [Some(&a), Some(&b), Some(&c)] => Ok([a, b, c]),
        _ => Err(format.damaged("a triangle names a vertex that is not there")),
    }
}

fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix(UTF8_BOM).unwrap_or(text)
}
