//! Temperatures in a header, which a printer heats to before it runs any command.

use std::ops::ControlFlow;

use crate::{Code, Command, Error, Snapshot};

pub(super) struct Heater {
    name: &'static str,
    codes: [u32; 2],
    /// Unused heaters keep the slicer's defaults, so a value up to this needs no match in the commands.
    ordinary_c: f64,
}

pub(super) const NOZZLE: Heater = Heater { name: "nozzle", codes: [104, 109], ordinary_c: 265.0 };
pub(super) const BED: Heater = Heater { name: "bed", codes: [140, 190], ordinary_c: 120.0 };

impl Heater {
    /// A high temperature is let through only if a command asks for it too, where the scan will judge it.
    pub fn check(&self, celsius: f64, gcode: &Snapshot) -> Result<(), Error> {
        if celsius <= self.ordinary_c {
            return Ok(());
        }
        let mut is_commanded = false;
        gcode.lines_from(0, 1, |line| {
            let command = Command::parse(line.text);
            is_commanded = matches!(command.code, Code::M(code) if self.codes.contains(&code))
                && command.value(b'S').is_some_and(|set| set >= celsius);
            if is_commanded { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        if is_commanded {
            return Ok(());
        }
        Err(Error::Hidden(format!("a {} temperature of {celsius} °C in its header alone", self.name)))
    }
}

/// UltiMaker's Griffin header is written as comments before the first command, in a UFP and in plain text.
pub(super) fn check_griffin_header(gcode: &Snapshot) -> Result<(), Error> {
    let (mut nozzle_c, mut bed_c) = (0.0_f64, 0.0_f64);
    gcode.lines_from(0, 1, |line| {
        let text = line.text.trim_ascii();
        let Some(comment) = text.strip_prefix(b";") else {
            return if text.is_empty() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
        };
        if let Some((heater, value)) = String::from_utf8_lossy(comment).split_once(".INITIAL_TEMPERATURE:") {
            let hottest = if heater.trim() == "BUILD_PLATE" { &mut bed_c } else { &mut nozzle_c };
            *hottest = hottest.max(value.trim().parse().unwrap_or_default());
        }
        ControlFlow::Continue(())
    })?;
    NOZZLE.check(nozzle_c, gcode)?;
    BED.check(bed_c, gcode)
}
