//! Seeded random kernels whose results are fully defined, each as IR for a GPU and for the host.
//!
//! A seed picks a few types and a few kinds of statement, so that most programs are small and rare
//! combinations still come up. No value is poison, no NaN's bits are looked at, and a work-item
//! touches only its own bytes between barriers. Every value that nothing uses is stored in a slot of
//! the output, so a wrong byte names the value that it belongs to.

mod arithmetic;
mod call;
mod flow;
mod memory;
mod module;
mod types;

use std::collections::BTreeSet;

pub use module::Kernel;
use types::{Scalar, Ty};

/// SplitMix64, which gives the same programs on every machine and in every release.
pub struct Random(pub u64);

impl Random {
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, bound: u32) -> u32 {
        (self.bits() % u64::from(bound)) as u32
    }

    pub fn one_in(&mut self, odds: u32) -> bool {
        self.below(odds) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize].clone()
    }
}

/// What a program may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Breadth {
    /// Not what llc 22 often gets wrong or refuses: bfloat, odd widths, dynamic stack objects, irreducible
    /// graphs, loops with two ways back, and a loop's values after the loop.
    Common,
    Integers,
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Arithmetic,
    Bounded,
    Division,
    Intrinsic,
    Cast,
    Select,
    Elements,
    Aggregate,
    Access,
    Walk,
    Stack,
    Block,
    Atomic,
    Exchange,
    CrossLane,
    Branch,
    Loop,
    Graph,
    Leave,
    Call,
    Pressure,
}

const KINDS: [Kind; 24] = {
    use Kind::*;
    [
        Arithmetic, Bounded, Walk, Stack, Leave, Branch, Loop, Call, Division, Intrinsic, Cast, Select,
        Elements, Aggregate, Access, Block, Atomic, Exchange, CrossLane, Branch, Loop, Graph, Call, Pressure,
    ]
};

#[derive(Clone)]
struct Value {
    name: String,
    ty: Ty,
    /// It was computed from values that all work-items of a group share.
    is_uniform: bool,
    is_used: bool,
}

/// The function that is being written.
#[derive(Default)]
struct Body {
    text: String,
    block: String,
    /// The values that dominate the end of the text.
    values: Vec<Value>,
    objects: Vec<memory::Object>,
    /// The regions and calls around the statement.
    depth: u32,
    /// The types of its results. A kernel has none.
    results: Vec<Ty>,
}

struct Writer {
    random: Random,
    breadth: Breadth,
    kinds: Vec<Kind>,
    palette: Vec<Ty>,
    body: Body,
    /// The statement takes only uniform operands, so that scalar instructions get their turn.
    wants_uniform: bool,
    /// How often that is so.
    uniform_eighths: u32,
    names: u32,
    /// The globals and the finished functions.
    definitions: String,
    declarations: BTreeSet<String>,
    /// The offset of each stored value among a work-item's bytes, and its name.
    slots: Vec<(u32, String)>,
    stride: u32,
    uses_flat: bool,
    has_pressure: bool,
}

/// Lines with these marks go into only one of the two texts.
const ON_GPU: &str = "gpu|";
const ON_HOST: &str = "host|";

impl Writer {
    fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn line(&mut self, text: impl AsRef<str>) {
        self.body.text.extend(["  ", text.as_ref(), "\n"]);
    }

    /// An instruction whose result later statements do not see.
    fn temporary(&mut self, instruction: impl AsRef<str>) -> String {
        let name = self.fresh("%t");
        self.line(format!("{name} = {}", instruction.as_ref()));
        name
    }

    /// Offers a value to later statements.
    fn offer(&mut self, ty: Ty, name: &str) {
        self.body.values.push(Value {
            name: name.into(),
            ty,
            is_uniform: self.wants_uniform,
            is_used: false,
        });
    }

    fn define(&mut self, ty: Ty, instruction: impl AsRef<str>) -> String {
        let name = self.fresh("%v");
        self.line(format!("{name} = {}", instruction.as_ref()));
        self.offer(ty, &name);
        name
    }

    /// The text of a call, whose callee this declares.
    fn call(&mut self, result: impl ToString, callee: &str, arguments: &[(&dyn ToString, &str)]) -> String {
        let result = result.to_string();
        let types: Vec<_> = arguments.iter().map(|it| it.0.to_string()).collect();
        let typed: Vec<_> = types.iter().zip(arguments).map(|(ty, it)| format!("{ty} {}", it.1)).collect();
        let mark = if callee.contains("amdgcn") { ON_GPU } else { "" };
        self.declarations.insert(format!("{mark}declare {result} @{callee}({})\n", types.join(", ")));
        format!("call {result} @{callee}({})", typed.join(", "))
    }

