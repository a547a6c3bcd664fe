use std::f32::consts::{PI, TAU};

use glam::{Vec2, Vec3, vec2, vec3};
use layerguard_features::{Norms, RunExtractor};
use layerguard_gcode::{Index, Snapshot};
use layerguard_shape::{Parts, Plan, Purpose, Trace};
use proptest::prelude::*;

use crate::plate::{BEAD_MM, Plate, Rectangle, Style, USUAL, rectangle};
use crate::{assert_volume, cases, containers, has_volume, only_part, parts_of};

const BLOCK: Rectangle = Rectangle(vec2(50.0, 50.0), vec2(80.0, 70.0));
const BLOCK_MM3: f32 = 30.0 * 20.0 * 10.0;
/// A post of 10 by 20 by 10 mm under a deck of 40 by 20 by 4 mm.
const TABLE_MM3: f32 = 2000.0 + 3200.0;
const UNDER_DECK: Rectangle = Rectangle(vec2(61.0, 50.5), vec2(89.5, 69.5));

fn block(style: Style) -> Plate {
    let mut plate = Plate::default();
    plate.block(0..50, BLOCK, style);
    plate
}

fn table() -> Plate {
    let mut plate = Plate::default();
    plate.block(0..50, rectangle(50.0, 50.0, 10.0, 20.0), USUAL).block(
        50..70,
        rectangle(50.0, 50.0, 40.0, 20.0),
        USUAL,
    );
    plate
}

#[test]
fn a_part_has_its_size_and_its_place() {
    let gcode = block(USUAL).gcode();
    let part = only_part(&gcode);
    let ((low, high), place) = (part.solid.bounds(), part.place.unwrap());
    assert!(low.abs_diff_eq(BLOCK.0.extend(0.0), 0.15) && high.abs_diff_eq(BLOCK.1.extend(10.0), 0.15));
    assert_eq!((place.layers, *place.lines.end()), (0..=49, gcode.lines().count() as u64));
    assert_volume(&part.solid.below(place.heights_mm[24]), BLOCK_MM3 / 2.0);
    assert_eq!(part.others, []);
}

#[test]
fn a_packed_file_gives_the_same_parts() {
    let gcode = table().gcode();
    let entry = containers::Entry::uncompressed("Metadata/plate_3.gcode", gcode.as_bytes());
    let plates = layerguard_shape::read_parts(&containers::zip(&[entry])[..]).unwrap();
    assert_eq!((plates[0].plate, &plates[0].parts), (Some(3), &parts_of(&gcode)));
}

#[test]
fn neither_infill_nor_open_walls_change_the_solid() {
    for style in [
        Style { infill_spacing_mm: None, ..USUAL },
        Style { infill_spacing_mm: Some(BEAD_MM), ..USUAL },
        Style { walls: 1, ..USUAL },
        Style { top_layers: 0, ..USUAL },
        Style { gap_mm: 3.0, ..USUAL },
    ] {
        assert_volume(&only_part(block(style).gcode()).solid, BLOCK_MM3);
    }
}

#[test]
fn a_hole_stays_open_with_support_in_it() {
    let (mut plate, hole) = (Plate::default(), rectangle(60.0, 55.0, 10.0, 10.0));
    for ring in [BLOCK.inset(0.5), BLOCK.inset(1.5), hole.inset(-1.5), hole.inset(-0.5)] {
        plate.path(0..50, &ring.ring(0.0));
    }
    for x in [50.9, 70.9] {
        plate.path(0..50, &rectangle(x, 50.9, 8.2, 18.2).zigzag(2.0));
    }
    let solid = only_part(plate.path(0..50, &hole.inset(2.0).zigzag(2.0)).gcode()).solid;
    assert!(!solid.contains(vec3(65.0, 60.0, 5.0)));
    assert_volume(&solid, BLOCK_MM3 - 1000.0);
}

#[test]
fn an_open_shell_is_also_read_as_a_solid() {
    let part = only_part(block(Style { infill_spacing_mm: None, top_layers: 0, ..USUAL }).gcode());
    assert!(!part.solid.contains(vec3(65.0, 60.0, 5.0)));
    assert_volume(&part.others[0], BLOCK_MM3);
}

