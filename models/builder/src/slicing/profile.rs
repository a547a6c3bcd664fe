//! A random but plausible print profile, in terms that all the slicers share.

use serde::Serialize;

use super::Slicer;
use super::presets::Preset;
use crate::random::{Random, round_to};

const CURA_PATTERNS: &str = "grid grid lines lines triangles trihexagon cubic cubic cubicsubdiv tetrahedral \
    quarter_cubic concentric zigzag cross cross_3d gyroid lightning";
const PRUSA_PATTERNS: &str = "rectilinear rectilinear alignedrectilinear grid grid grid triangles stars cubic line \
    concentric honeycomb 3dhoneycomb gyroid gyroid hilbertcurve archimedeanchords octagramspiral adaptivecubic \
    supportcubic lightning";
const SLIC3R_PATTERNS: &str = "rectilinear rectilinear rectilinear alignedrectilinear grid triangles stars cubic \
    concentric honeycomb 3dhoneycomb gyroid hilbertcurve archimedeanchords octagramspiral";

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Material {
    Pla,
    Petg,
    Abs,
    Tpu,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Adhesion {
    None,
    Skirt,
    Brim,
    Raft,
}

/// How the plate is filled. These exclude one another in most slicers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Single,
    Several,
    OneAtATime,
    SpiralVase,
    TwoExtruders,
}

/// The setting that a calibration tower changes as it rises.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Tower {
    Temperature,
    Fan,
    Flow,
    Speed,
}

