//! One instruction, spelled as LLVM spells it. Each step gives `None` where the module lacks part of the text.

use super::names::Names;
use crate::lexer::Lexer;
use crate::number::Format;
use crate::{
    Access, BlockId, Constant, Flags, FloatKind, Function, Inst, InstId, InstKind, List, Metadata,
    MetadataId, Module, Ordering, SyncScope, Type, TypeId, Value, ValueKind,
};

pub(crate) struct Speller<'m, 'a> {
    module: &'m Module<'a>,
    function: &'m Function<'a>,
    names: Names<'a>,
}

impl<'m, 'a> Speller<'m, 'a> {
    pub fn new(module: &'m Module<'a>, function: &'m Function<'a>) -> Speller<'m, 'a> {
        Speller { module, function, names: Names::new(module, function) }
    }

    /// With its name, and of its metadata only what an upgrade gave it.
    pub fn instruction(&self, id: InstId) -> Option<String> {
        let inst = &self.function[id];
        if inst.ty != TypeId::VOID && self.names.insts[id.index()].is_none() {
            return None;
        }
        let mut text = self.names.insts[id.index()].map(|name| format!("{name} = ")).unwrap_or_default();
        text += inst.kind.opcode();
        let is_fast = inst.flags.contains(Flags::FAST);
        text += if is_fast { " fast" } else { "" };
        for (_, word) in inst.flags.keywords(&inst.kind).filter(|_| !is_fast) {
            if word != "nusw" || !inst.flags.contains(Flags::INBOUNDS) {
                text.extend([" ", word]);
            }
        }
        let operands = self.operands(inst).filter(|_| !self.would_change_alignment(inst))?;
        text.extend([if operands.is_empty() { "" } else { " " }, &operands]);
        for attachment in &self.module[inst.attachments] {
            if !self.module.source[attachment.span.range()].starts_with('!') {
                text += &format!(", !{} {}", attachment.name, self.node(attachment.node)?);
            }
        }
        Some(text)
    }

    /// The default of a plain access is amdgcn's, which another reader may not assume, and 2^32 is kept as 2^31.
    fn would_change_alignment(&self, inst: &Inst) -> bool {
        let align = match inst.kind {
            InstKind::Load { access, .. } | InstKind::Store { access, .. } => access.align,
            InstKind::Alloca { align, .. } => align,
            _ => return false,
        };
        let source = self.module.source;
        let is_written =
            || Lexer::new(source, inst.span).tokens().any(|token| &source[token.span.range()] == "align");
        align == 1 << 31 || !is_written()
    }

