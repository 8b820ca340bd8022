//! Inline assembly: its constraints and its template. The text is read once its registers are known.

use smallvec::SmallVec;
use wavefence_ir::{Call, InlineAsm, InstId, Module, Type, TypeId, Value};
use wavefence_isa::{Feature, Operand, RegFile, RegRange};

use super::Selector;
use crate::build::{Word, Words, alignment, alu, op};
use crate::code::{Access, Arg, Bank, InstFlag, Op, Piece, Units, View};
use crate::flow::Lanes;
use crate::refusal::{Refusal, Result};

/// The most registers in a tuple.
const LONGEST: usize = 32;

/// Where a constraint puts its operand.
#[derive(Clone, Copy, PartialEq)]
enum Home {
    Any(Bank),
    Fixed(RegRange),
    /// In the register of the output with this number.
    Tied(usize),
    Immediate,
}

/// What `$0` and its kin stand for.
#[derive(Clone)]
enum Filling {
    Number(i64),
    Piece(Piece),
}

/// `v1`, `s[4:7]` or `vcc`.
fn register_named(name: &str) -> Option<RegRange> {
    let numbered = || {
        let files = [("v", RegFile::Vgpr), ("s", RegFile::Sgpr), ("a", RegFile::Agpr)];
        let (file, numbers) =
            files.into_iter().find_map(|(letter, file)| Some((file, name.strip_prefix(letter)?)))?;
        let numbers = numbers.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(numbers);
        let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
        let (first, last): (u8, u8) = (first.parse().ok()?, last.parse().ok()?);
        let len = last.checked_sub(first).filter(|&more| usize::from(more) < LONGEST)? + 1;
        Some(RegRange::new(file, first.into(), len))
    };
    Operand::named(name)
        .and_then(|operand| operand.as_register())
        .or((name == "scc").then_some(RegRange::SCC))
        .or_else(numbered)
}

/// Of several letters, a register wins over an immediate that the operand is not.
fn home(code: &str, is_constant: bool) -> Result<Home> {
    let known = match code.trim_start_matches('$').strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
        Some(name) => register_named(&name.to_ascii_lowercase()).map(Home::Fixed),
        None if code == "^VA" => Some(Home::Any(Bank::Vector)),
        None if code.starts_with("^D")
            || (is_constant && code.contains(['i', 'n', 'I', 'J', 'A', 'B', 'C'])) =>
        {
            Some(Home::Immediate)
        }
        None => code.parse().ok().map(Home::Tied).or_else(|| {
            code.chars().take_while(char::is_ascii_alphabetic).find_map(|letter| match letter {
                'v' => Some(Home::Any(Bank::Vector)),
                's' | 'r' => Some(Home::Any(Bank::Scalar)),
                'a' => Some(Home::Any(Bank::Accumulator)),
                _ => None,
            })
        }),
    };
    known.ok_or_else(|| Refusal::unsupported(format!("the constraint `{code}` on this operand")))
}

fn is_allocated(range: RegRange) -> bool {
    matches!(range.file, RegFile::Sgpr | RegFile::Vgpr | RegFile::Agpr | RegFile::Vcc)
}

fn outputs(asm: &InlineAsm) -> impl Iterator<Item = &str> {
    asm.constraints.split(',').filter_map(|constraint| constraint.strip_prefix('='))
}

/// Results in SGPRs are the same in all lanes, unless they are lane masks.
pub fn lanes(module: &Module, asm: &InlineAsm, ty: TypeId) -> Lanes {
    let is_scalar = |code: &str| match home(code.trim_start_matches('&'), false) {
        Ok(Home::Fixed(range)) => !range.file.is_vector(),
        home => home.ok() == Some(Home::Any(Bank::Scalar)),
    };
    let has_mask = ty == TypeId::I1
        || matches!(&module[ty], Type::Struct { fields, .. } if fields.contains(&TypeId::I1));
    if outputs(asm).all(is_scalar) && !has_mask { Lanes::Same } else { Lanes::Differ }
}

