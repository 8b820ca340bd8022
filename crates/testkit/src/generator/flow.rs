//! Statements with control flow: branches, loops and arbitrary graphs.

use super::types::{I32, Ty};
use super::{Breadth, Kind, Writer};

/// An edge into a block, with the values for its phis.
struct Edge {
    from: String,
    values: Vec<String>,
}

impl Writer {
    pub fn start_block(&mut self, name: &str) {
        self.body.text.extend([name, ":\n"]);
        self.body.block = name.into();
    }

    pub fn some_types(&mut self, most: u32) -> Vec<Ty> {
        (0..=self.random.below(most)).map(|_| self.any_type()).collect()
    }

    fn edge(&mut self, types: &[Ty]) -> Edge {
        let values = types.iter().map(|&ty| self.operand(ty)).collect();
        Edge { from: self.body.block.clone(), values }
    }

    /// Starts a block with phis whose edges [`Writer::fill_phis`] gives later.
    fn start_with_phis(&mut self, block: &str, types: &[Ty]) -> Vec<String> {
        self.start_block(block);
        types
            .iter()
            .enumerate()
            .map(|(at, &ty)| self.define(ty, format!("phi {ty} <{block} {at}>")))
            .collect()
    }

    fn fill_phis(&mut self, block: &str, edges: &[Edge]) {
        for at in 0..edges[0].values.len() {
            let pairs: Vec<_> =
                edges.iter().map(|edge| format!("[ {}, %{} ]", edge.values[at], edge.from)).collect();
            self.body.text = self.body.text.replace(&format!("<{block} {at}>"), &pairs.join(", "));
        }
    }

    /// Some statements one level down. The choice of uniform operands is the region's again after them.
    pub fn nested(&mut self, most: u32) {
        let (count, wants_uniform) = (1 + self.random.below(most), self.wants_uniform);
        self.body.depth += 1;
        self.statements(count);
        self.body.depth -= 1;
        self.wants_uniform = wants_uniform;
    }

    /// The terminator that goes to one of several blocks.
    fn choose(&mut self, targets: &[String]) -> String {
        match targets {
            [only] => format!("br label %{only}"),
            [first, second] => format!("br i1 {}, label %{first}, label %{second}", self.condition(1)),
            _ => {
                let (index, ty) =
                    (self.index(targets.len() as u32 + 1), Ty::int(self.random.pick(&[8, 32, 32, 64])));
                let (index, factor): (_, i64) = match ty.bits() {
                    8 => (self.temporary(format!("trunc i32 {index} to i8")), -3),
                    64 => (self.temporary(format!("zext i32 {index} to i64")), 1 << 31),
                    _ => (index, self.random.pick(&[1, 1, 1000])),
                };
                let key = self.temporary(format!("mul {ty} {index}, {factor}"));
                let cases = targets
                    .iter()
                    .zip(0..)
                    .skip(1)
                    .map(|(to, case)| format!(" {ty} {}, label %{to}", case * factor));
                format!("switch {ty} {key}, label %{} [{} ]", targets[0], cases.collect::<String>())
            }
        }
    }

    pub fn branch(&mut self) {
        let (types, join) = (self.some_types(3), self.fresh("join"));
        let mut targets: Vec<_> =
            (0..self.random.pick(&[2, 2, 2, 3, 5])).map(|_| self.fresh("arm")).collect();
        let mut edges = Vec::new();
        if self.random.one_in(2) {
            let skipped = self.random.below(targets.len() as u32);
            targets[skipped as usize] = join.clone();
            edges.push(self.edge(&types));
        }
        let terminator = self.choose(&targets);
        self.line(terminator);
        for arm in targets.iter().filter(|&arm| *arm != join) {
            let scope = self.body.values.len();
            self.start_block(arm);
            self.nested(3);
            edges.push(self.edge(&types));
            self.close_scope(scope);
            self.line(format!("br label %{join}"));
        }
        self.start_with_phis(&join, &types);
        self.fill_phis(&join, &edges);
    }

