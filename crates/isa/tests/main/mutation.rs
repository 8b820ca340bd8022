//! Valid lines with a few random changes: we and llvm-mc must take or refuse each alike, and what we
//! print for it, or decode from its bytes, must have the same bytes.

use enumset::EnumSet;
use fastrand::Rng;
use wavefence_isa::{
    Class, DualHalf, Feature, Form, Half, Modifier, Modifiers, Opcode, Operand, RegFile, RegRange, Role,
    SourceModifier, Suffix, Target, select, select_pair,
};

use crate::assembler::{print, single_forms};
use crate::decoder::decode;
use crate::llvm_mc::{Differences, assemble, distinct_targets};

/// What llvm-mc refuses and we take, since it changes no register, counter or size.
fn is_unchecked(line: &str, error: &str) -> bool {
    let values = [" dmask", "invalid neg_", "op_sel operand", "invalid th value", "even aligned"];
    // Before gfx10 the descriptor decides how long an image's address is.
    let has_free_address = line.starts_with("image_") && !line.contains("dim:");
    let has_aperture_offset = line.contains("buffer_") && line.contains("src_shared_base");
    // The mask is a literal in the form that llvm-mc tries first, and inline in the SDWA one.
    let is_float_mask = line.contains("_class_f16 ") && error.contains("literal operands");
    let is_rare = [
        // llvm-mc has no such tuple of trap registers.
        line.contains("_b96 ttmp") && error.contains("register size"),
        // Its parser takes a scalar first source for the result, and then misplaces the modifier.
        line.starts_with("v_cmp") && line.contains("op_sel") && error.contains("not a valid operand"),
        line.starts_with("exp null") && error.contains("exp target"),
        // No barrier has this number, and gfx1250 cannot sleep for ever.
        line.starts_with("s_") && line.contains("barrier") && error.contains("invalid operand"),
        error.contains("sleep forever"),
        // The index of a descriptor cannot be in a trap register.
        line.contains("buffer_") && line.contains(", ttmp4,") && error.contains("invalid operand"),
        // It reads these constants in another type.
        (line.starts_with("v_ldexp_f16") || line.contains("_bf16")) && error.contains("invalid operand"),
    ];
    values.iter().any(|words| error.contains(words))
        || is_rare.contains(&true)
        || has_free_address
        || has_aperture_offset
        || is_float_mask
}

/// What llvm-mc takes and we refuse, since its bytes do not do what the text says.
fn is_misencoded(line: &str, printed: &str, refusal: &str) -> bool {
    let refusals = ["needs a destination", "has no `src_lds_direct`", "operand 1 of `s_get_barrier_state`"];
    let is_cut = (line.contains("barrier") && (line.contains("src_") || line.contains("null")))
        || (line.contains("wmma") && line.contains("null"));
    let drops_literal = printed.contains("_dpp") && refusal.contains("must be");
    let shifts_operands = printed.contains("_ci_u32_sdwa") && line.matches("vcc").count() < 2;
    let is_rare = [
        // The number is cut short, or becomes infinite.
        refusal.contains("-bit constant")
            && (line.contains("s_setreg_imm32") || line.contains("v_ldexp_f16")),
        refusal.contains("-bit constant") && printed.contains("0x7f800000"),
        // The field says that a literal follows, and none does.
        printed.contains("_sdwa") && printed.contains("0xffff"),
        // The flag is read as the missing operand.
        line.ends_with(" scc") && printed.contains("src_scc"),
        // The registers end past the last one, or the aperture is not a register pair of the lane.
        line.contains("v[255:") || (line.contains("src_shared_base") && refusal.contains("2 VGPRs")),
        // llc holds 64-bit shifts to one scalar source, and on gfx1250 llvm-mc does not.
        line.contains("rev_") && line.contains("64") && refusal.contains("too many SGPRs"),
    ];
    refusals.iter().any(|words| refusal.contains(words))
        || is_rare.contains(&true)
        || printed.contains("/*Invalid")
        || is_cut
        || drops_literal
        || shifts_operands
}

