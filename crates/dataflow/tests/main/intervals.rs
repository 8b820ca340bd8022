use fastrand::Rng;
use wavefence_dataflow::constants::{Assignment, immediate};
use wavefence_dataflow::intervals::{Interval, Intervals, Propagation};
use wavefence_isa::integer::{Evaluator, Inputs};
use wavefence_isa::{RegFile, RegRange};
use wavefence_machine::registers::RegUnits;

use crate::{Graph, graph};

/// The interval of `v0` at the end of the text.
fn v0_after(code: &str) -> Interval {
    let Graph { program, cfg, order } = graph(&format!("{code}; s_endpgm"));
    let mut propagation = Propagation::new(&program);
    let mut state = propagation.solve(&cfg, &order).unwrap().pop().unwrap();
    cfg.blocks.last().unwrap().ids().for_each(|id| propagation.step(id, &mut state));
    state.of_register(RegUnits::of(RegRange::new(RegFile::Vgpr, 0, 1)))
}

#[test]
fn paths_join_and_loops_widen() {
    let between = |low, high| Interval { low, high };
    for (code, expected) in [
        ("s_movk_i32 s0, 0xffff; s_addk_i32 s0, 9; v_mov_b32 v0, s0", between(8, 8)),
        (
            "v_mbcnt_lo_u32_b32 v0, -1, 0; v_mbcnt_hi_u32_b32 v0, -1, v0; v_lshlrev_b32 v0, 2, v0",
            between(0, 252),
        ),
        ("v_mov_b32 v0, 4; s_cbranch_vccz end; v_mov_b32 v0, 9; end:", between(4, 9)),
        ("v_mov_b32 v0, 4; again: v_add_u32 v1, 1, v1; s_cbranch_vccz again", between(4, 4)),
        ("v_mov_b32 v0, 4; again: v_add_u32 v0, 1, v0; s_cbranch_vccz again", Interval::ANY),
        ("v_mov_b32 v0, 4; ds_read_b64 v[0:1], v2", Interval::ANY),
        ("v_mov_b32 v0, 4; s_swappc_b64 s[30:31], s[4:5]", Interval::ANY),
        ("v_add_u32_e64 v0, -1, 2 clamp", Interval::ANY),
        // The lanes that were off keep what they had.
        ("s_mov_b64 exec, 1; v_mov_b32 v0, 4", between(4, 4)),
        ("s_mov_b64 exec, 1; v_mov_b32 v0, 4; s_mov_b64 exec, -1", Interval::ANY),
    ] {
        assert_eq!(v0_after(code), expected, "{code}");
    }
}

/// Random straight code is run on the integer semantics, from random values.
#[test]
fn an_interval_holds_the_value_that_is_computed() {
    const SCALAR: &str = "s_add_u32 s_sub_i32 s_mul_i32 s_lshl_b32 s_lshr_b32 s_ashr_i32 s_and_b32 s_or_b32";
    const VECTOR: &str = "v_add_u32 v_sub_u32 v_mul_u32_u24 v_mul_i32_i24 v_lshlrev_b32 v_lshrrev_b32 v_ashrrev_i32 v_and_b32 v_or_b32";
    const THREE: &str = "v_add3_u32 v_or3_b32 v_lshl_add_u32 v_add_lshl_u32 v_lshl_or_b32";
    let mut bounded = 0;
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let line = |_| {
            let [d, a, b, c] = [(); 4].map(|()| rng.u8(..3));
            let number = rng.u32(..) >> rng.u32(..32);
            let mut among = |names: &'static str| rng.choice(names.split(' ').collect::<Vec<_>>()).unwrap();
            let lines = [
                format!("{} s{d}, s{a}, {number};", among(SCALAR)),
                format!("{} s{d}, s{a}, s{b};", among(SCALAR)),
                format!("{} s{d}, {};", among("s_movk_i32 s_addk_i32 s_mulk_i32"), number & 0xffff),
                format!("{} v{d}, {number}, v{a};", among(VECTOR)),
                format!("{} v{d}, s{a}, v{b};", among(VECTOR)),
                format!("{} v{d}, v{a}, v{b}, v{c};", among(THREE)),
                format!("v_and_b32 v{d}, {number}, v{a};"),
            ];
            rng.choice(lines).unwrap()
        };
        let code: String = (0..24).map(line).collect();
        let program = graph(&code).program;
        let (mut propagation, mut state) = (Propagation::new(&program), Intervals::default());
        let mut values = [[(); 3]; 2].map(|file| file.map(|()| rng.u32(..)));
        let place = |range: RegRange| (usize::from(range.file.is_vector()), usize::from(range.first));
        for id in program.ids() {
            let inst = program.instruction(id).unwrap();
            let assignment = Assignment::of(&inst).unwrap();
            let sources = std::array::from_fn(|source| {
                let Some(operand) = assignment.sources[source].map(|index| &inst.operands[index]) else {
                    return 0;
                };
                let held = operand.as_register().map(place).map(|(file, number)| values[file][number]);
                held.or(immediate(inst.form, operand, assignment.source_types[source])).unwrap().into()
            });
            let evaluator = Evaluator::new(&inst.form.arithmetic().unwrap(), inst.modifiers).unwrap();
            let value = evaluator.evaluate(Inputs { sources, ..Inputs::default() }).bits as u32;
            let (file, number) = place(assignment.destination);
            values[file][number] = value;
            propagation.step(id, &mut state);
            let interval = state.of_register(RegUnits::of(assignment.destination));
            assert!(
                (interval.low..=interval.high).contains(&value),
                "seed {seed}, {id:?}: {value} in {interval:?}\n{code}"
            );
            bounded += usize::from(interval != Interval::ANY);
        }
    }
    assert!(bounded > 2_000, "only {bounded} results were bounded");
}
