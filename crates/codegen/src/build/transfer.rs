//! One load, store or atomic instruction.

use smallvec::SmallVec;
use wavefence_isa::{Feature, Modifier, Modifiers, Opcode};

use super::addressing::Addressing;
use super::{Builder, MemoryAddress, MemoryUnit, Word, Words, op};
use crate::code::{Arg, Bank, InstFlag, Op};
use crate::memory_model::{AccessKind, Semantics};

/// The opcodes of one transfer, in the order of [`MemoryUnit`].
macro_rules! on_each_unit {
    ($stem:literal, $shared:ident) => {
        const {
            [
                Opcode::known(concat!("flat_", $stem)),
                Opcode::known(concat!("global_", $stem)),
                Opcode::known(concat!("scratch_", $stem)),
                Opcode::known(concat!("buffer_", $stem)),
                Opcode::known(stringify!($shared)),
            ]
        }
    };
}

pub fn loads(bytes: u32, signed: bool) -> [Opcode; 5] {
    match (bytes, signed) {
        (1, false) => on_each_unit!("load_ubyte", ds_read_u8),
        (1, true) => on_each_unit!("load_sbyte", ds_read_i8),
        (2, false) => on_each_unit!("load_ushort", ds_read_u16),
        (2, true) => on_each_unit!("load_sshort", ds_read_i16),
        (4, _) => on_each_unit!("load_dword", ds_read_b32),
        (8, _) => on_each_unit!("load_dwordx2", ds_read_b64),
        (12, _) => on_each_unit!("load_dwordx3", ds_read_b96),
        _ => on_each_unit!("load_dwordx4", ds_read_b128),
    }
}

pub fn stores(bytes: u32) -> [Opcode; 5] {
    match bytes {
        1 => on_each_unit!("store_byte", ds_write_b8),
        2 => on_each_unit!("store_short", ds_write_b16),
        4 => on_each_unit!("store_dword", ds_write_b32),
        8 => on_each_unit!("store_dwordx2", ds_write_b64),
        12 => on_each_unit!("store_dwordx3", ds_write_b96),
        _ => on_each_unit!("store_dwordx4", ds_write_b128),
    }
}

