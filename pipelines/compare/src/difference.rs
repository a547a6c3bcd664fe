//! What a comparison says. The field names are those of `diff --format jsonl`.

use layerguard_gcode::Phase;
use serde::Serialize;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Comparison {
    /// In printing order.
    pub differences: Vec<Difference>,
    /// Whether there were too many differences to list them all.
    pub cut_short: bool,
    /// What is worth knowing, and is no difference.
    pub notes: Vec<String>,
}

impl Comparison {
    pub fn is_same(&self) -> bool {
        self.differences.is_empty()
    }
}

/// One way in which one layer, the start code or the end code differs.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Difference {
    pub kind: Kind,
    pub phase: Phase,
    /// The candidate's layer, counted from 0. `None` outside the print, and for a layer that it lacks.
    pub layer: Option<u32>,
    /// The candidate's first and last line. Where it lacks something, the line that comes next.
    pub lines: [u64; 2],
    pub approved_layer: Option<u32>,
    pub approved_lines: [u64; 2],
    /// The separate runs of the candidate's lines within `lines`. The last stands for all that did not fit.
    pub spans: Vec<[u64; 2]>,
    pub message: String,
    /// X, Y and Z of the worst place.
    pub position_mm: Option<[f32; 3]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(into = "&'static str")]
pub enum Kind {
    MissingLayer,
    ExtraLayer,
    /// Printed lines lie elsewhere in X or Y.
    Position,
    /// A gap, a muted line or a removed one.
    MissingLine,
    ExtraLine,
    /// The same lines in another order or direction.
    Order,
    Flow,
    Height,
    NozzleTemp,
    BedTemp,
    FanSpeed,
    Tool,
    Speed,
    Retraction,
    Travel,
    Command,
    /// What the printer would do is not certain, so the files cannot be called the same.
    Uncertain,
}

impl From<Kind> for &'static str {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::MissingLayer => "missing_layer",
            Kind::ExtraLayer => "extra_layer",
            Kind::Position => "position",
            Kind::MissingLine => "missing_line",
            Kind::ExtraLine => "extra_line",
            Kind::Order => "order",
            Kind::Flow => "flow",
            Kind::Height => "height",
            Kind::NozzleTemp => "nozzle_temp",
            Kind::BedTemp => "bed_temp",
            Kind::FanSpeed => "fan_speed",
            Kind::Tool => "tool",
            Kind::Speed => "speed",
            Kind::Retraction => "retraction",
            Kind::Travel => "travel",
            Kind::Command => "command",
            Kind::Uncertain => "uncertain",
        }
    }
}
