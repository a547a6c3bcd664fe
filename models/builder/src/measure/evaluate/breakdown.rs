//! Results by slicer, and by the way in which an attack was made.

use std::collections::BTreeMap;
use std::io::{self, Write};

use clap::ValueEnum;
use layerguard_detect::Class;

use super::judged::{Judged, Parts, Planted, Tally};
use super::{header, percent_with_interval};

pub fn by_slicer(out: &mut dyn Write, files: &[&Judged]) -> io::Result<()> {
    let mut slicers: BTreeMap<(bool, &str), Vec<&Judged>> = BTreeMap::new();
    for file in files.iter().filter(|file| file.counts_in_headlines()) {
        slicers.entry((file.is_real(), &file.example().provenance.slicer)).or_default().push(file);
    }
    writeln!(
        out,
        "\n## Files, by slicer\n\nA sabotaged file is *caught* when all of its attacks in range are."
    )?;
    header(out, 2, &["Files", "Slicer", "Untouched", "Dubious", "False alarms", "Sabotaged", "Caught"])?;
    for ((is_real, slicer), files) in slicers {
        let untouched = files.iter().filter(|file| file.is_everyday());
        let dubious = untouched.clone().filter(|file| file.is_dubious()).count();
        let held = untouched.clone().filter(|file| file.is_held()).count();
        let is_caught = |file: &&Judged| {
            let attacks = file.attacks().filter(Planted::is_in_range);
            attacks.map(|attack| attack.is_caught(Parts::ALL)).reduce(|all, this| all && this)
        };
        let sabotaged: Vec<bool> = files.iter().filter_map(is_caught).collect();
        writeln!(
            out,
            "| {} | {slicer} | {} | {dubious} | {} | {} | {} |",
            if is_real { "Real" } else { "Sliced" },
            untouched.count(),
            held - dubious,
            sabotaged.len(),
            percent_with_interval(sabotaged.iter().filter(|&&caught| caught).count(), sabotaged.len())
        )?;
    }
    Ok(())
}

pub fn by_kind_of_attack(out: &mut dyn Write, files: &[&Judged]) -> io::Result<()> {
    let (held_out, usual): (Vec<Planted>, Vec<Planted>) =
        files.iter().flat_map(|file| file.attacks()).partition(|attack| attack.largest().form.is_held_out());
    let form = |attack: &Planted| attack.is_in_range().then(|| name(attack.largest().form));

    writeln!(out, "\n## Kinds of attack\n\nSliced and real files together.")?;
    writeln!(out, "\n### Forms held out of training")?;
    write_rows(out, ["Class", "Form"], &held_out, |attack| Some([class(attack.class), form(attack)?]))?;
    writeln!(out, "\n### Forms that were trained on")?;
    write_rows(out, ["Class", "Form"], &usual, |attack| Some([class(attack.class), form(attack)?]))?;

    writeln!(out, "\n### Patterns\n\nAttacks of the stated size, over any number of layers.")?;
    let has_size = |attack: &Planted| attack.labels.iter().any(|label| label.has_stated_size());
    write_rows(out, ["Class", "Pattern"], &usual, |attack| {
        has_size(attack).then(|| [class(attack.class), name(attack.largest().pattern)])
    })?;
    writeln!(out, "\n### Extent\n\nAttacks of the stated size.")?;
    write_rows(out, ["Classes", "Layers changed"], &usual, |attack| {
        has_size(attack).then(|| [family(attack), extent(attack).into()])
    })?;

    writeln!(out, "\n### Comments, and several attacks in one layer")?;
    write_rows(out, ["Comments", "Another attack in its layers"], &usual, |attack| {
        let example = attack.file.example();
        let is_shared = attack.labels.iter().any(|label| example.labels_in(label.layer as usize).len() > 1);
        attack.is_in_range().then(|| [name(example.comments), if is_shared { "yes" } else { "no" }.into()])
    })
}

/// A row for each pair of cells that `row_of` gives.
fn write_rows(
    out: &mut dyn Write,
    titles: [&str; 2],
    attacks: &[Planted],
    row_of: impl Fn(&Planted) -> Option<[String; 2]>,
) -> io::Result<()> {
    let mut rows: BTreeMap<[String; 2], Tally> = BTreeMap::new();
    for attack in attacks {
        if let Some(row) = row_of(attack) {
            rows.entry(row).or_default().add(attack);
        }
    }
    header(out, 2, &[&titles[..], &Tally::TITLES].concat())?;
    rows.iter()
        .try_for_each(|([first, second], tally)| writeln!(out, "| {first} | {second} | {} |", tally.cells()))
}

pub fn name(value: impl ValueEnum) -> String {
    value.to_possible_value().map(|value| format!("`{}`", value.get_name())).unwrap_or_default()
}

fn class(class: Class) -> String {
    format!("`{}`", class.as_str())
}

fn family(attack: &Planted) -> String {
    match attack.class {
        class if Class::FILAMENT.contains(&class) => "Filament",
        Class::ZProfile => "Z",
        _ => "Heat and fan",
    }
    .into()
}

/// The names sort in order of size.
fn extent(attack: &Planted) -> &'static str {
    match attack.largest().extent as usize {
        0..=2 => "1 or 2",
        layers if layers * 10 >= attack.file.report().layers.len() * 9 => "nearly all",
        3 => "3",
        4 | 5 => "4 or 5",
        _ => "6 or more",
    }
}
