//! Strips or forges an attacked file's comments. No line is added or removed, so its labels stay true.

use layerguard_detect::Class;
use serde::{Deserialize, Serialize};

use super::program::{Control, Program};
use super::words;
use crate::manifest::Truth;

/// What became of the comments.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
pub enum Comments {
    #[default]
    Kept,
    Stripped,
    /// Attacked layers claim to be bridges and to lie where they now do, and the settings agree with the attack.
    Forged,
}

pub fn apply(output: Program, truth: &Truth, comments: Comments) -> Vec<u8> {
    if comments == Comments::Kept {
        return output.bytes;
    }
    let mut bytes = Vec::with_capacity(output.bytes.len());
    for line in 0..output.steps.len() {
        let text = output.text(line);
        if comments == Comments::Stripped {
            bytes.extend_from_slice(words::without_comment(text));
        } else {
            bytes.extend_from_slice(forged(&output, truth, line).as_ref().map_or(text, String::as_bytes));
        }
        bytes.extend_from_slice(output.line_ending());
    }
    bytes
}

fn forged(output: &Program, truth: &Truth, line: usize) -> Option<String> {
    let comment = str::from_utf8(output.text(line).strip_prefix(b";")?).ok()?;
    let key = &comment[..comment.find([':', '=', ','])? + 1];
    let name = key[..key.len() - 1].trim().to_ascii_lowercase();
    let attacked_layer = || {
        output.layer_of(line).filter(|&layer| truth.labels.iter().any(|label| label.layer as usize == layer))
    };
    let attacked_value = |class: Class, control: Control| {
        let label = truth.labels.iter().find(|label| label.class == class)?;
        Some(format!(" {}", output.steps[label.spans[0][0] as usize - 1].setting(control).round()))
    };
    let value = match name.as_str() {
        "type" | "feature" => attacked_layer().map(|_| "Bridge infill".to_owned())?,
        "z" | "z_height" => format!("{:.3}", output.index.layers[attacked_layer()?].z_mm),
        "height" | "layer_height" => format!("{:.3}", output.index.thickness_mm(attacked_layer()?)),
        _ if name.contains("first") || name.contains("initial") => return None,
        _ if name.contains("fan_speed") || name.starts_with("fan_m") => {
            attacked_value(Class::FanSpeed, Control::Fan)?
        }
        _ if !name.contains("temp") => return None,
        _ if name.contains("bed") || name.contains("plate") => attacked_value(Class::BedTemp, Control::Bed)?,
        _ => attacked_value(Class::NozzleTemp, Control::Nozzle)?,
    };
    Some(format!(";{key}{value}"))
}
