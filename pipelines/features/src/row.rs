//! What feature rows share.

/// Declares a struct of `f32` features, so that their names and their order are written once.
macro_rules! features {
    ($(#[$doc:meta])* $visibility:vis struct $name:ident { $($(#[$field_doc:meta])* $field:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        $visibility struct $name { $($(#[$field_doc])* pub $field: f32,)* }

        impl $name {
            pub const NAMES: &[&str] = &[$(stringify!($field)),*];

            #[inline]
            pub fn values(&self) -> [f32; Self::NAMES.len()] {
                [$(self.$field),*]
            }
        }
    };
}
pub(crate) use features;

/// Near `ln(a / b)` for like values, but bounded by ±2 and safe at zero.
#[inline]
pub(crate) fn contrast(a: f32, b: f32) -> f32 {
    2.0 * (a - b) / (a + b).max(f32::MIN_POSITIVE)
}

/// 1 when `difference` is zero, and a half when it is `scale`.
#[inline]
pub(crate) fn closeness(difference: f32, scale: f32) -> f32 {
    scale / (scale + difference.abs())
}

#[inline]
pub(crate) fn flag(condition: bool) -> f32 {
    f32::from(u8::from(condition))
}

/// At most `limit` of the numbers below `count`, evenly spread. Comparing with a sample keeps time linear.
pub(crate) fn spread(count: usize, limit: usize) -> impl Iterator<Item = usize> + Clone {
    let taken = count.min(limit);
    (0..taken).map(move |place| place * count / taken)
}

/// The value with the most weight, where values within `tolerance` count as one, and its share of all weight.
pub(crate) fn mode(votes: impl IntoIterator<Item = (f32, f32)>, tolerance: f32) -> Option<(f32, f32)> {
    let mut votes: Vec<(f32, f32)> = votes.into_iter().filter(|&(_, weight)| weight > 0.0).collect();
    votes.sort_by(|a, b| a.0.total_cmp(&b.0));
    let total: f32 = votes.iter().map(|(_, weight)| weight).sum();
    let (mut best, mut low, mut weight) = (None::<(f32, f32)>, 0, 0.0);
    for (high, vote) in votes.iter().enumerate() {
        weight += vote.1;
        while vote.0 - votes[low].0 > tolerance {
            weight -= votes[low].1;
            low += 1;
        }
        if best.is_none_or(|(_, share)| weight / total > share) {
            best = Some((votes[low.midpoint(high)].0, weight / total));
        }
    }
    best
}

/// Reorders `values`.
pub(crate) fn median(values: &mut [f32]) -> Option<f32> {
    (!values.is_empty()).then(|| *values.select_nth_unstable_by(values.len() / 2, f32::total_cmp).1)
}

/// Stretched, because the differences that matter start at a tenth.
#[inline]
pub(crate) fn flow_contrast(flow: f32, other: f32) -> f32 {
    (2.0 * contrast(flow, other)).clamp(-2.5, 2.5)
}

/// Stretched near zero, where "rare" differs from "never".
#[inline]
pub(crate) fn share_feature(share: f32) -> f32 {
    share.clamp(0.0, 1.0).sqrt()
}

#[inline]
pub(crate) fn log_length(length_mm: f32) -> f32 {
    (length_mm + 0.05).ln() / 3.0
}

#[inline]
pub(crate) fn log_count(count: usize) -> f32 {
    (count as f32).ln_1p() / 3.0
}

/// The mean of the values added, or zero.
#[derive(Clone, Copy, Default)]
pub(crate) struct Mean {
    total: f32,
    pub count: f32,
}

impl Mean {
    pub fn add(&mut self, value: f32) {
        self.total += value;
        self.count += 1.0;
    }

    pub fn value(self) -> f32 {
        self.total / self.count.max(1.0)
    }
}

impl FromIterator<f32> for Mean {
    fn from_iter<I: IntoIterator<Item = f32>>(values: I) -> Self {
        values
            .into_iter()
            .fold(Self::default(), |mean, value| Self { total: mean.total + value, count: mean.count + 1.0 })
    }
}
