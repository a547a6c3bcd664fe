use std::f32::consts::TAU;

use crate::{assert_near, index};

/// A ring of 24 moves around (`x`, 50), climbing evenly from `from_z` to `to_z`. `bed` is added to every height.
fn ring_over(x: f32, from_z: f32, to_z: f32, bed: impl Fn(f32) -> f32) -> String {
    let point = |step: u8| {
        let turned = f32::from(step) / 24.0;
        let (sine, cosine) = (TAU * turned).sin_cos();
        let z = from_z + (to_z - from_z) * turned + bed(x + 10.0 * cosine);
        format!("G1 X{:.3} Y{:.3} Z{z:.3}", x + 10.0 * cosine, 50.0 + 10.0 * sine)
    };
    point(0) + "\n" + &(1..=24).map(|step| point(step) + " E0.1\n").collect::<String>()
}

fn ring(x: f32, z: f32) -> String {
    ring_over(x, z, z, |_| 0.0)
}

fn heights(pieces: &[&str]) -> Vec<f32> {
    let layers = index(format!("M83\n{}", pieces.concat())).layers;
    layers.iter().map(|layer| (layer.z_mm * 100.0).round() / 100.0).collect()
}

#[test]
fn comments_and_hops_make_no_layers() {
    let hop = ";LAYER:7\nG1 Z1.2\nG1 X0 Y0\n;LAYER_CHANGE\nG2 Z1.6 I1 J0\n";
    assert_eq!(heights(&[&ring(50.0, 0.2), hop, &ring(80.0, 0.2), hop, &ring(50.0, 0.4)]), [0.2, 0.4]);
}

#[test]
fn purge_lines_are_not_layers_but_their_filament_counts() {
    let part = ring(50.0, 0.2) + &ring(50.0, 0.4);
    let line = |z: f32| format!("G1 X0 Y0 Z{z}\nG1 X100 E5\nG1 Y0.4\nG1 X0 E5\n");
    for (purge, purge_mm) in [
        (line(0.3), 10.0),
        (line(0.2), 10.0),
        (line(0.1), 10.0),
        (line(0.25) + &line(0.45), 20.0),
        ("G1 Z15\nG1 E30\nG1 X20 E1\n".to_owned(), 1.0),
    ] {
        assert_eq!(heights(&[&purge, &part]), [0.2, 0.4], "{purge}");
        let index = index(format!("M83\n{purge}{part}"));
        assert_near(index.filament_mm, purge_mm + 4.8);
        assert_near(index.layers[0].filament_mm, 2.4);
        assert_eq!(index.layer_at(3), None);
    }
}

#[test]
fn a_small_part_is_not_taken_for_a_purge() {
    let wall = |z: f32| format!("G1 X0 Y0 Z{z}\nG1 X30 E1\n");
    assert_eq!(heights(&[&wall(0.2), &wall(0.4), &wall(0.6)]), [0.2, 0.4, 0.6]);
    assert_eq!(heights(&[&ring(50.0, 0.3), &ring(50.0, 0.2), &ring(50.0, 0.7)]), [0.3, 0.2, 0.7]);
}

#[test]
fn rafts_and_interleaved_supports_keep_each_height() {
    let expected = [0.3, 0.57, 0.77, 1.07, 1.1, 1.27, 1.4, 1.47];
    assert_eq!(heights(&[&expected.map(|z| ring(50.0, z)).concat()]), expected);
}

#[test]
fn objects_printed_one_at_a_time_keep_the_files_order() {
    let object = |x: f32| [0.2, 0.4, 0.6].map(|z| ring(x, z)).concat();
    assert_eq!(heights(&[&object(50.0), &object(100.0)]), [0.2, 0.4, 0.6, 0.2, 0.4, 0.6]);
    assert_near(index(format!("M83\n{}{}", object(50.0), object(100.0))).thickness_mm(3), 0.2);
}

#[test]
fn a_spiral_has_a_layer_for_each_turn() {
    let turn = |turn: u8| ring_over(50.0, 0.2 * f32::from(turn), 0.2 * f32::from(turn + 1), |_| 0.0);
    let found = heights(&[&ring(50.0, 0.2), &(1..100).map(turn).collect::<String>()]);
    assert_eq!(found, (1..=100_u8).map(|layer| f32::from(layer) / 5.0).collect::<Vec<_>>());
}

#[test]
fn a_scarf_seam_belongs_to_the_layer_that_it_ramps_up_to() {
    let scarf = |x: f32| ring_over(x, 0.22, 0.4, |_| 0.0) + &ring(x, 0.4);
    assert_eq!(heights(&[&ring(50.0, 0.2), &scarf(50.0), &scarf(80.0), &ring(50.0, 0.6)]), [0.2, 0.4, 0.6]);
}

#[test]
fn a_bed_mesh_is_taken_out_and_hides_no_shift() {
    let tilted = |z: f32| format!("G91\nG1 Z0.2\nG90\n{}", ring_over(50.0, z, z, |x| 0.02 * (x - 60.0)));
    let print = |shift: f32| -> String {
        (1..=20_u8)
            .map(|layer| tilted(0.2 * f32::from(layer) + 1.0 + if layer > 10 { shift } else { 0.0 }))
            .collect()
    };
    assert_eq!(heights(&[&print(0.0)]).len(), 20);
    assert_near(index(format!("M83\n{}", print(0.0))).thickness_mm(10), 0.2);
    assert_near(index(format!("M83\n{}", print(0.1))).thickness_mm(10), 0.3);
}

#[test]
fn a_layer_runs_from_the_move_that_leaves_the_last_height() {
    let index = index("M83\nG1 Z0.2\nG1 X9 E1\nG1 X0\nG1 Z0.4\nM106\nG1 X9 E1\nG1 Z5\nM84\n");
    assert_eq!(index.layers.iter().map(|layer| layer.lines.clone()).collect::<Vec<_>>(), [2..=4, 5..=7]);
    assert_eq!([1, 4, 5, 8].map(|line| index.layer_at(line)), [None, Some(0), Some(1), None]);
}

#[test]
fn a_giant_layer_is_split_into_sections_that_cover_it() {
    let index = index(format!("M83\nG1 Z0.2\n{}", "G1 X9 E1\nG1 X0 E1\n".repeat(130_000)));
    assert_eq!((index.layers.len(), index.sections.len()), (1, 6));
    assert!(
        index.sections.iter().flat_map(|section| section.lines.clone()).eq(index.layers[0].lines.clone())
    );
}

#[test]
fn relative_e_is_recognised_when_a_macro_may_have_set_it() {
    let part = ring(50.0, 0.2) + &ring(50.0, 0.4);
    assert_near(index(format!("PRINT_START BED=60\n{part}")).filament_mm, 4.8);
    assert_near(index(format!("PRINT_START BED=60\nM82\n{part}")).filament_mm, 0.1);
}
