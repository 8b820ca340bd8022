//! Finds the form that a mnemonic, its operands and its modifiers spell.
//!
//! A mnemonic's forms are listed shortest first, as the assembler tries them, so the first that fits
//! is the answer. Finding it builds no message. Only when none fits does `mismatch` look again, for
//! the form that came closest.

use std::ops::RangeInclusive;

use crate::modifier::modifier_bits;
use crate::scalars::Scalars;
use crate::slot::takes;
use crate::{
    Class, Encoding, Feature, Form, Generation, Implicit, Mismatch, Modifier, Modifiers, NumberType, Opcode,
    Operand, RegFile, RegRange, Role, Slot, SourceModifier, SpecialSource, Suffix, Syntax, Target, mismatch,
    number,
};

/// The form that the assembler would choose. `opcode` may be an alias on this target.
pub fn select(
    opcode: Opcode,
    suffix: Suffix,
    operands: &[Operand],
    modifiers: &Modifiers,
    target: &Target,
) -> Result<Form, Mismatch> {
    Line { opcode, suffix, operands, modifiers, target }.first_fit(opcode.forms_or_alias(target))
}

/// [`select`] for one target, which looks up each mnemonic's forms only once.
pub struct Forms {
    target: Target,
    /// For each mnemonic, its run in `forms`. It is empty until that is asked for.
    runs: Vec<[u16; 2]>,
    forms: Vec<Form>,
    /// A direct-mapped cache, by [`plain_shape`].
    by_shape: Vec<Option<(u32, Form)>>,
}

const SHAPES_KEPT: usize = 509;

/// Most arithmetic has a few plain operands and no modifier. All such lines with one key take the same form.
fn plain_shape(opcode: Opcode, operands: &[Operand]) -> Option<u32> {
    let mut key = u32::from(opcode.0) + 1;
    if operands.len() > 4 {
        return None;
    }
    for operand in operands {
        let class = match *operand {
            Operand::Register { range: RegRange { file, first, len: 1 }, half: None, modifiers }
                if modifiers.is_empty() =>
            {
                match (file, first) {
                    (RegFile::Vgpr, ..128) => 1,
                    (RegFile::Sgpr, ..100) => 2,
                    _ => return None,
                }
            }
            Operand::Integer { value, modifiers } if modifiers.is_empty() => match value {
                0..16 => 3,
                16..=64 => 4,
                // No inline constant of any type has these bits.
                65..0x3000 => 5,
                _ => return None,
            },
            _ => return None,
        };
        key = key << 3 | class;
    }
    Some(key << 3 | operands.len() as u32)
}

impl Forms {
    pub fn new(target: &Target) -> Forms {
        Forms {
            target: *target,
            runs: vec![[0; 2]; Opcode::all().len()],
            forms: Vec::new(),
            by_shape: vec![None; SHAPES_KEPT],
        }
    }

    pub fn select(
        &mut self,
        opcode: Opcode,
        operands: &[Operand],
        modifiers: &Modifiers,
    ) -> Result<Form, Mismatch> {
        let Some(key) = plain_shape(opcode, operands).filter(|_| modifiers.is_empty()) else {
            return self.first_fit(opcode, operands, modifiers);
        };
        let slot = key as usize % SHAPES_KEPT;
        if let Some((_, form)) = self.by_shape[slot].filter(|&(known, _)| known == key) {
            debug_assert_eq!(self.first_fit(opcode, operands, modifiers).ok(), Some(form));
            return Ok(form);
        }
        let form = self.first_fit(opcode, operands, modifiers)?;
        // Two scalar values count as one on the constant bus where they are the same, which the key does not tell.
        let count = |test: fn(&Operand) -> bool| operands.iter().filter(|&it| test(it)).count();
        let literals = count(|it| it.as_integer().is_some_and(|value| value > 64));
        let sgprs = count(|it| it.as_register().is_some_and(|range| range.file == RegFile::Sgpr));
        if (form.is(Class::Salu) || (form.is(Class::Valu) && sgprs <= 1)) && literals <= 1 {
            self.by_shape[slot] = Some((key, form));
        }
        Ok(form)
    }

