//! How the field at the phone changes as the nozzle moves, learnt place by place with no theory of its sources.

use glam::{Mat2, UVec3, Vec2, Vec3, Vec3Swizzles};
use serde::{Deserialize, Serialize};

const NODES: UVec3 = UVec3::new(7, 7, 3);

/// In µT for a millimetre of X and of Y.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Jacobian {
    x: Vec3,
    y: Vec3,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Gradient {
    /// The corners of the grid. Outside them, the nearest node holds.
    min: Vec3,
    max: Vec3,
    nodes: Vec<Jacobian>,
    /// The mean square of each of the field's slopes while nothing moves, in (µT/s)².
    pub noise: [f32; 3],
}

impl Jacobian {
    pub fn apply(&self, movement: Vec2) -> Vec3 {
        self.x * movement.x + self.y * movement.y
    }

    /// The mean square change for a millimetre in any direction.
    pub fn power(&self) -> f32 {
        (self.x.length_squared() + self.y.length_squared()) / 2.0
    }

    /// The movement that explains `change` best. `caution` is the noise's variance over the movement's.
    pub fn invert(&self, change: Vec3, caution: f32) -> Vec2 {
        let Self { x, y } = *self;
        let normal = Mat2::from_cols_array(&[x.dot(x) + caution, x.dot(y), x.dot(y), y.dot(y) + caution]);
        Some(normal.inverse() * Vec2::new(x.dot(change), y.dot(change)))
            .filter(|mm| mm.is_finite())
            .unwrap_or_default()
    }
}

impl Gradient {
    /// From steady frames, each with its position, its velocity and the field's slope.
    pub fn learn(frames: &[(Vec3, Vec2, Vec3)], noise: [f32; 3]) -> Self {
        let positions = frames.iter().map(|&(position, ..)| position);
        let min = positions.clone().reduce(Vec3::min).unwrap_or_default();
        let max = positions.fold(min + 1.0, Vec3::max);
        let spacing = (max - min) / (NODES - 1).as_vec3();
        let node = |node: u32| {
            let cell = UVec3::new(node % NODES.x, node / NODES.x % NODES.y, node / (NODES.x * NODES.y));
            let at = min + spacing * cell.as_vec3();
            let (mut normal, mut moments) = (Mat2::IDENTITY * 1e-3, Jacobian::default());
            for &(position, velocity, slope) in frames {
                let distance = (position - at) / spacing * Vec3::new(1.0, 1.0, 3.0);
                let weighted = velocity * (1.0 + distance.length_squared() / 3.0).powi(-4);
                normal += Mat2::from_cols(weighted * velocity.x, weighted * velocity.y);
                moments = Jacobian { x: moments.x + slope * weighted.x, y: moments.y + slope * weighted.y };
            }
            Jacobian { x: moments.apply(normal.inverse().x_axis), y: moments.apply(normal.inverse().y_axis) }
        };
        Self { min, max, nodes: (0..NODES.element_product()).map(node).collect(), noise }
    }

    pub fn at(&self, position: Vec3) -> Jacobian {
        let share = ((position - self.min) / (self.max - self.min)).clamp(Vec3::ZERO, Vec3::ONE);
        let place = share * (NODES - 1).as_vec3();
        let first = place.as_uvec3().min(NODES - 2);
        (0..8).fold(Jacobian::default(), |sum, corner| {
            let cell = first + UVec3::new(corner & 1, corner >> 1 & 1, corner >> 2);
            let weight = (1.0 - (place - cell.as_vec3()).abs()).element_product();
            let node = self.nodes[(cell.x + NODES.x * (cell.y + NODES.y * cell.z)) as usize];
            Jacobian { x: sum.x + weight * node.x, y: sum.y + weight * node.y }
        })
    }

    /// The gradient at about the place where the field differs from the middle's by `offset`.
    pub fn where_field_is(&self, offset: Vec3) -> Jacobian {
        const STEPS: usize = 4;
        let mut position = self.min.midpoint(self.max).xy();
        for _ in 0..STEPS {
            let here = self.at(position.extend(0.0));
            position += here.invert(offset / STEPS as f32, 0.1 * here.power());
        }
        self.at(position.extend(0.0))
    }

    /// The evidence that a slope of the field is the one that was `expected`, and not any of mean square `unrest`.
    pub fn evidence(&self, reach: usize, found: Vec3, expected: Vec3, unrest: f32) -> f32 {
        /// How far off the gradient and the timing may be.
        const TOLERANCE: f32 = 0.3;
        let likelihood = |miss: Vec3, variance: f32| {
            -variance.ln() - 3.0 * (0.5 * miss.length_squared() / variance).ln_1p()
        };
        let noise = self.noise[reach];
        let variance = noise + TOLERANCE.powi(2) * expected.length_squared() + 0.05 * unrest;
        likelihood(found - expected, variance) - likelihood(found, unrest.max(noise))
    }

    /// The variance of each part of a frame's mean field. The narrow slope is the difference of two edges, each of
    /// half a frame, in three parts.
    pub fn mean_noise(&self, frame_s: f64) -> f32 {
        self.noise[0] * frame_s.powi(2) as f32 / 12.0
    }

    pub(super) fn is_whole(&self) -> bool {
        self.nodes.len() == NODES.element_product() as usize
            && self.min.cmplt(self.max).all()
            && self.noise.iter().all(|&noise| noise > 0.0)
    }
}
