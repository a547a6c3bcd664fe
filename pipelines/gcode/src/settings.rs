//! Heaters, fans, tools and flow factors, and which of them apply to the tool in use.

use std::f64::consts::FRAC_PI_4;

use serde::{Deserialize, Serialize};

/// Higher numbers, such as Bambu's `T255` and `T1000`, are not tools.
pub(crate) const TOOLS: usize = 32;
const FANS: usize = 2;

/// A value and the line that gave it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    pub value: f32,
    pub line: u64,
}

/// What the tool in use prints under.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub tool: u8,
    /// `None` while the file has set no temperature.
    pub nozzle_c: Option<Setting>,
    pub bed_c: Option<Setting>,
    pub fan_percent: Setting,
}

impl Settings {
    /// Whether the values are the same, whichever lines gave them.
    pub fn has_values_of(&self, other: &Self) -> bool {
        let values = |settings: &Self| {
            let temperatures = [settings.nozzle_c, settings.bed_c].map(|heater| heater.map(|set| set.value));
            (settings.tool, temperatures, settings.fan_percent.value)
        };
        values(self) == values(other)
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Tool {
    nozzle_c: Option<Setting>,
    flow_factor: f32,
    /// From a change to the steps for each millimetre, or to a mix that does not add up to 1.
    drive_factor: f32,
    /// The filament's cross-section, once `M200` has named a diameter.
    area_mm2: Option<f32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Controls {
    tools: [Tool; TOOLS],
    active: usize,
    /// Until a heater other than the first is named, all tools share one, as on filament changers.
    has_several_heaters: bool,
    /// The temperature of a tool that is in use, yet switched off or to standby.
    idle_nozzle_c: Option<Setting>,
    volumetric: bool,
    bed_c: Option<Setting>,
    fans: [Option<Setting>; FANS],
    /// Rises with every change, so that a reader can skip comparing [`Settings`] on each move.
    pub revision: u64,
}

impl Controls {
    /// With a diameter, E is a volume from the start.
    pub fn new(volumetric_diameter_mm: Option<f32>) -> Self {
        let area_mm2 = volumetric_diameter_mm.map(|diameter| area_mm2(diameter.into()));
        Self {
            tools: [Tool { nozzle_c: None, flow_factor: 1.0, drive_factor: 1.0, area_mm2 }; TOOLS],
            active: 0,
            has_several_heaters: false,
            idle_nozzle_c: None,
            volumetric: area_mm2.is_some(),
            bed_c: None,
            fans: [None; FANS],
            revision: 0,
        }
    }

    pub fn settings(&self) -> Settings {
        let own_fan = self.fans.get(self.active).copied().flatten();
        let fan = own_fan.or(self.fans.into_iter().flatten().next());
        Settings {
            tool: self.active as u8,
            nozzle_c: self.idle_nozzle_c.or(self.tools[self.active].nozzle_c),
            bed_c: self.bed_c,
            fan_percent: fan.unwrap_or_default(),
        }
    }

    /// All that scales the filament of the tool in use.
    #[inline]
    pub fn flow_factor(&self) -> f32 {
        self.tools[self.active].flow_factor * self.tools[self.active].drive_factor
    }

    /// The part of [`Self::flow_factor`] that `M221` sets.
    pub fn override_factor(&self) -> f32 {
        self.tools[self.active].flow_factor
    }

    #[inline]
    pub fn tool(&self) -> usize {
        self.active
    }

    /// Whether fan 1 is something other than the fan that cools this tool's lines.
    pub fn has_second_fan(&self) -> bool {
        self.has_several_heaters || self.active > 0 || self.fans[1].is_some()
    }

    /// The length of filament that `e` units of the E axis feed.
    #[inline]
    pub fn filament_mm(&self, e: f64) -> f64 {
        match self.tools[self.active].area_mm2 {
            Some(area_mm2) if self.volumetric => e / f64::from(area_mm2),
            _ => e,
        }
    }

    /// Returns whether the tool changed.
    pub fn select_tool(&mut self, tool: usize) -> bool {
        let changes = tool < TOOLS && tool != self.active;
        if changes {
            (self.active, self.idle_nozzle_c) = (tool, None);
            self.revision += 1;
        }
        changes
    }

    pub fn set_nozzle(&mut self, tool: Option<usize>, celsius: Setting) {
        self.has_several_heaters |= tool.is_some_and(|tool| (1..TOOLS).contains(&tool));
        if self.has_several_heaters || tool.is_some_and(|tool| tool >= TOOLS) {
            self.tool_mut(tool).into_iter().for_each(|tool| tool.nozzle_c = Some(celsius));
        } else {
            self.tools.iter_mut().for_each(|tool| tool.nozzle_c = Some(celsius));
        }
        self.revision += 1;
    }

    pub fn set_idle_nozzle(&mut self, celsius: Option<Setting>) {
        self.idle_nozzle_c = celsius;
        self.revision += 1;
    }

    pub fn turn_off_heaters(&mut self, line: u64) {
        let off = Setting { value: 0.0, line };
        self.tools.iter_mut().for_each(|tool| tool.nozzle_c = Some(off));
        self.set_bed(off);
    }

    /// Start code may set a heater off or to standby, and then leave the heating to a macro.
    pub fn forget_idle_heaters(&mut self) {
        const STANDBY_C: f32 = 175.0;
        self.tools
            .iter_mut()
            .for_each(|tool| tool.nozzle_c = tool.nozzle_c.filter(|set| set.value > STANDBY_C));
        (self.idle_nozzle_c, self.bed_c) = (None, self.bed_c.filter(|set| set.value > 0.0));
        self.revision += 1;
    }

    pub fn set_bed(&mut self, celsius: Setting) {
        self.bed_c = Some(celsius);
        self.revision += 1;
    }

    /// Fans after the first two cool the chamber or the electronics.
    pub fn set_fan(&mut self, fan: Option<usize>, percent: Setting) {
        let own_fan = if self.fans.get(self.active).is_some_and(Option::is_some) { self.active } else { 0 };
        if let Some(fan) = self.fans.get_mut(fan.unwrap_or(own_fan)) {
            *fan = Some(percent);
            self.revision += 1;
        }
    }

    pub fn set_flow_factor(&mut self, tool: Option<usize>, factor: f32) {
        if let Some(tool) = self.tool_mut(tool) {
            tool.flow_factor = factor.max(0.0);
        }
    }

    pub fn set_drive_factor(&mut self, tool: Option<usize>, factor: f32) {
        const MAX_FACTOR: f32 = 1e4;
        if let Some(tool) = self.tool_mut(tool) {
            tool.drive_factor = factor.clamp(0.0, MAX_FACTOR);
        }
    }

    pub fn set_volumetric(&mut self, tool: Option<usize>, diameter_mm: Option<f64>, enabled: Option<bool>) {
        const MIN_DIAMETER_MM: f64 = 0.01;
        let usable_mm = diameter_mm.filter(|&diameter| diameter >= MIN_DIAMETER_MM);
        if let (Some(diameter), Some(tool)) = (usable_mm, self.tool_mut(tool)) {
            tool.area_mm2 = Some(area_mm2(diameter));
        }
        self.volumetric = enabled.or(diameter_mm.map(|_| usable_mm.is_some())).unwrap_or(self.volumetric);
    }

    fn tool_mut(&mut self, tool: Option<usize>) -> Option<&mut Tool> {
        self.tools.get_mut(tool.unwrap_or(self.active))
    }
}

fn area_mm2(diameter_mm: f64) -> f32 {
    (FRAC_PI_4 * diameter_mm * diameter_mm) as f32
}
