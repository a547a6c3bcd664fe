//! A sensor's readings at the uneven times that a phone delivers them.

use glam::Vec4;

use super::columns::Column;
use super::table::Table;
use super::{Fault, check_duration};

const MOST_READINGS: usize = 40_000_000;
const LONGEST_GAP_S: f64 = 1.0;

/// Up to four values at each of some rising times.
pub struct Series {
    pub times_s: Vec<f64>,
    pub values: Vec<Vec4>,
}

impl Series {
    pub fn read(table: Table, columns: Vec<Column>) -> Result<Self, Fault> {
        let stated_unit_s = table.time.scale;
        let columns = [vec![table.time.clone()], columns].concat();
        let (mut times, mut values) = (Vec::<f64>::new(), Vec::new());
        table.rows(&columns, |line, row| {
            match times.last() {
                Some(&last) if row[0] == last => return Ok(()),
                Some(&last) if row[0] < last => return Err(Fault::Backwards { line }),
                _ if times.len() == MOST_READINGS => return Err(Fault::TooLong("40 million readings")),
                _ => {}
            }
            let mut value = Vec4::ZERO;
            for (part, (cell, column)) in row.iter().zip(&columns).skip(1).enumerate() {
                value[part] = (cell * column.scale.unwrap_or(1.0)) as f32;
            }
            times.push(row[0]);
            values.push(value);
            Ok(())
        })?;
        if times.len() < 2 {
            return Err(Fault::NoReadings);
        }

        let unit_s = stated_unit_s.unwrap_or_else(|| likely_unit_s(&times));
        times.iter_mut().for_each(|time| *time *= unit_s);
        Ok(Self { times_s: times, values })
    }

    pub fn start_s(&self) -> f64 {
        self.times_s[0]
    }

    pub fn end_s(&self) -> f64 {
        self.times_s[self.times_s.len() - 1]
    }

    pub fn mean_rate_hz(&self) -> f64 {
        (self.times_s.len() - 1) as f64 / (self.end_s() - self.start_s())
    }

    /// Refuses readings that are too few, or that stop for a while.
    pub fn check_continuous(&self) -> Result<(), Fault> {
        let longest_s = LONGEST_GAP_S.max(5.0 * median_step(&self.times_s));
        if let Some([before, after]) = self.times_s.array_windows().find(|[a, b]| b - a > longest_s) {
            return Err(Fault::Gap { at_s: before - self.start_s(), length_s: after - before });
        }
        check_duration(self.end_s() - self.start_s())
    }

    /// The readings on each side of a time, and how far it lies from the first to the second.
    pub fn around(&self, time_s: f64) -> (Vec4, Vec4, f32) {
        let after = self.times_s.partition_point(|&time| time < time_s).clamp(1, self.times_s.len() - 1);
        let share = (time_s - self.times_s[after - 1]) / (self.times_s[after] - self.times_s[after - 1]);
        (self.values[after - 1], self.values[after], share.clamp(0.0, 1.0) as f32)
    }
}

/// Units are a thousand apart, so only one of them gives a rate that a phone's sensor has.
fn likely_unit_s(times: &[f64]) -> f64 {
    let step = median_step(times);
    [1.0, 1e-3, 1e-6].into_iter().find(|unit_s| step * unit_s < 0.9).unwrap_or(1e-9)
}

fn median_step(times: &[f64]) -> f64 {
    let mut steps: Vec<f64> = times.array_windows().map(|[before, after]| after - before).collect();
    let middle = steps.len() / 2;
    *steps.select_nth_unstable_by(middle, f64::total_cmp).1
}
