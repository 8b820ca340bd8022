//! Where variables lie in LDS and GDS, and which numbers the named barriers have.
//!
//! A variable that a callable function names has one address in all kernels. Two such variables overlap unless
//! some function can reach both. An entry point's own variables follow those that it can reach.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};
use wavefence_ir::{Constant, Function, Global, GlobalId, GlobalKind, Module, Type, Value, ValueKind};

use crate::linking::{Callers, callees_first, is_callable};
use crate::refusal::{Refusal, Result};
use crate::select::space;

/// How many steps through the call graph, for each function, go into finding which variables may overlap. Those
/// that are left then overlap no other.
const STEPS_FOR_EACH_FUNCTION: usize = 64;
const LEAST_STEPS: usize = 1 << 20;

/// Until LLVM 24 a named barrier was a variable in LDS, with this address plus 16 times its number.
const BARRIER_IN_LDS: u32 = 0x80_2000;
const BARRIER_BYTES: u64 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Store {
    Lds,
    Gds,
    /// Its unit is one barrier.
    Barriers,
}

/// How much is taken of each [`Store`].
type Ends = [u64; 3];

/// The addresses of the variables that one function names.
#[derive(Clone, Default)]
pub struct SharedLayout {
    addresses: FxHashMap<GlobalId, u64>,
    /// The bytes of LDS before the dynamic part.
    pub lds_size: u64,
    pub named_barriers: u64,
    pub has_dynamic_lds: bool,
}

/// A layout in terms that another reading of the module shares: its variables' ids may differ.
#[derive(PartialEq, Eq)]
pub struct LdsOffsets(Vec<(String, u64)>, u64, u64, bool);

/// One for each function, or none at all where the module has no such variable.
pub fn layouts(module: &Module) -> Vec<SharedLayout> {
    if !module.globals.iter().any(is_shared) {
        return Vec::new();
    }
    let named: Vec<_> = module.functions.iter().map(|function| shared_variables(module, function)).collect();
    // The variables that callable functions name, those of callees first, each with those functions.
    let (mut common, mut namers) = (Vec::new(), FxHashMap::<GlobalId, Vec<usize>>::default());
    for function in callees_first(module).into_iter().filter(|&id| is_callable(&module[id])) {
        for &id in &named[function.index()] {
            common.extend((!namers.contains_key(&id) && !is_dynamic(module, id)).then_some(id));
            namers.entry(id).or_default().push(function.index());
        }
    }
    let mut callers = if namers.is_empty() { Callers::default() } else { Callers::new(module) };
    let addresses = place_common(module, &common, &namers, &mut callers);

    // Each function learns its end from the highest variable that it can reach.
    let mut ends = vec![Ends::default(); named.len()];
    let end_of = |id: GlobalId| end_at(module, id, addresses[&id]);
    common.sort_by_key(|&id| (store(module, id) as usize, Reverse(end_of(id))));
    for variables in common.chunk_by(|&a, &b| store(module, a) == store(module, b)) {
        callers.forget();
        for &id in variables {
            callers.reach(&namers[&id]).for_each(|user| ends[user][store(module, id) as usize] = end_of(id));
        }
    }
    let mut layouts = vec![SharedLayout::default(); named.len()];
    for ((layout, named), mut ends) in layouts.iter_mut().zip(&named).zip(ends) {
        let mut fixed: Vec<_> = named.iter().copied().filter(|&id| !is_dynamic(module, id)).collect();
        fixed.sort_by_key(|&id| rank(module, id));
        for id in fixed {
            let end = &mut ends[store(module, id) as usize];
            let address = addresses.get(&id).copied().unwrap_or_else(|| place(module, id, *end));
            *end = end_at(module, id, address).max(*end);
            layout.addresses.insert(id, address);
        }
        (layout.lds_size, layout.named_barriers) =
            (ends[Store::Lds as usize], ends[Store::Barriers as usize]);
    }

    // All dynamic variables start at one address. Those who share it with a callee must agree on it.
    let dynamic: Vec<_> =
        (0..module.globals.len()).map(GlobalId::new).filter(|&id| is_dynamic(module, id)).collect();
    let align = dynamic.iter().map(|&id| size_and_alignment(module, id).1).max().unwrap_or(1);
    let namers: Vec<_> = dynamic.iter().filter_map(|id| namers.get(id)).flatten().copied().collect();
    callers.forget();
    let sharing: FxHashSet<usize> = callers.reach(&namers).collect();
    let common_end = sharing.iter().map(|&user| layouts[user].lds_size).max().unwrap_or(0);
    for (index, layout) in layouts.iter_mut().enumerate() {
        let own = named[index].iter().copied().filter(|&id| is_dynamic(module, id));
        if sharing.contains(&index) || own.clone().next().is_some() {
            let start =
                if sharing.contains(&index) { common_end } else { layout.lds_size }.next_multiple_of(align);
            layout.addresses.extend(own.map(|id| (id, start)));
            (layout.lds_size, layout.has_dynamic_lds) = (start, true);
        }
    }
    layouts
}

