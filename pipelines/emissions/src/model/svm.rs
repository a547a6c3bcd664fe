//! A support vector machine with a Gaussian kernel. `smartcore` fits it, and its vectors are kept here, so that
//! the model file does not depend on that crate's layout.

use glam::Vec4;
use serde::{Deserialize, Serialize};
use smartcore::linalg::basic::matrix::DenseMatrix;
use smartcore::svm::Kernels;
use smartcore::svm::svc::{SVC, SVCParameters};

use crate::numbers::{mean, quantile};

const MOST_OF_A_CLASS: usize = 400;
const PENALTY: f32 = 3.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Svm {
    scales: Vec<Scale>,
    gamma: f32,
    vectors: Vec<Vec<f32>>,
    weights: Vec<f32>,
    bias: f32,
}

/// Centres a feature and tames its tails: a travel moves the field fifty times faster than slow printing.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Scale {
    centre: f32,
    inner: f32,
    outer: f32,
}

/// The fields that `smartcore` saves.
#[derive(Deserialize)]
struct Fitted {
    instances: Vec<Vec<f32>>,
    w: Vec<f32>,
    b: f32,
}

impl Scale {
    fn of(values: &[f32]) -> Self {
        let centre = quantile(values.iter().copied(), 0.5);
        let spread = quantile(values.iter().map(|value| (value - centre).abs()), 0.5);
        let tamed = Self { centre, inner: if spread > 1e-20 { 1.0 / spread } else { 0.0 }, outer: 1.0 };
        let deviation = mean(values.iter().map(|&value| tamed.apply(value).powi(2))).sqrt();
        Self { outer: 1.0 / deviation.max(1e-3), ..tamed }
    }

    fn apply(&self, value: f32) -> f32 {
        let scaled = ((value - self.centre) * self.inner).asinh() * self.outer;
        if scaled.is_finite() { scaled } else { 0.0 }
    }
}

impl Svm {
    /// Takes about as many of each class, evenly from those given.
    pub fn fit(no: &[Vec<f32>], yes: &[Vec<f32>]) -> Result<Self, Box<dyn std::error::Error>> {
        let most = MOST_OF_A_CLASS.min(3 * no.len().min(yes.len()));
        let (mut rows, mut labels) = (Vec::new(), Vec::new());
        for (class, label) in [(no, -1), (yes, 1)] {
            let taken = class.len().min(most);
            rows.extend((0..taken).map(|place| &class[place * class.len() / taken]));
            labels.resize(rows.len(), label);
        }
        let column = |feature: usize| rows.iter().map(|row| row[feature]).collect::<Vec<_>>();
        let scales: Vec<Scale> = (0..rows[0].len()).map(|feature| Scale::of(&column(feature))).collect();
        let gamma = 0.5 / scales.len() as f32;

        let table = DenseMatrix::from_2d_vec(&rows.iter().map(|row| scaled(&scales, row)).collect())?;
        let kernel = Kernels::rbf().with_gamma(gamma.into());
        let parameters =
            SVCParameters::default().with_c(PENALTY).with_epoch(1).with_kernel(kernel).with_seed(Some(0));
        let Fitted { instances, w, b } =
            Fitted::deserialize(serde_json::to_value(SVC::fit(&table, &labels, &parameters)?)?)?;
        let (vectors, weights) = instances.into_iter().zip(w).filter(|&(_, weight)| weight != 0.0).unzip();
        Ok(Self { scales, gamma, vectors, weights, bias: b })
    }

    pub fn margin(&self, features: &[f32]) -> f32 {
        let point = scaled(&self.scales, features);
        let pull = |(vector, weight): (&Vec<f32>, &f32)| {
            weight * (-self.gamma * distance_squared(vector, &point)).exp()
        };
        self.bias + self.vectors.iter().zip(&self.weights).map(pull).sum::<f32>()
    }

    pub(super) fn takes(&self, width: usize) -> bool {
        self.scales.len() == width && self.vectors.iter().all(|vector| vector.len() == width)
    }
}

fn scaled(scales: &[Scale], features: &[f32]) -> Vec<f32> {
    scales.iter().zip(features).map(|(scale, &value)| scale.apply(value)).collect()
}

/// Four features at a time.
fn distance_squared(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let differences = a.iter().zip(b).map(|(&a, &b)| Vec4::from(a) - Vec4::from(b));
    differences.map(|difference| difference * difference).sum::<Vec4>().element_sum()
        + a_rest.iter().zip(b_rest).map(|(a, b)| (a - b).powi(2)).sum::<f32>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn separates_classes_that_no_line_could() {
        let ring = |radius: f32| -> Vec<Vec<f32>> {
            (0..60).map(|step| (radius * glam::Vec2::from_angle(step as f32)).to_array().to_vec()).collect()
        };
        let svm = Svm::fit(&ring(3.0), &ring(1.0)).unwrap();
        assert!(ring(2.9).iter().all(|point| svm.margin(point) < 0.0));
        assert!(ring(0.9).iter().all(|point| svm.margin(point) > 0.0));
    }
}
