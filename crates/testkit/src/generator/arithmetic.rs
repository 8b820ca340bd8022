//! Statements that compute: operators, intrinsics, casts, vectors and aggregates.

use super::Writer;
use super::types::{I1, I32, Scalar, Ty};

impl Writer {
    pub fn arithmetic(&mut self, ty: Ty) {
        let (a, mut b) = (self.value(ty), self.operand(ty));
        let integer = ["add", "add", "sub", "mul", "and", "or", "xor", "shl", "lshr", "ashr"];
        let operator =
            self.random.pick(if ty.is_float() { &["fadd", "fsub", "fmul", "fneg"] } else { &integer[..] });
        let (a, b) = match operator {
            "fneg" => return drop(self.define(ty, format!("fneg {ty} {a}"))),
            "shl" | "lshr" | "ashr" => {
                b = self.temporary(format!("and {ty} {b}, {}", ty.number((1 << ty.bits().ilog2()) - 1)));
                (a, b)
            }
            _ if self.random.one_in(3) => (b, a),
            _ => (a, b),
        };
        self.define(ty, format!("{operator} {ty} {a}, {b}"));
    }

    /// Operands whose ranges a compiler can see, with the flags that those ranges make true.
    pub fn bounded(&mut self, ty: Ty) {
        if ty.is_float() || ty.bits() < 8 {
            return self.arithmetic(ty);
        }
        let is_signed = self.random.one_in(3);
        let [(a, a_bits), (b, b_bits)] = [(); 2].map(|()| {
            let near_edges = self.random.pick(&[8, 15, 16, 17, 23, 24, 25, 31, 32, 33]);
            let any = 1 + self.random.below(ty.bits());
            let bits = self.random.pick(&[near_edges, near_edges, any]).min(ty.bits() - 1);
            let (value, narrow) = (self.value(ty), ty.of(Scalar::Int(bits)));
            let instruction = match (self.random.below(3), is_signed) {
                (0, _) => {
                    let (cut, extend) =
                        (self.temporary(format!("trunc {ty} {value} to {narrow}")), ["zext", "sext"]);
                    format!("{} {narrow} {cut} to {ty}", extend[usize::from(is_signed)])
                }
                (_, true) => format!("ashr {ty} {value}, {}", ty.number((ty.bits() - bits).into())),
                (1, false) => format!("lshr {ty} {value}, {}", ty.number((ty.bits() - bits).into())),
                _ => format!("and {ty} {value}, {}", ty.number((1i128 << bits).wrapping_sub(1))),
            };
            (self.define(ty, instruction), bits)
        });
        let exact = if is_signed { "nsw " } else { "nuw nsw " };
        let flags = |bits: u32| if bits < ty.bits() { exact } else { "" };
        let count = self.random.below(ty.bits());
        let instruction = match self.random.below(6) {
            0 => format!("add {}{ty} {a}, {b}", flags(a_bits.max(b_bits) + 1)),
            1 => format!("mul {}{ty} {a}, {b}", flags(a_bits + b_bits)),
            2 => format!("shl {}{ty} {a}, {}", flags(a_bits + count), ty.number(count.into())),
            3 => {
                let high = self.temporary(format!("shl {ty} {b}, {}", ty.number(a_bits.into())));
                format!("or {}{ty} {high}, {a}", if is_signed { "" } else { "disjoint " })
            }
            4 => {
                let product = self.temporary(format!("mul {ty} {a}, {b}"));
                let (operator, other) = (self.random.pick(&["add", "sub"]), self.operand(ty));
                format!("{operator} {ty} {other}, {product}")
            }
            _ => {
                let (odd, operator) = (
                    self.temporary(format!("or {ty} {b}, {}", ty.number(1))),
                    self.random.pick(&["udiv", "sdiv", "urem", "srem"]),
                );
                format!("{operator} {ty} {a}, {odd}")
            }
        };
        self.define(ty, instruction);
    }

    pub fn division(&mut self, ty: Ty) {
        let (a, b, flags) = (self.operand(ty), self.operand(ty), ty.of(Scalar::Int(1)));
        if ty.is_float() {
            let root = self.intrinsic("sqrt", ty, &[&a]);
            let instruction = if self.random.one_in(4) { root } else { format!("fdiv {ty} {a}, {b}") };
            return drop(self.define(ty, instruction));
        }
        if ty.bits() < 3 {
            return self.arithmetic(ty);
        }
        // Neither 0 nor -1 is left as a divisor.
        let next = self.temporary(format!("add {ty} {b}, {}", ty.number(1)));
        let is_risky = self.temporary(format!("icmp ult {ty} {next}, {}", ty.number(2)));
        let b = self.temporary(format!("select {flags} {is_risky}, {ty} {}, {ty} {b}", ty.number(3)));
        let operator = self.random.pick(&["udiv", "sdiv", "urem", "srem"]);
        let b = if self.random.one_in(3) { self.divisor(ty) } else { b };
        self.define(ty, format!("{operator} {ty} {a}, {b}"));
    }

