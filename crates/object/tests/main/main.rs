//! Code objects that LLVM 22's tools make, in each of their wrappings.

mod choice;
mod containers;
mod damage;
mod listings;
mod robust;
mod versions;

use std::fs;

use wavefence_core::{Input, Options, Report, Request, check};
use wavefence_object::{Binary, Disassembler, Disassembly, Extent, Result};
use wavefence_testkit::run;

/// It has a race on v1, and a branch.
const RACY: &str = "
    .globl k
    .p2align 8
    .type k,@function
k:  global_load_dword v1, v[2:3], off
    s_cbranch_scc1 .Ldone
    v_add_f32 v0, v1, v1
.Ldone:
    s_endpgm
    .size k, .-k
    .rodata
    .p2align 6
    .amdhsa_kernel k
    .amdhsa_next_free_vgpr 4
    .amdhsa_next_free_sgpr 8
    .end_amdhsa_kernel
";

#[track_caller]
fn tool(name: &str, arguments: &[&str], input: impl AsRef<[u8]>) -> Vec<u8> {
    let output = run(&format!("{name}-22"), arguments, input);
    assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// For a tool that takes only files. `@N` in an argument is the path of input N, and `@out` that of the result.
#[track_caller]
fn tool_on_files(name: &str, arguments: &[&str], inputs: &[&[u8]]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    for (index, input) in inputs.iter().enumerate() {
        fs::write(folder.path().join(index.to_string()), input).unwrap();
    }
    let arguments: Vec<_> =
        arguments.iter().map(|it| it.replace('@', &format!("{}/", folder.path().display()))).collect();
    let printed = tool(name, &arguments.iter().map(String::as_str).collect::<Vec<_>>(), "");
    fs::read(folder.path().join("out")).unwrap_or(printed)
}

/// `target` is a processor, then features after a space.
#[track_caller]
fn assemble(target: &str, text: &str) -> Vec<u8> {
    let (mcpu, mattr) = target.split_once(' ').unwrap_or((target, ""));
    let flags =
        ["-triple=amdgcn-amd-amdhsa", &format!("-mcpu={mcpu}"), &format!("-mattr={mattr}"), "-filetype=obj"];
    tool("llvm-mc", &flags, text)
}

fn link(object: &[u8]) -> Vec<u8> {
    tool_on_files("ld.lld", &["-shared", "@0", "-o", "@out"], &[object])
}

fn bundle(flags: &[&str], objects: &[(&str, &[u8])]) -> Vec<u8> {
    let targets: String = objects.iter().map(|(id, _)| format!(",hipv4-amdgcn-amd-amdhsa--{id}")).collect();
    let mut arguments =
        vec![format!("--targets=host-x86_64-unknown-linux-gnu{targets}"), "--input=/dev/null".into()];
    arguments.extend((0..objects.len()).map(|index| format!("--input=@{index}")));
    let arguments: Vec<_> = arguments
        .iter()
        .map(String::as_str)
        .chain(["--type=o", "--output=@out"])
        .chain(flags.iter().copied())
        .collect();
    tool_on_files(
        "clang-offload-bundler",
        &arguments,
        &objects.iter().map(|&(_, bytes)| bytes).collect::<Vec<_>>(),
    )
}

/// A host object file with these pieces in one section, each on a page of its own.
fn host(triple: &str, section: &str, pieces: &[&[u8]]) -> Vec<u8> {
    let bytes = |piece: &&[u8]| {
        format!(".p2align 12\n.byte {}\n", piece.iter().map(u8::to_string).collect::<Vec<_>>().join(","))
    };
    let text = format!(".section {section},\"a\"\n{}", pieces.iter().map(bytes).collect::<String>());
    tool("llvm-mc", &[&format!("-triple={triple}"), "-filetype=obj"], text)
}

fn disassemble_with(file: &[u8], request: wavefence_object::Request) -> Result<Disassembly> {
    let binary = Binary::open(file)?;
    binary.disassemble(&binary.choose(request)?)
}

#[track_caller]
fn disassemble(file: &[u8]) -> Disassembly {
    disassemble_with(file, Default::default()).unwrap()
}

fn request(listing: &Disassembly) -> Request {
    Request { source: listing.text.clone(), options: Options::default() }
}

fn checked(listing: &Disassembly) -> Report {
    check(Input { request: &request(listing), decoded: Some(&listing.program), memo: None })
}

/// As `check` takes a file: the name and the report of each unit.
fn units(file: &[u8]) -> Result<Vec<(String, Report)>> {
    let (binary, choice, mut reports) = (Binary::open(file)?, Default::default(), Vec::new());
    for image in &binary.images {
        image.code_objects(&choice, |object| {
            object.units(&choice).into_iter().try_for_each(|id| {
                let mut disassembler = Disassembler::new(object.target);
                disassembler.add(object, &[id], Extent::Unit)?;
                reports.push((object.function(id).name.to_string(), checked(&disassembler.take())));
                Ok::<_, wavefence_object::Error>(())
            })
        })?;
    }
    Ok(reports)
}

/// Each finding of a file, as `kernel: register`.
#[track_caller]
fn races(file: &[u8]) -> Vec<String> {
    let findings = units(file).unwrap().into_iter().flat_map(|(_, report)| report.findings);
    findings.map(|it| format!("{}: {}", it.kernel.unwrap(), it.register.unwrap_or(it.message))).collect()
}
