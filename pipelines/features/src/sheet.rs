//! One section's toolpath, with all that is worked out once and then asked for by its neighbours too.

use std::ops::Range;

use glam::Vec2;

use crate::habits::Habits;
use crate::labels::Label;
use crate::raster::Raster;
use crate::runs::{Run, runs};
use crate::toolpath::Segment;

#[derive(Default)]
pub(crate) struct Sheet {
    pub raster: Raster,
    pub runs: Vec<Run>,
    pub habits: Habits,
    pub labels: Vec<Label>,
    pub z_mm: f32,
    pub thickness_mm: f32,
}

/// The printing run that comes before or after another run.
#[derive(Clone, Copy)]
pub(crate) struct Flank<'a> {
    pub run: &'a Run,
    /// Its move that is nearest to the other run.
    pub near: &'a Segment,
}

impl Sheet {
    pub fn clear(&mut self) {
        self.raster.clear();
        self.labels.clear();
    }

    /// Takes note of a label, unless no move has come since the last.
    pub fn add_label(&mut self, label: Label) {
        let moved_at = self.segments().last().map_or(0, |segment| segment.line);
        self.labels.pop_if(|last| last.line > moved_at);
        self.labels.push(label);
    }

    /// Call when the section's last move is in the raster.
    pub fn finish(&mut self, z_mm: f32, thickness_mm: f32) {
        dry_trickles(&mut self.raster.segments);
        self.runs = runs(self.segments());
        (self.z_mm, self.thickness_mm) = (z_mm, thickness_mm.max(0.01));
        self.habits = Habits::of(self);
    }

    pub fn segments(&self) -> &[Segment] {
        &self.raster.segments
    }

    pub fn ends(&self, run: &Run) -> [&Segment; 2] {
        [&self.segments()[run.segments.start], &self.segments()[run.segments.end - 1]]
    }

    /// Where the first of `runs` starts and the last ends.
    pub fn extent(&self, runs: &Range<usize>) -> [Vec2; 2] {
        [self.ends(&self.runs[runs.start])[0].from, self.ends(&self.runs[runs.end - 1])[1].end()]
    }

    /// The runs, grouped so that printing and travelling take turns.
    pub fn stretches(&self) -> Vec<Range<usize>> {
        let lengths = self.runs.chunk_by(|a, b| a.is_printing() == b.is_printing()).map(<[Run]>::len);
        lengths.scan(0, |end, length| Some(std::mem::replace(end, *end + length)..*end)).collect()
    }

    /// The last printing run before the run at `place`.
    pub fn flank_before(&self, place: usize) -> Option<Flank<'_>> {
        let run = self.runs[..place].iter().rfind(|run| run.is_printing())?;
        Some(Flank { run, near: self.ends(run)[1] })
    }

    /// The first printing run from the run at `place` on.
    pub fn flank_from(&self, place: usize) -> Option<Flank<'_>> {
        let run = self.runs[place..].iter().find(|run| run.is_printing())?;
        Some(Flank { run, near: self.ends(run)[0] })
    }

    /// Evenly spaced points on the run, each with the place of its segment.
    pub fn points_on(&self, run: &Run, count: usize) -> impl Iterator<Item = (usize, Vec2)> {
        let (mut place, mut passed_mm) = (run.segments.start, 0.0);
        (0..count).map(move |sample| {
            let distance_mm = run.length_mm * (sample as f32 + 0.5) / count as f32;
            loop {
                let segment = &self.segments()[place];
                let length_mm =
                    if segment.is_printing() == run.is_printing() { segment.length_mm } else { 0.0 };
                if passed_mm + length_mm > distance_mm || place + 1 == run.segments.end {
                    return (place, segment.at(distance_mm - passed_mm));
                }
                passed_mm += length_mm;
                place += 1;
            }
        })
    }
}

/// A move in mid-line that feeds next to nothing leaves the same gap as one that feeds nothing.
fn dry_trickles(segments: &mut [Segment]) {
    const TRICKLE: f32 = 0.1;
    for place in 1..segments.len().saturating_sub(1) {
        if segments[place].flow < TRICKLE * segments[place - 1].flow.min(segments[place + 1].flow) {
            segments[place].flow = 0.0;
        }
    }
}
