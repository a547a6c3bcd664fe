//! Random ways to put a model on the bed.

use std::f32::consts::{FRAC_PI_2, TAU};
use std::str::FromStr;

use fastrand::Rng;
use glam::{Affine3A, EulerRot, Quat};

use crate::Mesh;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Poses {
    /// Every rotation is as likely as any other.
    Any,
    /// Up to a quarter turn about each axis, as in C3PO's sequences.
    FirstQuadrant,
    /// One of the model's own axes points up, as a person would place it.
    Resting,
}

#[derive(Debug, thiserror::Error)]
#[error("the kinds of pose are any, first-quadrant and resting")]
pub struct UnknownPoses;

impl FromStr for Poses {
    type Err = UnknownPoses;

    fn from_str(name: &str) -> Result<Self, UnknownPoses> {
        match name {
            "any" => Ok(Self::Any),
            "first-quadrant" => Ok(Self::FirstQuadrant),
            "resting" => Ok(Self::Resting),
            _ => Err(UnknownPoses),
        }
    }
}

impl Poses {
    pub fn draw(self, random: &mut Rng) -> Quat {
        let mut angle = |largest: f32| random.f32() * largest;
        match self {
            Self::Any => {
                // Shoemake's uniform rotation.
                let share = angle(1.0);
                let [(x, y), (z, w)] = [angle(TAU), angle(TAU)].map(f32::sin_cos);
                let (first, second) = ((1.0 - share).sqrt(), share.sqrt());
                Quat::from_xyzw(first * x, first * y, second * z, second * w)
            }
            Self::FirstQuadrant => {
                Quat::from_euler(EulerRot::ZYX, angle(FRAC_PI_2), angle(FRAC_PI_2), angle(FRAC_PI_2))
            }
            Self::Resting => {
                let [roll, pitch] = [(); 2].map(|()| angle(4.0).floor() * FRAC_PI_2);
                let yaw = if angle(1.0) < 0.5 { angle(TAU) } else { angle(4.0).floor() * FRAC_PI_2 };
                Quat::from_euler(EulerRot::ZYX, yaw, pitch, roll)
            }
        }
    }
}

impl Mesh {
    pub fn turned(&self, rotation: Quat) -> Self {
        self.transformed(Affine3A::from_quat(rotation))
    }
}
