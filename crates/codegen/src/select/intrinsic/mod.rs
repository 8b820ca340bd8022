//! Sends each intrinsic to its code.
//!
//! Each file has a table of [`Row`]s. A row is found once for each declaration, so a call costs no search.

mod access;
mod buffer;
mod compute;
mod copy;
mod generic;
mod graphics;
mod ids;
mod image;
mod lanes;
mod matrix;
mod row;
mod scalar;
mod scoped;

use wavefence_ir::{Call, InstId, Module, ParameterAttributes, TypeId, Value};

use self::row::Row;
use super::Selector;
use crate::build::{Builder, Word, Words};
use crate::flow::Lanes;
use crate::refusal::{Refusal, Result};

/// The first row that covers a name is its own.
const AMDGCN: [&[Row]; 11] = [
    ids::ROWS,
    scalar::ROWS,
    buffer::ROWS,
    copy::ROWS,
    scoped::ROWS,
    access::ROWS,
    lanes::ROWS,
    matrix::ROWS,
    compute::ROWS,
    image::ROWS,
    graphics::ROWS,
];

/// An intrinsic that a table holds.
#[derive(Clone, Copy)]
pub struct Intrinsic {
    /// Without `llvm.`, `amdgcn.` and the suffixes of its types.
    name: &'static str,
    row: &'static Row,
    lanes: Lanes,
    may_write_global: bool,
}

impl Intrinsic {
    /// From what [`wavefence_ir::intrinsic_name`] gives.
    pub fn named(base: &'static str) -> Option<Intrinsic> {
        let (name, tables) = match base.strip_prefix("amdgcn.") {
            Some(name) => (name, &AMDGCN[..]),
            None => (base, &[generic::ROWS][..]),
        };
        let row = tables.iter().copied().flatten().find(|row| row.covers(name))?;
        let lanes =
            if name.contains("atomic.") && !name.contains("load") { Lanes::Differ } else { row.lanes };
        Some(Intrinsic { name, row, lanes, may_write_global: row.may_write || writes_by_name(name) })
    }

    pub fn lanes(self) -> Lanes {
        self.lanes
    }

    /// Only a pixel shader has derivatives that its code does not compute.
    pub fn needs_whole_quads(self, is_pixel_shader: bool) -> bool {
        graphics::needs_whole_quads(self.name)
            || (is_pixel_shader && image::has_implicit_derivatives(self.name))
    }

    pub fn name(self) -> &'static str {
        self.name
    }

    /// Whether it reads nothing but its operands and EXEC, and has no effect.
    pub fn only_computes(self) -> bool {
        let holds = |rows: &[Row]| rows.iter().any(|row| row.covers(self.name));
        holds(compute::ROWS) || (holds(lanes::ROWS) && !self.name.ends_with("wwm"))
    }

    pub fn kills(self) -> bool {
        matches!(self.name, "kill" | "wqm.demote")
    }

    /// Whether each lane that runs it leaves a trace, other than in global memory.
    pub fn is_seen_outside(self) -> bool {
        matches!(self.name, "exp" | "exp.compr" | "exp.row" | "ds.append" | "ds.consume")
            || self.name.ends_with("lds")
            || self.name.starts_with("ds.ordered.")
    }
}

fn writes_by_name(name: &str) -> bool {
    ["store", "atomic", "memcpy", "memmove", "memset", "scatter"].into_iter().any(|part| name.contains(part))
}

/// The name of the intrinsic that a call calls, after `llvm.` and with the suffixes of its types.
pub fn name<'m>(module: &'m Module, call: &Call) -> Option<&'m str> {
    module.direct_callee(call)?.name.strip_prefix("llvm.")
}

/// One call. The reader has held it to the intrinsic's signature, in which some types are open.
pub struct Site<'m> {
    id: InstId,
    name: &'static str,
    arguments: &'m [Value],
    attributes: &'m [ParameterAttributes],
    ty: TypeId,
}

impl Site<'_> {
    fn unsupported(&self, how: &str) -> Refusal {
        Refusal::unsupported(format!("`{}` {how}", self.name))
    }

    fn not_on_target(&self) -> Refusal {
        Refusal::not_on_target(format!("instruction for `{}`", self.name))
    }
}

impl Selector<'_, '_> {
    /// `full` is what [`name`] gives.
    pub(super) fn intrinsic(&mut self, id: InstId, full: &str, call: &Call) -> Result<Words> {
        let Some(name) = self.linking.intrinsic_name(self.module, call) else {
            return Err(Refusal::unknown(format!(
                "`@llvm.{full}` is not an intrinsic of LLVM 22 or 24 for amdgcn"
            )));
        };
        if super::block::is_block_operation(name) {
            return self.block_operation(id, name, call);
        }
        let Some(intrinsic) = self.linking.intrinsic(self.module, call) else {
            let computed = self.math_intrinsic(id, name, call);
            return computed.unwrap_or_else(|| Err(Refusal::unsupported(format!("`@llvm.{full}`"))));
        };
        let (arguments, ty) = (&self.module[call.arguments], self.function[id].ty);
        let site = Site {
            id,
            name: intrinsic.name,
            arguments,
            attributes: &self.module[call.argument_attributes],
            ty,
        };
        if intrinsic.may_write_global {
            self.protect_scalar_reads();
        }
        let words = self.follow(intrinsic.row, &site)?;
        self.b.check()?;
        if words.len() == self.len(ty) { Ok(words) } else { Err(site.unsupported("on these types")) }
    }

    pub(super) fn call_may_write_global(&self, call: &Call) -> bool {
        match self.linking.intrinsic(self.module, call) {
            Some(intrinsic) => intrinsic.may_write_global,
            None => name(self.module, call).is_none_or(writes_by_name),
        }
    }

    /// An argument that the signature wants as a literal.
    fn literal(&self, value: Value) -> u32 {
        self.module.unsigned(value).unwrap_or(0) as u32
    }

    fn all_words(&mut self, values: &[Value]) -> Words {
        values.iter().flat_map(|&value| self.words(value)).collect()
    }

    /// Runs `body` with the words of some values, on which all active lanes then agree. Where they differ, it
    /// runs once for each. It returns `len` words, of which none is a truth value.
    fn with_uniform(
        &mut self,
        values: &[Value],
        len: usize,
        body: impl FnOnce(&mut Builder, &[Word]) -> Words,
    ) -> Words {
        let words = self.all_words(values);
        if self.b.is_scalar(&words) || values.iter().all(|&value| self.is_uniform(value)) {
            body(self.b, &words)
        } else {
            self.b.for_each_distinct(&words, len, body)
        }
    }
}
