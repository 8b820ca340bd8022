//! Statements that touch memory, or pass values between work-items.

use super::module::{GROUP_SIZE, GROUPS, INPUT_BYTES};
use super::types::{I1, I32, Scalar, Ty};
use super::{Breadth, Kind, ON_GPU, ON_HOST, Writer};

/// The bytes that a work-item has in each object.
const OBJECT_BYTES: u32 = 64;

/// A pointer to bytes that only this work-item uses, all of them defined.
#[derive(Clone)]
pub struct Object {
    name: String,
    space: u32,
}

const FLAT: u32 = 0;
const GLOBAL: u32 = 1;
const LDS: u32 = 3;
const CONSTANT: u32 = 4;
const STACK: u32 = 5;

impl Object {
    fn ty(&self) -> String {
        if self.space == FLAT { "ptr".into() } else { format!("ptr addrspace({})", self.space) }
    }

    fn typed(&self) -> String {
        format!("{} {}", self.ty(), self.name)
    }
}

impl Writer {
    fn offset(&mut self, object: &Object, element: u32, index: &str) -> Object {
        let inbounds = self.random.pick(&["inbounds ", "inbounds ", ""]);
        let name = self
            .temporary(format!("getelementptr {inbounds}[{element} x i8], {}, i32 {index}", object.typed()));
        Object { name, ..*object }
    }

    /// New bytes in the work-item's part of the output.
    fn slot(&mut self, room: u32, name: &str) -> Object {
        let at = self.stride.next_multiple_of(room.min(16));
        self.stride = at + room;
        self.slots.push((at, name.into()));
        self.offset(&Object { name: "%mine".into(), space: GLOBAL }, 1, &at.to_string())
    }

    pub fn observe(&mut self, ty: Ty, value: &str) {
        let slot = self.slot(ty.room(), value);
        self.store(ty, value, &slot, ty.room().min(16), "");
    }

    fn store(&mut self, ty: Ty, value: &str, place: &Object, alignment: u32, volatile: &str) {
        let (stored, mut value) = (ty.stored(), self.without_nan(ty, value));
        if stored != ty {
            value = self.temporary(format!("zext {ty} {value} to {stored}"));
        }
        self.line(format!("store {volatile}{stored} {value}, {}, align {alignment}", place.typed()));
    }

    fn load(&mut self, ty: Ty, place: &Object, alignment: u32, volatile: &str) {
        let stored = ty.stored();
        let mut value =
            self.temporary(format!("load {volatile}{stored}, {}, align {alignment}", place.typed()));
        if stored != ty {
            value = self.temporary(format!("trunc {stored} {value} to {ty}"));
        }
        let value = self.without_nan(ty, &value);
        self.offer(ty, &value);
    }

    /// A place in the input or in the constant table, which depends on the work-item or on its group.
    fn input(&mut self, room: u32) -> Object {
        let (name, space) = if self.random.one_in(6) { ("@table", CONSTANT) } else { ("%in", GLOBAL) };
        let count = if space == CONSTANT { 256 } else { INPUT_BYTES } / room;
        let (id, skipped) = (if self.wants_uniform { "%group" } else { "%id" }, self.random.below(count / 2));
        let index = self.temporary(format!("and i32 {id}, {}", count / 2 - 1));
        let first = self.offset(&Object { name: name.into(), space }, room, &index);
        self.offset(&first, room, &skipped.to_string())
    }

    pub fn load_input(&mut self, ty: Ty) {
        if ty.is_float() && self.random.one_in(2) {
            // Random bits are floats of very different sizes, whose sums show little.
            let (place, integers) = (self.input(ty.len.next_power_of_two()), ty.of(Scalar::Int(8)));
            let small = self.temporary(format!("load {integers}, {}, align 1", place.typed()));
            let whole = self.temporary(format!("sitofp {integers} {small} to {ty}"));
            return drop(self.define(ty, format!("fmul {ty} {whole}, {}", ty.splat("0.375"))));
        }
        if self.wants_uniform && !ty.is_float() && ty.bits() < 32 && ty.len <= 4 && self.random.one_in(2) {
            // Most scalar units load only whole words.
            let (place, words) = (self.input(4 * ty.len.next_power_of_two()), ty.of(Scalar::Int(32)));
            let whole = self.temporary(format!("load {words}, {}, align 4", place.typed()));
            return drop(self.define(ty, format!("trunc {words} {whole} to {ty}")));
        }
        let place = self.input(ty.room());
        self.load(ty, &place, ty.room().min(16), "");
    }

