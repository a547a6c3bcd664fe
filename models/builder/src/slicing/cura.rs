//! CuraEngine's command line. The engine evaluates no formulas, so every derived setting is spelt out.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::profile::{Adhesion, Mode, Profile, pick_word};
use super::{BED_MM, INSTALL_HINT, Job, Settings, Slicer, custom_gcode};
use crate::random::{Random, round_to};

const PRINTER: &str = "fdmprinter.def.json";
const EXTRUDER: &str = "fdmextruder.def.json";

pub fn definitions(slicer: Slicer) -> Result<PathBuf> {
    Some(Slicer::cache()?.join(slicer.name()))
        .filter(|folder| folder.join(PRINTER).is_file())
        .with_context(|| format!("Cura's definitions are missing: {INSTALL_HINT}"))
}

pub fn arguments(slicer: Slicer, job: &Job, random: &mut Random) -> Result<Vec<OsString>> {
    let profile = job.profile;
    let mut settings = Settings::default();
    for section in [machine, shell, infill, speeds, travel, heat, bridges, supports, adhesion] {
        section(&mut settings, profile, random);
    }
    if slicer == Slicer::Cura5 {
        cura5_only(&mut settings, profile, random);
    }
    let extruders = if profile.mode == Mode::TwoExtruders { 2 } else { 1 };
    if extruders == 2 {
        second_extruder(&mut settings, profile, random);
    }
    let assignments: Vec<OsString> =
        settings.0.iter().flat_map(|(key, value)| ["-s".into(), format!("{key}={value}").into()]).collect();

    let folder = definitions(slicer)?;
    let mut arguments = vec!["slice".into(), "-j".into(), folder.join(PRINTER).into()];
    arguments.extend(assignments.iter().cloned());
    for extruder in 0..extruders {
        arguments.extend([format!("-e{extruder}").into(), "-j".into(), folder.join(EXTRUDER).into()]);
        arguments.extend(assignments.iter().cloned());
        arguments.extend(["-s".into(), format!("extruder_nr={extruder}").into()]);
    }
    arguments.extend(["-o".into(), job.output.into()]);
    for (copy, mesh) in job.plate.row().iter().enumerate() {
        // The engine copies this name into the file, so it must not hold the scratch folder's.
        let name = format!("part{copy}.stl");
        mesh.write_stl(&job.scratch.join(&name))?;
        if copy > 0 && profile.mode == Mode::OneAtATime {
            arguments.push("--next".into());
        }
        arguments.extend(["-e0".into(), "-l".into(), name.into()]);
    }
    Ok(arguments)
}

fn machine(settings: &mut Settings, profile: &Profile, random: &mut Random) {
    settings.set("machine_width machine_depth machine_height", BED_MM);
    settings.set("machine_nozzle_size", profile.nozzle_mm);
    settings.set("material_diameter", profile.filament_mm);
    let flavor = if profile.volumetric_e { "RepRap (Volumetric)" } else { "RepRap (Marlin/Sprinter)" };
    settings.set("machine_gcode_flavor", flavor);
    settings.set("machine_start_gcode", custom_gcode::start(profile, random));
    settings.set("machine_end_gcode", custom_gcode::end(random));
    settings.flag("material_print_temp_prepend material_bed_temp_prepend", random.chance(0.4));
    settings.flag("relative_extrusion", profile.relative_e);
    settings.flag("acceleration_enabled jerk_enabled", random.chance(0.2));
    settings.set("acceleration_wall_0 acceleration_topbottom", 1000);
    settings.set(
        "print_sequence",
        if profile.mode == Mode::OneAtATime { "one_at_a_time" } else { "all_at_once" },
    );
    settings.set("layer_height support_infill_sparse_thickness raft_surface_thickness", profile.layer_mm);
    settings.set("layer_height_0", profile.first_layer_mm);
    settings.flag("adaptive_layer_height_enabled", profile.adaptive_layers);
    settings
        .set("adaptive_layer_height_variation", round_to(profile.layer_mm * random.between(0.2, 0.5), 0.01));
    settings.set("adaptive_layer_height_variation_step", random.pick(&[0.01, 0.02, 0.04]));
    settings.set("meshfix_maximum_resolution", random.pick(&[0.05, 0.25, 0.5, 0.5]));
}

