//! The ways to start laying one part on another: every turn and mirror image that their proportions allow.

use std::sync::LazyLock;

use glam::{Mat3, Quat, Vec3, vec3};

use super::probe::offsets;

/// How much worse than the best a turn may fit the proportions. Axes whose spreads are this alike can be swapped by
/// a thicker wall or a scrap of support.
const SLACK: f32 = 0.07;
/// Five steps each way cover the turns between one order of the axes and the next.
const STEP_RADIANS: f32 = 0.33;

/// Every orientation but for the signs of the axes, to within about 15 degrees.
static TURNS: LazyLock<Vec<Mat3>> = LazyLock::new(|| {
    let (x, y, z) = (Vec3::X, Vec3::Y, Vec3::Z);
    let orders = [[x, y, z], [x, z, y], [y, x, z], [y, z, x], [z, x, y], [z, y, x]];
    let turns = offsets(2).filter(|steps| steps.abs().element_sum() <= 5);
    let turns = turns.map(|steps| Mat3::from_quat(Quat::from_scaled_axis(steps.as_vec3() * STEP_RADIANS)));
    turns.flat_map(|turn| orders.map(|[x, y, z]| turn * Mat3::from_cols(x, y, z))).collect()
});

/// Maps from the principal axes of a part with spreads `from` to those of one with spreads `onto`.
pub fn between(from: Vec3, onto: Vec3) -> Vec<Mat3> {
    let (from, onto) = (Mat3::from_diagonal(from.normalize()), Mat3::from_diagonal(onto.normalize()));
    let misfit = |turn: &Mat3| {
        (*turn * from - onto * *turn).to_cols_array().iter().map(|gap| gap * gap).sum::<f32>().sqrt()
    };
    let limit = misfit(&Mat3::IDENTITY) + SLACK;
    let signs =
        [1.0, -1.0].map(|x| [1.0, -1.0].map(|y| [1.0, -1.0].map(|z| Mat3::from_diagonal(vec3(x, y, z)))));
    let turns = TURNS.iter().filter(|turn| misfit(turn) <= limit);
    turns
        .flat_map(|&turn| signs.as_flattened().as_flattened().iter().map(move |&signs| turn * signs))
        .collect()
}
