//! `--mcpu` and `--kernel`.

use wavefence_object::{Binary, Request};

use crate::{RACY, assemble, bundle, disassemble_with, link};

#[test]
fn a_target_is_chosen_as_a_loader_chooses() {
    let generic = format!(".amdhsa_code_object_version 6\n{RACY}");
    let generic = crate::tool(
        "llvm-mc",
        &["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx9-generic", "-filetype=obj"],
        generic,
    );
    let [on, off] = ["gfx906 +xnack", "gfx906 -xnack"].map(|target| assemble(target, RACY));
    let file = bundle(
        &["--compress"],
        &[("gfx906:xnack+", &on), ("gfx906:xnack-", &off), ("gfx9-generic", &generic)],
    );
    let chosen = |mcpu| match disassemble_with(&file, Request { mcpu, ..Request::default() }) {
        Ok(listing) => listing.program.target.id(),
        Err(error) => error.to_string(),
    };
    assert_eq!(chosen(Some("gfx906:xnack-")), "gfx906:xnack-");
    assert_eq!(chosen(Some("gfx902")), "gfx9-generic");
    assert!(chosen(Some("gfx906")).ends_with("choose one with --mcpu: gfx906:xnack+, gfx906:xnack-"));
    assert!(chosen(None).contains("several targets"));
    assert_eq!(
        chosen(Some("gfx1100")),
        "the file has no code for gfx1100; it has gfx906:xnack+, gfx906:xnack-, gfx9-generic"
    );
}

#[test]
fn a_kernel_is_chosen_by_any_of_its_names() {
    let symbols = ["_ZN4blas4axpyIfEEvPT_", "_ZN4blas4axpyIdEEvPT_", "_Z6axpy_2Pf", "scale"];
    let kernel = |name: &str| {
        RACY.replace(".Ldone", &format!(".L{name}"))
            .replace(" k", &format!(" {name}"))
            .replace("-k", &format!("-{name}"))
            .replace("k:", &format!("{name}:"))
    };
    let file = link(&assemble("gfx900", &symbols.map(kernel).join(".text\n")));
    let chosen = |name| {
        let binary = Binary::open(&file).unwrap();
        let choice = binary.choose(Request { kernel: Some(name), ..Request::default() });
        choice
            .and_then(|mut choice| binary.only_kernel(&mut choice))
            .unwrap_or_else(|error| error.to_string())
    };
    for name in [symbols[0], "void blas::axpy<float>(float *)", "blas::axpy<float>", "y<float"] {
        assert_eq!(chosen(name), symbols[0], "{name}");
    }
    assert_eq!(chosen("axpy_2"), symbols[2]);
    assert_eq!(
        chosen("axpy"),
        "choose one of 2 kernels with --kernel:\n  void blas::axpy<double>(double*)\n  void blas::axpy<float>(float*)"
    );
    assert!(chosen("gemm").starts_with("no kernel is called `gemm`; the file has\n  axpy_2(float*)"));
    let listing = disassemble_with(&file, Request { kernel: Some("scale"), ..Request::default() }).unwrap();
    assert!(listing.text.contains("scale:") && !listing.text.contains("axpy"), "{}", listing.text);
}
