//! The principal axes of a solid, which turn with it.

use glam::{DMat3, DVec3, Mat3, Vec3};

use crate::Solid;

/// Jacobi's method converges quadratically, so this many sweeps reach the precision of a float.
const SWEEPS: usize = 6;

/// In cells, from the corner of the solid's grid.
pub struct Axes {
    pub centroid: Vec3,
    /// The columns, from that along which the solid spreads most. Their signs are arbitrary.
    pub directions: Mat3,
    /// The standard deviation along each.
    pub spreads: Vec3,
}

impl Axes {
    pub fn of(solid: &Solid) -> Self {
        let outer = |v: DVec3| DMat3::from_cols(v * v.x, v * v.y, v * v.z);
        let (mut count, mut sum, mut squares) = (0.0, DVec3::ZERO, DMat3::ZERO);
        for run in solid.runs() {
            let length = run.x.len() as f64;
            let middle = DVec3::new(
                f64::from(run.x.start) + length / 2.0,
                f64::from(run.y) + 0.5,
                f64::from(run.z) + 0.5,
            );
            count += length;
            sum += middle * length;
            squares += outer(middle) * length;
            squares.x_axis.x += length * (length * length - 1.0) / 12.0;
        }
        let count = count.max(1.0);
        let centroid = sum / count;
        let (variances, vectors) = eigen(squares / count - outer(centroid));
        let mut order = [0, 1, 2];
        order.sort_by(|&a, &b| variances[b].total_cmp(&variances[a]));
        let [x, y, z] = order.map(|axis| vectors.col(axis).as_vec3());
        Self {
            centroid: centroid.as_vec3(),
            directions: Mat3::from_cols(x, y, z),
            spreads: Vec3::from_array(order.map(|axis| variances[axis].max(0.0).sqrt() as f32)),
        }
    }

    /// The map from cells into these axes, and the corners of the solid's box there.
    /// Each axis is turned so that the heavy end comes first.
    pub(super) fn enclose(&self, solid: &Solid, distortion: Mat3) -> (Mat3, Vec3, Vec3) {
        let onto_axes = distortion * self.directions.transpose();
        let centroid = onto_axes * self.centroid;
        let (mut low, mut high) = (centroid, centroid);
        for run in solid.runs() {
            for x in [run.x.start, run.x.end - 1] {
                let point = onto_axes * (Vec3::new(x as f32, run.y as f32, run.z as f32) + 0.5);
                (low, high) = (low.min(point), high.max(point));
            }
        }
        let signs = (low + high - 2.0 * centroid).signum();
        let (low, high) = ((low - 0.5) * signs, (high + 0.5) * signs);
        (Mat3::from_diagonal(signs) * onto_axes, low.min(high), low.max(high))
    }
}

/// The eigenvalues of a symmetric matrix, and its eigenvectors as columns.
fn eigen(mut matrix: DMat3) -> (DVec3, DMat3) {
    let mut vectors = DMat3::IDENTITY;
    for (p, q) in (0..SWEEPS).flat_map(|_| [(0, 1), (0, 2), (1, 2)]) {
        let tangent = 2.0 * matrix.col(p)[q] / (matrix.col(p)[p] - matrix.col(q)[q]);
        let (sin, cos) = if tangent.is_nan() { (0.0, 1.0) } else { (tangent.atan() / 2.0).sin_cos() };
        let mut turn = DMat3::IDENTITY;
        (turn.col_mut(p)[p], turn.col_mut(p)[q]) = (cos, sin);
        (turn.col_mut(q)[p], turn.col_mut(q)[q]) = (-sin, cos);
        matrix = turn.transpose() * matrix * turn;
        vectors *= turn;
    }
    (DVec3::new(matrix.x_axis.x, matrix.y_axis.y, matrix.z_axis.z), vectors)
}
