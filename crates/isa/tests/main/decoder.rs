//! The decoder against the bytes that llvm-mc gives. `mutation` does the same for lines that are no examples.

use fastrand::Rng;
use wavefence_isa::decode::{Decoded, Decoder, Statement, Undecoded};
use wavefence_isa::{
    Class, Feature, Form, Modifiers, Opcode, Operand, RegFile, RegRange, Suffix, Target, select, select_pair,
};

use crate::assembler::single_forms;
use crate::llvm_mc::{Differences, assemble, distinct_targets};

/// In the mode that spells 16-bit operands as the line does.
pub fn decode(bytes: &[u8], line: &str, target: &Target) -> Result<Decoded, Undecoded> {
    let mut target = *target;
    target.switch(Feature::RealTrue16, line.contains(".l") || line.contains(".h"));
    Decoder::of(&target).decode(bytes, true)
}

fn example(form: Form, target: &Target) -> Statement {
    let (operands, modifiers) = form.example(target);
    Statement::new(form, &operands, modifiers)
}

/// A half of a dual instruction beside a move, on each side that it can stand on.
fn pairs(form: Form, target: &Target) -> Vec<Decoded> {
    let pair = |(side, register): (usize, u16)| {
        let operands = [RegRange::new(RegFile::Vgpr, register, 1).into(), Operand::integer(1)];
        let partner =
            select(Opcode::named("v_dual_mov_b32")?, Suffix::None, &operands, &Modifiers::NONE, target)
                .ok()?;
        let mut halves = [example(form, target), Statement::new(partner, &operands, Modifiers::NONE)];
        halves.swap(0, side);
        let forms = select_pair(halves.each_ref().map(Statement::half), target)
            .ok()
            .filter(|forms| forms[side] == form)?;
        (halves[0].form, halves[1].form) = (forms[0], forms[1]);
        Some(Decoded { first: halves[0], second: Some(halves[1]), size: 0 })
    };
    [(0, 200), (0, 201), (1, 200), (1, 201)].into_iter().filter_map(pair).collect()
}

/// Some forms are only another way to write a second one, and have its bits.
#[test]
fn every_form_decodes_to_itself() {
    let mut differences = Differences::default();
    for target in &distinct_targets() {
        let single = |form| Decoded { first: example(form, target), second: None, size: 0 };
        let mut examples: Vec<_> = single_forms(target).into_iter().map(single).collect();
        for form in Opcode::all().flat_map(|opcode| opcode.forms(target)).filter(|form| form.is(Class::Dual))
        {
            let before = examples.len();
            examples.extend(pairs(form, target));
            assert!(examples.len() > before, "no pair has {form} on {}", target.processor);
        }
        let lines: Vec<_> = examples.iter().map(|example| example.text(target)).collect();
        let mut respelt = Vec::new();
        for ((example, line), theirs) in examples.iter().zip(&lines).zip(assemble(target, &lines)) {
            let bytes = theirs.unwrap_or_else(|error| panic!("{line}: {error}")).bytes;
            let forms = |decoded: &Decoded| decoded.halves().map(|half| half.form).collect::<Vec<_>>();
            match decode(&bytes, line, target) {
                Err(failure) => differences.add(&format!("{failure:?}"), target, line.clone()),
                Ok(ours) if ours.size != bytes.len() => differences.add("size", target, line.clone()),
                Ok(ours) if forms(&ours) == forms(example) || is_spelling_of(&example.first, &ours.first) => {
                    respelt.push((ours.text(target), (line, bytes)));
                }
                Ok(ours) => {
                    differences.add("another form", target, format!("{} for {line}", ours.text(target)))
                }
            }
        }
        let (printed, originals): (Vec<_>, Vec<_>) =
            respelt.into_iter().filter(|(text, (line, _))| text != *line).unzip();
        for ((text, (line, bytes)), again) in printed.iter().zip(originals).zip(assemble(target, &printed)) {
            if !again.is_ok_and(|again| again.bytes == bytes) {
                differences.add("other bytes", target, format!("{text} for {line}"));
            }
        }
    }
    differences.assert_none();
}

fn is_spelling_of(written: &Statement, decoded: &Statement) -> bool {
    let (form, other) = (written.form, decoded.form);
    let spellings = [
        // An operand that may be left out, such as VCC.
        form.slots().len() != other.slots().len(),
        // The result of a sample is v0 in the bits.
        form.is(Class::Image) && written.operands()[0] == Operand::Off,
        // A scalar offset of 0 is `null`.
        form.is(Class::Smem) && written.operands().last() == Some(&Operand::integer(0)),
        written.operands() == decoded.operands(),
    ];
    (form.opcode() == other.opcode() && spellings.contains(&true)) || form.opcode().name() == "v_mul_lo_i32"
}

#[test]
fn any_bytes_decode_or_are_refused_and_a_cut_instruction_is_never_whole() {
    let mut rng = Rng::with_seed(1);
    for target in &distinct_targets() {
        let (decoder, mut decoded) = (Decoder::of(target), 0);
        for _ in 0..2000 {
            let mut bytes: Vec<u8> = (0..24).map(|_| rng.u8(..) & rng.u8(..)).collect();
            bytes[3] = rng.u8(..);
            if let Ok(whole) = decoder.decode(&bytes, true) {
                decoded += 1;
                assert!(!whole.text(target).is_empty());
                assert_eq!(decoder.decode(&bytes[..whole.size], true).map(|it| it.first), Ok(whole.first));
                assert!(decoder.decode(&bytes[..whole.size - 4], false).is_err(), "{}", whole.text(target));
            }
        }
        assert!(decoded > 500, "{decoded} on {}", target.processor);
    }
}

/// Hand-written assemblers leave bits set in fields that an instruction does not have.
#[test]
fn only_whole_unused_fields_are_ignored() {
    let text = |mcpu, words: &[u32]| {
        let (target, bytes) =
            (Target::parse(mcpu, "", "").unwrap(), words.iter().flat_map(|word| word.to_le_bytes()));
        Decoder::of(&target).decode(&bytes.collect::<Vec<_>>(), true).map(|decoded| decoded.text(&target))
    };
    assert_eq!(text("gfx942", &[0xd86c0000, 0x01000002]).unwrap(), "ds_read_b32 v1, v2");
    assert_eq!(text("gfx942", &[0xd86c0000, 0x01070502]).unwrap(), "ds_read_b32 v1, v2");
    assert_eq!(text("gfx1250", &[0x7e000100]).unwrap(), "v_nop");
    let tensor = "tensor_load_to_lds s[24:27], s[28:35]";
    assert_eq!(text("gfx1250", &[0xd0310000, 0, 0x7c7c1c18]).unwrap(), tensor);
    let mfma = "v_mfma_f32_32x32x4f16 v[162:193], v[2:3], v[64:65], v[44:75] abid:5 blgp:2";
    assert_eq!(text("gfx90a", &[0xd3c828a2, 0x44b28102]).unwrap(), mfma);
    assert_eq!(text("gfx942", &[0xffffffff, 0]), Err(Undecoded::Unknown));
}
