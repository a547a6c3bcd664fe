//! Why one line could not be read for certain.

use serde::{Deserialize, Serialize};

/// A line whose effect on a printer cannot be known from its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
pub enum Doubt {
    #[error("text that is neither a command nor a comment")]
    NotACommand,
    #[error("a value that is not a plain number, such as a placeholder, an expression or an exponent")]
    BadValue,
    #[error("the same letter twice in one command")]
    RepeatedWord,
    #[error("an arc with no usable centre or radius")]
    DegenerateArc,
    #[error("a move to a position more than 100 m away")]
    OutOfReach,
    #[error("a bare carriage return, which ends the line on some firmwares and not on others")]
    BareReturn,
}
