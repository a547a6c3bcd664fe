//! `M106` and `M107`, and which fan they mean.

use serde::{Deserialize, Serialize};

use super::numbered::index;
use super::{Machine, Quantity};
use crate::{Code, Command, Doubt, Firmware};

const FULL_SPEED: f64 = 255.0;

/// How the file has written fan speeds so far.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct FanHabits {
    has_fractions: bool,
    has_steps: bool,
    has_run_plainly: bool,
}

impl Machine {
    pub(super) fn set_fan(&mut self, command: &Command) -> Result<(), Doubt> {
        let speed = match command.value(b'S') {
            _ if command.code == Code::M(107) => 0.0,
            Some(speed) => speed.max(0.0),
            None if command.has(b'S') => return Err(Doubt::MissingValue),
            // RepRapFirmware configures a fan with the same code.
            None if self.dialect.is(Firmware::RepRapFirmware) => return Ok(()),
            None => FULL_SPEED,
        };
        let (fan, is_common) = match index(command, b'P') {
            _ if self.dialect.is(Firmware::Prusa) => (None, true),
            Some(0 | 1) if self.is_bambu() => (Some(0), true),
            // Klipper, Prusa's firmware and Bambu's all take it for the part fan.
            Some(1)
                if self.is_building
                    && !self.controls.has_second_fan()
                    && self.dialect.may_be(&[Firmware::Klipper]) =>
            {
                (Some(0), false)
            }
            Some(2..) => return Ok(()),
            fan => (fan, true),
        };
        let (share, spelling) = self.share_of_full_speed(speed);
        self.controls.set_fan(fan, self.setting(100.0 * share));
        self.fan_habits.has_run_plainly |= is_common && share > 0.0;
        // Turning the fan off can hide nothing, and a file that never runs the usual fan has another.
        if !self.fan_habits.has_run_plainly || (!is_common && share == 0.0) {
            return spelling;
        }
        spelling.and(self.note_source(Quantity::Fan, is_common))
    }

    /// RepRapFirmware takes a speed of up to 1 for a fraction.
    fn share_of_full_speed(&mut self, speed: f64) -> (f64, Result<(), Doubt>) {
        let (is_fraction, habits) = (speed > 0.0 && speed < 1.0, &mut self.fan_habits);
        let is_news = (is_fraction && !habits.has_fractions) || (speed > 1.0 && !habits.has_steps);
        habits.has_fractions |= is_fraction;
        habits.has_steps |= speed > 1.0;
        let takes_fraction = match self.dialect.firmware {
            Some(firmware) => firmware == Firmware::RepRapFirmware && speed <= 1.0,
            None => is_fraction || (speed == 1.0 && habits.has_fractions),
        };
        let is_mixed = habits.has_fractions && habits.has_steps && (is_fraction || is_news);
        let share = if takes_fraction { speed } else { (speed / FULL_SPEED).min(1.0) };
        (share, if is_mixed && self.dialect.firmware.is_none() { Err(Doubt::FanFraction) } else { Ok(()) })
    }
}
