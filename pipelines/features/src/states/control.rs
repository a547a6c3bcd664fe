//! The three settings that a file sets by command, and how each is sampled layer by layer.

use std::collections::{BTreeMap, BTreeSet};

use layerguard_gcode::{Layer, Setting, Settings};

use super::place::Levels;
use super::series::{Sample, Series};

/// No profile takes longer than this to start the fan, or then to bring it up to speed.
const LONGEST_RAMP: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Control {
    Nozzle,
    Bed,
    Fan,
}

/// A heater that the file has not set reads as off.
pub(crate) fn celsius(heater: Option<Setting>) -> f32 {
    heater.map_or(0.0, |set| set.value)
}

impl Control {
    pub fn value(self, settings: &Settings) -> f32 {
        match self {
            Self::Nozzle => celsius(settings.nozzle_c),
            Self::Bed => celsius(settings.bed_c),
            Self::Fan => settings.fan_percent.value,
        }
    }

    /// The course of this setting under each tool. Tools that agree where they share a layer have one course, under
    /// `None`; otherwise each may hold another material.
    pub fn courses(self, layers: &[Layer], levels: &Levels) -> BTreeMap<Option<u8>, Series> {
        let tools =
            |layer: &Layer| layer.states.iter().map(|state| state.settings.tool).collect::<BTreeSet<u8>>();
        let agreements: Vec<bool> = (layers.iter().skip(1).map(|layer| (layer, tools(layer))))
            .filter(|(_, tools)| tools.len() > 1)
            .map(|(layer, tools)| {
                let mains: Vec<_> =
                    tools.iter().map(|&tool| self.main(&self.shares(layer, Some(tool)))).collect();
                mains.iter().all(|main| *main == mains[0])
            })
            .collect();
        let used: BTreeSet<u8> = layers.iter().flat_map(tools).collect();
        let is_shared =
            used.len() == 1 || 2 * agreements.iter().filter(|&&agree| agree).count() > agreements.len();
        let keys: Vec<Option<u8>> = if is_shared { vec![None] } else { used.into_iter().map(Some).collect() };
        keys.into_iter().map(|tool| (tool, self.series(layers, levels, tool))).collect()
    }

    /// The course of this setting under `tool`, which the file uses, or under all tools.
    pub fn series(self, layers: &[Layer], levels: &Levels, tool: Option<u8>) -> Series {
        let sample = |(place, layer): (usize, &Layer)| {
            let all = self.shares(layer, tool);
            let level = levels.of(place);
            let is_starting = level <= levels.raft_layers;
            Some(Sample { layer: place, level, is_starting, main: self.main(&all)?, all })
        };
        let mut samples: Vec<Sample> = layers.iter().enumerate().filter_map(sample).collect();
        if self == Self::Fan {
            mark_ramps(&mut samples);
        }
        Series::new(samples)
    }

    fn shares(self, layer: &Layer, tool: Option<u8>) -> Vec<(f32, f32)> {
        let states = layer.states.iter().filter(|state| tool.is_none_or(|tool| tool == state.settings.tool));
        let mut lengths: Vec<(f32, f32)> =
            states.map(|state| (self.value(&state.settings), state.printed_mm)).collect();
        lengths.sort_by(|a, b| a.0.total_cmp(&b.0));
        let total = |lengths: &[(f32, f32)]| lengths.iter().map(|(_, mm)| mm).sum::<f32>();
        let layer_mm = total(&lengths);
        lengths.chunk_by(|a, b| a.0 == b.0).map(|same| (same[0].0, total(same) / layer_mm)).collect()
    }

    /// The value that stands for a layer.
    fn main(self, shares: &[(f32, f32)]) -> Option<f32> {
        let largest = shares.iter().map(|&(_, share)| share).reduce(f32::max)?;
        let first_with = |enough: f32| move |&&(_, share): &&(f32, f32)| share >= enough * largest;
        let main = match self {
            // Bridges and overhangs raise the fan, and can be most of a layer.
            Self::Fan => shares.iter().find(first_with(0.1)),
            // A nozzle that is about to be parked cools while it still prints.
            Self::Nozzle => shares.iter().rfind(first_with(0.5)),
            Self::Bed => shares.iter().find(first_with(1.0)),
        };
        main.map(|&(value, _)| value)
    }
}

/// Marks the layers in which the fan is still off, or still rising, since the object left the bed.
fn mark_ramps(samples: &mut [Sample]) {
    for place in 0..samples.len() {
        let sample = &samples[place];
        let may_ramp = place == 0 || samples[place - 1].is_starting;
        // Supports at heights of their own repeat a step of the ramp.
        let mut next = samples[place + 1..].iter().take(2).map(|next| next.main);
        let rises = next.find(|&next| next != sample.main).is_some_and(|next| next > sample.main + 2.0);
        let is_late_start = sample.main == 0.0
            && samples[place..]
                .iter()
                .take(LONGEST_RAMP)
                .any(|later| later.main > 0.0 && later.level <= LONGEST_RAMP);
        samples[place].is_starting =
            sample.level == 0 || (may_ramp && sample.level < LONGEST_RAMP && (rises || is_late_start));
    }
}
