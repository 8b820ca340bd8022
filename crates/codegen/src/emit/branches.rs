//! The branches that are left once coalescing has emptied blocks of their copies.
//!
//! Selection ends every block with a branch, and makes blocks that may stay empty. Here a branch to an
//! empty block goes where that leads, and one to the next block is dropped.

use wavefence_isa::{Opcode, Operand};

use crate::alloc::Allocator;
use crate::build::op;
use crate::code::{Arg, Code, Inst, Op};

const OPPOSITES: [[Opcode; 2]; 2] =
    [[op!(s_cbranch_scc0), op!(s_cbranch_scc1)], [op!(s_cbranch_execz), op!(s_cbranch_execnz)]];

/// How many empty blocks are looked through along a back edge. A loop of them has no end.
const MOST_HOPS: usize = 4;

#[derive(Clone, Copy, Default)]
pub struct Route {
    pub is_reached: bool,
    /// A branch names it.
    pub is_target: bool,
    /// How many of its instructions stand before its branch.
    pub body_len: usize,
    pub conditional: Option<(Opcode, usize)>,
    /// Where it goes otherwise.
    pub onward: Option<usize>,
    /// That takes a branch.
    pub jumps: bool,
    /// It ends the program, in place of a branch to a block that only does that.
    pub ends: bool,
}

/// One for each block.
pub fn routes(code: &Code, allocator: &Allocator) -> Vec<Route> {
    let indices = code.block_indices();
    let target_of = |inst: &Inst| match code.args(inst) {
        &[Arg::Plain(Operand::Label(label))] => Some(indices[label as usize] as usize),
        _ => None,
    };
    let count = code.blocks.len();
    let (mut routes, mut leads_to, mut only_ends) =
        (vec![Route::default(); count], vec![0; count], vec![false; count]);
    for (index, block) in code.blocks.iter().enumerate().rev() {
        let (insts, route) = (code.insts_of(block), &mut routes[index]);
        (route.body_len, route.onward) = (insts.len(), Some(index + 1).filter(|&next| next < count));
        if let Some((last @ Inst { op: Op::Machine(opcode), .. }, body)) = insts.split_last() {
            match target_of(last) {
                Some(target) if *opcode == op!(s_branch) => {
                    (route.body_len, route.onward) = (body.len(), Some(target))
                }
                Some(target) => (route.body_len, route.conditional) = (body.len(), Some((*opcode, target))),
                None => only_ends[index] = body.is_empty() && *opcode == op!(s_endpgm),
            }
        }
        let is_empty = route.conditional.is_none()
            && insts[..route.body_len].iter().all(|inst| allocator.emits_nothing(code, inst));
        leads_to[index] = match route.onward.filter(|_| is_empty) {
            Some(next) if next > index => leads_to[next],
            back => back.unwrap_or(index),
        };
    }

    let resolve = |block: usize| (0..MOST_HOPS).fold(block, |block, _| leads_to[block]);
    let mut work = vec![0];
    while let Some(index) = work.pop() {
        let route = &mut routes[index];
        if !std::mem::replace(&mut route.is_reached, true) {
            route.onward = route.onward.map(resolve);
            route.conditional = route
                .conditional
                .map(|(opcode, to)| (opcode, resolve(to)))
                .filter(|&(_, to)| Some(to) != route.onward);
            work.extend(route.onward.into_iter().chain(route.conditional.map(|(_, to)| to)));
        }
    }

    let mut next = None;
    for index in (0..count).rev() {
        let route = &mut routes[index];
        if !route.is_reached {
            continue;
        }
        if let (Some((opcode, taken)), Some(onward)) = (route.conditional, route.onward)
            && Some(taken) == next
            && let Some(pair) = OPPOSITES.iter().find(|pair| pair.contains(&opcode))
        {
            (route.conditional, route.onward) =
                (Some((pair[usize::from(pair[0] == opcode)], onward)), Some(taken));
        }
        let far = route.onward.filter(|&onward| Some(onward) != next);
        route.ends = far.is_some_and(|onward| only_ends[onward]);
        route.jumps = far.is_some() && !route.ends;
        for target in far.filter(|_| route.jumps).into_iter().chain(route.conditional.map(|(_, to)| to)) {
            routes[target].is_target = true;
        }
        next = Some(index);
    }
    routes
}
