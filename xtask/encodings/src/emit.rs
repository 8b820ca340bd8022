//! Writes the tables in the format that `crates/isa/src/decode/table.rs` describes.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use rustc_hash::FxHashMap;
use wavefence_isa::decode::{Field, Layout, Part};
use wavefence_isa::{Class, Encoding as Format, Form, Generation, Modifier, Os, Processor, Target};

use crate::Family;
use crate::assembler::Side;
use crate::probe::{Encoding, Probed};

const HEADER: &str = "Generated from LLVM 24 by `cargo xtask isa`. Do not edit.";

/// LLVM prints these whatever their value.
const ALWAYS_PRINTED: &[Modifier] = {
    use Modifier::*;
    &[RowMask, BankMask, DstSel, DstUnused, Src0Sel, Src1Sel, WaitExp, WaitVdst, WaitVaVdst, WaitVmVsrc]
};

/// `dim`, `dmask` and the fifth address. LLVM fills them in a tensor copy, and AMD's shipping kernels leave them 0.
const UNUSED_BY_TENSORS: [u128; 3] = [0x7, 0xf << 22, 0xff << 56];

pub fn families(families: &[Family], machines: &[(u8, Processor)]) -> String {
    let machines: String =
        machines.iter().map(|(number, processor)| format!("    ({number:#x}, \"{processor}\"),\n")).collect();
    let (mut rows, mut arms) = (String::new(), String::new());
    for Family { members, .. } in families {
        let names: Vec<_> = members.iter().map(|processor| processor.name()).collect();
        rows += &format!("    ({:?}, &{names:?}),\n", names[0]);
        arms += "        #[cfg(not(target_arch = \"wasm32\"))]\n";
        arms += &format!("        \"{0}\" => include_str!(\"{0}.txt\"),\n", names[0]);
    }
    format!(
        "// {HEADER}\n\nconst FAMILIES: &[(&str, &[&str])] = &[\n{rows}];\n\n\
         const ELF_MACHINES: &[(u8, &str)] = &[\n{machines}];\n\n\
         #[allow(clippy::match_single_binding)]\nfn text_of(family: &str) -> &'static str {{\n    \
         match family {{\n{arms}        _ => \"\",\n    }}\n}}\n"
    )
}

pub fn table(family: &Family) -> String {
    let (target, widest) = (Target::new(family.members[0], Os::Hsa), widest(family));
    let mut rows: Vec<_> =
        family.encodings.iter().map(|encoding| Row::new(encoding, &widest, &target)).collect();
    rows.sort_by_key(|row| (row.encoding.form.opcode(), row.encoding.form.ordinal(), row.encoding.side));
    free_other_halves(&mut rows);
    let (mut layouts, mut numbers, mut mnemonics) = (String::new(), FxHashMap::default(), String::new());
    for rows in rows.chunk_by(|a, b| a.encoding.form.opcode() == b.encoding.form.opcode()) {
        mnemonics += rows[0].encoding.form.opcode().name();
        for Row { encoding, layout, bits } in rows {
            let next = numbers.len();
            let number = *numbers.entry(layout).or_insert_with(|| {
                _ = writeln!(layouts, "{layout}");
                next
            });
            let side = if encoding.side == Side::Second { "y" } else { "" };
            _ = write!(mnemonics, " {}{side}:{number}:{bits:x}", encoding.form.ordinal());
        }
        mnemonics.push('\n');
    }
    format!("# {HEADER}\n{}{layouts}{mnemonics}", unused_bits(&rows))
}

struct Row<'a> {
    encoding: &'a Encoding,
    layout: Layout,
    bits: u128,
}

