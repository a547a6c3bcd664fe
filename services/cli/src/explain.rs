//! `layerguard explain`

use std::io::{self, Write};

use anyhow::{Result, anyhow};
use layerguard_detect::Rule;
use serde_json::json;

use crate::listing::{Listing, Record};
use crate::terminal::{BOLD, suggestion};

const WIDTH: usize = 80;

/// Explain a policy rule, or list them all
#[derive(clap::Args)]
pub struct Args {
    /// The rule's id, as a finding gives it
    id: Option<String>,
    #[arg(long, value_enum, default_value_t = Listing::Text)]
    format: Listing,
}

pub fn run(Args { id, format }: Args) -> Result<()> {
    let rules = match &id {
        Some(id) => std::slice::from_ref(find(id)?),
        None => Rule::all(),
    };
    if id.is_some() && format == Listing::Text {
        return Ok(print(&rules[0])?);
    }
    Ok(format.print(rules.iter().map(|rule| record(rule, format)))?)
}

fn find(id: &str) -> Result<&'static Rule> {
    let id = id.trim().to_ascii_lowercase().replace('_', "-");
    Rule::find(&id).ok_or_else(|| {
        let hint = suggestion(&id, Rule::all().iter().map(|rule| rule.id.as_str()));
        anyhow!("there is no rule {id:?}{hint}; `layerguard explain` lists the rules")
    })
}

fn record(rule: &Rule, format: Listing) -> Record {
    let mut record = vec![
        ("id", json!(rule.id)),
        ("class", json!(rule.class)),
        ("level", json!(rule.severity)),
        ("summary", json!(rule.summary())),
    ];
    if format == Listing::Jsonl {
        record.push(("explanation", json!(rule.explanation)));
    }
    record
}

fn print(rule: &Rule) -> io::Result<()> {
    let mut out = anstream::stdout();
    writeln!(out, "{BOLD}{}{BOLD:#}: {}, {}", rule.id, rule.class.as_str(), rule.severity.as_str())?;
    writeln!(out, "{}\n\n{}", rule.summary(), textwrap::fill(&rule.explanation, WIDTH))?;
    if !rule.matches.is_empty() {
        writeln!(out, "\nCommands:")?;
    }
    for line in
        rule.matches.iter().flat_map(|found| found.to_string().lines().map(str::to_owned).collect::<Vec<_>>())
    {
        let options = textwrap::Options::new(WIDTH).initial_indent("  ").subsequent_indent("      ");
        writeln!(out, "{}", textwrap::fill(&line, options))?;
    }
    let levels = if rule.is_fixed { "or \"review\"" } else { "or \"review\", or \"allow\"" };
    writeln!(
        out,
        "\nTo change its level, put this in the printer's profile:\n  [rules]\n  {} = \"block\"  # {levels}",
        rule.id
    )
}
