//! Finds any stretch over which two files feed different amounts of filament.
//!
//! It is a cumulative sum that leaks by an allowance, so rounding dies away while small changes add up.

/// A part of the path, and what each file feeds along it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stretch {
    pub lines: [[u64; 2]; 2],
    pub filament_mm: [f64; 2],
    pub length_mm: f64,
    /// How far the two amounts may differ for no reason but spelling.
    pub allowance_mm: f64,
}

impl Stretch {
    pub fn after(mut self, earlier: Option<Self>) -> Self {
        let Some(earlier) = earlier else { return self };
        for side in crate::SIDES {
            self.lines[side][0] = earlier.lines[side][0];
            self.filament_mm[side] += earlier.filament_mm[side];
        }
        self.length_mm += earlier.length_mm;
        self.allowance_mm += earlier.allowance_mm;
        self
    }
}

#[derive(Default)]
pub(crate) struct Drift {
    /// The stretches ending here over which each file feeds most in excess of the other.
    leads: [Option<Stretch>; 2],
}

impl Drift {
    /// Returns the stretch, once one differs by more than its allowance and `limit_mm`.
    pub fn add(&mut self, next: Stretch, limit_mm: f64) -> Option<Stretch> {
        let mut found = None;
        for (side, lead) in self.leads.iter_mut().enumerate() {
            let stretch = next.after(lead.take());
            let excess_mm = stretch.filament_mm[side] - stretch.filament_mm[1 - side] - stretch.allowance_mm;
            if excess_mm > limit_mm {
                found = Some(stretch);
            } else if excess_mm > 0.0 {
                *lead = Some(stretch);
            }
        }
        found
    }
}
