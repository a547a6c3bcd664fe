//! The runs that the Bi-LSTM could not clear, each described in detail and against all the others in its file.
//!
//! A slicer's quirk turns up here and there through a whole print. Sabotage is bunched, and repeats itself.

use layerguard_gcode::Index;
use serde::{Deserialize, Serialize};

use crate::habits::HabitCounts;
use crate::row::{Mean, contrast, features, flag, flow_contrast, log_count, median, share_feature};
use crate::{RunFeatures, RunRow, Scene, closeup};

const SCORE_NAMES: [&str; 6] = [
    "cavity_score",
    "speed_score",
    "state_score",
    "window_cavity_score",
    "window_speed_score",
    "window_state_score",
];
const NEARBY_SECTIONS: usize = 4;
const SAME_PLACE_MM: f32 = 1.5;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Suspect {
    pub lines: [u64; 2],
    pub position_mm: [f32; 3],
    pub length_mm: f32,
    /// Its flow over that of its surroundings; `None` for a travel.
    pub flow_ratio: Option<f32>,
    /// The Bi-LSTM's score that it is sabotage of any class.
    score: f32,
    features: Vec<f32>,
}

/// All that is kept of a section once it has been screened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SectionSuspects {
    /// Its place in the index's sections.
    pub section: usize,
    pub layer: usize,
    pub habits: HabitCounts,
    /// In printing order.
    pub suspects: Vec<Suspect>,
}

impl Scene<'_> {
    /// `row` describes the run at `place`. `scores` are the Bi-LSTM's for it and for its window.
    pub fn suspect(&self, place: usize, row: &RunRow, scores: [[f32; 3]; 2]) -> Suspect {
        let screened: Vec<f32> = scores.into_iter().flatten().map(stretched).collect();
        Suspect {
            lines: row.lines,
            position_mm: row.position_mm,
            length_mm: row.length_mm,
            flow_ratio: (row.flow > 0.0).then(|| row.flow / row.expected_flow.max(f32::MIN_POSITIVE)),
            score: scores[0].iter().sum::<f32>().min(1.0),
            features: [&screened[..], &row.features.values(), &self.close_up(place)].concat(),
        }
    }
}

features! {
    /// `Company` is the best score of other suspects of the same kind, travel or printing.
    struct FileFeatures {
        travels,
        flow_steps,
        straight_travels,
        fill_vs_file,
        /// The same, whatever the layers' thickness, and how many sections are as far from the usual.
        plain_fill_vs_file,
        odd_fill_share,
        spiral_share,
        log_sections,
        company_in_section,
        log_suspects_in_section,
        /// In the better and the worse of the two next sections, and the best and second best of those a little farther.
        company_beside,
        company_on_both_sides,
        company_nearby,
        more_company_nearby,
        /// Of those of the same size, and of those in the same place.
        like_company,
        company_in_place,
        /// The shares of all sections that hold a slight, a fair and a strong suspect, and the three best elsewhere.
        slight_share,
        fair_share,
        strong_share,
        best_in_file,
        third_best_in_file,
    }
}

pub fn suspect_feature_names() -> Vec<String> {
    let of_file = FileFeatures::NAMES.iter().map(|name| format!("file_{name}"));
    SCORE_NAMES
        .iter()
        .chain(RunFeatures::NAMES)
        .map(ToString::to_string)
        .chain(closeup::names())
        .chain(of_file)
        .collect()
}

/// Each suspect's features, in the order of [`suspect_feature_names`]. `sections` are all of the file's.
pub fn suspect_rows<'a>(
    index: &Index,
    sections: &'a [SectionSuspects],
) -> impl Iterator<Item = Vec<f32>> + use<'a> {
    let fills: Vec<Option<f32>> = (sections.iter())
        .map(|section| Some(section.habits.fill? / index.thickness_mm(section.layer).max(0.01)))
        .collect();
    let usual_fill = median(&mut fills.iter().flatten().copied().collect::<Vec<_>>());
    let usual_plain_fill =
        median(&mut sections.iter().filter_map(|section| section.habits.fill).collect::<Vec<_>>());
    let odd_fills = fills
        .iter()
        .filter_map(|fill| fill.zip(usual_fill))
        .map(|(own, usual)| flag(contrast(own, usual).abs() > 0.12));
    let odd_fill_share = share_feature(odd_fills.collect::<Mean>().value());
    let spiral_share =
        index.layers.iter().map(|layer| layer.sloped_mm / layer.printed_mm).collect::<Mean>().value();
    let versus = |own: Option<f32>, usual: Option<f32>| {
        own.zip(usual).map_or(0.0, |(own, usual)| flow_contrast(own, usual))
    };
    let [travels, flow_steps, straight_travels] =
        HabitCounts::rates(sections.iter().map(|section| &section.habits));
    let kinds = [false, true].map(|is_printing| Kind::of(sections, is_printing));
    let numbered = sections.iter().enumerate();
    numbered.flat_map(|(place, section)| section.suspects.iter().map(move |suspect| (place, suspect))).map(
        move |(place, suspect)| {
            let of_file = FileFeatures {
                travels,
                flow_steps,
                straight_travels,
                fill_vs_file: versus(fills[place], usual_fill),
                plain_fill_vs_file: versus(sections[place].habits.fill, usual_plain_fill),
                odd_fill_share,
                spiral_share,
                log_sections: log_count(sections.len()),
                ..kinds[usize::from(suspect.is_printing())].describe(sections, place, suspect)
            };
            [&suspect.features[..], &of_file.values()].concat()
        },
    )
}

