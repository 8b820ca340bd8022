//! Each modifier of each form in the table changes what the instruction does, or is refused.

use std::collections::{BTreeSet, HashSet};

use wavefence_isa::{
    Class, Form, Modifier, Modifiers, Opcode, Operand, Os, Processor, RegFile, RegRange, Role,
    SourceModifier, Target, select,
};
use wavefence_machine::{FunctionKind, InstId, Program};

use super::control::ControlOp;
use super::{Op, Step, Wave};
use crate::number::Mode;
use crate::{Code, Piece};

type Line = (Vec<Operand>, Modifiers);

/// Waves whose registers hold what brings out one modifier or another: any bits, small numbers, floats near 1, extremes.
fn waves(target: &Target) -> Vec<Wave> {
    let mut rng = fastrand::Rng::with_seed(1);
    let fills: [fn(&mut fastrand::Rng) -> u32; 8] = [
        |rng| rng.u32(..),
        |rng| 16 * rng.u32(1..64),
        |rng| rng.u32(..) & 0x87ff_87ff | 0x3800_3800,
        |rng| rng.u32(..) & 0x80ff_80ff | 0x3f00_3f00,
        |rng| rng.u32(..) & 0x0303_0303,
        |rng| !rng.u32(..256),
        |rng| [0x3c00_3c00, 0xbc00_bc00, 0x7fff_7fff][rng.usize(..3)],
        |rng| {
            let halves = [0, 0, 1, 0x3c00, 0x4000, 0x7c00, 0x7fff, 0x8000, 0xbc00, 0xc000, 0xffff];
            halves[rng.usize(..halves.len())] << 16 | halves[rng.usize(..halves.len())]
        },
    ];
    let mut waves = Vec::new();
    for (index, fill) in fills.iter().cycle().take(9 * fills.len()).enumerate() {
        let mut wave = Wave::new(target, InstId(0));
        // The output scale acts only outside IEEE mode, and where denormals are flushed.
        wave.mode = Mode(Mode::DX10_CLAMP | if index % 3 == 0 { 0 } else { Mode::DENORMALS });
        for (file, count, lanes) in [(RegFile::Vgpr, 12, 64), (RegFile::Sgpr, 12, 1), (RegFile::Vcc, 2, 1)] {
            for (register, lane) in
                (0..count).flat_map(|register| (0..lanes).map(move |lane| (register, lane)))
            {
                wave.registers.set(RegRange::new(file, register, 1), lane, fill(&mut rng).into());
            }
        }
        wave.registers.set(RegRange::new(RegFile::Exec, 0, 2), 0, rng.u64(..) | rng.u64(..));
        wave.registers.set(RegRange::M0, 0, if index < 12 { 0x1_0000 } else { 0 });
        waves.push(wave);
    }
    waves
}

/// Pairs of lines that differ in one modifier, or in one item of one.
fn pairs(form: Form, target: &Target) -> Vec<(String, [Line; 2])> {
    use Modifier::*;
    let (operands, mut plain) = form.example(target);
    if form.modifiers().contains(Bitop3) {
        plain.set(Bitop3, 0x96).unwrap();
    }
    let with =
        |mut modifiers: Modifiers, modifier, value| modifiers.set(modifier, value).ok().map(|()| modifiers);
    let sources = form.slots().iter().filter(|it| it.role == Role::Source).count();
    let mut pairs = Vec::new();
    for modifier in form.modifiers() - Modifier::CACHE_BITS {
        let items = |count: usize, from: i64| (0..count).map(|at| (Some(from), from ^ 1 << at)).collect();
        let changes: Vec<(Option<i64>, i64)> = match modifier {
            OpSel => items(4, 0),
            NegLo | NegHi => items(sources, 0),
            OpSelHi => items(sources, (1 << sources) - 1),
            Src0Sel | Src1Sel | DstSel => vec![(Some(6), 5)],
            DstUnused => vec![(Some(0), 2)],
            RowMask | BankMask => vec![(None, 2)],
            Mul | Div | QuadPerm | Dpp8 | Bitop3 => vec![(None, 2)],
            Offset | Offset0 | Offset1 => vec![(None, 32)],
            RowBcast => vec![(None, 15)],
            _ => vec![(None, 1)],
        };
        // An instruction has one DPP control, which takes the place of the example's.
        let is_control = (RowShl..=RowXmask).contains(&modifier);
        let base = if modifier == DstUnused { with(plain, DstSel, 0).unwrap() } else { plain };
        for (from, to) in changes {
            let first = from.map_or(Some(base), |from| with(base, modifier, from));
            let second = with(if is_control { Modifiers::NONE } else { base }, modifier, to);
            if let Some((first, second)) = first.zip(second).filter(|(first, second)| first != second) {
                let name = format!("{}:{to}", modifier.name());
                pairs.push((name, [first, second].map(|it| (operands.clone(), it))));
            }
        }
    }
    for index in 0..operands.len() {
        for modifier in [SourceModifier::Neg, SourceModifier::Abs, SourceModifier::Sext] {
            let Some(operand) = operands[index].with(modifier).filter(|it| it.as_register().is_some()) else {
                continue;
            };
            let (mut changed, mut modifiers) = (operands.clone(), plain);
            changed[index] = operand;
            if form.is(Class::Sdwa) && modifier == SourceModifier::Sext {
                let is_first = form.slots()[..index].iter().all(|it| it.role != Role::Source);
                modifiers.set(if is_first { Src0Sel } else { Src1Sel }, 0).unwrap();
            }
            pairs.push((
                format!("{modifier:?}:{index}"),
                [(operands.clone(), modifiers), (changed, modifiers)],
            ));
        }
    }
    let is_valid = |line: &Line| {
        select(form.opcode(), form.suffix(), &line.0, &line.1, target).is_ok_and(|it| it == form)
    };
    pairs.retain(|(_, lines)| lines.iter().all(is_valid));
    pairs
}

