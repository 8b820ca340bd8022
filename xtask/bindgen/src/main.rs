//! `cargo install wasm-bindgen-cli` takes minutes, most of them for a test runner that Trunk does not use.
//! This program takes the arguments that Trunk passes, and always matches the version in Cargo.lock.

use anyhow::{Context, Result, bail};
use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<()> {
    let mut bindgen = Bindgen::new();
    bindgen.omit_default_module_path(false);
    let mut out_dir = None;
    for argument in std::env::args().skip(1) {
        match argument.split_once('=').unwrap_or((&argument, "")) {
            ("--version", _) => {
                let version = wasm_bindgen_shared::version();
                println!("wasm-bindgen {}", version.split(' ').next().unwrap_or_default());
                return Ok(());
            }
            ("--target", "web") => _ = bindgen.web(true)?,
            ("--target", "no-modules") => _ = bindgen.no_modules(true)?,
            ("--out-dir", path) => out_dir = Some(path.to_owned()),
            ("--out-name", name) => _ = bindgen.out_name(name),
            ("--no-typescript", _) => _ = bindgen.typescript(false),
            _ if argument.starts_with('-') => bail!("`{argument}` needs the full wasm-bindgen-cli"),
            _ => _ = bindgen.input_path(&argument),
        }
    }
    bindgen.generate(out_dir.context("--out-dir is missing")?)
}