#[derive(Clone)]
struct Line {
    form: Form,
    suffix: Suffix,
    operands: Vec<Operand>,
    modifiers: Modifiers,
}

/// A line as a user wrote it, and our size and text for it or our reason to refuse it.
type Case = (String, Result<(u32, String), String>);

#[test]
fn single_instructions_agree_with_llvm_mc() {
    compare(distinct_targets(), |target, rng, count| {
        let forms = single_forms(target);
        let opcodes: Vec<_> = forms.chunk_by(|a, b| a.opcode() == b.opcode()).collect();
        let case = |_| {
            let forms = opcodes[rng.usize(..opcodes.len())];
            let line = Line::changed(forms[rng.usize(..forms.len())], rng, target);
            let ours =
                line.select(target).map(|form| (form.size(&line.operands, target), line.print(form, target)));
            (line.text(target), ours)
        };
        (0..count).map(case).collect()
    });
}

#[test]
fn dual_instructions_agree_with_llvm_mc() {
    let halves = |target: &Target| -> Vec<Form> {
        Opcode::all().flat_map(|opcode| opcode.forms(target)).filter(|form| form.is(Class::Dual)).collect()
    };
    let targets = distinct_targets().into_iter().filter(|target| !halves(target).is_empty()).collect();
    compare(targets, |target, rng, count| {
        let mut forms = halves(target);
        // llvm-mc compares the wrong operands of a dot product in the long encoding.
        forms.retain(|form| !(form.is(Class::Dot) && target.has(Feature::Gfx1250Insts)));
        let case = |_| {
            let lines = [(); 2].map(|()| Line::dual_half(forms[rng.usize(..forms.len())], rng, target));
            (lines.each_ref().map(|line| line.text(target)).join(" :: "), select_both(&lines, target))
        };
        (0..count).map(case).collect()
    });
}

fn select_both(lines: &[Line; 2], target: &Target) -> Result<(u32, String), String> {
    let half = |index: usize| {
        let Line { operands, modifiers, .. } = &lines[index];
        lines[index].select(target).map(|form| DualHalf { form, operands, modifiers })
    };
    let forms = select_pair([half(0)?, half(1)?], target).map_err(|mismatch| mismatch.message)?;
    let size = |index: usize| forms[index].size(&lines[index].operands, target);
    Ok((size(0).max(size(1)), [0, 1].map(|index| lines[index].print(forms[index], target)).join(" :: ")))
}

/// `WAVEFENCE_SEED` and `WAVEFENCE_LINES` give a different or a longer run.
fn compare(targets: Vec<Target>, cases: impl Fn(&Target, &mut Rng, u64) -> Vec<Case>) {
    let setting = |name, usual| std::env::var(name).map_or(usual, |value| value.parse().unwrap());
    let mut rng = Rng::with_seed(setting("WAVEFENCE_SEED", 1));
    let mut differences = Differences::default();
    for target in &targets {
        let (lines, ours): (Vec<_>, Vec<_>) =
            cases(target, &mut rng, setting("WAVEFENCE_LINES", 2000)).into_iter().unzip();
        let mut taken = Vec::new();
        for ((line, ours), theirs) in lines.iter().zip(ours).zip(assemble(target, &lines)) {
            match (ours, theirs) {
                (Ok((size, _)), Ok(theirs)) if size != theirs.size() => {
                    differences.add("size", target, format!("{line}: {size}, not {}", theirs.size()));
                }
                (Ok((_, text)), Ok(theirs)) => {
                    match decode(&theirs.bytes, line, target).map(|ours| (ours.text(target), ours.size)) {
                        Ok((decoded, size)) if size == theirs.bytes.len() => {
                            // It gives some 16-bit operands a literal of single precision, of which only half counts.
                            let is_wide = line.contains("16") && line.contains(".") && line.contains("00000");
                            taken.extend(
                                (decoded != text && !is_wide).then(|| (decoded, (line, theirs.clone()))),
                            );
                        }
                        // llvm-mc cuts the number of a named source to a field that cannot hold it.
                        Err(_)
                            if line.contains("src_") || (line.starts_with("s_") && line.contains("null")) => {
                        }
                        other => differences.add("not decoded", target, format!("{line}: {other:?}")),
                    }
                    taken.push((text, (line, theirs)));
                }
                (Ok(_), Err(error)) if is_unchecked(line, &error) => {}
                (Ok(_), Err(error)) => {
                    differences.add(&format!("only we take: {error}"), target, line.clone())
                }
                (Err(message), Ok(theirs)) if is_misencoded(line, &theirs.text, &message) => {}
                (Err(message), Ok(theirs)) => {
                    let kind = message
                        .split(['`', ':'])
                        .step_by(2)
                        .collect::<String>()
                        .replace(char::is_numeric, "");
                    differences.add(
                        &format!("only we refuse: {kind}"),
                        target,
                        format!("{line} = {}", theirs.text),
                    );
                }
                (Err(_), Err(_)) => {}
            }
        }
        assert!(taken.len() > lines.len() / 20, "too few valid lines on {}", target.processor);
        let (printed, originals): (Vec<_>, Vec<_>) = taken.into_iter().unzip();
        for ((text, (line, original)), again) in printed.iter().zip(originals).zip(assemble(target, &printed))
        {
            if !again.is_ok_and(|again| again.bytes == original.bytes || again.text == original.text) {
                differences.add("printed wrongly", target, format!("{line} as {text}"));
            }
        }
    }
    differences.assert_none();
}

