//! How far two files may differ and still be the same. The manual's table repeats these.
//!
//! Positions are compared where they lie, never as increments, and filament is compared over every stretch of the
//! path. So no number of changes within a tolerance can add up to one beyond it.

/// Finer than the microstep of a usual belt.
pub const LINE_MM: f64 = 0.01;
/// Two ways of cutting one arc into chords differ by a chord's sag.
pub const ARC_MM: f64 = 0.03;
/// Arc fitters stray up to 0.05 mm from the segments that they replace.
pub const FITTED_ARC_MM: f64 = 0.075;
/// A spiral lift is a tight circle, which is cut into few segments.
pub const TRAVEL_ARC_MM: f64 = 0.25;
/// The most that rounding to three decimals moves a point.
pub const ROUNDING_MM: f64 = 0.00075;
pub const HEIGHT_MM: f64 = 0.002;

/// Over any stretch, the filament may differ by this much, plus the two allowances below.
pub const FILAMENT_MM: f64 = 0.002;
pub const FILAMENT_SHARE: f64 = 0.002;
/// For each move of the approved file, which is the one that a saboteur cannot split.
pub const FILAMENT_ROUNDING_MM: f64 = 1e-5;
/// Arc fitters even out the flow along an arc, and keep its total.
pub const ARC_FILAMENT_SHARE: f64 = 0.1;
/// Within an arc, points are matched loosely enough to misplace the filament of this much line.
pub const ARC_FILAMENT_LINE_MM: f64 = 0.3;

pub const SPEED_SHARE: f64 = 0.005;
/// In steps of 255. Slicers round half steps either way.
pub const FAN_STEPS: f64 = 0.5;
