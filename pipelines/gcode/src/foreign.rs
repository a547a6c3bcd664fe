//! Names the files that people mistake for a print, and says what to do with each.

use std::borrow::Cow;

use infer::MatcherType;
use memchr::memmem;

use crate::snapshot::UTF8_BOM;
use crate::{Code, Command, Error};

pub(crate) const SLICE: &str = "slice it and scan the G-code that the slicer exports";
pub(crate) const UNPACK: &str = "unpack it and scan the files inside";
pub(crate) const NOT_FILAMENT: &str = "only filament prints can be scanned, so check it another way";
pub(crate) const EXPORT_TEXT: &str = "export plain G-code from the slicer instead";
const WRONG_FILE: &str = "check that it is the right file";
const RESIN: &str = "a job for a resin printer";

/// The bytes at an offset, what they mean, and the advice.
const SIGNATURES: [(usize, &[u8], &str, &str); 21] = [
    (0, b"glTF", "a glTF mesh", SLICE),
    (0, b"ply\n", "a PLY mesh", SLICE),
    (0, b"ply\r", "a PLY mesh", SLICE),
    (0, b"OFF\n", "an OFF mesh", SLICE),
    (0, b"Kaydara FBX", "an FBX mesh", SLICE),
    (0, b"BLENDER", "a Blender scene", "export a mesh, slice that and scan the result"),
    (0, b"ISO-10303-21", "a STEP model", SLICE),
    (0, b"\x19\x00\xFD\x12", "a Chitubox job for a resin printer", NOT_FILAMENT),
    (0, b"\x86\x00\xFD\x12", "a Chitubox job for a resin printer", NOT_FILAMENT),
    (0, b"\x06\x01\xFD\x12", "a Chitubox job for a resin printer", NOT_FILAMENT),
    (0, b"\x07\x01\xFD\x12", "a Chitubox job for a resin printer", NOT_FILAMENT),
    (0, b"ANYCUBIC\0", RESIN, NOT_FILAMENT),
    (4, b"\x07\0\0\0DLP\0", RESIN, NOT_FILAMENT),
    (4, b"CXSW3D", RESIN, NOT_FILAMENT),
    (0, b"3DPFNKG", "an encrypted XYZprinting job", EXPORT_TEXT),
    (0, b"ZCode", "a Zortrax job", EXPORT_TEXT),
    (0, b"g3drem", "a Dremel .g3drem job", EXPORT_TEXT),
    (0, b"\x00\x05\x16\x07", "the metadata that macOS keeps beside a file", WRONG_FILE),
    (0, b"version https://git-lfs", "a Git LFS pointer", "fetch the file itself with `git lfs pull`"),
    (0, b"%PDF-", "a PDF document", WRONG_FILE),
    (257, b"ustar", "a tar archive", UNPACK),
];

pub(crate) fn error(what: impl Into<Cow<'static, str>>, advice: &'static str) -> Error {
    Error::NotGcode { what: what.into(), advice }
}

/// Fails if the first bytes of a file show that it is something other than G-code text.
pub(crate) fn refuse(head: &[u8]) -> Result<(), Error> {
    let head = head.strip_prefix(UTF8_BOM).unwrap_or(head);
    if is_utf16(head) {
        return Err(error("UTF-16 text", "printers do not read it either, so save it as UTF-8"));
    }
    // A comment can hold any bytes, and no other format starts with one.
    if head.trim_ascii_start().starts_with(b";") {
        return Ok(());
    }
    let by_shape = || if has_a_move_or_setting(head) { None } else { text_format(head).or(binary(head)) };
    by_signature(head).or_else(|| markup(head)).or_else(by_shape).map_or(Ok(()), Err)
}

