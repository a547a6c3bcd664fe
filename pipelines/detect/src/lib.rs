mod report;

pub use report::{Class, Finding, LayerReport, Report, Verdict};