    pub fn create_objects(&mut self, in_kernel: bool) {
        if !self
            .kinds
            .iter()
            .any(|kind| matches!(kind, Kind::Access | Kind::Walk | Kind::Block | Kind::Atomic))
        {
            return;
        }
        for _ in 0..=self.random.below(if in_kernel { 3 } else { 1 }) {
            let object = match self.random.below(if in_kernel { 5 } else { 2 }) {
                0 => self.slot(OBJECT_BYTES, "a global object"),
                2 => self.slice_of_global(LDS, GROUP_SIZE, "poison", "%item"),
                3 => self.slice_of_global(GLOBAL, GROUP_SIZE * GROUPS, "zeroinitializer", "%id"),
                _ => {
                    let size = self.random.pick(&[
                        OBJECT_BYTES,
                        OBJECT_BYTES,
                        1200,
                        if self.body.depth == 0 && in_kernel { 5000 } else { 300 },
                    ]);
                    let name = self.temporary(format!("alloca [{size} x i8], align 16, addrspace(5)"));
                    self.offset(&Object { name, space: STACK }, 16, &((size - OBJECT_BYTES) / 16).to_string())
                }
            };
            let source = self.input(OBJECT_BYTES);
            self.copy_words(&source, &object);
            self.body.objects.push(object);
        }
    }

    fn slice_of_global(&mut self, space: u32, count: u32, initial: &str, index: &str) -> Object {
        let (name, linkage) = (self.fresh("@g"), self.random.pick(&["internal ", "internal ", ""]));
        self.definitions += &format!(
            "{name} = {linkage}addrspace({space}) global [{} x i8] {initial}, align 16\n",
            count * OBJECT_BYTES
        );
        self.offset(&Object { name, space }, OBJECT_BYTES, index)
    }

    fn copy_words(&mut self, from: &Object, to: &Object) {
        let words = self.temporary(format!("load <16 x i32>, {}, align 16", from.typed()));
        self.line(format!("store <16 x i32> {words}, {}, align 16", to.typed()));
    }

    pub fn observe_objects(&mut self) {
        for object in std::mem::take(&mut self.body.objects) {
            let slot = self.slot(OBJECT_BYTES, &format!("the object at {}", object.name));
            self.copy_words(&object, &slot);
        }
    }

    /// An object or, where the program may use flat addresses, one of two.
    fn object(&mut self, spaces: &[u32]) -> Option<Object> {
        let choices: Vec<_> =
            self.body.objects.iter().filter(|it| spaces.contains(&it.space)).cloned().collect();
        if choices.is_empty() || !self.uses_flat || self.random.one_in(2) {
            return (!choices.is_empty()).then(|| self.random.pick(&choices));
        }
        let objects = [self.random.pick(&choices), self.random.pick(&choices)];
        let [a, b] =
            objects.each_ref().map(|it| self.temporary(format!("addrspacecast {} to ptr", it.typed())));
        let condition = self.condition(1);
        let flat =
            Object { name: self.temporary(format!("select i1 {condition}, ptr {a}, ptr {b}")), space: FLAT };
        if objects[0].space != objects[1].space || self.random.one_in(2) {
            return Some(flat);
        }
        let name = self.temporary(format!("addrspacecast {} to {}", flat.typed(), objects[0].ty()));
        Some(Object { name, ..objects[0] })
    }

    pub fn access(&mut self, ty: Ty) {
        let Some(object) = self.object(&[GLOBAL, LDS, STACK]).filter(|_| ty.room() <= OBJECT_BYTES) else {
            return;
        };
        let natural = ty.room().min(16);
        let alignment = self.random.pick(&[natural, natural, natural, natural.min(4), natural.min(2), 1]);
        let index = self.index((OBJECT_BYTES - ty.room()) / alignment + 1);
        let (place, volatile) =
            (self.offset(&object, alignment, &index), if self.random.one_in(8) { "volatile " } else { "" });
        self.load_or_store(ty, &place, alignment, volatile);
    }