    fn divisor(&mut self, ty: Ty) -> String {
        let (power, noise) =
            (1i128 << self.random.below(ty.bits()), self.random.bits() >> self.random.below(64));
        let number = self.random.pick(&[1, 2, 3, 7, 10, -5, power, power.wrapping_neg(), noise.into()]);
        let is_risky = [0, -1].map(|risky| ty.number(risky)).contains(&ty.number(number));
        ty.number(if is_risky { 3 } else { number })
    }

    pub fn integer_intrinsic(&mut self, ty: Ty) {
        let (a, flags) = (self.value(ty), ty.of(Scalar::Int(1)));
        let call = match self.random.below(7) {
            0 => {
                let name = self.random.pick(&[
                    "ctpop",
                    "bitreverse",
                    if ty.bits().is_multiple_of(16) { "bswap" } else { "ctpop" },
                ]);
                self.intrinsic(name, ty, &[&a])
            }
            1 => {
                let name = format!("llvm.{}.{}", self.random.pick(&["ctlz", "cttz", "abs"]), ty.mangled());
                self.call(ty, &name, &[(&ty, &a), (&I1, "false")])
            }
            2 => {
                let (name, b, c) = (self.random.pick(&["fshl", "fshr"]), self.operand(ty), self.operand(ty));
                self.intrinsic(name, ty, &[&a, &b, &c])
            }
            3 => {
                let (name, b) =
                    (self.random.pick(&["uadd", "sadd", "usub", "ssub", "umul", "smul"]), self.operand(ty));
                let (name, pair) =
                    (format!("llvm.{name}.with.overflow.{}", ty.mangled()), format!("{{ {ty}, {flags} }}"));
                let call = self.call(&pair, &name, &[(&ty, &a), (&ty, &b)]);
                let both = self.temporary(call);
                self.define(flags, format!("extractvalue {pair} {both}, 1"));
                format!("extractvalue {pair} {both}, 0")
            }
            _ => {
                let names = ["smin", "smax", "umin", "umax", "uadd.sat", "sadd.sat", "usub.sat", "ssub.sat"];
                let (name, b) = (self.random.pick(&names), self.operand(ty));
                self.intrinsic(name, ty, &[&a, &b])
            }
        };
        self.define(ty, call);
    }

    pub fn float_intrinsic(&mut self, ty: Ty) {
        let (a, integers) = (self.value(ty), ty.of(Scalar::Int(32)));
        let is_wide = ty.bits() >= 32;
        let instruction = match self.random.below(8) {
            // A narrow `fma` that goes through single precision rounds twice, on the host too.
            0 if is_wide => {
                let (b, c) = (self.operand(ty), self.operand(ty));
                self.intrinsic("fma", ty, &[&a, &b, &c])
            }
            1 => {
                let (name, b) = (self.random.pick(&["minnum", "maxnum"]), self.operand(ty));
                // Either zero may be the lesser, and the sum forgets which.
                let call = self.intrinsic(name, ty, &[&a, &b]);
                format!("fadd {ty} {}, {}", self.temporary(call), ty.splat("0.0"))
            }
            2 => {
                let (name, b) = (self.random.pick(&["minimum", "maximum"]), self.operand(ty));
                self.intrinsic(name, ty, &[&a, &b])
            }
            3 => {
                let b = self.operand(ty);
                let b = self.without_nan(ty, &b);
                self.intrinsic("copysign", ty, &[&a, &b])
            }
            4 => {
                let (flags, classes) =
                    (ty.of(Scalar::Int(1)), self.random.below(256) << 2 | self.random.pick(&[0, 3]));
                let name = format!("llvm.is.fpclass.{}", ty.mangled());
                let call = self.call(flags, &name, &[(&ty, &a), (&I32, &classes.to_string())]);
                return drop(self.define(flags, call));
            }
            5 if is_wide => {
                let power = self.operand(integers);
                let power = self.temporary(format!("ashr {integers} {power}, {}", integers.number(23)));
                let name = format!("llvm.ldexp.{}.{}", ty.mangled(), integers.mangled());
                self.call(ty, &name, &[(&ty, &a), (&integers, &power)])
            }
            _ => {
                let name = self.random.pick(&[
                    "fabs",
                    "fabs",
                    "floor",
                    "ceil",
                    "trunc",
                    "rint",
                    "round",
                    "roundeven",
                ]);
                self.intrinsic(name, ty, &[&a])
            }
        };
        self.define(ty, instruction);
    }

