//! `run` as a script sees it.

use std::fs;

use crate::Folder;

const SCALE: &str = "
define amdgpu_kernel void @scale(ptr addrspace(1) %data, float %factor) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr float, ptr addrspace(1) %data, i32 %id
  %old = load float, ptr addrspace(1) %at
  %new = fmul float %old, %factor
  store float %new, ptr addrspace(1) %at
  ret void
}
";

impl Folder {
    /// Holds the kernel, and a buffer of the floats 1 and 2.
    fn with_kernel(name: &str) -> Folder {
        let data = [1f32, 2.0].map(f32::to_le_bytes).concat();
        Folder::new(name, &[("scale.ll", SCALE.as_bytes()), ("data", &data)])
    }

    /// The exit status, and the standard output and error.
    fn on_gfx942(&self, arguments: &str) -> (i32, String) {
        let answer = self.ask(&format!("{arguments} --mcpu=gfx942"));
        (answer.status, [answer.text(), &answer.errors].concat())
    }

    fn data(&self) -> Vec<f32> {
        fs::read(self.0.join("data"))
            .unwrap()
            .as_chunks()
            .0
            .iter()
            .map(|&it| f32::from_le_bytes(it))
            .collect()
    }
}

#[test]
fn only_an_inout_buffer_is_written_back() {
    let folder = Folder::with_kernel("written-back");
    for (kind, expected) in [("in", [1.0, 2.0]), ("inout", [1.5, 3.0])] {
        let answer =
            folder.on_gfx942(&format!("run scale.ll --group-size 2 --arg {kind}:data --arg f32:1.5"));
        assert_eq!((answer, folder.data()), ((0, String::new()), expected.into()));
    }
}

#[test]
fn a_race_has_status_1_and_changes_no_file() {
    let folder = Folder::with_kernel("race");
    fs::write(
        folder.0.join("racy.s"),
        folder.on_gfx942("compile scale.ll").1.replace("vmcnt(0)", "vmcnt(1)"),
    )
    .unwrap();
    let (status, text) = folder.on_gfx942("run racy.s --arg inout:data --arg f32:3");
    assert!(
        status == 1 && text.contains("a wait on vmcnt is missing") && text.contains("global_load_dword"),
        "{text}"
    );
    assert_eq!(folder.data(), [1.0, 2.0]);
}

#[test]
fn a_bad_launch_has_status_2_and_says_why() {
    let folder = Folder::with_kernel("bad-launch");
    for (flags, words) in [
        ("--group-size 3 --arg inout:data --arg f32:3", "scale.ll:5"),
        ("--group-size 2000 --arg inout:data --arg f32:3", "past the limit of 1024"),
        ("--arg inout:data", "takes 2 arguments"),
        ("--arg inout:data --arg f64:3", "has 4 bytes"),
        ("--arg inout:data --arg u8:256", "does not fit in u8"),
        ("--arg in:absent", "cannot read absent"),
        ("--kernel other", "it has `scale`"),
    ] {
        let (status, text) = folder.on_gfx942(&format!("run scale.ll {flags}"));
        assert!(status == 2 && text.contains(words), "{flags}: {text}");
    }
    assert_eq!(folder.data(), [1.0, 2.0]);
}