    /// An access whose address takes several steps, some of them backward, with indices of any width.
    pub fn walk(&mut self, ty: Ty) {
        let Some(mut place) = self.object(&[GLOBAL, LDS, STACK]).filter(|_| ty.room() <= 16) else { return };
        let (room, index_ty) = (ty.room(), Ty::int(self.random.pick(&[16, 32, 32, 64, 64])));
        let (index, far) =
            (self.index(OBJECT_BYTES / room), self.random.pick(&[1, 3, 100, 1030, 5000, 30000]));
        let mut index = match index_ty.bits() {
            16 => self.temporary(format!("trunc i32 {index} to i16")),
            64 => {
                let extend = self.random.pick(&["zext", "zext nneg", "sext"]);
                self.temporary(format!("{extend} i32 {index} to i64"))
            }
            _ => index,
        };
        let (far, flag): (i32, _) = (self.random.pick(&[far, -far]), self.random.pick(&["", "nsw "]));
        index = self.temporary(format!("add {flag}{index_ty} {index}, {far}"));
        let mut steps = [index, (-far).to_string()];
        steps.rotate_left(self.random.below(2) as usize);
        for step in steps {
            place.name =
                self.temporary(format!("getelementptr [{room} x i8], {}, {index_ty} {step}", place.typed()));
        }
        if self.random.one_in(4) {
            let integer = if matches!(place.space, LDS | STACK) { "i32" } else { "i64" };
            let (number, again) = (self.fresh("%t"), self.fresh("%t"));
            for (mark, integer) in [(ON_GPU, integer), (ON_HOST, "i64")] {
                self.line(format!("{mark}{number} = ptrtoint {} to {integer}", place.typed()));
                self.line(format!("{mark}{again} = inttoptr {integer} {number} to {}", place.ty()));
            }
            place.name = again;
        }
        self.load_or_store(ty, &place, room, "");
    }

    fn load_or_store(&mut self, ty: Ty, place: &Object, alignment: u32, volatile: &str) {
        if self.random.one_in(2) {
            let value = self.operand(ty);
            return self.store(ty, &value, place, alignment, volatile);
        }
        self.wants_uniform = false;
        self.load(ty, place, alignment, volatile);
    }

    /// A stack object whose size is known only at run time, and whose last element outlives some statements.
    pub fn dynamic_object(&mut self, ty: Ty) {
        let is_freed = self.random.one_in(2) || self.body.depth > 0;
        let saved = is_freed
            .then(|| self.call("ptr addrspace(5)", "llvm.stacksave.p5", &[]))
            .map(|call| self.temporary(call));
        let (last, room) = (self.index(5), ty.room());
        let (count, alignment) =
            (self.temporary(format!("add i32 {last}, 1")), self.random.pick(&[room.min(16), 16, 64]));
        let name =
            self.temporary(format!("alloca [{room} x i8], i32 {count}, align {alignment}, addrspace(5)"));
        let (place, value) = (self.offset(&Object { name, space: STACK }, room, &last), self.operand(ty));
        self.store(ty, &value, &place, room.min(16), "");
        self.nested(3);
        self.wants_uniform = false;
        self.load(ty, &place, room.min(16), "");
        if let Some(saved) = saved {
            let call = self.call("void", "llvm.stackrestore.p5", &[(&"ptr addrspace(5)", &saved)]);
            self.line(call);
        }
    }

    /// A stack object that holds a value, for a callee to get a copy of.
    pub fn by_value(&mut self, ty: Ty) -> String {
        let name = self.fresh("%t");
        self.body.text.insert_str(0, &format!("  {name} = alloca {}, align 16, addrspace(5)\n", ty.stored()));
        let (object, value) = (Object { name, space: STACK }, self.operand(ty));
        self.store(ty, &value, &object, 16, "");
        object.name
    }

    /// Reads a parameter that was passed by value, and then changes it.
    pub fn take_by_value(&mut self, ty: Ty, name: &str) {
        let object = Object { name: name.into(), space: STACK };
        self.load(ty, &object, 16, "");
        self.store(ty, "zeroinitializer", &object, 16, "volatile ");
    }