fn pieces(mut template: &str, fillings: &[Filling]) -> Result<Vec<Piece>> {
    let mut pieces = Vec::new();
    while let Some((before, rest)) = template.split_once('$') {
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        let braced = rest.strip_prefix('{').and_then(|rest| rest.split_once('}'));
        let (name, after) =
            braced.unwrap_or_else(|| rest.split_at(digits.max(usize::from(rest.starts_with('$')))));
        let (number, modifier) = name.split_once(':').unwrap_or((name, ""));
        let piece =
            match (number, modifier, number.parse().ok().and_then(|number: usize| fillings.get(number))) {
                ("$", "", _) => Piece::Text("$".into()),
                ("", "comment", _) => Piece::Text(";".into()),
                ("", "private", _) => Piece::Text(".L".into()),
                ("", "uid", _) => Piece::Unique,
                (_, "" | "r", Some(Filling::Piece(piece))) => piece.clone(),
                (_, "n", Some(Filling::Number(value))) => Piece::Text(value.wrapping_neg().to_string()),
                (_, "c", Some(Filling::Number(value)))
                | (_, "" | "r", Some(Filling::Number(value @ -16..=64))) => Piece::Text(value.to_string()),
                (_, "" | "r", Some(Filling::Number(value))) => Piece::Text(format!("{value:#x}")),
                _ => {
                    return Err(Refusal::invalid(format!(
                        "`${name}` names no operand of this inline assembly"
                    )));
                }
            };
        pieces.extend([Piece::Text(before.into()), piece]);
        template = after;
    }
    pieces.push(Piece::Text(template.into()));
    Ok(pieces)
}

impl Selector<'_, '_> {
    pub(super) fn inline_assembly(&mut self, id: InstId, call: &Call, asm: &InlineAsm) -> Result<Words> {
        let (ty, mut arguments) = (self.function[id].ty, self.module[call.arguments].iter());
        let mut types = match self.members(ty) {
            Some(members) => members.into_iter().map(|member| member.0).collect(),
            None => Vec::from_iter((ty != TypeId::VOID).then_some(ty)),
        }
        .into_iter();
        let mismatch = || Refusal::invalid("the constraints do not match the arguments and the result");
        let (mut args, mut fillings) = (SmallVec::<[Arg; 8]>::new(), Vec::new());
        let mut results = SmallVec::<[(TypeId, Arg); 2]>::new();
        // What must be apart from every input, and the inputs that go to a register of their own.
        let (mut early, mut copies) = (SmallVec::<[Arg; 4]>::new(), SmallVec::<[(Units, Words); 4]>::new());
        let mut condition = None;
        for constraint in
            asm.constraints.split(',').map(str::trim).filter(|constraint| !constraint.is_empty())
        {
            if let Some(clobber) = constraint.strip_prefix('~') {
                if let Some(range) =
                    register_named(clobber.trim_matches(['{', '}'])).filter(|&it| is_allocated(it))
                    && (range.file != RegFile::Agpr || self.b.has(Feature::MaiInsts))
                {
                    self.check_in_file(range)?;
                    self.clobber(range, &mut args, &mut early);
                }
                continue;
            }
            let arg = if let Some(code) = constraint.strip_prefix('=') {
                let ty = types.next().ok_or_else(mismatch)?;
                let mut arg =
                    self.operand_register(home(code.trim_start_matches('&'), false)?, ty, Access::Write)?;
                if let (Arg::Reg { units, access, .. }, true) = (&mut arg, code.starts_with('&')) {
                    early.push(Arg::write(*units));
                    *access = Access::Update;
                }
                results.push((ty, arg));
                arg
            } else {
                let value = *arguments.next().ok_or_else(mismatch)?;
                let number = self.immediate(value);
                match home(constraint.trim_start_matches('%'), number.is_some())? {
                    Home::Immediate => {
                        fillings.push(Filling::Number(number.ok_or_else(mismatch)?));
                        continue;
                    }
                    Home::Tied(output) => {
                        let Some(&Filling::Piece(Piece::Arg(index))) =
                            fillings.get(output).filter(|_| output < results.len())
                        else {
                            return Err(mismatch());
                        };
                        let Arg::Reg { units, access, .. } = &mut args[index] else { return Err(mismatch()) };
                        *access = Access::Update;
                        early.retain(|arg| arg.units() != Some(*units));
                        copies.push((*units, self.operand_words(value, *units)));
                        fillings.push(fillings[output].clone());
                        continue;
                    }
                    Home::Fixed(RegRange::SCC) => {
                        condition = Some(self.whole_words(value, false, 1));
                        Arg::physical(RegRange::SCC)
                    }
                    Home::Fixed(RegRange::M0) => {
                        let word = self.word(value);
                        self.b.set_m0(word);
                        Arg::physical(RegRange::M0)
                    }
                    home => {
                        let arg = self.operand_register(home, value.ty, Access::Read)?;
                        let units = arg
                            .units()
                            .ok_or_else(|| Refusal::unsupported(format!("an input in `{constraint}`")))?;
                        copies.push((units, self.operand_words(value, units)));
                        arg
                    }
                }
            };
            fillings.push(Filling::Piece(Piece::Arg(args.len())));
            args.push(arg);
        }
        if types.next().is_some() || arguments.next().is_some() {
            return Err(mismatch());
        }

        if self.has_clash(&args) {
            return Err(Refusal::invalid("two operands of this inline assembly are in the same register"));
        }
        self.protect_scalar_reads();
        copies.iter().for_each(|(units, words)| self.b.copy_all(*units, words));
        for arg in early {
            self.b.push(Op::ImplicitDef, &[arg], InstFlag::SideEffects);
        }
        if let Some(condition) = condition {
            let condition = self.b.scalar_words(&condition);
            alu!(self.b, op!(s_cmp_lg_u32), condition, 0);
            self.b.mark_last(InstFlag::SideEffects);
        }
        self.b
            .push(
                Op::Inline(self.b.code.snippets.len() as u32),
                &args,
                InstFlag::SideEffects | InstFlag::WritesScc,
            )
            .shown = 0;
        self.b.code.snippets.push(pieces(&asm.template, &fillings)?);
        self.b.forget_m0();
        self.b.forget_copies();
        if results.len() > 1 && results.iter().any(|result| result.1 == Arg::physical(RegRange::SCC)) {
            return Err(Refusal::unsupported("`={scc}` beside other outputs"));
        }
        Ok(results.into_iter().flat_map(|(ty, arg)| self.inline_result(ty, arg)).collect())
    }

