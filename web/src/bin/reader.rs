//! The worker that reads one file of machine code. It is loaded only when such a file is opened.

use serde::Deserialize;
use wasm_bindgen::prelude::*;
use wavefence_web::binary::{Library, Query, Reply};
use wavefence_web::host;
use wavefence_web::protocol::Progress;

/// The file is copied in a slice at a time, so that it is never in memory twice.
const SLICE_BYTES: usize = 16 << 20;

#[derive(Deserialize)]
struct File(#[serde(with = "serde_wasm_bindgen::preserve")] JsValue);

// web/editor/in-worker.ts
#[wasm_bindgen(js_namespace = host)]
extern "C" {
    #[wasm_bindgen(js_name = readFile)]
    fn read_file(file: &JsValue, start: usize, into: &mut [u8]) -> bool;
}

fn main() {
    let mut library = Library::default();
    host::serve(Reply::Ready, Reply::Failed, move |query| match query {
        Query::Open { file, size } => match read(&file, size as usize) {
            Ok(bytes) => library.open(bytes.leak(), tell),
            Err(cause) => Reply::Failed(cause.into()),
        },
        Query::List(search) => Reply::Listed(library.list(&search)),
        Query::Disassemble { target, like } => library.disassemble(target, like),
    });
}

fn tell(progress: Progress) {
    host::post(&Reply::Progress(progress));
}

fn read(File(file): &File, size: usize) -> Result<Vec<u8>, &'static str> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size).map_err(|_| "the browser has too little memory for it")?;
    for start in (0..size).step_by(SLICE_BYTES) {
        tell(Progress { done: start as u32, total: size as u32 });
        bytes.resize(size.min(start + SLICE_BYTES), 0);
        if !read_file(file, start, &mut bytes[start..]) {
            return Err("it could not be read, and may have changed meanwhile");
        }
    }
    Ok(bytes)
}