impl Suspect {
    pub fn is_printing(&self) -> bool {
        self.flow_ratio.is_some()
    }

    fn is_like(&self, other: &Self) -> bool {
        match self.flow_ratio.zip(other.flow_ratio) {
            Some((own, other)) => contrast(own, other).abs() < 0.02,
            None => contrast(self.length_mm, other.length_mm).abs() < 0.1,
        }
    }

    fn is_near(&self, other: &Self) -> bool {
        let [x_mm, y_mm] = [0, 1].map(|axis| self.position_mm[axis] - other.position_mm[axis]);
        x_mm.hypot(y_mm) < SAME_PLACE_MM
    }
}

/// A file's suspect travels, or its suspect printing runs.
struct Kind {
    /// For each section.
    best: Vec<f32>,
    /// The same, highest first.
    ranked: Vec<f32>,
}

impl Kind {
    fn of(sections: &[SectionSuspects], is_printing: bool) -> Self {
        let best_in = |section: &SectionSuspects| {
            best_of(section.suspects.iter().filter(|suspect| suspect.is_printing() == is_printing))
        };
        let best: Vec<f32> = sections.iter().map(best_in).collect();
        let mut ranked = best.clone();
        ranked.sort_by(|a, b| b.total_cmp(a));
        Self { best, ranked }
    }

    fn describe(&self, sections: &[SectionSuspects], place: usize, suspect: &Suspect) -> FileFeatures {
        let is_company =
            |other: &&Suspect| other.is_printing() == suspect.is_printing() && other.lines != suspect.lines;
        let in_section = sections[place].suspects.iter().filter(is_company);
        let nearby = (place.saturating_sub(NEARBY_SECTIONS)..sections.len().min(place + NEARBY_SECTIONS + 1))
            .filter(|&other| other != place);
        let in_nearby = nearby.clone().flat_map(|other| &sections[other].suspects).filter(is_company);
        let beside = [-1, 1].map(|step| {
            place.checked_add_signed(step).and_then(|other| self.best.get(other)).copied().unwrap_or(0.0)
        });
        let mut farther: Vec<f32> = nearby
            .filter(|other| other.abs_diff(place) > 1)
            .map(|other| self.best[other])
            .chain([0.0; 2])
            .collect();
        farther.sort_by(|a, b| b.total_cmp(a));
        let share_over = |score: f32| {
            let others =
                self.ranked.partition_point(|&best| best > score) as f32 - flag(self.best[place] > score);
            share_feature(others / sections.len() as f32)
        };
        let elsewhere = |rank: usize| {
            let is_after_own = self.ranked.get(rank).is_some_and(|&best| best <= self.best[place]);
            stretched(self.ranked.get(rank + usize::from(is_after_own)).copied().unwrap_or(0.0))
        };
        FileFeatures {
            company_in_section: stretched(best_of(in_section.clone())),
            log_suspects_in_section: log_count(in_section.count()),
            company_beside: stretched(beside[0].max(beside[1])),
            company_on_both_sides: stretched(beside[0].min(beside[1])),
            company_nearby: stretched(farther[0]),
            more_company_nearby: stretched(farther[1]),
            like_company: stretched(best_of(in_nearby.clone().filter(|other| other.is_like(suspect)))),
            company_in_place: stretched(best_of(in_nearby.filter(|other| other.is_near(suspect)))),
            slight_share: share_over(0.0),
            fair_share: share_over(0.5),
            strong_share: share_over(0.9),
            best_in_file: elsewhere(0),
            third_best_in_file: elsewhere(2),
            ..FileFeatures::default()
        }
    }
}

fn best_of<'a>(suspects: impl Iterator<Item = &'a Suspect>) -> f32 {
    suspects.map(|suspect| suspect.score).fold(0.0, f32::max)
}

/// A probability's log odds, scaled to about ±1.
fn stretched(score: f32) -> f32 {
    ((score + 0.005) / (1.005 - score)).ln() / 4.0
}
