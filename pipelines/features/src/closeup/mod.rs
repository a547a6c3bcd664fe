//! A close look at one run. It costs many times what [`RunFeatures`](crate::RunFeatures) do, so only suspects get it.

mod bead;
mod gap;
mod lattice;

use self::bead::BeadFeatures;
use self::gap::GapFeatures;
use crate::habits::HabitCounts;
use crate::row::{features, flag, median};
use crate::scene::Scene;
use crate::sheet::Sheet;

features! {
    /// How often the run's own section, and then the four around it, travel, step their flow, and travel straight on.
    struct HabitFeatures {
        travels,
        flow_steps,
        straight_travels,
        travels_nearby,
        flow_steps_nearby,
        straight_travels_nearby,
        has_fill,

    }
}

pub(crate) fn names() -> impl Iterator<Item = String> {
    let groups =
        [("habit", HabitFeatures::NAMES), ("gap", GapFeatures::NAMES), ("bead", BeadFeatures::NAMES)];
    groups.into_iter().flat_map(|(group, names)| names.iter().map(move |name| format!("{group}_{name}")))
}

impl Scene<'_> {
    /// The features of the run at `place`, in the order of [`names`].
    pub(crate) fn close_up(&self, place: usize) -> Vec<f32> {
        let [travels, flow_steps, straight_travels] =
            HabitCounts::rates([&self.own.habits.counts].into_iter());
        let [travels_nearby, flow_steps_nearby, straight_travels_nearby] =
            HabitCounts::rates(self.others.iter().flatten().map(|other| &other.habits.counts));
        let habits = HabitFeatures {
            travels,
            flow_steps,
            straight_travels,
            travels_nearby,
            flow_steps_nearby,
            straight_travels_nearby,
            has_fill: flag(self.fill().is_some()),
        };
        let (gap, bead) = if self.own.runs[place].is_printing() {
            (GapFeatures::default(), self.describe_bead(place))
        } else {
            (self.describe_gap(place), BeadFeatures::default())
        };
        [&habits.values()[..], &gap.values(), &bead.values()].concat()
    }

    fn sheets(&self) -> impl Iterator<Item = &Sheet> + Clone {
        self.others.into_iter().flatten().chain([self.own])
    }

    /// The filament for each square millimetre that this section would have if it were like those around it.
    fn fill(&self) -> Option<f32> {
        let scaled =
            |sheet: &Sheet| Some(sheet.habits.counts.fill? * self.own.thickness_mm / sheet.thickness_mm);
        median(&mut self.sheets().filter_map(scaled).collect::<Vec<_>>())
    }
}