fn shell(settings: &mut Settings, profile: &Profile, random: &mut Random) {
    let line = profile.line_mm;
    settings.set(
        "wall_line_width_0 wall_line_width_x skin_line_width roofing_line_width skirt_brim_line_width \
         support_line_width support_roof_line_width support_bottom_line_width prime_tower_line_width",
        line,
    );
    settings.set("wall_line_width_0", round_to(line * random.pick(&[1.0, 1.0, 1.0, 0.875]), 0.01));
    settings.set("initial_layer_line_width_factor", random.pick(&[100, 100, 120, 140]));
    let flow = (profile.flow * 100.0).round();
    settings.set(
        "wall_0_material_flow wall_x_material_flow roofing_material_flow infill_material_flow \
         skirt_brim_material_flow support_material_flow prime_tower_flow",
        flow,
    );
    settings.set("skin_material_flow", flow - random.pick(&[0.0, 0.0, 0.0, 5.0]));
    settings.set("material_flow_layer_0", random.pick(&[100, 100, 105, 110]));
    settings.set("wall_line_count", profile.walls);
    settings.flag("alternate_extra_perimeter", random.chance(0.05));
    settings.flag("outer_inset_first", random.chance(0.15));
    settings.flag("optimize_wall_printing_order", random.chance(0.5));
    settings.set("wall_0_wipe_dist", if profile.retraction.wipe { profile.nozzle_mm / 2.0 } else { 0.0 });
    settings.flag(
        "travel_compensate_overlapping_walls_0_enabled travel_compensate_overlapping_walls_x_enabled",
        profile.variable_width,
    );
    settings.set("wall_min_flow", random.weighted(&[(0, 9), (30, 1)]));
    settings.set("fill_perimeter_gaps", if profile.gap_fill { "everywhere" } else { "nowhere" });
    settings.flag("filter_out_tiny_gaps", random.chance(0.7));
    settings.flag("fill_outline_gaps", profile.thin_walls);
    settings.set("z_seam_type", pick_word(random, "back shortest random sharpest_corner sharpest_corner"));
    settings.set("top_layers bottom_layers initial_bottom_layers", profile.solid_layers);
    settings.set(
        "top_bottom_pattern top_bottom_pattern_0 roofing_pattern",
        pick_word(random, "lines lines lines lines zigzag zigzag concentric"),
    );
    settings.set("roofing_layer_count", random.weighted(&[(0, 6), (1, 1)]));
    settings.set("skin_outline_count", random.pick(&[0, 1, 1]));
    settings.flag("skin_monotonic", random.chance(0.2));
    settings.set("skin_overlap_mm", round_to(line * random.pick(&[0.05, 0.1, 0.2]), 0.001));
    settings.set(
        "top_skin_preshrink bottom_skin_preshrink top_skin_expand_distance bottom_skin_expand_distance",
        line * profile.walls as f64,
    );
    settings.set("skin_edge_support_layers", 0);
    settings.flag("ironing_enabled", profile.ironing);
    settings.flag("ironing_only_highest_layer", random.chance(0.5));
    settings.set("ironing_line_spacing", random.pick(&[0.1, 0.2]));
    settings.flag("magic_fuzzy_skin_enabled", profile.fuzzy_skin);
    if profile.mode == Mode::SpiralVase {
        settings.flag("magic_spiralize", true);
        settings.set("top_layers", 0);
    }
}

fn infill(settings: &mut Settings, profile: &Profile, random: &mut Random) {
    let line = round_to(profile.line_mm * random.pick(&[1.0, 1.0, 1.0, 1.2]), 0.01);
    let directions = match profile.pattern {
        "grid" | "tetrahedral" | "quarter_cubic" => 2.0,
        "triangles" | "trihexagon" | "cubic" | "cubicsubdiv" => 3.0,
        "lightning" => 1.6,
        _ => 1.0,
    };
    let distance =
        if profile.infill_percent > 0.0 { line * 100.0 / profile.infill_percent * directions } else { 0.0 };
    settings.set("infill_line_width", line);
    settings.set("infill_pattern", profile.pattern);
    settings.set("infill_line_distance cross_infill_pocket_size", round_to(distance, 0.001));
    settings.set("infill_sparse_thickness", profile.layer_mm * profile.infill_every as f64);
    settings.flag("zig_zaggify_infill", profile.pattern.starts_with("cross") || random.chance(0.25));
    settings.flag("connect_infill_polygons", profile.pattern.starts_with("cross"));
    settings.flag("infill_before_walls", random.chance(0.5));
    settings.set("infill_overlap_mm", round_to(line * random.pick(&[0.0, 0.1, 0.1, 0.3]), 0.001));
    settings.set("infill_wipe_dist", random.pick(&[0.0, line / 4.0]));
    settings.set(
        "gradual_infill_steps",
        if profile.infill_percent < 95.0 { random.weighted(&[(0, 20), (2, 1)]) } else { 0 },
    );
    // Cura itself prints a solid part as skin throughout.
    if profile.infill_percent == 100.0 && random.chance(0.5) {
        settings.set("top_layers", 0);
        settings.set("bottom_layers initial_bottom_layers", 999_999);
    }
}

