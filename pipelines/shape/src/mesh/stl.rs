//! Binary and ASCII STL.
//!
//! Real files have binary headers that start with `solid`, several solids in one text, and capitals.

use glam::Vec3;

use super::MeshFormat::Stl;
use super::{Triangle, check_count, without_bom};
use crate::Error;

const HEADER_BYTES: usize = 84;
const RECORD_BYTES: usize = 50;
/// Enough to hold the start of the first facet.
const PROBE_BYTES: usize = 4096;

pub(super) fn is_stl(head: &[u8], size: u64) -> bool {
    is_text(head)
        || stated_count(head).is_some_and(|count| fits(count, size) || is_damaged_binary(head, count))
}

fn stated_count(head: &[u8]) -> Option<usize> {
    Some(u32::from_le_bytes(*head.get(..HEADER_BYTES)?.last_chunk()?) as usize)
}

fn fits(count: usize, size: u64) -> bool {
    size == (HEADER_BYTES + count * RECORD_BYTES) as u64
}

/// A cut-off or padded file shows by its first facet's normal, which has a length of one.
fn is_damaged_binary(head: &[u8], count: usize) -> bool {
    let normal = head[HEADER_BYTES..].first_chunk().map(vector);
    count < 1 << 24 && normal.is_some_and(|normal| (normal.length() - 1.0).abs() < 1e-3)
}

fn is_text(head: &[u8]) -> bool {
    let mut words = words(without_bom(&head[..head.len().min(PROBE_BYTES)]));
    words.next().is_some_and(|word| word.to_ascii_lowercase().starts_with(b"solid"))
        && words.any(|word| word.eq_ignore_ascii_case(b"vertex") || word.eq_ignore_ascii_case(b"endsolid"))
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

pub(super) fn read(bytes: &[u8]) -> Result<Vec<Triangle>, Error> {
    match stated_count(bytes) {
        Some(count) if fits(count, bytes.len() as u64) || !is_text(bytes) => read_binary(bytes, count),
        _ => read_text(without_bom(bytes)),
    }
}

fn vector(bytes: &[u8; 12]) -> Vec3 {
    let (numbers, _) = bytes.as_chunks();
    Vec3::from_array([0, 1, 2].map(|axis| f32::from_le_bytes(numbers[axis])))
}

fn read_binary(bytes: &[u8], count: usize) -> Result<Vec<Triangle>, Error> {
    check_count(count)?;
    let (records, _) = bytes[HEADER_BYTES..].as_chunks::<RECORD_BYTES>();
    if records.len() != count {
        return Err(Stl.damaged(format!("it holds {} triangles and states {count}", records.len())));
    }
    Ok(records.iter().map(|record| [1, 2, 3].map(|corner| vector(&record.as_chunks().0[corner]))).collect())
}

fn read_text(text: &[u8]) -> Result<Vec<Triangle>, Error> {
    let (mut triangles, mut corners, mut is_closed) = (Vec::new(), Vec::new(), false);
    for line in text.split(|byte| b"\r\n".contains(byte)) {
        let mut words = words(line);
        let Some(keyword) = words.next() else { continue };
        let is = |name: &str| keyword.eq_ignore_ascii_case(name.as_bytes());
        if is("vertex") {
            let [Some(x), Some(y), Some(z)] =
                [(); 3].map(|()| str::from_utf8(words.next()?).ok()?.parse().ok())
            else {
                return Err(
                    Stl.damaged(format!("a vertex of facet {} is not three numbers", triangles.len() + 1))
                );
            };
            corners.push(Vec3::new(x, y, z));
            is_closed = false;
        } else if is("endloop") {
            let triangle = Triangle::try_from(&corners[..]);
            triangles.push(triangle.map_err(|_| Stl.damaged("a facet does not have three vertices"))?);
            corners.clear();
        }
        is_closed |= is("endsolid") || is("end");
    }
    if is_closed { Ok(triangles) } else { Err(Stl.damaged("it is cut off before `endsolid`")) }
}