    pub fn cast(&mut self, to: Ty) {
        if self.random.one_in(5) {
            return self.bitcast(to);
        }
        let from = to.of(if self.random.one_in(2) {
            Ty::random(&mut self.random, self.breadth)
        } else {
            self.any_type()
        }
        .scalar);
        // These pairs round twice or need a library, on the host or in llc.
        let is_unsure = |ty: Ty, other: Ty| {
            (ty.scalar == Scalar::BFloat && other.bits() > 16 && other.scalar != Scalar::Float)
                || (ty.is_float() && other.bits() > 64)
        };
        if from.bits() == to.bits() && from.is_float() == to.is_float()
            || is_unsure(to, from)
            || (from.is_float() && to.bits() > 64)
        {
            return self.bitcast(to);
        }
        let (value, grows) = (self.value(from), to.bits() > from.bits());
        let operator = match (from.is_float(), to.is_float()) {
            (false, false) if grows => self.random.pick(&["zext", "sext"]),
            (false, false) => "trunc",
            (false, true) => self.random.pick(&["uitofp", "sitofp"]),
            (true, true) if grows => "fpext",
            (true, true) => "fptrunc",
            (true, false) => return self.float_to_integer(from, &value, to),
        };
        self.define(to, format!("{operator} {from} {value} to {to}"));
    }

    fn float_to_integer(&mut self, from: Ty, value: &str, to: Ty) {
        let operator = self.random.pick(&["fptosi", "fptoui"]);
        if self.random.one_in(3) || to.bits() == 1 {
            let call = self.call(
                to,
                &format!("llvm.{operator}.sat.{}.{}", to.mangled(), from.mangled()),
                &[(&from, value)],
            );
            return drop(self.define(to, call));
        }
        let magnitude = self.intrinsic("fabs", from, &[value]);
        let magnitude = self.temporary(magnitude);
        let power = (to.bits() - u32::from(operator == "fptosi")).min(if from.scalar == Scalar::Half {
            15
        } else {
            64
        });
        let bound = from.splat(format!("0x{:016X}", 2f64.powi(power as i32).to_bits()));
        let fits = self.temporary(format!("fcmp olt {from} {magnitude}, {bound}"));
        let value = if operator == "fptosi" { value } else { &magnitude };
        let safe = self.temporary(format!(
            "select {} {fits}, {from} {value}, {from} {}",
            from.of(Scalar::Int(1)),
            from.splat("1.5")
        ));
        self.define(to, format!("{operator} {from} {safe} to {to}"));
    }

    fn bitcast(&mut self, to: Ty) {
        let total = to.bits() * to.len;
        let shapes = (0..20).map(|_| Ty::random(&mut self.random, self.breadth));
        let from = shapes.into_iter().find(|ty| ty.bits() * ty.len == total && *ty != to).unwrap_or(to);
        let value = self.value(from);
        let value = self.without_nan(from, &value);
        let cast = self.temporary(format!("bitcast {from} {value} to {to}"));
        let cast = self.without_nan(to, &cast);
        self.offer(to, &cast);
    }

    /// A comparison of two values, or a flag that exists already.
    pub fn condition(&mut self, len: u32) -> String {
        let ty = Ty { len, ..self.any_type() };
        let flags = ty.of(Scalar::Int(1));
        if self.random.one_in(5) {
            return self.value(flags);
        }
        let (a, b) = (self.value(ty), self.operand(ty));
        let floats = [
            "oeq", "one", "olt", "ole", "ogt", "oge", "ord", "uno", "ueq", "une", "ult", "ule", "ugt", "uge",
        ];
        let integers = ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"];
        let (operator, predicates) =
            if ty.is_float() { ("fcmp", &floats[..]) } else { ("icmp", &integers[..]) };
        let predicate = self.random.pick(predicates);
        let name = self.define(flags, format!("{operator} {predicate} {ty} {a}, {b}"));
        self.body.values.last_mut().unwrap().is_used = true;
        name
    }

