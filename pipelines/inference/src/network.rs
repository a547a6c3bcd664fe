//! One ONNX graph that belongs to no pack, run on the CPU.

use std::borrow::Cow;

use ort::session::{Session, SessionInputValue};
use ort::value::TensorRef;

use crate::session::cpu_builder;
use crate::{ModelError, Pool};

/// Loaded when it is first needed. Each call runs on the caller's thread.
pub struct Network {
    onnx: Cow<'static, [u8]>,
    sessions: Pool<Session>,
}

impl Network {
    pub fn new(onnx: Cow<'static, [u8]>) -> Self {
        Self { onnx, sessions: Pool::default() }
    }

    pub fn onnx(&self) -> &[u8] {
        &self.onnx
    }

    pub fn warm_up(&self) -> Result<(), ModelError> {
        self.sessions.with(|| self.load(), |_| Ok(()))
    }

    fn load(&self) -> Result<Session, ModelError> {
        Ok(cpu_builder()?.commit_from_memory(&self.onnx)?)
    }

    /// Each input is a name, a shape and its values. Gives the values of the named outputs.
    pub fn run<const OUTPUTS: usize>(
        &self,
        inputs: &[(&str, &[usize], &[f32])],
        outputs: [&'static str; OUTPUTS],
    ) -> Result<[Vec<f32>; OUTPUTS], ModelError> {
        self.sessions.with(
            || self.load(),
            |session| {
                // A tensor can be made only once a session has started the runtime.
                let mut tensors = Vec::new();
                for &(name, shape, values) in inputs {
                    tensors
                        .push((name, SessionInputValue::from(TensorRef::from_array_view((shape, values))?)));
                }
                let results = session.run(tensors)?;
                let mut values = [const { Vec::new() }; OUTPUTS];
                for (values, name) in values.iter_mut().zip(outputs) {
                    let tensor = results.get(name).ok_or(ModelError::Output(name))?;
                    values.extend_from_slice(tensor.try_extract_tensor::<f32>()?.1);
                }
                Ok(values)
            },
        )
    }
}
