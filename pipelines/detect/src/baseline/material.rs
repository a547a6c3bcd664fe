//! The temperatures, cooling and flow factor that go together in approved prints.

use layerguard_gcode::{Index, Phase, Setting, Settings, State, canonical};
use serde::{Deserialize, Serialize};

use super::pattern::{heater_of, name, parameters};
use super::setting::{Departure, Process, Tolerance, by_weight, excess, first_layer};
use crate::Class;

/// Profiles have reached their temperatures and their fan speed this many layers up.
const SETTLING_LAYERS: usize = 4;
/// A tool that prints less than this share only purges or marks.
const MIN_TOOL_SHARE: f64 = 0.02;

/// A key that is left out is not checked. A temperature of 0 is off, or is not in the file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Material {
    nozzle_c: Option<f64>,
    first_layer_nozzle_c: Option<f64>,
    bed_c: Option<f64>,
    first_layer_bed_c: Option<f64>,
    fan_percent: Option<f64>,
    flow_factor_percent: Option<f64>,
}

/// What one tool prints under, in the order of [`Material`]'s keys.
pub(super) struct UsedMaterial([Reading; 6]);

#[derive(Clone, Copy)]
struct Reading {
    value: f64,
    /// The values that hold along all but the outermost twentieths of the printed length.
    range: [f64; 2],
    layer: usize,
    line: Option<u64>,
}

const HEATERS: [Class; 2] = [Class::NozzleTemp, Class::BedTemp];
/// The class, name and unit of each key.
const KEYS: [(Class, &str, &str); 6] = [
    (Class::NozzleTemp, "nozzle", " °C"),
    (Class::NozzleTemp, "first layer's nozzle", " °C"),
    (Class::BedTemp, "bed", " °C"),
    (Class::BedTemp, "first layer's bed", " °C"),
    (Class::FanSpeed, "fan", "%"),
    (Class::FilamentSpeed, "flow factor", "%"),
];

impl Material {
    /// One for each tool that prints.
    pub fn measure(index: &Index) -> Vec<UsedMaterial> {
        let first = first_layer(index);
        let layers = || index.layers.iter().enumerate().skip(first);
        let states =
            || layers().flat_map(|(place, layer)| layer.states.iter().map(move |state| (place, state)));
        let tools = by_weight(states().map(|(_, state)| (i64::from(state.settings.tool), state.printed_mm)));
        let printed_mm: f64 = tools.iter().map(|(_, mm)| mm).sum();

        let [by_macro_nozzle, by_macro_bed] = HEATERS.map(|heater| set_by_macro(index, heater));
        let factor_lines =
            index.commands.iter().filter(|command| command.name == "M221").flat_map(|command| &command.lines);
        let settled_line = *index.layers[(first + SETTLING_LAYERS).min(index.layers.len() - 1)].lines.end();
        let factor_line = factor_lines.copied().filter(|&line| line <= settled_line).max().unwrap_or(0);
        let measure = |tool: i64| {
            let own: Vec<_> = states().filter(|(_, state)| i64::from(state.settings.tool) == tool).collect();
            let (lowest, highest) = (own[0].0, own[own.len() - 1].0);
            let settled =
                &own[own.partition_point(|(layer, _)| *layer < highest.min(first + SETTLING_LAYERS))..];
            // A tool that starts higher up has no first layer of its own.
            let initial = if lowest == first {
                &own[..own.partition_point(|(layer, _)| *layer == first)]
            } else {
                settled
            };
            let factor = |layer: usize| 100.0 * index.layers[layer].laid_mm / index.layers[layer].filament_mm;
            UsedMaterial([
                median(&own, settled, |_, settings| settings.nozzle_c.or(by_macro_nozzle)),
                median(&own, initial, |_, settings| settings.nozzle_c.or(by_macro_nozzle)),
                median(&own, settled, |_, settings| settings.bed_c.or(by_macro_bed)),
                median(&own, initial, |_, settings| settings.bed_c.or(by_macro_bed)),
                median(&own, settled, |_, settings| Some(settings.fan_percent)),
                median(&own, settled, |layer, _| Some(Setting { value: factor(layer), line: factor_line })),
            ])
        };
        tools
            .iter()
            .filter(|(_, mm)| *mm >= MIN_TOOL_SHARE * printed_mm)
            .map(|&(tool, _)| measure(tool))
            .collect()
    }

    pub fn is_fanless(&self) -> bool {
        self.fan_percent == Some(0.0)
    }

    fn values(&self) -> [Option<f64>; 6] {
        let Self {
            nozzle_c,
            first_layer_nozzle_c,
            bed_c,
            first_layer_bed_c,
            fan_percent,
            flow_factor_percent,
        } = *self;
        [nozzle_c, first_layer_nozzle_c, bed_c, first_layer_bed_c, fan_percent, flow_factor_percent]
    }
}

