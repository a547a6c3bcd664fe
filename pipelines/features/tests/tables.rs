use arrow_array::cast::AsArray;
use arrow_array::types::Float32Type;
use layerguard_features::Table;
use layerguard_gcode::{Index, Snapshot};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn column(program: &str, table: Table, name: &str) -> Vec<f32> {
    let snapshot = Snapshot::take(program.as_bytes()).unwrap();
    let index = Index::build(&snapshot).unwrap();
    let batches = table.batches(&snapshot, &index).map(Result::unwrap);
    batches.flat_map(|batch| batch[name].as_primitive::<Float32Type>().values().to_vec()).collect()
}

#[test]
fn the_papers_features_follow_its_equations() {
    let program = "M140 S60\nM104 S200\nG1 Z0.25\nG1 X3 Y4 E0.5\nG92 E0.25\nM117 hello\n\
                   G0 Z0.75\nM106 S85\nG1 X0 Y7 E1\nG1 Y0 E2\n";
    for (name, expected) in [
        ("command_type", [0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0]),
        ("command_number", [1.0, 1.0, 92.0, 0.0, 106.0, 1.0, 1.0]),
        ("distance_mm", [0.0, 5.0, 0.0, 0.0, 0.0, 4.243, 7.0]),
        ("angle_deg", [0.0, 53.13, 0.0, 0.0, 0.0, -45.0, -90.0]),
        ("delta_e_mm", [0.0, 0.5, -0.25, 0.0, 0.0, 0.75, 1.0]),
        ("nozzle_temp_c", [200.0, 200.0, 200.0, 200.0, 0.0, 200.0, 200.0]),
        ("bed_temp_c", [60.0, 60.0, 60.0, 60.0, 0.0, 60.0, 60.0]),
        ("fan_pwm", [0.0, 0.0, 0.0, 0.0, 85.0, 85.0, 85.0]),
        ("layer_thickness_mm", [0.25, 0.25, 0.25, 0.5, 0.0, 0.5, 0.5]),
        ("z_mm", [0.25, 0.25, 0.25, 0.75, 0.0, 0.75, 0.75]),
        ("layer_number", [0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0]),
        ("layer_indicator", [0.0, 0.0, 0.0, 4.0, 4.0, 4.0, 4.0]),
        ("command_index", [0.0, 1.0, 2.0, 0.0, 1.0, 2.0, 3.0]),
        ("command_indicator", [0.0, 1.0, 2.0, 0.0, 1.0, 1.0, 2.0]),
    ] {
        let found = column(program, Table::Commands, name);
        assert!(
            found.len() == 7 && found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.001),
            "{name}: {found:?}"
        );
    }
}

#[test]
fn geometry_tells_a_cavity_from_a_hole_with_walls() {
    let gap = "G1 X0 Y0\nG1 X10 E0.4\nG1 X13\nG1 X23 E0.4\n";
    let walls = "G1 X10.3 Y-3\nG1 Y3 E0.24\nG1 X12.7 E0.1\nG1 Y-3 E0.24\n";
    let of_gap = |program: String, name| *column(&program, Table::Runs, name).iter().rev().nth(1).unwrap();

    let cavity = || format!("M83\nG1 Z0.2\nG1 X23 E0.92\nG1 Z0.4\n{gap}");
    assert_eq!(
        ["start_clearance", "end_clearance", "track_below"].map(|name| of_gap(cavity(), name)),
        [1.0; 3]
    );
    let hole = || format!("M83\nG1 Z0.2\n{walls}{gap}G1 Z0.4\n{walls}{gap}");
    assert!(of_gap(hole(), "start_clearance") < 0.5 && of_gap(hole(), "end_clearance") < 0.5);
    assert_eq!(of_gap(hole(), "track_below"), 0.0);
}

#[test]
fn a_hatch_is_one_run_until_a_line_of_it_is_thinned() {
    let hatch = |thinned: u8| -> String {
        let line = |line: u8| {
            let e = if line == thinned { 0.3 } else { 0.4 };
            format!("G0 Y{}\nG1 X{} E{e}\n", f32::from(line) * 0.4, 10 * ((line + 1) % 2))
        };
        format!("M83\nG1 Z0.2\n{}", (0..30).map(line).collect::<String>())
    };
    assert_eq!(column(&hatch(99), Table::Runs, "is_printing"), [1.0]);
    let contrasts = column(&hatch(15), Table::Runs, "flow_vs_sides");
    assert!(contrasts.len() == 3 && contrasts[0].abs() < 0.01 && contrasts[1] < -0.5, "{contrasts:?}");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_feature_of_any_program_is_finite(
        lines in prop::collection::vec("(G[0-3]|G92|M221|M10[467]|T[0-2])( [XYZEEIJFS]-?[0-9]{1,2}(\\.[0-9]{1,5})?){0,4}", 0..150)
    ) {
        let snapshot = Snapshot::take(format!("M83\nG1 X1 E1\n{}", lines.join("\n")).as_bytes()).unwrap();
        let index = Index::build(&snapshot).unwrap();
        for table in [Table::Commands, Table::Runs, Table::States] {
            for batch in table.batches(&snapshot, &index).map(Result::unwrap) {
                for name in table.feature_names() {
                    let values = batch[&name].as_primitive::<Float32Type>().values();
                    prop_assert!(values.iter().all(|value| value.is_finite()), "{}: {:?}", name, values);
                }
            }
        }
    }
}
