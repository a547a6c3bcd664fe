//! The settings that stay in force until changed. Comparing these, and not their commands, ignores repeats.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::{Kind, tolerance};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Channel {
    Nozzle(u8),
    Bed,
    Fan(u8),
    Tool,
    FlowFactor(u8),
    SpeedFactor,
    /// How far `G92` has shifted an axis.
    Origin(u8),
}

impl Channel {
    /// Whether the moves already show its effect, so that it matters only to macros and to the next job.
    pub fn shows_in_moves(self) -> bool {
        matches!(self, Self::FlowFactor(_) | Self::SpeedFactor | Self::Origin(_))
    }

    pub fn kind(self) -> Kind {
        match self {
            Self::Nozzle(_) => Kind::NozzleTemp,
            Self::Bed => Kind::BedTemp,
            Self::Fan(_) => Kind::FanSpeed,
            Self::Tool => Kind::Tool,
            Self::FlowFactor(_) => Kind::Flow,
            Self::SpeedFactor => Kind::Speed,
            Self::Origin(2) => Kind::Height,
            Self::Origin(_) => Kind::Position,
        }
    }

    pub fn name(self) -> String {
        match self {
            Self::Nozzle(0) => "the nozzle".to_owned(),
            Self::Nozzle(tool) => format!("the nozzle of T{tool}"),
            Self::Bed => "the bed".to_owned(),
            Self::Fan(0) => "the fan".to_owned(),
            Self::Fan(fan) => format!("fan {fan}"),
            Self::Tool => "the tool".to_owned(),
            Self::FlowFactor(_) => "the flow factor".to_owned(),
            Self::SpeedFactor => "the speed factor".to_owned(),
            Self::Origin(axis) => format!("the origin of {}", char::from(b'X' + axis)),
        }
    }

    pub fn spell(self, value: Option<f64>) -> String {
        let Some(value) = value else { return "not set".to_owned() };
        match self {
            Self::Nozzle(_) | Self::Bed => format!("{value} °C"),
            Self::Fan(_) => {
                format!("{:.0}% (S{value})", if value < 1.0 { 100.0 * value } else { value / 2.55 })
            }
            Self::Tool => format!("T{value}"),
            Self::FlowFactor(_) | Self::SpeedFactor => format!("{value}%"),
            Self::Origin(_) => format!("{value:+.3} mm"),
        }
    }

    fn initial(self) -> Option<f64> {
        match self {
            Self::Nozzle(_) | Self::Bed => None,
            Self::Fan(_) | Self::Tool | Self::Origin(_) => Some(0.0),
            Self::FlowFactor(_) | Self::SpeedFactor => Some(100.0),
        }
    }

    fn agrees(self, values: [Option<f64>; 2]) -> bool {
        match (self, values) {
            // Up to 1, RepRapFirmware reads a fraction of full speed.
            (Self::Fan(_), [Some(a), Some(b)]) if a.min(b) > 1.0 => (a - b).abs() <= tolerance::FAN_STEPS,
            (Self::Origin(_), [Some(a), Some(b)]) => (a - b).abs() <= tolerance::HEIGHT_MM,
            (_, [a, b]) => a == b,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Setpoints {
    /// Each value, and the line that gave it.
    values: BTreeMap<Channel, (f64, u64)>,
    /// The last line that ran code which we cannot see.
    pub macro_line: u64,
}

impl Setpoints {
    pub fn value(&self, channel: Channel) -> Option<f64> {
        self.values.get(&channel).map(|&(value, _)| value).or(channel.initial())
    }

    pub fn line(&self, channel: Channel) -> Option<u64> {
        self.values.get(&channel).map(|&(_, line)| line)
    }

    /// Whether a macro may have changed the value since a command that every firmware knows set it.
    fn is_stale(&self, channel: Channel) -> bool {
        self.macro_line > 0 && self.line(channel).unwrap_or(0) <= self.macro_line
    }

    /// A repeat leaves `this` shared with the steps before it.
    pub fn set(this: &mut Arc<Self>, channel: Channel, value: f64, line: u64) {
        if this.value(channel) != Some(value) || this.is_stale(channel) {
            Arc::make_mut(this).values.insert(channel, (value, line));
        }
    }
}

/// How two files' setpoints differ. It is kept from step to step, because they seldom change.
#[derive(Default)]
pub(crate) struct Mismatch {
    compared: [Arc<Setpoints>; 2],
    pub channels: Vec<Channel>,
    /// A heater or fan that only one file sets again after a macro.
    pub stale: Option<Channel>,
}

impl Mismatch {
    pub fn update(&mut self, setpoints: [&Arc<Setpoints>; 2]) {
        if self.compared.iter().zip(setpoints).all(|(known, new)| Arc::ptr_eq(known, new)) {
            return;
        }
        let [approved, candidate] = setpoints;
        let only_candidates =
            candidate.values.keys().filter(|channel| !approved.values.contains_key(channel));
        let channels = approved.values.keys().chain(only_candidates).copied();
        self.stale = channels.clone().find(|&channel| {
            matches!(channel, Channel::Nozzle(_) | Channel::Bed | Channel::Fan(_))
                && approved.is_stale(channel) != candidate.is_stale(channel)
        });
        self.channels =
            channels.filter(|&channel| !channel.agrees(setpoints.map(|side| side.value(channel)))).collect();
        self.compared = setpoints.map(Arc::clone);
    }

    /// The line of the candidate that set a differing factor or origin of this kind.
    pub fn cause(&self, kind: Kind) -> Option<u64> {
        let mut causes =
            self.channels.iter().filter(|channel| channel.shows_in_moves() && channel.kind() == kind);
        causes.find_map(|&channel| self.compared[crate::CANDIDATE].line(channel))
    }
}
