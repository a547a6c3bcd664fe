//! Where the models run.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use crate::{Models, Pack, runtime};

/// Enough that a batch gathers while the cores stay busy with features. Not tuned on a GPU.
const CUDA_THREADS_PER_CORE: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Device {
    Cpu,
    /// The first GPU in `CUDA_VISIBLE_DEVICES`.
    Cuda,
}

/// The device that an operator asks for. It parses from `auto`, `cpu` or `cuda`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DeviceChoice {
    #[default]
    Auto,
    Cpu,
    Cuda,
}

#[derive(Debug, thiserror::Error)]
pub enum DeviceError {
    #[error("expected auto, cpu or cuda")]
    Unknown,
    #[error(
        "CUDA is not available: {0}. It needs an NVIDIA GPU with driver 580 or later, CUDA 13 and cuDNN 9 on the \
         library path, and ORT_DYLIB_PATH set to the libonnxruntime.so of onnxruntime-gpu 1.30; the `cuda` \
         target of infra/Dockerfile has all but the driver"
    )]
    NoCuda(String),
}

impl Device {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Cuda => "cuda",
        }
    }

    /// How many threads should scan at once on a machine with `cores` cores. A thread that waits for the GPU
    /// uses no core, and a batch holds one call from each waiting thread.
    pub fn threads(self, cores: usize) -> usize {
        match self {
            Self::Cpu => cores,
            Self::Cuda => cores * CUDA_THREADS_PER_CORE,
        }
    }
}

impl DeviceChoice {
    /// Gives [`Device::Cuda`] only after the built-in models have run on it, which blocks for a while.
    pub fn resolve(self) -> Result<Device, DeviceError> {
        match self {
            Self::Cpu => Ok(Device::Cpu),
            Self::Cuda => prove_cuda(),
            Self::Auto if runtime::external_library().is_none() => Ok(Device::Cpu),
            Self::Auto => prove_cuda().or_else(|cause| {
                tracing::warn!(%cause, "running the models on the CPU");
                Ok(Device::Cpu)
            }),
        }
    }
}

/// ONNX Runtime loads cuDNN and launches kernels only on first use, so nothing short of scores is proof.
fn prove_cuda() -> Result<Device, DeviceError> {
    let no_cuda = |cause: &dyn fmt::Display| {
        DeviceError::NoCuda(cause.to_string().trim_end_matches(['.', '\n']).to_owned())
    };
    if runtime::external_library().is_none() {
        return Err(no_cuda(&"the built-in ONNX Runtime is for the CPU only"));
    }
    let pack = Pack::builtin().map_err(|cause| no_cuda(&cause))?;
    Models::new(Arc::new(pack), Device::Cuda).check().map_err(|cause| no_cuda(&cause))?;
    Ok(Device::Cuda)
}

impl FromStr for DeviceChoice {
    type Err = DeviceError;

    fn from_str(name: &str) -> Result<Self, DeviceError> {
        match name {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda),
            _ => Err(DeviceError::Unknown),
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}
