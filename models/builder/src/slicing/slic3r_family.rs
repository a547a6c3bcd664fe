//! The command lines of Slic3r and of its descendant PrusaSlicer, which share most settings.

use std::ffi::OsString;
use std::fs;

use anyhow::Result;

use super::profile::{Adhesion, Mode, Profile, pick_word};
use super::{BED_MM, Job, Settings, Slicer, custom_gcode, prusa29};
use crate::mesh::Mesh;
use crate::random::{Random, round_to};

pub fn arguments(slicer: Slicer, job: &Job, random: &mut Random) -> Result<Vec<OsString>> {
    let profile = job.profile;
    let mut settings = Settings::default();
    if let Some(preset) = &profile.preset {
        prusa29::from_preset(&mut settings, preset, profile, random);
    } else {
        let own = if slicer.is_prusa() { prusa_only } else { slic3r_only };
        for section in [machine, extruders, shell, speeds, cooling, supports, own] {
            section(&mut settings, profile, random);
        }
    }
    if slicer == Slicer::Prusa29 {
        prusa29::add_features(&mut settings, profile, random);
    }
    let config: String =
        settings.0.iter().map(|(key, value)| format!("{key} = {}\n", value.replace('\n', "\\n"))).collect();
    fs::write(job.scratch.join("profile.ini"), config)?;

    let mut words = match slicer {
        // It centres the part on the bed by itself, wherever a preset's origin is.
        Slicer::Prusa29 => "--export-gcode --datadir . --threads 1".to_owned(),
        Slicer::Prusa => format!("--export-gcode --datadir . --center {0},{0}", BED_MM / 2.0),
        _ => format!("--print-center {0},{0}", BED_MM / 2.0),
    };
    // Version 2.9 fails to place the copies.
    let mesh = if profile.mode == Mode::OneAtATime && slicer != Slicer::Prusa29 {
        words += &format!(" --duplicate {}", job.plate.copies);
        job.plate.part.clone()
    } else {
        job.plate.row().into_iter().fold(Mesh::default(), Mesh::with)
    };
    if slicer == Slicer::Prusa29 && profile.adaptive_layers {
        fs::write(job.scratch.join("part.amf"), prusa29::with_varied_layers(&mesh, profile, random))?;
        words += " --load profile.ini part.amf";
    } else {
        mesh.write_stl(&job.scratch.join("part.stl"))?;
        words += " --load profile.ini part.stl";
    }
    Ok(words.split(' ').map(OsString::from).chain(["--output".into(), job.output.into()]).collect())
}

fn machine(settings: &mut Settings, profile: &Profile, random: &mut Random) {
    settings.set("bed_shape", format!("0x0,{BED_MM}x0,{BED_MM}x{BED_MM},0x{BED_MM}"));
    settings.set("threads", 1);
    settings.set("start_gcode", custom_gcode::start(profile, random));
    settings.set("end_gcode", custom_gcode::end(random));
    settings.flag("use_relative_e_distances", profile.relative_e);
    settings.flag("use_volumetric_e", profile.volumetric_e);
    settings.flag("use_firmware_retraction", profile.retraction.firmware_retract);
    settings.flag("gcode_comments", random.chance(0.04));
    settings.set("layer_height", profile.layer_mm);
    settings.set("first_layer_height", profile.first_layer_mm);
    settings.set("bed_temperature", profile.thermal.bed_c);
    settings.set("first_layer_bed_temperature", profile.thermal.first_bed_c);
    settings.flag("complete_objects", profile.mode == Mode::OneAtATime);
    settings.set("extruder_clearance_height", 100);
    settings.flag("avoid_crossing_perimeters", random.chance(0.12));
    settings.flag("only_retract_when_crossing_perimeters", random.chance(0.4));
}

