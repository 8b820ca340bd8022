//! Lists the files of `lessons`, so that a new lesson needs no code.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=lessons");
    let mut rows = Vec::new();
    for entry in fs::read_dir("lessons")? {
        if let Some(name) = entry?.file_name().to_string_lossy().strip_suffix(".md") {
            let path = format!("/lessons/{name}.md");
            rows.push(format!("({name:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), {path:?})))"));
        }
    }
    rows.sort();
    let folder = env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR");
    fs::write(Path::new(&folder).join("lessons.rs"), format!("&[{}]", rows.join(",\n")))
}
