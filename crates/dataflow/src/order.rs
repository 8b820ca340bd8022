//! Reverse postorder, and the predecessors of each block.

use wavefence_machine::{Block, BlockId, Cfg, Program};

/// The order of the blocks, and the edges that lead into each.
#[derive(Debug, Default)]
pub struct Order {
    pub blocks: Vec<BlockId>,
    /// The place of each block in `blocks`.
    pub rank: Vec<u32>,
    /// The predecessors of each block, one block after another.
    sources: Vec<BlockId>,
    /// Where those of each block start, and one more for the end.
    first_edge: Vec<u32>,
    /// Whether a function starts at the block, or no known path leads there.
    is_root: Vec<bool>,
}

impl Order {
    pub fn compute(&mut self, program: &Program, cfg: &Cfg) {
        const UNSEEN: u32 = u32::MAX;
        let count = cfg.blocks.len();
        self.blocks.clear();
        self.rank.clear();
        self.rank.resize(count, UNSEEN);
        self.is_root.clear();
        self.is_root.resize(count, false);
        let functions = program.functions.iter().filter(|function| function.start < function.end);
        let starts = functions.map(|function| cfg.block_of(function.start));
        starts.clone().for_each(|block| self.is_root[block.index()] = true);
        let mut stack = Vec::new();
        for root in starts.chain(cfg.ids()) {
            if self.rank[root.index()] != UNSEEN {
                continue;
            }
            self.is_root[root.index()] = true;
            self.rank[root.index()] = 0;
            let (first, mut top) = (self.blocks.len(), Some(root));
            while let Some(block) = top {
                // Going first to the later block keeps the order close to that of the text.
                top = match cfg[block].successors().filter(|next| self.rank[next.index()] == UNSEEN).max() {
                    Some(next) => {
                        self.rank[next.index()] = 0;
                        stack.push(block);
                        Some(next)
                    }
                    None => {
                        self.blocks.push(block);
                        stack.pop()
                    }
                };
            }
            self.blocks[first..].reverse();
        }
        self.blocks.iter().zip(0..).for_each(|(block, rank)| self.rank[block.index()] = rank);
        // A counting sort: each entry is first where its block's edges end, and falls to where they start.
        let edges = || cfg.ids().flat_map(|from| cfg[from].successors().map(move |to| (from, to)));
        self.first_edge.clear();
        self.first_edge.resize(count + 1, 0);
        edges().for_each(|(_, to)| self.first_edge[to.index()] += 1);
        (0..count).for_each(|block| self.first_edge[block + 1] += self.first_edge[block]);
        self.sources.resize(self.first_edge[count] as usize, BlockId(0));
        edges().rev().for_each(|(from, to)| {
            self.first_edge[to.index()] -= 1;
            self.sources[self.first_edge[to.index()] as usize] = from;
        });
    }

    pub fn predecessors(&self, block: BlockId) -> impl Iterator<Item = BlockId> + Clone {
        let edges = self.first_edge[block.index()] as usize..self.first_edge[block.index() + 1] as usize;
        self.sources[edges].iter().copied()
    }

    pub fn is_root(&self, block: BlockId) -> bool {
        self.is_root[block.index()]
    }

    /// Whether an edge closes a loop.
    pub fn goes_back(&self, from: BlockId, to: BlockId) -> bool {
        self.rank[from.index()] >= self.rank[to.index()]
    }
}

/// The graph of these blocks, whose edges are indices among them, sorted by a key. Equal ones keep their order.
pub(crate) fn sorted<K: Ord>(blocks: Vec<Block>, key: impl Fn(&Block) -> K) -> Cfg {
    let mut sorted: Vec<usize> = (0..blocks.len()).collect();
    sorted.sort_by_key(|&old| key(&blocks[old]));
    let mut ids = vec![BlockId(0); sorted.len()];
    sorted.iter().zip(0..).for_each(|(&old, id)| ids[old] = BlockId(id));
    let renumbered = |to: Option<BlockId>| to.map(|to| ids[to.index()]);
    let blocks = sorted.iter().map(|&old| blocks[old]);
    Cfg {
        blocks: blocks
            .map(|it| Block { next: renumbered(it.next), taken: renumbered(it.taken), ..it })
            .collect(),
    }
}
