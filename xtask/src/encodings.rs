//! Runs the program in `xtask/encodings`, which derives the decoder's tables from LLVM 24's assembler.

use std::fs;

use anyhow::Result;

use crate::process::{self, root, unless_unchanged, update};

const TABLES: &str = "crates/isa/src/generated/encodings";

/// Writes the generated files or, with `check`, fails if one of them is stale.
pub fn run(check: bool) -> Result<()> {
    let path = crate::tools::with_both_llvms()?;
    let inputs = [
        "xtask/encodings/src",
        "xtask/llvm-24",
        "crates/isa/src/decode",
        "crates/isa/src/generated/forms.rs",
        TABLES,
    ];
    unless_unchanged("encodings", &inputs, check, || {
        let folder = root().join("target/encodings");
        _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder)?;
        process::run(
            path.command("cargo", ["run", "--quiet", "--package", "wavefence-encodings"]).arg(&folder),
        )?;
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let file = format!("{TABLES}/{}", entry.file_name().display());
            update(&file, &fs::read_to_string(entry.path())?, "isa", check)?;
        }
        Ok(())
    })
}