/// The settings that hold one value for each extruder.
fn extruders(settings: &mut Settings, profile: &Profile, random: &mut Random) {
    let count = if profile.mode == Mode::TwoExtruders { 2 } else { 1 };
    let (thermal, retraction) = (&profile.thermal, &profile.retraction);
    let retract_on_change = profile.mode != Mode::SpiralVase && random.chance(0.6);
    for (key, value) in [
        ("nozzle_diameter", profile.nozzle_mm),
        ("filament_diameter", profile.filament_mm),
        ("extrusion_multiplier", profile.flow),
        ("min_layer_height", round_to(profile.nozzle_mm * 0.2, 0.01)),
        ("max_layer_height", round_to(profile.nozzle_mm * 0.75, 0.01)),
        ("retract_length", retraction.retract_mm),
        ("retract_speed", retraction.retract_mm_s),
        ("retract_restart_extra", retraction.extra_restart_mm),
        ("retract_lift", retraction.z_hop_mm),
        ("retract_before_travel", random.pick(&[1.0, 2.0, 3.0])),
        ("retract_layer_change", u8::from(retract_on_change).into()),
        ("wipe", u8::from(retraction.wipe).into()),
    ] {
        settings.set(key, vec![value.to_string(); count].join(","));
    }
    let offsets = &[0.0, random.pick(&[0.0, 0.0, 5.0, -10.0, 15.0])][..count];
    for (key, heat) in
        [("temperature", thermal.nozzle_c), ("first_layer_temperature", thermal.first_nozzle_c)]
    {
        settings
            .set(key, offsets.iter().map(|offset| (heat + offset).to_string()).collect::<Vec<_>>().join(","));
    }
    if count == 2 {
        settings.set("extruder_offset", "0x0,0x0");
        settings.set(random.pick(&["perimeter_extruder", "infill_extruder solid_infill_extruder"]), 2);
        settings.flag("ooze_prevention", !profile.wipe_tower && profile.adhesion == Adhesion::Skirt);
        settings.set("standby_temperature_delta", random.pick(&[-5, -15, -30, -50]));
    }
}

fn shell(settings: &mut Settings, profile: &Profile, random: &mut Random) {
    // Left at zero, the widths are chosen by the slicer and differ by feature.
    if random.chance(0.65) {
        let line = profile.line_mm;
        settings.set("extrusion_width perimeter_extrusion_width solid_infill_extrusion_width", line);
        settings
            .set("external_perimeter_extrusion_width", round_to(line * random.pick(&[1.0, 1.0, 0.93]), 0.01));
        settings.set("infill_extrusion_width", round_to(line * random.pick(&[1.0, 1.0, 1.3]), 0.01));
        settings
            .set("top_infill_extrusion_width support_material_extrusion_width", round_to(line * 0.9, 0.01));
    }
    settings.set(
        "first_layer_extrusion_width",
        round_to(profile.nozzle_mm * random.pick(&[1.05, 1.25, 1.5]), 0.01),
    );
    settings.set("perimeters", profile.walls);
    settings.set("top_solid_layers bottom_solid_layers", profile.solid_layers);
    settings.set("fill_pattern", profile.pattern);
    settings.set("fill_density", format!("{}%", profile.infill_percent));
    settings.set("fill_angle", random.pick(&[45, 45, 45, 0, 30, 90]));
    settings.set("infill_every_layers", profile.infill_every);
    settings.set("solid_infill_every_layers", random.weighted(&[(0, 30), (10, 1)]));
    settings.set("solid_infill_below_area", random.pick(&[0, 0, 70]));
    settings.set("infill_overlap", pick_word(random, "10% 15% 25% 25% 40%"));
    settings.flag("infill_first", random.chance(0.08));
    settings.flag("external_perimeters_first", random.chance(0.12));
    settings.flag("extra_perimeters", random.chance(0.4));
    settings.flag("thin_walls", profile.thin_walls);
    settings.flag("overhangs", random.chance(0.8));
    settings.set("seam_position", pick_word(random, "aligned aligned nearest random rear"));
    settings.set("bridge_flow_ratio", random.pick(&[1.0, 1.0, 0.95, 0.8, 0.7]));
    if profile.mode == Mode::SpiralVase {
        settings.flag("spiral_vase", true);
        settings.set("top_solid_layers solid_infill_every_layers", 0);
    }
}

fn speeds(settings: &mut Settings, profile: &Profile, random: &mut Random) {
    let speed = profile.speed_mm_s;
    settings.set("infill_speed", speed);
    settings.set("perimeter_speed support_material_speed", speed * random.pick(&[0.5, 0.75, 1.0]));
    settings.set("solid_infill_speed", speed * random.pick(&[0.4, 0.75, 1.0]));
    settings.set("top_solid_infill_speed gap_fill_speed", speed * random.pick(&[0.25, 0.5]));
    settings.set("bridge_speed", random.pick(&[20, 25, 30, 50, 60]));
    settings.set("first_layer_speed", random.pick(&[15, 20, 30]));
    settings.set("travel_speed", profile.travel_mm_s);
    if random.chance(0.4) {
        settings.set("default_acceleration infill_acceleration", 1500);
        settings.set("perimeter_acceleration bridge_acceleration first_layer_acceleration", 800);
    }
}

fn cooling(settings: &mut Settings, profile: &Profile, random: &mut Random) {
    let thermal = &profile.thermal;
    settings.flag("fan_always_on", thermal.fan_min_percent > 0.0 && random.chance(0.8));
    settings.set("min_fan_speed", thermal.fan_min_percent);
    settings.set("max_fan_speed", thermal.fan_max_percent);
    settings.set("bridge_fan_speed", thermal.bridge_fan_percent);
    settings.set("fan_below_layer_time", thermal.fan_below_layer_s);
    settings.set("slowdown_below_layer_time", thermal.slow_below_layer_s);
    settings.set("disable_fan_first_layers", random.pick(&[1, 1, 1, 2, 3, 3, 4]));
}