    fn first_fit(
        &mut self,
        opcode: Opcode,
        operands: &[Operand],
        modifiers: &Modifiers,
    ) -> Result<Form, Mismatch> {
        let (target, [start, end]) = (&self.target, &mut self.runs[opcode.index()]);
        if start == end {
            *start = self.forms.len() as u16;
            self.forms.extend(opcode.forms_or_alias(target));
            *end = self.forms.len() as u16;
        }
        let forms = self.forms[usize::from(*start)..usize::from(*end)].iter().copied();
        Line { opcode, suffix: Suffix::None, operands, modifiers, target }.first_fit(forms)
    }
}

impl Opcode {
    fn forms_or_alias(self, target: &Target) -> impl Iterator<Item = Form> + use<> {
        self.alias_on(target).unwrap_or(self).forms(target)
    }
}

pub(crate) struct Line<'a> {
    pub opcode: Opcode,
    pub suffix: Suffix,
    pub operands: &'a [Operand],
    pub modifiers: &'a Modifiers,
    pub target: &'a Target,
}

/// Why a form does not fit. A later variant is a nearer miss.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fault {
    Suffix,
    Count,
    Operand(usize),
    Modifiers,
    Returning,
    DppControl,
    Offset,
    ImageData,
    ImageAddress,
    MatrixFormat,
    OutputScale,
    Overlap,
    RegisterFiles,
    Literals,
    ConstantBus,
}

pub(crate) const DPP_CONTROLS: u128 = {
    use Modifier::*;
    modifier_bits(&[Dpp8, QuadPerm, RowShl, RowShr, RowRor, WaveShl, WaveRol, WaveShr, WaveRor, RowMirror])
        | modifier_bits(&[RowHalfMirror, RowBcast, RowNewbcast, RowShare, RowXmask])
};

impl Line<'_> {
    fn first_fit(&self, mut forms: impl Iterator<Item = Form>) -> Result<Form, Mismatch> {
        forms.find(|&form| self.fault(form).is_none()).ok_or_else(|| mismatch::explain(self))
    }

    pub fn fault(&self, form: Form) -> Option<Fault> {
        let (traits, slots) = (form.traits(), form.slots());
        if !takes_suffix(form, self.suffix) {
            return Some(Fault::Suffix);
        }
        if slots.len() != self.operands.len() {
            return Some(Fault::Count);
        }
        let mut scalars = 0;
        let mut kinds = 0;
        for (index, (slot, operand)) in slots.iter().zip(self.operands).enumerate() {
            let kind = kind_of(slot, operand, self.target);
            if kind & !slot.takes != 0 {
                return Some(Fault::Operand(index));
            }
            kinds |= kind;
            scalars += usize::from(kind & ON_CONSTANT_BUS != 0);
        }
        let present = self.modifiers.bits();
        if present & !traits.allowed != 0 || traits.required & !present != 0 {
            return Some(Fault::Modifiers);
        }
        if form.is(Class::Valu) {
            if let Some(fault) = self.vector_fault(form, present) {
                return Some(fault);
            }
        } else if !form.is(Class::Salu) {
            return self.memory_fault(form, kinds);
        }
        if scalars > usize::from(traits.reads.is_disjoint(Implicit::Vcc | Implicit::M0)) {
            Scalars::default().add(form, self.operands, self.target)
        } else {
            None
        }
    }

    fn memory_fault(&self, form: Form, kinds: u32) -> Option<Fault> {
        let Line { modifiers, target, .. } = self;
        if form.is(Class::Atomic) && form.modifiers().contains(Modifier::Th) {
            let returns = modifiers.get(Modifier::Th).unwrap_or(0) & Modifier::TH_ATOMIC_RETURN != 0;
            if returns != form.is(Class::Returns) {
                return Some(Fault::Returning);
            }
        }
        let immediate = || self.operands[offset_position(form)?].as_integer();
        if let Some(offset) = modifiers.get(Modifier::Offset).or_else(immediate) {
            // The assembler cuts a buffer offset of up to 16 bits down to 12 without a word.
            let is_cut = form.is(Class::Buffer) && (0..=0xffff).contains(&offset);
            if !is_cut && form.offset_range(target).is_some_and(|range| !range.contains(&offset)) {
                return Some(Fault::Offset);
            }
        }
        if form.is(Class::Image)
            && let Some(fault) = self.image_fault(form)
        {
            return Some(fault);
        }
        // One bit of the encoding puts the result and the data in AGPRs together.
        let in_vgprs = |(slot, operand): (&Slot, &Operand)| {
            slot.takes & takes::AGPR != 0
                && operand.as_register().is_some_and(|range| range.file == RegFile::Vgpr)
        };
        (kinds & takes::AGPR != 0 && form.slots().iter().zip(self.operands).any(in_vgprs))
            .then_some(Fault::RegisterFiles)
    }

    fn vector_fault(&self, form: Form, present: u128) -> Option<Fault> {
        if form.is(Class::Dpp) && (present & DPP_CONTROLS).count_ones() != 1 {
            return Some(Fault::DppControl);
        }
        if present & OUTPUT_SCALES == OUTPUT_SCALES {
            return Some(Fault::OutputScale);
        }
        if !form.is(Class::Mfma) && !form.is(Class::Wmma) {
            return None;
        }
        // An MFMA of more than four registers writes its first results before it has read all of C.
        if let [Operand::Register { range: result, .. }, _, _, Operand::Register { range: sum, .. }] =
            *self.operands
            && form.is(Class::Mfma)
            && !form.is(Class::MixedFormats)
            && result.len > 4
            && sum.len > 1
            && result != sum
            && result.overlaps(sum)
        {
            return Some(Fault::Overlap);
        }
        let disagrees = |modifier| {
            let format = self.modifiers.get(modifier).unwrap_or(0);
            form.matrix_formats(modifier).is_some_and(|formats| !formats.contains(&format))
        };
        MATRIX_FORMATS.into_iter().any(disagrees).then_some(Fault::MatrixFormat)
    }
}

