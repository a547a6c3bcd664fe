//! What to do about an audit's result.

use super::Audit;
use crate::model::Question;

/// Errors below these leave the outline plain, and some of it.
const READABLE_PERCENT: f32 = 25.0;
const PARTLY_READABLE_PERCENT: f32 = 70.0;
const LEAKY_PERCENT: f32 = 70.0;

impl Audit {
    fn leaks(&self, questions: [Question; 2]) -> bool {
        questions
            .iter()
            .any(|&question| self.models[question as usize].accuracy_percent > Some(LEAKY_PERCENT))
    }

    /// A summary, and then distance, shielding and hardening.
    pub fn advice(&self) -> [&'static str; 4] {
        let shows_direction = self.leaks([Question::XDirection, Question::YDirection]);
        [
            match self.mte_percent {
                ..READABLE_PERCENT => "A phone in this place recovers the part's shape.",
                ..PARTLY_READABLE_PERCENT => {
                    "A phone in this place recovers the longer moves, and loses the detail."
                }
                _ => "This attack recovers little of the path. A better one may do more.",
            },
            if shows_direction || self.mte_percent < PARTLY_READABLE_PERCENT {
                "Distance: keep phones a metre from the printer. Direction leaks through the change in the magnetic \
                 field, which is 16 times weaker at twice the distance."
            } else {
                "Distance: the magnetic field hardly shows direction from here. Let phones come no closer."
            },
            if self.leaks([Question::Axis, Question::PrintOrTravel]) {
                "Shielding: sound gives away each motor's speed, and carries far. Use silent stepper drivers and a \
                 damped enclosure. Steel walls also weaken the field; plastic and aluminium do not."
            } else {
                "Shielding: sound tells little here. An enclosure with steel walls would also weaken the field."
            },
            if self.mte_percent > 1.5 * self.informed_mte_percent + 5.0 {
                "Hardening: much of the error is travel taken for printing, or the reverse. Someone who can hear \
                 the extruder avoids that, so do not rely on it alone."
            } else {
                "Hardening: `layerguard harden` varies the speeds and adds dummy moves. Audit its output to see \
                 what that gains."
            },
        ]
    }
}