    /// `memset`, `memcpy` or `memmove`.
    pub fn block_operation(&mut self) {
        let alignment = self.random.pick(&[1, 2, 4, 16]);
        let place = |writer: &mut Writer| {
            let (object, index) = (writer.object(&[GLOBAL, LDS, STACK])?, writer.index(32 / alignment));
            Some(writer.offset(&object, alignment, &index))
        };
        let (Some(to), Some(other)) = (place(self), place(self)) else { return };
        let (len, aligned) = (self.index(33), |object: &Object| format!("align {alignment} {}", object.name));
        let (name, ty, source) = match self.random.below(3) {
            0 => (format!("memset.p{}", to.space), "i8".into(), self.operand(Ty::int(8))),
            1 => {
                let from = self.input(32);
                (format!("memcpy.p{}.p{}", to.space, from.space), from.ty(), aligned(&from))
            }
            // llc cannot compare the addresses of two spaces that it would have to cast.
            _ if to.space != other.space => return,
            _ => (format!("memmove.p{0}.p{0}", to.space), other.ty(), aligned(&other)),
        };
        let arguments: [(&dyn ToString, &str); 4] =
            [(&to.ty(), &aligned(&to)), (&ty, &source), (&I32, &len), (&I1, "false")];
        let call = self.call("void", &format!("llvm.{name}.i32"), &arguments);
        self.line(call);
    }

    pub fn atomic(&mut self) {
        let scope = self.random.pick(&[
            "",
            "syncscope(\"agent\") ",
            "syncscope(\"workgroup\") ",
            "syncscope(\"wavefront\") ",
        ]);
        let ordering = format!(
            "{scope}{}",
            self.random.pick(&["monotonic", "monotonic", "acquire", "acq_rel", "seq_cst"])
        );
        let hints =
            self.random.pick(&["", ", !amdgpu.no.fine.grained.memory !0, !amdgpu.no.remote.memory !0"]);
        if self.body.results.is_empty() && self.random.one_in(4) {
            return self.add_to_total(hints);
        }
        let Some(object) = self.object(&[GLOBAL, LDS]) else { return };
        let floats = [Scalar::Half, Scalar::Float, Scalar::Double].map(|scalar| Ty { scalar, len: 1 });
        let pairs = [Scalar::Half, Scalar::BFloat].map(|scalar| Ty { scalar, len: 2 });
        let mut types = [&[8, 16, 32, 32, 32, 32, 64, 64, 64].map(Ty::int)[..], &floats, &pairs].concat();
        types.retain(|ty| self.breadth != Breadth::Integers || !ty.is_float());
        let ty = self.random.pick(&types);
        let index = self.index(OBJECT_BYTES / ty.room());
        let (place, mut value) = (self.offset(&object, ty.room(), &index), self.operand(ty));
        let (at, align) = (place.typed(), format!("align {}", ty.room()));
        let integers = [
            "xchg",
            "add",
            "sub",
            "and",
            "or",
            "xor",
            "nand",
            "min",
            "max",
            "umin",
            "umax",
            "uinc_wrap",
            "udec_wrap",
            "usub_cond",
            "usub_sat",
            "cmpxchg",
            "load",
            "store",
        ];
        let operator = self.random.pick(if ty.is_float() {
            &["fadd", "fadd", "fsub", "fmin", "fmax"]
        } else {
            &integers[..]
        });
        if ty.is_float() {
            // Neither a NaN nor a zero is involved, so the bits in memory are defined.
            let choice = self.condition(1);
            value = self.temporary(format!(
                "select i1 {choice}, {ty} {}, {ty} {}",
                ty.splat("2.5"),
                ty.splat("-9.0")
            ));
            self.store(ty, &ty.splat("1.25"), &place, ty.room(), "");
        }
        self.wants_uniform = false;
        match operator {
            "load" => drop(self.define(ty, format!("load atomic {ty}, {at} {scope}acquire, {align}"))),
            "store" => self.line(format!("store atomic {ty} {value}, {at} {scope}release, {align}")),
            "cmpxchg" => {
                let (old, guess, choice) = (
                    self.temporary(format!("load {ty}, {at}, {align}")),
                    self.operand(ty),
                    self.condition(1),
                );
                let expected = self.temporary(format!("select i1 {choice}, {ty} {old}, {ty} {guess}"));
                let pair = self.temporary(format!(
                    "cmpxchg {at}, {ty} {expected}, {ty} {value} {ordering} monotonic, {align}"
                ));
                self.define(ty, format!("extractvalue {{ {ty}, i1 }} {pair}, 0"));
                self.define(I1, format!("extractvalue {{ {ty}, i1 }} {pair}, 1"));
            }
            _ => {
                let old = self
                    .temporary(format!("atomicrmw {operator} {at}, {ty} {value} {ordering}, {align}{hints}"));
                if self.random.one_in(2) {
                    self.offer(ty, &old);
                }
            }
        }
    }

