//! A function as machine instructions on virtual registers.
//!
//! A virtual register is a tuple of 32-bit units, and an operand is a run of one register's units.
//! Blocks have two sets of edges. The wave follows the linear ones, so they decide the life of an SGPR.
//! Each lane follows the logical ones, and they decide the life of a VGPR.

use std::ops::{Index, Range};

use enumset::{EnumSet, EnumSetType};
use wavefence_isa::{Modifiers, Opcode, Operand, RegFile, RegRange, SourceModifier, Wait};
use wavefence_machine::{AccessFacts, Relocation};
use wavefence_text::Span;
use wavefence_waitcnt::Marking;

use crate::reason::Reason;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Bank {
    Scalar,
    Vector,
    Accumulator,
}

impl Bank {
    pub fn of(file: RegFile) -> Bank {
        match file {
            RegFile::Vgpr => Bank::Vector,
            RegFile::Agpr => Bank::Accumulator,
            _ => Bank::Scalar,
        }
    }
}

/// 32 bits of a virtual register. The units of one register have consecutive numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Unit(pub u32);

impl Unit {
    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn run(self, len: u8) -> Units {
        Units { first: self, len }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Units {
    pub first: Unit,
    pub len: u8,
}

impl Units {
    pub fn iter(self) -> impl DoubleEndedIterator<Item = Unit> + ExactSizeIterator + Clone {
        (self.first.0..self.first.0 + u32::from(self.len)).map(Unit)
    }

    pub fn at(self, index: usize) -> Unit {
        Unit(self.first.0 + index as u32)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Reg {
    pub units: Units,
    pub bank: Bank,
    /// An SGPR, VGPR, AGPR or VCC that it must get. Such a register lives only across a few copies.
    pub fixed: Option<RegRange>,
    /// It holds a bit for each lane, and so may get VCC.
    pub is_mask: bool,
    /// It is read before it is first written, and carries a value from no earlier than this block.
    pub live_since: Option<Label>,
    pub life: Life,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Life {
    Usual,
    /// It carries a spilled value to or from one instruction, and cannot be spilled itself.
    Brief,
    /// It keeps its place in all lanes, from the function's start to its end.
    Whole,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    /// Read and written.
    Update,
}

/// How a register is written in the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    Whole,
    /// `v1.l`
    Low,
    /// `v1.h`
    High,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arg {
    Reg {
        units: Units,
        access: Access,
        view: View,
        modifiers: EnumSet<SourceModifier>,
    },
    /// Anything that needs no allocation. `Operand::Label` holds a [`Label`], and `Operand::Text` an index
    /// into [`Code::symbols`].
    Plain(Operand),
}

impl Arg {
    pub const OFF: Arg = Arg::Plain(Operand::Off);

    pub fn read(units: Units) -> Arg {
        Arg::Reg { units, access: Access::Read, view: View::Whole, modifiers: EnumSet::empty() }
    }

    pub fn write(units: Units) -> Arg {
        Arg::Reg { units, access: Access::Write, view: View::Whole, modifiers: EnumSet::empty() }
    }

    pub fn update(units: Units) -> Arg {
        Arg::Reg { units, access: Access::Update, view: View::Whole, modifiers: EnumSet::empty() }
    }

    pub fn integer(value: impl Into<i64>) -> Arg {
        Arg::Plain(Operand::integer(value.into()))
    }

    /// A register that is never allocated, such as EXEC, M0 or the stack pointer.
    pub fn physical(range: RegRange) -> Arg {
        Arg::Plain(Operand::register(range))
    }

    pub fn label(label: Label) -> Arg {
        Arg::Plain(Operand::Label(label.0))
    }

    pub fn units(&self) -> Option<Units> {
        if let Arg::Reg { units, .. } = *self { Some(units) } else { None }
    }

    pub fn reads(&self) -> Option<Units> {
        if let Arg::Reg { units, access: Access::Read | Access::Update, .. } = *self {
            Some(units)
        } else {
            None
        }
    }

    pub fn writes(&self) -> Option<Units> {
        if let Arg::Reg { units, access: Access::Write | Access::Update, .. } = *self {
            Some(units)
        } else {
            None
        }
    }
}

/// Calls `visit` for each unit that some arguments read.
pub fn each_read(args: &[Arg], mut visit: impl FnMut(Unit)) {
    for arg in args {
        if let Some(units) = arg.reads() {
            for unit in units.iter() {
                visit(unit);
            }
        }
    }
}

pub fn each_written(args: &[Arg], mut visit: impl FnMut(Unit)) {
    for arg in args {
        if let Some(units) = arg.writes() {
            for unit in units.iter() {
                visit(unit);
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Machine(Opcode),
    /// One unit from a unit or an integer. From a vector register to a scalar one it takes the first lane.
    Copy,
    /// Gives its registers a value with no code: what they hold on entry, or anything at all.
    ImplicitDef,
    /// An index into [`Code::requests`].
    Request(u32),
    /// Inline assembly: an index into [`Code::snippets`].
    Inline(u32),
    /// A line that holds only a comment: an index into [`Code::texts`].
    Comment(u32),
    /// The program counter plus the two halves of a distance, as instructions that nothing may come between.
    /// With `extends`, the counter's sign must be extended first.
    Address {
        extends: bool,
    },
}

#[derive(Debug, EnumSetType)]
#[enumset(repr = "u8")]
pub enum InstFlag {
    /// It stays even if nothing reads its results.
    SideEffects,
    /// Its results share no register with its sources.
    EarlyClobber,
    /// It destroys all registers that a callee need not save.
    Call,
    ReadsScc,
    WritesScc,
}

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub op: Op,
    pub span: Span,
    pub flags: EnumSet<InstFlag>,
    /// How many of its arguments are operands in the text. The others are implicit.
    pub shown: u8,
    pub first_arg: u32,
    pub arg_count: u16,
    /// An index into [`Code::extras`].
    pub extra: u32,
}

impl Inst {
    pub fn args(&self) -> Range<usize> {
        self.first_arg as usize..self.first_arg as usize + usize::from(self.arg_count)
    }
}

/// What most instructions lack.
#[derive(Clone, Debug, Default)]
pub struct Extra {
    pub modifiers: Modifiers,
    /// So many arguments after the first are the entries of one list of addresses.
    pub addresses: u8,
    pub facts: Option<AccessFacts>,
    pub reasons: Vec<Reason>,
}

/// A wait that no register explains. Counters on which nothing is pending are dropped from it.
#[derive(Clone, Debug)]
pub struct Request {
    pub wait: Wait,
    /// It also covers loads that write LDS.
    pub lds_dma: bool,
    pub marking: Option<Marking>,
    pub reason: Reason,
    /// What llc 22 does in its place, where that is wrong.
    pub erratum: Option<&'static str>,
}

impl Request {
    pub fn text(&self) -> String {
        request_text(self.wait, self.lds_dma, self.marking)
    }
}

/// The counters of a request, as in `vmcnt(0) lgkmcnt(0)`.
pub fn request_text(wait: Wait, lds_dma: bool, marking: Option<Marking>) -> String {
    let counts = wait.iter().map(|(counter, count)| format!("{}({count})", counter.name()));
    let copies = lds_dma.then(|| "loads-to-LDS".to_owned());
    let marking = marking.map(|marking| match marking {
        Marking::Mark { .. } => "asyncmark".to_owned(),
        Marking::Wait { left, .. } => format!("wait_asyncmark({left})"),
    });
    counts.chain(copies).chain(marking).collect::<Vec<_>>().join(" ")
}

/// A literal that the linker fills in.
#[derive(Clone, Debug)]
pub struct Symbol {
    pub name: String,
    pub relocation: Relocation,
    pub addend: i64,
}

/// A part of the text of inline assembly.
#[derive(Clone, Debug)]
pub enum Piece {
    Text(String),
    /// The register that the argument with this index gets.
    Arg(usize),
    /// A number that no other inline assembly has.
    Unique,
}

/// The name of a block, which may not be placed yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub u32);

#[derive(Clone, Debug)]
pub struct Block {
    pub label: Label,
    pub insts: Range<u32>,
    /// How many loops hold it.
    pub depth: u32,
    /// The IR block that starts here.
    pub source: Option<wavefence_ir::BlockId>,
}

#[derive(Debug, EnumSetType)]
pub enum Path {
    Linear,
    Logical,
}

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub from: Label,
    pub to: Label,
    pub paths: EnumSet<Path>,
}

#[derive(Default)]
pub struct Code {
    /// In layout order. A block that does not end in a branch runs into the next.
    pub blocks: Vec<Block>,
    pub edges: Vec<Edge>,
    pub label_count: u32,
    pub insts: Vec<Inst>,
    pub args: Vec<Arg>,
    pub regs: Vec<Reg>,
    /// For each unit, its register's index in `regs`.
    pub owners: Vec<u32>,
    /// For each unit, its register's bank. Most passes ask for nothing else.
    pub banks: Vec<Bank>,
    /// The first is empty.
    pub extras: Vec<Extra>,
    pub requests: Vec<Request>,
    pub symbols: Vec<Symbol>,
    pub texts: Vec<String>,
    /// gfx908 moves an AGPR to another through this VGPR, if the allocator leaves such a copy.
    pub transit_vgpr: Option<Units>,
    pub snippets: Vec<Vec<Piece>>,
}

impl Code {
    pub fn new_reg(&mut self, bank: Bank, len: usize) -> Units {
        let units = Unit(self.owners.len() as u32).run(len as u8);
        for _ in 0..len {
            self.owners.push(self.regs.len() as u32);
            self.banks.push(bank);
        }
        self.regs.push(Reg { units, bank, fixed: None, is_mask: false, live_since: None, life: Life::Usual });
        units
    }

    pub fn bank(&self, unit: Unit) -> Bank {
        self.banks[unit.index()]
    }

    pub fn reg_mut(&mut self, unit: Unit) -> &mut Reg {
        &mut self.regs[self.owners[unit.index()] as usize]
    }

    pub fn args(&self, inst: &Inst) -> &[Arg] {
        &self.args[inst.args()]
    }

    pub fn request(&self, inst: &Inst) -> Option<&Request> {
        if let Op::Request(index) = inst.op { Some(&self.requests[index as usize]) } else { None }
    }

    pub fn insts_of(&self, block: &Block) -> &[Inst] {
        &self.insts[block.insts.start as usize..block.insts.end as usize]
    }

    /// For each label, the index of its block.
    pub fn block_indices(&self) -> Vec<u32> {
        let mut indices = vec![u32::MAX; self.label_count as usize];
        for (index, block) in self.blocks.iter().enumerate() {
            indices[block.label.0 as usize] = index as u32;
        }
        indices
    }
}

/// The register that a unit is part of.
impl Index<Unit> for Code {
    type Output = Reg;

    fn index(&self, unit: Unit) -> &Reg {
        &self.regs[self.owners[unit.index()] as usize]
    }
}
