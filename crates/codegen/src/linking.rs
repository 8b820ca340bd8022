//! What functions need to know of each other: who calls whom, what a callee needs, and where variables lie in LDS.

use std::borrow::Cow;

use rustc_hash::FxHashSet;
use wavefence_ir::{
    BlockId, Callee, CallingConvention, Constant, Function, FunctionId, Global, GlobalId, GlobalKind,
};
use wavefence_ir::{InstKind, Linkage, Module, Value, ValueKind};

use crate::abi::Needs;
use crate::refusal::{Refusal, Result};
use crate::select::{Intrinsic, space};

/// The addresses of the variables in LDS and GDS that one function can name.
#[derive(Clone, Default)]
pub struct SharedLayout {
    addresses: Vec<(GlobalId, u64)>,
    /// The bytes of LDS before the dynamic part.
    pub lds_size: u64,
    gds_size: u64,
    pub has_dynamic_lds: bool,
}

pub struct Linking {
    /// For each function that has been compiled.
    needs: Vec<Option<Needs>>,
    /// The variables that callable functions name. They have the same address in every kernel that calls.
    common: SharedLayout,
    /// Where dynamic LDS starts in those kernels, if a callable function names it.
    common_dynamic: Option<u64>,
    has_shared_variables: bool,
    /// For each function.
    intrinsics: Vec<Option<Intrinsic>>,
}

impl Linking {
    pub fn new(module: &Module) -> Linking {
        let has_shared_variables = module.globals.iter().any(is_shared);
        let needs = vec![None; module.functions.len()];
        let intrinsics = module.functions.iter().map(|function| Intrinsic::named(&function.name)).collect();
        let mut linking = Linking {
            needs,
            common: SharedLayout::default(),
            common_dynamic: None,
            has_shared_variables,
            intrinsics,
        };
        let (callables, entries): (Vec<_>, Vec<_>) =
            module.functions.iter().filter(|_| has_shared_variables).partition(|it| is_callable(it));
        let named = shared_variables(module, &callables);
        linking.common.add_static(module, &named);
        if named.iter().any(|&id| is_dynamic(module, id)) {
            let callers = entries.into_iter().filter(|entry| changes_stack(module, entry));
            let end = callers
                .map(|entry| linking.layout(module, entry).lds_size)
                .fold(linking.common.lds_size, u64::max);
            linking.common_dynamic = Some(end);
        }
        linking
    }

    pub fn layout(&self, module: &Module, function: &Function) -> SharedLayout {
        if !self.has_shared_variables {
            return SharedLayout::default();
        }
        let is_linked = is_callable(function) || changes_stack(module, function);
        let mut layout = if is_linked { self.common.clone() } else { SharedLayout::default() };
        let named = shared_variables(module, &[function]);
        layout.add_static(module, &named);
        let common_dynamic = self.common_dynamic.filter(|_| is_linked);
        if common_dynamic.is_some() || named.iter().any(|&id| is_dynamic(module, id)) {
            let all: Vec<_> =
                (0..module.globals.len()).map(GlobalId::new).filter(|&id| is_dynamic(module, id)).collect();
            let align = all.iter().map(|&id| size_and_alignment(module, id).1).max().unwrap_or(1);
            layout.lds_size = common_dynamic.unwrap_or(layout.lds_size).next_multiple_of(align);
            layout.addresses.extend(all.into_iter().map(|id| (id, layout.lds_size)));
            layout.has_dynamic_lds = true;
        }
        layout.addresses.sort_unstable_by_key(|row| row.0.0);
        layout
    }

    pub fn intrinsic(&self, module: &Module, call: &wavefence_ir::Call) -> Option<Intrinsic> {
        let Callee::Value(callee) = call.callee else { return None };
        self.intrinsics[function_named(module, callee)?.index()]
    }

    pub fn set_needs(&mut self, function: FunctionId, needs: Needs) {
        self.needs[function.index()] = Some(needs);
    }

    pub fn needs_of(&self, module: &Module, callee: Value) -> Option<Needs> {
        self.needs[function_named(module, callee)?.index()]
    }
}

impl SharedLayout {
    pub fn address(&self, id: GlobalId, global: &Global) -> Result<u32> {
        let found = self.addresses.binary_search_by_key(&id.0, |row| row.0.0);
        let address = found.ok().and_then(|index| u32::try_from(self.addresses[index].1).ok());
        address.ok_or_else(|| {
            Refusal::invalid(format!("`@{}` has no place within the limit of LDS", global.name))
        })
    }

    /// The most aligned come first, which leaves the least padding.
    fn add_static(&mut self, module: &Module, variables: &[GlobalId]) {
        let placed: FxHashSet<_> = self.addresses.iter().map(|row| row.0).collect();
        let mut new: Vec<_> = variables
            .iter()
            .copied()
            .filter(|&id| !placed.contains(&id) && !is_dynamic(module, id))
            .collect();
        new.sort_by_key(|&id| {
            (fixed_address(module, id).is_none(), std::cmp::Reverse(size_and_alignment(module, id).1))
        });
        for id in new {
            let end =
                if module[id].address_space == space::LDS { &mut self.lds_size } else { &mut self.gds_size };
            let (size, align) = size_and_alignment(module, id);
            let address = fixed_address(module, id).unwrap_or(end.next_multiple_of(align));
            *end = address.saturating_add(size).clamp(*end, 1 << 48);
            self.addresses.push((id, address));
        }
    }
}