fn speeds(settings: &mut Settings, profile: &Profile, random: &mut Random) {
    let speed = profile.speed_mm_s;
    settings.set("speed_infill speed_support_infill speed_prime_tower", speed);
    settings.set("speed_wall_x", speed * random.pick(&[0.5, 0.75, 1.0]));
    settings.set("speed_wall_0", speed * random.pick(&[0.4, 0.5, 0.5]));
    settings.set("speed_topbottom speed_roofing", speed * random.pick(&[0.5, 0.5, 0.8]));
    settings.set("speed_travel", profile.travel_mm_s);
    settings.set("speed_print_layer_0 skirt_brim_speed", random.pick(&[15, 20, 30]));
    settings.flag("speed_equalize_flow_enabled", random.chance(0.1));
}

fn travel(settings: &mut Settings, profile: &Profile, random: &mut Random) {
    let retraction = &profile.retraction;
    settings.flag("retraction_enable", retraction.retract_mm > 0.0);
    settings.set("retraction_amount retraction_extrusion_window", retraction.retract_mm);
    settings.set("retraction_retract_speed retraction_prime_speed", retraction.retract_mm_s);
    settings.flag("machine_firmware_retract", retraction.firmware_retract);
    settings.set("retraction_extra_prime_amount", retraction.extra_restart_mm);
    settings.set("retraction_min_travel", random.pick(&[0.8, 1.5, 5.0]));
    settings.flag("retract_at_layer_change", random.chance(0.2));
    settings.flag("retraction_hop_enabled", retraction.z_hop_mm > 0.0);
    settings.set("retraction_hop", retraction.z_hop_mm);
    settings.set(
        "retraction_combing",
        pick_word(random, "off all all all noskin noskin infill no_outer_surfaces"),
    );
    settings.set("retraction_combing_max_distance", random.pick(&[0, 0, 10, 30]));
    settings.flag("travel_retract_before_outer_wall", random.chance(0.3));
    settings.flag("coasting_enable", profile.coasting);
    settings.set(
        "coasting_volume",
        round_to(profile.nozzle_mm.powi(3) * random.pick(&[0.5, 1.0, 1.0, 2.0]), 0.001),
    );
}

fn heat(settings: &mut Settings, profile: &Profile, random: &mut Random) {
    let thermal = &profile.thermal;
    settings.set(
        "material_print_temperature material_initial_print_temperature material_final_print_temperature",
        thermal.nozzle_c,
    );
    settings.set("material_print_temperature_layer_0", thermal.first_nozzle_c);
    settings.flag("machine_heated_bed", thermal.bed_c > 0.0);
    settings.set("material_bed_temperature", thermal.bed_c);
    settings.set("material_bed_temperature_layer_0", thermal.first_bed_c);
    settings.flag("cool_fan_enabled", thermal.fan_max_percent > 0.0);
    settings.set("cool_fan_speed_min", thermal.fan_min_percent);
    settings.set("cool_fan_speed_max", thermal.fan_max_percent);
    settings.set("cool_fan_full_layer", random.pick(&[2, 2, 3, 4, 4, 6]));
    settings.set("cool_min_layer_time_fan_speed_max", thermal.fan_below_layer_s.min(30.0) + 1.0);
    settings.set("cool_min_layer_time", thermal.slow_below_layer_s);
    settings.flag("cool_lift_head", random.chance(0.04));
}

fn bridges(settings: &mut Settings, profile: &Profile, random: &mut Random) {
    settings.flag("bridge_settings_enabled", random.chance(0.25));
    settings.set("bridge_fan_speed", profile.thermal.bridge_fan_percent);
    settings
        .set("bridge_fan_speed_2 bridge_fan_speed_3", random.pick(&[0.0, profile.thermal.fan_max_percent]));
    settings.flag("bridge_enable_more_layers", random.chance(0.5));
    settings.set("bridge_wall_material_flow bridge_skin_material_flow", random.pick(&[50, 60, 80, 100]));
    settings.set("bridge_wall_coast", random.pick(&[0, 100]));
}

