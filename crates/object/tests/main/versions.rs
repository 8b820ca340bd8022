//! The code object versions that LLVM 22 no longer writes, made by changing the headers of those that it does.

use wavefence_machine::DescriptorField;

use crate::{RACY, assemble, disassemble, disassemble_with, link, races, tool};

const ABI_VERSION: usize = 8;
const FLAGS: usize = 48;

#[test]
fn version_3_has_one_bit_for_xnack() {
    let mut file = link(&assemble("gfx900", RACY));
    for (bits, id) in [(0, "gfx900:xnack-"), (1, "gfx900")] {
        (file[ABI_VERSION], file[FLAGS + 1]) = (1, bits);
        assert_eq!(disassemble(&file).program.target.id(), id);
        assert_eq!(races(&file), ["k: v1"]);
    }
    file[ABI_VERSION] = 5;
    assert!(
        disassemble_with(&file, Default::default()).unwrap_err().to_string().contains("version 7 is newer")
    );
}

#[test]
fn version_2_has_a_header_before_the_code_and_its_facts_in_notes() {
    let yaml = "---\\nVersion: [ 1, 0 ]\\nKernels:\\n  - Name: k\\n    Args:\\n      - { Size: 4, Align: 4, ValueKind: ByValue }\\n\
        \x20     - { Size: 8, Align: 8, ValueKind: GlobalBuffer }\\n    CodeProps: { MaxFlatWorkGroupSize: 128 }\\n...\\n";
    let text = format!(
        ".amdgpu_hsa_kernel k\nk:\n.amd_kernel_code_t\nenable_sgpr_kernarg_segment_ptr = 1\nuser_sgpr_count = 2\n\
         workgroup_group_segment_byte_size = 512\n.end_amd_kernel_code_t\nflat_load_dword v1, v[2:3]\nv_mov_b32 v0, v1\ns_endpgm\n\
         .section .note.old,\"a\",@note\n.p2align 2\n.long 4, 16, 3\n.asciz \"AMD\"\n.long 0, 8, 0, 3\n\
         .long 4, 2f - 1f, 10\n.asciz \"AMD\"\n1: .ascii \"{yaml}\"\n2: .p2align 2\n"
    );
    let mut file = tool("llvm-mc", &["-triple=amdgcn-mesa-mesa3d", "-mcpu=gfx900", "-filetype=obj"], text);
    (file[7], file[ABI_VERSION], file[FLAGS], file[FLAGS + 1]) = (64, 0, 0, 0);
    assert_eq!(races(&file)[0], "k: v1");
    let listing = disassemble(&file);
    let descriptor = listing.program.functions[0].descriptor.as_ref().unwrap();
    assert_eq!((listing.program.target.id(), listing.program.len()), ("gfx803".into(), 3));
    assert_eq!(descriptor.get(DescriptorField::GroupSegmentFixedSize), Some(512));
    assert_eq!(descriptor.get(DescriptorField::UserSgprKernargSegmentPtr), Some(1));
    assert_eq!(descriptor.max_flat_workgroup_size, Some(128));
    assert_eq!((descriptor.arguments[1].offset, &*descriptor.arguments[1].value_kind), (8, "global_buffer"));
    crate::listings::reads_as_it_was_decoded(&listing);
}
