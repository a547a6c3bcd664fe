use crate::index;

const PRINT: &str = "M83\nG1 Z0.2\nG1 X20 E1\nG1 Y20 E1\nG1 X0 E1\nG1 Y0 E1\n";

#[test]
fn the_start_codes_last_wait_for_a_printing_temperature_is_kept() {
    let awaited = |start: &str| {
        let intent = index(format!("{start}\n{PRINT}M109 S250\nM190 S20\n")).intent;
        (intent.awaited_nozzle_c, intent.awaited_bed_c)
    };
    assert_eq!(awaited("M190 S60\nM109 R170\nM109 S215\nM104 S230"), (Some(215.0), Some(60.0)));
    assert_eq!(awaited("M109 S250\nM109 S140\nM140 S60"), (None, None));
}

#[test]
fn listed_settings_are_read_at_either_end_of_a_long_file() {
    let padding = "; filler\n".repeat(30_000);
    let head = "; made by hand\n; nozzle_temperature = 220,240,220\r\n;Layer height: 0.16\n; standby_temperature = 150\n";
    let tail = "; hot_plate_temp = 55\n;   temperatureSetpointTemperatures,205,60\n; temperature = secret,-1,inf\n\
        ; material_flow_temp_graph = [[3.0,210],[12.0,220]]\n";
    let intent = index(format!("{head}{padding}{PRINT}{padding}{tail}")).intent;
    assert_eq!(intent.nozzle_c, [220.0, 240.0, 205.0, 210.0]);
    assert_eq!((intent.bed_c, intent.layer_mm), (vec![55.0, 60.0], vec![0.16]));
}

#[test]
fn stated_filament_adds_up_tools_and_counts_a_repeated_total_once() {
    let stated = |comments: &str| index(format!("{PRINT}{comments}")).intent.filament_mm;
    assert_eq!(
        stated("; filament used [mm] = 100.5, 200\r\n; total filament length [mm] : 300.5\n"),
        Some(300.5)
    );
    assert_eq!(stated(";Filament used: 1.5m\n"), Some(1500.0));
    assert_eq!(stated("; filament used [g] = 4\n"), None);
}
