//! Instructions on virtual registers, as text: `v#3` is one register, and `v#4[0:1]` two words of a tuple.
//!
//! What is no instruction yet has a word of its own: `copy`, `given`, `request`, `address` and `inline`.

use wavefence_isa::{
    Half, Modifiers, Opcode, Operand, RegFile, RegList, RegRange, SourceModifier, Suffix, Target, select,
};

use crate::code::{Arg, Bank, Code, Inst, Op, Piece, Units, View};

pub struct Speller<'a> {
    code: &'a Code,
    target: &'a Target,
    block_indices: Vec<u32>,
    /// For each register, its number. They count from 1 in each bank, in the order of the text.
    numbers: Vec<u32>,
    counts: [u32; 3],
}

impl<'a> Speller<'a> {
    pub fn new(code: &'a Code, target: &'a Target) -> Speller<'a> {
        Speller {
            code,
            target,
            block_indices: code.block_indices(),
            numbers: vec![0; code.regs.len()],
            counts: [0; 3],
        }
    }

    pub fn line(&mut self, inst: &Inst, modifiers: &Modifiers) -> String {
        let (code, args) = (self.code, self.code.args(inst));
        let text = match inst.op {
            Op::Machine(opcode) => self.machine(opcode, inst, modifiers),
            Op::Copy => format!("copy {}", self.list(args)),
            Op::ImplicitDef => format!("given {}", self.list(args)),
            Op::Address { .. } => format!("address {}", self.list(args)),
            Op::Comment(text) => format!("; {}", code.texts[text as usize]),
            Op::Request(request) => format!("request {}", code.requests[request as usize].text()),
            Op::Inline(snippet) => {
                let piece = |piece: &Piece| match piece {
                    Piece::Text(text) => text.clone(),
                    Piece::Arg(index) => self.arg(&args[*index]),
                    Piece::Unique => "${:uid}".into(),
                };
                format!("inline {:?}", code.snippets[snippet as usize].iter().map(piece).collect::<String>())
            }
        };
        format!("\t{}", text.trim_end())
    }

    fn machine(&mut self, opcode: Opcode, inst: &Inst, modifiers: &Modifiers) -> String {
        let args = &self.code.args(inst)[..inst.shown.into()];
        let mut operands: Vec<_> = args.iter().map(|arg| self.stand_in(arg)).collect();
        let is_named =
            |arg: &Arg| matches!(arg, Arg::Reg { .. } | Arg::Plain(Operand::Label(_) | Operand::Text(_)));
        let mut names: Vec<_> = args.iter().map(|arg| is_named(arg).then(|| self.arg(arg))).collect();
        if let count @ 1.. = usize::from(self.code.extras[inst.extra as usize].addresses) {
            let entries: Vec<_> =
                args[1..=count].iter().filter_map(|arg| Some(self.place(arg.units()?))).collect();
            operands.splice(1..=count, [RegList::new(&entries).map_or(Operand::Off, Operand::List)]);
            names.splice(1..=count, [Some(format!("[{}]", self.list(&args[1..=count])))]);
        }
        // The form only says how to write the operands. That which is encoded depends on the registers.
        let form = select(opcode, Suffix::None, &operands, modifiers, self.target).ok().or_else(|| {
            opcode.on(self.target)?.forms(self.target).find(|form| form.slots().len() == operands.len())
        });
        let Some(form) = form else { return format!("{opcode} {}", self.list(args)) };
        for (index, operand) in operands.iter_mut().enumerate().filter(|(index, _)| names[*index].is_some()) {
            *operand = Operand::Text(index as u32);
        }
        let mut text = String::new();
        form.write(&mut text, &operands, modifiers, self.target, |text, operand| {
            if let Operand::Text(index) = operand {
                text.push_str(names[index as usize].as_deref().unwrap_or_default());
            }
        });
        if matches!(form.suffix().text(), "_e32" | "_e64") {
            let end = form.opcode().name().len();
            text.replace_range(end..end + form.suffix().text().len(), "");
        }
        text
    }

    /// Registers that these units could get.
    fn place(&self, units: Units) -> RegRange {
        let reg = &self.code[units.first];
        match (reg.fixed, reg.bank) {
            (Some(fixed), _) => {
                RegRange::new(fixed.file, fixed.first + (units.first.0 - reg.units.first.0) as u16, units.len)
            }
            (None, Bank::Scalar) => RegRange::new(RegFile::Sgpr, 0, units.len),
            (None, Bank::Vector) => RegRange::new(RegFile::Vgpr, 0, units.len),
            (None, Bank::Accumulator) => RegRange::new(RegFile::Agpr, 0, units.len),
        }
    }

    fn stand_in(&self, arg: &Arg) -> Operand {
        match *arg {
            Arg::Reg { units, view, modifiers, .. } => {
                let half =
                    (view != View::Whole).then_some(if view == View::Low { Half::Low } else { Half::High });
                Operand::Register { range: self.place(units), half, modifiers }
            }
            Arg::Plain(operand) => operand,
        }
    }

    fn list(&mut self, args: &[Arg]) -> String {
        args.iter().map(|arg| self.arg(arg)).collect::<Vec<_>>().join(", ")
    }

    fn arg(&mut self, arg: &Arg) -> String {
        match *arg {
            Arg::Reg { units, view, modifiers, .. } => {
                let mut text = self.register(units) + ["", ".l", ".h"][view as usize];
                for (modifier, open, close) in [
                    (SourceModifier::Abs, "|", "|"),
                    (SourceModifier::Neg, "-", ""),
                    (SourceModifier::Sext, "sext(", ")"),
                ] {
                    if modifiers.contains(modifier) {
                        text = format!("{open}{text}{close}");
                    }
                }
                text
            }
            Arg::Plain(Operand::Label(label)) => format!("bb{}", self.block_indices[label as usize]),
            Arg::Plain(Operand::Text(index)) => {
                let (symbol, mut text) = (&self.code.symbols[index as usize], String::new());
                wavefence_machine::write_name(&mut text, &symbol.name);
                text.push_str(symbol.relocation.suffix());
                if symbol.addend == 0 { text } else { format!("{text}{:+}", symbol.addend) }
            }
            Arg::Plain(Operand::Integer { value: value @ -16..=64, .. }) => value.to_string(),
            Arg::Plain(Operand::Integer { value, .. }) => format!("{:#x}", value as u32),
            Arg::Plain(Operand::Special { source, .. }) => source.name().into(),
            Arg::Plain(Operand::Register { range, .. }) => range.to_string(),
            Arg::Plain(_) => "off".into(),
        }
    }

    /// One that must get certain registers has their name.
    fn register(&mut self, units: Units) -> String {
        let (reg, place) = (&self.code[units.first], self.place(units));
        if reg.fixed.is_some() {
            return place.to_string();
        }
        let number = &mut self.numbers[self.code.owners[units.first.index()] as usize];
        if *number == 0 {
            self.counts[reg.bank as usize] += 1;
            *number = self.counts[reg.bank as usize];
        }
        let (name, first) = (place.file.name(), units.first.0 - reg.units.first.0);
        match (reg.units.len, units.len) {
            (1, _) => format!("{name}#{number}"),
            (_, 1) => format!("{name}#{number}[{first}]"),
            (_, len) => format!("{name}#{number}[{first}:{}]", first + u32::from(len) - 1),
        }
    }
}
