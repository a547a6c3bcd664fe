//! Turns and scales a mesh so that it slices quickly into a file of a useful size.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, PI, TAU};

use glam::{DQuat, DVec3, dvec3};

use super::profile::{Mode, Profile};
use crate::mesh::{Mesh, area_vector};
use crate::random::Random;

/// Below this width a part is mostly walls, so it is flattened instead of being shrunk further.
const SMALLEST_WIDTH_MM: f64 = 22.0;
const FEWEST_LAYERS: f64 = 20.0;

pub struct Plate {
    /// Centred on the origin.
    pub part: Mesh,
    pub copies: usize,
}

impl Plate {
    /// `moves` is roughly how many moves the sliced file should have at most.
    pub fn fit(mesh: &Mesh, profile: &Profile, moves: f64, random: &mut Random) -> Self {
        let copies = match profile.mode {
            Mode::Several | Mode::OneAtATime => random.count(2, 3),
            _ => 1,
        };
        let mesh = orient(mesh, random);
        let size = mesh.size();
        let width = size.x.max(size.y);
        let widest = if copies > 1 { 40.0 } else { random.between(60.0, 120.0) };
        let most_layers = if random.chance(0.07) { 300.0 } else { random.between(60.0, 150.0) };
        let (lowest, tallest) = (FEWEST_LAYERS * profile.layer_mm, most_layers * profile.layer_mm);

        let mut scale = (width * random.between(0.85, 1.15)).clamp(SMALLEST_WIDTH_MM, widest) / width;
        scale = scale.min((1.6 * tallest / size.z).max(SMALLEST_WIDTH_MM / width));
        let mut height = (size.z * scale).clamp(lowest, tallest);
        loop {
            let part = mesh.map(|point| point * dvec3(scale, scale, height / size.z));
            let narrowest = width * scale <= SMALLEST_WIDTH_MM;
            if estimate_moves(&part, profile) * copies as f64 <= moves || (narrowest && height <= lowest) {
                return Self { part, copies };
            }
            scale *= if narrowest { 1.0 } else { 0.92 };
            height = (height * 0.88).max(lowest);
        }
    }

    /// One copy, long in X, of any width in Y, and as low as it must be to slice quickly.
    pub fn stretch(mesh: &Mesh, profile: &Profile, random: &mut Random) -> Self {
        const MOVES: f64 = 150_000.0;
        let mesh = orient(mesh, random);
        let mut size =
            dvec3(random.between(90.0, 170.0), random.log_between(8.0, 110.0), 90.0 * profile.layer_mm);
        let turn = DQuat::from_rotation_z(random.between(0.0, TAU));
        let scaled = |size: DVec3| {
            let scale = size / mesh.size();
            mesh.map(|point| turn * (point * scale)).on_bed()
        };
        while estimate_moves(&scaled(size), profile) > MOVES && size.z > FEWEST_LAYERS * profile.layer_mm {
            size *= dvec3(1.0, 0.95, 0.85);
        }
        Self { part: scaled(size), copies: 1 }
    }

    /// The copies in a row along X.
    pub fn row(&self) -> Vec<Mesh> {
        let pitch = self.part.size().x + 16.0;
        let offset = |copy: usize| dvec3(pitch * (copy as f64 - (self.copies - 1) as f64 / 2.0), 0.0, 0.0);
        (0..self.copies).map(|copy| self.part.map(|point| point + offset(copy))).collect()
    }
}

/// Mostly lays the part on its largest flat side, as a person would, and then turns it on the bed.
pub fn orient(mesh: &Mesh, random: &mut Random) -> Mesh {
    let tilts = [0.0, PI, FRAC_PI_2, -FRAC_PI_2].map(DQuat::from_rotation_x);
    let rolls = [FRAC_PI_2, -FRAC_PI_2].map(DQuat::from_rotation_y);
    let (_, resting) = (tilts.into_iter().chain(rolls).enumerate())
        .map(|(index, turn)| {
            let turned = mesh.map(|point| turn * point).on_bed();
            let as_designed = if index == 0 { 6.0 } else { 1.0 };
            ((contact_area(&turned) + 0.01) * as_designed * random.log_between(1.0, 4.0), turned)
        })
        .max_by(|left, right| left.0.total_cmp(&right.0))
        .expect("there are six sides");
    let any_angle = random.between(0.0, TAU);
    let turn = DQuat::from_rotation_z(random.pick(&[0.0, 0.0, FRAC_PI_2, PI, FRAC_PI_4, any_angle]));
    resting.map(|point| turn * point).on_bed()
}

fn contact_area(mesh: &Mesh) -> f64 {
    let on_bed = mesh.triangles.iter().filter(|triangle| triangle.iter().all(|corner| corner.z < 0.02));
    on_bed.map(|triangle| area_vector(triangle).length()).sum()
}

pub fn estimate_moves(mesh: &Mesh, profile: &Profile) -> f64 {
    let (mut outline_mm, mut facets, mut skin_mm2) = (0.0, 0.0, 0.0);
    for triangle in &mesh.triangles {
        let area = area_vector(triangle);
        let [a, b, c] = triangle.map(|corner| corner.z);
        outline_mm += area.truncate().length() / profile.layer_mm;
        facets += (a.max(b).max(c) - a.min(b).min(c)) / profile.layer_mm / 2.0;
        skin_mm2 += area.z.abs();
    }
    let density = profile.infill_percent / 100.0;
    let curved = ["gyroid", "honeycomb", "hilbert", "cross", "chords"]
        .iter()
        .any(|name| profile.pattern.contains(name));
    let infill_mm = mesh.volume().abs() * density / profile.layer_mm / profile.line_mm;
    let walls = f64::min(facets, outline_mm * 2.0) * (profile.walls + 1) as f64;
    let infill = outline_mm * (0.1 + density * 0.5) / profile.line_mm + if curved { infill_mm } else { 0.0 };
    let skin = skin_mm2 * profile.solid_layers as f64 / profile.line_mm / 8.0;
    let fuzz = if profile.fuzzy_skin { outline_mm } else { 0.0 };
    (walls + infill + skin + fuzz) * if profile.supports { 1.5 } else { 1.0 }
}
