//! What each command means to a comparison. Whatever is not known here is compared as text.

use layerguard_gcode::{Code, Command};

use crate::Kind;
use crate::setpoints::Channel;

/// Higher numbers, such as Bambu's `T255`, are not tools or fans.
const MAX_INDEX: f64 = 32.0;

/// Klipper commands that leave the heaters, the fans and the nozzle's position alone.
const INERT_NAMES: [&str; 7] = [
    "EXCLUDE_OBJECT_DEFINE",
    "EXCLUDE_OBJECT_START",
    "EXCLUDE_OBJECT_END",
    "RESPOND",
    "TEMPERATURE_WAIT",
    "SET_GCODE_OFFSET",
    "BED_MESH_PROFILE",
];
const REPEATABLE_NAMES: [&str; 4] =
    ["SET_VELOCITY_LIMIT", "SET_PRESSURE_ADVANCE", "SET_RETRACTION", "SET_INPUT_SHAPER"];
const DISPLAY_NAMES: [&str; 2] = ["SET_PRINT_STATS_INFO", "SET_DISPLAY_TEXT"];

pub(crate) enum Meaning {
    /// A mode whose effect shows in the moves, or something for the display.
    Nothing,
    Sets(Channel, f64),
    SetsAndWaits(Channel, f64),
    SetsPosition,
    SelectsTool(u8),
    /// Changes nothing if it repeats the last command of its group.
    Repeatable {
        group: String,
        kind: Kind,
    },
    /// Leaves the nozzle where the file cannot tell.
    Wanders,
    /// May do anything: wander, and change heaters and fans.
    Macro,
    /// Makes the rest of the file mean something that we do not follow.
    Unfollowed {
        what: &'static str,
        runs_comments: bool,
    },
    Other,
}

/// `text` is canonical, and `tool` is the one in use.
pub(crate) fn meaning(text: &str, tool: u8) -> Meaning {
    let command = Command::parse(text.as_bytes());
    let name = name(text);
    let takes_only = |letters: &[u8]| {
        !text.contains('*')
            && command
                .words()
                .all(|word| word.is_ok_and(|word| word.value.is_some() && letters.contains(&word.letter)))
    };
    let index = |letter: u8, default: u8| match command.value(letter) {
        Some(value) => ((0.0..MAX_INDEX).contains(&value) && value.fract() == 0.0).then_some(value as u8),
        None => Some(default),
    };
    let repeatable = |group: &str, kind| Meaning::Repeatable { group: group.to_owned(), kind };
    let unfollowed = |what| Meaning::Unfollowed { what, runs_comments: false };
    let value = command.value(b'S');

    let understood = match command.code {
        Code::G(17 | 21 | 90 | 91) | Code::M(82 | 83 | 105 | 114) if takes_only(b"") => {
            Some(Meaning::Nothing)
        }
        Code::M(73 | 110 | 532) if takes_only(b"CDELNPQRSTX") => Some(Meaning::Nothing),
        // RepRapFirmware runs what follows a quoted message.
        Code::M(117) if !text.contains('"') || (text.ends_with('"') && text.matches('"').count() == 2) => {
            Some(Meaning::Nothing)
        }
        Code::G(92) if takes_only(b"XYZE") && text != name => Some(Meaning::SetsPosition),
        Code::G(10 | 11) if takes_only(b"") => Some(repeatable("G10", Kind::Retraction)),
        Code::M(code @ (104 | 109)) if takes_only(b"ST") => {
            let meaning = if code == 109 { Meaning::SetsAndWaits } else { Meaning::Sets };
            index(b'T', tool).zip(value).map(|(tool, celsius)| meaning(Channel::Nozzle(tool), celsius))
        }
        Code::M(140) if takes_only(b"S") => value.map(|celsius| Meaning::Sets(Channel::Bed, celsius)),
        Code::M(190) if takes_only(b"S") => value.map(|celsius| Meaning::SetsAndWaits(Channel::Bed, celsius)),
        // With no `P`, some firmwares drive the fan of the tool in use, so `P0` is then another command.
        Code::M(106 | 107) if tool != 0 && command.value(b'P') == Some(0.0) => None,
        Code::M(106) if takes_only(b"PS") => {
            index(b'P', 0).map(|fan| Meaning::Sets(Channel::Fan(fan), value.unwrap_or(255.0)))
        }
        Code::M(107) if takes_only(b"P") => index(b'P', 0).map(|fan| Meaning::Sets(Channel::Fan(fan), 0.0)),
        Code::M(220) if takes_only(b"S") => value.map(|percent| Meaning::Sets(Channel::SpeedFactor, percent)),
        // Klipper ignores `T`, so a factor for another tool is not certain to stay there.
        Code::M(221) if takes_only(b"ST") && index(b'T', tool) == Some(tool) => {
            value.map(|percent| Meaning::Sets(Channel::FlowFactor(tool), percent))
        }
        Code::T(tool) if f64::from(tool) < MAX_INDEX => Some(Meaning::SelectsTool(tool as u8)),
        _ => None,
    };
    understood.unwrap_or_else(|| match command.code {
        Code::M(26) => Meaning::Unfollowed { what: "a seek, which can run comments", runs_comments: true },
        Code::M(808) => unfollowed("a loop"),
        Code::G(5) => unfollowed("a spline"),
        Code::M(201..=205 | 207 | 208 | 566 | 572 | 593 | 900) => repeatable(name, Kind::Command),
        Code::G(12 | 27..=30 | 32..=35 | 80) => Meaning::Wanders,
        Code::T(_) | Code::G(10 | 26) => Meaning::Macro,
        // Pauses, filament changes, stored macros, Bambu's conditions, and other ways to set a heater or a fan.
        Code::M(0 | 1 | 25 | 98 | 125 | 226 | 600 | 601 | 620..=623 | 701 | 702 | 810..=819) => {
            Meaning::Macro
        }
        Code::M(104 | 106..=109 | 140 | 190 | 303 | 568) => Meaning::Macro,
        Code::Named(_) if DISPLAY_NAMES.contains(&name) => Meaning::Nothing,
        Code::Named(_) if REPEATABLE_NAMES.contains(&name) => repeatable(name, Kind::Command),
        Code::Named(_) if name.starts_with("SDCARD_LOOP") => unfollowed("a loop"),
        Code::Named(_) if !INERT_NAMES.contains(&name) && !name.contains('.') => Meaning::Macro,
        _ => Meaning::Other,
    })
}

/// The kind of difference that adding, removing or changing this command is.
pub(crate) fn kind(text: &str) -> Kind {
    match Command::parse(text.as_bytes()).code {
        Code::M(104 | 109) => Kind::NozzleTemp,
        Code::M(140 | 190) => Kind::BedTemp,
        Code::M(106 | 107) => Kind::FanSpeed,
        Code::T(_) => Kind::Tool,
        _ => Kind::Command,
    }
}

/// The code or macro name of a canonical command.
pub(crate) fn name(text: &str) -> &str {
    text.split_once(' ').map_or(text, |(name, _)| name)
}
