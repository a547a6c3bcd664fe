use layerguard_detect::{Class, Finding, Profile, Scanner, Verdict};
use layerguard_shape::read_parts;
use layerguard_shape::watchlist::{Entry, Watchlist};

use crate::plates::{cam, mirrored, pistol, placed, print, tile};
use crate::sharding::scan_in_shards_with;
use crate::{BRACKET, SCANNER};

fn watching(name: &str, gcode: &str) -> Scanner {
    let parts = read_parts(gcode.as_bytes()).unwrap().remove(0).parts.parts;
    let solids: Vec<_> = parts.into_iter().map(|part| part.solid).collect();
    SCANNER.clone().watching(Watchlist::from_entries([Entry::new(name, "", 0, &solids).unwrap()]).unwrap())
}

fn shape_findings(scanner: &Scanner, profile: &str, gcode: &str) -> Vec<Finding> {
    let mut findings =
        scanner.try_scan(gcode.as_bytes(), &Profile::parse(profile).unwrap()).unwrap().findings;
    findings.retain(|finding| finding.class == Class::ProhibitedShape);
    findings
}

fn cam_plate() -> String {
    print(&[placed(&cam(), 0.0, [20.0, 20.0])], 8.0)
}

#[test]
fn a_listed_part_is_blocked_among_others_however_it_lies() {
    let scanner = watching("cam", &cam_plate());
    let plate =
        print(&[placed(&tile(), 0.0, [10.0, 10.0]), placed(&mirrored(&cam()), 50.0, [140.0, 120.0])], 8.0);
    let [finding] = &shape_findings(&scanner, "", &plate)[..] else { panic!("one part is listed") };
    assert_eq!((finding.severity, finding.rule.as_deref()), (Verdict::Block, Some("watchlist")));
    let [shape] = &finding.shapes[..] else { panic!("{finding:?}") };
    assert_eq!(shape.name, "cam");
    assert!(shape.bounds_mm[0][0] > 60.0, "the tile is blamed: {shape:?}");
    assert!(shape.picture.as_ref().unwrap().starts_with("iVBORw0KGgo"));

    assert_eq!(shape_findings(&SCANNER, "", &plate), []);
    assert_eq!(shape_findings(&scanner, "", BRACKET), []);
    assert_eq!(shape_findings(&scanner, "rules.watchlist = 'allow'", &plate), []);
    assert_ne!(scanner.digest(&Profile::default()), SCANNER.digest(&Profile::default()));
}

#[test]
fn calling_a_listed_part_a_support_does_not_clear_it() {
    let plate = cam_plate();
    let forged = plate.replace("G0 X", ";TYPE:Support material\nG0 X");
    assert_eq!(shape_findings(&watching("cam", &plate), "", &forged).len(), 1);
}

#[test]
fn copies_share_a_finding_and_only_the_first_have_pictures() {
    let copies: Vec<_> = (0..6).map(|copy| placed(&cam(), 0.0, [10.0 + 50.0 * copy as f32, 20.0])).collect();
    let findings = shape_findings(&watching("cam", &cam_plate()), "", &print(&copies, 8.0));
    let pictured: Vec<_> = findings[0].shapes.iter().map(|shape| shape.picture.is_some()).collect();
    assert_eq!((findings.len(), pictured), (1, vec![true, true, true, true, false, false]));
}

#[test]
fn a_weapon_like_part_is_held_for_review_unless_the_profile_says_otherwise() {
    let plate = print(&[placed(&pistol(), 30.0, [70.0, 20.0])], 20.0);
    let [finding] = &shape_findings(&SCANNER, "", &plate)[..] else { panic!("the pistol was not found") };
    assert_eq!((finding.severity, finding.shapes[0].name.as_str()), (Verdict::Review, "handgun"));
    let at_level = |level| shape_findings(&SCANNER, &format!("rules.weapon-like-shape = '{level}'"), &plate);
    assert_eq!(at_level("block")[0].severity, Verdict::Block);
    assert_eq!(at_level("allow"), []);

    let listed_too = shape_findings(&watching("prop", &plate), "rules.watchlist = 'allow'", &plate);
    assert_eq!(listed_too[0].rule.as_deref(), Some("weapon-like-shape"));
}

#[test]
fn shapes_do_not_depend_on_shards() {
    let plate = print(&[placed(&cam(), 20.0, [40.0, 20.0]), placed(&pistol(), 0.0, [20.0, 100.0])], 8.0);
    let scanner = watching("cam", &cam_plate());
    let whole = scanner.scan(plate.as_bytes());
    assert_eq!(whole.verdict, Verdict::Block);
    assert_eq!(scan_in_shards_with(&scanner, plate.as_bytes(), 0), whole);
}
