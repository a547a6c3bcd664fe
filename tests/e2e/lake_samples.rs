//! Jobs and queries for tests of the lake.

use chrono::{NaiveDate, TimeDelta};
use layerguard_detect::{Class, Finding, LayerReport, Report, Verdict};
use layerguard_lake::Job;

/// The code blocks of `docs/lake.md` that are in `language`.
pub fn documented(language: &str) -> Vec<&'static str> {
    let blocks = include_str!("../../docs/lake.md").split("```").skip(1).step_by(2);
    blocks.filter_map(|block| block.strip_prefix(language)).collect()
}

/// A job of two layers, each of half an hour, that was submitted at noon and waited for `wait_s`.
pub fn sample_job(
    day: NaiveDate,
    wait_s: i64,
    name: &str,
    sha256: &str,
    verdict: Verdict,
    score: f32,
) -> Job {
    let layer = |layer: u32| LayerReport {
        layer,
        lines: [1, 2],
        z_mm: [0.2, 0.4][layer as usize],
        thickness_mm: 0.2,
        duration_s: 1800.0,
        filament_mm: 750.0,
        printed_mm: 1.0,
        travel_mm: 1.0,
        nozzle_temp_c: Some(210.0),
        bed_temp_c: None,
        fan_percent: 100.0 * layer as f32,
        scores: [score * layer as f32; 7],
    };
    let finding = Finding {
        class: Class::Cavity,
        layer: Some(1),
        lines: [1, 2],
        score,
        message: "a gap".to_owned(),
        severity: verdict,
        expected: String::new(),
        found: String::new(),
        position_mm: None,
        rule: None,
        offences: Vec::new(),
        spans: Vec::new(),
        shapes: Vec::new(),
    };
    let report = match verdict {
        Verdict::Error => Report::failed("not G-code"),
        _ => Report {
            verdict,
            error: None,
            sha256: Some(sha256.to_owned()),
            filament_mm: 1500.0,
            layers: vec![layer(0), layer(1)],
            findings: Vec::from_iter((verdict != Verdict::Pass).then_some(finding)),
            ..Report::failed("")
        },
    };
    let submitted_at = day.and_hms_opt(12, 0, 0).unwrap().and_utc();
    Job {
        id: Job::new_id(),
        submitted_at,
        started_at: submitted_at,
        finished_at: submitted_at + TimeDelta::seconds(wait_s),
        path: name.into(),
        printer: Some("p1".to_owned()),
        order_id: Some(format!("order-{name}")),
        labels: [("line".to_owned(), if name == "clip" { "south" } else { "north" }.to_owned())].into(),
        submitter: None,
        config_digest: day.to_string(),
        model_version: "1".to_owned(),
        device: "cpu".to_owned(),
        reports: report.into(),
    }
}
