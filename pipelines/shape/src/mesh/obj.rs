//! Wavefront OBJ. Material files are never opened.

use glam::Vec3;

use super::MeshFormat::Obj;
use super::{Triangle, check_count, triangle_at, without_bom};
use crate::Error;

/// Whether the first statement that is not a comment is one of OBJ's.
pub(super) fn is_obj(head: &[u8]) -> bool {
    let lines = without_bom(head).split(|byte| b"\r\n".contains(byte)).map(<[u8]>::trim_ascii);
    let keyword = { lines }
        .find(|line| !line.is_empty() && !line.starts_with(b"#"))
        .and_then(|line| line.split(u8::is_ascii_whitespace).next());
    matches!(keyword, Some(b"v" | b"vn" | b"vt" | b"o" | b"g" | b"s" | b"mtllib" | b"usemtl"))
}

pub(super) fn read(bytes: &[u8]) -> Result<Vec<Triangle>, Error> {
    // Only shape matters, and the rest is where exporters go wrong.
    let text = String::from_utf8_lossy(without_bom(bytes)).replace("\\\r\n", " ").replace("\\\n", " ");
    let mut shape = String::new();
    for line in text.split(['\r', '\n']) {
        let mut words = line.split_whitespace().take_while(|word| !word.starts_with('#'));
        let (keyword, most) = match words.next() {
            Some("v") => ("v", 3),
            Some("f") => ("f", usize::MAX),
            _ => continue,
        };
        shape.push_str(keyword);
        shape.extend(words.take(most).flat_map(|word| [" ", word.split('/').next().unwrap_or(word)]));
        shape.push('\n');
    }
    drop(text);

    let options =
        tobj::LoadOptions { triangulate: true, ignore_points: true, ignore_lines: true, ..<_>::default() };
    let (models, _) = tobj::load_obj_buf(&mut shape.as_bytes(), &options, |_| Ok(Default::default()))
        .map_err(|cause| Obj.damaged(cause))?;
    let mut triangles = Vec::new();
    for tobj::Mesh { positions, indices, .. } in models.iter().map(|model| &model.mesh) {
        check_count(triangles.len() + indices.len() / 3)?;
        let vertices: Vec<Vec3> = positions.as_chunks().0.iter().copied().map(Vec3::from_array).collect();
        for &places in indices.as_chunks().0 {
            triangles.push(triangle_at(&vertices, places, Obj)?);
        }
    }
    Ok(triangles)
}
