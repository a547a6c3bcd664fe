//! Why a printer could run a line otherwise than we read it.

use serde::{Deserialize, Serialize};

use crate::Firmware::{self, Bambu, Klipper, Marlin, Prusa, RepRapFirmware};

/// Each message follows the word "found".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error, Serialize, Deserialize)]
pub enum Doubt {
    #[error("text that is neither a command nor a comment")]
    NotACommand,
    #[error("a command behind other text, which some firmwares skip and others run")]
    BehindText,
    #[error("coordinates with no command, which repeat the last move on some firmwares")]
    BareMove,
    #[error("a value that is not a plain number")]
    BadValue,
    #[error("a placeholder or an expression, whose value is not in the file")]
    Expression,
    #[error("a number with an exponent, which most firmwares take for an E word")]
    Exponent,
    #[error("a missing value, which is ignored by some firmwares and is 0 or a default to others")]
    MissingValue,
    #[error("the same letter twice, where some firmwares take the first and others the last")]
    RepeatedWord,
    #[error("a move to a position more than 100 m away")]
    OutOfReach,

    #[error("lower case, which Marlin and Prusa's firmware skip")]
    LowerCase,
    #[error("a code with a leading zero, a space or a tab, which some firmwares skip")]
    OddCode,
    #[error("a code with a dot, which Marlin runs and other firmwares skip")]
    Subcode,
    #[error("an E straight after a number, which RepRapFirmware takes for an exponent")]
    NoSpaceBeforeE,
    #[error("an X straight after 0, which older Marlin takes for hexadecimal")]
    Hexadecimal,
    #[error("parentheses, at which Klipper stops the print")]
    Parentheses,
    #[error("words in parentheses, which are a comment to some firmwares only")]
    WordsInParentheses,
    #[error("a second command on the line, which RepRapFirmware runs and others do not")]
    SecondCommand,

    #[error("a wrong checksum, for which RepRapFirmware drops the line")]
    BadChecksum,
    #[error("text after a checksum, which Marlin cuts off and others read")]
    AfterChecksum,
    #[error("a bare carriage return, which ends the line on some firmwares and not on others")]
    BareReturn,
    #[error(
        "a command past the 95th character, where Marlin cuts the line and Prusa's firmware starts another"
    )]
    LongLine,
    #[error("a control byte, such as a backspace, that edits or ends the line on some firmwares")]
    ControlByte,
    #[error("an escaped or quoted semicolon, after which some firmwares read on")]
    EscapedComment,
    #[error("a command after #, which starts a new line on Prusa's firmware")]
    AfterHash,
    #[error("a last line with no line ending, which Klipper never runs")]
    NoFinalNewline,

    #[error("a mix of G90, G91, M82 and M83 after which firmwares disagree on whether E is relative")]
    ExtrusionMode,
    #[error("a retraction or prime under G91 and M82, which is relative on some firmwares only")]
    RetractionMode,
    #[error("G92 with no axis, which zeroes every axis on Klipper and none elsewhere")]
    BareReset,
    #[error("G20, which selects inches on some firmwares and is ignored or fatal on others")]
    Inches,
    #[error("M200, which makes E a volume on some firmwares and not on Klipper")]
    Volumetric,
    #[error("a flow factor for another tool, which some firmwares apply to the one in use")]
    OtherTool,
    #[error("a fan speed below 1, which is a fraction to RepRapFirmware and off to others")]
    FanFraction,
    #[error("a setting that is undone by a command which only some firmwares know")]
    MixedDialects,
    #[error("a command of another firmware than this printer's")]
    Foreign,

    #[error("an arc with no usable centre or radius")]
    DegenerateArc,
    #[error("an arc whose end is not on its circle, or that has both a centre and a radius")]
    InconsistentArc,
    #[error("an arc given by its radius, at which Klipper stops the print")]
    ArcByRadius,
    #[error("an arc with P, which adds full circles on Marlin only")]
    ArcTurns,
    #[error("an arc under G91, at which Klipper stops the print")]
    RelativeArc,
    #[error("an arc outside the XY plane, which some firmwares draw in it")]
    ArcPlane,
    /// The index refuses the file.
    #[error("an arc past the limit on length")]
    ArcTooLong,

    #[error("more distinct commands, or a longer one, than can be checked")]
    TooManyCommands,
}

/// Where in a file a doubt could change the part, or hide a command.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reach {
    Anywhere,
    /// Anywhere but on the moves of start and end code.
    SettingsAndPart,
    Part,
}

impl Doubt {
    /// The firmwares that would depart from our reading. Bambu's is closed, and is taken to be like Marlin.
    pub(crate) fn firmwares(self) -> &'static [Firmware] {
        match self {
            Self::LowerCase => &[Marlin, Prusa, Bambu],
            Self::Hexadecimal => &[Marlin, Prusa],
            Self::NoSpaceBeforeE => &[RepRapFirmware],
            Self::BadChecksum => &[Marlin, RepRapFirmware, Prusa, Bambu],
            Self::Parentheses | Self::ArcByRadius | Self::RelativeArc | Self::Volumetric => &[Klipper],
            Self::ArcPlane => &[Marlin, Prusa],
            Self::Inches => &[Marlin, Klipper, Prusa, Bambu],
            _ => &[Marlin, Klipper, RepRapFirmware, Prusa, Bambu],
        }
    }

    pub(crate) fn reach(self) -> Reach {
        match self {
            Self::LowerCase | Self::OddCode | Self::NoSpaceBeforeE | Self::Hexadecimal => {
                Reach::SettingsAndPart
            }
            Self::NotACommand
            | Self::MissingValue
            | Self::Parentheses
            | Self::ExtrusionMode
            | Self::RetractionMode
            | Self::Volumetric
            | Self::OtherTool
            | Self::MixedDialects
            | Self::Foreign
            | Self::InconsistentArc
            | Self::ArcByRadius
            | Self::RelativeArc => Reach::Part,
            _ => Reach::Anywhere,
        }
    }

    /// If nearly every printing move raises this doubt, the file prints only on firmwares that share our reading.
    pub(crate) fn can_be_habit(self) -> bool {
        matches!(
            self,
            Self::LowerCase | Self::OddCode | Self::NoSpaceBeforeE | Self::Parentheses | Self::ExtrusionMode
        )
    }
}
