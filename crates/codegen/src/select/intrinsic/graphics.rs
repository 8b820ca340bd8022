//! Exports, interpolation, and the intrinsics that change which lanes of a shader run.

use smallvec::{SmallVec, smallvec};
use wavefence_ir::BlockId;
use wavefence_isa::{ExportTarget, Feature, Modifier, Modifiers, Opcode, Operand};

use super::Site;
use super::row::Part::{self, At, In};
use super::row::{Row, code, same};
use crate::abi::FirstLanes;
use crate::build::{Builder, Word, Words, op};
use crate::code::{Arg, Bank, InstFlag};
use crate::refusal::{Refusal, Result};
use crate::select::Selector;

pub const ROWS: &[Row] = &[
    code("exp", |this, site| this.export(site)),
    code("exp.", |this, site| this.export(site)),
    code("interp.mov", |this, site| {
        let parameter = this.literal(site.arguments[0]);
        let parameter = (parameter < 3).then_some(Arg::Plain(Operand::Parameter(parameter as u8)));
        let attribute = this.attribute(site, 1)?;
        Ok(this.b.interpolate(
            op!(v_interp_mov_f32),
            &[parameter.ok_or_else(|| site.not_on_target())?, attribute],
            false,
        ))
    })
    .divergent(),
    code("interp.p1", |this, site| {
        let args = [this.in_vgpr(site, 0), this.attribute(site, 1)?];
        Ok(this.b.interpolate(op!(v_interp_p1_f32), &args, false))
    })
    .divergent(),
    code("interp.p2", |this, site| {
        let first = this.words(site.arguments[0]);
        let (args, sum) = ([this.in_vgpr(site, 1), this.attribute(site, 2)?], this.b.fresh_copy(&first));
        this.b.computed(op!(v_interp_p2_f32), &[Arg::update(sum), args[0], args[1]], Modifiers::NONE);
        Ok(sum.words())
    })
    .divergent(),
    code("interp.p1.f16", |this, site| this.interpolate_half(site, 0)).divergent(),
    code("interp.p2.f16", |this, site| this.interpolate_half(site, 1)).divergent(),
    code("interp.inreg.p10", |this, site| this.in_registers(site, op!(v_interp_p10_f32), &[])).divergent(),
    code("interp.inreg.p2", |this, site| this.in_registers(site, op!(v_interp_p2_f32), &[])).divergent(),
    code("interp.inreg.p10.f16", |this, site| this.in_registers(site, op!(v_interp_p10_f16_f32), HIGH))
        .divergent(),
    code("interp.inreg.p2.f16", |this, site| this.in_registers(site, op!(v_interp_p2_f16_f32), HIGH))
        .divergent(),
    code("interp.p10.rtz.f16", |this, site| this.in_registers(site, op!(v_interp_p10_rtz_f16_f32), HIGH))
        .divergent(),
    code("interp.p2.rtz.f16", |this, site| this.in_registers(site, op!(v_interp_p2_rtz_f16_f32), HIGH))
        .divergent(),
    code("lds.param.load", |this, site| {
        this.require_whole_quads(site)?;
        let (opcode, attribute) =
            (this.b.first_of([op!(lds_param_load), op!(ds_param_load)]), this.attribute(site, 0)?);
        Ok(this.b.interpolate(opcode, &[attribute], false))
    })
    .divergent(),
    code("lds.direct.load", |this, site| {
        let (opcode, address) =
            (this.b.first_of([op!(lds_direct_load), op!(ds_direct_load)]), this.word(site.arguments[0]));
        this.require_whole_quads(site)?;
        this.b.set_m0(address);
        Ok(this.b.interpolate(opcode, &[], false))
    })
    .divergent(),
    code("wqm", |this, site| match this.pixels.is_in_quads() {
        true => Ok(this.words(site.arguments[0])),
        false => Err(site.unsupported("outside a shader")),
    }),
    same("softwqm"),
    code("kill", |this, site| this.discard(site, false)),
    code("wqm.demote", |this, site| this.discard(site, true)),
    code("ps.live", |this, _| Ok(smallvec![this.live_lanes().into()])).divergent(),
    code("live.mask", |this, _| Ok(smallvec![this.live_lanes().into()])).divergent(),
    code("init.exec", |this, site| {
        let mask = this.words(site.arguments[0]);
        this.start_with(site, FirstLanes::Exactly([mask[0], mask[1]]))
    }),
    code("init.exec.from.input", |this, site| {
        let (input, first) = (this.word(site.arguments[0]), this.literal(site.arguments[1]));
        if !matches!(site.arguments[0].kind(), wavefence_ir::ValueKind::Argument(_))
            || !this.b.is_scalar(&[input])
        {
            return Err(Refusal::invalid("the number of lanes must be in an `inreg` argument"));
        }
        this.start_with(site, FirstLanes::Counted { input, first })
    }),
];

