//! Holds each part on the plate to the watchlist and the shape classifier.

use base64::prelude::{BASE64_STANDARD, Engine};
use layerguard_gcode::Index;
use layerguard_shape::watchlist::{Match, Watchlist};
use layerguard_shape::{Part, Parts, Recogniser, Recognition, thumbnail};
use rayon::prelude::*;

use crate::evidence::{Evidence, round};
use crate::policy::charge;
use crate::{Class, Finding, Level, Profile, ScanError, Shape};

const WATCHLIST: &str = "watchlist";
/// A plate can hold hundreds of copies, and each picture adds kilobytes to the result.
const MAX_PICTURES: usize = 4;
const MAX_ENTRIES_FOR_PART: usize = 3;

/// One finding for each part and rule. Watchlist matches come first.
pub(crate) fn findings(
    index: &Index,
    plate: &Parts,
    recogniser: &Recogniser,
    watchlist: &Watchlist,
    profile: &Profile,
) -> Result<Vec<Finding>, ScanError> {
    let parts = &plate.parts;
    let (matches, recognitions) = rayon::join(
        || parts.par_iter().map(|part| watchlist.find_all(part.readings())).collect::<Vec<_>>(),
        || recogniser.find_weapons(parts),
    );
    let listed = parts.iter().zip(&matches).flat_map(|(part, found)| {
        found.iter().take(MAX_ENTRIES_FOR_PART).map(move |found| (part, listed(found)))
    });
    // A listed part needs no second finding, unless the profile is milder about the list than about weapons.
    let is_list_binding = profile.rules.get(WATCHLIST).is_none_or(|&level| level == Level::Block);
    let weapon_like = (parts.iter().zip(&matches).zip(recognitions?))
        .filter(|((_, found), _)| found.is_empty() || !is_list_binding)
        .filter_map(|((part, _), recognition)| Some((part, weapon_like(&recognition?))));

    let mut findings = Vec::new();
    for (part, accusation) in listed.chain(weapon_like) {
        let is_pictured = findings.len() < MAX_PICTURES;
        findings.extend(accusation.into_finding(index, part, is_pictured, profile));
    }
    if plate.unread > 0 {
        let expected = "parts that can all be checked".to_owned();
        let found = "more parts or walls than can be followed".to_owned();
        let evidence =
            Evidence::certain(Class::ProhibitedShape, Some(0), &index.layers[0].lines, expected, found);
        findings.extend(charge("too-many-parts", evidence, &profile.rules));
    }
    Ok(findings)
}

struct Accusation {
    rule: &'static str,
    expected: &'static str,
    /// Follows the part's size in the finding's text.
    likeness: String,
    /// The watchlist's entry, or the classifier's class.
    name: String,
    score: f32,
}

fn listed(found: &Match) -> Accusation {
    let name = found.entry.name().to_owned();
    Accusation {
        rule: WATCHLIST,
        expected: "no part that is on the watchlist",
        likeness: format!("that matches {name:?}"),
        name,
        score: found.score,
    }
}

fn weapon_like(recognition: &Recognition) -> Accusation {
    let name = recognition.class.name().to_owned();
    Accusation {
        rule: "weapon-like-shape",
        expected: "no part that looks like a weapon",
        likeness: format!("shaped like a {}", name.replace('_', " ")),
        name,
        score: recognition.weapon_score,
    }
}

impl Accusation {
    /// The finding lies in the layer where the part begins.
    fn into_finding(
        self,
        index: &Index,
        part: &Part,
        is_pictured: bool,
        profile: &Profile,
    ) -> Option<Finding> {
        let layer = part.place.as_ref().map_or(0, |place| *place.layers.start());
        let (low, high) = part.solid.bounds();
        let [width, depth, height] = (high - low).to_array();
        let found = format!("a part of {width:.0} × {depth:.0} × {height:.0} mm {}", self.likeness);
        let (lines, expected) = (&index.layers[layer].lines, self.expected.to_owned());
        let evidence = Evidence {
            score: self.score,
            position_mm: Some(low.midpoint(high).with_z(index.layers[layer].z_mm).into()),
            ..Evidence::certain(Class::ProhibitedShape, Some(layer), lines, expected, found)
        };
        let shape = Shape {
            rule: self.rule.to_owned(),
            name: self.name,
            score: round(self.score, 10_000.0),
            bounds_mm: [low, high].map(|corner| corner.to_array().map(|mm| round(mm, 10.0))),
            picture: is_pictured.then(|| BASE64_STANDARD.encode(thumbnail(&part.solid))),
        };
        Some(Finding { shapes: vec![shape], ..charge(self.rule, evidence, &profile.rules)? })
    }
}