/// Binary STL has no signature, but its count of triangles gives its size.
pub(crate) fn refuse_binary_stl(head: &[u8], size: u64) -> Result<(), Error> {
    const HEADER_BYTES: usize = 80;
    const TRIANGLE_BYTES: u64 = 50;
    let triangles = head.get(HEADER_BYTES..).and_then(<[u8]>::first_chunk).copied().map(u32::from_le_bytes);
    match triangles {
        Some(count) if size == HEADER_BYTES as u64 + 4 + TRIANGLE_BYTES * u64::from(count) => {
            Err(error("a binary STL mesh", SLICE))
        }
        _ => Ok(()),
    }
}

/// With no byte order mark, it shows as printable ASCII with a NUL beside each character.
fn is_utf16(head: &[u8]) -> bool {
    let is_ascii = |pair: &[u8]| matches!(pair, [b'\t'..=b'~', 0] | [0, b'\t'..=b'~']);
    matches!(head, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..])
        || head.get(..64).is_some_and(|start| start.chunks(2).all(is_ascii))
}

fn by_signature(head: &[u8]) -> Option<Error> {
    let &(offset, _, what, advice) = SIGNATURES
        .iter()
        .find(|(offset, bytes, ..)| head.get(*offset..).is_some_and(|rest| rest.starts_with(bytes)))?;
    // Further in, the same letters can be a word in a comment. What comes before tells them apart.
    (offset == 0 || head[..offset].contains(&0)).then(|| error(what, advice))
}

fn markup(head: &[u8]) -> Option<Error> {
    let text = head.trim_ascii_start().strip_prefix(b"<")?.to_ascii_lowercase();
    let has = |word: &str| memmem::find(&text, word.as_bytes()).is_some();
    if has("html") {
        Some(error("an HTML web page", "download the raw file instead of the page that shows it"))
    } else if has("<amf") || has("<collada") || has("<model") {
        Some(error("a mesh in XML", SLICE))
    } else if has("svg") {
        Some(error("an SVG picture", WRONG_FILE))
    } else {
        text.starts_with(b"?xml").then(|| error("an XML document", WRONG_FILE))
    }
}

fn lines(head: &[u8]) -> impl Iterator<Item = &[u8]> {
    head.split(|byte| b"\r\n".contains(byte))
}

fn has_a_move_or_setting(head: &[u8]) -> bool {
    lines(head).map(Command::parse).any(|command| {
        matches!(command.code, Code::G(_) | Code::M(_))
            && matches!(command.words().next(), Some(Ok(word)) if word.value.is_some())
    })
}

fn text_format(head: &[u8]) -> Option<Error> {
    let has_line =
        |start: &str| lines(head).any(|line| line.trim_ascii_start().starts_with(start.as_bytes()));
    if has_line("facet ") || has_line("endsolid") {
        Some(error("an STL mesh", SLICE))
    } else if has_line("v ") || has_line("mtllib ") {
        Some(error("an OBJ mesh", SLICE))
    } else if has_line("{") && memmem::find(head, b"\"asset\"").is_some() {
        Some(error("a glTF mesh", SLICE))
    } else {
        None
    }
}

fn binary(head: &[u8]) -> Option<Error> {
    let outside_comments = lines(head).flat_map(|line| line.iter().take_while(|&&byte| byte != b';'));
    let control_bytes = outside_comments.filter(|byte| byte.is_ascii_control() && **byte != b'\t').count();
    if 32 * control_bytes < head.len() {
        return None;
    }
    let Some(kind) = infer::get(head) else {
        let advice =
            "slice it if it is a model, or export it again as G-code if it is a printer's own format";
        return Some(error("binary data of an unknown kind", advice));
    };
    let (noun, advice) = match kind.matcher_type() {
        MatcherType::Image => ("a picture", WRONG_FILE),
        MatcherType::Video => ("a video", WRONG_FILE),
        MatcherType::App => ("a program", WRONG_FILE),
        MatcherType::Archive => ("an archive or compressed data", UNPACK),
        _ => ("another kind of data", WRONG_FILE),
    };
    Some(error(format!("{noun} ({})", kind.extension().to_uppercase()), advice))
}
