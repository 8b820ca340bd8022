//! Global variables and aliases, laid out for the linker and the printer.

use std::borrow::Cow;

use wavefence_ir::{CastOp, Constant, Global, GlobalKind, InstKind, Linkage, Module, Type, Value, ValueKind};
use wavefence_text::Diagnostic;

use crate::linking::symbol_name;
use crate::refusal::{Refusal, Result};
use crate::select::{constant_offset, space};

/// The most directives for one variable.
const MOST_PIECES: usize = 1 << 20;

pub enum Symbol<'m> {
    Variable(Variable<'m>),
    Alias(Address<'m>),
    /// It is defined in another object.
    External,
}

pub struct Variable<'m> {
    pub section: Section<'m>,
    pub size: u64,
    pub align: u64,
    /// The parts that are not zero, in order.
    pub pieces: Vec<Piece<'m>>,
}

#[derive(Clone, Copy)]
pub enum Section<'m> {
    Named {
        name: &'m str,
        is_writable: bool,
    },
    ReadOnly,
    /// Constant once the loader has filled in its addresses.
    Relocated,
    Zeroed,
    Writable,
}

pub struct Piece<'m> {
    pub offset: u64,
    pub len: u64,
    pub content: Content<'m>,
}

pub enum Content<'m> {
    Number(u64),
    Bytes(&'m [u8]),
    Address(Address<'m>),
}

pub struct Address<'m> {
    pub symbol: Cow<'m, str>,
    pub addend: i64,
}

struct Image<'m> {
    module: &'m Module<'m>,
    pieces: Vec<Piece<'m>>,
}

impl<'m> Section<'m> {
    pub fn name(self) -> &'m str {
        match self {
            Section::Named { name, .. } => name,
            Section::ReadOnly => ".rodata",
            Section::Relocated => ".data.rel.ro",
            Section::Zeroed => ".bss",
            Section::Writable => ".data",
        }
    }
}

/// Warnings about the parts of a module that get no code.
pub fn left_out(module: &Module) -> impl Iterator<Item = Diagnostic> {
    let lists =
        module.globals.iter().filter(|it| matches!(&*it.name, "llvm.global_ctors" | "llvm.global_dtors"));
    let lists = lists.map(|list| Diagnostic::warning(list.span, "no kernel is made to run these functions"));
    lists.chain(
        module.module_asm.map(|span| Diagnostic::warning(span, "`module asm` is left out of the listing")),
    )
}

/// Absent for a function with a body, and for what is not in the object's memory.
pub fn symbol_of<'m>(module: &'m Module<'m>, global: &Global<'m>) -> Result<Option<Symbol<'m>>> {
    if matches!(global.address_space, space::LDS | space::GDS | space::BARRIER)
        || global.name.starts_with("llvm.")
        || global.linkage == Linkage::AvailableExternally
    {
        return Ok(None);
    }
    Ok(match global.kind {
        GlobalKind::Variable(variable @ wavefence_ir::Variable { initializer: Some(value), .. }) => {
            Some(Symbol::Variable(lay_out(module, variable, value)?))
        }
        GlobalKind::Function(function) if !module[function].is_declaration() => None,
        GlobalKind::Variable(_) | GlobalKind::Function(_) => Some(Symbol::External),
        GlobalKind::Alias(target) => Some(Symbol::Alias(address(module, target)?)),
        GlobalKind::Broken => None,
    })
}

fn lay_out<'m>(
    module: &'m Module<'m>,
    variable: wavefence_ir::Variable<'m>,
    value: Value,
) -> Result<Variable<'m>> {
    let mut image = Image { module, pieces: Vec::new() };
    image.add(value, 0)?;
    let is_writable =
        !variable.constant || image.pieces.iter().any(|piece| matches!(piece.content, Content::Address(_)));
    let section = match variable.section {
        Some(name) => Section::Named { name, is_writable },
        None if !is_writable => Section::ReadOnly,
        None if variable.constant => Section::Relocated,
        None if image.pieces.is_empty() => Section::Zeroed,
        None => Section::Writable,
    };
    let align = variable.align.map_or(module.types.align(variable.ty), u64::from);
    Ok(Variable { section, size: module.types.alloc_size(variable.ty), align, pieces: image.pieces })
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
            Some(&Constant::Bytes(list)) => {
                let len = module[list].len() as u64;
                self.pieces.push(Piece { offset: at, len, content: Content::Bytes(&module[list]) });
            }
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
                    let content = Content::Address(address(module, value)?);
                    self.pieces.push(Piece { offset: at, len: bytes, content });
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
            let content = Content::Number(bits >> (8 * done) & u64::MAX >> (64 - 8 * width));
            Piece { offset: at + done, len: width, content }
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

fn address<'m>(module: &'m Module<'m>, value: Value) -> Result<Address<'m>> {
    let kind = match (value.kind(), module.constant(value)) {
        _ if !is_global(module, value) => return Err(unsupported_expression()),
        (ValueKind::Global(id), _) => return Ok(Address { symbol: symbol_name(&module[id]), addend: 0 }),
        (_, Some(Constant::Expression(kind))) => **kind,
        _ => return Err(unsupported_expression()),
    };
    match kind {
        InstKind::Cast { value: inner, .. } if module.types.bits(inner.ty) == 64 => address(module, inner),
        InstKind::GetElementPtr { source, base, indices } => {
            let base = address(module, base)?;
            let more =
                constant_offset(module, source, &module[indices]).ok_or_else(unsupported_expression)?;
            Ok(Address { addend: base.addend.wrapping_add(more), ..base })
        }
        _ => Err(unsupported_expression()),
    }
}

fn unsupported_expression() -> Refusal {
    Refusal::unsupported("an initializer that is more than an address in global memory plus a number")
}