    /// All work-items update one word of the first one's output, in a way whose order does not matter.
    fn add_to_total(&mut self, hints: &str) {
        let ty = Ty::int(self.random.pick(&[32, 32, 64]));
        let (operator, value) =
            (self.random.pick(&["add", "sub", "xor", "or", "umax", "min"]), self.operand(ty));
        self.slot(ty.room(), "a total");
        let place = self.offset(
            &Object { name: "%out".into(), space: GLOBAL },
            1,
            &(self.stride - ty.room()).to_string(),
        );
        self.temporary(format!(
            "atomicrmw {operator} {}, {ty} {value} syncscope(\"agent\") monotonic, align {}{hints}",
            place.typed(),
            ty.room()
        ));
    }

    fn barrier(&mut self) {
        let call = self.call("void", "llvm.amdgcn.s.barrier", &[]);
        self.line(format!("{ON_GPU}fence syncscope(\"workgroup\") release"));
        self.line(format!("{ON_GPU}{call}"));
        self.line(format!("{ON_GPU}fence syncscope(\"workgroup\") acquire"));
        self.line(format!("{ON_HOST}call void @barrier()"));
    }

    /// Each work-item reads what another wrote, in LDS or in global memory.
    pub fn exchange(&mut self) {
        let (ty, name, space) = (self.any_type(), self.fresh("@g"), self.random.pick(&[LDS, LDS, GLOBAL]));
        let room = ty.room().min(8);
        let ty = if ty.room() > room { I32 } else { ty };
        let (count, initial) =
            if space == LDS { (GROUP_SIZE, "poison") } else { (GROUP_SIZE * GROUPS, "zeroinitializer") };
        self.definitions += &format!(
            "{name} = internal addrspace({space}) global [{} x i8] {initial}, align 16\n",
            count * room
        );
        let shared = self.offset(
            &Object { name, space },
            room * GROUP_SIZE,
            if space == LDS { "0" } else { "%group" },
        );
        let (own, value) = (self.offset(&shared, room, "%item"), self.value(ty));
        self.store(ty, &value, &own, room, "");
        self.barrier();
        let index = self.index(GROUP_SIZE);
        let other = self.offset(&shared, room, &index);
        self.load(ty, &other, room, "");
    }

    /// An operation across lanes that stays within groups of 32, so that both wave sizes agree.
    pub fn cross_lane(&mut self) {
        self.wants_uniform = false;
        let (value, result, pattern) = (self.value(I32), self.fresh("%v"), self.random.below(32));
        let (call, source) = if self.random.one_in(2) {
            let source = self.temporary(format!("xor i32 %item, {pattern}"));
            (
                self.call(
                    I32,
                    "llvm.amdgcn.ds.swizzle",
                    &[(&I32, &value), (&I32, &(pattern << 10 | 31).to_string())],
                ),
                source,
            )
        } else {
            // Each half of a wave of 64 takes its own turn.
            let [low, high] = [pattern, pattern + 32].map(|lane| {
                let call =
                    self.call(I32, "llvm.amdgcn.readlane.i32", &[(&I32, &value), (&I32, &lane.to_string())]);
                let name = self.fresh("%t");
                self.line(format!("{ON_GPU}{name} = {call}"));
                name
            });
            let group = self.temporary("and i32 %item, -32");
            (
                format!("select i1 %in_high_half, i32 {high}, i32 {low}"),
                self.temporary(format!("or i32 {group}, {pattern}")),
            )
        };
        self.line(format!("{ON_GPU}{result} = {call}"));
        self.line(format!("{ON_HOST}{result} = call i32 @shuffle(i32 {value}, i32 %item, i32 {source})"));
        self.offer(I32, &result);
    }
}
