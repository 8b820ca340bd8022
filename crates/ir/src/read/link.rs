//! What can be settled only when the whole module is read: globals, callees, groups and numbered nodes.

use std::mem;

use rustc_hash::FxHashSet;
use wavefence_text::{Diagnostic, Span};

use super::cursor::shorten;
use super::{Reader, Result, fail};
use crate::verify::{Intrinsic, check_attachments, check_literals};
use crate::{
    Call, Callee, CastOp, Constant, Function, FunctionId, GlobalId, GlobalKind, Inst, InstKind, MetadataId,
    Parameter, Type, TypeId, Value, ValueKind,
};

/// A place where a global is named.
#[derive(Clone, Copy)]
pub(super) struct Use {
    pub global: GlobalId,
    pub address_space: u32,
    pub span: Span,
    /// The function, variable or alias that holds the place.
    pub owner: Option<GlobalId>,
}

impl<'a> Reader<'a> {
    pub(super) fn link(&mut self) {
        self.check_alias_cycles();
        self.check_uses();
        let mut index = 0;
        while let Some(function) = self.module.functions.get_mut(index) {
            if !function.broken {
                let (mut insts, attributes, span) =
                    (mem::take(&mut function.insts), function.attributes, function.name_span);
                let linked = insts.iter_mut().try_for_each(|inst| self.link_instruction(inst));
                let attributes = linked.and_then(|()| self.resolve_groups(attributes, span));
                let function = &mut self.module.functions[index];
                match attributes {
                    Ok(attributes) => (function.insts, function.attributes) = (insts, attributes),
                    Err(error) => {
                        function.mark_broken();
                        self.diagnostics.push(*error);
                    }
                }
            }
            index += 1;
        }
        self.warn_of_missing_nodes();
        self.check_module_flags();
        self.check_producer();
        self.diagnostics.append(&mut self.remarks);
        // The fault of a type's definition is met again at each use of the type.
        let mut seen = FxHashSet::default();
        self.diagnostics.retain(|diagnostic| seen.insert((diagnostic.span, diagnostic.message.clone())));
    }

    fn check_alias_cycles(&mut self) {
        let mut targets = vec![None; self.module.globals.len()];
        for used in &self.uses {
            if let Some(alias) =
                used.owner.filter(|&owner| matches!(self.module[owner].kind, GlobalKind::Alias(_)))
            {
                targets[alias.index()].get_or_insert(used.global.index());
            }
        }
        // Each alias is marked with the walk that first met it.
        let mut walks = vec![None; targets.len()];
        for first in 0..targets.len() {
            let mut at = first;
            while let (None, Some(target)) = (walks[at], targets[at]) {
                (walks[at], at) = (Some(first), target);
            }
            if walks[at] == Some(first) {
                let alias = &mut self.module.globals[at];
                alias.kind = GlobalKind::Broken;
                self.diagnostics.push(Diagnostic::error(alias.span, "this alias leads back to itself"));
            }
        }
    }

    /// Breaks whatever names a global wrongly, or names one that is broken.
    fn check_uses(&mut self) {
        let mut uses = mem::take(&mut self.uses);
        let mut failed: Vec<(Use, String)> =
            uses.iter().rev().filter_map(|&used| Some((used, self.fault(used)?))).collect();
        if !failed.is_empty() {
            uses.sort_by_key(|used| used.global);
        }
        while let Some((used, message)) = failed.pop() {
            match used.owner.map(|owner| (owner, self.module[owner].kind)) {
                Some((_, GlobalKind::Broken)) => continue,
                Some((_, GlobalKind::Function(function))) if self.module[function].broken => continue,
                Some((_, GlobalKind::Function(function))) => {
                    self.module.functions[function.index()].mark_broken()
                }
                Some((owner, GlobalKind::Variable(_) | GlobalKind::Alias(_))) => {
                    self.module.globals[owner.index()].kind = GlobalKind::Broken;
                    let users = uses[uses.partition_point(|used| used.global < owner)..].iter();
                    let users = users.take_while(|used| used.global == owner);
                    failed.extend(users.filter_map(|&used| Some((used, self.fault(used)?))));
                }
                None => {}
            }
            self.diagnostics.push(Diagnostic::error(used.span, message));
        }
    }

    fn fault(&self, used: Use) -> Option<String> {
        let (global, name) = (&self.module[used.global], || shorten(self.text(used.span)));
        match global.kind {
            GlobalKind::Broken if !self.defined[used.global.index()] => {
                Some(format!("`{}` is neither defined nor declared", name()))
            }
            GlobalKind::Broken => {
                Some(format!("`{}` cannot be used, since its definition has an error", name()))
            }
            _ if global.address_space != used.address_space => Some(format!(
                "`{}` is in address space {}, not {}",
                name(),
                global.address_space,
                used.address_space
            )),
            _ => None,
        }
    }

