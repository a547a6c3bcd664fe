//! Holds the parser and the models to ground truth.

pub mod calibrate;
pub mod case_study;
pub mod corpus;
pub mod evaluate;
pub mod interval;
mod outcome;
mod published;
mod stated;

pub use outcome::Counts;
