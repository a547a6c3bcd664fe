use fastrand::Rng;
use glam::{UVec3, Vec3, uvec3};

use super::*;
use crate::Poses;

/// An L with a thick foot, which looks different from every side.
fn is_in_bracket(at: Vec3) -> bool {
    let within = |high: Vec3| at.cmpge(Vec3::ZERO).all() && at.cmplt(high).all();
    within(Vec3::new(80.0, 14.0, 10.0)) || within(Vec3::new(16.0, 20.0, 40.0))
}

fn bracket() -> Solid {
    Solid::from_cells(Vec3::ZERO, 1.0, uvec3(80, 20, 40), |cell| is_in_bracket(cell.as_vec3() + 0.5))
}

fn overlap(a: &[u8], b: &[u8]) -> f32 {
    let count =
        |test: fn(bool, bool) -> bool| a.iter().zip(b).filter(|&(&a, &b)| test(a > 0, b > 0)).count() as f32;
    count(|a, b| a && b) / count(|a, b| a || b)
}

#[test]
fn the_print_frame_has_x_to_the_right_and_z_up() {
    let projection = Projection::in_print_frame(&bracket());
    let front = |column: usize, row: usize| projection.view(View::Xz)[row * SIDE + column];
    assert!(front(10, 40) > front(120, 90) && front(120, 90) > 0, "the foot is deeper than the arm");
    assert_eq!(front(120, 40), 0);
    let area = |view| projection.view(view).iter().filter(|&&pixel| pixel > 0).count() as f32;
    let expected = [16.0 * 20.0 + 64.0 * 14.0, 16.0 * 40.0 + 64.0 * 10.0, 20.0 * 40.0];
    for (view, mm2) in View::ALL.into_iter().zip(expected) {
        assert!((area(view) / (mm2 * (124.0_f32 / 80.0).powi(2)) - 1.0).abs() < 0.06, "{view:?}");
    }
}

#[test]
fn own_axes_undo_any_pose() {
    let upright = Projection::in_own_axes(&bracket());
    for seed in 0..4 {
        let pose = Poses::Any.draw(&mut Rng::with_seed(seed));
        let is_filled =
            |cell: UVec3| is_in_bracket(pose * (cell.as_vec3() - 50.0) + Vec3::new(40.0, 10.0, 20.0));
        let turned =
            Projection::in_own_axes(&Solid::from_cells(Vec3::ZERO, 1.0, UVec3::splat(100), is_filled));
        assert!(overlap(upright.view(View::Xy), turned.view(View::Xy)) > 0.85, "{seed}");
    }
}

#[test]
fn a_frame_does_not_depend_on_what_is_printed_later() {
    let overhang = |cell: UVec3| cell.z >= 60 || is_in_bracket(cell.as_vec3() + 0.5);
    let taller = Solid::from_cells(Vec3::ZERO, 1.0, uvec3(150, 90, 70), overhang);
    let frame_at = |solid: &Solid, z_mm: f32| {
        let mut shadows = Shadows::of(solid);
        shadows.grow_to(z_mm);
        shadows.frame()
    };
    assert_eq!(frame_at(&bracket(), 25.0), frame_at(&taller, 25.0));
    assert_ne!(frame_at(&bracket(), 25.0), frame_at(&bracket(), 35.0));
    assert_eq!(Projection::so_far(&bracket(), 25.0), Projection::so_far(&taller, 25.0));
    assert!(frame_at(&bracket(), 0.0).is_empty());
}

#[test]
fn frames_come_every_five_layers_and_at_the_end() {
    let heights: Vec<_> = (1..=12).map(|layer| layer as f32).collect();
    assert_eq!(frame_heights(&heights).collect::<Vec<_>>(), [(5, 5.0), (10, 10.0), (12, f32::INFINITY)]);
}

#[test]
fn a_picture_gives_the_frame_that_the_solid_gives() {
    let solid = bracket();
    let mut shadows = Shadows::of(&solid);
    shadows.grow_to(25.0);
    let image = Image::read(&shadows.projection().image().to_png()).unwrap();
    assert!(overlap(Frame::seen(&image, None, None).unwrap().pixels(), shadows.frame().pixels()) > 0.9);
}

#[test]
fn one_camera_finds_the_part_on_any_background() {
    let photograph = |background: fn(usize) -> u8, has_part: bool| {
        let is_part =
            |at: usize| has_part && (20..60).contains(&(at % 100)) && (30..40).contains(&(at / 100));
        Image::new(100, 80, (0..8000).map(|at| if is_part(at) { 30 } else { background(at) }).collect())
    };
    let seen = |image, bed: Option<&Image>| Frame::seen(&image, Some(View::Yz), bed).unwrap();
    let plain = seen(photograph(|_| 220, true), None);
    assert_eq!(plain.pixels().iter().position(|&pixel| pixel > 0), Some((2 * 64 + 24) * 64 + 1));
    assert_eq!(seen(photograph(|at| if at == 505 { 0 } else { 220 }, true), None), plain);
    let stripes = |at: usize| if at % 100 < 50 { 120 } else { 250 };
    assert_eq!(seen(photograph(stripes, true), Some(&photograph(stripes, false))), plain);
    assert!(seen(photograph(|at| 200 + (at % 7) as u8, false), None).is_empty());
}

#[test]
fn a_half_written_picture_is_an_error() {
    let png = thumbnail(&bracket());
    assert_eq!(Image::read(&png).unwrap().size(), (3 * SIDE, SIDE));
    for length in [0, 4, 30, png.len() / 2, png.len() - 20] {
        assert!(Image::read(&png[..length]).is_err(), "{length}");
    }
}
