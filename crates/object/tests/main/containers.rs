//! Every wrapping gives the code that is in it.

use wavefence_object::{Binary, is_binary};

use crate::{RACY, assemble, bundle, host, link, races, tool_on_files};

#[test]
fn a_race_is_found_in_each_kind_of_file() {
    let object = assemble("gfx900", RACY);
    let linked = link(&object);
    let plain = bundle(&[], &[("gfx900", &linked)]);
    let compressed = bundle(&["--compress"], &[("gfx900", &linked)]);
    let in_host = host("x86_64-linux-gnu", ".hip_fatbin", &[&plain]);
    let image = "--image=file=@0,triple=amdgcn-amd-amdhsa,arch=gfx900,kind=openmp";
    let offload_binary = tool_on_files("llvm-offload-binary", &["-o", "@out", image], &[&linked]);
    let files = [
        ("stripped", tool_on_files("llvm-strip", &["@0", "-o", "@out"], &[&linked])),
        ("library", link(&in_host)),
        ("archive", tool_on_files("llvm-ar", &["rc", "@out", "@0"], &[&in_host])),
        ("OpenMP", host("x86_64-linux-gnu", ".llvm.offloading", &[&offload_binary])),
        (
            "DLL",
            tool_on_files(
                "lld-link",
                &["/dll", "/noentry", "/out:@out", "@0"],
                &[&host("x86_64-windows-msvc", ".hip_fatbin", &[&plain])],
            ),
        ),
        ("object", object),
        ("linked", linked),
        ("bundle", plain),
        ("compressed", compressed),
        ("host", in_host),
    ];
    for (name, file) in files {
        assert!(is_binary(&file), "{name}");
        assert_eq!(races(&file), ["k: v1"], "{name}");
    }
}

/// LLVM 22 writes only the later headers.
#[test]
fn compressed_bundles_of_each_version_stand_in_a_row() {
    let plain = bundle(&[], &[("gfx900", &link(&assemble("gfx900", RACY)))]);
    let mut deflated = Vec::new();
    std::io::Read::read_to_end(
        &mut flate2::read::ZlibEncoder::new(&plain[..], Default::default()),
        &mut deflated,
    )
    .unwrap();
    let (size, hash) = ((plain.len() as u32).to_le_bytes(), [0; 8]);
    let first = [&b"CCOB\x01\0\0\0"[..], &size, &hash, &deflated].concat();
    let second =
        [&b"CCOB\x02\0\0\0"[..], &(deflated.len() as u32 + 24).to_le_bytes(), &size, &hash, &deflated]
            .concat();
    assert_eq!(races(&host("x86_64-linux-gnu", ".hip_fatbin", &[&first, &first])).len(), 2);
    assert_eq!(races(&host("x86_64-linux-gnu", ".hip_fatbin", &[&second, &plain, &second])).len(), 3);
}

#[test]
fn a_file_with_no_machine_code_says_what_it_has() {
    let refusal = |file: Vec<u8>| Binary::open(&file).err().unwrap().to_string();
    assert!(refusal(host("x86_64-linux-gnu", ".rodata", &[b"text"])).contains("no AMDGPU code object"));
    assert!(refusal(bundle(&[], &[("gfx900", b"BC\xc0\xde....")])).contains("-fgpu-rdc"));
    assert!(!is_binary(b"MZ_macro v0, v1\n") && !is_binary(b"CCOB = 1\n"));
}