fn is_shared(global: &Global) -> bool {
    matches!(global.address_space, space::LDS | space::GDS) && matches!(global.kind, GlobalKind::Variable(_))
}

/// Its size is given at the launch.
fn is_dynamic(module: &Module, id: GlobalId) -> bool {
    module[id].address_space == space::LDS && is_shared(&module[id]) && size_and_alignment(module, id).0 == 0
}

fn size_and_alignment(module: &Module, id: GlobalId) -> (u64, u64) {
    let GlobalKind::Variable(variable) = module[id].kind else { return (0, 1) };
    (module.types.alloc_size(variable.ty), variable.align.map_or(module.types.align(variable.ty), u64::from))
}

/// Where LLVM's own lowering of LDS has put a variable.
fn fixed_address(module: &Module, id: GlobalId) -> Option<u64> {
    let GlobalKind::Variable(variable) = module[id].kind else { return None };
    module.metadata_unsigned(
        *module.metadata_tuple(module.attachment(variable.attachments, "absolute_symbol")?).first()?,
    )
}

/// In the order of the module.
fn shared_variables(module: &Module, functions: &[&Function]) -> Vec<GlobalId> {
    let (mut found, mut seen, mut work) = (Vec::new(), FxHashSet::default(), Vec::new());
    for inst in functions.iter().flat_map(|function| &function.insts) {
        work.extend(module.operands(&inst.kind));
        while let Some(value) = work.pop() {
            match (value.kind, module.constant(value)) {
                (ValueKind::Global(id), _) => match module[id].kind {
                    GlobalKind::Alias(target) => work.push(target),
                    _ => found.extend(is_shared(&module[id]).then_some(id)),
                },
                (kind, Some(Constant::Expression(inner))) if seen.insert(kind) => {
                    work.extend(module.operands(inner))
                }
                (kind, Some(&Constant::Aggregate(members))) if seen.insert(kind) => {
                    work.extend(&module[members])
                }
                (_, Some(&Constant::Splat(element))) => work.push(element),
                _ => {}
            }
        }
    }
    found.sort_unstable_by_key(|id| id.0);
    found.dedup();
    found
}

fn is_callable(function: &Function) -> bool {
    use CallingConvention::{C, Cold, Fast, Gfx};
    matches!(function.calling_convention, C | Fast | Cold | Gfx)
}

fn function_named(module: &Module, value: Value) -> Option<FunctionId> {
    let ValueKind::Global(id) = value.kind else { return None };
    if let GlobalKind::Function(function) = module[id].kind { Some(function) } else { None }
}

/// Whether a function calls another, or has a stack object whose size or lifetime is not fixed.
pub fn changes_stack(module: &Module, function: &Function) -> bool {
    function.insts.iter().any(|inst| match &inst.kind {
        InstKind::Call(call) => {
            match module.direct_callee(call).and_then(|callee| callee.name.strip_prefix("llvm.")) {
                Some(intrinsic) => intrinsic.starts_with("stack"),
                None => matches!(call.callee, Callee::Value(_)),
            }
        }
        InstKind::Alloca { count, .. } => {
            inst.block != BlockId::ENTRY || count.is_some_and(|count| module.unsigned(count).is_none())
        }
        _ => false,
    })
}

/// The functions that have code here, in source order, but each after those that it calls.
pub fn callees_first(module: &Module) -> Vec<FunctionId> {
    let callees = |id: FunctionId| {
        module[id].insts.iter().filter_map(|inst| match inst.kind {
            InstKind::Call(wavefence_ir::Call { callee: Callee::Value(callee), .. }) => {
                function_named(module, callee)
            }
            _ => None,
        })
    };
    let has_code =
        |function: &Function| !function.blocks.is_empty() && function.linkage != Linkage::AvailableExternally;
    let mut is_waiting: Vec<_> = module.functions.iter().map(has_code).collect();
    let (mut order, mut path) = (Vec::new(), Vec::new());
    for root in (0..module.functions.len()).map(FunctionId::new) {
        path.extend(std::mem::take(&mut is_waiting[root.index()]).then(|| (root, callees(root))));
        while let Some((caller, rest)) = path.last_mut() {
            match rest.find(|callee| std::mem::take(&mut is_waiting[callee.index()])) {
                Some(callee) => path.push((callee, callees(callee))),
                None => {
                    order.push(*caller);
                    path.pop();
                }
            }
        }
    }
    order
}

/// The name of a function or variable in the assembly.
pub fn symbol<'a>(name: &'a str, linkage: Linkage) -> Cow<'a, str> {
    let prefix = if linkage == Linkage::Private { ".L" } else { "" };
    match name.strip_prefix('\u{1}') {
        Some(exact) => exact.into(),
        None if name.bytes().all(|byte| byte.is_ascii_digit()) => format!("{prefix}__unnamed_{name}").into(),
        None if prefix.is_empty() => name.into(),
        None => format!("{prefix}{name}").into(),
    }
}

pub fn symbol_name<'a>(global: &'a Global) -> Cow<'a, str> {
    symbol(&global.name, global.linkage)
}
