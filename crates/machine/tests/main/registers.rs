use wavefence_isa::{RegFile, RegRange};
use wavefence_machine::InstId;
use wavefence_machine::modes::{Banks, RegisterWrite};
use wavefence_machine::registers::{RegUnitSet, RegUnits, Use, gather};

use crate::read;

/// `None` where a bank is not known.
fn uses(processor: &str, text: &str, banks: Banks) -> Option<String> {
    let (program, mut uses) = (read(processor, text), Vec::new());
    let is_known = gather(&program.instruction(InstId(0)).unwrap(), banks, &program.target, &mut uses);
    let describe = |it: &Use| {
        let half = it.half.map_or(String::new(), |half| format!(" {half:?}"));
        format!("{:?} {}{half}", it.access, it.units.shared_with(it.units))
    };
    is_known.then(|| uses.iter().map(describe).collect::<Vec<_>>().join(", "))
}

#[test]
fn uses_include_implicit_registers_and_halves() {
    let uses = |processor, text| uses(processor, text, Banks::ZERO).unwrap();
    assert_eq!(uses("gfx900", "s_cselect_b64 s[0:1], vcc, 0"), "Write s[0:1], Read vcc, Read scc");
    assert!(uses("gfx900", "ds_write_b32 v0, v1 gds").contains("Read m0"));
    assert!(uses("gfx1100", "ds_store_b8 v0, v1").starts_with("Read v0, Read v1 Low"));
    assert!(uses("gfx1100", "ds_store_b16_d16_hi v0, v1").starts_with("Read v0, Read v1 High"));
    assert!(!uses("gfx1030", "ds_write_b8 v0, v1").contains("Low"));
}

#[test]
fn a_bank_that_differs_at_a_join_is_unknown() {
    // The first source is in bank 1, and the destination in bank 2.
    let (banks, text) = (Banks { bits: 0x81, unknown: 0 }, "v_mov_b32 v0, v1");
    assert!(uses("gfx1250", text, banks).unwrap().starts_with("Write v512, Read v257"));
    assert_eq!(
        uses("gfx1250", text, banks.join(Banks { bits: 0x85, unknown: 0 })),
        uses("gfx1250", text, banks)
    );
    assert_eq!(uses("gfx1250", text, banks.join(Banks::ZERO)), None);
    assert_eq!(Banks::ZERO.after_mode_write(u32::MAX, Some(0b01_10 << 12)), banks);
}

#[test]
fn a_write_of_a_hardware_register_has_its_bits_in_place() {
    let program = read("gfx900", "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 7\ns_setreg_b32 hwreg(3), s0");
    let writes = program.ids().map(|id| RegisterWrite::of(&program.instruction(id).unwrap()).unwrap());
    let writes: Vec<_> = writes.map(|write| (write.register, write.mask, write.value())).collect();
    assert_eq!(writes, [(RegisterWrite::MODE, 0x30, Some(0x30)), (3, u32::MAX, None)]);
}

#[test]
fn a_set_of_registers_agrees_with_their_ranges() {
    let mut ranges = Vec::new();
    for file in [RegFile::Vgpr, RegFile::Agpr, RegFile::Sgpr] {
        ranges.extend((0..18).flat_map(|first| [1, 4, 32].map(|len| RegRange::new(file, first, len))));
    }
    for &held in &ranges {
        let mut set = RegUnitSet::default();
        set.insert(RegUnits::of(held));
        assert!(!set.has_special());
        for &asked in &ranges {
            let end = |range: RegRange| range.first + u16::from(range.len);
            let overlaps = held.file == asked.file && held.first < end(asked) && asked.first < end(held);
            assert_eq!(set.may_overlap(RegUnits::of(asked)), overlaps, "{held} and {asked}");
        }
    }
}
