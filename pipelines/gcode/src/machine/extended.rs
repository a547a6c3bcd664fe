//! Commands with a name or a dot: Klipper's own, makers' subcodes, and macros.

use std::hash::{DefaultHasher, Hash, Hasher};

use glam::DVec3;
use serde::{Deserialize, Serialize};

use super::modes::Modes;
use super::{Machine, Quantity};
use crate::{Code, Command, Doubt, Firmware};

const MAX_SAVED_STATES: usize = 16;
const LONGEST_NAME: usize = 32;
/// Klipper's extra fans are named by their owner. These words name one that does not cool the part.
const OTHER_FANS: [&str; 17] = [
    "AUX",
    "BED",
    "BOARD",
    "BOX",
    "CASE",
    "CHAMBER",
    "CONTROLLER",
    "ELECTRONIC",
    "EXHAUST",
    "FAN1",
    "FAN2",
    "FAN3",
    "FILTER",
    "HEATBREAK",
    "HOTEND",
    "NEVERMORE",
    "SIDE",
];

/// What `SAVE_GCODE_STATE` keeps.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct SavedState {
    name_hash: u64,
    relative_xyz: bool,
    modes: Modes,
    e: f64,
    feed_mm_min: f64,
    speed_factor: f64,
    flow_factor: f32,
    origin: DVec3,
    trim: DVec3,
}

type Handler = fn(&mut Machine, &Command) -> Result<(), Doubt>;

impl Machine {
    pub(super) fn run_named(&mut self, name: &[u8], command: &Command) -> Result<(), Doubt> {
        if command.is_numbered() {
            return self.run_subcode(name, command);
        }
        let mut buffer = [0; LONGEST_NAME];
        let upper_case = buffer.get_mut(..name.len()).map(|upper| {
            upper.copy_from_slice(name);
            upper.make_ascii_uppercase();
            &*upper
        });
        let handler: Handler = match upper_case.unwrap_or_default() {
            b"SET_HEATER_TEMPERATURE" => Self::set_heater,
            b"TURN_OFF_HEATERS" => Self::turn_off_heaters,
            b"SET_FAN_SPEED" => Self::set_named_fan,
            b"SET_PIN" => Self::set_fan_pin,
            b"SET_GCODE_OFFSET" => Self::set_gcode_offset,
            b"SET_KINEMATIC_POSITION" => Self::set_kinematic_position,
            b"SET_RETRACTION" => Self::set_named_retraction,
            b"SET_EXTRUDER_ROTATION_DISTANCE" => Self::set_rotation_distance,
            b"ACTIVATE_EXTRUDER" => Self::activate_extruder,
            b"SAVE_GCODE_STATE" => Self::save_state,
            b"RESTORE_GCODE_STATE" => Self::restore_state,
            b"SET_VELOCITY_LIMIT"
            | b"SET_PRESSURE_ADVANCE"
            | b"EXCLUDE_OBJECT_START"
            | b"EXCLUDE_OBJECT_END" => {
                self.has_run_macro = true;
                return Ok(());
            }
            b"T-1" => return Ok(()),
            _ => {
                self.call_macro();
                // An end macro can park the head anywhere.
                if command.winds_down() {
                    self.lose_position();
                }
                return Ok(());
            }
        };
        if !self.dialect.may_be(&[Firmware::Klipper]) {
            return Err(Doubt::Foreign);
        }
        let outcome = handler(self, command);
        // Klipper strips quotes and escapes as a shell does, so they could disguise a parameter.
        if command.text().iter().any(|byte| b"\\\"'".contains(byte)) { Err(Doubt::BadValue) } else { outcome }
    }

    fn run_subcode(&mut self, name: &[u8], command: &Command) -> Result<(), Doubt> {
        match (command.base_code(), name.rsplit(|&byte| byte == b'.').next().unwrap_or_default()) {
            // Prusa's XL heats the next tool ahead of time.
            (Code::M(104), _) if command.has(b'S') => return self.set_temperature(command),
            (Code::G(29), b"1") => {
                if let Some(mm) = command.value(b'Z') {
                    self.offsets.probe.set(2, mm, self.is_building);
                }
            }
            (Code::G(92), b"1") => self.position += std::mem::take(&mut self.offsets.origin),
            (Code::G(92), _) => return self.set_position(command),
            _ => {}
        }
        Ok(())
    }

    fn set_heater(&mut self, command: &Command) -> Result<(), Doubt> {
        let celsius = self.setting(command.numeric_parameter("TARGET")?.unwrap_or(0.0));
        let heater = command.parameter("HEATER").unwrap_or_default();
        if heater.eq_ignore_ascii_case(b"heater_bed") {
            self.controls.set_bed(celsius);
            self.note_source(Quantity::Bed, false)
        } else if let Some(tool) = extruder_number(heater) {
            self.controls.set_nozzle(Some(tool), celsius);
            self.note_source(Quantity::Nozzle, false)
        } else {
            Ok(())
        }
    }

    fn turn_off_heaters(&mut self, _: &Command) -> Result<(), Doubt> {
        self.controls.turn_off_heaters(self.line);
        Ok(())
    }

