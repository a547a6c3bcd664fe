//! `layerguard completions`

use std::io::{self, Write};

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

/// Print a script that completes commands and options in a shell
#[derive(clap::Args)]
#[command(after_help = "For Bash: layerguard completions bash > \
                        ~/.local/share/bash-completion/completions/layerguard")]
pub struct Args {
    shell: Shell,
}

pub fn run(args: Args) -> Result<()> {
    // The generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::Cli::command(), "layerguard", &mut script);
    Ok(io::stdout().write_all(&script)?)
}
