//! Small statistics that several steps share.

/// The value that `share` of `values` lie below, or 0 if there are none.
pub fn quantile(values: impl IntoIterator<Item = f32>, share: f32) -> f32 {
    let mut values: Vec<f32> = values.into_iter().collect();
    let Some(last) = values.len().checked_sub(1) else { return 0.0 };
    *values.select_nth_unstable_by((last as f32 * share).round() as usize, f32::total_cmp).1
}

/// Of pairs of a value and its weight.
pub fn weighted_median(mut pairs: Vec<(f32, f32)>) -> Option<f32> {
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let sums = running_sums(pairs.iter().map(|&(_, weight)| weight));
    let half = sums.last()? / 2.0;
    Some(pairs[sums.partition_point(|&sum| sum < half)].0)
}

pub fn running_sums(values: impl IntoIterator<Item = f32>) -> Vec<f32> {
    let mut sum = 0.0;
    let add = |value| {
        sum += f64::from(value);
        sum as f32
    };
    values.into_iter().map(add).collect()
}

/// 0 if there are no values.
pub fn mean(values: impl IntoIterator<Item = f32>) -> f32 {
    let (sum, count) =
        values.into_iter().fold((0.0, 0), |(sum, count), value| (sum + f64::from(value), count + 1));
    (sum / f64::from(count.max(1))) as f32
}

/// The values within `reach` places of `place`.
pub fn around<T>(values: &[T], place: usize, reach: usize) -> &[T] {
    &values[place.saturating_sub(reach)..(place + reach + 1).min(values.len())]
}

pub fn moving_means(values: &[f32], reach: usize) -> Vec<f32> {
    (0..values.len()).map(|place| mean(around(values, place, reach).iter().copied())).collect()
}

/// The item with the highest score, and that score.
pub fn best<T>(scored: impl IntoIterator<Item = (T, f32)>) -> Option<(T, f32)> {
    scored.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))
}