/// Whether either line is refused or is a mere hint, or else some wave can tell the two apart.
fn is_heeded(form: Form, target: &Target, lines: &[Line; 2], waves: &[Wave]) -> bool {
    let programs = lines.each_ref().map(|(operands, modifiers)| {
        let mut program = Program::new(*target);
        program.push(form, operands, modifiers, Default::default());
        if form.opcode().name().starts_with("v_dual_") {
            let second = program.push(form, operands, modifiers, Default::default());
            program.set_second_half(second);
        }
        program.end_function(None, FunctionKind::Fragment);
        program
    });
    let codes = programs.each_ref().map(|program| Code::new(program, &program.functions[0]));
    let run = |code: &Code, wave: &Wave| -> (Wave, Option<[Vec<Piece>; 2]>, Vec<u8>) {
        let mut wave = wave.clone();
        match wave.step(code) {
            Ok(Step::Issue(access)) => (wave, Some([access.reads, access.writes]), access.data),
            Ok(_) => (wave, None, Vec::new()),
            Err(fault) => (wave, None, fault.message.into()),
        }
    };
    codes.iter().any(|code| matches!(code.ops[0], Err(_) | Ok(Op::Control(ControlOp::Nothing))))
        || waves.iter().any(|wave| run(&codes[0], wave) != run(&codes[1], wave))
}

/// Where a modifier cannot change the result, by the instruction's own definition.
fn is_moot(name: &str, modifier: &str) -> bool {
    let has = |words: &[&str]| name.split('_').any(|word| words.contains(&word));
    let is_test = name.starts_with("v_cmp");
    // These give a constant, and in a wave of 32 `v_mbcnt_hi` counts nothing.
    (is_test && has(&["f", "t", "tru"]) || name.starts_with("v_mbcnt_hi"))
        || match (modifier, modifier.split(':').next().unwrap()) {
            (_, "scale_offset") => has(&["b8", "i8", "u8"]),
            // The sign is not looked at.
            (_, "Abs" | "Neg") if is_test => has(&["o", "u"]),
            ("Abs:1", _) if has(&["fixup"]) => true,
            ("Abs:4" | "Neg:4", _) if name.starts_with("v_div_scale") => true,
            (_, "Abs" | "Neg") => name.contains("frexp_exp") || has(&["preop"]),
            // Nor are the bits above the lowest few.
            (_, "Sext") => has(&["lshlrev", "lshrrev", "ashrrev", "class", "ubyte0", "off", "ffbl"]),
            // The result is in range as it is.
            (_, "clamp") => ["v_cvt_i", "v_cvt_u", "v_trig_preop"].iter().any(|it| name.starts_with(it)),
            // A source of 0 gives what a lane that is left out has.
            (_, "bound_ctrl") => name.contains("_gt_u") || has(&["dot2c", "dot4c", "dot8c"]),
            // A dot product's sum has no halves, and a move takes both choices from `op_sel`.
            ("op_sel_hi:3", _) if name.starts_with("v_dot") => true,
            (_, "op_sel_hi") => name == "v_pk_mov_b32",
            _ => false,
        }
}

#[test]
fn every_modifier_is_modelled_or_refused() {
    let (mut seen, mut ignored, mut count) = (HashSet::new(), BTreeSet::new(), 0);
    for target in Processor::all().map(|processor| Target::new(processor, Os::Hsa)) {
        let waves = waves(&target);
        for form in Opcode::all().flat_map(|opcode| opcode.forms(&target)).filter(|&form| seen.insert(form)) {
            for (modifier, lines) in pairs(form, &target) {
                count += 1;
                if !is_moot(form.opcode().name(), &modifier) && !is_heeded(form, &target, &lines, &waves) {
                    ignored.insert(format!("{form} {modifier}"));
                }
            }
        }
    }
    println!("{count} modifiers of {} forms", seen.len());
    assert!(count > 20_000 && ignored.is_empty(), "{}", Vec::from_iter(ignored).join("\n"));
}