    fn operands(&self, inst: &Inst) -> Option<String> {
        let module = self.module;
        let all = || join(module.operands(&inst.kind).map(|value| self.typed(value)), ", ");
        let pair = |left, right| Some(format!("{}, {}", self.typed(left)?, self.value(right)?));
        let indices =
            |list: List<u32>| module[list].iter().map(|index| format!(", {index}")).collect::<String>();
        let word = |present: bool, word| if present { word } else { "" };
        let marks = |access: Access| {
            [word(access.volatile, "volatile "), word(access.elementwise, "elementwise ")].concat()
        };
        let atomic = |access: Access| word(access.ordering.is_some(), "atomic ");
        Some(match inst.kind {
            InstKind::Binary { left, right, .. } => pair(left, right)?,
            InstKind::ICmp { predicate, left, right } => format!("{predicate} {}", pair(left, right)?),
            InstKind::FCmp { predicate, left, right } => format!("{predicate} {}", pair(left, right)?),
            InstKind::Cast { .. } => format!("{} to {}", all()?, self.ty(inst.ty)?),
            InstKind::FNeg { .. }
            | InstKind::Freeze { .. }
            | InstKind::Select { .. }
            | InstKind::ExtractElement { .. }
            | InstKind::InsertElement { .. }
            | InstKind::Ret { value: Some(_) }
            | InstKind::Unreachable => all()?,
            InstKind::Ret { value: None } => "void".into(),
            InstKind::Phi { values, blocks } => {
                let edge = |(&value, &from): (_, &BlockId)| {
                    Some(format!("[ {}, {} ]", self.value(value)?, self.names.blocks[from.index()]))
                };
                format!(
                    "{} {}",
                    self.ty(inst.ty)?,
                    join(module[values].iter().zip(&module[blocks]).map(edge), ", ")?
                )
            }
            InstKind::GetElementPtr { source, .. } => format!("{}, {}", self.ty(source)?, all()?),
            InstKind::Alloca { allocated, count, align } => {
                let written = &module.source[inst.span.range()];
                if written.contains("inalloca") || written.contains("swifterror") {
                    return None;
                }
                let space = module.types.address_space(inst.ty).filter(|&space| space != 0);
                let space = space.map(|space| format!(", addrspace({space})")).unwrap_or_default();
                format!(
                    "{}{}{}, align {align}{space}",
                    self.ty(allocated)?,
                    word(count.is_some(), ", "),
                    all()?
                )
            }
            InstKind::Load { access, .. } => {
                let (ty, how) = (self.ty(inst.ty)?, self.access(access, None));
                format!("{}{}{ty}, {}{how}", atomic(access), marks(access), all()?)
            }
            InstKind::Store { pointer, value, access } => {
                let (value, pointer, how) =
                    (self.typed(value)?, self.typed(pointer)?, self.access(access, None));
                format!("{}{}{value}, {pointer}{how}", atomic(access), marks(access))
            }
            InstKind::AtomicRmw { op, access, .. } => {
                format!("{}{op} {}{}", marks(access), all()?, self.access(access, None))
            }
            InstKind::CmpXchg { access, failure, weak, .. } => {
                format!(
                    "{}{}{}{}",
                    word(weak, "weak "),
                    marks(access),
                    all()?,
                    self.access(access, Some(failure))
                )
            }
            InstKind::Fence { ordering, scope } => self.ordering(scope, ordering),
            InstKind::ShuffleVector { mask, .. } => {
                let lane =
                    |lane: &Option<u32>| Some(lane.map_or("i32 poison".into(), |lane| format!("i32 {lane}")));
                format!("{}, <{} x i32> <{}>", all()?, mask.len(), join(module[mask].iter().map(lane), ", ")?)
            }
            InstKind::ExtractValue { indices: list, .. } | InstKind::InsertValue { indices: list, .. } => {
                all()? + &indices(list)
            }
            InstKind::Br { target } => self.label(target),
            InstKind::CondBr { if_true, if_false, .. } => {
                format!("{}, {}, {}", all()?, self.label(if_true), self.label(if_false))
            }
            InstKind::Switch { default, cases, targets, .. } => {
                let case =
                    |(&case, &target)| Some(format!("\n    {}, {}", self.typed(case)?, self.label(target)));
                let cases = join(module[cases].iter().zip(&module[targets]).map(case), "")?;
                format!("{}, {} [{cases}\n  ]", all()?, self.label(default))
            }
            InstKind::Call(_) | InstKind::Unsupported { .. } => return None,
        })
    }

    fn label(&self, block: BlockId) -> String {
        format!("label {}", self.names.blocks[block.index()])
    }

    fn access(&self, access: Access, failure: Option<Ordering>) -> String {
        let ordering = access.ordering.map(|ordering| format!(" {}", self.ordering(access.scope, ordering)));
        let failure = failure.map(|failure| format!(" {failure}"));
        format!("{}{}, align {}", ordering.unwrap_or_default(), failure.unwrap_or_default(), access.align)
    }

    fn ordering(&self, scope: SyncScope, ordering: Ordering) -> String {
        match self.module.scope_name(scope) {
            "" => ordering.to_string(),
            name => format!("syncscope(\"{name}\") {ordering}"),
        }
    }