fn supports(settings: &mut Settings, profile: &Profile, random: &mut Random) {
    settings.flag("support_enable", profile.supports);
    let tree = random.chance(0.1);
    let pattern = pick_word(random, "zigzag zigzag zigzag lines grid triangles concentric");
    settings.set("support_structure", if tree { "tree" } else { "normal" });
    settings.set("support_type", pick_word(random, "everywhere everywhere buildplate"));
    settings.set("support_pattern", pattern);
    settings.set("support_wall_count", u8::from(tree || !matches!(pattern, "zigzag" | "lines")));
    settings.set("support_line_distance support_initial_layer_line_distance", random.stepped(2.0, 4.0, 0.1));
    settings.set("support_top_distance support_bottom_distance", profile.layer_mm);
    settings.flag("support_roof_enable support_bottom_enable", random.chance(0.4));
    settings.set(
        "support_roof_pattern support_bottom_pattern",
        pick_word(random, "concentric lines grid zigzag"),
    );
    settings.set("support_roof_line_distance support_bottom_line_distance", profile.line_mm * 2.0);
    settings.flag("support_fan_enable", profile.supports && random.chance(0.15));
    if profile.layer_mm <= 0.4 * profile.nozzle_mm && random.chance(0.4) {
        settings.set("support_infill_sparse_thickness", profile.layer_mm * 2.0);
    }
}

fn adhesion(settings: &mut Settings, profile: &Profile, random: &mut Random) {
    let kind = match profile.adhesion {
        Adhesion::None => "none",
        Adhesion::Skirt => "skirt",
        Adhesion::Brim => "brim",
        Adhesion::Raft => "raft",
    };
    settings.set("adhesion_type", kind);
    settings.set("skirt_line_count", random.count(1, 3));
    settings.set("brim_line_count", random.count(5, 18));
    settings.set("raft_margin", random.count(3, 8));
    let air_gap = random.pick(&[0.2, 0.25, 0.3]);
    settings.set("raft_airgap", air_gap);
    settings.set("layer_0_z_overlap", air_gap / 2.0);
    settings.set("raft_surface_line_width raft_surface_line_spacing", profile.line_mm);
    settings.set("raft_interface_thickness", profile.layer_mm * 1.5);
    settings.set("raft_interface_line_width raft_base_line_width", profile.line_mm * 2.0);
    settings.set("raft_interface_line_spacing", profile.line_mm * 2.0 + 0.2);
    settings.set("raft_base_thickness", profile.first_layer_mm * 1.2);
    settings.set("raft_base_line_spacing", profile.line_mm * 4.0);
}

/// Walls of varying width, which replace gap fill and overlap compensation.
fn cura5_only(settings: &mut Settings, profile: &Profile, random: &mut Random) {
    let (line, least_share) = (profile.line_mm, random.pick(&[0.85, 0.85, 0.75, 0.5]));
    settings.set("line_width wall_transition_length", line);
    settings.set("wall_transition_filter_deviation min_feature_size", round_to(line / 4.0, 0.001));
    settings.set(
        "min_wall_line_width min_even_wall_line_width min_odd_wall_line_width min_bead_width",
        round_to(line * least_share, 0.001),
    );
    settings.set("wall_split_middle_threshold", (100.0 * (2.0 * least_share - 1.0)).round().max(1.0));
    settings.set("wall_add_middle_threshold", (100.0 * least_share).round());
    settings.set("wall_distribution_count", random.pick(&[1, 1, 1, 2]));
    settings.set("inset_direction", pick_word(random, "inside_out inside_out outside_in"));
    settings.set("speed_equalize_flow_width_factor", random.pick(&[0, 100, 100, 110]));
    settings.set("meshfix_maximum_extrusion_area_deviation", random.pick(&[2000, 50_000]));
    settings.flag("material_alternate_walls", random.chance(0.05));
    settings.flag("fill_outline_gaps", random.chance(0.85));
    settings.flag("machine_scale_fan_speed_zero_to_one", random.chance(0.04));
    // Creality Print, which descends from Cura, heats by each layer's flow.
    if random.chance(0.12) {
        let nozzle = profile.thermal.nozzle_c;
        settings.flag("material_flow_dependent_temperature", true);
        settings.set("material_flow_temp_graph", format!("[[0.5,{}],[8,{}]]", nozzle - 10.0, nozzle + 5.0));
    }
}

fn second_extruder(settings: &mut Settings, profile: &Profile, random: &mut Random) {
    let nozzle = profile.thermal.nozzle_c;
    settings.set("machine_extruder_count extruders_enabled_count", 2);
    settings.set(pick_word(random, "infill_extruder_nr wall_0_extruder_nr top_bottom_extruder_nr"), 1);
    settings.set("support_roof_extruder_nr support_bottom_extruder_nr", 1);
    settings.set("material_standby_temperature", nozzle - random.stepped(25.0, 100.0, 5.0));
    let early = random.pick(&[0.0, 5.0, 10.0]);
    settings.set("material_initial_print_temperature", nozzle - early);
    settings.set("material_final_print_temperature", nozzle - early * 1.5);
    settings.set("machine_min_cool_heat_time_window", 15);
    settings.set("switch_extruder_retraction_amount", 16);
    settings.flag("prime_tower_enable", profile.wipe_tower);
    settings.set("prime_tower_position_x prime_tower_position_y", 215);
}
