//! Matrix multiplications: MFMA and WMMA, dense and sparse.
//!
//! Each adds to its accumulator in place. So the result never partly overlaps a source, which the hardware
//! forbids, and a chain of them stays in one set of registers.

use smallvec::{SmallVec, smallvec};
use wavefence_ir::{InstId, InstKind, TypeId, Value, ValueKind};
use wavefence_isa::{Feature, Modifier::*, Modifiers, Opcode};

use super::Site;
use super::row::Part::{self, At, Both, In, Old, Set, Split};
use super::row::{Row, code};
use crate::build::{Source, Words};
use crate::code::{Arg, Bank, InstFlag};
use crate::refusal::Result;
use crate::select::Selector;

pub const ROWS: &[Row] = &[
    code("mfma.scale.", |this, site| this.scaled_mfma(site)).divergent(),
    code("mfma.", |this, site| {
        let negates = site.name.starts_with("mfma.f64") && this.b.has(Feature::Gfx940Insts);
        this.mfma(site, &[In, In, Old, Set(Cbsz), Set(Abid), Set(if negates { Neg } else { Blgp })])
    })
    .divergent(),
    code("smfmac.", |this, site| this.mfma(site, &[In, In, Old, In, Set(Cbsz), Set(Abid)])).divergent(),
    code("wmma.", |this, site| this.wmma(site)).divergent(),
    code("swmmac.", |this, site| this.wmma(site)).divergent(),
];

/// Drops the words that a matrix of 6-bit or 4-bit elements does not fill. `full` is the number for 8 bits.
fn trim(matrix: &mut Source, format: Option<i64>, full: usize) {
    matrix.words.truncate(match format.unwrap_or(0) {
        0 | 1 => full,
        2 | 3 => full / 4 * 3,
        _ => full / 2,
    });
}

impl Selector<'_, '_> {
    /// Where both kinds share one file, AGPRs cost copies, and help only a wave that may have more than 256 registers.
    fn accumulator_bank(&self) -> Bank {
        let has_choice = self.b.has(Feature::Gfx90aInsts);
        if self.frame.limits.agprs > if has_choice { 128 } else { 0 } {
            Bank::Accumulator
        } else {
            Bank::Vector
        }
    }

    /// Whether a phi carries the result of an MFMA that is in AGPRs.
    pub(in crate::select) fn carries_accumulator(&self, id: InstId) -> bool {
        self.accumulator_bank() == Bank::Accumulator && self.comes_from_mfma(id, 3)
    }

    fn comes_from_mfma(&self, id: InstId, phis: u32) -> bool {
        match &self.function[id].kind {
            InstKind::Call(call) => {
                self.linking.intrinsic(self.module, call).is_some_and(|it| it.name.contains("mfma"))
            }
            &InstKind::Phi { values, .. } if phis > 0 => self.module[values].iter().take(4).any(
                |value: &Value| matches!(value.kind(), ValueKind::Inst(from) if self.comes_from_mfma(from, phis - 1)),
            ),
            _ => false,
        }
    }

    fn mfma(&mut self, site: &Site, parts: &[Part]) -> Result<Words> {
        let (opcode, mut modifiers) = (self.offered(site, &["v_", site.name])?, Modifiers::NONE);
        let (sources, sum) = self.operands(site.arguments, parts, &mut modifiers);
        self.multiply(site, opcode, &sources, &sum, self.accumulator_bank(), modifiers)
    }

    /// As in LLVM, two scales of 0 mean that nothing is scaled.
    fn scaled_mfma(&mut self, site: &Site) -> Result<Words> {
        let parts =
            [In, In, Old, Set(Cbsz), Set(Blgp), Split(OpSel, OpSelHi, 0), In, Split(OpSel, OpSelHi, 1), In];
        let is_scaled =
            [6, 8].into_iter().any(|index| self.module.unsigned(site.arguments[index]) != Some(0));
        let stem = if is_scaled { "v_mfma_scale" } else { "v_mfma" };
        let (opcode, mut modifiers) =
            (self.offered(site, &[stem, &site.name["mfma.scale".len()..]])?, Modifiers::NONE);
        if is_scaled {
            self.b.set_modifier(&mut modifiers, OpSelHi, 0);
        }
        let arguments = if is_scaled { site.arguments } else { &site.arguments[..5] };
        let (mut sources, sum) = self.operands(arguments, &parts, &mut modifiers);
        trim(&mut sources[0], modifiers.get(Cbsz), 8);
        trim(&mut sources[1], modifiers.get(Blgp), 8);
        self.multiply(site, opcode, &sources, &sum, self.accumulator_bank(), modifiers)
    }