/// The operand that is the immediate offset of a scalar access.
pub(crate) fn offset_position(form: Form) -> Option<usize> {
    form.slots().iter().position(|slot| slot.role == Role::Offset && slot.takes & takes::IMMEDIATE != 0)
}

const OUTPUT_SCALES: u128 = modifier_bits(&[Modifier::Mul, Modifier::Div]);
const MATRIX_FORMATS: [Modifier; 4] =
    [Modifier::Cbsz, Modifier::Blgp, Modifier::MatrixAFmt, Modifier::MatrixBFmt];

impl Form {
    /// The values of an `f8f6f4` multiplication's format modifier that agree with the width of its matrix.
    pub(crate) fn matrix_formats(self, modifier: Modifier) -> Option<RangeInclusive<i64>> {
        if !self.is(Class::MixedFormats) || !self.modifiers().contains(modifier) {
            return None;
        }
        let matrix = 1 + MATRIX_FORMATS.iter().position(|&known| known == modifier)? % 2;
        // A WMMA has half the lanes of an MFMA, and so twice the registers.
        Some(match self.slots()[matrix].width >> u8::from(self.is(Class::Wmma)) {
            8 => 0..=1,
            6 => 2..=3,
            _ => 4..=4,
        })
    }
}

const ON_CONSTANT_BUS: u32 =
    takes::SGPR | takes::VCC | takes::EXEC | takes::M0 | takes::SPECIAL | takes::LITERAL;

/// Stands for an operand that no slot takes.
const UNFIT: u32 = 1 << 31;

fn takes_suffix(form: Form, suffix: Suffix) -> bool {
    let is_long = || matches!(form.encoding(), Encoding::Vop3 | Encoding::Vop3p);
    let is_extended = || form.is(Class::Dpp) || form.is(Class::Sdwa);
    match suffix {
        Suffix::None => true,
        Suffix::E32 => !is_long() && !is_extended(),
        Suffix::E64 => is_long() && !is_extended(),
        Suffix::Dpp => form.is(Class::Dpp) && form.suffix() != Suffix::E64Dpp,
        Suffix::E64Dpp => is_long() && form.is(Class::Dpp),
        Suffix::Sdwa => form.is(Class::Sdwa),
    }
}

