//! Where variables lie in LDS and GDS.
//!
//! A variable that a callable function names has one address in all kernels. Two such variables overlap unless
//! some function can reach both. An entry point's own variables follow those that it can reach.

use rustc_hash::{FxHashMap, FxHashSet};
use wavefence_ir::{
    Callee, Constant, Function, FunctionId, Global, GlobalId, GlobalKind, InstKind, Module, Value, ValueKind,
};

use crate::linking::{function_named, is_callable};
use crate::refusal::{Refusal, Result};
use crate::select::space;

/// The addresses of the variables that one function can name.
#[derive(Clone, Default)]
pub struct SharedLayout {
    addresses: FxHashMap<GlobalId, u64>,
    /// The bytes of LDS before the dynamic part.
    pub lds_size: u64,
    gds_size: u64,
    pub has_dynamic_lds: bool,
}

/// A layout in terms that another reading of the module shares: its variables' ids may differ.
#[derive(PartialEq, Eq)]
pub struct Places(Vec<(String, u64)>, u64, u64, bool);

impl SharedLayout {
    pub fn places(&self, module: &Module) -> Places {
        let mut named: Vec<_> =
            self.addresses.iter().map(|(&id, &at)| (module[id].name.to_string(), at)).collect();
        named.sort_unstable();
        Places(named, self.lds_size, self.gds_size, self.has_dynamic_lds)
    }
}

/// One for each function, or none at all where the module has no such variable.
pub fn layouts(module: &Module) -> Vec<SharedLayout> {
    if !module.globals.iter().any(is_shared) {
        return Vec::new();
    }
    let named: Vec<_> = module.functions.iter().map(|function| shared_variables(module, function)).collect();
    let mut layouts = vec![SharedLayout::default(); named.len()];
    let mut users: FxHashMap<GlobalId, Vec<usize>> = FxHashMap::default();
    let is_common = |index: usize| is_callable(&module.functions[index]) && !named[index].is_empty();
    if (0..named.len()).any(is_common) {
        let callees: Vec<_> = module.functions.iter().map(|function| callees(module, function)).collect();
        for root in 0..named.len() {
            let reached = reach(module, &callees, root).into_iter().filter(|&index| is_common(index));
            let variables: FxHashSet<_> = reached.flat_map(|index| &named[index]).collect();
            variables.into_iter().for_each(|&id| users.entry(id).or_default().push(root));
        }
    }
    // What many can reach comes first, so that the rest can overlap.
    let mut common = in_order(module, users.keys().copied());
    common.sort_by_key(|id| (fixed_address(module, *id).is_none(), std::cmp::Reverse(users[id].len())));
    for id in common {
        let end = users[&id].iter().map(|&user| *layouts[user].end(module, id)).max().unwrap_or(0);
        users[&id].iter().for_each(|&user| layouts[user].place(module, id, end));
    }
    for (layout, named) in layouts.iter_mut().zip(&named) {
        for id in in_order(module, named.iter().copied().filter(|id| !layout.addresses.contains_key(id))) {
            let end = *layout.end(module, id);
            layout.place(module, id, end);
        }
    }

    // All dynamic variables start at one address. Those who share it with a callee must agree on it.
    let dynamic: Vec<_> =
        (0..module.globals.len()).map(GlobalId::new).filter(|&id| is_dynamic(module, id)).collect();
    let align = dynamic.iter().map(|&id| size_and_alignment(module, id).1).max().unwrap_or(1);
    let sharing: FxHashSet<usize> =
        dynamic.iter().filter_map(|id| users.get(id)).flatten().copied().collect();
    let common_end = sharing.iter().map(|&user| layouts[user].lds_size).max().unwrap_or(0);
    for (index, layout) in layouts.iter_mut().enumerate() {
        if sharing.contains(&index) || named[index].iter().any(|&id| is_dynamic(module, id)) {
            let start =
                if sharing.contains(&index) { common_end } else { layout.lds_size }.next_multiple_of(align);
            layout.addresses.extend(dynamic.iter().map(|&id| (id, start)));
            (layout.lds_size, layout.has_dynamic_lds) = (start, true);
        }
    }
    layouts
}

/// The function that each call names, or `None` for a call through a pointer.
fn callees(module: &Module, function: &Function) -> FxHashSet<Option<FunctionId>> {
    let callee = |inst: &wavefence_ir::Inst| match inst.kind {
        InstKind::Call(wavefence_ir::Call { callee: Callee::Value(callee), .. }) => {
            Some(function_named(module, callee))
        }
        _ => None,
    };
    function.insts.iter().filter_map(callee).collect()
}

/// A function, and all that it may come to call.
fn reach(module: &Module, callees: &[FxHashSet<Option<FunctionId>>], root: usize) -> FxHashSet<usize> {
    let (mut found, mut work) = (FxHashSet::from_iter([root]), vec![root]);
    while let Some(caller) = work.pop() {
        if callees[caller].contains(&None) {
            return (0..callees.len())
                .filter(|&index| index == root || is_callable(&module.functions[index]))
                .collect();
        }
        work.extend(
            callees[caller].iter().flatten().map(|id| id.index()).filter(|&index| found.insert(index)),
        );
    }
    found
}

/// The static ones. The most aligned come first, which leaves the least padding.
fn in_order(module: &Module, variables: impl Iterator<Item = GlobalId>) -> Vec<GlobalId> {
    let mut ordered: Vec<_> = variables.filter(|&id| !is_dynamic(module, id)).collect();
    ordered.sort_by_key(|&id| {
        (fixed_address(module, id).is_none(), std::cmp::Reverse(size_and_alignment(module, id).1), id.0)
    });
    ordered
}

impl SharedLayout {
    pub fn address(&self, module: &Module, id: GlobalId) -> Result<u32> {
        let (global, refuse) =
            (&module[id], |why: &str| Refusal::invalid(format!("`@{}` {why}", module[id].name)));
        if let GlobalKind::Variable(wavefence_ir::Variable { initializer: Some(value), .. }) = global.kind
            && !matches!(module.constant(value), Some(Constant::Undef | Constant::Poison))
        {
            return Err(refuse("has an initializer, and nothing fills LDS or GDS before a kernel starts"));
        }
        let address = self.addresses.get(&id).and_then(|&address| u32::try_from(address).ok());
        address.ok_or_else(|| refuse("has no place within the limit of LDS"))
    }

    /// How much is taken of the memory that a variable is in.
    fn end(&mut self, module: &Module, id: GlobalId) -> &mut u64 {
        if module[id].address_space == space::LDS { &mut self.lds_size } else { &mut self.gds_size }
    }

    fn place(&mut self, module: &Module, id: GlobalId, after: u64) {
        let (size, align) = size_and_alignment(module, id);
        let (address, end) =
            (fixed_address(module, id).unwrap_or(after.next_multiple_of(align)), self.end(module, id));
        *end = address.saturating_add(size).clamp(*end, 1 << 48);
        self.addresses.insert(id, address);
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
fn shared_variables(module: &Module, function: &Function) -> Vec<GlobalId> {
    let (mut found, mut seen, mut work) = (Vec::new(), FxHashSet::default(), Vec::new());
    for inst in &function.insts {
        let may_name_one = |value: &Value| match value.kind {
            ValueKind::Constant(id) => !matches!(module[id], Constant::Int(_)),
            kind => matches!(kind, ValueKind::Global(_)),
        };
        module.operands(&inst.kind).filter(may_name_one).for_each(|value| work.push(value));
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
