//! Builds the data set that the models learn from, and measures them against it.
//!
//! [`collect`] gathers clean G-code, [`plant`] attacks it, and [`manifest`] reads what they wrote.

pub mod attacks;
pub mod cli;
pub mod collect;
mod examples;
pub mod manifest;
pub mod measure;
pub mod mesh;
pub mod parts;
mod paths;
pub mod plant;
pub mod random;
pub mod sabotage;
pub mod slicing;
pub mod split;
pub mod tables;
pub mod watchlist;