    fn link_instruction(&mut self, inst: &mut Inst) -> Result<()> {
        if !self.missing_nodes.is_empty() {
            self.check_needed_nodes(inst)?;
        }
        check_attachments(&self.module, inst)?;
        if let Some(tags) =
            self.module.attachment(inst.attachments, "mmra").filter(|&it| self.tagged.insert(it))
        {
            self.check_tags(tags);
        }
        let InstKind::Call(call) = &mut inst.kind else { return Ok(()) };
        call.attributes = self.resolve_groups(call.attributes, inst.span)?;
        let Some((global, pointer)) = call.callee.global() else {
            return Ok(());
        };
        if let GlobalKind::Broken = self.module[global].kind {
            let name = self.module[global].name.to_string();
            if self.defined[global.index()] {
                return fail(inst.span, format!("the declaration of `@{}` has an error", shorten(&name)));
            }
            let kind = ValueKind::Global(self.implied_intrinsic(name, call.signature, inst.span));
            call.callee = Callee::Value(Value::new(pointer, kind));
        } else if let Some(mut mismatch) = self.mismatch(call, inst.span) {
            if self.intrinsic_name(call).is_some() {
                return Err(mismatch.into());
            }
            // LLVM allows it, and calls through the pointer. Behind a cast, nothing takes it for a direct call.
            let value = Value::new(pointer, ValueKind::Global(global));
            let cast = Constant::Expression(InstKind::Cast { op: CastOp::BitCast, value }.into());
            call.callee = Callee::Value(self.module.intern(pointer, cast));
            mismatch.severity = wavefence_text::Severity::Warning;
            self.diagnostics.push(mismatch);
        }
        self.check_intrinsic(call).or_else(|message| fail(inst.span, message))
    }

    fn check_intrinsic(&mut self, call: &Call) -> std::result::Result<(), String> {
        let Some((global, _)) = call.callee.global() else { return Ok(()) };
        let module = &self.module;
        let literals = self.intrinsics.entry(global).or_insert_with(|| {
            Intrinsic::named(&module[global].name)
                .map_or(Ok(0), |known| known.check(&module.types, call.signature))
        });
        check_literals(module, call, literals.clone()?)
    }

    fn mismatch(&self, call: &Call, span: Span) -> Option<Diagnostic> {
        let callee = self.module.direct_callee(call)?;
        let Type::Function { result, parameters, variadic } = &self.module[call.signature] else {
            return None;
        };
        let same_parameters =
            callee.parameters.iter().map(|parameter| parameter.ty).eq(parameters.iter().copied());
        (*result != callee.return_type || *variadic != callee.variadic || !same_parameters).then(|| {
            let (signature, name) = (self.module.types.display(call.signature), shorten(&callee.name));
            Diagnostic::error(span, format!("this calls a `{signature}`, which is not the type of `@{name}`"))
                .with_related(callee.name_span, "declared here")
        })
    }

    /// The declaration that a call of an intrinsic implies.
    fn implied_intrinsic(&mut self, name: String, signature: TypeId, span: Span) -> GlobalId {
        let key = (name, signature);
        if let Some(&global) = self.implied.get(&key) {
            return global;
        }
        let mut function = Function { name: key.0.clone().into(), broken: false, ..Function::broken(span) };
        if let Type::Function { result, parameters, variadic } = &self.module[signature] {
            let parameter = |&ty| Parameter { name: "", span, ty, attributes: Default::default() };
            function.parameters = parameters.iter().map(parameter).collect();
            (function.return_type, function.variadic) = (*result, *variadic);
        }
        let global = self.add_global(function.name.clone(), span);
        self.module.globals[global.index()].kind =
            GlobalKind::Function(FunctionId::new(self.module.functions.len()));
        self.module.functions.push(function);
        self.implied.insert(key, global);
        global
    }

    /// Most metadata is a hint, which a pasted function may do without. These nodes decide what code it gets.
    fn check_needed_nodes(&self, inst: &Inst) -> Result<()> {
        let module = &self.module;
        let attached = ["mmra", "noalias.addrspace"].map(|name| module.attachment(inst.attachments, name));
        let passed = module.operands(&inst.kind).filter_map(|value| match module.constant(value)? {
            &Constant::Metadata(node) => Some(node),
            _ => None,
        });
        let with_elements =
            |node: MetadataId| module.metadata_tuple(node).iter().copied().take(64).chain([node]);
        let mut needed = attached.into_iter().flatten().chain(passed).flat_map(with_elements);
        let Some(&missing) = needed.find_map(|node| self.missing_nodes.get(&node)) else { return Ok(()) };
        fail(inst.span, format!("this needs the metadata `{}`, which is not defined", self.text(missing)))
    }

    fn warn_of_missing_nodes(&mut self) {
        self.missing_nodes.retain(|node, _| !self.failed_nodes.contains(node));
        let Some(&first) = self.missing_nodes.values().min() else { return };
        let message = match (self.text(first), self.missing_nodes.len() - 1) {
            (name, 0) => format!("the metadata `{name}` is not defined, and is read as empty"),
            (name, more) => {
                format!("the metadata `{name}` and {more} more are not defined, and are read as empty")
            }
        };
        self.diagnostics.push(Diagnostic::warning(first, message));
    }
}
