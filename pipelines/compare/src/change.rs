//! One place at which the files differ, and how to say so.

use glam::DVec3;

use crate::Kind;
use crate::setpoints::Channel;
use crate::step::{Slot, Step};

pub(crate) struct Sighting {
    pub change: Change,
    /// The file whose slot names the place: the candidate, unless it lacks what is described.
    pub side: usize,
    pub slots: [Slot; 2],
    pub lines: [[u64; 2]; 2],
    pub position: Option<DVec3>,
    /// The length of the path that is affected.
    pub length_mm: f64,
    /// The candidate's line that set what differs.
    pub cause: Option<u64>,
}

impl Sighting {
    pub fn at(steps: [&Step; 2], change: Change) -> Self {
        Self {
            change,
            side: crate::CANDIDATE,
            slots: steps.map(|step| step.slot),
            lines: steps.map(|step| [step.line; 2]),
            position: Some(steps[crate::CANDIDATE].to),
            length_mm: 0.0,
            cause: None,
        }
    }
}

/// Most changes are seen on many moves of a layer, so they are put into words only once merged.
pub(crate) enum Change {
    Setpoint {
        channel: Channel,
        values: [Option<f64>; 2],
    },
    Height {
        z_mm: [f64; 2],
        is_printing: bool,
    },
    Flow {
        filament_mm: [f64; 2],
    },
    Retraction {
        filament_mm: [f64; 2],
    },
    Speed {
        mm_s: [f64; 2],
        is_printing: bool,
    },
    /// Only the approved file prints along this move.
    Dry,
    /// Only the candidate does.
    Wet,
    Told {
        kind: Kind,
        message: String,
    },
}

/// Changes of one topic in one layer become one difference.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Topic {
    Setpoint(Channel),
    Flow { is_less: bool },
    Measured(Kind),
    Told(Kind),
}

impl Change {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Setpoint { channel, .. } => channel.kind(),
            Self::Height { is_printing: true, .. } => Kind::Height,
            Self::Height { .. } => Kind::Travel,
            Self::Flow { .. } => Kind::Flow,
            Self::Retraction { .. } => Kind::Retraction,
            Self::Speed { .. } => Kind::Speed,
            Self::Dry => Kind::MissingLine,
            Self::Wet => Kind::ExtraLine,
            Self::Told { kind, .. } => *kind,
        }
    }

    pub fn topic(&self) -> Topic {
        match self {
            Self::Setpoint { channel, .. } => Topic::Setpoint(*channel),
            Self::Flow { filament_mm: [was, is] } => Topic::Flow { is_less: is < was },
            Self::Height { .. } => Topic::Measured(Kind::Height),
            Self::Told { kind, .. } => Topic::Told(*kind),
            _ => Topic::Measured(self.kind()),
        }
    }

    /// Takes in a later change of the same topic. Returns whether that one is now the worst.
    pub fn absorb(&mut self, later: Self) -> bool {
        if let (Self::Flow { filament_mm: total }, Self::Flow { filament_mm }) = (&mut *self, &later) {
            *total = [total[0] + filament_mm[0], total[1] + filament_mm[1]];
            return false;
        }
        // The margin keeps the first of changes that differ only by rounding.
        let ((prints, size), (later_prints, later_size)) = (self.gravity(), later.gravity());
        let is_worse = (later_prints, later_size) > (prints, 1.01 * size);
        if is_worse {
            *self = later;
        }
        is_worse
    }

    fn gravity(&self) -> (bool, f64) {
        match *self {
            Self::Setpoint { values: [was, is], .. } => {
                (false, (was.unwrap_or(0.0) - is.unwrap_or(0.0)).abs())
            }
            Self::Height { z_mm: [was, is], is_printing } | Self::Speed { mm_s: [was, is], is_printing } => {
                (is_printing, (was - is).abs())
            }
            Self::Retraction { filament_mm: [was, is] } => (false, (was - is).abs()),
            _ => (false, 0.0),
        }
    }

    /// `length_mm` of path is affected.
    pub fn describe(self, length_mm: f64) -> String {
        let length = millimetres(length_mm);
        let activity = |is_printing| if is_printing { "prints" } else { "moves" };
        match self {
            Self::Setpoint { channel, values: [was, is] } => {
                format!("{} is {} instead of {}", channel.name(), channel.spell(is), channel.spell(was))
            }
            Self::Height { z_mm: [was, is], is_printing } => {
                let (step, way) = (millimetres((is - was).abs()), if is > was { "higher" } else { "lower" });
                format!("{} {step} {way}: at Z{is:.3} instead of Z{was:.3}", activity(is_printing))
            }
            Self::Flow { filament_mm: [was, is] } => {
                let share =
                    if was > 0.0 { format!("flow is {:.1}%", 100.0 * is / was) } else { "flow".to_owned() };
                format!("{share} along {length} of line: {is:.3} mm of filament instead of {was:.3}")
            }
            Self::Retraction { filament_mm: [was, is] } => {
                format!("the filament moves {is:+.3} mm instead of {was:+.3} between printed lines")
            }
            Self::Speed { mm_s: [was, is], is_printing } => {
                format!("{} at {is:.1} mm/s instead of {was:.1}", activity(is_printing))
            }
            Self::Dry => format!("{length} of line is travelled but not printed"),
            Self::Wet => format!("{length} of travel is printed"),
            Self::Told { message, .. } => message,
        }
    }
}

/// With as many decimals as matter at its size.
pub(crate) fn millimetres(mm: f64) -> String {
    let decimals = match mm {
        ..1.0 => 3,
        ..10.0 => 2,
        _ => 1,
    };
    format!("{mm:.decimals$} mm")
}
