//! `Forms` remembers what it has selected, and must answer as if it did not.

use wavefence_isa::{Forms, Modifiers, Opcode, Operand, RegFile, RegRange, Suffix, Target, select};

#[test]
fn lines_of_one_shape_get_what_each_would_alone() {
    let (mut random, mut taken) = (fastrand::Rng::with_seed(1), 0);
    let register = |file, number| Operand::register(RegRange::new(file, number, 1));
    let registers = [0, 1, 99, 101].map(|number| register(RegFile::Sgpr, number));
    let vgprs = [0, 1, 2, 3, 127, 128].map(|number| register(RegFile::Vgpr, number));
    let integers = [-1, 0, 15, 16, 64, 65, 66, 0x2fff, 0x3118, 0x3c00].map(Operand::integer);
    let all = [&registers[..], &vgprs, &vgprs, &integers].concat();
    for name in ["gfx600", "gfx803", "gfx942", "gfx1030", "gfx1100", "gfx1250"] {
        let target = &Target::parse(name, "", "").unwrap();
        let mut forms = Forms::new(target);
        for opcode in Opcode::all() {
            let Some(count) =
                opcode.forms(target).last().map(|form| form.slots().len()).filter(|&it| it <= 4)
            else {
                continue;
            };
            for _ in 0..30 {
                let operands: Vec<_> = (0..count).map(|_| *random.choice(&all).unwrap()).collect();
                let alone = select(opcode, Suffix::None, &operands, &Modifiers::NONE, target).ok();
                assert_eq!(
                    forms.select(opcode, &operands, &Modifiers::NONE).ok(),
                    alone,
                    "{opcode} {operands:?}"
                );
                taken += usize::from(alone.is_some());
            }
        }
    }
    assert!(taken > 10_000, "{taken}");
}
