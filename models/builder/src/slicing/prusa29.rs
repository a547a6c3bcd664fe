//! What PrusaSlicer 2.9 has beyond 2.5. Most of it is also in OrcaSlicer and Bambu Studio, which we cannot run.

use std::collections::HashMap;
use std::fmt::Write;

use super::presets::Preset;
use super::profile::{Adhesion, Mode, Profile, pick_word};
use super::{Settings, custom_gcode};
use crate::mesh::Mesh;
use crate::random::{Random, round_to};

/// The preset, with the few changes that its user would make for a part.
pub fn from_preset(settings: &mut Settings, preset: &Preset, profile: &Profile, random: &mut Random) {
    preset.values.iter().for_each(|(key, value)| settings.set(key, value));
    settings.set("post_process thumbnails", "");
    settings.flag("binary_gcode", false);
    if settings.get("gcode_flavor") == "klipper" {
        settings.set("machine_limits_usage", "ignore");
    }
    if random.chance(0.6) {
        settings.set("fill_pattern", profile.pattern);
        settings.set("fill_density", format!("{}%", profile.infill_percent));
        settings.set("perimeters", profile.walls.max(1));
    }
    settings.flag("support_material support_material_auto", profile.supports);
    settings.flag("ironing", profile.ironing);
    settings.set("fuzzy_skin", if profile.fuzzy_skin { "external" } else { "none" });
    match profile.adhesion {
        Adhesion::Brim => settings.set("brim_width", random.count(3, 6)),
        Adhesion::Raft if profile.mode != Mode::TwoExtruders => {
            settings.set("raft_layers", random.count(1, 3))
        }
        _ => {}
    }
    match profile.mode {
        Mode::TwoExtruders => {
            settings.set(random.pick(&["perimeter_extruder", "solid_infill_extruder", "infill_extruder"]), 2);
        }
        Mode::SpiralVase => {
            settings.set("spiral_vase perimeters", 1);
            settings.set("top_solid_layers thin_walls wipe_tower support_material_enforce_layers", 0);
            settings.set("fill_density", "0%");
        }
        _ => {}
    }
}

pub fn add_features(settings: &mut Settings, profile: &Profile, random: &mut Random) {
    if profile.preset.is_none() {
        machine(settings, profile, random);
        overhangs(settings, profile, random);
    }
    let is_vase = profile.mode == Mode::SpiralVase;
    if !is_vase && random.chance(0.15) {
        settings.set("scarf_seam_placement", pick_word(random, "contours everywhere"));
        settings.flag("scarf_seam_only_on_smooth", random.chance(0.5));
        settings.flag("scarf_seam_on_inner_perimeters", random.chance(0.5));
        settings.flag("scarf_seam_entire_loop", random.chance(0.1));
        settings.set("scarf_seam_start_height", pick_word(random, "0% 0% 10% 50%"));
        settings.set("scarf_seam_length", random.pick(&[5, 10, 20, 20]));
    }
    // Organic supports refuse layers of varying height, and wipe towers refuse most supports.
    if profile.supports
        && !profile.adaptive_layers
        && profile.mode != Mode::TwoExtruders
        && random.chance(0.5)
    {
        settings.set("support_material_style", "organic");
    }
    if random.chance(0.3) {
        settings.set("top_one_perimeter_type", pick_word(random, "top top topmost"));
        settings.flag("only_one_perimeter_first_layer", random.chance(0.3));
    }
    if !is_vase && random.chance(0.08) {
        settings.flag("automatic_infill_combination", true);
    }
    let layer_code =
        format!("{}\n{}", settings.get("layer_gcode"), custom_gcode::between_layers(profile, random));
    if !is_vase || profile.tower.is_some() {
        settings.set("layer_gcode", layer_code);
    }
}

