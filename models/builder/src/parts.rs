//! Procedural parts, so that a data set can be built with no meshes at hand.

use std::f64::consts::{PI, TAU};

use glam::{DVec2, DVec3, dvec2, dvec3};

use crate::mesh::Mesh;
use crate::random::Random;

/// A counter-clockwise polygon.
type Ring = Vec<DVec2>;
type Family = (&'static str, fn(&mut Random) -> Mesh);

const FAMILIES: [Family; 12] = [
    ("plate", plate),
    ("bracket", bracket),
    ("gear", gear),
    ("tube", tube),
    ("cone", cone),
    ("dome", dome),
    ("vase", vase),
    ("arch", arch),
    ("overhang", overhang),
    ("ribs", ribs),
    ("box", open_box),
    ("bar", tensile_bar),
];

pub struct Part {
    pub name: String,
    pub mesh: Mesh,
}

/// The part depends on its number alone, so that its name, and with it its split, always means one design.
pub fn generate(number: usize) -> Part {
    let (family, build) = FAMILIES[number % FAMILIES.len()];
    let name = format!("{family}-{number:03}");
    Part { mesh: build(&mut Random::new(0, &name)).on_bed(), name }
}

/// A plate or a wall with rows of raised strokes as fine as small lettering. It too depends on its number alone.
pub fn lettered(number: usize) -> Part {
    let name = format!("sign-{number:03}");
    let random = &mut Random::new(0, &name);
    let (pitch, stroke, relief) =
        (random.between(3.0, 7.0), random.between(0.35, 1.3), random.between(0.6, 2.5));
    let (columns, rows) = (random.count(4, 8), random.count(2, 3));
    let size = dvec2(columns as f64 + 1.0, rows as f64 + 1.0) * pitch;
    let base = random.between(1.2, 3.0);
    let mut mesh = prism(rectangle(size), Vec::new(), base);
    for cell in 0..columns * rows {
        let centre = dvec2((cell % columns) as f64 + 1.0, (cell / columns) as f64 + 1.0) * pitch - size / 2.0;
        for _ in 0..random.count(1, 3) {
            let radius = pitch * random.between(0.25, 0.4);
            let shape = match random.count(0, 5) {
                0 if radius > stroke + 0.2 => {
                    prism(circle(20, radius), vec![circle(20, radius - stroke)], base + relief)
                }
                1 => prism(circle(12, stroke * 0.8), Vec::new(), base + relief),
                _ => prism(rectangle(dvec2(2.0 * radius, stroke)), Vec::new(), base + relief),
            };
            let turn = DVec2::from_angle(random.pick(&[0.0, PI / 2.0, PI / 2.0, PI / 3.0, -PI / 3.0]));
            let place = centre + dvec2(random.between(-0.2, 0.2), random.between(-0.2, 0.2)) * pitch;
            mesh = mesh.with(shape.map(|point| (turn.rotate(point.truncate()) + place).extend(point.z)));
        }
    }
    Part { mesh: if number % 3 == 2 { upright(mesh) } else { mesh }.on_bed(), name }
}

/// Sweeps an outline and its holes upwards; `place` positions a point at a fraction of the way.
fn sweep(outline: Ring, holes: Vec<Ring>, steps: usize, place: impl Fn(DVec2, f64) -> DVec3) -> Mesh {
    let mut points = outline;
    let mut starts = vec![0];
    for hole in holes {
        starts.push(points.len());
        points.extend(hole.into_iter().rev());
    }
    let flat: Vec<f64> = points.iter().flat_map(|point| point.to_array()).collect();
    let cap = earcutr::earcut(&flat, &starts[1..], 2).expect("the rings are simple polygons");
    starts.push(points.len());

    let at = |index: usize, step: usize| place(points[index], step as f64 / steps as f64);
    let mut triangles = Vec::new();
    for corners in cap.as_chunks::<3>().0 {
        triangles.push([at(corners[0], steps), at(corners[1], steps), at(corners[2], steps)]);
        triangles.push([at(corners[2], 0), at(corners[1], 0), at(corners[0], 0)]);
    }
    for ring in starts.windows(2) {
        for index in ring[0]..ring[1] {
            let next = if index + 1 == ring[1] { ring[0] } else { index + 1 };
            for step in 0..steps {
                triangles.push([at(index, step), at(next, step), at(next, step + 1)]);
                triangles.push([at(index, step), at(next, step + 1), at(index, step + 1)]);
            }
        }
    }
    Mesh { triangles }
}

fn prism(outline: Ring, holes: Vec<Ring>, height: f64) -> Mesh {
    sweep(outline, holes, 1, |point, along| point.extend(along * height))
}

/// Stands a prism on its edge: its outline's Y becomes Z.
fn upright(mesh: Mesh) -> Mesh {
    mesh.map(|point| dvec3(point.x, -point.z, point.y))
}

fn polar(corners: usize, radius: impl Fn(f64) -> f64) -> Ring {
    let angles = (0..corners).map(|corner| TAU * corner as f64 / corners as f64);
    angles.map(|angle| DVec2::from_angle(angle) * radius(angle)).collect()
}

fn circle(corners: usize, radius: f64) -> Ring {
    polar(corners, |_| radius)
}

fn rectangle(size: DVec2) -> Ring {
    polygon(&[(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])
        .into_iter()
        .map(|corner| corner * size)
        .collect()
}

fn polygon(corners: &[(f64, f64)]) -> Ring {
    corners.iter().map(|&corner| corner.into()).collect()
}

/// At most one round hole, hexagon, slot or window in each cell of a grid.
fn holes(random: &mut Random, area: DVec2) -> Vec<Ring> {
    let cells = (area / random.between(7.0, 20.0)).floor().max(DVec2::ONE);
    let cell = area / cells;
    let mut holes = Vec::new();
    for index in 0..cells.element_product() as usize {
        let place = dvec2(index as f64 % cells.x, (index as f64 / cells.x).floor());
        let jitter = dvec2(random.between(0.45, 0.55), random.between(0.45, 0.55));
        let centre = (place + jitter) * cell - area / 2.0;
        let radius = cell.min_element() * random.between(0.08, 0.36);
        let shape = match random.count(0, 5) {
            0 | 1 => circle(random.count(16, 40), radius),
            2 => circle(6, radius),
            3 => rectangle(cell * dvec2(random.between(0.04, 0.75), random.between(0.2, 0.75))),
            _ => continue,
        };
        holes.push(shape.into_iter().map(|point| point + centre).collect());
    }
    holes
}

fn drilled(random: &mut Random, size: DVec2, thickness: f64) -> Mesh {
    prism(rectangle(size), holes(random, size), thickness)
}

fn footprint(random: &mut Random) -> DVec2 {
    dvec2(random.between(20.0, 70.0), random.between(15.0, 45.0))
}

fn plate(random: &mut Random) -> Mesh {
    let (size, thickness) = (footprint(random), random.between(4.0, 12.0));
    drilled(random, size, thickness)
}

fn bracket(random: &mut Random) -> Mesh {
    let (size, thickness, height) = (footprint(random), random.between(2.0, 6.0), random.between(12.0, 28.0));
    let back = upright(drilled(random, dvec2(size.x - 0.2, height), thickness))
        .map(|point| point + dvec3(0.0, size.y / 2.0 + 0.5, height / 2.0));
    let gusset = polygon(&[(0.0, 0.5), (size.y * 0.7, 0.5), (0.0, height * 0.8)]);
    let gusset = upright(prism(gusset, vec![], random.between(1.0, 4.0)))
        .map(|point| dvec3(point.y, size.y / 2.0 - point.x, point.z));
    drilled(random, size, thickness).with(back).with(gusset)
}

fn gear(random: &mut Random) -> Mesh {
    let (teeth, module) = (random.count(9, 30), random.between(1.0, 2.2));
    let radius = module * teeth as f64 / 2.0;
    let outline =
        polar(teeth * 8, |angle| radius + module * (1.6 * (angle * teeth as f64).sin()).clamp(-1.0, 1.0));
    let bore = circle(random.pick(&[4, 6, 32]), radius * random.between(0.15, 0.5));
    let (height, helix) = (random.between(5.0, 16.0), random.pick(&[0.0, 0.0, 0.5]) / radius);
    sweep(outline, vec![bore], 8, |point, along| {
        DVec2::from_angle(helix * height * (along - 0.5).abs()).rotate(point).extend(along * height)
    })
}

fn tube(random: &mut Random) -> Mesh {
    let (corners, radius) = (random.pick(&[4, 6, 8, 48, 72]), random.between(7.0, 22.0));
    let bore = circle(corners, radius - random.log_between(0.7, 5.0));
    let (height, lean) = (random.between(8.0, 28.0), random.pick(&[0.0, 0.0, 0.3, 0.7]));
    sweep(circle(corners, radius), vec![bore], 1, |point, along| {
        (point + DVec2::X * lean * along * height).extend(along * height)
    })
}

fn cone(random: &mut Random) -> Mesh {
    let outline = circle(random.pick(&[3, 4, 5, 40, 64]), random.between(8.0, 22.0));
    let (height, top) = (random.between(10.0, 28.0), random.log_between(0.04, 1.6));
    sweep(outline, vec![], 1, |point, along| (point * (1.0 + (top - 1.0) * along)).extend(along * height))
}

fn dome(random: &mut Random) -> Mesh {
    let (radius, lowest) = (random.between(8.0, 20.0), random.between(-0.9, 0.0));
    let squash = dvec3(1.0, random.between(0.6, 1.0), random.between(0.5, 1.0));
    sweep(circle(48, radius), vec![], 16, |point, along| {
        let latitude = lowest + (1.5 - lowest) * along;
        (point * latitude.cos()).extend(radius * latitude.sin()) * squash
    })
}

fn vase(random: &mut Random) -> Mesh {
    let (lobes, radius, depth) = (random.count(3, 9), random.between(10.0, 24.0), random.between(0.0, 0.2));
    let outline = polar(lobes * random.pick(&[1, 2, 10]), |angle| {
        radius * (1.0 + depth * (angle * lobes as f64).cos())
    });
    let (height, twist, belly) =
        (random.between(15.0, 35.0), random.between(-1.2, 1.2), random.between(-0.25, 0.3));
    sweep(outline, vec![], 20, |point, along| {
        (DVec2::from_angle(twist * along).rotate(point) * (1.0 + belly * (along * PI).sin()))
            .extend(along * height)
    })
}

/// Two piers under a round arch or a flat bridge.
fn arch(random: &mut Random) -> Mesh {
    let (half_span, pier, rise) =
        (random.between(5.0, 22.0), random.between(3.0, 9.0), random.between(4.0, 14.0));
    let (edge, top) = (half_span + pier, rise + random.between(1.5, 7.0));
    let mut outline = polygon(&[(edge, 0.0), (edge, top), (-edge, top), (-edge, 0.0)]);
    if random.chance(0.6) {
        outline.extend(polygon(&[
            (-half_span, 0.0),
            (-half_span, rise),
            (half_span, rise),
            (half_span, 0.0),
        ]));
    } else {
        outline.extend(
            (0..=16).map(|step| DVec2::from_angle(PI * step as f64 / 16.0) * dvec2(-half_span, rise)),
        );
    }
    upright(prism(outline, vec![], random.between(8.0, 25.0)))
}

fn overhang(random: &mut Random) -> Mesh {
    let (stem, knee) = (random.between(4.0, 10.0), random.between(3.0, 9.0));
    let (right, left) = (stem + random.between(4.0, 16.0), -stem - random.between(2.0, 10.0));
    let shoulder = knee + random.between(2.0, 10.0);
    let top = shoulder + random.between(1.5, 5.0);
    let outline = polygon(&[
        (-stem, 0.0),
        (stem, 0.0),
        (stem, knee),
        (right, shoulder),
        (right, top),
        (left, top + random.pick(&[0.0, 2.0])),
        (left, shoulder - 1.0),
        (-stem, shoulder - 1.0),
    ]);
    upright(prism(outline, vec![], random.between(8.0, 25.0)))
}

/// Thin walls and pins on a base. Tapered walls run through every width that needs gap fill.
fn ribs(random: &mut Random) -> Mesh {
    let (size, count) = (footprint(random), random.count(3, 7));
    let mut mesh = prism(rectangle(size), vec![], random.between(1.0, 4.0));
    for rib in 0..count {
        let (near, reach) = (random.log_between(0.2, 1.3), size.y * 0.45);
        let far = if random.chance(0.5) { near } else { random.log_between(0.15, 1.3) };
        let outline = if random.chance(0.2) {
            circle(20, random.between(1.0, 2.5))
        } else {
            polygon(&[(-near, -reach), (near, -reach), (far, reach), (-far, reach)])
        };
        let offset = dvec3(size.x * ((rib as f64 + 0.5) / count as f64 - 0.5), 0.0, 0.5);
        mesh = mesh.with(prism(outline, vec![], random.between(6.0, 18.0)).map(|point| point + offset));
    }
    mesh
}

fn open_box(random: &mut Random) -> Mesh {
    let (size, wall, floor) = (footprint(random), random.log_between(0.8, 4.0), random.between(1.0, 3.0));
    let walls = prism(rectangle(size), vec![rectangle(size - 2.0 * wall)], random.between(8.0, 22.0));
    walls.with(drilled(random, size - wall, floor))
}

fn tensile_bar(random: &mut Random) -> Mesh {
    let (size, waist) =
        (dvec2(random.between(25.0, 45.0), random.between(6.0, 11.0)), random.between(0.4, 0.9));
    let side =
        polygon(&[(-1.0, -1.0), (-0.6, -1.0), (-0.35, -waist), (0.35, -waist), (0.6, -1.0), (1.0, -1.0)]);
    let outline = [1.0, -1.0].iter().flat_map(|&turn| side.iter().map(move |&point| point * size * turn));
    prism(outline.collect(), vec![], random.between(4.0, 10.0))
}
