//! Writes a baseline into a profile's text, and leaves all that people wrote there as it is.

use serde::Serialize;
use toml_edit::{Array, DocumentMut, Item, Table, Value};

use super::Baseline;
use crate::{Profile, ProfileError};

const HEADING: &str = "\
# The baseline, from `layerguard baseline learn`. Edit it freely: learning again keeps your edits and only widens it.
# A print must fit one material and one quality. In a command, * stands for any value.
";

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error("the printer profile is not valid: {0}")]
    Syntax(#[from] toml_edit::TomlError),
    #[error(transparent)]
    Profile(#[from] ProfileError),
    #[error(
        "the profile's baseline is laid out in a way that cannot be added to; write it as [baseline] tables"
    )]
    Layout,
}

impl Baseline {
    /// `profile` is the text of the profile whose baseline this one grew from.
    pub fn write_into(&self, profile: &str) -> Result<String, WriteError> {
        #[derive(Serialize)]
        struct Section<'a> {
            baseline: &'a Baseline,
        }
        let section = toml::to_string_pretty(&Section { baseline: self }).expect("a baseline is plain data");
        let mut document: DocumentMut = profile.parse()?;
        let text = match document.get_mut("baseline") {
            Some(written) => {
                merge(written, &section.parse::<DocumentMut>()?["baseline"]);
                document.to_string()
            }
            None if profile.trim().is_empty() => format!("{HEADING}{section}"),
            None => format!("{}\n\n{HEADING}{section}", profile.trim_end()),
        };
        if Profile::parse(&text)?.baseline.as_ref() == Some(self) {
            Ok(text)
        } else {
            Err(WriteError::Layout)
        }
    }
}

fn merge(written: &mut Item, learnt: &Item) {
    match (written, learnt) {
        (Item::ArrayOfTables(written), Item::ArrayOfTables(learnt)) => {
            written.extend(learnt.iter().skip(written.len()).map(unplaced));
        }
        (Item::Value(Value::Array(written)), Item::ArrayOfTables(learnt)) => {
            written.extend(learnt.iter().skip(written.len()).map(|table| table.clone().into_inline_table()));
        }
        (Item::Value(Value::Array(written)), Item::Value(Value::Array(learnt))) => {
            merge_list(written, learnt)
        }
        (written, Item::Table(learnt)) => {
            let Some(written) = written.as_table_like_mut() else { return };
            for (key, item) in learnt {
                match (written.get_mut(key), item) {
                    (Some(known), _) => merge(known, item),
                    (None, Item::Table(table)) => drop(written.insert(key, Item::Table(unplaced(table)))),
                    (None, Item::ArrayOfTables(tables)) => {
                        written.insert(key, Item::ArrayOfTables(tables.iter().map(unplaced).collect()));
                    }
                    (None, _) => drop(written.insert(key, item.clone())),
                }
            }
        }
        _ => {}
    }
}

/// A table from another document would keep its place in that one.
fn unplaced(table: &Table) -> Table {
    let mut table = table.clone();
    table.set_position(None);
    table.decor_mut().set_prefix("\n");
    table
}

/// A comment after an item is held by what follows it, so it is handed on as items come and go.
fn merge_list(written: &mut Array, learnt: &Array) {
    const NEW_LINE: &str = "\n    ";
    let holds = |list: &Array, item: &Value| list.iter().any(|other| other.as_str() == item.as_str());
    let text = |raw: Option<&toml_edit::RawString>| {
        raw.and_then(|raw| raw.as_str()).unwrap_or_default().trim_end().to_owned()
    };
    let added: Vec<Value> = learnt.iter().filter(|item| !holds(written, item)).cloned().collect();
    if added.is_empty() && written.iter().all(|item| holds(learnt, item)) {
        return;
    }
    let (mut merged, mut comments) = (Array::new(), String::new());
    let mut push = |item: &Value, comments: &mut String| {
        merged.push_formatted(item.clone().decorated(std::mem::take(comments) + NEW_LINE, ""));
    };
    for item in written.iter() {
        comments += &text(item.decor().prefix());
        if holds(learnt, item) {
            push(item, &mut comments);
        }
        comments += &text(item.decor().suffix());
    }
    comments += &text(Some(written.trailing()));
    added.iter().for_each(|item| push(item, &mut comments));
    merged.set_trailing(comments + "\n");
    merged.set_trailing_comma(true);
    *merged.decor_mut() = written.decor().clone();
    *written = merged;
}
