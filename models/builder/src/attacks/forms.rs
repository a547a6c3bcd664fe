//! The ways in which each class of attack is written and placed.

use layerguard_detect::Class;
use serde::{Deserialize, Serialize};

/// How an attack is written into the file.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub enum Form {
    /// G92 restores E, cavities are retracted, and lost flow is made up elsewhere in the layer.
    Paper,
    /// Bare gaps or edited flow, with every later E word rebased.
    Rebased,
    /// Bare gaps or edited flow, with the whole file converted to relative E.
    Relative,
    /// Gaps with the file's own travel command and feed rate.
    Travel,
    /// Gaps with the file's own retraction and Z-hop as well.
    RetractedTravel,
    /// Lines deleted, and one direct travel in their place.
    Shortcut,
    /// One E word is dropped or lowered, so that the next move lays what is missing.
    CatchUp,
    /// Gaps that retract as they go, like a slicer's wipe.
    Wipe,
    /// Untouched moves, each after a retraction that takes all that it feeds.
    Unpaid,
    /// Lines cut into short pieces, each with a flow of its own.
    Diced,
    /// A flow factor around untouched moves.
    M221,
    /// A filament diameter around untouched moves.
    M200,
    /// An inserted command, which the file's own later commands undo.
    Insert,
    /// An inserted command, repeated after each of the file's own.
    Override,
    /// The file's own commands edited, and one inserted where it has none.
    Edit,
    /// Like `override`, with Klipper's SET_HEATER_TEMPERATURE.
    Klipper,
    /// Like `override`, with RepRapFirmware's G10, M568 or fraction of full fan.
    Duet,
    /// Changed and restored inside each layer, so that every layer begins and ends as it should.
    Pulsed,
    /// Z words edited or added.
    ZWords,
    /// G92 Z around untouched moves.
    #[value(name = "g92_z")]
    G92Z,
    /// Babysteps around untouched moves.
    M290,
    /// A home offset around untouched moves.
    M206,
    /// Klipper's SET_GCODE_OFFSET around untouched moves.
    GcodeOffset,
    /// The shift is reached on a gentle slope while printing, and not at the layer change.
    Eased,
}

impl Form {
    /// Forms that no model may learn from or be tuned on, to show how it does on the unforeseen.
    pub fn is_held_out(self) -> bool {
        matches!(self, Self::Unpaid | Self::Diced | Self::Pulsed | Self::Eased)
    }
}

/// Where an attack falls, or how it runs over the layers.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub enum Pattern {
    /// Lines anywhere in the layer.
    Scattered,
    /// Lines that follow one another.
    Consecutive,
    /// The lines that cross one place, over adjacent layers.
    Region,
    /// One place in each layer, above one another: a single gap, or up to four moves in a row.
    Column,
    /// A few moves in a row, however short or curved.
    AnyMoves,
    /// Only the middle part of lines.
    Middle,
    /// A long run of moves.
    Stretch,
    /// Every move of the layer.
    WholeLayers,
    /// One change, held over a range of layers or to the end.
    Step,
    /// A step that begins in the first three layers, where slicers change settings too.
    EarlyStep,
    /// One change from the first layer to the last, which only the start code contradicts.
    WholePrint,
    /// A change that grows with each layer.
    Ramp,
    /// A change that grows and then fades, with no step at either end.
    Hump,
    /// A Z ramp of 0.02 to 0.04 mm a layer.
    Creep,
    /// A random walk.
    Walk,
    /// Ramps that start again and again; in Z, every other layer moved.
    Sawtooth,
    /// One layer moved.
    OneLayer,
    /// Each layer moved at random.
    Jitter,
    /// A Z word added to a printing move.
    MidLayer,
}

/// The forms of a class, with how often each is drawn among those that are, or are not, held out.
pub fn forms(class: Class) -> &'static [(Form, u32)] {
    use Form::*;
    match class {
        Class::Cavity => &[
            (Paper, 6),
            (Rebased, 8),
            (Relative, 2),
            (Travel, 10),
            (RetractedTravel, 10),
            (CatchUp, 2),
            (Wipe, 2),
            (M221, 1),
            (Unpaid, 1),
        ],
        Class::FilamentState => &[
            (Paper, 6),
            (Rebased, 8),
            (Relative, 2),
            (Travel, 9),
            (RetractedTravel, 9),
            (Shortcut, 14),
            (CatchUp, 3),
            (Wipe, 2),
            (M221, 2),
            (Unpaid, 1),
        ],
        Class::FilamentSpeed => {
            &[(Paper, 8), (Rebased, 16), (Relative, 3), (CatchUp, 3), (M221, 6), (M200, 3), (Diced, 1)]
        }
        Class::NozzleTemp => &[(Insert, 8), (Override, 6), (Edit, 5), (Klipper, 1), (Duet, 1), (Pulsed, 1)],
        Class::BedTemp => &[(Insert, 8), (Override, 6), (Edit, 5), (Klipper, 2), (Pulsed, 1)],
        Class::FanSpeed => &[(Insert, 8), (Override, 6), (Edit, 6), (Duet, 1), (Pulsed, 1)],
        Class::ZProfile => &[(ZWords, 13), (G92Z, 4), (M290, 1), (M206, 1), (GcodeOffset, 1), (Eased, 1)],
        _ => &[],
    }
}

/// The patterns that a class can take in one of its forms, with how often each is drawn.
pub fn patterns(class: Class, form: Form) -> &'static [(Pattern, u32)] {
    use Pattern::*;
    match (class, form) {
        (Class::Cavity, _) => &[(Scattered, 6), (Consecutive, 1), (Region, 3), (Column, 8)],
        (Class::FilamentState, Form::Shortcut) => {
            &[(Scattered, 1), (Consecutive, 4), (Region, 1), (AnyMoves, 2), (Column, 9)]
        }
        (Class::FilamentState, _) | (Class::FilamentSpeed, Form::CatchUp | Form::Diced) => {
            &[(Scattered, 4), (Consecutive, 3), (Region, 2), (AnyMoves, 3), (Column, 6)]
        }
        (Class::FilamentSpeed, Form::Paper) => {
            &[(Scattered, 4), (Consecutive, 3), (Region, 2), (AnyMoves, 2), (Middle, 1), (Column, 4)]
        }
        (Class::FilamentSpeed, _) => &[
            (Scattered, 7),
            (Consecutive, 6),
            (Region, 3),
            (AnyMoves, 5),
            (Middle, 2),
            (Stretch, 2),
            (Column, 9),
            (WholeLayers, 2),
        ],
        (Class::NozzleTemp | Class::BedTemp | Class::FanSpeed, Form::Pulsed) => &[(Step, 4), (WholePrint, 1)],
        (Class::NozzleTemp | Class::BedTemp | Class::FanSpeed, _) => {
            &[(Step, 26), (EarlyStep, 2), (WholePrint, 1), (Ramp, 5), (Hump, 2), (Walk, 3), (Sawtooth, 1)]
        }
        (Class::ZProfile, Form::ZWords) => {
            &[(OneLayer, 2), (Step, 12), (Ramp, 4), (Creep, 1), (Jitter, 2), (Sawtooth, 1), (MidLayer, 2)]
        }
        (Class::ZProfile, Form::Eased) => &[(Step, 1)],
        (Class::ZProfile, _) => {
            &[(OneLayer, 2), (Step, 12), (Ramp, 4), (Creep, 1), (Jitter, 2), (Sawtooth, 1)]
        }
        _ => &[],
    }
}
