//! Source code that was given in place of what a compiler makes of it.

use crate::{Span, is_blank};

/// Only so many lines are looked at.
const MOST_LINES: usize = 2_000;

/// Later ones are more specific, and win where a text shows several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SourceLanguage {
    C,
    OpenCl,
    Hip,
    Cuda,
    Mlir,
    TritonMlir,
    Python,
    Triton,
}

impl SourceLanguage {
    /// The language of a text that could not be read, and the first line that shows it. That line is neither assembly
    /// nor IR, and comes before any that clearly is.
    pub fn of(text: &str) -> Option<(SourceLanguage, Span)> {
        let (mut language, mut first, mut is_in_comment) = (None, None, false);
        for line in text.split(['\n', '\r']).map(|it| it.trim_matches(is_blank)).take(MOST_LINES) {
            is_in_comment |= line.starts_with("/*");
            if is_in_comment || line.starts_with("//") || line.starts_with(';') {
                is_in_comment &= !line.contains("*/");
                continue;
            }
            if first.is_none() && is_compiled(line) {
                return None;
            }
            let shown = shown_by(line);
            if shown.is_some() && !line.starts_with('#') {
                let start = line.as_ptr().addr() - text.as_ptr().addr();
                first.get_or_insert(Span::new(start, start + line.len()));
            }
            language = language.max(shown);
        }
        language.zip(first)
    }

    pub fn name(self) -> &'static str {
        match self {
            SourceLanguage::C => "C or C++ source",
            SourceLanguage::OpenCl => "OpenCL source",
            SourceLanguage::Hip => "HIP or CUDA source",
            SourceLanguage::Cuda => "CUDA source",
            SourceLanguage::Mlir => "MLIR",
            SourceLanguage::TritonMlir => "Triton's MLIR",
            SourceLanguage::Python => "Python source",
            SourceLanguage::Triton => "Triton's Python source",
        }
    }

    /// How it becomes LLVM IR for a processor.
    pub fn way_to_ir(self, mcpu: &str) -> String {
        let hipcc =
            format!("`hipcc --offload-arch={mcpu} --cuda-device-only -O3 -S -emit-llvm FILE` writes its IR");
        let clang = |language| {
            format!(
                "`clang{language} --target=amdgcn-amd-amdhsa -mcpu={mcpu} -nogpulib -O2 -S -emit-llvm FILE` writes its IR"
            )
        };
        let cache =
            "Triton keeps a kernel's IR as `.llir`, and its assembly as `.amdgcn`, under `~/.triton/cache`";
        match self {
            SourceLanguage::C => format!("{}; for HIP, {hipcc}", clang("")),
            SourceLanguage::OpenCl => clang(" -x cl"),
            SourceLanguage::Hip => hipcc,
            SourceLanguage::Cuda => format!("`hipify-perl` turns it into HIP, and then {hipcc}"),
            SourceLanguage::Mlir => {
                "lower it to the `llvm` and `rocdl` dialects with `mlir-opt`, and then `mlir-translate --mlir-to-llvmir` \
                writes its IR"
                    .into()
            }
            SourceLanguage::TritonMlir => cache.into(),
            SourceLanguage::Python | SourceLanguage::Triton => {
                format!("a Triton launch returns its kernel, whose `.asm[\"llir\"]` is the IR; {cache}")
            }
        }
    }
}

fn is_compiled(line: &str) -> bool {
    const STARTS: [&str; 11] = [
        "define ",
        "declare ",
        "target triple",
        ".text",
        ".amd",
        ".macro",
        ".globl",
        ".section",
        "s_",
        "v_",
        "ds_",
    ];
    STARTS.iter().any(|start| line.starts_with(start))
}