    pub fn select(&mut self, ty: Ty) {
        let len = self.random.pick(&[1, ty.len]);
        let (condition, a, b) = (self.condition(len), self.operand(ty), self.operand(ty));
        let chosen = format!("select {} {condition}, {ty} {a}, {ty} {b}", Ty { len, ..I1 });
        if self.random.one_in(8) {
            let chosen = self.temporary(chosen);
            return drop(self.define(ty, format!("freeze {ty} {chosen}")));
        }
        self.define(ty, chosen);
    }

    pub fn elements(&mut self, ty: Ty) {
        let len = if ty.len > 1 { ty.len } else { self.random.pick(&[2, 3, 4, 8, 16]) };
        let (ty, element) = (Ty { len, ..ty }, ty.element());
        if ty.room() > 64 || ty.bits() > 64 {
            return self.arithmetic(element);
        }
        let vector = self.value(ty);
        match self.random.below(4) {
            0 => {
                let (item, index) = (self.operand(element), self.index(len));
                self.define(ty, format!("insertelement {ty} {vector}, {element} {item}, i32 {index}"))
            }
            1 => {
                let (other, picked) =
                    (self.operand(ty), Ty { len: self.random.pick(&[2, len, len, 4]), ..ty });
                let mask: Vec<_> =
                    (0..picked.len).map(|_| format!("i32 {}", self.random.below(2 * len))).collect();
                let mask = format!("{} <{}>", picked.of(Scalar::Int(32)), mask.join(", "));
                self.define(picked, format!("shufflevector {ty} {vector}, {ty} {other}, {mask}"))
            }
            2 if !ty.is_float() => {
                let name = self.random.pick(&["add", "mul", "and", "or", "xor", "smin", "umax"]);
                let call = self.call(
                    element,
                    &format!("llvm.vector.reduce.{name}.{}", ty.mangled()),
                    &[(&ty, &vector)],
                );
                self.define(element, call)
            }
            _ => {
                let index = self.index(len);
                self.define(element, format!("extractelement {ty} {vector}, i32 {index}"))
            }
        };
    }

    /// Two structs with an array inside, of which a `select` takes one.
    pub fn aggregate(&mut self) {
        let (first, second) = (self.any_type(), self.any_type());
        let ty = format!("{{ {first}, [2 x {second}] }}");
        let fields = [(first, "0"), (second, "1, 0"), (second, "1, 1")];
        let [a, b] = ["poison", "zeroinitializer"].map(|start| {
            fields.iter().fold(start.to_owned(), |whole, &(field, path)| {
                let item = self.operand(field);
                self.temporary(format!("insertvalue {ty} {whole}, {field} {item}, {path}"))
            })
        });
        let condition = self.condition(1);
        let mut chosen = self.temporary(format!("select i1 {condition}, {ty} {a}, {ty} {b}"));
        if self.body.block == "entry"
            && first.stored() == first
            && second.stored() == second
            && self.random.one_in(2)
        {
            let place = self.temporary(format!("alloca {ty}, addrspace(5)"));
            self.line(format!("store {ty} {chosen}, ptr addrspace(5) {place}"));
            chosen = self.temporary(format!("load {ty}, ptr addrspace(5) {place}"));
        }
        for (field, path) in fields {
            self.define(field, format!("extractvalue {ty} {chosen}, {path}"));
        }
    }

    /// Keeps more values alive than there are registers, across some other statements.
    pub fn pressure(&mut self) {
        self.has_pressure = true;
        let is_uniform = self.random.one_in(3);
        let (ty, count) = if is_uniform {
            (Ty::int(64), 60)
        } else {
            self.random.pick(&[(I32, 140), (Ty { len: 4, ..I32 }, 70)])
        };
        self.wants_uniform = is_uniform;
        let mut hash = self.value(ty);
        let mut kept = Vec::new();
        for step in 0..count {
            let product = self.temporary(format!("mul {ty} {hash}, {}", ty.number(0x0100_0193)));
            hash = self.temporary(format!("xor {ty} {product}, {}", ty.number(step * 77 + 1)));
            kept.push(hash.clone());
        }
        self.statements(3);
        for value in kept.iter().rev().skip(1) {
            let product = self.temporary(format!("mul {ty} {hash}, {}", ty.number(33)));
            hash = self.temporary(format!("xor {ty} {product}, {value}"));
        }
        self.wants_uniform = is_uniform;
        self.offer(ty, &hash);
    }
}
