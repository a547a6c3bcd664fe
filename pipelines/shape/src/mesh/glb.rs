//! Binary glTF. Only the file's own buffer is read, and a skinned mesh stays in its rest pose.

use std::f32::consts::FRAC_PI_2;

use glam::{Affine3A, Mat4, Quat, Vec3};
use gltf_json::accessor::{ComponentType, GenericComponentType};
use gltf_json::mesh::{Mode, Primitive, Semantic};
use gltf_json::validation::Checked::Valid;
use gltf_json::{Accessor, Index, Node, Root};

use super::MeshFormat::Glb;
use super::scene::flatten;
use super::{MAX_TRIANGLES, Triangle, triangle_at};
use crate::Error;

const HEADER_BYTES: usize = 12;
const COMPRESSIONS: [&str; 4] = [
    "KHR_draco_mesh_compression",
    "EXT_meshopt_compression",
    "KHR_meshopt_compression",
    "KHR_mesh_quantization",
];

struct Document<'a> {
    root: Root,
    buffer: &'a [u8],
    /// How many more vertices and indices may be read. Many primitives can name the same bytes.
    allowance: usize,
}

pub(super) fn read(bytes: &[u8]) -> Result<Vec<Triangle>, Error> {
    let cut_off = || Glb.damaged("it is cut off");
    let (json, rest) = bytes.get(HEADER_BYTES..).and_then(chunk).ok_or_else(cut_off)?;
    let (buffer, _) = if rest.is_empty() { (rest, rest) } else { chunk(rest).ok_or_else(cut_off)? };
    let root = Root::from_slice(json).map_err(|cause| Glb.damaged(cause))?;
    if let Some(name) =
        COMPRESSIONS.iter().find(|&name| root.extensions_required.iter().any(|used| used == name))
    {
        return Err(Glb.unsupported(format!("is compressed with {name}")));
    }
    let meshes = Document { root: root.clone(), buffer, allowance: 6 * MAX_TRIANGLES }.meshes()?;

    let scene = root.scenes.get(root.scene.map_or(0, |scene| scene.value()));
    let placed = |index: &Index<Node>| {
        let node = root.nodes.get(index.value()).ok_or_else(|| Glb.damaged("a node is missing"))?;
        Ok::<_, Error>((node, transform_of(node)))
    };
    let z_up = Affine3A::from_rotation_x(FRAC_PI_2);
    let roots = scene.iter().flat_map(|scene| &scene.nodes).map(placed);
    let roots = roots.map(|placed| placed.map(|(node, transform)| (node, z_up * transform)));
    flatten(Glb, roots.collect::<Result<_, _>>()?, |node, instance| {
        if let Some(mesh) = node.mesh {
            instance
                .add_triangles(meshes.get(mesh.value()).ok_or_else(|| Glb.damaged("a mesh is missing"))?)?;
        }
        for child in node.children.iter().flatten() {
            let (child, transform) = placed(child)?;
            instance.add_child(child, transform);
        }
        Ok(())
    })
}

/// The content of the chunk that `bytes` start with, and what follows it.
fn chunk(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    bytes.get(8..)?.split_at_checked(u32::from_le_bytes(*bytes.first_chunk()?) as usize)
}

fn transform_of(node: &Node) -> Affine3A {
    match node.matrix {
        Some(matrix) => Affine3A::from_mat4(Mat4::from_cols_array(&matrix)),
        None => Affine3A::from_scale_rotation_translation(
            node.scale.map_or(Vec3::ONE, Vec3::from),
            node.rotation.map_or(Quat::IDENTITY, |rotation| Quat::from_array(rotation.0)),
            node.translation.map_or(Vec3::ZERO, Vec3::from),
        ),
    }
}

impl<'a> Document<'a> {
    fn meshes(mut self) -> Result<Vec<Vec<Triangle>>, Error> {
        let mut meshes = Vec::new();
        for mesh in std::mem::take(&mut self.root.meshes) {
            let primitives = mesh.primitives.iter().map(|primitive| self.triangles(primitive));
            meshes.push(primitives.collect::<Result<Vec<_>, _>>()?.concat());
        }
        Ok(meshes)
    }

    fn triangles(&mut self, primitive: &Primitive) -> Result<Vec<Triangle>, Error> {
        let Some(&positions) = primitive.attributes.get(&Valid(Semantic::Positions)) else {
            return Ok(Vec::new());
        };
        let vertices = self.elements(positions, 3, |kind, bytes| {
            let (numbers, _) = bytes.as_chunks();
            (kind == ComponentType::F32)
                .then(|| Vec3::from([0, 1, 2].map(|axis| f32::from_le_bytes(numbers[axis]))))
        })?;
        let order = match primitive.indices {
            Some(indices) => self.elements(indices, 1, |_, bytes| {
                Some(bytes.iter().rfold(0, |number, &byte| number << 8 | u32::from(byte)))
            })?,
            None => (0..vertices.len() as u32).collect(),
        };
        let windows = order.array_windows();
        let corners: Vec<[u32; 3]> = match primitive.mode {
            Valid(Mode::Triangles) => order.as_chunks().0.to_vec(),
            Valid(Mode::TriangleFan) => windows.map(|&[_, b, c]| [order[0], b, c]).collect(),
            Valid(Mode::TriangleStrip) => windows
                .enumerate()
                .map(|(place, &[a, b, c])| if place % 2 == 0 { [a, b, c] } else { [b, a, c] })
                .collect(),
            _ => Vec::new(),
        };
        self.spend(corners.len())?;
        corners.into_iter().map(|places| triangle_at(&vertices, places, Glb)).collect()
    }

    fn spend(&mut self, elements: usize) -> Result<(), Error> {
        self.allowance = self.allowance.checked_sub(elements).ok_or(Error::TooManyTriangles)?;
        Ok(())
    }

    /// Decodes each of an accessor's elements, which have `components` numbers each.
    fn elements<Element>(
        &mut self,
        accessor: Index<Accessor>,
        components: usize,
        decode: impl Fn(ComponentType, &'a [u8]) -> Option<Element>,
    ) -> Result<Vec<Element>, Error> {
        let missing = || Glb.damaged("a mesh refers to data that is not there");
        let count = self.root.get(accessor).ok_or_else(missing)?.count.0 as usize;
        self.spend(count)?;
        let accessor = &self.root.accessors[accessor.value()];
        if accessor.sparse.is_some() {
            return Err(Glb.unsupported("has sparse accessors"));
        }
        let view = accessor.buffer_view.and_then(|view| self.root.get(view)).ok_or_else(missing)?;
        if self.root.get(view.buffer).ok_or_else(missing)?.uri.is_some() {
            return Err(Glb.unsupported("keeps its mesh outside its own buffer"));
        }
        let Valid(GenericComponentType(kind)) = accessor.component_type else { return Err(missing()) };
        let size = components * kind.size();
        let stride = view.byte_stride.map_or(size, |stride| stride.0);
        let offsets =
            [view.byte_offset, accessor.byte_offset].map(|offset| offset.map_or(0, |at| at.0 as usize));
        let bytes = self.buffer.get(offsets[0].saturating_add(offsets[1])..).ok_or_else(missing)?;
        let element = |place: usize| decode(kind, bytes.get(place.checked_mul(stride)?..)?.get(..size)?);
        (0..count).map(|place| element(place).ok_or_else(missing)).collect()
    }
}