impl Builder<'_> {
    /// Loads 1, 2, 4, 8, 12 or 16 bytes from `offset` past a place. Fewer than 4 are extended.
    pub fn load(
        &mut self,
        place: &MemoryAddress,
        offset: i64,
        bytes: u32,
        signed: bool,
        semantics: &Semantics,
    ) -> Words {
        let opcode = loads(bytes, signed)[self.unit_of(place) as usize];
        let addressing = self.addressing_of(bytes, place, offset);
        let words = self.load_at(opcode, addressing, bytes.div_ceil(4) as usize, semantics);
        self.as_extended(words[0], bytes, signed);
        words
    }

    /// A load of `len` words with any opcode of the place's unit.
    pub fn load_with(
        &mut self,
        opcode: Opcode,
        place: &MemoryAddress,
        offset: i64,
        len: usize,
        more: Modifiers,
        semantics: &Semantics,
    ) -> Words {
        let Addressing { args, modifiers } = self.addressing(place, offset);
        self.load_at(opcode, Addressing { args, modifiers: united(modifiers, more) }, len, semantics)
    }

    fn load_at(&mut self, opcode: Opcode, mut at: Addressing, len: usize, semantics: &Semantics) -> Words {
        let result = self.new_reg(Bank::Vector, len);
        at.args.insert(0, Arg::write(result));
        self.access(opcode, &at.args, at.modifiers, AccessKind::Load, semantics);
        result.words()
    }

    /// Stores 1, 2, 4, 8, 12 or 16 bytes at `offset` past a place.
    pub fn store(
        &mut self,
        place: &MemoryAddress,
        offset: i64,
        bytes: u32,
        data: &[Word],
        semantics: &Semantics,
    ) {
        let (unit, data) = (self.unit_of(place), self.vector(data));
        let addressing = self.addressing_of(bytes, place, offset);
        self.store_at(stores(bytes)[unit as usize], unit, addressing, data, semantics);
    }

    pub fn store_with(
        &mut self,
        opcode: Opcode,
        place: &MemoryAddress,
        offset: i64,
        data: &[Word],
        more: Modifiers,
        semantics: &Semantics,
    ) {
        let data = self.vector(data);
        let Addressing { args, modifiers } = self.addressing(place, offset);
        let addressing = Addressing { args, modifiers: united(modifiers, more) };
        self.store_at(opcode, self.unit_of(place), addressing, data, semantics);
    }

    fn store_at(
        &mut self,
        opcode: Opcode,
        unit: MemoryUnit,
        mut at: Addressing,
        data: Arg,
        semantics: &Semantics,
    ) {
        at.args.insert(usize::from(unit != MemoryUnit::Buffer), data);
        self.access(opcode, &at.args, at.modifiers, AccessKind::Store, semantics);
    }

    /// The opcodes that move a word between a register and private memory.
    pub fn stack_opcodes(&self) -> [Opcode; 2] {
        let unit = self.unit_of(&MemoryAddress::Stack(None, 0)) as usize;
        [loads(4, false)[unit], stores(4)[unit]]
    }

    /// Loads or stores this very register, with no copy.
    pub fn move_stack_word(&mut self, register: Arg, place: &MemoryAddress, stores: bool) {
        let mut addressing = self.addressing(place, 0);
        addressing.args.insert(usize::from(stores && self.unit_of(place) == MemoryUnit::Scratch), register);
        self.emit_with(self.stack_opcodes()[usize::from(stores)], &addressing.args, addressing.modifiers);
    }

    /// An atomic with one operand, or with two in the order of the instruction. Returns the old value if
    /// `returns`. In LDS that must agree with the opcode.
    pub fn atomic(
        &mut self,
        opcode: Opcode,
        place: &MemoryAddress,
        data: &[&[Word]],
        returns: bool,
        more: Modifiers,
        semantics: &Semantics,
    ) -> Words {
        let (unit, len) = (self.unit_of(place), data[0].len());
        let joined: Words = data.iter().flat_map(|words| words.iter().copied()).collect();
        let (mut result, mut operands) = (None, SmallVec::<[Arg; 2]>::new());
        match unit {
            MemoryUnit::Shared => operands.extend(data.iter().map(|words| self.vector(words))),
            MemoryUnit::Buffer if returns => {
                operands.push(Arg::update(*result.insert(self.copied(&joined, Bank::Vector))))
            }
            _ => operands.push(self.vector(&joined)),
        }
        let addressing = self.addressing(place, 0);
        let (mut args, mut modifiers) = (addressing.args, united(addressing.modifiers, more));
        args.insert_many(usize::from(unit != MemoryUnit::Buffer), operands);
        if returns && unit != MemoryUnit::Buffer {
            args.insert(0, Arg::write(*result.insert(self.new_reg(Bank::Vector, len))));
        }
        if returns && unit != MemoryUnit::Shared {
            self.ask_for_old_value(&mut modifiers);
        }
        self.access(opcode, &args, modifiers, AccessKind::Update { returns }, semantics);
        result.map_or_else(|| smallvec::smallvec![Word::Undef; len], |units| units.words()[..len].into())
    }

    /// Sets the modifier that makes an atomic return what the memory held.
    pub fn ask_for_old_value(&self, modifiers: &mut Modifiers) {
        if self.target.has_temporal_hints() {
            let hint = modifiers.get(Modifier::Th).unwrap_or(0) | Modifier::TH_ATOMIC_RETURN;
            modifiers.set(Modifier::Th, hint).expect("a hint has three bits");
        } else {
            modifiers.insert(if self.has(Feature::Gfx940Insts) { Modifier::Sc0 } else { Modifier::Glc });
        }
    }

    /// Loads 8 or 16 bytes of LDS as two halves.
    pub(super) fn load_pair(&mut self, pointer: Word, past: i64, bytes: u32, semantics: &Semantics) -> Words {
        let (address, modifiers) = self.pair_addressing(pointer, past, bytes);
        let result = self.new_reg(Bank::Vector, bytes as usize / 4);
        let opcode = if bytes == 8 { op!(ds_read2_b32) } else { op!(ds_read2_b64) };
        self.access(opcode, &[Arg::write(result), address], modifiers, AccessKind::Load, semantics);
        result.words()
    }

    /// Stores two or four words in LDS as two halves.
    pub(super) fn store_pair(&mut self, pointer: Word, past: i64, data: &[Word], semantics: &Semantics) {
        let (low, high) = data.split_at(data.len() / 2);
        let (low, high) = (self.vector(low), self.vector(high));
        let (address, modifiers) = self.pair_addressing(pointer, past, 4 * data.len() as u32);
        let opcode = if data.len() == 2 { op!(ds_write2_b32) } else { op!(ds_write2_b64) };
        self.access(opcode, &[address, low, high], modifiers, AccessKind::Store, semantics);
    }

    /// gfx6 checks the register of an address before it adds the offset. So llc pairs accesses there only if
    /// that cannot be negative, which it assumes of a kernel's arguments.
    pub(super) fn may_pair(&self, pointer: Word) -> bool {
        self.target.has_usable_ds_offset()
            || self.has(Feature::UnsafeDsOffsetFolding)
            || self.is_scalar(&[pointer])
            || self.max(self.short_address(pointer).base) >> 31 == 0
    }

    /// The two offsets count in halves, and have 8 bits each.
    fn pair_addressing(&mut self, pointer: Word, past: i64, bytes: u32) -> (Arg, Modifiers) {
        let (base, total) = self.shared_parts(pointer, past);
        let half = i64::from(bytes / 2);
        let first = if total / half < 255 { total / half } else { total / half % 128 };
        let base = self.add(base, (total - first * half) as u32);
        let mut modifiers = Modifiers::NONE;
        for (modifier, value) in [(Modifier::Offset0, first), (Modifier::Offset1, first + 1)] {
            if value != 0 {
                modifiers.set(modifier, value).expect("the offset was split to fit");
            }
        }
        let address = self.vector(&[base]);
        self.unbound_lds();
        (address, modifiers)
    }

    /// Loads 1, 2, 3, 4, 8 or 16 words through the scalar cache, from an address on which all active lanes agree.
    /// The load is dropped if nothing uses it.
    pub fn scalar_load(&mut self, pointer: &[Word], past: i64, len: usize) -> Words {
        let opcode = match len {
            1 => op!(s_load_dword),
            2 => op!(s_load_dwordx2),
            3 => op!(s_load_b96),
            4 => op!(s_load_dwordx4),
            8 => op!(s_load_dwordx8),
            _ => op!(s_load_dwordx16),
        };
        self.scalar_load_with(opcode, pointer, past, len, 4)
    }

    /// The same for one byte or two, which are extended.
    pub fn short_scalar_load(&mut self, pointer: &[Word], past: i64, bytes: u32, signed: bool) -> Word {
        let opcodes = [[op!(s_load_u8), op!(s_load_i8)], [op!(s_load_u16), op!(s_load_i16)]];
        let word =
            self.scalar_load_with(opcodes[bytes as usize - 1][usize::from(signed)], pointer, past, 1, bytes)
                [0];
        self.as_extended(word, bytes, signed)
    }

    fn as_extended(&mut self, word: Word, bytes: u32, signed: bool) -> Word {
        match (bytes, signed) {
            (1 | 2, true) => self.sign_extended(word, 8 * bytes),
            (1 | 2, false) => self.bounded(word, (1 << (8 * bytes)) - 1),
            _ => word,
        }
    }

    /// The base and the offset must each be a multiple of `align`.
    fn scalar_load_with(
        &mut self,
        opcode: Opcode,
        pointer: &[Word],
        past: i64,
        len: usize,
        align: u32,
    ) -> Words {
        let address = self.address(pointer);
        let total = address.offset.wrapping_add(past);
        let scale = i64::from(self.target.scalar_offset_unit());
        let folds = total >= 0
            && total % i64::from(align) == 0
            && self.foldable(opcode, total / scale) == total / scale;
        // The scalar unit takes an index as unsigned. llc scales none for less than a word.
        let element = address
            .element
            .filter(|it| folds && align == 4 && usize::from(it.bytes) == 4 * len && it.index[1].is_zero());
        let (base, offset) = match (element, folds) {
            (Some(element), _) => (element.array[..].into(), total),
            (None, true) => (address.sum[..].into(), total / scale),
            (None, false) => (self.add_wide(pointer, &Word::constant(past.into(), 2)), 0),
        };
        let result = self.new_reg(Bank::Scalar, len);
        let base = self.scalar(&base);
        let last = element.map_or(Arg::integer(offset), |it| self.scalar(&it.index[..1]));
        self.push(Op::Machine(opcode), &[Arg::write(result), base, last], enumset::EnumSet::empty());
        if element.is_some() {
            let modifiers = &mut self.last_extra().modifiers;
            modifiers.set(Modifier::Offset, offset).expect("the offset was split to fit");
            modifiers.insert(Modifier::ScaleOffset);
        }
        // A replayed load reads its address again.
        if self.target.may_replay() {
            self.mark_last(InstFlag::EarlyClobber);
        }
        result.words()
    }
}

pub fn united(mut modifiers: Modifiers, more: Modifiers) -> Modifiers {
    for modifier in more.present() {
        modifiers.set(modifier, more.get(modifier).unwrap_or(0)).expect("the value was in range before");
    }
    modifiers
}
