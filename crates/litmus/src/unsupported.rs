//! What a thread in IR cannot have: any memory but the locations that its parameters name.

use wavefence_ir::{Callee, Constant, Inst, InstKind, Module, Value, ValueKind};
use wavefence_text::Diagnostic;

use crate::Test;

fn is_global(module: &Module, value: Value) -> bool {
    match module.constant(value) {
        Some(Constant::Expression(kind)) => module.operands(kind).any(|it| is_global(module, it)),
        _ => matches!(value.kind(), ValueKind::Global(_)),
    }
}

impl Test {
    fn instructions<'m>(&self, module: &'m Module) -> impl Iterator<Item = &'m Inst> {
        module.functions.iter().filter(|it| self.has_thread(&it.name)).flat_map(|it| &it.insts)
    }

    /// The first use of a global variable. Its address could be taken for that of a location.
    pub(crate) fn global_variable(&self, module: &Module) -> Option<Diagnostic> {
        let uses_global = |inst: &&Inst| match &inst.kind {
            InstKind::Call(call) => module[call.arguments].iter().any(|&it| is_global(module, it)),
            kind => module.operands(kind).any(|it| is_global(module, it)),
        };
        let inst = self.instructions(module).find(uses_global)?;
        let help = "give each thread that uses it a pointer parameter of one name, such as `ptr addrspace(1) %x`, \
            and set its first value with `; init: %x=1`";
        Some(Diagnostic::error(inst.span, "a litmus test has no global variables").with_help(help))
    }

    /// The first `alloca` or call of a function. It explains why a test's code does not run, since some need no stack.
    pub fn stack_use(&self, module: &Module) -> Option<Diagnostic> {
        self.instructions(module).find_map(|inst| {
            let (message, help) = match &inst.kind {
                InstKind::Alloca { .. } => (
                    "a litmus test has no scratch memory for this `alloca`",
                    "keep the value in a register, as clang does from -O1 on, or make it a pointer parameter",
                ),
                InstKind::Call(call)
                    if matches!(call.callee, Callee::Value(_))
                        && module.direct_callee(call).is_none_or(|it| !it.name.starts_with("llvm.")) =>
                {
                    (
                        "a thread of a litmus test cannot call a function",
                        "write the function's body in the thread",
                    )
                }
                _ => return None,
            };
            Some(Diagnostic::error(inst.span, message).with_help(help))
        })
    }
}