    /// An integer is sign-extended, and a float is its bits.
    fn immediate(&mut self, value: Value) -> Option<i64> {
        let words = self.words(value);
        let bits = Word::all_known(&words).and_then(|bits| u64::try_from(bits).ok()).map(|bits| bits as i64);
        if value.ty == TypeId::I1 { bits.map(|bits| bits & 1) } else { self.module.signed(value).or(bits) }
    }

    /// Each register of a clobber is an operand that is written before the inputs are read.
    fn clobber(&mut self, range: RegRange, args: &mut SmallVec<[Arg; 8]>, early: &mut SmallVec<[Arg; 4]>) {
        for one in (range.first..range.end()).map(|number| RegRange::new(range.file, number, 1)) {
            let mut is_named = false;
            for arg in args.iter_mut().filter(|arg| self.is_fixed_in(arg, one)) {
                is_named = true;
                if let Arg::Reg { access: access @ Access::Read, .. } = arg {
                    *access = Access::Update;
                }
            }
            if !is_named {
                let units = self.named_operand(one);
                early.push(Arg::write(units));
                args.push(Arg::update(units));
            }
        }
    }

    fn is_fixed_in(&self, arg: &Arg, range: RegRange) -> bool {
        arg.units()
            .and_then(|units| self.b.code[units.first].fixed)
            .is_some_and(|fixed| fixed.overlaps(range))
    }

    /// Whether two operands that are both read, or both written, name one register.
    fn has_clash(&self, args: &[Arg]) -> bool {
        args.iter().enumerate().any(|(index, arg)| {
            let Some(range) = arg.units().and_then(|units| self.b.code[units.first].fixed) else {
                return false;
            };
            let clashes =
                |other: &Arg| arg.reads().and(other.reads()).or(arg.writes().and(other.writes())).is_some();
            args[..index].iter().any(|other| self.is_fixed_in(other, range) && clashes(other))
        })
    }

    fn check_in_file(&self, range: RegRange) -> Result<()> {
        let count = if range.file == RegFile::Sgpr { self.frame.limits.sgprs } else { 256 };
        if range.file != RegFile::Vcc && range.end() > count {
            return Err(Refusal::invalid(format!("`{range}` is past the limit of {count} registers")));
        }
        Ok(())
    }

