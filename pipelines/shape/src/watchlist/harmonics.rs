//! Spherical harmonics on concentric shells. Their energy in each degree is the same in every pose and in a mirror.

use std::array;
use std::sync::LazyLock;

use glam::{Vec3, Vec4};

pub const DEGREES: usize = 12;
pub const SHELLS: usize = 12;
/// The distance from one shell to the next, in the units of the points.
const SHELL_GAP: f32 = 0.27;
/// Fades the degrees that are finer than this on their shell, as they hold only sampling noise.
const BLUR: f32 = 0.1;

/// Indexed by order, then by degree.
type Table<T> = [[T; DEGREES]; DEGREES];

/// The two factors of the recurrence for normalised associated Legendre functions. Where the degree equals the
/// order, the first is the function's value.
static RECURRENCE: LazyLock<Table<(f32, f32)>> = LazyLock::new(|| {
    array::from_fn(|order| {
        let step = |degree: usize| {
            ((4 * degree * degree - 1) as f32 / (degree * degree - order * order) as f32).sqrt()
        };
        let first = (1..=order).map(|order| (1.0 + 0.5 / order as f32).sqrt()).product::<f32>();
        array::from_fn(|degree| match degree.checked_sub(order) {
            None => (0.0, 0.0),
            Some(0) => (if order == 0 { 1.0 } else { first * 2_f32.sqrt() }, 0.0),
            Some(1) => (step(degree), 0.0),
            Some(_) => (step(degree), step(degree) / step(degree - 1)),
        })
    })
});

/// The square root of the energy of weighted points about the origin, by shell and then by degree.
pub fn amplitudes(points: impl Iterator<Item = (Vec3, f32)>) -> [[f32; DEGREES]; SHELLS] {
    let recurrence = &*RECURRENCE;
    // The cosine and sine terms for the shell inside the points, then those for the shell outside.
    let mut gaps = [[[Vec4::ZERO; DEGREES]; DEGREES]; SHELLS - 1];
    for (point, weight) in points {
        let radius = (point.length() / SHELL_GAP).min((SHELLS - 1) as f32);
        let gap = (radius as usize).min(SHELLS - 2);
        let outer = weight * (radius - gap as f32);
        let Vec3 { x, y, z } = point.normalize_or(Vec3::Z);
        let mut wave = Vec4::new(weight - outer, 0.0, outer, 0.0);
        for (order, (sums, factors)) in gaps[gap].iter_mut().zip(recurrence).enumerate() {
            let (mut before, mut value) = (0.0, factors[order].0);
            sums[order] += wave * value;
            for degree in order + 1..DEGREES {
                (before, value) = (value, factors[degree].0 * z * value - factors[degree].1 * before);
                sums[degree] += wave * value;
            }
            wave = wave * x + Vec4::new(-wave.y, wave.x, -wave.w, wave.z) * y;
        }
    }
    array::from_fn(|shell| {
        array::from_fn(|degree| {
            let terms = |gap: Option<usize>, order: usize| {
                gap.and_then(|gap| gaps.get(gap)).map_or(Vec4::ZERO, |sums| sums[order][degree])
            };
            let energy = |order| {
                let (outside, inside) = (terms(Some(shell), order), terms(shell.checked_sub(1), order));
                (outside.x + inside.z).powi(2) + (outside.y + inside.w).powi(2)
            };
            let radius = SHELL_GAP * (shell as f32).max(0.3);
            let fade = (-0.5 * (degree * (degree + 1)) as f32 * (BLUR / radius).powi(2)).exp();
            fade * (0..=degree).map(energy).sum::<f32>().sqrt()
        })
    })
}