    /// Some work-items return here, or none reaches a block that has no way on.
    pub fn leave(&mut self) {
        let [gone, stays] = ["gone", "stays"].map(|name| self.fresh(name));
        let needs_all = self.kinds.iter().any(|kind| matches!(kind, Kind::Exchange | Kind::CrossLane));
        let returns = !(self.random.one_in(4) || needs_all && self.body.results.is_empty());
        let (index, scope) = (self.index(5), self.body.values.len());
        let condition = self.temporary(format!("icmp eq i32 {index}, {}", if returns { 1 } else { 5 }));
        self.line(format!("br i1 {condition}, label %{gone}, label %{stays}"));
        self.start_block(&gone);
        let ty = self.any_type();
        self.arithmetic(ty);
        let end = if returns { self.return_something() } else { "unreachable".into() };
        self.close_scope(scope);
        self.line(end);
        self.start_block(&stays);
    }

    /// A loop that may be left or started over in its middle. What its first part defines outlives it.
    pub fn repeat(&mut self) {
        let types = [vec![I32], self.some_types(3)].concat();
        let [head, rest, exit] = ["head", "rest", "exit"].map(|name| self.fresh(name));
        let trips = self.index(5);
        let mut edges = vec![self.edge(&types)];
        edges[0].values[0] = "0".into();
        self.line(format!("br label %{head}"));

        // The count is the same in all lanes that are still in the loop.
        let first_phi = self.body.values.len();
        let count = self.start_with_phis(&head, &types).remove(0);
        self.body.values[first_phi].is_uniform = true;
        let next = self.temporary(format!("add i32 {count}, 1"));
        let goes_on = self.temporary(format!("icmp ult i32 {count}, {trips}"));
        self.nested(3);
        let mut back_edge = |writer: &mut Writer| {
            edges.push(writer.edge(&types));
            edges.last_mut().unwrap().values[0] = next.clone();
        };
        let terminator = match self.random.below(3) {
            0 => self.choose(&[rest.clone(), exit.clone()]),
            1 if self.breadth != Breadth::Common => {
                back_edge(self);
                let condition = self.condition(1);
                let again = self.temporary(format!("and i1 {condition}, {goes_on}"));
                format!("br i1 {again}, label %{head}, label %{rest}")
            }
            _ => format!("br label %{rest}"),
        };
        self.line(terminator);

        let scope = self.body.values.len();
        self.start_block(&rest);
        self.nested(2);
        back_edge(self);
        self.close_scope(scope);
        self.line(format!("br i1 {goes_on}, label %{head}, label %{exit}"));
        self.fill_phis(&head, &edges);
        self.start_block(&exit);
        if self.breadth == Breadth::Common {
            self.body.values.truncate(first_phi);
        }
    }

    /// Blocks that jump to each other at random, and so may form irreducible loops. Each burns fuel.
    pub fn graph(&mut self) {
        let types = [vec![I32], self.some_types(2)].concat();
        let blocks: Vec<_> = (0..3 + self.random.below(4)).map(|_| self.fresh("node")).collect();
        let exit = blocks.len() - 1;
        let mut edges: Vec<Vec<Edge>> = blocks.iter().map(|_| Vec::new()).collect();
        let mut fuel = "6".to_owned();
        for next in 0..=exit {
            let scope = self.body.values.len();
            if next > 0 {
                let left = self.start_with_phis(&blocks[next - 1], &types).remove(0);
                fuel = self.temporary(format!("add i32 {left}, -1"));
                self.nested(2);
            }
            let mut targets = vec![next];
            targets.extend(
                (0..self.random.pick(&[0, 1, 1, 1, 2]))
                    .map(|_| self.random.below(blocks.len() as u32) as usize),
            );
            targets.sort_unstable();
            targets.dedup();
            let mut values = self.edge(&types).values;
            values[0] = fuel.clone();
            let terminator = self.choose(&targets.iter().map(|&to| blocks[to].clone()).collect::<Vec<_>>());
            self.close_scope(scope);
            let mut leave =
                |from: &str, to: usize| edges[to].push(Edge { from: from.into(), values: values.clone() });
            if targets[0] < next {
                let (has_fuel, on) = (self.temporary(format!("icmp sgt i32 {fuel}, 0")), self.fresh("on"));
                self.line(format!("br i1 {has_fuel}, label %{on}, label %{}", blocks[exit]));
                leave(&self.body.block, exit);
                self.start_block(&on);
            }
            self.line(terminator);
            targets.into_iter().for_each(|to| leave(&self.body.block, to));
        }
        self.start_with_phis(&blocks[exit], &types);
        blocks.iter().zip(&edges).for_each(|(block, edges)| self.fill_phis(block, edges));
    }
}
