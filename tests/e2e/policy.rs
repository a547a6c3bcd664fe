//! `explain`, `printers`, `scan --printer` and `scan --format sarif`.

use serde_json::{Value, json};

use crate::support::{CLEAN, Outcome, SABOTAGED, Sandbox};

fn with_factory_reset(sandbox: &Sandbox) -> Vec<u8> {
    [b"M500\nM502\n".as_slice(), &sandbox.read(CLEAN)].concat()
}

#[test]
fn the_rule_of_a_finding_can_be_explained() {
    let sandbox = Sandbox::new();
    sandbox.write("reset.gcode", with_factory_reset(&sandbox));
    let rule = &sandbox.scan_jsonl(&["reset.gcode"]).exits(1).json()[0]["findings"][0]["rule"];
    let explanation = sandbox.run(&["explain", rule.as_str().unwrap()]).exits(0).stdout;
    assert!(explanation.starts_with("factory-reset: unsafe_command, block") && explanation.contains("M502"));
    assert!(
        sandbox.run(&["explain", "--format", "jsonl"]).exits(0).column("id").contains(&"seek".to_owned())
    );
    sandbox.run(&["explain", "factory-rest"]).is_refused("did you mean \"factory-reset\"");
}

#[test]
fn a_printer_is_a_built_in_name_a_file_or_a_name_of_ones_own() {
    let sandbox = Sandbox::new();
    let run = |args: &[&str]| Outcome::of(sandbox.command(args).env("LAYERGUARD_PRINTERS", "fleet"));
    let scan = |printer: &str| run(&["scan", CLEAN, "--format", "jsonl", "--printer", printer]);
    sandbox.write("fleet/left.toml", "extends = 'prusa-mk3'\nmax_nozzle_temp_c = 200");
    sandbox.write("shown.toml", run(&["printers", "prusa-mk3"]).exits(0).stdout);

    let digest = |printer, status| scan(printer).exits(status).column("config_digest");
    assert_eq!(digest("prusa-mk3", 0), digest("shown.toml", 0));
    assert_eq!(digest("left", 1), digest("fleet/left.toml", 1));
    assert_ne!(digest("left", 1), digest("prusa-mk3", 0));
    assert!(run(&["printers", "--format", "jsonl"]).exits(0).column("name").contains(&"left".to_owned()));

    scan("prusa-mk33").is_refused("did you mean \"prusa-mk3\"");
    scan("missing.toml").is_refused("cannot read the printer profile missing.toml");
    sandbox.write("typo.toml", "max_nozle_temp_c = 200");
    scan("typo.toml").is_refused("max_nozle_temp_c");
}

/// `scripts/check-sarif` holds a log like this one against the schema.
#[test]
fn sarif_has_a_result_for_each_finding_and_for_each_file_that_was_not_scanned() {
    let sandbox = Sandbox::new();
    sandbox.write("a reset.gcode", with_factory_reset(&sandbox));
    let paths = [CLEAN, "a reset.gcode", "missing.gcode", SABOTAGED];
    let log: Value =
        sandbox.run(&[&["scan", "--format", "sarif"], &paths[..]].concat()).exits(2).json().remove(0);
    let run = &log["runs"][0];
    let results = run["results"].as_array().unwrap();
    let reports = sandbox.scan_jsonl(&paths).json();
    let findings: usize = reports.iter().map(|report| report["findings"].as_array().unwrap().len()).sum();
    assert_eq!(results.len(), findings + 1);

    let expected = json!({
        "artifactLocation": {"uri": "a%20reset.gcode", "index": 1},
        "region": {"startLine": 1, "endLine": 2},
    });
    assert_eq!(results[0]["locations"][0]["physicalLocation"], expected);
    assert_eq!([&results[0]["ruleId"], &results[1]["ruleId"]], ["factory-reset", "not-scanned"]);
    assert_eq!(results[0]["relatedLocations"].as_array().unwrap().len(), 2);
    for result in results {
        assert_eq!(
            run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize]["id"],
            result["ruleId"]
        );
    }
    assert_eq!(run["invocations"][0]["executionSuccessful"], false);
    assert_eq!(run["artifacts"][0]["hashes"]["sha-256"], reports[0]["sha256"]);
    assert_eq!(run["artifacts"][0]["properties"]["verdict"], "pass");
}
