//! The natural loops, each with its instruction mix and its waits.

use enum_map::EnumMap;
use wavefence_dataflow::{Order, TooComplex};
use wavefence_machine::{BlockId, Cfg, Function, InstId, Program};

use crate::WaitCost;
use crate::clock::{Clock, Cover, Unit, Work};

/// The blocks of all loops together. A block counts once for each loop around it.
const MOST_MEMBERS: usize = 4_000_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loop {
    /// Its first and last instructions in the text.
    pub first: InstId,
    pub last: InstId,
    /// 1 for a loop that no other holds.
    pub depth: u32,
    /// Of all its blocks, each taken once.
    pub work: Cover,
    pub mix: Vec<(Unit, u32)>,
    /// Those that complete something and are in no inner loop, the least covered first.
    pub waits: Vec<InstId>,
}

struct Body {
    /// Sorted.
    blocks: Vec<BlockId>,
    depth: u32,
}

pub struct Loops {
    bodies: Vec<Body>,
    /// For each block, an index into `bodies`.
    innermost: Vec<Option<usize>>,
    /// The indices of `bodies`, in the order of the text.
    in_order: Vec<usize>,
}

impl Loops {
    pub fn new(cfg: &Cfg, order: &Order) -> Result<Loops, TooComplex> {
        let (mut bodies, mut innermost, mut members) = (Vec::<Body>::new(), vec![None; cfg.blocks.len()], 0);
        // The header does not lead to the blocks of a later root, such as the padding after a kernel's preload prologue.
        let mut roots = vec![0; cfg.blocks.len()];
        order.blocks.iter().fold(0, |count, &block| {
            roots[block.index()] = count + u32::from(order.is_root(block));
            roots[block.index()]
        });
        // An inner loop's header comes later, so it has the last word on its blocks.
        for &header in &order.blocks {
            let follows = |&from: &BlockId| {
                order.goes_back(from, header) && roots[from.index()] == roots[header.index()]
            };
            let inside = |block| order.predecessors(block).filter(follows);
            let mut open: Vec<_> = inside(header).collect();
            if open.is_empty() {
                continue;
            }
            let (own, mut blocks) = (Some(bodies.len()), vec![header]);
            let outer = std::mem::replace(&mut innermost[header.index()], own);
            while let Some(block) = open.pop() {
                if std::mem::replace(&mut innermost[block.index()], own) != own {
                    blocks.push(block);
                    open.extend(inside(block));
                }
            }
            members += blocks.len();
            if members > MOST_MEMBERS {
                return Err(TooComplex);
            }
            blocks.sort_unstable();
            bodies.push(Body { blocks, depth: 1 + outer.map_or(0, |outer| bodies[outer].depth) });
        }
        let mut in_order: Vec<_> = (0..bodies.len()).collect();
        in_order.sort_by_key(|&index| bodies[index].blocks[0]);
        Ok(Loops { bodies, innermost, in_order })
    }

    /// The blocks of the innermost loop around one. Sorted.
    pub fn innermost(&self, block: BlockId) -> Option<&[BlockId]> {
        Some(&self.bodies[self.innermost[block.index()]?].blocks)
    }

    /// `waits` are the function's, in order.
    pub fn within(
        &self,
        program: &Program,
        cfg: &Cfg,
        clock: &Clock,
        function: &Function,
        waits: &[WaitCost],
    ) -> Vec<Loop> {
        let before =
            |id| self.in_order.partition_point(|&index| cfg[self.bodies[index].blocks[0]].start < id);
        let describe = |&index: &usize| {
            let Body { blocks, depth } = &self.bodies[index];
            let (mut mix, mut work, mut own) = (EnumMap::<Unit, u32>::default(), Work::default(), Vec::new());
            for &id in blocks {
                let block = &cfg[id];
                work = work + clock.work(block.start..block.end);
                let forms =
                    block.ids().filter(|&id| !program.is_second_half(id)).filter_map(|id| program.form(id));
                forms.for_each(|form| mix[Unit::of(form)] += 1);
                if self.innermost[id.index()] == Some(index) {
                    let [first, end] =
                        [block.start, block.end].map(|at| waits.partition_point(|it| it.wait < at));
                    own.extend(waits[first..end].iter().filter_map(|it| Some((it.cover()?, it.wait))));
                }
            }
            own.sort_unstable();
            Loop {
                first: cfg[blocks[0]].start,
                last: cfg[blocks[blocks.len() - 1]].last(),
                depth: *depth,
                work: work.cover(),
                mix: mix.into_iter().filter(|&(_, count)| count > 0).collect(),
                waits: own.into_iter().map(|(_, wait)| wait).collect(),
            }
        };
        self.in_order[before(function.start)..before(function.end)].iter().map(describe).collect()
    }
}