const INTEGERS: &[i64] = &[
    0,
    1,
    7,
    64,
    65,
    -1,
    -16,
    -17,
    255,
    256,
    0x1234,
    0x3c00,
    0x3f80,
    0xbc00,
    0xffff,
    0x10000,
    0xfffff,
    0x100000,
    0x3f80_0000,
    0x7fff_ffff,
    0xffff_ffff,
    0x1_2345_6789,
    -0x8001,
];
const FLOATS: &[f64] = &[0.0, 0.5, -4.0, 3.0, 0.1, 1e9, 1e40, 1e-9];
const OFFSETS: &[i64] = &[8, -8, 2047, 2048, -2048, -2049, 4095, 4096, -4096, -4097, 65535, 65536, 0x7f_ffff];
const NAMES: &[&str] = &[
    "vcc",
    "vcc_lo",
    "vcc_hi",
    "exec",
    "exec_lo",
    "m0",
    "null",
    "src_scc",
    "src_vccz",
    "src_shared_base",
    "src_lds_direct",
    "flat_scratch",
    "flat_scratch_lo",
];

impl Line {
    fn example(form: Form, target: &Target) -> Line {
        let (operands, modifiers) = form.example(target);
        Line { form, suffix: form.suffix(), operands, modifiers }
    }

    fn changed(form: Form, rng: &mut Rng, target: &Target) -> Line {
        let mut line = Line::example(form, target);
        if rng.bool() {
            line.suffix = Suffix::None;
        }
        for _ in 0..rng.u8(1..=3) {
            match rng.u8(..20) {
                // llvm-mc would read a flag after it as a symbol in its place.
                0 if line.modifiers == Modifiers::NONE && line.operands.pop().is_some() => break,
                1..=5 => line.add_modifier(rng),
                _ => line.change_operand(rng),
            }
        }
        line
    }

    fn dual_half(form: Form, rng: &mut Rng, target: &Target) -> Line {
        let mut line = Line::example(form, target);
        for operand in &mut line.operands {
            if let Operand::Register { range, .. } = operand
                && range.file.is_vector()
            {
                range.first = rng.u16(..8) * u16::from(range.len);
            }
        }
        if rng.bool() {
            line.change_operand(rng);
        }
        line
    }

