//! Tests of the data set builder.

mod attacks;
mod collecting;
mod execution;
mod fixtures;
mod measuring;
mod paper;
