//! Rewrites that change a file's text and nothing that it does.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::labels::Labeller;
use super::program::Program;
use super::rewriter::Rewriter;
use super::words;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Respelling {
    NoComments,
    RelativeE,
}

pub fn respell(clean: &Program, respelling: Respelling) -> Result<Vec<u8>> {
    let mut out = match respelling {
        Respelling::NoComments => Rewriter::new(clean),
        Respelling::RelativeE => Rewriter::with_relative_e(clean),
    };
    for line in 0..clean.steps.len() {
        match (respelling, words::without_comment(clean.text(line))) {
            (Respelling::RelativeE, _) => out.carry(line),
            (Respelling::NoComments, []) => {}
            (Respelling::NoComments, code) => out.carry_as(line, code),
        }
    }
    let output = out.finish()?;
    Labeller::new(clean, &output).filament(&[])?;
    Ok(output.bytes)
}