fn machine(settings: &mut Settings, profile: &Profile, random: &mut Random) {
    // Klipper has no volumetric E, and its flavour takes no wipe tower with single-extruder changes.
    if !profile.volumetric_e && !profile.wipe_tower && random.chance(0.4) {
        settings.set("gcode_flavor", pick_word(random, "klipper klipper reprapfirmware"));
        settings.set("machine_limits_usage", "ignore");
    }
    settings.set("gcode_label_objects", pick_word(random, "disabled octoprint firmware"));
    settings.set("arc_fitting", pick_word(random, "disabled emit_center"));
    settings.set("gcode_resolution", random.pick(&[0.008, 0.0125, 0.0125, 0.04]));
    settings.set("ensure_vertical_shell_thickness", pick_word(random, "enabled enabled partial disabled"));
    settings.set("seam_gap_distance", pick_word(random, "0% 10% 15% 15% 50%"));
    settings.flag("staggered_inner_seams", random.chance(0.2));
    settings.set("min_bead_width", pick_word(random, "85% 85% 70% 50%"));
    settings.set("min_feature_size", pick_word(random, "25% 25% 15%"));
    if profile.retraction.z_hop_mm > 0.0 && random.chance(0.5) {
        settings.flag("travel_ramping_lift", true);
        settings.set("travel_slope", random.pick(&[1.0, 1.0, 3.0]));
        settings.set("travel_max_lift", random.pick(&[0.6, 1.5]));
        settings.flag("travel_lift_before_obstacle", random.chance(0.3));
    }
    if random.chance(0.1) {
        settings.set(
            "max_volumetric_extrusion_rate_slope_positive max_volumetric_extrusion_rate_slope_negative",
            8,
        );
    }
    if profile.mode == Mode::TwoExtruders && random.chance(0.4) {
        let (thermal, second) = (&profile.thermal, random.pick(&[0, 30, 50, 100]));
        settings.set("min_fan_speed", format!("{},{second}", thermal.fan_min_percent));
        settings.set("max_fan_speed", format!("{},{second}", thermal.fan_max_percent));
    }
    if random.chance(0.15) {
        settings.set("full_fan_speed_layer", random.count(5, 10));
    }
    if profile.mode == Mode::TwoExtruders && random.chance(0.6) {
        settings.flag("ooze_prevention", settings.get("single_extruder_multi_material") != "1");
        settings.set("idle_temperature", random.pick(&["nil,nil", "70,70", "150,150"]));
    }
}

fn overhangs(settings: &mut Settings, profile: &Profile, random: &mut Random) {
    settings.flag("enable_dynamic_overhang_speeds", random.chance(0.7));
    settings.flag("extra_perimeters_on_overhangs", random.chance(0.15));
    if random.chance(0.55) {
        let thermal = &profile.thermal;
        let (most, least) =
            (random.pick(&[thermal.bridge_fan_percent, 80.0, 100.0]), thermal.fan_min_percent);
        settings.flag("enable_dynamic_fan_speeds", true);
        let shares = random.pick(&[[1.0, 1.0, 1.0, 0.0], [1.0, 1.0, 0.0, 0.0], [1.0, 0.8, 0.5, 0.2]]);
        for (overlap, share) in shares.into_iter().enumerate() {
            settings.set(
                &format!("overhang_fan_speed_{overlap}"),
                (least + (most - least).max(0.0) * share).round(),
            );
        }
    }
}

/// The mesh as AMF, the simplest format that carries a profile of layer heights to the command line.
pub fn with_varied_layers(mesh: &Mesh, profile: &Profile, random: &mut Random) -> String {
    let top = mesh.size().z;
    // A smooth profile is what the adaptive tool leaves, and a stepped one what height ranges do.
    let is_stepped = random.chance(0.25);
    let (mut z, mut height) = (0.0, profile.layer_mm);
    let mut heights = format!("0;{height}");
    while z < top {
        z = top.min(z + profile.layer_mm * random.log_between(4.0, 25.0));
        if is_stepped {
            _ = write!(heights, ";{z};{height}");
        }
        height = round_to(profile.nozzle_mm * random.between(0.2, 0.7), if is_stepped { 0.01 } else { 1e-4 });
        _ = write!(heights, ";{z};{height}");
    }

    let (mut numbers, mut vertices, mut triangles) = (HashMap::new(), String::new(), String::new());
    for triangle in &mesh.triangles {
        let [a, b, c] = triangle.map(|corner| {
            let next = numbers.len();
            *numbers.entry(corner.as_vec3().to_array().map(f32::to_bits)).or_insert_with(|| {
                let [x, y, z] = corner.as_vec3().to_array();
                _ = writeln!(
                    vertices,
                    "<vertex><coordinates><x>{x}</x><y>{y}</y><z>{z}</z></coordinates></vertex>"
                );
                next
            })
        });
        _ = writeln!(triangles, "<triangle><v1>{a}</v1><v2>{b}</v2><v3>{c}</v3></triangle>");
    }
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<amf unit=\"millimeter\"><object id=\"0\">\n\
         <metadata type=\"slic3r.layer_height_profile\">{heights}</metadata>\n\
         <mesh><vertices>\n{vertices}</vertices><volume>\n{triangles}</volume></mesh></object></amf>\n"
    )
}
