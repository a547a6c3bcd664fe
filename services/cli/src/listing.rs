//! Prints the coordinator's records, as a table or as JSON Lines.

use std::io::{self, Write};

use chrono::{DateTime, SecondsFormat, Utc};
use serde_json::{Map, Value};

use crate::terminal::escape;

/// Named values, in the order of the table's columns.
pub type Record = Vec<(&'static str, Value)>;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Listing {
    /// For people
    Text,
    /// A JSON object on each line
    Jsonl,
}

impl Listing {
    pub fn print(self, records: impl IntoIterator<Item = Record>) -> io::Result<()> {
        let records: Vec<Record> = records.into_iter().collect();
        let lines = match self {
            Self::Text => table(&records),
            Self::Jsonl => records.into_iter().map(|record| object(record).to_string()).collect(),
        };
        lines.iter().try_for_each(|line| writeln!(io::stdout(), "{line}"))
    }

    /// Prints `text` for people, or else the record.
    pub fn say(self, text: &str, record: Record) -> io::Result<()> {
        match self {
            Self::Text => writeln!(io::stdout(), "{}", escape(text)),
            Self::Jsonl => self.print([record]),
        }
    }
}

pub fn object(record: Record) -> Value {
    Map::from_iter(record.into_iter().map(|(name, value)| (name.to_owned(), value))).into()
}

pub fn time(time: Option<DateTime<Utc>>) -> Value {
    time.map(|time| time.to_rfc3339_opts(SecondsFormat::Secs, true)).into()
}

/// `queued` for `JOB_STATE_QUEUED` and the prefix `JOB_STATE_`; null for the unspecified value.
pub fn enum_name(name: &str, prefix: &str) -> Value {
    name.strip_prefix(prefix).filter(|&name| name != "UNSPECIFIED").map(str::to_lowercase).into()
}

pub fn cell(value: &Value) -> String {
    let text = match value {
        Value::Null => String::new(),
        Value::String(text) => escape(text),
        Value::Bool(flag) => if *flag { "yes" } else { "" }.to_owned(),
        Value::Number(number) => number.to_string(),
        Value::Array(values) => values.iter().map(cell).collect::<Vec<_>>().join(","),
        Value::Object(pairs) => pairs
            .iter()
            .map(|(key, value)| format!("{}={}", escape(key), cell(value)))
            .collect::<Vec<_>>()
            .join(","),
    };
    if text.is_empty() { "-".to_owned() } else { text }
}

fn table(records: &[Record]) -> Vec<String> {
    let Some(first) = records.first() else { return vec!["none".to_owned()] };
    let mut rows = vec![first.iter().map(|(name, _)| name.to_uppercase()).collect::<Vec<_>>()];
    rows.extend(records.iter().map(|record| record.iter().map(|(_, value)| cell(value)).collect()));
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..first.len()).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells: Vec<_> = row.iter().zip(&widths).map(|(text, &width)| format!("{text:width$}")).collect();
        cells.join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

/// Four decimals, without the noise that widening a float adds.
pub fn rounded(number: f32) -> Value {
    ((f64::from(number) * 1e4).round() / 1e4).into()
}
