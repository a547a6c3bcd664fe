//! The temporal features of one frame of one signal.

/// Below this share of its mean, a signal's spread is only the rounding of a constant.
const ROUNDING: f64 = 1e-7;

pub struct Statistics {
    pub mean: f32,
    pub median: f32,
    pub variance: f32,
    pub interquartile_range: f32,
    pub zero_crossings_hz: f32,
    pub mean_crossings_hz: f32,
    pub skewness: f32,
    pub kurtosis: f32,
}

impl Statistics {
    pub fn of(frame: &[f32], rate_hz: f64) -> Self {
        let count = frame.len() as f64;
        let mean = frame.iter().map(|&sample| f64::from(sample)).sum::<f64>() / count;
        let [second, third, fourth] = frame
            .iter()
            .fold([0.0; 3], |[second, third, fourth], &sample| {
                let offset = f64::from(sample) - mean;
                let square = offset * offset;
                [second + square, third + square * offset, fourth + square * square]
            })
            .map(|sum| sum / count);
        let varies = second.sqrt() > ROUNDING * mean.abs();
        let crossings_hz = |level: f32| {
            let crossings = frame.array_windows().filter(|[a, b]| (*a < level) != (*b < level)).count();
            (crossings as f64 * rate_hz / count) as f32
        };
        let [lower, median, upper] = quartiles(frame);
        Self {
            mean: mean as f32,
            median,
            variance: second as f32,
            interquartile_range: upper - lower,
            zero_crossings_hz: crossings_hz(0.0),
            mean_crossings_hz: crossings_hz(mean as f32),
            skewness: if varies { (third / second.powf(1.5)) as f32 } else { 0.0 },
            kurtosis: if varies { (fourth / (second * second)) as f32 } else { 0.0 },
        }
    }
}

/// Pearson's correlation, or 0 where either signal is constant.
pub fn correlation(left: &[f32], right: &[f32]) -> f32 {
    let spread = (covariance(left, left) * covariance(right, right)).sqrt();
    if spread > 0.0 { (covariance(left, right) / spread) as f32 } else { 0.0 }
}

pub fn covariance(left: &[f32], right: &[f32]) -> f64 {
    let count = left.len() as f64;
    let [left_mean, right_mean] =
        [left, right].map(|side| side.iter().map(|&v| f64::from(v)).sum::<f64>() / count);
    let products =
        left.iter().zip(right).map(|(&a, &b)| (f64::from(a) - left_mean) * (f64::from(b) - right_mean));
    products.sum::<f64>() / count
}

fn quartiles(frame: &[f32]) -> [f32; 3] {
    // Integers that sort as the floats do are much quicker to select among. The mapping is its own inverse.
    let reorder = |bits: i32| bits ^ ((bits >> 31) & i32::MAX);
    let value = |key: i32| f32::from_bits(reorder(key).cast_unsigned());
    let mut keys: Vec<i32> = frame.iter().map(|sample| reorder(sample.to_bits().cast_signed())).collect();
    let mut settled = 0;
    [0.25, 0.5, 0.75].map(|share| {
        let place = share * (frame.len() - 1) as f32;
        let (_, &mut low, above) = keys[settled..].select_nth_unstable(place as usize - settled);
        let high = above.iter().copied().min().unwrap_or(low);
        settled = place as usize;
        value(low) + (value(high) - value(low)) * place.fract()
    })
}
