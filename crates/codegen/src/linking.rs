//! What functions need to know of each other: who calls whom, and what a callee needs.

use std::borrow::Cow;
use std::cell::OnceCell;

use wavefence_ir::{BlockId, Callee, CallingConvention, Function, FunctionId, Global, GlobalKind};
use wavefence_ir::{InstKind, Linkage, Module, Value, ValueKind};
use wavefence_isa::Target;

use crate::abi::{Limits, Needs};
use crate::select::Intrinsic;

pub struct Linking {
    /// For each function that has been compiled.
    needs: Vec<Option<Needs>>,
    /// For each function.
    intrinsics: Vec<Option<Intrinsic>>,
    /// For each function that is an intrinsic of LLVM, its name without `llvm.` and the suffixes of its types.
    names: Vec<Option<&'static str>>,
    /// The most VGPRs that any callable function may take.
    most_vgprs: OnceCell<u16>,
}

impl Linking {
    pub fn new(module: &Module) -> Linking {
        let names: Vec<_> =
            module.functions.iter().map(|it| wavefence_ir::intrinsic_name(&it.name)).collect();
        let intrinsics = names.iter().map(|name| name.and_then(Intrinsic::named)).collect();
        Linking { needs: vec![None; module.functions.len()], intrinsics, names, most_vgprs: OnceCell::new() }
    }

    pub fn most_vgprs(&self, module: &Module, target: &Target) -> u16 {
        let callables = module.functions.iter().filter(|it| is_callable(it) && !it.blocks.is_empty());
        let limits = callables.map(|function| Limits::new(target, module, function).vgprs(true));
        *self.most_vgprs.get_or_init(|| limits.max().unwrap_or(0))
    }

    pub fn intrinsic(&self, module: &Module, call: &wavefence_ir::Call) -> Option<Intrinsic> {
        let Callee::Value(callee) = call.callee else { return None };
        self.intrinsics[function_named(module, callee)?.index()]
    }

    pub fn intrinsic_name(&self, module: &Module, call: &wavefence_ir::Call) -> Option<&'static str> {
        let Callee::Value(callee) = call.callee else { return None };
        self.names[function_named(module, callee)?.index()]
    }

    pub fn set_needs(&mut self, function: FunctionId, needs: Needs) {
        self.needs[function.index()] = Some(needs);
    }

    /// Nothing is known of a function that the linker may replace with a different one.
    pub fn needs_of(&self, module: &Module, callee: Value) -> Option<Needs> {
        let id = function_named(module, callee)?;
        self.needs[id.index()].filter(|_| !matches!(module[id].linkage, Linkage::Weak | Linkage::LinkOnce))
    }
}

pub fn is_callable(function: &Function) -> bool {
    use CallingConvention::{C, Cold, Fast, Gfx};
    matches!(function.calling_convention, C | Fast | Cold | Gfx)
}

pub fn function_named(module: &Module, value: Value) -> Option<FunctionId> {
    let ValueKind::Global(id) = value.kind() else { return None };
    if let GlobalKind::Function(function) = module[id].kind { Some(function) } else { None }
}

/// Whether it is of a function, and not of an intrinsic or of inline assembly.
pub fn is_true_call(module: &Module, call: &wavefence_ir::Call) -> bool {
    let is_intrinsic = module.direct_callee(call).is_some_and(|callee| callee.name.starts_with("llvm."));
    matches!(call.callee, Callee::Value(_)) && !is_intrinsic
}

/// Whether a function calls another, or has a stack object whose size or lifetime is not fixed.
pub fn changes_stack(module: &Module, function: &Function) -> bool {
    function.insts.iter().any(|inst| match &inst.kind {
        InstKind::Call(call) => {
            is_true_call(module, call)
                || module.direct_callee(call).is_some_and(|it| it.name.starts_with("llvm.stack"))
        }
        InstKind::Alloca { count, .. } => {
            inst.block != BlockId::ENTRY || count.is_some_and(|count| module.unsigned(count).is_none())
        }
        _ => false,
    })
}

/// The function that each call names, or `None` for a call through a pointer.
fn callees(module: &Module, function: &Function) -> impl Iterator<Item = Option<FunctionId>> {
    function.insts.iter().filter_map(|inst| match inst.kind {
        InstKind::Call(wavefence_ir::Call { callee: Callee::Value(callee), .. }) => {
            Some(function_named(module, callee))
        }
        _ => None,
    })
}

/// The call graph, for walks from callees to their callers. Functions go by their indices.
#[derive(Default)]
pub struct Callers {
    /// For each function, and last for a pointer, which may lead to any callable function.
    callers: Vec<Vec<usize>>,
    /// For each, the last walk that reached it.
    reached: Vec<usize>,
    walk: usize,
    steps: usize,
}

impl Callers {
    pub fn new(module: &Module) -> Callers {
        let pointer = module.functions.len();
        let mut callers = vec![Vec::new(); pointer + 1];
        for (index, function) in module.functions.iter().enumerate() {
            callers[index].extend(is_callable(function).then_some(pointer));
            callees(module, function)
                .for_each(|callee| callers[callee.map_or(pointer, FunctionId::index)].push(index));
        }
        Callers { callers, reached: vec![0; pointer + 1], walk: 1, steps: 0 }
    }

    /// These functions and all that may come to call one, less those reached since [`Self::forget`].
    pub fn reach(&mut self, functions: &[usize]) -> impl Iterator<Item = usize> {
        let mut work = functions.to_vec();
        std::iter::from_fn(move || {
            loop {
                let index = work.pop()?;
                self.steps += 1;
                if std::mem::replace(&mut self.reached[index], self.walk) != self.walk {
                    work.extend(&self.callers[index]);
                    if index + 1 < self.callers.len() {
                        return Some(index);
                    }
                }
            }
        })
    }

    pub fn forget(&mut self) {
        self.walk += 1;
    }

    /// How many calls all walks have followed.
    pub fn steps(&self) -> usize {
        self.steps
    }
}

/// The functions that have code here, in source order, but each after those that it calls.
pub fn callees_first(module: &Module) -> Vec<FunctionId> {
    let callees = |id: FunctionId| callees(module, &module[id]).flatten();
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

/// Gives each function the number that its labels have. One with an error keeps its own, so that the labels of the
/// others stay as they were while it is half typed.
pub fn numbered(
    module: &Module,
    order: &[FunctionId],
    first: u32,
) -> impl Iterator<Item = (FunctionId, u32)> {
    let mut broken: Vec<_> = module.functions.iter().filter(|it| it.broken).map(|it| it.span.start).collect();
    broken.sort_unstable();
    let mut passed = 0;
    order.iter().zip(first..).map(move |(&id, place)| {
        passed = broken.partition_point(|&start| start < module[id].span.start).max(passed);
        (id, place + passed as u32)
    })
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