fn shown_by(line: &str) -> Option<SourceLanguage> {
    let code = line.split("//").next()?.trim_end();
    let words =
        || code.split(|it: char| !it.is_alphanumeric() && !"_.@".contains(it)).filter(|it| !it.is_empty());
    let has = |names: &[&str]| words().any(|word| names.contains(&word));
    let starts = |starts: &[&str]| starts.iter().any(|start| code.starts_with(start));
    let in_dialect = |dialects: &[&str]| {
        words().any(|word| word.split_once('.').is_some_and(|(dialect, _)| dialects.contains(&dialect)))
    };
    let is_mlir = starts(&["module {", "module @", "module attributes", "\"builtin.module\"", "#loc"])
        || has(&["func.func", "gpu.func", "gpu.module", "llvm.func", "tt.func"]);
    let is_declaration =
        starts(&["void ", "int ", "float ", "double ", "unsigned ", "static ", "inline ", "auto "]);
    Some(match () {
        _ if starts(&["@triton.", "@gluon.", "import triton", "from triton"]) => SourceLanguage::Triton,
        _ if starts(&["def "]) && code.contains('(') || starts(&["import "]) && !code.ends_with(';') => {
            SourceLanguage::Python
        }
        _ if is_mlir && in_dialect(&["tt", "ttg", "triton_gpu"]) => SourceLanguage::TritonMlir,
        _ if is_mlir => SourceLanguage::Mlir,
        _ if starts(&["#include <cuda", "#include \"cuda"]) => SourceLanguage::Cuda,
        _ if starts(&["#include <hip/", "#include \"hip/"]) => SourceLanguage::Hip,
        _ if code.starts_with('#') => return None,
        _ if has(&["__global__", "__device__", "__shared__", "threadIdx.x", "blockIdx.x"]) => {
            SourceLanguage::Hip
        }
        _ if has(&["__kernel", "__global", "get_global_id"]) || starts(&["kernel void"]) => {
            SourceLanguage::OpenCl
        }
        _ if starts(&[
            "template <",
            "template<",
            "extern \"C\"",
            "namespace ",
            "using namespace ",
            "typedef ",
        ]) =>
        {
            SourceLanguage::C
        }
        _ if is_declaration && code.contains('(') => SourceLanguage::C,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::SourceLanguage::{self, *};

    #[test]
    fn each_language_is_told() {
        for (text, language) in [
            ("__global__ void k(float *x) {\n  x[threadIdx.x] = 0;\n}", Hip),
            ("/* A\n .text */\n#include <hip/hip_runtime.h>\ntemplate <int N>\nvoid f() {\ns_nop 0\n}", Hip),
            ("#include <cuda_runtime.h>\r\nextern \"C\" __global__ void k() {}", Cuda),
            ("kernel void k(global int *x) { x[0] = 1; }", OpenCl),
            ("static int twice(int x) { return 2 * x; }\n__kernel void k() {}", OpenCl),
            ("#include <atomic>\nint load(std::atomic<int> &x) {\n  return x;\n}", C),
            ("import torch\n\n@triton.jit\ndef k(x):\n    pass", Triton),
            ("def k(x):\n    tl.store(x, 0)", Python),
            ("#loc = loc(\"k.py\":1:0)\nmodule {\n  tt.func public @k() {\n  }\n}", TritonMlir),
            ("func.func @f(%x: i32) -> i32 {\n  return %x : i32\n}", Mlir),
        ] {
            assert_eq!(SourceLanguage::of(text).map(|it| it.0), Some(language), "{text}");
        }
    }

    #[test]
    fn compiled_code_that_quotes_its_source_is_not_source() {
        for text in [
            "; __global__ void k() {\nbad_instruction",
            "// void k(int x) {\n/*\n__kernel void k() {}\n*/\nbad_instruction",
            "#include <hip/hip_version.h>\nbad_instruction",
            "s_nop 0\nvoid k(int x) {",
            "define void @f() {\n  void f(int)\n}",
        ] {
            assert_eq!(SourceLanguage::of(text), None, "{text}");
        }
    }
}