    /// A call of an intrinsic whose operands all have the type of its result.
    fn intrinsic(&mut self, name: &str, ty: Ty, operands: &[&str]) -> String {
        let arguments: Vec<_> = operands.iter().map(|&operand| (&ty as &dyn ToString, operand)).collect();
        self.call(ty, &format!("llvm.{name}.{}", ty.mangled()), &arguments)
    }

    fn any_type(&mut self) -> Ty {
        self.random.pick(&self.palette)
    }

    /// A value or, now and then, a constant.
    fn operand(&mut self, ty: Ty) -> String {
        if self.random.one_in(5) { ty.constant(&mut self.random) } else { self.value(ty) }
    }

    /// A value of the type, most often a recent one.
    fn value(&mut self, ty: Ty) -> String {
        let fits = |value: &Value| value.ty == ty && (value.is_uniform || !self.wants_uniform);
        let mut choices: Vec<_> =
            (0..self.body.values.len()).filter(|&at| fits(&self.body.values[at])).collect();
        if choices.len() < 2 || self.random.one_in(8) {
            self.load_input(ty);
            choices = vec![self.body.values.len() - 1];
        }
        let recent = if self.random.one_in(2) { choices.len().saturating_sub(2) } else { 0 };
        let value = &mut self.body.values[self.random.pick(&choices[recent..])];
        value.is_used = true;
        value.name.clone()
    }

    /// A number below `bound`.
    fn index(&mut self, bound: u32) -> String {
        if self.random.one_in(3) {
            return self.random.below(bound).to_string();
        }
        let value = self.value(types::I32);
        if bound.is_power_of_two() {
            self.temporary(format!("and i32 {value}, {}", bound - 1))
        } else {
            self.temporary(format!("urem i32 {value}, {bound}"))
        }
    }

    /// The same value, with one fixed number in place of every NaN.
    fn without_nan(&mut self, ty: Ty, value: &str) -> String {
        if !ty.is_float() {
            return value.into();
        }
        let is_nan = self.temporary(format!("fcmp uno {ty} {value}, {value}"));
        self.temporary(format!(
            "select {} {is_nan}, {ty} {}, {ty} {value}",
            ty.of(Scalar::Int(1)),
            ty.splat("7.0")
        ))
    }

    fn statements(&mut self, count: u32) {
        for _ in 0..count {
            self.wants_uniform = self.random.below(8) < self.uniform_eighths;
            let (kind, ty) = (self.random.pick(&self.kinds), self.any_type());
            let (may_nest, is_outermost) = (self.body.depth < 3, self.body.depth == 0);
            match kind {
                Kind::Bounded => self.bounded(ty),
                Kind::Walk => self.walk(ty),
                Kind::Stack if self.breadth != Breadth::Common && may_nest => self.dynamic_object(ty),
                Kind::Leave => self.leave(),
                Kind::Division => self.division(ty),
                Kind::Intrinsic if ty.is_float() => self.float_intrinsic(ty),
                Kind::Intrinsic => self.integer_intrinsic(ty),
                Kind::Cast => self.cast(ty),
                Kind::Select => self.select(ty),
                Kind::Elements => self.elements(ty),
                Kind::Aggregate => self.aggregate(),
                Kind::Access => self.access(ty),
                Kind::Block => self.block_operation(),
                Kind::Atomic => self.atomic(),
                Kind::Exchange if is_outermost => self.exchange(),
                Kind::CrossLane if is_outermost => self.cross_lane(),
                Kind::Branch if may_nest => self.branch(),
                Kind::Loop if may_nest => self.repeat(),
                Kind::Graph if self.breadth != Breadth::Common && self.body.depth < 2 => self.graph(),
                Kind::Call if self.body.depth < 2 => self.call_function(),
                Kind::Pressure if !self.has_pressure => self.pressure(),
                _ => self.arithmetic(ty),
            }
        }
    }

    /// Stores what is unused among the values from `first` on, and forgets them all.
    fn close_scope(&mut self, first: usize) {
        for value in self.body.values.split_off(first) {
            if !value.is_used || self.random.one_in(8) {
                self.observe(value.ty, &value.name);
            }
        }
    }
}
