//! `wavefence disasm`

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Result, bail};
use wavefence_core::counted;
use wavefence_object::demangled;

use crate::assembly::AssemblyFlags;
use crate::binary::BinaryFile;
use crate::input::Contents;
use crate::{Status, print};

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("folders", |arg| arg.hide(true)), mut_arg("defsym", |arg| arg.hide(true)))]
pub struct Arguments {
    /// Print the targets and their kernels, and no code
    #[arg(long)]
    list: bool,
    /// A code object, an offload bundle, a host file that holds them, or a thread trace; - for standard input
    file: PathBuf,
    #[command(flatten)]
    flags: AssemblyFlags,
}

const EXAMPLES: &str = "Examples:
  wavefence disasm gemm.hsaco > gemm.s
  wavefence disasm librocblas.so --list                  what is in it
  wavefence disasm app --mcpu gfx942 --kernel 'reduce<float>'";

pub fn run(arguments: Arguments) -> Result<Status> {
    let file = match Contents::read(&arguments.file)? {
        Contents::Binary(file) => file,
        Contents::Text(input, listing) if input.is_trace => return Ok(print(listing).map(|()| Status::Fine)?),
        Contents::Text(input, text) => {
            input.ensure_text(&text)?;
            bail!("{}: this is text, and not machine code; the other commands read it as it is", input.name)
        }
    };
    match arguments.list {
        true => list(&file, &arguments.flags)?,
        false => file.each_listing(&arguments.flags, |listing| Ok(print(listing.request.source)?))?,
    }
    Ok(Status::Fine)
}

fn list(file: &BinaryFile, flags: &AssemblyFlags) -> Result<()> {
    let (binary, choice) = file.open(flags)?;
    for contents in file.named(binary.contents(&choice))? {
        let kernels: Vec<_> =
            contents.kernels.iter().filter(|(name, _)| choice.takes_function(name)).collect();
        let mut text = format!("{}: {}\n", contents.target.id(), counted(kernels.len(), "kernel", "kernels"));
        for (name, size) in kernels {
            writeln!(text, "{size:>9} bytes  {}", demangled(name))?;
        }
        print(text)?;
    }
    Ok(())
}
