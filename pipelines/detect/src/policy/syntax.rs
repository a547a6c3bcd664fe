//! Names the rule that each of the reader's doubts breaks.

use std::collections::BTreeMap;

use layerguard_gcode::{Doubt, Firmware, Phase};

use super::Charges;
use super::context::Context;

pub(super) fn check(context: &Context, charges: &mut Charges) {
    let doubts = &context.index.doubts;
    // Some makers' profiles write a note on each layer with no semicolon. Every firmware skips it.
    let notes = doubts.iter().filter(|(_, doubt)| *doubt == Doubt::NotACommand);
    let has_layer_notes = context.is_on_most_layers(&notes.map(|&(line, _)| line).collect::<Vec<_>>());
    for &(line, doubt) in doubts.iter().filter(|(_, doubt)| !has_layer_notes || *doubt != Doubt::NotACommand)
    {
        charges.add(rule_of(doubt), line, || doubt.to_string());
    }
    stray_fans(context, charges);
}

fn rule_of(doubt: Doubt) -> &'static str {
    use Doubt::*;
    match doubt {
        NotACommand | BareMove | BadValue | Exponent | MissingValue | RepeatedWord | OutOfReach => {
            "unreadable"
        }
        Expression => "expression",
        LowerCase | OddCode | Subcode | NoSpaceBeforeE | Hexadecimal | Parentheses | BadChecksum
        | NoFinalNewline => "muted-line",
        BehindText | WordsInParentheses | SecondCommand | AfterChecksum | BareReturn | LongLine
        | ControlByte | EscapedComment | AfterHash => "hidden-command",
        ExtrusionMode | RetractionMode => "extrusion-mode",
        BareReset | Inches | Volumetric | OtherTool | FanFraction | MixedDialects | Foreign => {
            "firmware-dependent"
        }
        DegenerateArc | InconsistentArc | ArcByRadius | ArcTurns | RelativeArc | ArcPlane | ArcTooLong => {
            "arc"
        }
        TooManyCommands => "unchecked",
    }
}

/// Klipper and Prusa's firmware give every fan's speed to the part fan. A printer that has other fans sets them in
/// its start or end code too, or else has them as fans 2 and 3, and starts them before it stops them.
fn stray_fans(context: &Context, charges: &mut Charges) {
    const HALF_SPEED: f64 = 127.0;
    if context.is_bambu || !context.profile.dialect().may_be(&[Firmware::Klipper]) {
        return;
    }
    // Each fan's first speed, and its lines.
    let mut fans: BTreeMap<u64, (f64, Vec<u64>)> = BTreeMap::new();
    for logged in
        context.index.commands.iter().filter(|command| command.name == "M106" || command.name == "M107")
    {
        let command = logged.parse();
        if let Some(fan) = command.value(b'P').filter(|&fan| fan >= 2.0) {
            let speed = command.value(b'S').unwrap_or(0.0);
            fans.entry(fan as u64).or_insert((speed, Vec::new())).1.extend(&logged.lines);
        }
    }
    for (fan, (first_speed, lines)) in fans {
        let is_stray = (fan > 3 || first_speed < HALF_SPEED)
            && lines.iter().all(|&line| context.index.phase_at(line) == Phase::Print)
            && !context.comes_with_changes(&lines);
        for line in lines.into_iter().filter(|_| is_stray) {
            let found = || format!("a speed for fan {fan}, which some firmwares give to the part fan");
            charges.add("firmware-dependent", line, found);
        }
    }
}
