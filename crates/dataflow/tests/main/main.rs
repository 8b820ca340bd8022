mod intervals;
mod paths;
mod worklist;

use wavefence_dataflow::Order;
use wavefence_isa::Target;
use wavefence_machine::{Cfg, Program};

struct Graph {
    program: Program,
    cfg: Cfg,
    order: Order,
}

/// Lines are separated by semicolons.
fn graph(code: &str) -> Graph {
    let text = code.replace(';', "\n");
    let parsed = wavefence_asm::read(text.as_str(), &Target::parse("gfx900", "", "").unwrap());
    assert!(parsed.diagnostics.is_empty(), "{code}: {:?}", parsed.diagnostics);
    let (cfg, mut order) = (Cfg::new(&parsed.program), Order::default());
    order.compute(&parsed.program, &cfg);
    Graph { program: parsed.program, cfg, order }
}
