//! Seeded random numbers, in the shapes that the simulator draws.

use std::ops::Range;

use glam::Vec3;

pub struct Chance(fastrand::Rng);

impl Chance {
    /// Each `stream` of one seed is independent of the others.
    pub fn new(seed: u64, stream: u64) -> Self {
        let mixed = fastrand::Rng::with_seed(seed).u64(..);
        Self(fastrand::Rng::with_seed(fastrand::Rng::with_seed(mixed ^ stream).u64(..)))
    }

    pub fn seed(&mut self) -> u64 {
        self.0.u64(..)
    }

    pub fn between(&mut self, range: Range<f32>) -> f32 {
        range.start + (range.end - range.start) * self.0.f32()
    }

    pub fn within(&mut self, reach: f32) -> f32 {
        self.between(-reach..reach)
    }

    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.0.usize(..options.len())]
    }

    /// Close to a standard normal value, and much cheaper: the sum of four even ones.
    #[inline]
    pub fn normal(&mut self) -> f32 {
        let bits = self.0.u64(..);
        let sum: u32 = [0, 16, 32, 48].iter().map(|shift| u32::from((bits >> shift) as u16)).sum();
        (sum as f32 / 65535.0 - 2.0) * 3_f32.sqrt()
    }

    pub fn normal_vector(&mut self) -> Vec3 {
        Vec3::new(self.normal(), self.normal(), self.normal())
    }

    pub fn direction(&mut self) -> Vec3 {
        self.normal_vector().normalize_or(Vec3::Z)
    }
}