impl UsedMaterial {
    pub fn is_printed_at(&self, heater: Class, celsius: f64) -> bool {
        KEYS.iter().zip(self.0).any(|(key, reading)| key.0 == heater && reading.value == celsius.round())
    }
}

impl Process for Material {
    type Used = UsedMaterial;

    fn of(used: &UsedMaterial) -> Self {
        let [nozzle_c, first_layer_nozzle_c, bed_c, first_layer_bed_c, fan_percent, flow_factor_percent] =
            used.0.map(|reading| Some(reading.value));
        Self { nozzle_c, first_layer_nozzle_c, bed_c, first_layer_bed_c, fan_percent, flow_factor_percent }
    }

    fn departures(&self, used: &UsedMaterial, tolerance: &Tolerance) -> Vec<Departure> {
        let departure = |((key, known), reading): ((usize, Option<f64>), Reading)| {
            let (class, known) = (KEYS[key].0, known?);
            // Slicers vary the fan with each layer's time, so a part may use the approved speed only in places.
            let value = if class == Class::FanSpeed {
                known.clamp(reading.range[0], reading.range[1])
            } else {
                reading.value
            };
            let tolerance = match class {
                // A fan that is off is not near one that is slow.
                Class::FanSpeed if known.min(value) == 0.0 => 0.0,
                Class::FanSpeed => tolerance.fan_percent,
                Class::FilamentSpeed => tolerance.flow_percent,
                _ => tolerance.temperature_c,
            };
            let size = excess(known, value, tolerance)?;
            let (expected, found) = (
                format!("the {} {}", KEYS[key].1, spell(key, known)),
                format!("it {}", spell(key, reading.value)),
            );
            Some(Departure { class, layer: reading.layer, line: reading.line, expected, found, size })
        };
        self.values().into_iter().enumerate().zip(used.0).filter_map(departure).collect()
    }

    fn describe(&self) -> String {
        let values = self.values();
        let is_worth_saying = |&(key, value): &(usize, f64)| match key {
            1 | 3 => values[key - 1] != Some(value),
            5 => value != 100.0,
            _ => true,
        };
        let given = values.into_iter().enumerate().filter_map(|(key, value)| Some((key, value?)));
        let parts = given
            .filter(is_worth_saying)
            .map(|(key, value)| format!("{} {}", KEYS[key].1, spell(key, value)));
        parts.collect::<Vec<_>>().join(", ")
    }
}

/// The temperature that a start macro is given, as in `PRINT_START BED=60`.
fn set_by_macro(index: &Index, heater: Class) -> Option<Setting> {
    let in_start_code =
        index.commands.iter().take_while(|command| index.phase_at(command.lines[0]) == Phase::Start);
    let given = in_start_code.filter_map(|command| {
        let text = canonical(command.text.as_bytes());
        let mut values = parameters(&text)
            .filter(|(key, _)| heater_of(name(&text), key) == Some(heater) && key.ends_with('='));
        let value = values
            .find_map(|(_, value)| value.parse().ok().filter(|celsius| (1.0..1000.0).contains(celsius)))?;
        Some(Setting { value, line: command.lines[0] })
    });
    given.last()
}

fn spell(key: usize, value: f64) -> String {
    match KEYS[key] {
        (Class::NozzleTemp | Class::BedTemp, ..) if value == 0.0 => "off or not set".to_owned(),
        (.., unit) => format!("at {value}{unit}"),
    }
}

/// The whole number under which the middle of `states`' length is printed, and the first of `all` that has it.
fn median(
    all: &[(usize, &State)],
    states: &[(usize, &State)],
    read: impl Fn(usize, &Settings) -> Option<Setting>,
) -> Reading {
    let setting = |&(layer, state): &(usize, &State)| read(layer, &state.settings).unwrap_or_default();
    let whole = |state| setting(state).value.round() as i64;
    let mut weights = by_weight(states.iter().map(|state| (whole(state), state.1.printed_mm)));
    weights.sort_by_key(|&(value, _)| value);
    let total_mm: f64 = weights.iter().map(|(_, mm)| mm).sum();
    let [low, middle, high] = [0.05, 0.5, 0.95].map(|share| {
        let mut ahead_mm = share * total_mm;
        let is_reached = |(_, mm): &&(i64, f64)| {
            ahead_mm -= mm;
            ahead_mm <= 0.0
        };
        weights.iter().find(is_reached).unwrap_or(&weights[weights.len() - 1]).0
    });
    let first = all.iter().find(|&state| whole(state) == middle).expect("the median is one of the values");
    let line = Some(setting(first).line).filter(|&line| line > 0);
    Reading { value: middle as f64, range: [low as f64, high as f64], layer: first.0, line }
}
