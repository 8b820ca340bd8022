//! The rules that span a function: its signature, its phis, and that a definition dominates its uses.

use wavefence_text::{Diagnostic, Span};

use super::require;
use crate::{
    BlockId, CallingConvention, ControlFlow, Dominators, Function, Inst, InstId, InstKind, Linkage, Module,
    ParameterAttributes, Type, TypeId, Types, Value, ValueKind,
};

type Verdict = Result<(), Box<Diagnostic>>;

fn at(span: Span, checked: Result<(), String>) -> Verdict {
    checked.map_err(|message| Diagnostic::error(span, message).into())
}

pub(crate) fn check_attributes(
    types: &Types,
    ty: TypeId,
    attributes: &ParameterAttributes,
) -> Result<(), String> {
    let ParameterAttributes { zeroext, signext, noalias, readonly, align, byref, byval, sret, .. } =
        *attributes;
    let (scalar, shown) = (&types[types.scalar(ty)], types.display(ty));
    require!(
        !(zeroext || signext) || matches!(scalar, Type::Int { .. } | Type::Byte { .. }),
        "only integers are extended, not `{shown}`"
    );
    let of_pointer = noalias || readonly || byref.or(byval).or(sret).is_some();
    let holds = (!of_pointer || matches!(types[ty], Type::Pointer { .. }))
        && (align.is_none() || matches!(scalar, Type::Pointer { .. }));
    require!(holds, "an attribute here is for pointers, not for `{shown}`");
    Ok(())
}

pub(crate) fn check_signature(module: &Module, function: &Function, has_body: bool) -> Verdict {
    for parameter in &function.parameters {
        at(parameter.span, check_attributes(&module.types, parameter.ty, &parameter.attributes))?;
    }
    at(
        function.name_span,
        check_attributes(&module.types, function.return_type, &function.return_attributes),
    )?;
    at(function.name_span, check_convention(function, has_body))
}

fn check_convention(function: &Function, has_body: bool) -> Result<(), String> {
    use CallingConvention::*;
    let (convention, linkage) = (function.calling_convention, function.linkage);
    let linkage_fits = match linkage {
        Linkage::External => true,
        Linkage::Common | Linkage::Appending => false,
        _ => has_body != (linkage == Linkage::ExternWeak),
    };
    require!(
        linkage_fits,
        "a function's {} cannot be `{linkage}`",
        if has_body { "definition" } else { "declaration" }
    );
    let is_intrinsic = function.name.starts_with("llvm.");
    require!(
        !(is_intrinsic && has_body),
        "names that start with `llvm.` are for intrinsics, which have no body"
    );
    let is_special = |ty| matches!(ty, TypeId::METADATA | TypeId::TOKEN);
    let has_special = is_special(function.return_type)
        || function.parameters.iter().any(|parameter| is_special(parameter.ty));
    require!(is_intrinsic || !has_special, "only an intrinsic may take or return `metadata` or a `token`");
    let returns_nothing = matches!(convention, Kernel | ComputeChain | ComputeChainPreserve);
    require!(
        !returns_nothing || function.return_type == TypeId::VOID,
        "a function of `{convention}` returns `void`"
    );
    require!(
        !function.variadic || matches!(convention, C | Gfx | Other),
        "a function of `{convention}` cannot take `...`"
    );
    let is_entry = matches!(convention, Kernel | Vertex | Geometry | Pixel | Compute | Hull);
    let uses_stack = function
        .parameters
        .iter()
        .any(|parameter| parameter.attributes.byval.or(parameter.attributes.sret).is_some());
    require!(!(is_entry && uses_stack), "a function of `{convention}` has no `byval` or `sret` parameter");
    Ok(())
}