    fn set_named_fan(&mut self, command: &Command) -> Result<(), Doubt> {
        let name = String::from_utf8_lossy(command.parameter("FAN").unwrap_or_default()).to_ascii_uppercase();
        let share = command.numeric_parameter("SPEED")?.unwrap_or(0.0);
        if OTHER_FANS.iter().any(|word| name.contains(word)) { Ok(()) } else { self.set_part_fan(share) }
    }

    /// Creality and Qidi drive the part fan as a pin, from 0 to 255.
    fn set_fan_pin(&mut self, command: &Command) -> Result<(), Doubt> {
        if command.parameter("PIN") != Some(b"fan0") {
            return Ok(());
        }
        self.set_part_fan(command.numeric_parameter("VALUE")?.unwrap_or(0.0) / 255.0)
    }

    fn set_part_fan(&mut self, share: f64) -> Result<(), Doubt> {
        self.controls.set_fan(None, self.setting(100.0 * share.clamp(0.0, 1.0)));
        self.note_source(Quantity::Fan, false)
    }

    fn set_gcode_offset(&mut self, command: &Command) -> Result<(), Doubt> {
        for (axis, [set, adjust]) in
            [["X", "X_ADJUST"], ["Y", "Y_ADJUST"], ["Z", "Z_ADJUST"]].iter().enumerate()
        {
            let adjusted = self.offsets.trim[axis] + command.numeric_parameter(adjust)?.unwrap_or(0.0);
            self.offsets.trim[axis] = command.numeric_parameter(set)?.unwrap_or(adjusted);
        }
        self.note_source(Quantity::Offset, false)
    }

    /// Start code uses it to say where an axis is that has not been homed.
    fn set_kinematic_position(&mut self, command: &Command) -> Result<(), Doubt> {
        for (axis, key) in ["X", "Y", "Z"].into_iter().enumerate() {
            if let Some(mm) = command.numeric_parameter(key)?.filter(|_| self.is_building) {
                self.rename_position(axis, mm);
            }
        }
        Ok(())
    }

    fn set_named_retraction(&mut self, command: &Command) -> Result<(), Doubt> {
        let extruder = &mut self.extruder;
        extruder.firmware_retraction_mm =
            command.numeric_parameter("RETRACT_LENGTH")?.or(extruder.firmware_retraction_mm);
        extruder.extra_restart_mm =
            command.numeric_parameter("UNRETRACT_EXTRA_LENGTH")?.unwrap_or(extruder.extra_restart_mm);
        Ok(())
    }

    fn set_rotation_distance(&mut self, command: &Command) -> Result<(), Doubt> {
        let tool = command.parameter("EXTRUDER").and_then(extruder_number);
        self.set_steps(tool, command.numeric_parameter("DISTANCE")?.map(f64::recip));
        Ok(())
    }

    fn activate_extruder(&mut self, command: &Command) -> Result<(), Doubt> {
        if command.parameter("EXTRUDER").and_then(extruder_number).is_some_and(|tool| self.select_tool(tool))
        {
            self.controls.set_flow_factor(None, 1.0);
        }
        Ok(())
    }

    fn save_state(&mut self, command: &Command) -> Result<(), Doubt> {
        let name_hash = state_name_hash(command);
        self.saved_states.retain(|state| state.name_hash != name_hash);
        if self.saved_states.len() == MAX_SAVED_STATES {
            return Err(Doubt::TooManyCommands);
        }
        let &mut Self { relative_xyz, modes, e, feed_mm_min, speed_factor, .. } = self;
        let (flow_factor, origin, trim) =
            (self.controls.override_factor(), self.offsets.origin, self.offsets.trim);
        let state = SavedState {
            name_hash,
            relative_xyz,
            modes,
            e,
            feed_mm_min,
            speed_factor,
            flow_factor,
            origin,
            trim,
        };
        self.saved_states.push(state);
        Ok(())
    }

    fn restore_state(&mut self, command: &Command) -> Result<(), Doubt> {
        let name_hash = state_name_hash(command);
        let Some(&state) = self.saved_states.iter().find(|state| state.name_hash == name_hash) else {
            return Ok(());
        };
        // Other firmwares would keep a flow factor that this takes back.
        let is_disputed =
            state.flow_factor != self.controls.override_factor() && self.dialect.firmware.is_none();
        (self.relative_xyz, self.known_axes.is_relative) = (state.relative_xyz, state.relative_xyz);
        (self.modes, self.e) = (state.modes, state.e);
        (self.feed_mm_min, self.speed_factor) = (state.feed_mm_min, state.speed_factor);
        self.controls.set_flow_factor(None, state.flow_factor);
        self.position += self.offsets.origin + self.offsets.trim - state.origin - state.trim;
        (self.offsets.origin, self.offsets.trim) = (state.origin, state.trim);
        if is_disputed { Err(Doubt::MixedDialects) } else { Ok(()) }
    }
}

fn state_name_hash(command: &Command) -> u64 {
    let mut hasher = DefaultHasher::new();
    command.parameter("NAME").unwrap_or(b"default").hash(&mut hasher);
    hasher.finish()
}

/// Klipper's extruders are `extruder`, `extruder1` and so on.
fn extruder_number(name: &[u8]) -> Option<usize> {
    match name
        .split_at_checked("extruder".len())
        .filter(|(word, _)| word.eq_ignore_ascii_case(b"extruder"))?
        .1
    {
        [] => Some(0),
        digits => str::from_utf8(digits).ok()?.parse().ok(),
    }
}
