//! Arithmetic that names its instruction.

use smallvec::{SmallVec, smallvec};
use wavefence_ir::{FloatKind, Type, TypeId};
use wavefence_isa::{Modifier::*, Modifiers, Opcode, SourceModifier};

use super::Site;
use super::row::Part::{self, At, In, Old, Set};
use super::row::{Row, alu, code, spelt, typed};
use crate::build::{Source, Word, Words, alu, op};
use crate::code::Bank;
use crate::refusal::Result;
use crate::select::Selector;

const CLAMPED: &[Part] = &[In, In, In, Set(Clamp)];
const MIXED_SIGNS: &[Part] = &[At(NegLo, 0), In, At(NegLo, 1), In, In, Set(Clamp)];

pub const ROWS: &[Row] = &[
    typed("rcp", "v_rcp"),
    typed("rsq", "v_rsq"),
    typed("sqrt", "v_sqrt"),
    typed("sin", "v_sin"),
    typed("cos", "v_cos"),
    typed("tanh", "v_tanh"),
    typed("log", "v_log"),
    typed("log.clamp", "v_log_clamp"),
    typed("exp2", "v_exp"),
    typed("fract", "v_fract"),
    typed("frexp.mant", "v_frexp_mant"),
    typed("fmed3", "v_med3"),
    typed("fmad.ftz", "v_mad"),
    typed("div.fixup", "v_div_fixup"),
    typed("div.fmas", "v_div_fmas"),
    typed("trig.preop", "v_trig_preop"),
    typed("class", "v_cmp_class"),
    code("frexp.exp", |this, site| {
        let bits = this.scalar_bits(site.arguments[0].ty).min(32);
        let exponent = this.typed(site, if bits == 16 { "v_frexp_exp_i16" } else { "v_frexp_exp_i32" })?;
        Ok(this.b.resize(&exponent, bits, true, this.len(site.ty)))
    }),
    code("rsq.clamp", |this, site| this.clamped_root(site)),
    code("div.scale", |this, site| {
        let opcode = this.typed_opcode(site, "v_div_scale")?;
        // The first source must be the very register of the second or the third.
        let [above, below] = [0, 1].map(|index| {
            let words = this.words(site.arguments[index]);
            this.b.tuple(&words, Bank::Vector).words()
        });
        let scaled = if this.literal(site.arguments[2]) == 0 { &below } else { &above };
        Ok(alu!(this.b, opcode, &scaled[..], &below[..], &above[..]))
    }),
    code("fdiv.fast", |this, site| Ok(this.fast_quotient(site))),
    alu("rcp.legacy", op!(v_rcp_legacy_f32), &[]),
    alu("rsq.legacy", op!(v_rsq_legacy_f32), &[]),
    alu("fmul.legacy", op!(v_mul_legacy_f32), &[]),
    alu("fma.legacy", op!(v_fma_legacy_f32), &[]),
    alu("cubeid", op!(v_cubeid_f32), &[]),
    alu("cubema", op!(v_cubema_f32), &[]),
    alu("cubesc", op!(v_cubesc_f32), &[]),
    alu("cubetc", op!(v_cubetc_f32), &[]),
    alu("alignbyte", op!(v_alignbyte_b32), &[]),
    alu("lerp", op!(v_lerp_u8), &[]),
    alu("perm", op!(v_perm_b32), &[]),
    alu("ubfe", op!(v_bfe_u32), &[]),
    alu("sbfe", op!(v_bfe_i32), &[]),
    alu("sffbh", op!(v_ffbh_i32), &[]),
    alu("mulhi.i24", op!(v_mul_hi_i32_i24), &[]),
    alu("mulhi.u24", op!(v_mul_hi_u32_u24), &[]),
    code("mul.i24", |this, site| this.short_product(site, [op!(v_mul_i32_i24), op!(v_mul_hi_i32_i24)])),
    code("mul.u24", |this, site| this.short_product(site, [op!(v_mul_u32_u24), op!(v_mul_hi_u32_u24)])),
    code("bitop3", |this, site| {
        let opcode = if site.ty == TypeId::I16 { op!(v_bitop3_b16) } else { op!(v_bitop3_b32) };
        this.instruction_of(site, opcode, &[In, In, In, Set(Bitop3)], Modifiers::NONE)
    }),
    code("sad.", |this, site| this.as_named(site, &[])),
    code("msad.", |this, site| this.as_named(site, &[])),
    code("qsad.", |this, site| this.as_named(site, &[])),
    code("mqsad.", |this, site| this.as_named(site, &[])),
    code("ashr.pk.", |this, site| this.as_named(site, &[])),
    code("sat.pk4.", |this, site| this.as_named(site, &[])),
    code("perm.pk16.", |this, site| this.as_named(site, &[])),
    code("prng.b32", |this, site| this.as_named(site, &[])),
    code("dot4.f32.", |this, site| this.as_named(site, &[])),
    code("add.", |this, site| this.as_named(site, CLAMPED)),
    code("pk.add.", |this, site| this.as_named(site, CLAMPED)),
    alu("fdot2", op!(v_dot2_f32_f16), CLAMPED),
    alu("fdot2.f32.bf16", op!(v_dot2_f32_bf16), CLAMPED),
    alu("fdot2c.f32.bf16", op!(v_dot2_f32_bf16), CLAMPED),
    alu("fdot2.f16.f16", op!(v_dot2_f16_f16), &[]),
    alu("fdot2.bf16.bf16", op!(v_dot2_bf16_bf16), &[]),
    alu("sdot2", op!(v_dot2_i32_i16), CLAMPED),
    alu("udot2", op!(v_dot2_u32_u16), CLAMPED),
    alu("udot4", op!(v_dot4_u32_u8), CLAMPED),
    alu("udot8", op!(v_dot8_u32_u4), CLAMPED),
    alu("sudot4", op!(v_dot4_i32_iu8), MIXED_SIGNS),
    alu("sudot8", op!(v_dot8_i32_iu4), MIXED_SIGNS),
    code("sdot4", |this, site| this.signed_dot(site, op!(v_dot4_i32_i8), op!(v_dot4_i32_iu8))),
    code("sdot8", |this, site| this.signed_dot(site, op!(v_dot8_i32_i4), op!(v_dot8_i32_iu4))),
    alu("cvt.pk.i16", op!(v_cvt_pk_i16_i32), &[]),
    alu("cvt.pk.u16", op!(v_cvt_pk_u16_u32), &[]),
    alu("cvt.pknorm.i16", op!(v_cvt_pknorm_i16_f32), &[]),
    alu("cvt.pknorm.u16", op!(v_cvt_pknorm_u16_f32), &[]),
    alu("cvt.pkrtz", op!(v_cvt_pkrtz_f16_f32), &[]),
    code("cvt.scale.", |this, site| this.as_named(site, &[In, In, Set(ScaleSel)])),
    code("cvt.scalef32.", |this, site| this.scaled_conversion(site)),
    code("cvt.", |this, site| this.conversion(site)),
];

