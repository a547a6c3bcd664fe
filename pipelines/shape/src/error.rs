//! Why a file's parts could not be read.

use std::fmt::Display;

use crate::mesh::{MAX_MESH_BYTES, MAX_TRIANGLES, MeshFormat};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Gcode(#[from] layerguard_gcode::Error),
    #[error("cannot read the file: {0}")]
    Io(#[from] std::io::Error),
    #[error("the file is not a mesh in STL, OBJ, GLB or 3MF; export it in one of those formats")]
    NotAMesh,
    #[error("the {format} file is damaged: {fault}; export or copy it again")]
    Damaged { format: MeshFormat, fault: String },
    #[error("the {format} file {what}, which is not supported; export it again as STL or 3MF")]
    Unsupported { format: MeshFormat, what: String },
    #[error("the {0} file holds no triangles; export it again with the object selected")]
    NoTriangles(MeshFormat),
    #[error("the mesh has more than the limit of {MAX_TRIANGLES} triangles; simplify it")]
    TooManyTriangles,
    #[error("the mesh is larger, unpacked, than the limit of {} MiB; simplify it", MAX_MESH_BYTES >> 20)]
    MeshTooLarge,
}

impl MeshFormat {
    pub(crate) fn damaged(self, fault: impl Display) -> Error {
        Error::Damaged { format: self, fault: fault.to_string() }
    }

    pub(crate) fn unsupported(self, what: impl Display) -> Error {
        Error::Unsupported { format: self, what: what.to_string() }
    }
}