pub(crate) fn check_body(module: &Module, function: &Function) -> Verdict {
    let has_edges = function.blocks.len() > 1
        || module.successors(&function.terminator(BlockId::ENTRY).kind).next().is_some();
    let flow = has_edges.then(|| ControlFlow::new(module, function));
    let checker = Checker { module, function, dominators: flow.as_ref().map(Dominators::new) };
    let mut edges = Vec::new();
    for block in function.block_ids() {
        let predecessors = flow.as_ref().map_or(&[][..], |flow| flow.predecessors(block));
        if let (BlockId::ENTRY, Some(&from)) = (block, predecessors.first()) {
            return at(function.terminator(from).span, Err("no branch may lead to the entry block".into()));
        }
        let mut only_phis = true;
        for id in function[block].insts() {
            let inst = &function[id];
            if let InstKind::Phi { values, blocks } = inst.kind {
                edges.clear();
                edges.extend(module[blocks].iter().copied().zip(module[values].iter().copied()));
                at(inst.span, checker.check_phi(only_phis, &mut edges, predecessors))?;
                // The value is used on the edge, after the terminator, which may itself define it.
                edges
                    .iter()
                    .try_for_each(|&(from, value)| checker.check_use(value, inst, from, InstId(u32::MAX)))?;
                continue;
            }
            only_phis = false;
            module.operands(&inst.kind).try_for_each(|value| checker.check_use(value, inst, block, id))?;
            if let InstKind::Ret { value } = inst.kind {
                at(inst.span, checker.check_return(value))?;
            }
        }
    }
    Ok(())
}

struct Checker<'m, 'a> {
    module: &'m Module<'a>,
    function: &'m Function<'a>,
    /// Absent where there is one block and no edge.
    dominators: Option<Dominators>,
}

impl Checker<'_, '_> {
    fn check_use(&self, value: Value, user: &Inst, block: BlockId, position: InstId) -> Verdict {
        match value.kind() {
            ValueKind::Inst(id)
                if id < self.function[block].first || id >= position.min(self.function[block].terminator) =>
            {
                self.check_far_use(id, user, block, position)
            }
            _ => Ok(()),
        }
    }

    /// For a result that does not plainly stand earlier in the block.
    fn check_far_use(&self, id: InstId, user: &Inst, block: BlockId, position: InstId) -> Verdict {
        let definition = &self.function[id];
        let is_ready = match &self.dominators {
            Some(dominators) if definition.block != block => dominators.dominates(definition.block, block),
            Some(dominators) => id < position || !dominators.is_reachable(block),
            None => id < position,
        };
        if is_ready {
            return Ok(());
        }
        let error =
            Diagnostic::error(user.span, "this uses a value that is not computed on every path to it");
        Err(error.with_related(definition.span, "this definition does not dominate the use").into())
    }

    fn check_return(&self, value: Option<Value>) -> Result<(), String> {
        let (found, wanted) = (value.map_or(TypeId::VOID, |value| value.ty), self.function.return_type);
        let types = &self.module.types;
        require!(
            found == wanted,
            "the function returns `{}`, not `{}`",
            types.display(wanted),
            types.display(found)
        );
        Ok(())
    }

    /// `predecessors` is in the order of the blocks.
    fn check_phi(
        &self,
        at_top: bool,
        edges: &mut [(BlockId, Value)],
        predecessors: &[BlockId],
    ) -> Result<(), String> {
        require!(at_top, "a phi must come before the other instructions of its block");
        edges.sort_by_key(|&(from, _)| from);
        for index in 0..edges.len().max(predecessors.len()) {
            match (edges.get(index).map(|&(from, _)| from), predecessors.get(index).copied()) {
                (listed, Some(from)) if listed.is_none_or(|listed| from < listed) => {
                    return Err(format!("this phi has no value for an edge from {}", self.describe(from)));
                }
                (Some(listed), from) if from != Some(listed) => {
                    return Err(format!(
                        "this phi has a value for an edge from {} that is not there",
                        self.describe(listed)
                    ));
                }
                _ => {}
            }
        }
        let agree =
            |pair: &[(BlockId, Value)]| pair[0].0 != pair[1].0 || self.same_value(pair[0].1, pair[1].1);
        require!(edges.windows(2).all(agree), "this phi has two different values for one block");
        Ok(())
    }

    /// Compound constants have an id for each time that they are written, and are taken to agree.
    fn same_value(&self, left: Value, right: Value) -> bool {
        left == right
            || [left, right]
                .iter()
                .all(|&value| self.module.constant(value).is_some_and(|constant| !constant.is_scalar()))
    }

    fn describe(&self, block: BlockId) -> String {
        match self.function[block].name {
            "" if block == BlockId::ENTRY => "the entry block".into(),
            "" => "an unnamed block".into(),
            name => format!("`%{name}`"),
        }
    }
}