fn supports(settings: &mut Settings, profile: &Profile, random: &mut Random) {
    settings.flag("support_material", profile.supports);
    settings.set("support_material_threshold", random.pick(&[40, 50, 55]));
    settings.set(
        "support_material_pattern",
        pick_word(random, "rectilinear rectilinear rectilinear-grid honeycomb"),
    );
    settings.set("support_material_contact_distance", random.pick(&[0.0, 0.1, 0.15, 0.2, 0.2, 0.25]));
    settings.set("support_material_interface_layers", random.count(0, 3));
    settings.set("support_material_interface_spacing", random.pick(&[0.0, 0.2]));
    settings.flag("support_material_buildplate_only", random.chance(0.3));
    settings.set("skirts", if profile.adhesion == Adhesion::Skirt { random.count(1, 3) } else { 0 });
    settings.set("skirt_height", random.pick(&[1, 1, 2, 3]));
    settings.set("skirt_distance", random.count(2, 6));
    settings.set("brim_width", if profile.adhesion == Adhesion::Brim { random.count(2, 6) } else { 0 });
    settings.set("raft_layers", if profile.adhesion == Adhesion::Raft { random.count(2, 4) } else { 0 });
}

fn prusa_only(settings: &mut Settings, profile: &Profile, random: &mut Random) {
    settings.set("gcode_flavor", pick_word(random, "marlin marlin2 reprap"));
    settings.set("before_layer_gcode", if profile.relative_e { "G92 E0" } else { "" });
    settings.set("perimeter_generator", if profile.variable_width { "arachne" } else { "classic" });
    settings.flag("gap_fill_enabled", profile.gap_fill);
    settings.flag("ironing", profile.ironing);
    settings.set("ironing_type", pick_word(random, "top topmost"));
    settings.set("ironing_spacing", random.pick(&[0.1, 0.15]));
    settings.set("fuzzy_skin", if profile.fuzzy_skin { "external" } else { "none" });
    settings.set(
        "top_fill_pattern bottom_fill_pattern",
        pick_word(random, "monotonic monotonic monotonic rectilinear rectilinear concentric"),
    );
    settings.flag("ensure_vertical_shell_thickness", random.chance(0.7));
    settings.flag("thick_bridges", random.chance(0.5));
    settings.set("infill_anchor", random.pick(&[0.0, 2.5, 2.5, 5.0]));
    settings.set("infill_anchor_max", random.pick(&[0, 12, 12, 50]));
    settings.set("retract_before_wipe", pick_word(random, "0% 0% 70%"));
    settings.set("full_fan_speed_layer", random.pick(&[0, 0, 4, 5]));
    settings.set("elefant_foot_compensation", random.pick(&[0.0, 0.2]));
    settings.set("support_material_style", pick_word(random, "grid snug"));
    settings.flag("support_material_with_sheath", random.chance(0.3));
    settings.flag("remaining_times", random.chance(0.4));
    settings.flag("gcode_label_objects", random.chance(0.3));
    if profile.wipe_tower {
        settings.flag("wipe_tower support_material_synchronize_layers", true);
        settings.flag("single_extruder_multi_material", random.chance(0.5));
        settings.flag("single_extruder_multi_material_priming", random.chance(0.3));
        settings.set("support_material_extruder support_material_interface_extruder", 0);
        settings.set("wipe_tower_x", 150);
        settings.set("wipe_tower_y", 205);
        settings.set("wiping_volumes_matrix", "0,50,50,0");
        settings.set("wiping_volumes_extruders", "25,25,25,25");
    }
}

fn slic3r_only(settings: &mut Settings, profile: &Profile, random: &mut Random) {
    // Slic3r marks no layers by itself, and the marks are ground truth for the parser.
    settings.set("layer_gcode", ";LAYER:[layer_num]");
    settings.flag("has_heatbed", profile.thermal.bed_c > 0.0);
    settings.flag("fill_gaps", profile.gap_fill);
    // Its own spacing of objects printed one at a time fails its own collision check.
    settings.set("duplicate_distance", 30);
    settings.flag("adaptive_slicing", profile.adaptive_layers);
    settings.set("adaptive_slicing_quality", pick_word(random, "40% 60% 75%"));
    settings.set(
        "top_infill_pattern bottom_infill_pattern",
        pick_word(random, "rectilinear rectilinear rectilinear concentric"),
    );
}