impl<'a> Row<'a> {
    fn new(encoding: &'a Encoding, widest: &Widest, target: &Target) -> Row<'a> {
        let mut mask = u128::MAX >> (128 - 8 * u32::from(encoding.size));
        mask &= !encoding.form.scattered_address_bits(target);
        let (mut fields, mut example) = (Vec::new(), 0);
        for probed in &encoding.fields {
            let bits = widened(encoding, probed, widest).bit_field();
            (mask, example) = (mask & !bits.mask(), example | bits.spread(probed.code));
            let is_printed =
                matches!(probed.part, Part::Modifier(modifier) if ALWAYS_PRINTED.contains(&modifier));
            // From gfx12 on, a scalar access has no encoding without an offset.
            let is_printed = is_printed
                || (probed.part == Part::Modifier(Modifier::Offset)
                    && encoding.form.is(Class::Smem)
                    && target.generation >= Generation::Gfx12);
            // The default of a scaled multiplication's `op_sel_hi` is not that of a packed instruction.
            let is_printed =
                is_printed || (probed.part == Part::Modifier(Modifier::OpSelHi) && encoding.size == 16);
            let default = (probed.is_optional && !is_printed).then_some(probed.code);
            let default = default.or((probed.part == Part::Modifier(Modifier::Dmask)).then_some(0));
            fields.push(Field { part: probed.part, bits, default });
        }
        Row { encoding, layout: Layout { size: encoding.size, mask, fields }, bits: encoding.bits ^ example }
    }
}

/// The widest of the fields that instructions of one encoding and size have in each place, by their first bit.
type Widest = FxHashMap<Likeness, Vec<(u8, u8)>>;

/// What a field shares with its like in other instructions: the encoding and its size, the modifier, and where
/// bit 0 of an operand would lie.
type Likeness = (Format, u8, Option<Part>, i16);

/// With the places that it can show its like.
fn likeness(encoding: &Encoding, probed: &Probed) -> Option<(Likeness, Vec<(u8, u8)>)> {
    let key = |modifier, origin| (encoding.form.encoding(), encoding.size, modifier, origin);
    let width = match probed.part {
        Part::Modifier(Modifier::Dmask | Modifier::Dim) => {
            return Some((key(Some(probed.part), 0), probed.places.clone()));
        }
        Part::Operand(_) if encoding.side != Side::Alone || probed.places.len() < 3 => return None,
        Part::Operand(index) if encoding.form.slots()[usize::from(index)].takes_immediate() => 16,
        Part::Operand(_) => 8,
        _ => return None,
    };
    let origin = |&(bit, at): &(u8, u8)| i16::from(at) - i16::from(bit);
    let first = origin(probed.places.first()?);
    let places = probed.places.iter().filter(|&place @ &(bit, _)| origin(place) == first && bit < width);
    Some((key(None, first), places.copied().collect()))
}

fn widest(family: &Family) -> Widest {
    let mut widest = Widest::default();
    for encoding in &family.encodings {
        for (key, places) in encoding.fields.iter().filter_map(|probed| likeness(encoding, probed)) {
            let known = widest.entry(key).or_default();
            if places.len() > known.len() {
                *known = places;
            }
        }
    }
    widest
}

/// The assembler lets some instructions have only a few values in a field, which do not show all its bits. Others
/// of the same encoding show the rest.
fn widened(encoding: &Encoding, probed: &Probed, widest: &Widest) -> Probed {
    let mut probed = probed.clone();
    let is_free = |&&(bit, at): &&(u8, u8)| {
        let is_operand_bit = !matches!(probed.part, Part::Operand(index) if !encoding.form.slots()[usize::from(index)].takes_immediate() && bit >= 8);
        let mut taken = encoding.fields.iter().flat_map(|field| &field.places);
        is_operand_bit
            && probed.places.iter().all(|&(own, _)| own != bit)
            && taken.all(|&(_, other)| other != at)
    };
    let more: Vec<_> = likeness(encoding, &probed)
        .into_iter()
        .flat_map(|(key, _)| &widest[&key])
        .filter(is_free)
        .copied()
        .collect();
    probed.places.extend(more);
    probed.places.sort_unstable();
    probed
}

/// The bits of a dual instruction that differ among the rows of one half are free in those of the other.
fn free_other_halves(rows: &mut [Row]) {
    let mut owned = BTreeMap::<(Side, u8), (u128, u128)>::new();
    for row in rows.iter().filter(|row| row.encoding.side != Side::Alone) {
        let (first, bits) = owned.entry((row.encoding.side, row.layout.size)).or_insert((row.bits, 0));
        *bits |= !row.layout.mask | (row.bits ^ *first);
    }
    for row in rows.iter_mut().filter(|row| row.encoding.side != Side::Alone) {
        let other = if row.encoding.side == Side::First { Side::Second } else { Side::First };
        let free = owned[&(other, row.layout.size)].1 & row.layout.mask;
        (row.layout.mask, row.bits) = (row.layout.mask & !free, row.bits & !free);
    }
}

/// For each encoding, the fields that mean nothing to an instruction which lacks them: those of VGPRs and
/// sources, and each bit of a packed instruction's `op_sel` and `op_sel_hi`. Any other bit may choose another instruction.
fn unused_bits(rows: &[Row]) -> String {
    let mut groups = BTreeMap::<_, (Form, BTreeSet<u128>)>::new();
    for row in rows {
        let Encoding { form, side, size, .. } = *row.encoding;
        // In the others the fields share their bits with the opcode, or with what marks DPP and SDWA.
        let has_one_source = matches!(form.encoding(), Format::Vop1 | Format::Sop1 | Format::Sopp);
        if (size == 4 && !has_one_source) || form.is(Class::Dpp) || form.is(Class::Sdwa) {
            continue;
        }
        let key = (format!("{:?}", form.encoding()), size, side == Side::Second);
        let (_, masks) = groups.entry(key).or_insert((form, BTreeSet::new()));
        if form.is(Class::Tensor) && form.encoding() == Format::Image {
            masks.extend(UNUSED_BY_TENSORS);
        }
        for Field { part, bits, .. } in &row.layout.fields {
            match *part {
                Part::Operand(_) if form.encoding() == Format::Sopp => _ = masks.insert(bits.mask()),
                Part::Operand(index) if size == 4 || form.slots()[usize::from(index)].takes_vgpr() => {
                    _ = masks.insert(bits.spread(0x1ff))
                }
                Part::Modifier(Modifier::OpSel | Modifier::OpSelHi) if form.encoding() == Format::Vop3p => {
                    masks.extend((0..3).map(|bit| bits.spread(1 << bit)))
                }
                _ => {}
            }
        }
    }
    let mut text = String::new();
    for ((_, size, is_second), (form, masks)) in groups {
        let is_whole =
            |&&mask: &&u128| mask != 0 && !masks.iter().any(|&other| other != mask && other & mask == mask);
        let whole: String = masks.iter().filter(is_whole).map(|mask| format!(" {mask:x}")).collect();
        if !whole.is_empty() {
            _ = writeln!(
                text,
                "~ {} {} {size} {}{whole}",
                form.opcode(),
                form.ordinal(),
                if is_second { "y" } else { "x" }
            );
        }
    }
    text
}
