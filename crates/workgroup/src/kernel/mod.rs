//! What is known of a kernel before anything is evaluated: its graph, its modes and its slice.

pub mod dominators;
pub mod effect;
pub mod graph;
pub mod loops;
pub mod modes;
pub mod regions;
pub mod slice;
pub mod spills;
pub mod steps;
pub mod units;

use wavefence_isa::Target;
use wavefence_machine::{Cfg, Function, Program};

use dominators::ControlDependence;
use effect::{Effects, writes_global_memory};
use graph::{Graph, Node};
use loops::Loops;
use modes::{Modes, Setting};
use steps::Steps;

pub struct Kernel {
    pub target: Target,
    pub setting: Setting,
    pub graph: Graph,
    pub loops: Loops,
    pub control: ControlDependence,
    /// At the start of each node.
    pub modes: Vec<Modes>,
    pub steps: Steps,
    /// Whether it writes global memory. Code that does not is a sketch, whose reads are all meant to be used.
    pub has_output: bool,
}

impl Kernel {
    /// `None` if its calls expand past the limit.
    pub fn new(program: &Program, cfg: &Cfg, function: &Function, effects: Effects) -> Option<Kernel> {
        let target = function.target;
        let graph = Graph::new(program, cfg, function, &effects)?;
        let (loops, control) = (Loops::new(&graph), ControlDependence::new(&graph));
        let setting = Setting {
            target,
            effects,
            loop_openers: regions::loop_openers(program, &graph, &loops, &target),
        };
        let modes = modes::solve(program, &graph, &setting);
        let steps = Steps::new(program, function, &graph, &modes, &setting);
        let mut forms = graph.nodes.iter().rev().flat_map(Node::ids).filter_map(|id| program.form(id));
        let has_output = forms.any(writes_global_memory);
        Some(Kernel { target, setting, graph, loops, control, modes, steps, has_output })
    }
}
