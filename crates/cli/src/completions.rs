//! `wavefence completions`

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::{Status, print};

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    shell: Shell,
}

const EXAMPLES: &str = "Examples:
  wavefence completions bash > ~/.local/share/bash-completion/completions/wavefence
  wavefence completions zsh > ~/.zfunc/_wavefence       with ~/.zfunc in fpath
  wavefence completions fish > ~/.config/fish/completions/wavefence.fish
  wavefence completions powershell >> $PROFILE";

pub fn run(Arguments { shell }: Arguments) -> Result<Status> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut crate::Arguments::command(), "wavefence", &mut script);
    print(script)?;
    Ok(Status::Fine)
}
