//! Holds the parser and the models to ground truth.

pub mod calibrate;
pub mod corpus;
pub mod evaluate;
mod outcome;
mod stated;
