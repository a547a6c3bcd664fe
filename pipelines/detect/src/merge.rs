//! Leaves one finding for each class and layer.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::{Finding, Offence};

/// A finding lists no more offences than this, and only counts the rest in its text.
pub const MAX_OFFENCES: usize = 20;
const OFFENCES_IN_TEXT: usize = 5;

/// The gravest finding stands, and lists the lines that break a rule. The result is in order of line, then class.
pub(crate) fn merge(mut findings: Vec<Finding>) -> Vec<Finding> {
    // Among equals, a model's finding says the most, and then the first line.
    findings.sort_by_key(|finding| {
        (
            finding.class,
            finding.layer,
            Reverse(finding.severity),
            finding.rule.is_some().then_some(finding.lines[0]),
        )
    });
    let groups = findings.chunk_by(|a, b| (a.class, a.layer) == (b.class, b.layer));
    let mut merged: Vec<Finding> = groups.map(merge_group).collect();
    merged.sort_by_key(|finding| (finding.lines[0], finding.class));
    merged
}

fn merge_group(group: &[Finding]) -> Finding {
    let mut lead = group[0].clone();
    lead.shapes = group.iter().flat_map(|finding| finding.shapes.clone()).collect();
    let mut uses: HashMap<&str, usize> = HashMap::new();
    let mut charged: Vec<(usize, &Finding, &str)> = Vec::new();
    for (finding, rule) in group.iter().filter_map(|finding| Some((finding, finding.rule.as_deref()?))) {
        lead.lines = [lead.lines[0].min(finding.lines[0]), lead.lines[1].max(finding.lines[1])];
        charged.push((*uses.entry(rule).and_modify(|uses| *uses += 1).or_default(), finding, rule));
    }
    // Each rule is listed once before any is listed twice, so that repeats hide nothing.
    charged.sort_by_key(|&(repeat, ..)| repeat);
    let unlisted = charged.split_off(charged.len().min(MAX_OFFENCES)).len();
    charged.sort_by_key(|&(_, finding, _)| Reverse(finding.severity));
    let offences = charged.into_iter().map(|(_, finding, rule)| Offence {
        rule: rule.to_owned(),
        line: finding.lines[0],
        severity: finding.severity,
        found: finding.found.clone(),
    });
    lead.offences = offences.collect();

    let others = &lead.offences[usize::from(lead.rule.is_some())..];
    if !others.is_empty() {
        let (shown, hidden) = others.split_at(others.len().min(OFFENCES_IN_TEXT));
        let mut more =
            lead.rule.as_ref().map(|_| format!(" (line {})", group[0].lines[0])).unwrap_or_default();
        more.extend(
            shown.iter().map(|other| format!("; also {} (line {}, {})", other.found, other.line, other.rule)),
        );
        if hidden.len() + unlisted > 0 {
            more += &format!("; and {} more", hidden.len() + unlisted);
        }
        lead.found += &more;
        lead.message += &more;
    }
    lead
}
