//! A scan's results as one SARIF 2.1.0 log.

use std::io::{self, Write};

use layerguard_detect::{Finding, Rule, Verdict};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};

use crate::verdicts::result::FileResult;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const ESCAPED_IN_URI: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// The id under which a file that could not be scanned is a result, so that no reader takes it for clean.
const NOT_SCANNED: &str = "not-scanned";

#[derive(Default)]
pub struct Log {
    rules: Vec<Value>,
    artifacts: Vec<Value>,
    results: Vec<Value>,
    notifications: Vec<Value>,
    properties: Option<Value>,
}

impl Log {
    /// Adds one file, as a result for each of its plates. `path` is as the system gives it, which need not be UTF-8.
    pub fn add_file<'a>(&mut self, path: &[u8], plates: impl Iterator<Item = FileResult<'a>>) {
        let plates: Vec<FileResult> = plates.collect();
        let scheme = if path.starts_with(b"/") { "file://" } else { "" };
        let uri = format!("{scheme}{}", percent_encode(path, ESCAPED_IN_URI));
        let location = json!({"uri": uri, "index": self.artifacts.len()});
        let summaries: Vec<Value> = plates.iter().map(summary).collect();
        let mut artifact = json!({
            "location": location,
            "roles": ["analysisTarget"],
            "properties": {"verdict": plates.iter().map(|plate| plate.verdict).max(), "plates": summaries},
        });
        if let Some(&FileResult { sha256: Some(sha256), size_bytes: Some(size), .. }) = plates.first() {
            (artifact["hashes"], artifact["length"]) = (json!({"sha-256": sha256}), json!(size));
        }
        self.artifacts.push(artifact);

        for plate in &plates {
            self.properties.get_or_insert_with(
                || json!({"modelVersion": plate.model_version, "configDigest": plate.config_digest}),
            );
            if let Some(cause) = plate.error {
                self.add_error(&location, plate, cause);
            }
            for finding in plate.findings {
                self.add_finding(&location, plate, finding);
            }
        }
    }

    fn add_error(&mut self, file: &Value, plate: &FileResult, cause: &str) {
        let (message, locations) = (message(plate, cause), json!([location(file, plate, None)]));
        self.notifications.push(json!({"level": "error", "message": message, "locations": locations}));
        let rule_index = self.rule_index(NOT_SCANNED, || {
            json!({"id": NOT_SCANNED, "shortDescription": {"text": "The file could not be scanned, and must not be printed."}})
        });
        self.results.push(json!({
            "ruleId": NOT_SCANNED,
            "ruleIndex": rule_index,
            "level": "error",
            "message": message,
            "locations": locations,
            "properties": {"verdict": Verdict::Error, "plate": plate.plate},
        }));
    }

    fn add_finding(&mut self, file: &Value, plate: &FileResult, finding: &Finding) {
        let class = finding.class.as_str();
        let id = finding.rule.as_deref().unwrap_or(class);
        let rule_index = self.rule_index(id, || describe(id, class));
        let offences = finding.offences.iter().enumerate().map(|(place, offence)| {
            let mut related = location(file, plate, Some([offence.line; 2]));
            related["id"] = json!(place);
            related["message"] = message(plate, &format!("{}: {}", offence.rule, offence.found));
            related
        });
        self.results.push(json!({
            "ruleId": id,
            "ruleIndex": rule_index,
            "level": level(finding.severity),
            "message": message(plate, &finding.message),
            "locations": [location(file, plate, Some(finding.lines))],
            "relatedLocations": offences.collect::<Vec<_>>(),
            "properties": {
                "class": class,
                "severity": finding.severity,
                "plate": plate.plate,
                "layer": finding.layer,
                "score": crate::listing::rounded(finding.score),
            },
        }));
    }

    fn rule_index(&mut self, id: &str, describe: impl FnOnce() -> Value) -> usize {
        self.rules.iter().position(|rule| rule["id"] == id).unwrap_or_else(|| {
            self.rules.push(describe());
            self.rules.len() - 1
        })
    }

    pub fn print(self) -> io::Result<()> {
        let run = json!({
            "tool": {"driver": {"name": "layerguard", "version": env!("CARGO_PKG_VERSION"), "rules": self.rules}},
            "invocations": [{
                "executionSuccessful": self.notifications.is_empty(),
                "toolExecutionNotifications": self.notifications,
            }],
            "artifacts": self.artifacts,
            "results": self.results,
            "properties": self.properties.unwrap_or_else(|| json!({})),
        });
        writeln!(io::stdout(), "{}", json!({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}))
    }
}

fn summary(plate: &FileResult) -> Value {
    json!({"plate": plate.plate, "verdict": plate.verdict, "layers": plate.layers, "filamentMm": plate.filament_mm})
}

/// A model's finding has no rule, and goes by its class.
fn describe(id: &str, class: &str) -> Value {
    match Rule::find(id) {
        Some(rule) => json!({
            "id": id,
            "shortDescription": {"text": rule.summary()},
            "fullDescription": {"text": escape_braces(&rule.explanation)},
            "help": {"text": format!("Run `layerguard explain {id}`.")},
            "properties": {"tags": [rule.class]},
        }),
        None => json!({
            "id": id,
            "shortDescription": {"text": format!("A departure in {} from what is expected.", class.replace('_', " "))},
            "properties": {"tags": [class]},
        }),
    }
}

fn level(severity: Verdict) -> &'static str {
    if severity == Verdict::Review { "warning" } else { "error" }
}

fn message(plate: &FileResult, text: &str) -> Value {
    let prefix = plate.plate.map(|number| format!("plate {number}: ")).unwrap_or_default();
    json!({"text": prefix + &escape_braces(text)})
}

/// In SARIF's messages, single braces mark a placeholder.
fn escape_braces(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}

/// In a container, lines count in the plate's decoded G-code.
fn location(file: &Value, plate: &FileResult, lines: Option<[u64; 2]>) -> Value {
    let mut location = json!({"physicalLocation": {"artifactLocation": file}});
    if let Some([first, last]) = lines {
        location["physicalLocation"]["region"] = json!({"startLine": first, "endLine": last});
    }
    if let Some(number) = plate.plate {
        location["logicalLocations"] = json!([{"name": format!("plate {number}"), "kind": "resource"}]);
    }
    location
}