const HIGH: &[Part] = &[In, In, In, At(Modifier::OpSel, 0)];
/// `hwreg(HW_REG_MODE, 2, 2)`: how 16-bit and 64-bit results are rounded.
const ROUNDING: u32 = 1 | 2 << 6 | 1 << 11;

/// Whether the lanes that only fill up a quad must have computed its operands too.
pub fn needs_whole_quads(name: &str) -> bool {
    matches!(name, "wqm" | "lds.param.load" | "lds.direct.load")
        || name.starts_with("interp.inreg.")
        || name.contains(".rtz.")
}

fn export_target(number: u32) -> Option<ExportTarget> {
    Some(match u8::try_from(number).ok()? {
        number @ 0..=7 => ExportTarget::Color(number),
        8 => ExportTarget::Depth,
        9 => ExportTarget::Null,
        number @ 12..=16 => ExportTarget::Position(number - 12),
        20 => ExportTarget::Primitive,
        number @ 21..=22 => ExportTarget::DualSourceBlend(number - 21),
        number @ 32..=63 => ExportTarget::Parameter(number - 32),
        _ => return None,
    })
}

impl Builder<'_> {
    /// With 16 banks of LDS, the result may not be in the register of a source.
    fn interpolate(&mut self, opcode: Opcode, operands: &[Arg], is_high: bool) -> Words {
        let (result, mut modifiers) = (self.new_reg(Bank::Vector, 1), Modifiers::NONE);
        self.add_modifier(&mut modifiers, Modifier::High, is_high.into());
        let args: SmallVec<[Arg; 4]> = [Arg::write(result)].iter().chain(operands).copied().collect();
        self.emit_with(opcode, &args, modifiers);
        if self.has(Feature::Ldsbankcount16) {
            self.mark_last(InstFlag::EarlyClobber);
        }
        result.words()
    }

    pub(in crate::select) fn export(
        &mut self,
        target: ExportTarget,
        channels: [Arg; 4],
        modifiers: Modifiers,
    ) {
        let [x, y, z, w] = channels;
        self.emit_with(op!(exp), &[Arg::Plain(Operand::Export(target)), x, y, z, w], modifiers);
    }
}

impl Selector<'_, '_> {
    fn in_vgpr(&mut self, site: &Site, index: usize) -> Arg {
        let words = self.words(site.arguments[index]);
        self.b.vector(&words)
    }

    /// The channel and the number stand from `first` on. It also sets M0 from the last argument.
    fn attribute(&mut self, site: &Site, first: usize) -> Result<Arg> {
        // From gfx11 on, only the load of a parameter names an attribute.
        if !self.b.target.has_vintrp() && site.name.starts_with("interp") {
            return Err(site.not_on_target());
        }
        let [channel, index] = [first, first + 1].map(|index| self.literal(site.arguments[index]));
        if channel > 3 || index > 32 {
            return Err(Refusal::invalid("an attribute has a number up to 32, and a channel up to 3"));
        }
        let primitive = self.word(site.arguments[site.arguments.len() - 1]);
        self.b.set_m0(primitive);
        Ok(Arg::Plain(Operand::Attribute { index: index as u8, channel: channel as u8 }))
    }

    /// `step` is 0 or 1. These instructions need rounding toward zero.
    fn interpolate_half(&mut self, site: &Site, step: usize) -> Result<Words> {
        let mut args: SmallVec<[Arg; 3]> =
            smallvec![self.in_vgpr(site, step), self.attribute(site, step + 1)?];
        let opcode = if step == 1 {
            args.push(self.in_vgpr(site, 0));
            op!(v_interp_p2_f16)
        } else if self.b.has(Feature::Ldsbankcount16) {
            let origin = self.b.interpolate(
                op!(v_interp_mov_f32),
                &[Arg::Plain(Operand::Parameter(2)), args[1]],
                false,
            );
            args.push(self.b.vector(&origin));
            op!(v_interp_p1lv_f16)
        } else {
            op!(v_interp_p1ll_f16)
        };
        self.b.set_register(ROUNDING, Word::Const(3));
        let result = self.b.interpolate(opcode, &args, self.literal(site.arguments[step + 3]) != 0);
        self.b.set_register(ROUNDING, Word::ZERO);
        Ok(result)
    }

