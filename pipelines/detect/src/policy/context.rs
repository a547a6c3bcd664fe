//! What the rules need to know about a file as a whole: its tool changes, its pauses and its own patterns.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap, HashSet};

use layerguard_gcode::{Code, Firmware, Index, LoggedCommand, Phase};

use crate::Profile;

const PAUSES: [&str; 9] = ["M0", "M1", "M25", "M125", "M226", "M600", "M601", "PAUSE", "@PAUSE"];

pub(super) struct Context<'a> {
    pub index: &'a Index,
    pub profile: &'a Profile,
    pub is_bambu: bool,
    pub is_cut_off: bool,
    /// Empty unless the file prints with several tools.
    layers_with_change: BTreeSet<usize>,
    layers_with_pause: BTreeSet<usize>,
    /// Each line, and the place of its command in the index.
    start_code: OnceCell<Vec<(u64, usize)>>,
    routine_shapes: OnceCell<HashSet<String>>,
}

impl<'a> Context<'a> {
    pub fn new(index: &'a Index, profile: &'a Profile) -> Self {
        let lines_where = |is_wanted: fn(&LoggedCommand) -> bool| {
            let commands = index.commands.iter().filter(move |command| is_wanted(command));
            commands.flat_map(|command| command.lines.iter().copied())
        };
        let pauses = lines_where(|command| {
            PAUSES.contains(&command.name.as_str()) || (command.name == "M400" && command.parse().has(b'U'))
        });
        let starts_as_bambu =
            lines_where(|command| command.name == "M1002").any(|line| index.phase_at(line) == Phase::Start);

        let mut layers_with_change = BTreeSet::new();
        let mut tool = index.layers[0].states[0].settings.tool;
        for (place, layer) in index.layers.iter().enumerate() {
            for state in &layer.states {
                if std::mem::replace(&mut tool, state.settings.tool) != tool {
                    layers_with_change.insert(place);
                }
            }
        }
        Self {
            index,
            profile,
            is_bambu: profile.firmware.map_or(starts_as_bambu, |firmware| firmware == Firmware::Bambu),
            is_cut_off: super::ending::is_cut_off(index, profile),
            layers_with_change,
            layers_with_pause: layers_of(index, pauses),
            start_code: OnceCell::new(),
            routine_shapes: OnceCell::new(),
        }
    }

    pub fn has_changes(&self) -> bool {
        !self.layers_with_change.is_empty()
    }

    pub fn is_paused_at(&self, line: u64) -> bool {
        self.index.layer_at(line).is_some_and(|layer| is_near(&self.layers_with_pause, layer))
    }

    /// Slicers also load the tools in the first layer, and unload the last one in the last.
    pub fn changes_tool_in(&self, layer: usize) -> bool {
        let is_outermost = layer == 0 || layer + 1 == self.index.layers.len();
        self.has_changes() && (is_outermost || is_near(&self.layers_with_change, layer))
    }

    /// Whether the mid-print `lines` come only at tool changes, and at a fair share of them.
    pub fn comes_with_changes(&self, lines: &[u64]) -> bool {
        /// Each tool has its own values, and some printers have five.
        const CHANGES_FOR_EACH_USE: usize = 6;
        let layers = layers_of(self.index, lines.iter().copied());
        !layers.is_empty()
            && layers.iter().all(|&layer| self.changes_tool_in(layer))
            && layers.len() * CHANGES_FOR_EACH_USE >= self.layers_with_change.len().min(MANY_LAYERS)
    }

    pub fn is_on_most_layers(&self, lines: &[u64]) -> bool {
        let layers = layers_of(self.index, lines.iter().copied()).len();
        // The last layer has no change of layer after it.
        lines.len() >= 2 && 2 * layers >= (self.index.layers.len() - 1).min(MANY_LAYERS)
    }

    pub fn is_routine(&self, command: &LoggedCommand) -> bool {
        self.routine_shapes.get_or_init(|| self.find_routine_shapes()).contains(&shape(command))
    }

    fn find_routine_shapes(&self) -> HashSet<String> {
        let mut lines_by_shape: HashMap<String, Vec<u64>> = HashMap::new();
        for command in &self.index.commands {
            lines_by_shape.entry(shape(command)).or_default().extend(&command.lines);
        }
        let routine = lines_by_shape
            .into_iter()
            .filter(|(_, lines)| self.is_on_most_layers(lines) || self.comes_with_changes(lines));
        routine.map(|(shape, _)| shape).collect()
    }

    /// The commands of the start code before `line`, latest first.
    pub fn before(&self, line: u64) -> impl Iterator<Item = &LoggedCommand> {
        let commands = &self.index.commands;
        let start_code = self.start_code.get_or_init(|| {
            let uses = (0..commands.len())
                .flat_map(|place| commands[place].lines.iter().map(move |&line| (line, place)));
            let mut uses: Vec<_> =
                uses.filter(|&(line, _)| self.index.phase_at(line) == Phase::Start).collect();
            uses.sort_unstable();
            uses
        });
        let earlier = &start_code[..start_code.partition_point(|&(other, _)| other < line)];
        earlier.iter().rev().map(|&(_, place)| &commands[place])
    }
}

/// The index keeps a command's lines for at least this many heights.
const MANY_LAYERS: usize = 2_000;

fn layers_of(index: &Index, lines: impl Iterator<Item = u64>) -> BTreeSet<usize> {
    lines
        .filter(|&line| index.phase_at(line) == Phase::Print)
        .filter_map(|line| index.layer_at(line))
        .collect()
}

/// Code between two layers can fall into either, and a lift for it can make a layer of its own.
fn is_near(layers: &BTreeSet<usize>, layer: usize) -> bool {
    layers.range(layer.saturating_sub(1)..=layer + 1).next().is_some()
}

/// What a command calls: for `M98` its file, in upper case and without the folder, and otherwise its name.
pub(super) fn callee(command: &LoggedCommand) -> String {
    if command.parse().code != Code::M(98) {
        return command.name.clone();
    }
    let argument = command.text.split_once(['P', 'p']).map_or("", |(_, argument)| argument.trim_start());
    let path =
        argument.strip_prefix('"').map_or(argument.split(' ').next(), |quoted| quoted.split('"').next());
    path.and_then(|path| path.rsplit('/').next()).unwrap_or_default().to_ascii_uppercase()
}

/// A command without the values that change from layer to layer.
fn shape(command: &LoggedCommand) -> String {
    let mut shape = callee(command);
    // Filament changers have a macro for each slot, such as `UNLOAD_T3`.
    let stem = shape.trim_end_matches(|letter: char| letter.is_ascii_digit());
    if stem.ends_with("_T") {
        shape.truncate(stem.len());
    }
    let parsed = command.parse();
    if !parsed.is_numbered() {
        for (key, _) in parsed.parameters() {
            shape.push(' ');
            shape += &String::from_utf8_lossy(key);
        }
    }
    shape
}
