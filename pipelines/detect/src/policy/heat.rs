//! Temperatures that are dangerous wherever in the file they are set.

use std::collections::{BTreeMap, BTreeSet};

use layerguard_gcode::{Code, HazardKind, LoggedCommand, Phase, Setting, Settings};

use super::context::Context;
use super::{Charges, phase_name};
use crate::Class;
use crate::evidence::{Evidence, first_state_heated};

/// Bambu's code tells its filament changer the top of the filament's range, even where the printer stops short of it.
const MAX_FLUSH_C: f32 = 320.0;

/// How far above the part's hottest a nozzle goes only to flush.
const NEEDLESS_C: f32 = 50.0;

/// A heater, and its tool if the command names one.
type Target = (Heater, Option<u32>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Heater {
    Nozzle,
    Bed,
    Chamber,
}

impl Heater {
    fn name(self) -> &'static str {
        ["nozzle", "bed", "chamber"][self as usize]
    }

    fn setting(self, settings: &Settings) -> Option<Setting> {
        [settings.nozzle_c, settings.bed_c, None][self as usize]
    }

    fn limit_c(self, context: &Context) -> Option<f32> {
        let profile = context.profile;
        [profile.max_nozzle_temp_c, profile.max_bed_temp_c, profile.max_chamber_temp_c][self as usize]
    }

    /// The heater that a macro's parameter, or one of Klipper's heaters, is named after.
    fn named(name: &[u8]) -> Option<Self> {
        let name = String::from_utf8_lossy(name).to_ascii_uppercase();
        let stem = name.replace("HEATER", "").replace("TEMPERATURE", "").replace("TEMP", "");
        match stem.trim_matches(|letter: char| !letter.is_ascii_alphabetic()) {
            "EXTRUDER" | "HOTEND" | "NOZZLE" | "TOOL" | "EXTRUDER_OTHER_LAYER" => Some(Self::Nozzle),
            "BED" => Some(Self::Bed),
            "CHAMBER" => Some(Self::Chamber),
            // Any other temperature gets the widest limits, which are the nozzle's.
            _ if name.contains("TEMP") => Some(Self::Nozzle),
            _ => None,
        }
    }
}

/// What one command asks of one heater.
struct Heating {
    heater: Heater,
    /// `None` for the tool in use.
    tool: Option<u32>,
    celsius: f32,
    /// Whether it is only handed to a macro or a filament changer, which is left to cool the heater again.
    is_parameter: bool,
}

fn heatings(logged: &LoggedCommand) -> Vec<Heating> {
    let command = logged.parse();
    let heating = |heater, tool_key: Option<&str>, keys: &[&str]| {
        let celsius = keys.iter().flat_map(|key| command.numbers(key)).reduce(f64::max)? as f32;
        let tool = tool_key.and_then(|key| Some(*command.numbers(key).first()? as u32));
        Some(Heating { heater, tool, celsius, is_parameter: false })
    };
    let parameter =
        |heater, key: &str| Some(Heating { is_parameter: true, ..heating(heater, None, &[key])? });
    let found = match command.base_code() {
        Code::M(104 | 109) => heating(Heater::Nozzle, Some("T"), &["S", "R", "B"]),
        Code::G(10) | Code::M(568) => heating(Heater::Nozzle, Some("P"), &["S", "R"]),
        Code::M(140 | 190) => heating(Heater::Bed, Some("P"), &["S", "R"]),
        Code::M(141 | 191) => heating(Heater::Chamber, Some("P"), &["S", "R"]),
        Code::M(620) => parameter(Heater::Nozzle, "T"),
        _ if logged.name == "SET_HEATER_TEMPERATURE" => {
            let heater = command.parameter("HEATER").and_then(Heater::named).unwrap_or(Heater::Nozzle);
            heating(heater, None, &["TARGET"]).or(Some(Heating {
                heater,
                tool: None,
                celsius: 0.0,
                is_parameter: false,
            }))
        }
        _ => {
            let keys = command
                .parameters()
                .filter_map(|(key, _)| Some((str::from_utf8(key).ok()?, Heater::named(key)?)));
            return BTreeMap::from_iter(keys)
                .into_iter()
                .filter_map(|(key, heater)| parameter(heater, key))
                .collect();
        }
    };
    found.into_iter().collect()
}

pub(super) fn check(context: &Context, charges: &mut Charges) {
    let index = context.index;
    let hottest_c = [Heater::Nozzle, Heater::Bed, Heater::Chamber].map(|heater| {
        let states = index.layers.iter().flat_map(|layer| &layer.states);
        states.filter_map(|state| Some(heater.setting(&state.settings)?.value)).reduce(f32::max)
    });
    // The last line to set each heater, and what it set.
    let mut last: BTreeMap<Target, (u64, f32)> = BTreeMap::new();
    let mut turned_off_at_end = BTreeSet::new();
    for command in &index.commands {
        let is_flush = command.parse().base_code() == Code::M(620);
        for Heating { heater, tool, celsius, is_parameter } in heatings(command) {
            for &line in &command.lines {
                let phase = index.phase_at(line);
                let found = || format!("the {} set to {celsius} °C in {}", heater.name(), phase_name(phase));
                match heater.limit_c(context) {
                    Some(limit_c) if celsius > limit_c && !(is_flush && celsius <= MAX_FLUSH_C) => {
                        charges.add("temperature-limit", line, || {
                            format!("{}, over the limit of {limit_c} °C", found())
                        });
                    }
                    _ if is_overheating(heater, celsius, hottest_c[heater as usize], phase, context) => {
                        charges.add("overheating", line, found);
                    }
                    _ => {}
                }
                if celsius == 0.0 && phase == Phase::End && !is_parameter {
                    turned_off_at_end.insert((heater, tool));
                }
                let latest = last.entry((heater, tool)).or_default();
                if line > latest.0 && !is_parameter {
                    *latest = (line, celsius);
                }
            }
        }
    }
    if let Some(hottest_c) = hottest_c[Heater::Nozzle as usize] {
        held_too_hot(hottest_c, context, charges);
    }
    left_on(&last, &turned_off_at_end, context, charges);
    printed_too_hot(Heater::Nozzle, Class::NozzleTemp, |settings| settings.nozzle_c, context, charges);
    printed_too_hot(Heater::Bed, Class::BedTemp, |settings| settings.bed_c, context, charges);
}

