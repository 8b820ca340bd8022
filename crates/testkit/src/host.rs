//! Runs IR on the host, which gives the right answer.

use crate::{keep, pipe_in_time};

/// What a module's `main` writes to standard output. The processor is one without bfloat
/// instructions, which would flush denormals.
pub fn on_host(ir: &str) -> Result<Vec<u8>, String> {
    // The default JIT adds the features of the machine that it runs on.
    let mcpu = if cfg!(target_arch = "x86_64") { "-mcpu=x86-64-v2" } else { "-mcpu=generic" };
    let ir = [ir, include_str!("runtime.ll")].concat();
    let output = pipe_in_time("lli-22", &["-O0", "-fast-isel=false", "-jit-kind=mcjit", mcpu], &ir);
    output.map_err(|why| format!("{why} ({})", keep("host.ll", &ir).display()))
}

/// Calls a function on the host for each of `count` rows, and gives the `size` bytes of `%out`. Its `body`
/// has `%out`, `%in` and `%row`, and may name the accuracy `!0`.
#[track_caller]
pub fn rows_on_host(body: &str, input: &[u8], count: usize, size: usize) -> Vec<u8> {
    let module = format!(
        "@in = constant [{} x i8] {}, align 16
        @out = global [{size} x i8] zeroinitializer, align 16
        define void @row(ptr %out, ptr %in, i32 %row) {{\n{body}}}
        define i32 @main() {{
        entry:
          br label %next
        next:
          %done = phi i32 [ 0, %entry ], [ %count, %next ]
          call void @row(ptr @out, ptr @in, i32 %done)
          %count = add i32 %done, 1
          %is.all = icmp eq i32 %count, {count}
          br i1 %is.all, label %print, label %next
        print:
          call i64 @write(i32 1, ptr @out, i64 {size})
          ret i32 0
        }}
        !0 = !{{float 2.5}}\n",
        input.len(),
        string(input),
    );
    on_host(&module).unwrap()
}

/// What `opt -O2` makes of a module: the idioms, flags and shapes of control flow that front ends hand on.
pub fn optimized(ir: &str) -> Result<String, String> {
    Ok(String::from_utf8(pipe_in_time("opt-22", &["-O2", "-S"], ir)?).unwrap())
}

/// A constant of IR that holds the bytes.
pub fn string(bytes: &[u8]) -> String {
    format!("c\"{}\"", bytes.iter().map(|byte| format!("\\{byte:02X}")).collect::<String>())
}
