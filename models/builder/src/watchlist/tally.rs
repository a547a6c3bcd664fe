//! Prints a trial's counts as a table, with every miss and every false match below it.

use std::collections::BTreeSet;

use super::designs::Half;
use super::overlap::TWIN_OVERLAP;
use super::reslice::{Pose, Slice};
use super::trial::Outcome;

pub fn print(title: &str, halves: &[Half], outcomes: &[Outcome]) {
    let names: Vec<_> = halves.iter().map(|half| half.as_str()).collect();
    println!("\n## {title}\n\n| Prints | {} |\n|---|{}", names.join(" | "), "---|".repeat(halves.len()));
    let row = |label: &str, answer: &dyn Fn(&Outcome) -> Option<bool>| {
        let cell = |half: &Half| {
            let in_half = outcomes.iter().filter(|outcome| outcome.slice.half == *half);
            let answers: Vec<bool> = in_half.filter_map(answer).collect();
            format!("{} of {}", answers.iter().filter(|&&yes| yes).count(), answers.len())
        };
        println!("| {label} | {} |", halves.iter().map(cell).collect::<Vec<_>>().join(" | "));
    };
    let found = |label: &str, belongs: &dyn Fn(&Slice) -> bool| {
        row(&format!("Found: {label}"), &|outcome| belongs(outcome.slice).then_some(outcome.found));
    };
    found("all", &|_| true);
    for pose in Pose::ALL {
        found(pose.as_str(), &|slice| slice.pose == pose);
    }
    let is_coarse = |slice: &Slice| slice.profile["nozzle_mm"].as_f64() > Some(0.6);
    found("nozzle up to 0.6 mm", &|slice| !is_coarse(slice));
    found("0.8 mm nozzle", &is_coarse);
    found("with supports", &|slice| slice.profile["supports"] == true);
    found("mirrored", &|slice| slice.mirrored);
    found("scaled", &|slice| slice.scale != 1.0);
    found("beside another part", &|slice| slice.mate.is_some());
    for slicer in outcomes.iter().map(|outcome| &outcome.slice.slicer).collect::<BTreeSet<_>>() {
        found(slicer, &|slice| slice.slicer == *slicer);
    }
    row("The other part was found too", &|outcome| outcome.mate_found);
    row("Matched a twin", &|outcome| {
        Some(outcome.others.iter().any(|(_, overlap)| *overlap >= TWIN_OVERLAP))
    });
    row("Matched falsely", &|outcome| {
        Some(outcome.others.iter().any(|(_, overlap)| *overlap < TWIN_OVERLAP))
    });

    println!();
    for Outcome { slice, found, others, .. } in outcomes {
        if !found {
            println!("- missed: {} ({}, scale {:.2})", slice.path.display(), slice.slicer, slice.scale);
        }
        for (name, overlap) in others {
            let kind = if *overlap < TWIN_OVERLAP { "false match" } else { "twin" };
            println!("- {kind}: {} as {name}, overlap {overlap:.3}", slice.path.display());
        }
    }
}