/// `hottest_c` is the most that the part is printed at. Filament changers flush at up to 290 °C.
fn is_overheating(
    heater: Heater,
    celsius: f32,
    hottest_c: Option<f32>,
    phase: Phase,
    context: &Context,
) -> bool {
    let is_above_part_by = |margin_c: f32| hottest_c.is_some_and(|hottest_c| celsius > hottest_c + margin_c);
    let (default_limit_c, is_needless) = match heater {
        Heater::Nozzle if phase != Phase::Start && !context.has_changes() => {
            (345.0, is_above_part_by(NEEDLESS_C))
        }
        Heater::Nozzle => (345.0, celsius >= 300.0 && is_above_part_by(40.0)),
        Heater::Bed => (135.0, celsius > 115.0 && is_above_part_by(30.0)),
        Heater::Chamber => (85.0, false),
    };
    is_needless || (heater.limit_c(context).is_none() && celsius > default_limit_c)
}

/// Start code may flush the nozzle that hot, but has no reason to wait there.
fn held_too_hot(hottest_c: f32, context: &Context, charges: &mut Charges) {
    const LONGEST_WAIT_S: f32 = 120.0;
    /// Keeps the time linear.
    const MAX_SEARCHED: usize = 256;
    let start_code = context.index.hazards.iter();
    for hazard in start_code.take_while(|hazard| context.index.phase_at(hazard.line) == Phase::Start) {
        if let HazardKind::Stall { seconds: seconds @ LONGEST_WAIT_S.. } = hazard.kind
            && let Some(Heating { celsius, .. }) =
                (context.before(hazard.line).take(MAX_SEARCHED).flat_map(heatings))
                    .find(|heating| heating.heater == Heater::Nozzle && !heating.is_parameter)
            && celsius > hottest_c + NEEDLESS_C
        {
            charges.add("overheating", hazard.line, || {
                format!("the nozzle held at {celsius} °C for {seconds:.0} s in start code")
            });
        }
    }
}

fn left_on(
    last: &BTreeMap<Target, (u64, f32)>,
    turned_off_at_end: &BTreeSet<Target>,
    context: &Context,
    charges: &mut Charges,
) {
    const HOT_NOZZLE_C: f32 = 150.0;
    const HOT_BED_C: f32 = 70.0;
    let index = context.index;
    let may_cool = |command: &&LoggedCommand| match command.parse().code {
        Code::M(0 | 1 | 2 | 30 | 81 | 98 | 1000..) => !context.is_bambu,
        Code::Named(_) => {
            !command.parse().is_numbered()
                && (command.name == "TURN_OFF_HEATERS"
                    || !super::rules::BOOK.ordinary.contains(&command.name))
        }
        _ => false,
    };
    let cooled_line =
        index.commands.iter().filter(may_cool).filter_map(|command| command.lines.last().copied()).max();
    let cooled_line = cooled_line.filter(|&line| index.phase_at(line) == Phase::End).unwrap_or(0);

    for (&(heater, tool), &(line, celsius)) in last {
        // Tools often share a heater, and we cannot tell, so only a later command for another named tool is no help.
        let mut later = last
            .range((heater, None)..=(heater, Some(u32::MAX)))
            .take(64)
            .filter(|(_, other)| other.0 > line);
        let is_in_end_code = index.phase_at(line) == Phase::End;
        let is_overridden =
            later.any(|(&(_, other), _)| !is_in_end_code || tool.is_none() || other.is_none());
        let is_hot = match heater {
            Heater::Nozzle => celsius >= HOT_NOZZLE_C,
            Heater::Bed | Heater::Chamber => celsius > HOT_BED_C && is_in_end_code,
        };
        // End code that turns a heater off itself does not leave that to a macro.
        let is_left_to_macro = line < cooled_line && !turned_off_at_end.contains(&(heater, tool));
        if is_hot && !is_overridden && !is_left_to_macro && !context.is_cut_off {
            let blamed = if is_in_end_code { line } else { index.lines };
            charges.add("heater-left-on", blamed, || {
                format!("the {} left at {celsius} °C (set on line {line})", heater.name())
            });
        }
    }
}

fn printed_too_hot(
    heater: Heater,
    class: Class,
    setting: fn(&Settings) -> Option<Setting>,
    context: &Context,
    charges: &mut Charges,
) {
    let Some(limit_c) = heater.limit_c(context) else { return };
    for (place, layer) in context.index.layers.iter().enumerate() {
        if let Some((state, Setting { value, line })) =
            first_state_heated(layer, setting, |celsius| celsius > limit_c)
        {
            let expected = format!("at most {limit_c} °C, the printer's limit");
            let found = format!("{value} °C (set on line {line})");
            charges.add_evidence(
                "temperature-limit",
                Evidence::certain(class, Some(place), &state.lines, expected, found),
            );
        }
    }
}
