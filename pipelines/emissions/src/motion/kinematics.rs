//! How two motors move the nozzle in X and Y.

use glam::Vec2;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kinematics {
    /// A motor for each axis.
    Cartesian,
    /// The motors drive the sum and the difference of X and Y.
    CoreXy,
}

impl Kinematics {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cartesian => "Cartesian",
            Self::CoreXy => "CoreXY",
        }
    }

    /// The belts' speeds for a velocity of the nozzle.
    pub fn belts(self, velocity: Vec2) -> Vec2 {
        match self {
            Self::Cartesian => velocity,
            Self::CoreXy => Vec2::new(velocity.x + velocity.y, velocity.x - velocity.y),
        }
    }

    pub fn nozzle(self, belts: Vec2) -> Vec2 {
        match self {
            Self::Cartesian => belts,
            Self::CoreXy => self.belts(belts) / 2.0,
        }
    }
}