#[derive(Clone, Debug, Serialize)]
pub struct Thermal {
    pub material: Material,
    pub nozzle_c: f64,
    pub first_nozzle_c: f64,
    /// Zero when the bed is not heated.
    pub bed_c: f64,
    pub first_bed_c: f64,
    pub fan_min_percent: f64,
    pub fan_max_percent: f64,
    pub bridge_fan_percent: f64,
    /// Quicker layers than this get more than the least fan.
    pub fan_below_layer_s: f64,
    pub slow_below_layer_s: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Retraction {
    pub retract_mm: f64,
    pub retract_mm_s: f64,
    pub firmware_retract: bool,
    pub extra_restart_mm: f64,
    pub z_hop_mm: f64,
    pub wipe: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Profile {
    pub mode: Mode,
    pub nozzle_mm: f64,
    pub line_mm: f64,
    pub layer_mm: f64,
    pub first_layer_mm: f64,
    pub filament_mm: f64,
    pub flow: f64,
    pub speed_mm_s: f64,
    pub travel_mm_s: f64,
    pub walls: usize,
    pub solid_layers: usize,
    pub pattern: &'static str,
    pub infill_percent: f64,
    pub infill_every: usize,
    pub adhesion: Adhesion,
    pub supports: bool,
    pub gap_fill: bool,
    pub thin_walls: bool,
    /// Arachne in PrusaSlicer, and wall-overlap compensation in CuraEngine.
    pub variable_width: bool,
    pub ironing: bool,
    pub fuzzy_skin: bool,
    pub adaptive_layers: bool,
    pub coasting: bool,
    pub wipe_tower: bool,
    pub relative_e: bool,
    pub volumetric_e: bool,
    /// Only PrusaSlicer 2.9 prints towers.
    pub tower: Option<Tower>,
    /// A maker's preset, which then decides the machine, its heat, speeds and retraction.
    #[serde(skip)]
    pub preset: Option<Preset>,
    #[serde(flatten)]
    pub thermal: Thermal,
    #[serde(flatten)]
    pub retraction: Retraction,
}

/// One of the words in `choices`; repeat a word to make it likelier.
pub fn pick_word(random: &mut Random, choices: &'static str) -> &'static str {
    random.pick(&choices.split_whitespace().collect::<Vec<_>>())
}

impl Profile {
    pub fn draw(slicer: Slicer, random: &mut Random) -> Self {
        let mode = random.weighted(&[
            (Mode::Single, 68),
            (Mode::Several, 14),
            (Mode::OneAtATime, 5),
            (Mode::SpiralVase, 4),
            (Mode::TwoExtruders, 9),
        ]);
        let nozzle_mm =
            random.weighted(&[(0.4, 70), (0.25, 4), (0.3, 4), (0.35, 3), (0.5, 7), (0.6, 8), (0.8, 4)]);
        let layer_share =
            random.weighted(&[(0.5, 9), (0.375, 3), (0.25, 3), (0.3, 1), (0.4, 1), (0.625, 2), (0.75, 2)]);
        let layer_mm = round_to(nozzle_mm * layer_share, 0.01);
        let thermal = Thermal::draw(random);
        let (pattern, infill_percent) = draw_infill(slicer, random);
        let wipe_tower = mode == Mode::TwoExtruders && slicer != Slicer::Slic3r && random.chance(0.6);
        let prusa_tower = wipe_tower && slicer.is_prusa();
        let mut profile = Self {
            mode,
            nozzle_mm,
            line_mm: round_to(nozzle_mm * random.pick(&[1.0, 1.0, 1.05, 1.125, 1.125, 1.2]), 0.01),
            layer_mm,
            first_layer_mm: round_to(
                nozzle_mm * random.pick(&[layer_share, 0.5, 0.5, 0.675, 0.75, 0.875]),
                0.01,
            ),
            filament_mm: if random.chance(0.8) { 1.75 } else { 2.85 },
            flow: if random.chance(0.6) { 1.0 } else { random.stepped(0.9, 1.08, 0.01) },
            speed_mm_s: match thermal.material {
                Material::Tpu => random.stepped(20.0, 35.0, 5.0),
                _ => round_to(random.log_between(35.0, 200.0), 5.0),
            },
            travel_mm_s: random.pick(&[100.0, 120.0, 130.0, 150.0, 180.0, 250.0, 400.0]),
            walls: random.weighted(&[(0, 2), (1, 10), (2, 48), (3, 30), (4, 10)]),
            solid_layers: random.count(2, 6),
            pattern,
            infill_percent,
            infill_every: if layer_share <= 0.4 { random.weighted(&[(1, 8), (2, 2), (3, 1)]) } else { 1 },
            adhesion: random.weighted(&[
                (Adhesion::Skirt, 52),
                (Adhesion::Brim, 22),
                (Adhesion::None, 17),
                (Adhesion::Raft, 9),
            ]),
            supports: random.chance(0.25),
            gap_fill: random.chance(0.8),
            thin_walls: random.chance(0.5),
            variable_width: slicer != Slicer::Slic3r && random.chance(0.55),
            ironing: slicer != Slicer::Slic3r && random.chance(0.09),
            fuzzy_skin: slicer != Slicer::Slic3r && random.chance(0.02),
            adaptive_layers: slicer != Slicer::Prusa
                && random.chance(if slicer == Slicer::Prusa29 { 0.16 } else { 0.1 }),
            coasting: slicer.is_cura() && random.chance(0.18),
            wipe_tower,
            relative_e: prusa_tower || random.chance(if slicer.is_prusa() { 0.6 } else { 0.2 }),
            volumetric_e: !prusa_tower && random.chance(0.03),
            tower: None,
            preset: None,
            thermal,
            retraction: Retraction::draw(random),
        };
        if mode == Mode::SpiralVase {
            profile = Self {
                walls: 1,
                infill_percent: 0.0,
                infill_every: 1,
                adhesion: Adhesion::Skirt,
                supports: false,
                thin_walls: false,
                ironing: false,
                adaptive_layers: false,
                ..profile
            };
        }
        profile
    }

    /// Keeps the choices that a user makes for each part, and leaves the rest to the preset.
    pub fn with_preset(self, preset: Preset) -> Self {
        let nozzle_mm = preset.number("nozzle_diameter").unwrap_or(self.nozzle_mm);
        let mode = match self.mode {
            Mode::Single | Mode::Several if preset.extruders() > 1 => Mode::TwoExtruders,
            Mode::TwoExtruders | Mode::OneAtATime => Mode::Single,
            mode => mode,
        };
        let layer_mm = preset.number("layer_height").unwrap_or(self.layer_mm);
        Self { mode, nozzle_mm, line_mm: nozzle_mm * 1.125, layer_mm, preset: Some(preset), ..self }
    }

    /// The main settings, for people to read.
    pub fn summary(&self) -> serde_json::Value {
        match &self.preset {
            Some(preset) => {
                serde_json::json!({ "preset": preset.name, "mode": self.mode, "tower": self.tower })
            }
            None => serde_json::to_value(self).expect("a profile is plain data"),
        }
    }
}

fn draw_infill(slicer: Slicer, random: &mut Random) -> (&'static str, f64) {
    let (patterns, solid) = match slicer {
        Slicer::Cura | Slicer::Cura5 => (CURA_PATTERNS, "lines"),
        Slicer::Prusa | Slicer::Prusa29 => (PRUSA_PATTERNS, "rectilinear"),
        Slicer::Slic3r => (SLIC3R_PATTERNS, "rectilinear"),
    };
    match random.count(0, 99) {
        0..11 => (solid, 100.0),
        11..14 => (solid, 0.0),
        14..28 => (pick_word(random, patterns), random.stepped(35.0, 90.0, 5.0)),
        _ => (pick_word(random, patterns), random.stepped(5.0, 32.0, 5.0)),
    }
}

impl Thermal {
    fn draw(random: &mut Random) -> Self {
        let material = random.weighted(&[
            (Material::Pla, 55),
            (Material::Petg, 22),
            (Material::Abs, 16),
            (Material::Tpu, 7),
        ]);
        let (nozzle, bed, fans): (_, _, &[(f64, f64)]) = match material {
            Material::Pla => (
                (188.0, 222.0),
                (48.0, 66.0),
                &[(100.0, 100.0), (100.0, 100.0), (35.0, 100.0), (50.0, 100.0), (60.0, 80.0), (80.0, 100.0)],
            ),
            Material::Petg => (
                (228.0, 256.0),
                (68.0, 90.0),
                &[(30.0, 50.0), (50.0, 50.0), (20.0, 100.0), (40.0, 90.0), (10.0, 40.0)],
            ),
            Material::Abs => (
                (233.0, 270.0),
                (88.0, 112.0),
                &[(0.0, 0.0), (0.0, 0.0), (15.0, 15.0), (0.0, 30.0), (10.0, 80.0)],
            ),
            Material::Tpu => ((213.0, 240.0), (30.0, 60.0), &[(100.0, 100.0), (30.0, 50.0), (50.0, 80.0)]),
        };
        let nozzle_c = random.stepped(nozzle.0, nozzle.1, 5.0);
        let bed_c = random.stepped(bed.0, bed.1, 5.0);
        let first_bed_c = bed_c + random.weighted(&[(0.0, 12), (5.0, 4), (10.0, 2), (-5.0, 2), (-10.0, 1)]);
        let heated = !matches!(material, Material::Pla | Material::Tpu) || random.chance(0.88);
        let (fan_min_percent, fan_max_percent) = random.pick(fans);
        Self {
            material,
            nozzle_c,
            first_nozzle_c: nozzle_c
                + random.weighted(&[(0.0, 9), (5.0, 6), (10.0, 3), (15.0, 1), (-5.0, 1), (-10.0, 1)]),
            bed_c: if heated { bed_c } else { 0.0 },
            first_bed_c: if heated { first_bed_c } else { 0.0 },
            fan_min_percent,
            fan_max_percent,
            bridge_fan_percent: if random.chance(0.5) {
                fan_max_percent
            } else {
                (fan_max_percent * 2.0).min(100.0)
            },
            fan_below_layer_s: random.pick(&[10.0, 15.0, 20.0, 30.0, 60.0, 100.0]),
            slow_below_layer_s: random.pick(&[2.0, 4.0, 5.0, 5.0, 8.0, 10.0]),
        }
    }
}

impl Retraction {
    fn draw(random: &mut Random) -> Self {
        let firmware_retract = random.chance(0.07);
        Self {
            retract_mm: random.weighted(&[
                (0.0, 1),
                (0.4, 3),
                (0.8, 10),
                (1.0, 4),
                (2.0, 5),
                (3.5, 3),
                (5.0, 5),
                (6.5, 4),
            ]),
            retract_mm_s: random.stepped(25.0, 60.0, 5.0),
            firmware_retract,
            extra_restart_mm: if random.chance(0.08) { random.stepped(0.02, 0.2, 0.02) } else { 0.0 },
            z_hop_mm: if random.chance(0.4) { random.pick(&[0.075, 0.2, 0.2, 0.4, 0.6, 1.0]) } else { 0.0 },
            wipe: !firmware_retract && random.chance(0.45),
        }
    }
}