/// The addresses of the variables that callable functions name.
fn place_common(
    module: &Module,
    variables: &[GlobalId],
    namers: &FxHashMap<GlobalId, Vec<usize>>,
    callers: &mut Callers,
) -> FxHashMap<GlobalId, u64> {
    let most_steps = LEAST_STEPS + STEPS_FOR_EACH_FUNCTION * module.functions.len();
    let (mut followed, mut rest) = (Vec::new(), Vec::new());
    for &id in variables {
        if callers.steps() < most_steps {
            callers.forget();
            followed.push((id, callers.reach(&namers[&id]).collect::<Vec<_>>()));
        } else {
            rest.push(id);
        }
    }
    let (mut addresses, mut ends) = (FxHashMap::default(), vec![Ends::default(); module.functions.len()]);
    let mut put = |id, after: u64| {
        let address = place(module, id, after);
        addresses.insert(id, address);
        end_at(module, id, address).max(after)
    };
    // What has a fixed address and was not followed may be anyone's.
    let mut start = Ends::default();
    for id in rest.extract_if(.., |&mut id| fixed_address(module, id).is_some()) {
        start[store(module, id) as usize] = put(id, start[store(module, id) as usize]);
    }
    // What many can reach comes first, so that the rest can overlap.
    followed.sort_by_key(|&(id, ref users)| {
        (fixed_address(module, id).is_none(), Reverse(users.len()), rank(module, id))
    });
    let mut highest = start;
    for (id, users) in followed {
        let store = store(module, id) as usize;
        let end = put(id, users.iter().map(|&user| ends[user][store]).fold(start[store], u64::max));
        users.into_iter().for_each(|user| ends[user][store] = end);
        highest[store] = highest[store].max(end);
    }
    for id in rest {
        highest[store(module, id) as usize] = put(id, highest[store(module, id) as usize]);
    }
    addresses
}

/// Those with a fixed address come first, and then the most aligned, which leaves the least padding.
fn rank(module: &Module, id: GlobalId) -> impl Ord + use<> {
    (fixed_address(module, id).is_none(), Reverse(size_and_alignment(module, id).1), id.0)
}

fn place(module: &Module, id: GlobalId, after: u64) -> u64 {
    fixed_address(module, id).unwrap_or(after.next_multiple_of(size_and_alignment(module, id).1))
}

fn end_at(module: &Module, id: GlobalId, address: u64) -> u64 {
    // The barriers that the hardware always has, such as the workgroup's, have numbers of 0 or less.
    if store(module, id) == Store::Barriers && i32::try_from(address).is_err() {
        return 0;
    }
    address.saturating_add(size_and_alignment(module, id).0).min(1 << 48)
}

impl SharedLayout {
    pub fn places(&self, module: &Module) -> LdsOffsets {
        let mut named: Vec<_> =
            self.addresses.iter().map(|(&id, &at)| (module[id].name.to_string(), at)).collect();
        named.sort_unstable();
        LdsOffsets(named, self.lds_size, self.named_barriers, self.has_dynamic_lds)
    }