/// Whether a slot's field can hold an operand. Assemblers differ in the named sources that they allow a processor.
pub(crate) fn takes_operand(slot: &Slot, operand: &Operand, target: &Target) -> bool {
    match operand {
        Operand::Special { source, .. }
            if !matches!(source, SpecialSource::Null | SpecialSource::LdsDirect) =>
        {
            slot.takes & (takes::SPECIAL | takes::SGPR) != 0
        }
        _ => kind_of(slot, operand, target) & !slot.takes == 0,
    }
}

/// The bits from [`takes`] that a slot needs to take this operand.
fn kind_of(slot: &Slot, operand: &Operand, target: &Target) -> u32 {
    // Most operands are one low VGPR, which every target has.
    if let Operand::Register {
        range: RegRange { file: RegFile::Vgpr, first: ..128, len: 1 },
        half: None,
        modifiers,
    } = *operand
        && modifiers.is_empty()
    {
        return if slot.width <= 1 { takes::VGPR } else { UNFIT };
    }
    let mut source_modifiers =
        u32::from(operand.modifiers().as_repr()) & (takes::NEG | takes::ABS | takes::SEXT);
    if operand.modifiers().contains(SourceModifier::ResourceIndex) {
        source_modifiers |= takes::RESOURCE_INDEX;
    }
    match *operand {
        Operand::Register { range, half, .. } => {
            if (slot.width != range.len && slot.width != 0) || register_fault(range, target).is_some() {
                return UNFIT;
            }
            let file = match range.file {
                RegFile::Vgpr if half.is_some() => takes::HALF,
                _ if half.is_some() => UNFIT,
                RegFile::Vgpr => takes::VGPR,
                RegFile::Agpr => takes::AGPR,
                RegFile::Vcc if range.first == 0 => takes::VCC,
                RegFile::Vcc => takes::VCC | takes::SGPR,
                RegFile::Exec => takes::EXEC,
                RegFile::M0 => takes::M0,
                RegFile::Scc => takes::SPECIAL,
                RegFile::Sgpr | RegFile::Ttmp | RegFile::FlatScratch | RegFile::XnackMask => takes::SGPR,
                RegFile::Tba | RegFile::Tma => takes::SGPR,
            };
            let is_high = range.file == RegFile::Vgpr && range.first >= 128;
            let is_odd = range.file.is_vector() && range.len > 1 && range.first % 2 == 1;
            file | source_modifiers
                | if is_high { takes::HIGH_VGPR } else { 0 }
                | if is_odd { takes::ODD_TUPLE } else { 0 }
        }
        Operand::Integer { value, .. } if slot.takes & takes::IMMEDIATE != 0 => {
            let fits = match slot.syntax {
                Syntax::GprIdx => (0..16).contains(&value),
                _ if slot.role == Role::Offset => true,
                _ if value < 0 && slot.takes & takes::SIGNED == 0 => false,
                _ => slot.number != NumberType::I16 || number::fits(value, 16),
            };
            if fits { takes::IMMEDIATE | source_modifiers } else { UNFIT }
        }
        Operand::Integer { .. } | Operand::Float { .. } => {
            // The assembler folds a sign or an absolute value into a constant where there is no bit for it.
            let folded = if slot.takes & takes::NEG == 0 { takes::NEG | takes::ABS } else { 0 };
            constant_kind(slot, operand, target) | source_modifiers & !folded
        }
        Operand::Special { source, .. } if !target.has_source(source) && slot.takes & takes::EXPORT == 0 => {
            UNFIT
        }
        Operand::Special { source: SpecialSource::Null, .. } => takes::NULL | source_modifiers,
        Operand::Special { source: SpecialSource::LdsDirect, .. } => takes::LDS_DIRECT | source_modifiers,
        // An aperture has 64 bits. Only a lane mask, or a slot for any source, takes half of it.
        Operand::Special { source, .. }
            if source.is_aperture()
                && slot.width == 1
                && slot.takes & (takes::INLINE | takes::LITERAL) == 0
                && slot.role != Role::LaneMask =>
        {
            UNFIT
        }
        Operand::Special { .. } => takes::SPECIAL | source_modifiers,
        Operand::Label(_) | Operand::Text(_) if slot.takes & takes::IMMEDIATE != 0 => takes::IMMEDIATE,
        Operand::Label(_) | Operand::Text(_) => takes::LITERAL,
        Operand::List(_) => takes::LIST,
        Operand::Off => takes::OFF,
        Operand::Export(_) => takes::EXPORT,
        Operand::Attribute { .. } => takes::ATTRIBUTE,
        Operand::Parameter(_) => takes::PARAMETER,
    }
}

