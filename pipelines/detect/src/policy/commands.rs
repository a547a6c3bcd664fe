//! Holds each command of a file against the rules that name commands.

use layerguard_gcode::{Code, LoggedCommand, Phase};

use super::condition::Condition;
use super::context::{Context, callee};
use super::rules::{BOOK, Level, Match, Rule, fits};
use super::{Charges, phase_name};

const SHOWN_NAME_LENGTH: usize = 48;

pub(super) fn check(context: &Context, charges: &mut Charges) {
    let mut by_name: Vec<&LoggedCommand> = context.index.commands.iter().collect();
    by_name.sort_by_key(|command| &command.name);
    for namesakes in by_name.chunk_by(|a, b| a.name == b.name) {
        let name = namesakes[0].name.as_str();
        // Marlin ignores what follows a dot.
        let base = name.split_once('.').filter(|_| namesakes[0].parse().is_numbered()).map(|(base, _)| base);
        let is_named = |found: &&Match| {
            (found.commands.contains(name) || base.is_some_and(|base| found.commands.contains(base)))
                && (found.firmware.is_empty() || context.profile.dialect().may_be(&found.firmware))
        };
        let rules = Rule::all().iter();
        let matches: Vec<_> = rules
            .flat_map(|rule| rule.matches.iter().filter(is_named).map(move |found| (rule, found)))
            .collect();
        let is_ordinary =
            BOOK.ordinary.contains(name) || (context.is_bambu && BOOK.ordinary_on_bambu.contains(name));
        for command in namesakes {
            check_command(command, &matches, is_ordinary, context, charges);
        }
    }
}

fn check_command(
    command: &LoggedCommand,
    matches: &[(&Rule, &Match)],
    is_ordinary: bool,
    context: &Context,
    charges: &mut Charges,
) {
    if is_ordinary && matches.is_empty() {
        return;
    }
    let callee = callee(command);
    let is_allowed = context.profile.allowed_macros.iter().any(|pattern| fits(pattern, &callee));
    let tests: Vec<_> = matches.iter().map(|(_, found)| breach_test(found, command, context)).collect();
    let parsed = command.parse();
    let is_macro = !is_ordinary && parsed.is_macro();
    // A rule that names the command has had its say on mid-print uses.
    let is_judged = parsed.code != Code::M(98)
        && matches.iter().any(|(_, found)| found.phases.contains(&Phase::Print) || !found.unless.is_empty());
    let is_unknown = !is_ordinary && !is_judged && !is_allowed && !context.is_routine(command);

    // Arguments can hold passwords, so only the name is shown.
    let name: String = command.name.chars().take(SHOWN_NAME_LENGTH).collect();
    for &line in &command.lines {
        let phase = context.index.phase_at(line);
        let mut charge = |rule: &Rule, level: Level| {
            charges
                .add_at(rule, level, line, || format!("{name} in {}, which {}", phase_name(phase), rule.harm))
        };
        let broken = matches.iter().zip(&tests).filter(|(_, breaks)| breaks(line));
        let mut levels =
            broken.map(|(&(rule, found), _)| (rule, found.severity.unwrap_or(rule.severity))).peekable();
        if levels.peek().is_some() {
            // A rule that the profile allows gives way to the next.
            levels.any(|(rule, level)| (is_allowed && level != Level::Block) || charge(rule, level));
            continue;
        }
        let unknown = (is_unknown && phase == Phase::Print).then_some("unknown-macro");
        let unlisted = (is_macro && !is_allowed).then_some("unlisted-macro");
        [unknown, unlisted].into_iter().flatten().map(super::rule).any(|rule| charge(rule, rule.severity));
    }
}

/// The test of whether a use of `command` on some line breaks the match.
fn breach_test<'a>(
    found: &'a Match,
    command: &LoggedCommand,
    context: &'a Context<'a>,
) -> impl Fn(u64) -> bool + use<'a> {
    let tests = |conditions: &'a [Condition]| -> Vec<_> {
        conditions.iter().map(|condition| condition.for_command(command, context)).collect()
    };
    let (when, unless) = (tests(&found.when), tests(&found.unless));
    move |line| {
        (found.phases.is_empty() || found.phases.contains(&context.index.phase_at(line)))
            && (when.is_empty() || when.iter().any(|holds| holds(line)))
            && !unless.iter().any(|holds| holds(line))
    }
}
