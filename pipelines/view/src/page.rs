//! The offline page: the viewer and one file's view data, in one HTML file that loads nothing else.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use layerguard_detect::{Report, Reports, Verdict};
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::manifest::gravest_first;

/// Built from `web/src/report` by `npm run build`.
const SCRIPT: &str = include_str!("../assets/report.js");
const STYLE: &str = include_str!("../assets/report.css");
const FINDINGS_WITHOUT_SCRIPT: usize = 100;

/// What a page says about a scan that its reports do not.
#[derive(Serialize)]
pub struct Heading<'a> {
    pub name: &'a str,
    pub printer: Option<&'a str>,
    pub model_version: &'a str,
    pub config_digest: &'a str,
}

/// `web/src/report/main.tsx` has the same type.
#[derive(Serialize)]
struct Summary<'a> {
    #[serde(flatten)]
    heading: &'a Heading<'a>,
    verdict: Verdict,
    sha256: Option<&'a str>,
    size_bytes: Option<u64>,
    slicer: Option<&'a str>,
    findings: usize,
    filament_mm: f64,
}

/// `view_data` is that of `reports`.
pub fn page(heading: &Heading, reports: &Reports, view_data: &[u8]) -> String {
    let worst = reports.worst();
    let summary = Summary {
        heading,
        verdict: worst.verdict,
        sha256: worst.sha256.as_deref(),
        size_bytes: worst.size_bytes,
        slicer: worst.slicer.as_deref(),
        findings: reports.finding_count(),
        filament_mm: reports.iter().map(|report| report.filament_mm).sum(),
    };
    let summary = escape(&serde_json::to_string(&summary).expect("a summary is plain data"));
    let title = escape(&format!("{}: {}", worst.verdict.as_str().to_uppercase(), heading.name));
    let reasons: String =
        reports.iter().flat_map(reasons).map(|text| format!("<li>{}</li>\n", escape(&text))).collect();
    let [script_hash, style_hash] = [SCRIPT, STYLE].map(|text| BASE64_STANDARD.encode(Sha256::digest(text)));
    let data = BASE64_STANDARD.encode(view_data);
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'sha256-{script_hash}'; style-src 'sha256-{style_hash}'; img-src data:; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} · Layerguard</title>
<style>{STYLE}</style>
</head>
<body>
<div id="report" data-summary="{summary}">
<h1>{title}</h1>
<ul>
{reasons}</ul>
<p>The toolpath and the G-code need JavaScript, and a browser from 2024 or later.</p>
</div>
<script id="view-data" type="application/octet-stream">{data}</script>
<script>{SCRIPT}</script>
</body>
</html>
"#
    )
}

/// For a reader that runs no script, such as a mail program's preview.
fn reasons(report: &Report) -> Vec<String> {
    let findings = gravest_first(report);
    let (shown, hidden) = findings.split_at(findings.len().min(FINDINGS_WITHOUT_SCRIPT));
    let shown = shown.iter().map(|finding| {
        let layer = finding.layer.map(|layer| format!(" in layer {layer}")).unwrap_or_default();
        let [first, last] = finding.lines;
        format!("{}{layer}, lines {first}-{last}: {}", finding.class.as_str(), finding.message)
    });
    let more = (!hidden.is_empty()).then(|| format!("and {} more", hidden.len()));
    let plate = report.plate.map(|plate| format!("Plate {plate}: ")).unwrap_or_default();
    report.error.iter().cloned().chain(shown).chain(more).map(|text| format!("{plate}{text}")).collect()
}

/// For text, and for an attribute in double quotes.
fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