#[test]
fn a_spiral_vase_is_one_part() {
    let mut gcode = "M83\nG0 X60 Y50 Z0.2 F1800\n".to_owned();
    for step in 1..=6000 {
        let Vec2 { x, y } = 50.0 + 10.0 * Vec2::from_angle(step as f32 * TAU / 60.0);
        gcode += &format!("G1 X{x:.3} Y{y:.3} Z{:.3} E0.0348\n", 0.2 + step as f32 / 300.0);
    }
    assert_volume(&only_part(gcode).others[0], PI * 10.2 * 10.2 * 20.2);
}

#[test]
fn walls_in_shreds_still_give_the_part() {
    let mut plate = Plate::default();
    for inset in [0.5, 1.5] {
        let ring = BLOCK.inset(inset).ring(0.0);
        for side in [0, 2, 1, 3] {
            plate.path(0..50, &ring[side..side + 2]);
        }
    }
    let skin = BLOCK.inset(2.3).zigzag(BEAD_MM);
    let part = only_part(plate.path(0..3, &skin).path(47..50, &skin).gcode());
    assert!((part.solid.volume_mm3() / BLOCK_MM3 - 1.0).abs() < 0.08, "{part:?}");
}

#[test]
fn a_skirt_and_a_shared_brim_are_left_out() {
    let (mut plate, both) = (Plate::default(), rectangle(50.0, 50.0, 45.0, 20.0));
    plate.path(0..3, &both.inset(-30.0).ring(0.0)).block(0..1, both.inset(-10.0), USUAL);
    plate.block(1..50, BLOCK, USUAL).block(1..25, rectangle(85.0, 50.0, 10.0, 10.0), USUAL);
    let [large, small] = &parts_of(plate.gcode()).parts[..] else { panic!("not two parts") };
    assert_volume(&large.solid, BLOCK_MM3);
    assert_volume(&small.solid, 500.0);
}

#[test]
fn a_raft_is_left_out() {
    let mut plate = Plate::default();
    plate.block(0..4, BLOCK.inset(-10.0), Style { walls: 1, ..USUAL }).block(5..55, BLOCK, USUAL);
    assert_volume(&only_part(plate.gcode()).solid, BLOCK_MM3);
}

#[test]
fn supports_are_left_out_of_the_first_reading() {
    let (mut open, mut walled, mut tree) = (table(), table(), table());
    open.path(0..49, &UNDER_DECK.zigzag(2.5));
    walled.path(0..49, &UNDER_DECK.ring(0.0)).path(0..49, &UNDER_DECK.inset(0.8).zigzag(2.5));
    tree.path(0..49, &rectangle(80.0, 58.0, 4.0, 4.0).ring(0.0));
    for plate in [open, walled, tree] {
        assert_volume(&only_part(plate.gcode()).solid, TABLE_MM3);
    }
}

#[test]
fn a_comment_adds_a_reading_where_geometry_cannot_tell() {
    let mut plate = table();
    plate.say(0..50, ";TYPE:SUPPORT").block(0..50, UNDER_DECK, USUAL).say(0..50, ";TYPE:WALL-OUTER");
    let part = only_part(plate.gcode());
    assert!(
        !has_volume(&part.solid, TABLE_MM3) && part.others.iter().any(|other| has_volume(other, TABLE_MM3))
    );
    let trusted = layerguard_shape::read_trusted_parts(plate.gcode().as_bytes()).unwrap();
    assert_volume(&trusted[0].parts.parts[0].solid, TABLE_MM3);
}

#[test]
fn a_part_that_is_called_support_still_comes_out() {
    let gcode = block(USUAL).gcode();
    assert_eq!(only_part(gcode.replace("G0 X", ";TYPE:SUPPORT\nG0 X")).solid, only_part(gcode).solid);
}

#[test]
fn parts_printed_one_at_a_time_come_apart() {
    let second = Plate::default().block(0..25, rectangle(120.0, 50.0, 10.0, 10.0), USUAL).gcode();
    let parts = parts_of(block(USUAL).gcode() + &second).parts;
    assert_eq!(
        Vec::from_iter(parts.iter().map(|part| part.place.clone().unwrap().layers)),
        [0..=49, 50..=74]
    );
    assert_volume(&parts[1].solid, 500.0);
}