    /// The first step reads the same half of its third source as of its first.
    fn in_registers(&mut self, site: &Site, opcode: Opcode, parts: &[Part]) -> Result<Words> {
        self.require_whole_quads(site)?;
        let is_high = site.arguments.get(3).is_some_and(|&high| self.literal(high) != 0);
        let mut modifiers = Modifiers::NONE;
        self.b.add_modifier(
            &mut modifiers,
            Modifier::OpSel,
            u32::from(is_high && site.name.contains("p10")) << 2,
        );
        self.instruction_of(site, opcode, parts, modifiers)
    }

    /// The lanes of a quad hold the parameters of a primitive between them, so all four must run.
    fn require_whole_quads(&self, site: &Site) -> Result<()> {
        let is_whole = self.uniformity.schedule.waiting_during(self.node).iter().next().is_none();
        match self.pixels.is_in_quads() && is_whole {
            true => Ok(()),
            false => Err(site.unsupported("outside a shader, or under a divergent branch,")),
        }
    }

    fn export(&mut self, site: &Site) -> Result<Words> {
        let (head, rest) = site.arguments.split_at(2);
        let (values, tail) = rest.split_at(rest.len() - 2);
        let (number, enabled) = (self.literal(head[0]), self.literal(head[1]));
        let target = export_target(number)
            .ok_or_else(|| Refusal::invalid(format!("{number} is no target of an export")))?;
        let exists = match target {
            ExportTarget::Null | ExportTarget::Parameter(_) => self.b.target.has_legacy_exports(),
            ExportTarget::Position(4) | ExportTarget::Primitive => self.b.target.has_primitive_export(),
            ExportTarget::DualSourceBlend(_) => self.b.target.has_dual_source_export(),
            _ => true,
        };
        if site.name == "exp.compr" && !self.b.target.has_legacy_exports() {
            return Err(site.not_on_target());
        }
        if !exists {
            return Err(Refusal::not_on_target(format!("export to `{target}`")));
        }
        let (words, mut modifiers) = (self.all_words(values), Modifiers::NONE);
        if words.len() != values.len() {
            return Err(site.unsupported("on these types"));
        }
        // Two words of 16-bit channels stand twice each.
        let channels = [0, 1, 2, 3].map(|channel: usize| match enabled >> channel & 1 {
            0 => Arg::OFF,
            _ => self.b.vector(&[words[channel * words.len() / 4]]),
        });
        let (is_done, is_row) = (self.literal(tail[0]), site.name == "exp.row");
        let is_valid = if is_row || !self.b.target.has_legacy_exports() { 0 } else { self.literal(tail[1]) };
        let flags = [is_done, (words.len() == 2).into(), is_valid, is_row.into()];
        for (flag, value) in
            [Modifier::Done, Modifier::Compr, Modifier::Vm, Modifier::RowEn].into_iter().zip(flags)
        {
            self.b.add_modifier(&mut modifiers, flag, value);
        }
        if is_row {
            let row = self.word(tail[1]);
            self.b.set_m0(row);
        }
        self.b.export(target, channels, modifiers);
        Ok(Words::new())
    }

    fn discard(&mut self, site: &Site, keeps_helpers: bool) -> Result<Words> {
        let stays = self.boolean(site.arguments[0]);
        if self.drop_lanes(stays, keeps_helpers) {
            Ok(Words::new())
        } else {
            Err(site.unsupported("outside a shader"))
        }
    }

    fn start_with(&mut self, site: &Site, lanes: FirstLanes) -> Result<Words> {
        let is_first = self.function[site.id].block == BlockId::ENTRY && self.frame.is_entry();
        if !is_first || self.frame.first_lanes.replace(lanes).is_some() {
            return Err(
                site.unsupported("anywhere but once in the first block of a shader that has no helper lanes")
            );
        }
        Ok(Words::new())
    }
}
