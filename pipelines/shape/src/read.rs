//! Reads the parts of any mesh or print file.

use std::io::Read;

use layerguard_gcode::{Error::NotGcode, Index, Plate, Snapshot};

use crate::mesh::{MAX_MESH_BYTES, MeshFormat};
use crate::{Error, Mesh, Parts};

const HEAD_BYTES: u64 = 64 << 10;

#[derive(Clone, Debug, PartialEq)]
pub struct PlateParts {
    /// Only a sliced 3MF numbers its plates.
    pub plate: Option<u32>,
    pub parts: Parts,
}

/// The parts on each plate of a print file in any container, or those of a mesh as one plate.
pub fn read_parts(file: impl Read) -> Result<Vec<PlateParts>, Error> {
    read(file, Parts::read)
}

/// Like [`read_parts`], but what comments call support is left out. For an operator's own file, never for a suspect.
pub fn read_trusted_parts(file: impl Read) -> Result<Vec<PlateParts>, Error> {
    read(file, Parts::read_as_labelled)
}

fn read(
    file: impl Read,
    parts_of: fn(&Snapshot, &Index) -> Result<Parts, layerguard_gcode::Error>,
) -> Result<Vec<PlateParts>, Error> {
    let file = Snapshot::take(file)?;
    let format = MeshFormat::of(&first_bytes(&file, HEAD_BYTES)?, file.size());
    let plates = match format {
        None => file.plates()?,
        // A sliced 3MF can hold its meshes too, but the G-code is what gets printed.
        Some(MeshFormat::ThreeMf) => match file.plates() {
            Err(cause @ NotGcode { .. }) => {
                return mesh_parts(&file)
                    .map_err(|own| if matches!(own, Error::NotAMesh) { cause.into() } else { own });
            }
            plates => plates?,
        },
        Some(_) => return mesh_parts(&file),
    };
    let read = |Plate { number, gcode, .. }: &Plate| {
        Ok(PlateParts { plate: *number, parts: parts_of(gcode, &Index::build(gcode)?)? })
    };
    plates.iter().map(read).collect()
}

fn first_bytes(file: &Snapshot, count: u64) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    file.reader().take(count).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn mesh_parts(file: &Snapshot) -> Result<Vec<PlateParts>, Error> {
    if file.size() > MAX_MESH_BYTES {
        return Err(Error::MeshTooLarge);
    }
    Ok(vec![PlateParts { plate: None, parts: Mesh::read(&first_bytes(file, MAX_MESH_BYTES)?)?.parts() }])
}