    fn add_modifier(&mut self, rng: &mut Rng) {
        // `dfmt` and `nfmt` stand among the operands.
        let choices = if rng.u8(..8) == 0 { EnumSet::all() } else { self.form.modifiers() };
        let choices: Vec<_> = (choices - Modifier::Dfmt - Modifier::Nfmt).iter().collect();
        let value = match rng.choice(choices) {
            None => return,
            Some(modifier @ Modifier::Offset) => (modifier, *rng.choice(OFFSETS).unwrap()),
            Some(modifier @ (Modifier::Mul | Modifier::Div)) => (modifier, 2),
            Some(modifier @ Modifier::RowBcast) => (modifier, 15),
            Some(modifier @ (Modifier::Dmask | Modifier::Dim)) => (modifier, rng.i64(..).rem_euclid(8)),
            Some(modifier) => (modifier, 1),
        };
        self.modifiers.set(value.0, value.1).unwrap();
    }

    fn change_operand(&mut self, rng: &mut Rng) {
        let Some(index) = rng.choice(0..self.operands.len()) else { return };
        let old = self.operands[index];
        let is_vector_access =
            matches!(self.form.slots()[index].role, Role::Address | Role::Base | Role::Data);
        let len = old.as_register().map_or(1, |range| range.len);
        let register = |file, first| Operand::register(RegRange::new(file, first, len));
        self.operands[index] = match (rng.u8(..12), old) {
            (0..=2, _) => register(RegFile::Sgpr, *rng.choice(&[0, 1, 2, 4, 8, 12, 100, 104]).unwrap()),
            (3, _) => register(*rng.choice(&[RegFile::Vgpr, RegFile::Agpr, RegFile::Ttmp]).unwrap(), 4),
            (4, Operand::Register { range, half, modifiers }) if range.file.is_vector() => {
                let first = *rng.choice(&[41, 128, 160, 255]).unwrap();
                Operand::Register {
                    range: RegRange { first, ..range },
                    half: half.map(|_| Half::High),
                    modifiers,
                }
            }
            (5, Operand::Register { range, .. }) if range.file <= RegFile::Sgpr => {
                RegRange { len: rng.u8(1..=4), ..range }.into()
            }
            (6, Operand::Register { .. }) => {
                let modifier = rng.choice([SourceModifier::Neg, SourceModifier::Abs, SourceModifier::Sext]);
                old.with(modifier.unwrap()).filter(|_| old.modifiers().is_empty()).unwrap_or(old)
            }
            (7 | 8, _) => Operand::named(rng.choice(NAMES).unwrap()).unwrap(),
            // llvm-mc reads `off` as a symbol elsewhere, and the low bits of a float as an immediate.
            (9, _) if is_vector_access => Operand::Off,
            (9, _) if self.form.slots()[index].width != 0 && !self.form.is(Class::Smem) => {
                Operand::float(*rng.choice(FLOATS).unwrap())
            }
            _ => Operand::integer(*rng.choice(INTEGERS).unwrap()),
        };
    }

    fn select(&self, target: &Target) -> Result<Form, String> {
        let form = select(self.form.opcode(), self.suffix, &self.operands, &self.modifiers, target);
        form.map_err(|mismatch| mismatch.message)
    }

    fn print(&self, form: Form, target: &Target) -> String {
        print(form, &self.operands, &self.modifiers, target)
    }

    /// The line with its numbers as they are, and not as its form would print them.
    fn text(&self, target: &Target) -> String {
        let hide = |operand: &Operand| match operand {
            Operand::Integer { .. } | Operand::Float { .. } => Operand::Text(0),
            _ => *operand,
        };
        let mut numbers = self.operands.iter().filter_map(|operand| match operand {
            Operand::Integer { value, .. } => Some(value.to_string()),
            Operand::Float { value, .. } => Some(format!("{value:.9}")),
            _ => None,
        });
        let mut text = String::new();
        let operands: Vec<_> = self.operands.iter().map(hide).collect();
        self.form.write(&mut text, &operands, &self.modifiers, target, |out, _| out.extend(numbers.next()));
        text.replacen(&self.form.to_string(), &format!("{}{}", self.form.opcode(), self.suffix.text()), 1)
    }
}
