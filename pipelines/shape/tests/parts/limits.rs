use layerguard_shape::MAX_PARTS;

use crate::parts_of;
use crate::plate::{Plate, rectangle};

#[test]
fn parts_past_the_limit_are_counted() {
    let mut plate = Plate::default();
    for place in 0..MAX_PARTS + 24 {
        let (x, y) = ((place % 32) as f32 * 10.0, (place / 32) as f32 * 10.0);
        plate.path(0..12, &rectangle(x, y, 2.0, 2.0).ring(0.0));
    }
    let parts = parts_of(plate.gcode());
    assert_eq!((parts.parts.len(), parts.unread), (MAX_PARTS, 24));
}

#[test]
fn walls_too_tangled_to_follow_are_reported() {
    let mut plate = Plate::default();
    for place in 0..4_000 {
        plate.path(0..2, &rectangle(place as f32 * 0.05, 0.0, 30.0, 0.5).ring(0.0));
    }
    assert!(parts_of(plate.gcode()).unread > 0);
}
