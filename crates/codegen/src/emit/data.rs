//! Global variables, as data directives.

use wavefence_ir::{
    CastOp, Constant, Global, GlobalKind, InstKind, Linkage, Module, Type, Value, ValueKind, Variable,
};
use wavefence_text::Diagnostic;

use super::write_binding;
use super::writer::{Writer, put, quoted};
use crate::linking::symbol_name;
use crate::refusal::{Refusal, Result};
use crate::select::{constant_offset, space};

/// The most directives for one variable.
const MOST_PIECES: usize = 1 << 20;
const BYTES_PER_LINE: usize = 16;

enum Piece<'m> {
    Number(u64, u64),
    Bytes(&'m [u8]),
    Address(&'m Global<'m>, i64, u64),
}

/// The parts of a value that are not zero, each with its offset.
struct Image<'m> {
    module: &'m Module<'m>,
    pieces: Vec<(u64, Piece<'m>)>,
}

pub fn write_globals(out: &mut Writer, module: &Module, diagnostics: &mut Vec<Diagnostic>) {
    let is_written = |global: &&Global| {
        !matches!(global.address_space, space::LDS | space::GDS | space::BARRIER)
            && !global.name.starts_with("llvm.")
            && global.linkage != Linkage::AvailableExternally
    };
    let lists =
        module.globals.iter().filter(|it| matches!(&*it.name, "llvm.global_ctors" | "llvm.global_dtors"));
    let left_out = lists.map(|list| (list.span, "no kernel is made to run these functions"));
    let left_out =
        left_out.chain(module.module_asm.map(|span| (span, "`module asm` is left out of the listing")));
    diagnostics.extend(left_out.map(|(span, message)| Diagnostic::warning(span, message)));
    for global in module.globals.iter().filter(is_written) {
        if out.is_full() {
            return;
        }
        out.from(Some(global.span));
        let written = match global.kind {
            GlobalKind::Variable(variable @ Variable { initializer: Some(value), .. }) => {
                write_variable(out, module, global, variable, value)
            }
            GlobalKind::Function(function) if !module[function].is_declaration() => Ok(()),
            // The linker must know how a symbol from elsewhere was reached.
            GlobalKind::Variable(_) | GlobalKind::Function(_) => {
                let linkage =
                    if global.linkage == Linkage::ExternWeak { global.linkage } else { Linkage::Internal };
                write_binding(out, &quoted(&symbol_name(global)), linkage, global.visibility);
                Ok(())
            }
            GlobalKind::Alias(target) => address(module, target).map(|(target, offset)| {
                let name = quoted(&symbol_name(global));
                write_binding(out, &name, global.linkage, global.visibility);
                put!(out, "\t.set {name}, {}", sum(target, offset));
            }),
            GlobalKind::Broken => Ok(()),
        };
        diagnostics.extend(
            written.err().map(|refusal| refusal.into_diagnostic("amdgcn", &global.name, global.span)),
        );
    }
}

fn write_variable(
    out: &mut Writer,
    module: &Module,
    global: &Global,
    variable: Variable,
    value: Value,
) -> Result<()> {
    let mut image = Image { module, pieces: Vec::new() };
    image.add(value, 0)?;
    let (name, size) = (quoted(&symbol_name(global)), module.types.alloc_size(variable.ty));
    let has_addresses = image.pieces.iter().any(|piece| matches!(piece.1, Piece::Address(..)));
    put!(out, "\t.type\t{name},@object");
    match (variable.section, variable.constant && !has_addresses) {
        (Some(section), is_fixed) => {
            put!(out, "\t.section\t{},\"a{}\",@progbits", quoted(section), if is_fixed { "" } else { "w" })
        }
        (None, true) => out.put("\t.section\t.rodata,\"a\",@progbits"),
        (None, _) if variable.constant => out.put("\t.section\t.data.rel.ro,\"aw\",@progbits"),
        (None, _) if image.pieces.is_empty() => out.put("\t.section\t.bss,\"aw\",@nobits"),
        (None, _) => out.put("\t.data"),
    }
    write_binding(out, &name, global.linkage, global.visibility);
    put!(
        out,
        "\t.p2align\t{}, 0x0\n{name}:",
        variable.align.map_or(module.types.align(variable.ty), u64::from).ilog2()
    );
    let mut end = 0;
    for (offset, piece) in image.pieces {
        if out.is_full() {
            break;
        }
        if offset > end {
            put!(out, "\t.zero\t{}", offset - end);
        }
        let directive = |bytes: u64| [".byte", ".short", ".long", ".quad"][bytes.ilog2() as usize];
        end = offset
            + match piece {
                Piece::Number(number, bytes) => {
                    put!(out, "\t{}\t{number:#x}", directive(bytes));
                    bytes
                }
                Piece::Address(target, addend, bytes) => {
                    put!(out, "\t{}\t{}", directive(bytes), sum(target, addend));
                    bytes
                }
                Piece::Bytes(bytes) => {
                    for line in bytes.chunks(BYTES_PER_LINE) {
                        put!(
                            out,
                            "\t.byte\t{}",
                            line.iter().map(u8::to_string).collect::<Vec<_>>().join(", ")
                        );
                    }
                    bytes.len() as u64
                }
            };
    }
    if size > end {
        put!(out, "\t.zero\t{}", size - end);
    }
    put!(out, "\t.size\t{name}, {size}\n");
    Ok(())
}