impl Selector<'_, '_> {
    /// The instruction that has the intrinsic's own name.
    pub(super) fn as_named(&mut self, site: &Site, parts: &[Part]) -> Result<Words> {
        let opcode = self.offered(site, &["v_", site.name])?;
        self.instruction_of(site, opcode, parts, Modifiers::NONE)
    }

    /// The mnemonic with this stem for the type of the first argument.
    fn typed_opcode(&mut self, site: &Site, stem: &str) -> Result<Opcode> {
        let ty = site.arguments[0].ty;
        let suffix = match self.module[ty] {
            Type::Float(FloatKind::Half) => "_f16",
            Type::Float(FloatKind::BFloat) => "_bf16",
            Type::Float(kind) if kind.bits() == 32 => "_f32",
            Type::Float(kind) if kind.bits() == 64 => "_f64",
            _ => return Err(site.unsupported(&format!("on `{}`", self.module.types.display(ty)))),
        };
        self.offered(site, &[stem, suffix])
    }

    pub(super) fn typed(&mut self, site: &Site, stem: &str) -> Result<Words> {
        let opcode = self.typed_opcode(site, stem)?;
        self.instruction_of(site, opcode, &[], Modifiers::NONE)
    }

    /// An infinity becomes the greatest finite number.
    fn clamped_root(&mut self, site: &Site) -> Result<Words> {
        if self.b.target.has_rsq_clamp() {
            return self.typed(site, "v_rsq_clamp");
        }
        let mut root = self.typed(site, "v_rsq")?;
        let bits = self.scalar_bits(site.ty);
        let greatest = match bits {
            16 => 0x7bff,
            32 => f32::MAX.to_bits().into(),
            _ => i128::from(f64::MAX.to_bits()),
        };
        for (stem, bound) in [("v_min", greatest), ("v_max", greatest | 1 << (bits - 1))] {
            root = alu!(self.b, self.typed_opcode(site, stem)?, Word::constant(bound, root.len()), root);
        }
        Ok(root)
    }