#[test]
fn two_colours_are_one_part_and_their_tower_is_none() {
    let mut plate = Plate::default();
    for (tool, x) in [("T0", 50.0), ("T1", 65.0)] {
        plate.say(0..50, tool);
        if tool == "T0" {
            plate.path(0..50, &rectangle(150.0, 50.0, 40.0, 12.0).ring(0.0));
        }
        plate.path(0..50, &rectangle(150.3, 50.3 + (x - 50.0) * 0.4, 39.4, 5.4).zigzag(BEAD_MM));
        plate.block(0..50, rectangle(x, 50.0, 15.0, 20.0), USUAL);
    }
    assert_volume(&only_part(plate.gcode()).solid, BLOCK_MM3);
}

#[test]
fn neither_a_large_mate_nor_a_stray_line_coarsens_a_part() {
    let clip = rectangle(10.0, 10.0, 10.0, 6.0);
    let alone = only_part(Plate::default().block(0..20, clip, USUAL).gcode()).solid;
    let mut plate = Plate::default();
    plate.block(0..20, clip, USUAL).block(0..20, rectangle(40.0, 10.0, 200.0, 200.0), USUAL);
    let parts = parts_of(plate.path(10..11, &[Vec2::splat(90_000.0), Vec2::splat(90_020.0)]).gcode()).parts;
    assert_eq!(parts.len(), 2);
    assert!((parts[1].solid.cell_mm() / alone.cell_mm() - 1.0).abs() < 0.1);
    assert_volume(&parts[0].solid, 160_000.0);
}

#[test]
fn shards_make_no_difference() {
    let mut plate = table();
    plate.say(0..1, ";TYPE:Support material").path(0..49, &UNDER_DECK.zigzag(0.1));
    let gcode = plate.say(30..31, ";TYPE:Perimeter").gcode();
    let snapshot = Snapshot::take(gcode.as_bytes()).unwrap();
    let index = Index::build(&snapshot).unwrap();
    let (plan, norms, mut traces) = (Plan::of(&index), Norms::of(&index), Vec::new());
    for shard in index.shards(0) {
        let mut send =
            |trace| traces.push(postcard::from_bytes_exact(&postcard::to_vec(&trace).unwrap()).unwrap());
        let trace = |scene: &layerguard_features::Scene| send(Trace::of(&plan, scene));
        RunExtractor::default().extract(&snapshot, &index, &norms, &shard, trace).unwrap();
    }
    assert_eq!(Parts::assemble(&index, &traces, Purpose::Any), parts_of(&gcode));
    assert_eq!(Parts::assemble(&index, &traces[1..], Purpose::Any).unread, 1);
}

proptest! {
    #![proptest_config(cases(24))]

    #[test]
    fn any_block_has_its_volume(size in [6.0..80.0_f32, 6.0..80.0], layers in 10..60_usize, walls in 1..4_usize) {
        let gcode = Plate::default().block(0..layers, rectangle(7.0, 9.0, size[0], size[1]), Style { walls, ..USUAL }).gcode();
        assert_volume(&only_part(gcode).solid, size[0] * size[1] * layers as f32 * 0.2);
    }

    #[test]
    fn any_scribble_gives_sound_solids(
        paths in prop::collection::vec((0..6_usize, prop::collection::vec((-9..9, -9..9), 2..9), any::<bool>()), 1..30),
        scale in prop::sample::select(vec![0.002, 0.3, 4.0, 5000.0]),
    ) {
        let mut plate = block(USUAL);
        for (layer, points, is_closed) in paths {
            let mut path = Vec::from_iter(points.iter().map(|&(x, y)| vec2(x as f32, y as f32) * scale));
            path.extend(is_closed.then_some(path[0]));
            plate.path(layer..layer + 3, &path);
        }
        for solid in parts_of(plate.gcode()).parts.iter().flat_map(|part| part.readings()) {
            let (low, high): (Vec3, Vec3) = solid.bounds();
            prop_assert!(solid.count() > 0 && (high - low).is_finite() && solid.dims().element_product() < 1 << 23);
        }
    }
}