    /// A literal may stand before each matrix. After the last come the sparse index or the scales, and flags.
    fn wmma(&mut self, site: &Site) -> Result<Words> {
        let opcode = self.offered(site, &["v_", site.name.trim_end_matches(".tied")])?;
        let has_signs = site.arguments[0].ty == TypeId::I1;
        if self.len(site.ty) < 2 || (has_signs && site.arguments.len() < 6) {
            return Err(site.unsupported("on these types"));
        }
        let (is_integer, has_formats) = (site.name.contains(".iu"), site.name.ends_with("f8f6f4"));
        let mut parts: SmallVec<[Part; 16]> = match () {
            _ if is_integer => smallvec![At(NegLo, 0), In, At(NegLo, 1), In],
            _ if has_formats => smallvec![Set(MatrixAFmt), In, Set(MatrixBFmt), In],
            _ if has_signs => {
                smallvec![Both(NegLo, NegHi, 0), In, Both(NegLo, NegHi, 1), In]
            }
            _ => smallvec![In, In],
        };
        if site.arguments[parts.len()].ty == TypeId::I16 {
            parts.push(Split(NegLo, NegHi, 2));
        }
        parts.push(Old);
        if site.name.starts_with("swmmac") {
            parts.push(In);
        } else if site.name.starts_with("wmma.scale") {
            parts.extend([
                Set(MatrixAScale),
                Set(MatrixAScaleFmt),
                In,
                Set(MatrixBScale),
                Set(MatrixBScaleFmt),
                In,
            ]);
        }
        match site.arguments.len().saturating_sub(parts.len()) {
            1 => parts.push(if is_integer { Set(Clamp) } else { At(OpSel, 2) }),
            _ => parts.extend([Set(MatrixAReuse), Set(MatrixBReuse), Set(Clamp)]),
        }
        let mut modifiers = Modifiers::NONE;
        let (mut sources, sum) = self.operands(site.arguments, &parts, &mut modifiers);
        if has_formats {
            trim(&mut sources[0], modifiers.get(MatrixAFmt), 16);
            trim(&mut sources[1], modifiers.get(MatrixBFmt), 16);
        }
        if let [_, _, index] = &mut sources[..]
            && site.name.starts_with("swmmac")
            && site.name.contains("x128")
        {
            // Older IR gives this index 32 bits of its 64.
            index.words.resize(2, crate::build::Word::Undef);
        }
        // The assembler takes gfx1200's shapes for gfx1250, which has only larger ones.
        let is_small = ["16x16x16", ".iu4"].iter().any(|part| site.name.contains(part))
            || (site.name.starts_with("swmmac") && site.name.contains("x32."));
        if (is_small && self.b.has(Feature::Gfx1250Insts))
            || (modifiers.has(OpSel) && !self.b.target.matrix_has_op_sel())
        {
            return Err(site.not_on_target());
        }
        self.multiply(site, opcode, &sources, &sum, Bank::Vector, modifiers)
    }

    /// `sources` are the two factors and what follows the sum. A sparse instruction names the sum only as its result.
    fn multiply(
        &mut self,
        site: &Site,
        opcode: Opcode,
        sources: &[Source],
        sum: &Words,
        bank: Bank,
        modifiers: Modifiers,
    ) -> Result<Words> {
        let (len, b) = (self.len(site.ty), &mut *self.b);
        if sources.iter().map(|source| source.words.len()).chain([len, sum.len()]).any(|len| len > 32) {
            return Err(site.unsupported("on these types"));
        }
        let is_sparse = site.name.starts_with('s');
        let starts_at_zero =
            !is_sparse && !b.has(Feature::MfmaInlineLiteralBug) && sum.iter().all(|word| word.is_zero());
        let is_in_place = !starts_at_zero && sum.len() == len;
        let mut args: SmallVec<[Arg; 6]> = sources.iter().map(|source| b.vector(&source.words)).collect();
        let result = if is_in_place { b.fresh_copy_in(sum, bank) } else { b.new_reg(bank, len) };
        match () {
            _ if is_sparse => {}
            _ if is_in_place => args.insert(2, Arg::read(result)),
            _ => args.insert(2, if starts_at_zero { Arg::integer(0) } else { b.vector(sum) }),
        }
        args.insert(0, if is_in_place { Arg::update(result) } else { Arg::write(result) });
        b.computed(opcode, &args, modifiers);
        if !is_in_place {
            b.mark_last(InstFlag::EarlyClobber);
        }
        // A copy is written once, so the allocator knows that a phi of it holds the same while both are live.
        Ok(if self.uses.only_user(site.id).is_some() { result } else { b.copied(&result.words(), bank) }
            .words())
    }
}
