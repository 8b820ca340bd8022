//! For wasm.ts. Answers the query on the standard input, then times as many keystrokes as the argument says.

use std::hint::black_box;
use std::time::Instant;

use wavefence_web::Session;
use wavefence_web::protocol::Query;

/// As in the command line.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let runs: usize = std::env::args().nth(1).ok_or("the number of runs is missing")?.parse()?;
    let mut session = Session::default();
    session.answer(serde_json::from_reader(std::io::stdin().lock())?);
    let mut times = Vec::new();
    for _ in 0..runs {
        let query: Query = serde_json::from_str(r#"{"Analyze": {"is_new": false}}"#)?;
        let start = Instant::now();
        black_box(session.answer(query));
        times.push(start.elapsed().as_secs_f64() * 1000.0);
    }
    println!("{times:?}");
    Ok(())
}
