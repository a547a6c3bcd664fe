//! The per-command features of Ali, Cano and Ahmed (2025), section 5.2.
//!
//! Names follow the paper's symbols in the docs. Unlike the paper, layers come from motion and
//! values from the machine model, so they hold for relative modes and for files with no comments.

use glam::{Vec2, Vec3Swizzles};
use layerguard_gcode::{Code, Command, Error, Event, Index, Section, Snapshot};

use crate::row::features;
use crate::states::celsius;

features! {
    pub(crate) struct CommandFeatures {
        /// 0 for a G code and 1 for an M code.
        command_type,
        command_number,
        distance_mm,
        angle_deg,
        delta_e_mm,
        nozzle_temp_c,
        bed_temp_c,
        /// On the `M106` scale, 0 to 255.
        fan_pwm,
        layer_thickness_mm,
        z_mm,
        layer_number,
        /// 0, 1 and 2 for the first three layers, 4 for the last, and 3 between.
        layer_indicator,
        command_index,
        /// 0 for a layer's first command, 2 for its last, and 1 between.
        command_indicator,
    }
}

/// A command as the paper's models read it.
pub struct PaperCommand {
    pub line: u64,
    /// The models of single commands judge only these, as an M code carries one setting and zeros.
    pub is_g_code: bool,
    pub features: [f32; Self::FEATURES],
}

impl PaperCommand {
    /// The paper tried a command's index and indicator too, and settled on these twelve.
    pub const FEATURES: usize = 12;
    /// Apart from [`FEATURE_VERSION`](crate::FEATURE_VERSION), so that work on our own features outdates no baseline.
    pub const VERSION: u32 = 2;

    pub fn feature_names() -> &'static [&'static str] {
        &CommandFeatures::NAMES[..Self::FEATURES]
    }

    pub fn all_in(snapshot: &Snapshot, index: &Index, section: &Section) -> Result<Vec<Self>, Error> {
        let narrowed = |CommandRow { line, features }| Self {
            line,
            is_g_code: features.command_type == 0.0,
            features: *features.values().first_chunk().expect("the twelve come first"),
        };
        Ok(command_rows(snapshot, index, section, 0)?.into_iter().map(narrowed).collect())
    }
}

pub(crate) struct CommandRow {
    pub line: u64,
    pub features: CommandFeatures,
}

/// The commands of the kinds that the paper keeps, and arcs. `earlier` counts those in the layer's earlier sections.
pub(crate) fn command_rows(
    snapshot: &Snapshot,
    index: &Index,
    section: &Section,
    earlier: usize,
) -> Result<Vec<CommandRow>, Error> {
    let is_last_layer = section.layer + 1 == index.layers.len();
    let of_layer = CommandFeatures {
        layer_number: section.layer as f32,
        layer_indicator: if is_last_layer { 4.0 } else { section.layer.min(3) as f32 },
        ..CommandFeatures::default()
    };
    let thickness_mm = index.thickness_mm(section.layer);
    let mut rows = Vec::new();
    index.replay(snapshot, section.lines.clone(), |machine, line| {
        let e_before = machine.e;
        let (mut distance_mm, mut shift, mut z_mm) = (0.0, Vec2::ZERO, machine.position.z as f32);
        machine.run_line(line.text, &mut |event| {
            if let Event::Move(step) = event {
                distance_mm += step.length_mm;
                shift += (step.to - step.from).xy();
                z_mm = step.to.z;
            }
        });
        let settings = machine.settings();

        let (nozzle_temp_c, bed_temp_c) = (celsius(settings.nozzle_c), celsius(settings.bed_c));
        let fan_pwm = (settings.fan_percent.value * 255.0).round() / 100.0;
        let m_code =
            |number: u32| CommandFeatures { command_type: 1.0, command_number: number as f32, ..of_layer };
        let mut features = match Command::parse(line.text).code {
            Code::G(number @ (0..=3 | 92)) => CommandFeatures {
                command_number: number as f32,
                distance_mm,
                angle_deg: if shift == Vec2::ZERO { 0.0 } else { (shift.y / shift.x).atan().to_degrees() },
                delta_e_mm: (machine.e - e_before) as f32,
                nozzle_temp_c,
                bed_temp_c,
                fan_pwm,
                layer_thickness_mm: thickness_mm,
                z_mm,
                ..of_layer
            },
            Code::M(number @ (104 | 109)) => CommandFeatures { nozzle_temp_c, ..m_code(number) },
            Code::M(number @ (140 | 190)) => CommandFeatures { bed_temp_c, ..m_code(number) },
            Code::M(number @ (106 | 107)) => CommandFeatures { fan_pwm, ..m_code(number) },
            _ => return,
        };
        features.command_index = (earlier + rows.len()) as f32;
        features.command_indicator = features.command_index.min(1.0);
        rows.push(CommandRow { line: line.number, features });
    })?;
    if section.lines.end() == index.layers[section.layer].lines.end()
        && let Some(last) = rows.last_mut()
    {
        last.features.command_indicator = 2.0;
    }
    Ok(rows)
}
