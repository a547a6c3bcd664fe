use glam::{Affine3A, Quat, UVec3, Vec3, vec3};
use layerguard_shape::Solid;
use layerguard_shape::watchlist::{Entry, Error, Watchlist};

use crate::shapes::{Shape, bracket, cube, in_box, notched_cube, posed, solid, washer};
use crate::{entry, list};

fn scaled(shape: Shape, scale: f32) -> Solid {
    posed(shape, Affine3A::from_scale(Vec3::splat(scale)))
}

fn name<'a>(list: &'a Watchlist, solid: &Solid) -> Option<&'a str> {
    list.best_match(solid).map(|found| found.entry.name())
}

#[test]
fn a_part_is_found_turned_mirrored_and_scaled() {
    let list = list();
    for (expected, shape) in [("bracket", bracket as Shape), ("cube", notched_cube)] {
        for (turn, mirror, scale) in [(0.7, 1.0, 0.7), (2.1, -1.0, 1.0), (4.0, -1.0, 1.4)] {
            let turn = Quat::from_rotation_z(turn) * Quat::from_rotation_x(1.7 * turn);
            let pose =
                Affine3A::from_scale_rotation_translation(vec3(mirror, 1.0, 1.0) * scale, turn, Vec3::ZERO);
            let found = list.best_match(&posed(shape, pose)).expect(expected);
            assert_eq!(found.entry.name(), expected);
            assert!((found.scale / scale - 1.0).abs() < 0.02, "{} for {scale}", found.scale);
        }
    }
}

#[test]
fn a_scrap_of_support_does_not_hide_a_part() {
    let with_scrap = solid(|point| bracket(point) || in_box(point, [-8, -9, -4], [-6, -4, 6]));
    assert_eq!(name(&list(), &with_scrap), Some("bracket"));
}

#[test]
fn relatives_do_not_match() {
    let list = list();
    let without_bore = solid(|point| bracket(point) || in_box(point, [5, 0, -8], [13, 8, 2]));
    let with_lower_wall = solid(|point| bracket(point) && point.z < 7.0);
    for relative in [without_bore, with_lower_wall, solid(cube), solid(washer)] {
        assert_eq!(name(&list, &relative), None);
    }
}

#[test]
fn size_counts_unless_it_is_waived_or_unknown() {
    let [half, double, in_metres] = [0.5, 2.0, 0.001].map(|scale| scaled(bracket, scale));
    let sized = list();
    assert_eq!([&half, &double, &in_metres].map(|solid| name(&sized, solid)), [None, None, Some("bracket")]);

    let waived = entry("bracket", bracket).at_any_size();
    for entry in [waived, Entry::new("bracket", "", 0, [&in_metres]).unwrap()] {
        let list = Watchlist::from_entries([entry]).unwrap();
        assert_eq!([&half, &double].map(|solid| name(&list, solid)), [Some("bracket"); 2]);
    }
}

#[test]
fn each_part_of_a_file_is_registered_once_and_specks_are_not() {
    let turned = posed(bracket, Affine3A::from_rotation_z(1.0));
    let parts = [solid(bracket), turned, solid(notched_cube), scaled(washer, 0.05)];
    let entry = Entry::new("kit", "", 0, &parts).unwrap();
    assert_eq!(entry.parts().len(), 2);
    let list = Watchlist::from_entries([entry]).unwrap();
    assert_eq!(name(&list, &parts[2]), Some("kit"));
    assert_eq!(list.find_all(&parts).len(), 1);
}

#[test]
fn plain_forms_are_named() {
    let form = |shape: Shape| entry("part", shape).parts()[0].plain_form();
    assert_eq!(form(cube), Some("block or plate"));
    assert_eq!(form(|point| in_box(point, [-18, -9, 0], [18, 9, 2])), Some("block or plate"));
    assert_eq!(form(washer), Some("cylinder, tube or washer"));
    assert_eq!(form(|point| point.length() < 12.0), Some("ball"));
    assert_eq!(form(bracket), None);
}

#[test]
fn slivers_and_empty_solids_do_no_harm() {
    let list = list();
    for dims in [UVec3::new(300, 1, 1), UVec3::new(64, 64, 1)] {
        let sliver = Solid::from_cells(Vec3::ZERO, 0.5, dims, |_| true);
        assert_eq!(name(&list, &sliver), None);
        let entry = Entry::new("sliver", "", 0, [&sliver]).unwrap();
        assert!(entry.parts()[0].plain_form().is_some());
        assert_eq!(Entry::from_bytes(&entry.to_bytes()), Ok(entry));
    }
    let nothing = solid(|_| false);
    assert_eq!(name(&list, &nothing), None);
    assert_eq!(Entry::new("nothing", "", 0, [&nothing]), Err(Error::NoParts));
}
