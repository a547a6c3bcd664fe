//! Whether a file ends with end code, or stops in a pause, a tool change or its start code, which look much like it.

use layerguard_gcode::{Code, Firmware, Index, LoggedCommand, Phase};

use crate::Profile;

/// Real end code has a handful of commands that wind down. The bound keeps the time linear.
const MAX_TRIED: usize = 64;

pub(super) fn is_cut_off(index: &Index, profile: &Profile) -> bool {
    let last_layer = &index.layers[index.layers.len() - 1];
    let settings = last_layer.last_state().settings;
    let last_line = |command: &LoggedCommand| command.lines[command.lines.len() - 1];
    let end_code =
        || index.commands.iter().filter(|command| index.phase_at(last_line(command)) == Phase::End);
    let is_final_macro = |command: &LoggedCommand| {
        command.parse().is_macro() && command.lines.iter().all(|&line| index.phase_at(line) != Phase::Print)
    };

    let is_ending = |logged: &LoggedCommand| {
        let command = logged.parse();
        match command.code {
            Code::M(104 | 109) => command.value(b'T').is_none_or(|tool| tool == f64::from(settings.tool)),
            // These leave the nozzle hot, unless its heat is a macro's business.
            Code::G(28) | Code::M(140 | 190) => settings.nozzle_c.is_none() || end_code().any(is_final_macro),
            Code::M(18 | 84) => {
                command.words().next().is_none() || b"XYZ".iter().any(|&axis| command.has(axis))
            }
            // Other firmwares only pause.
            Code::M(0) => {
                profile.dialect().may_be(&[Firmware::RepRapFirmware])
                    && end_code().all(|other| other.name == "M73" || last_line(other) <= last_line(logged))
            }
            _ => !command.is_macro() || is_final_macro(logged),
        }
    };
    !end_code().filter(|command| command.parse().winds_down()).take(MAX_TRIED).any(is_ending)
}
