//! The shape of the metadata that decides what code an instruction gets.

use wavefence_text::Diagnostic;

use super::require;
use crate::{Inst, InstKind, Metadata, MetadataId, Module, TypeId};

/// A node that the text lacks passes: the reader has its own message for that.
pub(crate) fn check_attachments(module: &Module, inst: &Inst) -> Result<(), Box<Diagnostic>> {
    for attachment in &module[inst.attachments] {
        let checked = match attachment.name {
            _ if matches!(module[attachment.node], Metadata::Null) => continue,
            "mmra" => check_relaxation(module, inst, attachment.node),
            "noalias.addrspace" => check_excluded_spaces(module, inst, attachment.node),
            "range" => check_range(module, inst, attachment.node),
            _ => continue,
        };
        checked.map_err(|problem| {
            Diagnostic::error(attachment.span, format!("`!{}` {problem}", attachment.name))
        })?;
    }
    Ok(())
}

fn accesses_memory(inst: &Inst) -> bool {
    use InstKind::*;
    matches!(
        inst.kind,
        Load { .. } | Store { .. } | AtomicRmw { .. } | CmpXchg { .. } | Call(_) | Unsupported { .. }
    )
}

fn check_relaxation(module: &Module, inst: &Inst, node: MetadataId) -> Result<(), String> {
    require!(
        accesses_memory(inst) || matches!(inst.kind, InstKind::Fence { .. }),
        "is for fences and what accesses memory"
    );
    let is_string = |&part: &MetadataId| module.metadata_string(part).is_some();
    let is_tag =
        |&node: &MetadataId| matches!(module.metadata_tuple(node), tag @ [_, _] if tag.iter().all(is_string));
    require!(
        is_tag(&node)
            || matches!(module[node], Metadata::Tuple(tags) if module[tags].iter().take(MOST_CHECKED).all(is_tag)),
        "takes a pair of strings, such as `!{{!\"amdgpu-synchronize-as\", !\"local\"}}`, or a list of such pairs"
    );
    Ok(())
}

fn check_excluded_spaces(module: &Module, inst: &Inst, node: MetadataId) -> Result<(), String> {
    require!(accesses_memory(inst), "is for what accesses memory");
    check_bounds(module, node, TypeId::I32)
}

fn check_range(module: &Module, inst: &Inst, node: MetadataId) -> Result<(), String> {
    use InstKind::*;
    require!(matches!(inst.kind, Load { .. } | Call(_) | Unsupported { .. }), "is for loads and calls");
    check_bounds(module, node, module.types.scalar(inst.ty))
}

/// One long node may hang on every instruction.
const MOST_CHECKED: usize = 64;

fn check_bounds(module: &Module, node: MetadataId, ty: TypeId) -> Result<(), String> {
    let bounds = module.metadata_tuple(node);
    require!(
        !bounds.is_empty() && bounds.len().is_multiple_of(2),
        "takes pairs of a first value and the one after the last"
    );
    let literal = |&bound: &MetadataId| match module[bound] {
        Metadata::Value(value) if value.ty == ty && module.is_integer_literal(value) => Some(value),
        _ => None,
    };
    for pair in bounds.chunks(2).take(MOST_CHECKED) {
        let (first, end) = (literal(&pair[0]), literal(&pair[1]));
        require!(first.and(end).is_some(), "takes integer literals of type `{}`", module.types.display(ty));
        require!(first != end, "has an empty range");
    }
    Ok(())
}
