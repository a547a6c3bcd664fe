//! What a file says that it will do: the temperatures that its start code waits for, and the settings that its
//! slicer lists in comments.
//!
//! Whoever edits a file can edit these too, so they may raise suspicion and never clear it.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use crate::stated_filament::StatedFilament;
use crate::{Code, Command, Error, Snapshot};

/// Slicers list their settings at one end of the file or the other.
const SEARCHED_BYTES: u64 = 96 << 10;
const MAX_START_LINES: u64 = 20_000;
const MAX_VALUES: usize = 128;
/// A nozzle is held below this to probe or wipe, and a bed is never set above it.
const LOWEST_PRINTING_C: f32 = 176.0;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Intent {
    /// The last printing temperatures that the start code waits for.
    pub awaited_nozzle_c: Option<f32>,
    pub awaited_bed_c: Option<f32>,
    /// Every value that is listed, for any tool, layer or plate. Only numbers are kept: comments can hold secrets.
    pub nozzle_c: Vec<f32>,
    pub bed_c: Vec<f32>,
    pub layer_mm: Vec<f32>,
    pub filament_mm: Option<f64>,
    pub cooling: StatedCooling,
}

/// How Slic3r and its heirs say that they set the fan. Each list has the distinct values of all filaments.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StatedCooling {
    pub least_percent: Vec<f32>,
    pub most_percent: Vec<f32>,
    /// Quicker layers than this get the most fan.
    pub quick_s: Vec<f32>,
    /// Slower layers than this get the least, or none.
    pub slow_s: Vec<f32>,
    /// 1 if slow layers get the least fan, and 0 if they get none.
    pub always_on: Vec<f32>,
    /// The layers that the fan stays off for, and that it takes to reach its speed.
    pub ramp_layers: Vec<f32>,
}

impl Intent {
    /// The start code ends before `first_layer_line`.
    pub(crate) fn read(snapshot: &Snapshot, first_layer_line: u64) -> Result<Self, Error> {
        let mut intent = Self::default();
        snapshot.lines_from(0, 1, |line| {
            if line.number >= first_layer_line.min(MAX_START_LINES) {
                return ControlFlow::Break(());
            }
            intent.note_wait(&Command::parse(line.text));
            ControlFlow::Continue(())
        })?;
        let tail_start =
            snapshot.size().saturating_sub(SEARCHED_BYTES).max(SEARCHED_BYTES.min(snapshot.size()));
        let mut filament = StatedFilament::default();
        for start in [0, tail_start] {
            let text = snapshot.read(start, SEARCHED_BYTES)?;
            for comment in memchr::memmem::find_iter(&text, "\n;") {
                let rest = &text[comment + 2..];
                // A line that the block cuts short could give half a number.
                if let Some(end) = memchr::memchr(b'\n', rest) {
                    intent.note_setting(&rest[..end]);
                    filament.note(&rest[..end]);
                }
            }
        }
        Ok(Self { filament_mm: filament.total_mm(), ..intent })
    }

    fn note_wait(&mut self, command: &Command) {
        let celsius = || command.value(b'S').or(command.value(b'R')).map(|value| value as f32);
        match command.code {
            Code::M(109) => self.awaited_nozzle_c = celsius().filter(|&celsius| celsius >= LOWEST_PRINTING_C),
            Code::M(190) => self.awaited_bed_c = celsius().filter(|&celsius| celsius > 0.0),
            _ => {}
        }
    }

    fn note_setting(&mut self, comment: &[u8]) {
        let Some(split) = memchr::memchr3(b'=', b':', b',', comment) else { return };
        let values = comment[split + 1..].split(|&byte| byte == b',').take(MAX_VALUES).filter_map(|text| {
            str::from_utf8(text)
                .ok()?
                .trim_matches([' ', '\t', '\r', '[', ']'])
                .parse()
                .ok()
                .filter(|value: &f32| value.is_finite() && *value >= 0.0)
        });
        let key = comment[..split].trim_ascii();
        let list = match key {
            b"temperature"
            | b"first_layer_temperature"
            | b"nozzle_temperature"
            | b"nozzle_temperature_initial_layer"
            | b"temperature_C"
            | b"first_layer_C" => &mut self.nozzle_c,
            b"bed_temperature" | b"first_layer_bed_temperature" | b"bed_C" => &mut self.bed_c,
            _ if key.ends_with(b"_plate_temp") || key.ends_with(b"_plate_temp_initial_layer") => {
                &mut self.bed_c
            }
            b"layer_height" | b"Layer height" | b"layerHeight" | b"layerThickness" => &mut self.layer_mm,
            b"min_fan_speed" | b"fan_min_speed" | b"default_fan_speed" => &mut self.cooling.least_percent,
            b"max_fan_speed" | b"fan_max_speed" => &mut self.cooling.most_percent,
            b"slowdown_below_layer_time" | b"slow_down_layer_time" => &mut self.cooling.quick_s,
            b"fan_below_layer_time" | b"fan_cooling_layer_time" => &mut self.cooling.slow_s,
            b"fan_always_on" | b"reduce_fan_stop_start_freq" => &mut self.cooling.always_on,
            b"disable_fan_first_layers" | b"close_fan_the_first_x_layers" | b"full_fan_speed_layer" => {
                &mut self.cooling.ramp_layers
            }
            // Creality Print lists pairs of flow and temperature.
            b"material_flow_temp_graph" => {
                return add(&mut self.nozzle_c, values.filter(|&celsius| celsius >= LOWEST_PRINTING_C));
            }
            // Simplify3D lists all heaters together.
            b"temperatureSetpointTemperatures" => {
                let (nozzles, beds): (Vec<f32>, Vec<f32>) =
                    values.partition(|&celsius| celsius >= LOWEST_PRINTING_C);
                add(&mut self.nozzle_c, nozzles);
                return add(&mut self.bed_c, beds);
            }
            _ => return,
        };
        add(list, values);
    }
}

fn add(list: &mut Vec<f32>, values: impl IntoIterator<Item = f32>) {
    for value in values {
        if list.len() < MAX_VALUES && !list.contains(&value) {
            list.push(value);
        }
    }
}
