//! The printer makers' presets that come with PrusaSlicer 2.9: real start code, macros, cooling and speeds.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::Slicer;
use crate::random::Random;

/// Resin and food printers, and filaments that belong to no printer.
const SKIPPED_BUNDLES: [&str; 4] = ["SLA", "CocoaPress", "Print4Taste", "Templates"];
const DEEPEST_INHERITANCE: usize = 20;

pub type Values = BTreeMap<String, String>;

/// One maker's sections by their titles, such as `printer:Voron_v0 0.4 nozzle`.
struct Bundle {
    maker: String,
    sections: BTreeMap<String, Values>,
}

pub struct Presets(Vec<Bundle>);

/// A printer, a print quality and a filament that go together.
#[derive(Clone, Debug)]
pub struct Preset {
    pub name: String,
    pub values: Values,
}

impl Presets {
    pub fn load() -> Result<Self> {
        let folder = Slicer::modern_root()?.join("usr/share/PrusaSlicer/profiles");
        let mut bundles = Vec::new();
        for entry in fs::read_dir(&folder).with_context(|| format!("cannot read {}", folder.display()))? {
            let path = entry?.path();
            let maker = crate::paths::stem(&path);
            if path.extension().is_some_and(|ending| ending == "ini")
                && !SKIPPED_BUNDLES.iter().any(|skipped| maker.contains(skipped))
            {
                bundles.push(Bundle::read(&path, maker)?);
            }
        }
        ensure!(!bundles.is_empty(), "{} holds no presets", folder.display());
        bundles.sort_by(|a, b| a.maker.cmp(&b.maker));
        Ok(Self(bundles))
    }

    pub fn draw(&self, random: &mut Random) -> Result<Preset> {
        // Prusa's own presets use the most of the slicer's features, and Klipper printers the most macros.
        let weight = |bundle: &Bundle| match bundle.maker.as_str() {
            "PrusaResearch" => 24,
            "Creality" | "QIDITechnology" | "RatRig" | "Snapmaker" | "Sovol" | "Voron" => 3,
            _ => 1,
        };
        let bundles: Vec<_> = self.0.iter().map(|bundle| (bundle, weight(bundle))).collect();
        (0..20).find_map(|_| random.weighted(&bundles).draw(random)).context("no complete preset was found")
    }
}

impl Bundle {
    fn read(path: &Path, maker: String) -> Result<Self> {
        let mut sections: Vec<(String, Values)> = Vec::new();
        for line in String::from_utf8_lossy(&fs::read(path)?).lines().map(str::trim) {
            if let Some(title) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
                sections.push((title.into(), Values::new()));
            } else if let (Some((key, value)), Some((_, values))) =
                (line.split_once('='), sections.last_mut())
                && !line.starts_with(['#', ';'])
            {
                values.insert(key.trim().into(), value.trim().into());
            }
        }
        Ok(Self { maker, sections: sections.into_iter().collect() })
    }

    /// Names between asterisks are only for others to inherit from.
    fn names(&self, kind: &str) -> Vec<&str> {
        let names = self.sections.keys().filter_map(|title| title.strip_prefix(kind)?.strip_prefix(':'));
        names.filter(|name| !name.starts_with('*')).collect()
    }

    fn resolve(&self, kind: &str, name: &str, depth: usize) -> Option<Values> {
        let own = self.sections.get(&format!("{kind}:{name}")).filter(|_| depth < DEEPEST_INHERITANCE)?;
        let mut values = Values::new();
        for parent in own.get("inherits").into_iter().flat_map(|parents| listed(parents)) {
            values.extend(self.resolve(kind, parent, depth + 1)?);
        }
        values.extend(own.clone());
        Some(values)
    }

    fn draw(&self, random: &mut Random) -> Option<Preset> {
        let printer_name = random.choose(&self.names("printer"))?;
        let mut values = self.resolve("printer", printer_name, 0)?;
        if !values.get("nozzle_diameter")?.starts_with("0.4") && random.chance(0.7) {
            return None;
        }
        // Qualities for one printer and nozzle share what follows the `@`.
        let usual_print = listed(values.get("default_print_profile")?).next()?;
        let family = |name: &str| name.split_once('@').map(|(_, family)| family.to_owned());
        let mut prints = self.names("print");
        prints.retain(|name| {
            *name == usual_print || family(name).is_some_and(|own| Some(own) == family(usual_print))
        });
        let print_name = random.choose(&prints)?;
        let model = self.sections.get(&format!("printer_model:{}", values.get("printer_model")?))?;
        let filament_name = random.choose(&listed(model.get("default_materials")?).collect::<Vec<_>>())?;

        values.extend(self.resolve("print", print_name, 0)?);
        values.extend(self.resolve("filament", filament_name, 0)?);
        values.retain(|key, _| !["inherits", "renamed_from", "alias"].contains(&key.as_str()));
        Some(Preset { name: format!("{printer_name} / {print_name} / {filament_name}"), values })
    }
}

impl Preset {
    /// The first extruder's value.
    pub fn number(&self, key: &str) -> Option<f64> {
        self.values.get(key)?.split(',').next()?.parse().ok()
    }

    pub fn extruders(&self) -> usize {
        self.values.get("nozzle_diameter").map_or(1, |diameters| diameters.split(',').count())
    }
}

fn listed(names: &str) -> impl Iterator<Item = &str> {
    names.split(';').map(|name| name.trim().trim_matches('"')).filter(|name| !name.is_empty())
}