    fn named_operand(&mut self, range: RegRange) -> Units {
        let reserved = self.frame.reserved_sgprs(self.b) & !(3 << crate::abi::RETURN_ADDRESS.first);
        if range.file == RegFile::Sgpr && reserved >> range.first & ((1 << range.len) - 1) != 0 {
            self.b.warn("this inline assembly names an SGPR that is kept for the stack");
        }
        self.b.fixed_reg(range)
    }

    /// A new register for an operand. In SGPRs, an `i1` is a lane mask.
    fn operand_register(&mut self, home: Home, ty: TypeId, access: Access) -> Result<Arg> {
        let bank = match home {
            Home::Fixed(range) if !is_allocated(range) => return Ok(Arg::physical(range)),
            Home::Fixed(range) => Bank::of(range.file),
            Home::Any(bank) => bank,
            _ => return Err(Refusal::invalid("an output of inline assembly must be a register")),
        };
        let (bits, is_mask) = (self.module.types.bits(ty) as usize, ty == TypeId::I1 && bank == Bank::Scalar);
        let len = if is_mask { self.b.mask_len().into() } else { bits.div_ceil(32) };
        if self.members(ty).is_some() || !(1..=LONGEST).contains(&len) {
            return Err(Refusal::invalid(format!("no register holds a `{}`", self.module.types.display(ty))));
        }
        if bank == Bank::Accumulator && !self.b.has(Feature::MaiInsts) {
            return Err(Refusal::not_on_target("AGPRs"));
        }
        if let Home::Fixed(range) = home {
            self.check_in_file(RegRange { len: len as u8, ..range })?;
        }
        let step = alignment(&self.b.target, bank, len);
        let units = match home {
            Home::Fixed(range) if !usize::from(range.first).is_multiple_of(step) => {
                return Err(Refusal::invalid(format!(
                    "a tuple of {len} registers must start at a multiple of {step}, and `{range}` does not"
                )));
            }
            // A single register stands for the tuple that starts there.
            Home::Fixed(range)
                if usize::from(range.len) == len
                    || if range.file == RegFile::Vcc { len == 1 } else { range.len == 1 } =>
            {
                self.named_operand(RegRange { len: len as u8, ..range })
            }
            Home::Fixed(_) => {
                return Err(Refusal::invalid(format!(
                    "this register does not have the {bits} bits of its operand"
                )));
            }
            _ => self.b.new_reg(bank, len),
        };
        let is_half = bits == 16 && home == Home::Any(Bank::Vector) && self.b.has(Feature::RealTrue16);
        Ok(Arg::Reg {
            units,
            access,
            view: if is_half { View::Low } else { View::Whole },
            modifiers: Default::default(),
        })
    }

    fn operand_words(&mut self, value: Value, units: Units) -> Words {
        let (words, bank) = (self.words(value), self.b.code.bank(units.first));
        let mut words = match value.ty == TypeId::I1 && bank == Bank::Scalar {
            true => self.b.active_lanes(words[0].as_bool()).words(),
            false => self.bits_of(value.ty, &words),
        };
        if bank == Bank::Scalar && !self.b.is_scalar(&words) && !self.is_uniform(value) {
            self.b.warn("this operand differs from lane to lane, and its SGPR gets the value of the first");
        }
        words.resize(units.len.into(), Word::Undef);
        words
    }

    fn inline_result(&mut self, ty: TypeId, arg: Arg) -> Words {
        let (mut words, bank) = match arg {
            Arg::Reg { units, .. } => (units.words(), self.b.code.bank(units.first)),
            _ if arg == Arg::physical(RegRange::SCC) => {
                (alu!(self.b, op!(s_cselect_b32), 1, 0), Bank::Scalar)
            }
            Arg::Plain(operand) => (
                operand.as_register().map(|range| self.b.read_physical(range)).unwrap_or_default(),
                Bank::Scalar,
            ),
        };
        if ty == TypeId::I1 && bank == Bank::Scalar && arg != Arg::physical(RegRange::SCC) {
            let mask = self.b.new_mask();
            self.b.copy_all(mask, &words);
            return mask.first.run(1).words();
        }
        words.resize((self.module.types.bits(ty) as usize).div_ceil(32), Word::ZERO);
        // A register that is named lives no longer than it must.
        if arg.units().is_some() {
            words = self.b.copied(&words, bank).words();
        }
        if self.members(ty).is_some() { self.undefined(ty) } else { self.of_bits(ty, &words) }
    }
}
