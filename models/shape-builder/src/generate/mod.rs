//! Solid stand-ins for every class. They are outer forms only: none has a bore, a mechanism or a true dimension.

mod fittings;
mod handguns;
mod hardware;
mod housings;
mod long_guns;
mod lookalikes;
mod ornaments;
mod sketch;

use fastrand::Rng;
use glam::{Affine3A, vec3};
use layerguard_shape::{Class, Mesh};
use sketch::Sketch;

/// A class, what draws one, and its share of the stand-ins in percent.
type Family = (Class, fn(&mut Sketch), usize);

const FAMILIES: [Family; 19] = [
    (Class::Handgun, handguns::handgun, 17),
    (Class::LongGun, long_guns::long_gun, 19),
    (Class::ToyGun, lookalikes::toy_gun, 2),
    (Class::GunLikeTool, lookalikes::tool, 7),
    (Class::Cup, ornaments::cup, 3),
    (Class::Animal, ornaments::animal, 6),
    (Class::Trophy, ornaments::trophy, 3),
    (Class::OtherPart, ornaments::figure, 2),
    (Class::OtherPart, ornaments::vehicle, 2),
    (Class::OtherPart, hardware::bracket, 7),
    (Class::OtherPart, hardware::hook, 5),
    (Class::OtherPart, hardware::lever, 4),
    (Class::OtherPart, hardware::shaft, 4),
    (Class::OtherPart, hardware::utensil, 3),
    (Class::OtherPart, hardware::clamp, 1),
    (Class::OtherPart, housings::panel, 4),
    (Class::OtherPart, housings::case, 3),
    (Class::OtherPart, housings::rotor, 1),
    (Class::OtherPart, housings::assembly, 7),
];

/// The same seed always gives the same stand-in.
pub fn stand_in(seed: u64) -> (Class, Mesh) {
    let mut sketch = Sketch::new(Rng::with_seed(seed));
    let tickets: Vec<_> = FAMILIES.iter().flat_map(|family| std::iter::repeat_n(family, family.2)).collect();
    let &(class, draw, _) = sketch.pick(&tickets);
    if !matches!(class, Class::Cup | Class::Trophy) {
        // Game art is often stubbier and thicker than life.
        let stubbiness = sketch.log_between(0.85, 1.2) + sketch.maybe(0.25, 0.0, 0.35);
        sketch.place =
            Affine3A::from_scale(vec3(1.0, stubbiness * sketch.log_between(0.65, 1.35), stubbiness));
    }
    draw(&mut sketch);
    (class, sketch.mesh())
}
