//! Why a pack gave no scores.

use crate::RuntimeError;

#[derive(Clone, Debug, thiserror::Error)]
pub enum ModelError {
    #[error(transparent)]
    Runtime(#[from] RuntimeError),
    #[error("the model pack cannot be run: {0}")]
    Session(String),
    #[error("the model pack is of another method, which has no {0}")]
    OtherMethod(&'static str),
    #[error("{0} values are not whole rows of the model pack's input")]
    Input(usize),
    #[error("the model pack's output `{0}` is missing, has the wrong shape, or is not a probability")]
    Output(&'static str),
    #[error("the thread that runs batches has stopped")]
    BatcherStopped,
}

impl<T> From<ort::Error<T>> for ModelError {
    fn from(cause: ort::Error<T>) -> Self {
        Self::Session(cause.to_string())
    }
}
