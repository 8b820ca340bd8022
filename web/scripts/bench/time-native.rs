//! For wasm.ts. Times the answer to each of the queries on the standard input.

use std::hint::black_box;
use std::time::Instant;

use wavefence_web::Session;
use wavefence_web::protocol::Query;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let queries: Vec<Query> = serde_json::from_reader(std::io::stdin().lock())?;
    let (mut session, mut times) = (Session::default(), Vec::new());
    for query in queries {
        let start = Instant::now();
        black_box(session.answer(query));
        times.push(start.elapsed().as_secs_f64() * 1000.0);
    }
    println!("{times:?}");
    Ok(())
}