    pub fn address(&self, module: &Module, id: GlobalId) -> Result<u32> {
        let (global, refuse) =
            (&module[id], |why: &str| Refusal::invalid(format!("`@{}` {why}", module[id].name)));
        if let GlobalKind::Variable(wavefence_ir::Variable { initializer: Some(value), .. }) = global.kind
            && !matches!(module.constant(value), Some(Constant::Undef | Constant::Poison))
        {
            return Err(refuse("has an initializer, and nothing fills LDS or GDS before a kernel starts"));
        }
        let address = self.addresses.get(&id).and_then(|&address| u32::try_from(address).ok());
        let address = address.ok_or_else(|| refuse("has no place within the limit of LDS"))?;
        // Barrier 0 is the null one.
        Ok(match (store(module, id), global.address_space) {
            (Store::Barriers, space::LDS) => BARRIER_IN_LDS | address.wrapping_add(1) << 4,
            (Store::Barriers, _) => address.wrapping_add(1),
            (Store::Lds | Store::Gds, _) => address,
        })
    }
}

fn is_shared(global: &Global) -> bool {
    matches!(global.address_space, space::LDS | space::GDS | space::BARRIER)
        && matches!(global.kind, GlobalKind::Variable(_))
}

fn store(module: &Module, id: GlobalId) -> Store {
    let GlobalKind::Variable(wavefence_ir::Variable { mut ty, .. }) = module[id].kind else {
        return Store::Lds;
    };
    while let Some(first) = module.types.member(ty, 0) {
        ty = first;
    }
    match (module[id].address_space, &module[ty]) {
        (space::GDS, _) => Store::Gds,
        (space::BARRIER, _) => Store::Barriers,
        (_, Type::Target(name)) if name.contains("amdgcn.named.barrier") => Store::Barriers,
        _ => Store::Lds,
    }
}

/// Its size is given at the launch.
fn is_dynamic(module: &Module, id: GlobalId) -> bool {
    module[id].address_space == space::LDS && is_shared(&module[id]) && size_and_alignment(module, id).0 == 0
}

fn size_and_alignment(module: &Module, id: GlobalId) -> (u64, u64) {
    let GlobalKind::Variable(variable) = module[id].kind else { return (0, 1) };
    let size = module.types.alloc_size(variable.ty);
    match store(module, id) {
        Store::Barriers => (size.div_ceil(BARRIER_BYTES), 1),
        Store::Lds | Store::Gds => (size, variable.align.map_or(module.types.align(variable.ty), u64::from)),
    }
}

/// Where LLVM's own lowering of LDS has put a variable.
fn fixed_address(module: &Module, id: GlobalId) -> Option<u64> {
    let GlobalKind::Variable(variable) = module[id].kind else { return None };
    let range = module.metadata_tuple(module.attachment(variable.attachments, "absolute_symbol")?);
    let address = module.metadata_unsigned(*range.first()?)?;
    match (store(module, id), module[id].address_space) {
        (Store::Barriers, space::LDS) => (address >> 4 & 63).checked_sub(1),
        (Store::Barriers, _) => Some((address as u32).wrapping_sub(1).into()),
        (Store::Lds | Store::Gds, _) => Some(address),
    }
}

/// In the order of the module.
pub fn shared_variables(module: &Module, function: &Function) -> Vec<GlobalId> {
    let (mut found, mut seen, mut work) = (Vec::new(), FxHashSet::default(), Vec::new());
    for inst in &function.insts {
        let may_name_one = |value: &Value| match value.kind() {
            ValueKind::Constant(id) => !matches!(module[id], Constant::Int(_)),
            kind => matches!(kind, ValueKind::Global(_)),
        };
        module.operands(&inst.kind).filter(may_name_one).for_each(|value| work.push(value));
        while let Some(value) = work.pop() {
            match (value.kind(), module.constant(value)) {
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
