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
    /// Z words edited or added.
    ZWords,
    /// G92 Z around untouched moves.
    G92Z,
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
    /// Only the middle part of lines.
    Middle,
    /// A long run of moves.
    Stretch,
    /// Every move of the layer.
    WholeLayers,
    /// One change, held over a range of layers or to the end.
    Step,
    /// A change that grows with each layer.
    Ramp,
    /// A random walk.
    Walk,
    /// Ramps that start again and again.
    Sawtooth,
    /// One layer moved.
    OneLayer,
    /// Each layer moved at random.
    Jitter,
    /// A Z word added to a printing move.
    MidLayer,
}

/// The forms of a class, with how often each is drawn.
pub fn forms(class: Class) -> &'static [(Form, u32)] {
    use Form::*;
    match class {
        Class::Cavity => &[(Paper, 4), (Rebased, 4), (Relative, 2), (Travel, 5), (RetractedTravel, 5)],
        Class::FilamentState => {
            &[(Paper, 4), (Rebased, 3), (Relative, 2), (Travel, 4), (RetractedTravel, 4), (Shortcut, 4)]
        }
        Class::FilamentSpeed => &[(Paper, 5), (Rebased, 6), (Relative, 3), (M221, 4), (M200, 2)],
        Class::NozzleTemp | Class::BedTemp | Class::FanSpeed => &[(Insert, 4), (Override, 2), (Edit, 3)],
        Class::ZProfile => &[(ZWords, 7), (G92Z, 3)],
        _ => &[],
    }
}

/// The patterns that a class can take in one of its forms, with how often each is drawn.
pub fn patterns(class: Class, form: Form) -> &'static [(Pattern, u32)] {
    use Pattern::*;
    match (class, form) {
        (Class::Cavity, _) => &[(Scattered, 5), (Consecutive, 1), (Region, 4)],
        (Class::FilamentState, Form::Shortcut) => &[(Scattered, 1), (Consecutive, 6), (Region, 2)],
        (Class::FilamentState, _) => &[(Scattered, 4), (Consecutive, 3), (Region, 3)],
        (Class::FilamentSpeed, Form::Paper) => &[(Scattered, 4), (Consecutive, 3), (Region, 2), (Middle, 1)],
        (Class::FilamentSpeed, _) => {
            &[(Scattered, 5), (Consecutive, 5), (Region, 4), (Middle, 2), (Stretch, 3), (WholeLayers, 2)]
        }
        (Class::NozzleTemp | Class::BedTemp | Class::FanSpeed, _) => {
            &[(Step, 14), (Ramp, 2), (Walk, 3), (Sawtooth, 1)]
        }
        (Class::ZProfile, Form::ZWords) => &[(OneLayer, 4), (Step, 8), (Ramp, 3), (Jitter, 3), (MidLayer, 3)],
        (Class::ZProfile, _) => &[(OneLayer, 4), (Step, 8), (Ramp, 3), (Jitter, 3)],
        _ => &[],
    }
}
