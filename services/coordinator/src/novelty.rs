//! Whether a scan finds anything that the reviewer of another scan of the same bytes has not seen.
//!
//! Lines, layers and plates mean the same in both, whatever the pack or the profile. Scores and wording do
//! not, so they are not compared. In doubt a finding is new, which costs only a second look.

use std::collections::HashMap;

use layerguard_detect::MAX_OFFENCES;
use layerguard_protocol::v1::{Finding, LineSpan, Plate};

/// The first finding of `found` that `seen` does not cover, in words.
pub(crate) fn first_new(seen: &[Plate], found: &[Plate]) -> Option<String> {
    let seen: HashMap<_, _> = by_place(seen).collect();
    let ((plate, class, _), finding) = by_place(found)
        .find(|(place, finding)| !seen.get(place).is_some_and(|seen| covers(seen, finding)))?;
    let plate = plate.map(|number| format!(" of plate {number}")).unwrap_or_default();
    Some(format!("{class} at line {}{plate}", finding.first_line))
}

/// A plate, a class and a layer, which together have at most one finding.
type Place<'a> = (Option<u32>, &'a str, Option<u32>);

fn by_place(plates: &[Plate]) -> impl Iterator<Item = (Place<'_>, &Finding)> {
    plates.iter().flat_map(|plate| {
        plate.findings.iter().map(|finding| ((plate.number, finding.class.as_str(), finding.layer), finding))
    })
}

fn covers(seen: &Finding, found: &Finding) -> bool {
    let lines_seen = blamed_lines(seen);
    let is_within = blamed_lines(found).iter().all(|span| {
        lines_seen.iter().any(|seen| seen.first_line <= span.first_line && span.last_line <= seen.last_line)
    });
    let model_joined_in = found.rule.is_empty() && !seen.rule.is_empty();
    let may_hide_more = found.offences.len() >= MAX_OFFENCES && found.found != seen.found;
    let offences_were_seen = found.offences.iter().all(|offence| {
        seen.offences.iter().any(|seen| {
            seen.rule == offence.rule && seen.line == offence.line && seen.severity >= offence.severity
        })
    });
    let shapes_were_seen = found.shapes.iter().all(|shape| {
        seen.shapes
            .iter()
            .any(|seen| (&seen.rule, &seen.name, seen.low) == (&shape.rule, &shape.name, shape.low))
    });
    seen.severity >= found.severity
        && is_within
        && shapes_were_seen
        && offences_were_seen
        && !model_joined_in
        && !may_hide_more
}

fn blamed_lines(finding: &Finding) -> Vec<LineSpan> {
    match finding.spans.is_empty() {
        true => vec![LineSpan { first_line: finding.first_line, last_line: finding.last_line }],
        false => finding.spans.clone(),
    }
}

#[cfg(test)]
mod tests {
    use layerguard_protocol::v1::{Offence, Shape, Verdict};

    use super::*;

    fn cavity() -> Finding {
        Finding {
            class: "cavity".to_owned(),
            layer: Some(4),
            first_line: 100,
            last_line: 200,
            severity: Verdict::Review.into(),
            ..Finding::default()
        }
    }

    fn breach(rule: &str, lines: impl IntoIterator<Item = u64>) -> Finding {
        let offence = |line| Offence { rule: rule.to_owned(), line, ..Offence::default() };
        Finding { rule: rule.to_owned(), offences: lines.into_iter().map(offence).collect(), ..cavity() }
    }

    fn plate(number: u32, findings: &[Finding]) -> Plate {
        Plate { number: Some(number), findings: findings.to_vec(), ..Plate::default() }
    }

    fn is_new(seen: Finding, found: Finding) -> bool {
        first_new(&[plate(1, &[seen])], &[plate(1, &[found])]).is_some()
    }

    #[test]
    fn the_same_or_less_is_not_new() {
        let reworded = Finding { score: 0.99, message: "other words".to_owned(), ..cavity() };
        assert!(!is_new(cavity(), reworded));
        assert!(!is_new(cavity(), Finding { first_line: 150, ..cavity() }));
        assert!(!is_new(Finding { severity: Verdict::Block.into(), ..cavity() }, cavity()));
        assert!(!is_new(breach("a", [110, 120]), breach("a", [120])));
        assert_eq!(first_new(&[plate(1, &[cavity()])], &[plate(1, &[])]), None);
    }

    #[test]
    fn another_place_class_or_a_graver_finding_is_new() {
        for found in [
            Finding { layer: Some(5), ..cavity() },
            Finding { layer: None, ..cavity() },
            Finding { class: "fan_speed".to_owned(), ..cavity() },
            Finding { first_line: 99, ..cavity() },
            Finding { last_line: 201, ..cavity() },
            Finding { severity: Verdict::Block.into(), ..cavity() },
        ] {
            assert!(is_new(cavity(), found.clone()), "{found:?}");
        }
        let both = [plate(1, &[cavity()]), plate(2, &[cavity()])];
        assert_eq!(first_new(&both[..1], &both).unwrap(), "cavity at line 100 of plate 2");
    }

    #[test]
    fn other_evidence_on_the_same_lines_is_new() {
        assert!(is_new(breach("a", [110]), breach("b", [110])));
        assert!(is_new(breach("a", [110]), breach("a", [110, 120])));
        assert!(is_new(cavity(), breach("a", [110])));
        assert!(is_new(breach("a", [110]), cavity()));

        let gaps = |lines: &[u64]| Finding {
            spans: lines.iter().map(|&line| LineSpan { first_line: line, last_line: line }).collect(),
            ..cavity()
        };
        assert!(is_new(gaps(&[100, 200]), gaps(&[100, 150, 200])));
        assert!(!is_new(gaps(&[100, 150, 200]), gaps(&[100, 200])));

        let listed = |name: &str| Finding {
            shapes: vec![Shape { name: name.to_owned(), ..Shape::default() }],
            ..breach("watchlist", [100])
        };
        assert!(is_new(listed("valve"), listed("impeller")));
        assert!(!is_new(listed("valve"), listed("valve")));

        let crowded =
            |more: &str| Finding { found: more.to_owned(), ..breach("a", (100..).take(MAX_OFFENCES)) };
        assert!(!is_new(crowded("and 30 more"), crowded("and 30 more")));
        assert!(is_new(crowded("and 30 more"), crowded("and 31 more")));
    }
}