fn constant_kind(slot: &Slot, operand: &Operand, target: &Target) -> u32 {
    let Some(bits) = number::bits_in(slot, operand) else { return UNFIT };
    if matches!(*operand, Operand::Float { value, .. } if !slot.holds(value)) {
        return UNFIT;
    }
    let is_forced = !operand.modifiers().is_disjoint(SourceModifier::Lit | SourceModifier::Lit64);
    if !is_forced && slot.is_inline(operand, bits, target) {
        return takes::INLINE;
    }
    let fits = match (*operand, slot.number) {
        (Operand::Float { .. }, number) => number != NumberType::I64,
        (_, NumberType::I64 | NumberType::F64) if slot.takes & takes::LONG_LITERAL != 0 => true,
        _ => number::fits(bits, if slot.is_16_bit() { 16 } else { 32 }),
    };
    if fits { takes::LITERAL } else { UNFIT }
}

/// What is wrong with a register wherever it stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RegisterFault {
    /// The file has only so many.
    Beyond(u16),
    Alignment(u16),
}

pub(crate) fn register_fault(range: RegRange, target: &Target) -> Option<RegisterFault> {
    let count = target.register_count(range.file);
    // Where VGPRs come in banks, a tuple may run on into the next one.
    let may_run_on =
        || range.file == RegFile::Vgpr && range.first < count && target.has(Feature::Has1024AddressableVgprs);
    if u32::from(range.first) + u32::from(range.len) > count.into() && !may_run_on() {
        return Some(RegisterFault::Beyond(count));
    }
    let alignment = match range.len {
        _ if range.file.is_vector() => 1,
        0 | 1 => 1,
        2 => 2,
        _ => 4,
    };
    (range.first & (alignment - 1) != 0).then_some(RegisterFault::Alignment(alignment))
}

impl Target {
    /// How many registers of a file an operand can name.
    pub fn register_count(&self, file: RegFile) -> u16 {
        use Generation::*;
        let pair_if = |present: bool| if present { 2 } else { 0 };
        match (file, self.generation) {
            (RegFile::Vgpr, _) => 256,
            (RegFile::Agpr, _) => 256 * u16::from(self.has(Feature::MaiInsts)),
            (RegFile::Sgpr, Gfx6 | Gfx7) => 104,
            (RegFile::Sgpr, Gfx8 | Gfx9) => 102,
            (RegFile::Sgpr, Gfx10 | Gfx11 | Gfx12 | Gfx13) => 106,
            (RegFile::Ttmp, generation) => 12 + 4 * u16::from(generation >= Gfx9),
            (RegFile::Vcc | RegFile::Exec, _) => 2,
            (RegFile::FlatScratch, generation) => pair_if(matches!(generation, Gfx7 | Gfx8 | Gfx9)),
            (RegFile::XnackMask, generation) => {
                pair_if(generation <= Gfx9 && self.has(Feature::XnackSupport))
            }
            (RegFile::Tba | RegFile::Tma, generation) => pair_if(generation <= Gfx8),
            (RegFile::M0 | RegFile::Scc, _) => 1,
        }
    }

    pub(crate) fn has_source(&self, source: SpecialSource) -> bool {
        use SpecialSource::*;
        match source {
            Null => self.generation >= Generation::Gfx10,
            Vccz | Execz => self.generation < Generation::Gfx11,
            Scc => true,
            LdsDirect => self.generation < Generation::Gfx11 && !self.has(Feature::Gfx90aInsts),
            SharedBase | SharedLimit | PrivateBase | PrivateLimit => self.generation >= Generation::Gfx9,
            PopsExitingWaveId => self.has(Feature::PopsExitingWaveId),
            FlatScratchBaseLo | FlatScratchBaseHi => self.has(Feature::GloballyAddressableScratch),
        }
    }
}