fn sum(target: &Global, offset: i64) -> String {
    let name = quoted(&symbol_name(target));
    if offset == 0 { name } else { format!("{name}{offset:+}") }
}

impl<'m> Image<'m> {
    fn add(&mut self, value: Value, at: u64) -> Result<()> {
        let (module, types) = (self.module, &self.module.types);
        if self.pieces.len() > MOST_PIECES {
            return Err(Refusal::invalid(format!(
                "this initializer is past the limit of {MOST_PIECES} elements"
            )));
        }
        let bytes = types.store_size(value.ty);
        let offset_of = |index: usize| match types[value.ty] {
            Type::Array { element, .. } => Ok(index as u64 * types.alloc_size(element)),
            Type::Vector { element, .. } if types.bits(element).is_multiple_of(8) => {
                Ok(index as u64 * types.store_size(element))
            }
            Type::Struct { .. } => Ok(types.field_offsets(value.ty)[index]),
            _ => Err(Refusal::unsupported("an initializer with a vector whose elements are not whole bytes")),
        };
        match module.constant(value) {
            Some(Constant::Null | Constant::Zero | Constant::Undef | Constant::Poison) => {}
            Some(&(Constant::Int(bits) | Constant::Float(bits))) => self.number(bits, bytes, at),
            Some(&Constant::Wide(words)) => {
                module[words]
                    .iter()
                    .zip((0..bytes).step_by(8))
                    .for_each(|(&word, done)| self.number(word, (bytes - done).min(8), at + done));
            }
            Some(&Constant::Bytes(list)) => self.pieces.push((at, Piece::Bytes(&module[list]))),
            Some(&Constant::Aggregate(members)) => {
                module[members]
                    .iter()
                    .enumerate()
                    .try_for_each(|(index, &member)| self.add(member, at + offset_of(index)?))?;
            }
            Some(&Constant::Splat(element)) => {
                (0..types.vector_len(value.ty).unwrap_or(0) as usize)
                    .try_for_each(|index| self.add(element, at + offset_of(index)?))?;
            }
            _ => match number(module, value) {
                Some(bits) => self.number(bits, bytes.min(8), at),
                None if matches!(bytes, 4 | 8) => {
                    let (target, offset) = address(module, value)?;
                    self.pieces.push((at, Piece::Address(target, offset, bytes)));
                }
                None => return Err(unsupported_expression()),
            },
        }
        Ok(())
    }

    fn number(&mut self, bits: u64, bytes: u64, at: u64) {
        let width = if bytes.is_power_of_two() { bytes } else { 1 };
        let parts = (0..bytes).step_by(width as usize).filter(|_| bits != 0);
        self.pieces.extend(parts.map(|done| {
            (at + done, Piece::Number(bits >> (8 * done) & u64::MAX >> (64 - 8 * width), width))
        }));
    }
}

/// A pointer that is a plain number.
fn number(module: &Module, value: Value) -> Option<u64> {
    let Constant::Expression(kind) = module.constant(value)? else { return None };
    match **kind {
        InstKind::Cast { op: CastOp::IntToPtr, value } => module.unsigned(value),
        InstKind::Cast { op: CastOp::AddrSpaceCast, value: from } if is_global(module, from) => {
            matches!(module.constant(from)?, Constant::Null).then_some(if is_global(module, value) {
                0
            } else {
                u32::MAX.into()
            })
        }
        _ => None,
    }
}

fn is_global(module: &Module, pointer: Value) -> bool {
    matches!(
        module.types.address_space(pointer.ty),
        None | Some(space::FLAT | space::GLOBAL | space::CONSTANT)
    )
}

/// A global and a number of bytes.
fn address<'m>(module: &'m Module<'m>, value: Value) -> Result<(&'m Global<'m>, i64)> {
    let kind = match (value.kind, module.constant(value)) {
        _ if !is_global(module, value) => return Err(unsupported_expression()),
        (ValueKind::Global(id), _) => return Ok((&module[id], 0)),
        (_, Some(Constant::Expression(kind))) => **kind,
        _ => return Err(unsupported_expression()),
    };
    match kind {
        InstKind::Cast { value: inner, .. } if module.types.bits(inner.ty) == 64 => address(module, inner),
        InstKind::GetElementPtr { source, base, indices } => {
            let (target, offset) = address(module, base)?;
            let more =
                constant_offset(module, source, &module[indices]).ok_or_else(unsupported_expression)?;
            Ok((target, offset.wrapping_add(more)))
        }
        _ => Err(unsupported_expression()),
    }
}

fn unsupported_expression() -> Refusal {
    Refusal::unsupported("an initializer that is more than an address in global memory plus a number")
}
