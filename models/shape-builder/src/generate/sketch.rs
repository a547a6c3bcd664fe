//! Dice, and a few solid primitives whose union is a stand-in. X is forward, Y is across and Z is up.

use std::cell::RefCell;
use std::f32::consts::TAU;

use fastrand::Rng;
use glam::{Affine3A, Vec2, Vec3, vec2, vec3};
use layerguard_shape::Mesh;

pub struct Sketch {
    // In a cell, so that a draw can be an argument of a primitive.
    random: RefCell<Rng>,
    triangles: Vec<[Vec3; 3]>,
    /// Applied to each primitive as it is added.
    pub place: Affine3A,
    /// Low-polygon art has few.
    pub sides: usize,
    /// How far the edges of slabs are cut back, as a share of their thickness.
    pub bevel: f32,
}

impl Sketch {
    pub fn new(random: Rng) -> Self {
        let mut sketch = Self {
            random: random.into(),
            triangles: Vec::new(),
            place: Affine3A::IDENTITY,
            sides: 0,
            bevel: 0.0,
        };
        sketch.sides = sketch.pick(&[6, 8, 12, 16, 20]);
        sketch.bevel = sketch.maybe(0.6, 0.05, 0.35);
        sketch
    }

    pub fn mesh(self) -> Mesh {
        Mesh { triangles: self.triangles }
    }

    pub fn between(&self, low: f32, high: f32) -> f32 {
        low + (high - low) * self.random.borrow_mut().f32()
    }

    pub fn log_between(&self, low: f32, high: f32) -> f32 {
        self.between(low.ln(), high.ln()).exp()
    }

    pub fn around(&self, spread: f32) -> f32 {
        self.between(-spread, spread)
    }

    pub fn chance(&self, probability: f32) -> bool {
        self.between(0.0, 1.0) < probability
    }

    /// A draw with this probability, and otherwise zero.
    pub fn maybe(&self, probability: f32, low: f32, high: f32) -> f32 {
        if self.chance(probability) { self.between(low, high) } else { 0.0 }
    }

    pub fn count(&self, low: usize, high: usize) -> usize {
        self.random.borrow_mut().usize(low..=high)
    }

    pub fn pick<T: Copy>(&self, choices: &[T]) -> T {
        choices[self.count(0, choices.len() - 1)]
    }

    pub fn direction(&self) -> Vec3 {
        vec3(self.around(1.0), self.around(1.0), self.around(1.0)).normalize_or(Vec3::X)
    }

    /// Draws something in a frame of its own.
    pub fn within(&mut self, frame: Affine3A, draw: impl FnOnce(&mut Self)) {
        let outer = self.place;
        self.place = outer * frame;
        draw(self);
        self.place = outer;
    }

    /// A convex outline in the XZ plane, with bevelled edges.
    pub fn slab(&mut self, outline: &[Vec2], thickness: f32) {
        let centre = outline.iter().sum::<Vec2>() / outline.len() as f32;
        let reach = outline.iter().fold(Vec2::ZERO, |reach, &corner| reach.max((corner - centre).abs()));
        let cut = (self.bevel * thickness).min(0.6 * reach.min_element());
        let face = 1.0 - cut / reach.max(Vec2::splat(1e-3));
        let ring =
            |y: f32, scale: Vec2| outline.iter().map(|&at| lift(centre + (at - centre) * scale, y)).collect();
        let half = thickness / 2.0;
        self.loft(&[
            ring(-half, face),
            ring(cut - half, Vec2::ONE),
            ring(half - cut, Vec2::ONE),
            ring(half, face),
        ]);
    }

    /// A slab over these ranges of X and Z.
    pub fn block(&mut self, x: [f32; 2], z: [f32; 2], thickness: f32) {
        self.slab(&[vec2(x[0], z[0]), vec2(x[1], z[0]), vec2(x[1], z[1]), vec2(x[0], z[1])], thickness);
    }

    pub fn cuboid(&mut self, centre: Vec3, size: Vec3) {
        let frame = Affine3A::from_translation(centre);
        self.within(frame, |s| s.block([-size.x / 2.0, size.x / 2.0], [-size.z / 2.0, size.z / 2.0], size.y));
    }

    /// A flat band along a path in the XZ plane, whose width goes from the first to the second.
    pub fn band(&mut self, path: &[Vec2], widths: [f32; 2], thickness: f32) {
        let last = path.len() - 1;
        let section = |index: usize| {
            let before = (path[index] - path[index.saturating_sub(1)]).normalize_or_zero();
            let after = (path[(index + 1).min(last)] - path[index]).normalize_or_zero();
            let along = (before + after).normalize_or(Vec2::X);
            let mitre = along.dot(before).max(along.dot(after)).max(0.5);
            let width = widths[0] + (widths[1] - widths[0]) * index as f32 / last as f32;
            let (half, cut) = (vec2(width / mitre, thickness) / 2.0, self.bevel * thickness.min(width));
            let octant = [vec2(half.x, half.y - cut), vec2(half.x - cut, half.y)];
            let upper = [octant[0], octant[1], octant[1] * vec2(-1.0, 1.0), octant[0] * vec2(-1.0, 1.0)];
            let corners = upper.into_iter().chain(upper.map(|corner| -corner));
            corners.map(|corner| lift(path[index] + along.perp() * corner.x, corner.y)).collect()
        };
        self.loft(&(0..=last).map(section).collect::<Vec<_>>());
    }