    /// A divisor above 2^96 is scaled by 2^-32 first, so that its reciprocal is not flushed.
    fn fast_quotient(&mut self, site: &Site) -> Words {
        let (above, below) = (self.word(site.arguments[0]), self.word(site.arguments[1]));
        let size = Source { modifiers: SourceModifier::Abs.into(), ..below.into() };
        let is_huge = alu!(self.b, op!(v_cmp_lt_f32), 0x6f80_0000, size)[0].as_bool();
        let scale = self.b.select(is_huge, &[Word::Const(0x2f80_0000)], &[Word::Const(1f32.to_bits())])[0];
        let below = alu!(self.b, op!(v_mul_f32), below, scale);
        let inverse = alu!(self.b, op!(v_rcp_f32), below);
        let quotient = alu!(self.b, op!(v_mul_f32), above, inverse);
        alu!(self.b, op!(v_mul_f32), scale, quotient)
    }

    fn short_product(&mut self, site: &Site, halves: [Opcode; 2]) -> Result<Words> {
        let (a, b) = (self.word(site.arguments[0]), self.word(site.arguments[1]));
        Ok(halves.iter().take(self.len(site.ty)).map(|&opcode| self.b.commutative(opcode, a, b)).collect())
    }

    /// From gfx11 on, the old name is an alias of an instruction whose factors are unsigned unless it says so.
    fn signed_dot(&mut self, site: &Site, signed: Opcode, mixed: Opcode) -> Result<Words> {
        let (is_mixed, mut modifiers) = (self.b.offers(mixed), Modifiers::NONE);
        self.b.add_modifier(&mut modifiers, NegLo, if is_mixed { 0b11 } else { 0 });
        self.instruction_of(site, if is_mixed { mixed } else { signed }, CLAMPED, modifiers)
    }

    /// Literals at the end say which part of a register is read or written. One that fills a part of its
    /// destination takes the rest as its first argument.
    fn scaled_conversion(&mut self, site: &Site) -> Result<Words> {
        let mut words = site.name.rsplit('.');
        let (from, to) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
        let is_whole = ["pk8", "pk16", "pk32"].into_iter().any(|count| site.name.contains(count));
        let count = site.arguments.len();
        let parts: SmallVec<[Part; 6]> = match (to, from) {
            _ if is_whole => smallvec![],
            ("f16", _) if !site.name.contains(".pk.") => smallvec![Old, In, In, At(OpSel, 0), At(OpSel, 2)],
            (_, "fp8" | "bf8" | "fp4") => smallvec![In, In, At(OpSel, 0)],
            _ => {
                let is_half = site.arguments[count - 1].ty == TypeId::I1;
                let mut parts: SmallVec<[Part; 6]> = smallvec![In; count];
                (parts[0], parts[count - 1]) = (Old, At(OpSel, if is_half { count as u8 - 2 } else { 2 }));
                parts
            }
        };
        self.as_named(site, &parts)
    }

    fn conversion(&mut self, site: &Site) -> Result<Words> {
        let (name, mut modifiers) = (site.name.trim_end_matches(".e5m3"), Modifiers::NONE);
        if name != site.name {
            self.require(site, wavefence_isa::Feature::Fp8e5m3Insts)?;
            modifiers.insert(Clamp);
        }
        let has_byte_sel = !self.b.has(wavefence_isa::Feature::Sdwa);
        let parts: &[Part] = match &name["cvt.".len()..] {
            "f32.fp8" | "f32.bf8" | "f16.fp8" | "f16.bf8" if has_byte_sel => &[In, Set(ByteSel)],
            "pk.f32.fp8" | "pk.f32.bf8" if has_byte_sel => &[In, At(OpSel, 0)],
            "f32.fp8" | "f32.bf8" => return self.convert_part(site, 0),
            "pk.f32.fp8" | "pk.f32.bf8" => return self.convert_part(site, 4),
            "sr.f16.f32" | "sr.bf16.f32" => &[Old, In, In, At(OpSel, 2)],
            "sr.fp8.f32" | "sr.bf8.f32" | "sr.fp8.f16" | "sr.bf8.f16" if has_byte_sel => {
                &[In, In, Old, Set(ByteSel)]
            }
            "sr.fp8.f32" | "sr.bf8.f32" | "pk.fp8.f32" | "pk.bf8.f32" => &[In, In, Old, At(OpSel, 2)],
            _ => &[],
        };
        let opcode = spelt(&["v_", name]).ok_or_else(|| site.not_on_target())?;
        self.instruction_of(site, opcode, parts, modifiers)
    }

    /// On gfx9, SDWA picks the byte or the half. `first` is the selector of the lowest.
    fn convert_part(&mut self, site: &Site, first: u32) -> Result<Words> {
        let (opcode, mut modifiers) = (self.offered(site, &["v_", site.name])?, Modifiers::NONE);
        self.b.set_modifier(&mut modifiers, Src0Sel, (first + (self.literal(site.arguments[1]) & 3)).into());
        let packed = self.words(site.arguments[0]);
        let packed = self.b.tuple(&packed, Bank::Vector).words();
        Ok(self.b.alu_with(opcode, &[packed.into()], modifiers))
    }
}