    fn node(&self, node: MetadataId) -> Option<String> {
        match self.module[node] {
            Metadata::Tuple(nodes) => {
                Some(format!("!{{{}}}", join(self.module[nodes].iter().map(|&node| self.node(node)), ", ")?))
            }
            Metadata::Value(value) => self.typed(value),
            _ => None,
        }
    }

    /// The module has no names for structures, and LLVM tells them apart by their names.
    fn ty(&self, ty: TypeId) -> Option<String> {
        let types = &self.module.types;
        let mut innermost = ty;
        while let Type::Array { element, .. } | Type::Vector { element, .. } = types[innermost] {
            innermost = element;
        }
        (types[innermost].is_scalar() && types.depth(ty) < crate::types::SPELLED_LEVELS)
            .then(|| types.display(ty).to_string())
    }

    fn typed(&self, value: Value) -> Option<String> {
        Some(format!("{} {}", self.ty(value.ty)?, self.value(value)?))
    }

    fn value(&self, value: Value) -> Option<String> {
        let module = self.module;
        let id = match value.kind() {
            ValueKind::Argument(index) => return Some(self.names.parameters[index as usize].to_string()),
            ValueKind::Inst(id) => return self.names.insts[id.index()].map(|name| name.to_string()),
            ValueKind::Global(global) => return Some(module.source[module[global].span.range()].into()),
            ValueKind::Constant(id) => id,
        };
        Some(match (&module[id], &module[value.ty]) {
            (&Constant::Int(bit), Type::Int { bits: 1 }) => (bit == 1).to_string(),
            (Constant::Int(_), _) => module.signed(value)?.to_string(),
            (&Constant::Float(bits), &Type::Float(kind)) => float(kind, bits)?,
            (&Constant::Wide(words), Type::Int { .. } | Type::Byte { .. }) => match module[words] {
                [low, ref rest @ ..] if rest.iter().all(|&word| word == 0) => low.to_string(),
                ref words => {
                    "u0x".to_owned()
                        + &words.iter().rev().map(|word| format!("{word:016X}")).collect::<String>()
                }
            },
            (&Constant::Wide(words), Type::Float(FloatKind::Fp128)) => {
                "0xL".to_owned()
                    + &module[words].iter().map(|word| format!("{word:016X}")).collect::<String>()
            }
            (Constant::Null, _) => "null".into(),
            (Constant::Undef, _) => "undef".into(),
            (Constant::Poison, _) => "poison".into(),
            (Constant::Zero, _) => "zeroinitializer".into(),
            (&Constant::Splat(element), _) => format!("splat ({})", self.typed(element)?),
            (&Constant::Aggregate(members), ty) => {
                let members = join(module[members].iter().map(|&member| self.typed(member)), ", ")?;
                if matches!(ty, Type::Vector { .. }) {
                    format!("<{members}>")
                } else {
                    format!("[{members}]")
                }
            }
            _ => super::without_comments(module.source, *module.written_constants.get(&id)?),
        })
    }
}

fn join(parts: impl Iterator<Item = Option<String>>, separator: &str) -> Option<String> {
    Some(parts.collect::<Option<Vec<_>>>()?.join(separator))
}

/// In decimal where seven digits give the value exactly, and otherwise by its bits.
fn float(kind: FloatKind, bits: u64) -> Option<String> {
    let value = f64::from_bits(Format::of(kind)?.widen(bits));
    let decimal = format!("{value:.6e}");
    let exact = decimal.split_once('e').filter(|_| decimal.parse() == Ok(value));
    Some(match (kind, exact) {
        (FloatKind::Half, _) => format!("0xH{bits:04X}"),
        (FloatKind::BFloat, _) => format!("0xR{bits:04X}"),
        (_, Some((digits, exponent))) => format!("{digits}e{:+03}", exponent.parse::<i32>().ok()?),
        (_, None) => format!("0x{:016X}", value.to_bits()),
    })
}