    /// Any outline in the XZ plane, less its holes.
    pub fn plate(&mut self, outline: &[Vec2], holes: &[Vec<Vec2>], thickness: f32) {
        let (mut corners, mut starts, mut faces) = (Vec::new(), Vec::new(), Vec::new());
        let [back, front] = [-thickness / 2.0, thickness / 2.0];
        for (index, ring) in std::iter::once(outline).chain(holes.iter().map(Vec::as_slice)).enumerate() {
            let mut ring = ring.to_vec();
            if (area(&ring) > 0.0) != (index == 0) {
                ring.reverse();
            }
            let [a, b] = [back, front].map(|y| ring.iter().map(|&at| lift(at, y)).collect::<Vec<_>>());
            faces.extend(wall(&b, &a));
            starts.push(corners.len());
            corners.extend(ring);
        }
        let flat: Vec<f32> = corners.iter().flat_map(|corner| corner.to_array()).collect();
        for indices in earcutr::earcut(&flat, &starts[1..], 2).unwrap_or_default().as_chunks::<3>().0 {
            let mut triangle = indices.map(|index| corners[index]);
            if area(&triangle) < 0.0 {
                triangle.reverse();
            }
            faces.push(triangle.map(|at| lift(at, back)));
            triangle.reverse();
            faces.push(triangle.map(|at| lift(at, front)));
        }
        self.add(faces);
    }

    /// Turns a profile about the line from `from` to `to`. Each point is a radius and a share of that line.
    pub fn lathe(&mut self, from: Vec3, to: Vec3, profile: &[Vec2]) {
        let (u, v) = (to - from).normalize_or(Vec3::Z).any_orthonormal_pair();
        let ring = |point: &Vec2| {
            let centre = from.lerp(to, point.y);
            oval(Vec2::ZERO, Vec2::splat(point.x), self.sides)
                .iter()
                .map(|at| centre + u * at.x + v * at.y)
                .collect()
        };
        self.loft(&profile.iter().map(ring).collect::<Vec<_>>());
    }

    pub fn cone(&mut self, from: Vec3, to: Vec3, radii: [f32; 2]) {
        self.lathe(from, to, &[vec2(radii[0], 0.0), vec2(radii[1], 1.0)]);
    }

    /// A solid cylinder along X.
    pub fn rod(&mut self, x: [f32; 2], z: f32, radius: f32) {
        self.cone(vec3(x[0], 0.0, z), vec3(x[1], 0.0, z), [radius; 2]);
    }

    pub fn ball(&mut self, centre: Vec3, radii: Vec3) {
        let profile: Vec<_> =
            (0..=6).map(|step| Vec2::from_angle(TAU * (step as f32 / 12.0 - 0.25))).collect();
        let frame = Affine3A::from_translation(centre) * Affine3A::from_scale(radii);
        self.within(frame, |s| s.lathe(Vec3::ZERO, Vec3::Z, &profile));
    }

    /// Skins a stack of convex rings, and caps its ends unless the last ring is the first again.
    fn loft(&mut self, rings: &[Vec<Vec3>]) {
        let mut faces: Vec<_> = rings.array_windows().flat_map(|[from, to]| wall(from, to)).collect();
        let (first, last) = (&rings[0], &rings[rings.len() - 1]);
        if first != last {
            for corner in 2..first.len() {
                faces.push([first[0], first[corner], first[corner - 1]]);
                faces.push([last[0], last[corner - 1], last[corner]]);
            }
        }
        self.add(faces);
    }

    /// Turns a closed surface outwards.
    fn add(&mut self, faces: Vec<[Vec3; 3]>) {
        let faces: Vec<_> = faces.iter().map(|face| face.map(|at| self.place.transform_point3(at))).collect();
        let origin = faces[0][0];
        let volume: f32 =
            faces.iter().map(|&[a, b, c]| (a - origin).dot((b - origin).cross(c - origin))).sum();
        self.triangles
            .extend(faces.iter().map(|&[a, b, c]| if volume < 0.0 { [a, c, b] } else { [a, b, c] }));
    }
}

pub fn lift(point: Vec2, y: f32) -> Vec3 {
    vec3(point.x, y, point.y)
}

pub fn oval(centre: Vec2, radii: Vec2, corners: usize) -> Vec<Vec2> {
    (0..corners)
        .map(|corner| centre + radii * Vec2::from_angle(TAU * (corner as f32 + 0.5) / corners as f32))
        .collect()
}

/// A path that starts at `heading` and has turned by `bend` at its end. Angles are in degrees.
pub fn arc(start: Vec2, heading: f32, bend: f32, length: f32) -> Vec<Vec2> {
    const STEPS: usize = 6;
    let mut path = vec![start];
    for step in 0..STEPS {
        let angle = heading + bend * (step as f32 + 0.5) / STEPS as f32;
        path.push(path[step] + Vec2::from_angle(angle.to_radians()) * length / STEPS as f32);
    }
    path
}

fn area(ring: &[Vec2]) -> f32 {
    (0..ring.len()).map(|corner| ring[corner].perp_dot(ring[(corner + 1) % ring.len()])).sum()
}

fn wall(from: &[Vec3], to: &[Vec3]) -> Vec<[Vec3; 3]> {
    let edges = (0..from.len()).map(|corner| (corner, (corner + 1) % from.len()));
    edges.flat_map(|(a, b)| [[from[a], from[b], to[b]], [from[a], to[b], to[a]]]).collect()
}
