//! Random kernels that exchange data through LDS. Most have nearly enough barriers and waits.
//!
//! The arguments are an output buffer, an input buffer, a trip count and a flag. `v0` is the work-item's id, `s10` the
//! wave's number and `s11` the trip.

use fastrand::Rng;
use wavefence_isa::{Feature, Target};

/// The line before each access to LDS.
pub const BEFORE_ACCESS: &str = "s_nop 0 ; an access follows";
pub const MOST_TRIPS: u32 = 5;
pub const BUFFER_BYTES: u32 = 4096;

pub struct Kernel {
    pub text: String,
    pub items: u32,
    /// The instruction that turns all lanes off.
    pub mute: String,
}

struct Writer {
    rng: Rng,
    target: Target,
    lines: Vec<String>,
    waves: u32,
    labels: u32,
    /// The registers of the reads whose results are yet to be used.
    results: Vec<u32>,
    next_register: u32,
    /// Out of 16, how often a barrier or a wait is left out.
    sloppiness: u32,
    has_flat: bool,
    has_copies: bool,
    has_named_barriers: bool,
}

pub fn kernel(target: Target, seed: u64) -> Kernel {
    let mut rng = Rng::with_seed(seed);
    let is_gfx1250 = target.has(Feature::Gfx1250Insts);
    let waves = [2, 2, 3, 4, 4][rng.usize(..5)];
    let mut it = Writer {
        sloppiness: rng.u32(..6),
        has_flat: rng.u32(..4) == 0,
        has_copies: rng.bool() && (is_gfx1250 || target.generation <= wavefence_isa::Generation::Gfx10),
        has_named_barriers: is_gfx1250 && waves == 4 && rng.bool(),
        rng,
        target,
        lines: Vec::new(),
        waves,
        labels: 0,
        results: Vec::new(),
        next_register: 0,
    };
    let items = waves * target.wave_size() - [0, 0, 0, 20][it.rng.usize(..4)];
    it.prologue();
    for _ in 0..it.rng.u32(1..4) {
        match it.rng.u32(..8) {
            0..3 => it.repeat(),
            3 => it.staggered(),
            4 => it.unless("s_cmp_eq_u32 s9, 3", Writer::phases),
            5 => {
                let wave = it.rng.u32(..waves);
                if !it.has_named_barriers {
                    it.unless(&format!("s_cmp_lg_u32 s10, {wave}"), Writer::epilogue);
                }
            }
            _ => it.phases(),
        }
    }
    it.epilogue();
    let accumulators = if target.has(Feature::Gfx90aInsts) { ".amdhsa_accum_offset 128\n" } else { "" };
    let argument =
        |offset, size, kind| format!("      - {{.offset: {offset}, .size: {size}, .value_kind: {kind}}}\n");
    let arguments =
        [(0, 8, "global_buffer"), (8, 8, "global_buffer"), (16, 4, "by_value"), (20, 4, "by_value")];
    let text = format!(
        ".type k,@function\nk:\n{}\n.rodata\n.amdhsa_kernel k\n.amdhsa_group_segment_fixed_size {}
.amdhsa_kernarg_size 24\n.amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_next_free_vgpr 128\n.amdhsa_next_free_sgpr 32
{accumulators}.end_amdhsa_kernel\n.amdgpu_metadata\namdhsa.kernels:\n  - .name: k
    .reqd_workgroup_size: [{items}, 1, 1]\n    .args:\n{}.end_amdgpu_metadata\n",
        it.lines.join("\n"),
        4 * BUFFER_BYTES,
        arguments.map(|(offset, size, kind)| argument(offset, size, kind)).concat()
    );
    Kernel { text, items, mute: it.on_masks("s_mov_bN EXEC, 0") }
}

impl Writer {
    /// Spells `bN`, `EXEC`, `VCC` and `SAVED` for the wave's size.
    fn on_masks(&self, text: &str) -> String {
        let names = match self.target.wave_size() {
            32 => ["b32", "exec_lo", "vcc_lo", "s20"],
            _ => ["b64", "exec", "vcc", "s[20:21]"],
        };
        ["bN", "EXEC", "VCC", "SAVED"]
            .iter()
            .zip(names)
            .fold(text.into(), |text, (from, to)| text.replace(from, to))
    }

    /// Semicolons separate the instructions.
    fn put(&mut self, text: &str) {
        let text = self.on_masks(text);
        self.lines.extend(text.split(';').map(|line| line.trim().to_owned()));
    }

    fn is_split(&self) -> bool {
        self.target.has(Feature::Gfx12Insts)
    }

    fn forgets(&mut self) -> bool {
        self.rng.u32(..16) < self.sloppiness
    }

    fn label(&mut self) -> String {
        self.labels += 1;
        format!(".L{}", self.labels)
    }

    fn prologue(&mut self) {
        let wait = if self.is_split() { "s_wait_kmcnt 0" } else { "s_waitcnt lgkmcnt(0)" };
        self.put(&format!(
            "s_load_dwordx4 s[4:7], s[0:1], 0; s_load_dwordx2 s[8:9], s[0:1], 16; {wait}; s_min_u32 s8, s8, {MOST_TRIPS}
            ; v_readfirstlane_b32 s10, v0; s_lshr_b32 s10, s10, {}; s_mov_b32 s11, 0; s_mov_b32 s12, 0; v_mov_b32 v10, 0
            ; s_mov_bN SAVED, EXEC; s_mov_b64 s[14:15], src_shared_base; v_mov_b32 v3, s15",
            self.target.wave_size().ilog2()
        ));
        if self.has_named_barriers {
            // Waves 0 and 1 meet at barrier 1, and waves 2 and 3 at barrier 2.
            let init =
                if self.rng.bool() { "s_barrier_init m0" } else { "s_barrier_init 1; s_barrier_init 2" };
            self.put(&format!("s_lshr_b32 s13, s10, 1; s_add_u32 s13, s13, 1; s_or_b32 m0, s13, 0x20000; {init}; s_barrier_join m0"));
            self.put("s_barrier_signal -1; s_barrier_wait -1");
        }
    }

    fn epilogue(&mut self) {
        self.put("v_lshlrev_b32 v1, 2, v0; global_store_dword v1, v10, s[4:5]; s_endpgm");
    }

    /// Skips what `body` writes if a comparison holds.
    fn unless(&mut self, comparison: &str, body: fn(&mut Writer)) {
        let end = self.label();
        self.put(&format!("{comparison}; s_cbranch_scc1 {end}"));
        body(self);
        self.put(&format!("{end}:"));
    }

    fn repeat(&mut self) {
        let (top, end, buffers) = (self.label(), self.label(), self.rng.u32(2..4));
        let trips = if self.rng.bool() { "s8".to_owned() } else { self.rng.u32(1..=MOST_TRIPS).to_string() };
        self.put(&format!("s_mov_b32 s11, 0; s_cmp_eq_u32 s11, {trips}; s_cbranch_scc1 {end}; {top}:"));
        self.phases();
        self.put(&format!(
            "s_add_u32 s12, s12, 1; s_cmp_ge_u32 s12, {buffers}; s_cselect_b32 s12, 0, s12
            ; s_add_u32 s11, s11, 1; s_cmp_lt_u32 s11, {trips}; s_cbranch_scc1 {top}; {end}:"
        ));
    }

    /// Some waves are one barrier behind the others for a whole loop.
    fn staggered(&mut self) {
        let first = self.rng.u32(1..self.waves);
        let barrier = |it: &mut Writer| {
            it.wait();
            it.put(if it.is_split() { "s_barrier_signal -1; s_barrier_wait -1" } else { "s_barrier" });
        };
        let has_named_barriers = std::mem::take(&mut self.has_named_barriers);
        self.unless(&format!("s_cmp_lt_u32 s10, {first}"), barrier);
        self.repeat();
        self.unless(&format!("s_cmp_ge_u32 s10, {first}"), barrier);
        self.has_named_barriers = has_named_barriers;
    }

    fn phases(&mut self) {
        for _ in 0..self.rng.u32(1..4) {
            (0..[1, 1, 2, 3][self.rng.usize(..4)]).for_each(|_| self.access());
            self.barrier();
        }
        if !self.results.is_empty() {
            self.wait_for(0, self.has_flat);
            for register in std::mem::take(&mut self.results) {
                self.put(&format!("v_xor_b32 v10, v10, v{register}"));
            }
        }
        self.next_register = 0;
    }

    fn barrier(&mut self) {
        self.wait();
        if self.forgets() {
            return;
        }
        if !self.is_split() {
            return self.put("s_barrier");
        }
        let is_named = self.has_named_barriers && self.rng.bool();
        self.put(if is_named { "s_mov_b32 m0, s13; s_barrier_signal m0" } else { "s_barrier_signal -1" });
        if self.rng.u32(..4) == 0 {
            self.access();
        }
        self.put(if is_named { "s_barrier_wait 1" } else { "s_barrier_wait -1" });
    }

    fn wait(&mut self) {
        let [lds, copies] = [(); 2].map(|()| if self.forgets() { self.rng.u32(1..3) } else { 0 });
        // Before gfx10 only a count of 0 says anything of flat accesses, and the emulator's timing is one of several.
        if lds == 0 || !self.has_flat || self.target.flat_finishes_in_order() {
            self.wait_for(lds, false);
        }
        match self.target.has(Feature::Gfx1250Insts) {
            _ if !self.has_copies => {}
            true => self.put(&format!("s_wait_asynccnt {copies}")),
            false => self.put(&format!("s_waitcnt vmcnt({copies})")),
        }
    }

    fn wait_for(&mut self, lds: u32, with_loads: bool) {
        self.put(&match (self.is_split(), with_loads) {
            (true, true) => format!("s_wait_dscnt {lds}; s_wait_loadcnt 0"),
            (true, false) => format!("s_wait_dscnt {lds}"),
            (false, true) => format!("s_waitcnt vmcnt(0) lgkmcnt({lds})"),
            (false, false) => format!("s_waitcnt lgkmcnt({lds})"),
        });
    }

    /// Puts the start of one of the first three buffers in `s16`.
    fn buffer(&mut self) {
        let buffer = self.rng.u32(..3);
        if self.rng.bool() {
            self.put(&format!(
                "s_add_u32 s16, s12, {buffer}; s_sub_u32 s17, s16, 3; s_min_u32 s16, s16, s17"
            ));
        } else {
            self.put(&format!("s_mov_b32 s16, {buffer}"));
        }
        self.put(&format!("s_mul_i32 s16, s16, {BUFFER_BYTES}"));
    }

    /// Puts an address in `v2`, and the number of its element in `v1`.
    fn address(&mut self, pitch: u32, may_share: bool) {
        let lanes = self.target.wave_size();
        let index = match self.rng.u32(..if may_share { 9 } else { 6 }) {
            0..3 => "v_mov_b32 v1, v0".to_owned(),
            3 => format!("v_xor_b32 v1, {lanes}, v0"),
            4 => format!("v_xor_b32 v1, {}, v0", self.rng.u32(1..4 * lanes)),
            5 => format!("v_mad_u32_u24 v1, v0, 1, {}; v_and_b32 v1, 255, v1", self.rng.u32(1..9)),
            6 => format!("v_and_b32 v1, {}, v0", lanes - 1),
            7 => "v_lshrrev_b32 v1, 1, v0".to_owned(),
            _ => format!("v_mov_b32 v1, {}", self.rng.u32(..2 * lanes)),
        };
        self.put(&format!("{index}; v_mad_u32_u24 v2, v1, {pitch}, s16"));
    }

    /// Fills `v[4:7]` from a register, with what no other statement or trip stores.
    fn data(&mut self, from: &str) {
        let salt = self.rng.u32(..);
        self.put(&format!(
            "s_mul_i32 s17, s11, 0x2f4b6d93; s_add_u32 s17, s17, {salt:#x}; s_mov_b32 s18, 0x9e3779b9"
        ));
        self.put(&format!("v_mul_lo_u32 v4, {from}, s18; v_xor_b32 v4, s17, v4"));
        self.put("v_mul_lo_u32 v5, v4, s18; v_mul_lo_u32 v6, v5, s18; v_mul_lo_u32 v7, v6, s18");
    }

    fn access(&mut self) {
        self.buffer();
        let (bytes, suffix) =
            [(4, "b32"), (4, "b32"), (4, "b32"), (2, "b16"), (8, "b64"), (16, "b128")][self.rng.usize(..6)];
        let registers = |first: u32, bytes: u32| format!("v[{first}:{}]", first + bytes.div_ceil(4) - 1);
        let is_flat = self.has_flat && bytes == 4 && self.rng.bool();
        let instruction = match self.rng.u32(..10) {
            0..3 if self.has_copies => self.copy(),
            0..4 => {
                let is_replicated = self.rng.u32(..4) == 0;
                let may_share = is_replicated || self.forgets();
                self.address(bytes, may_share);
                self.data(if is_replicated { "v1" } else { "v0" });
                match bytes {
                    _ if is_flat => "flat_store_dword v[2:3], v4".to_owned(),
                    8 if self.rng.bool() => "ds_write2_b32 v2, v4, v5 offset1:1".to_owned(),
                    _ => format!("ds_write_{suffix} v2, {}", registers(4, bytes)),
                }
            }
            4 => {
                self.address(4, true);
                if is_flat { "flat_atomic_add v[2:3], v0" } else { "ds_add_u32 v2, v0" }.to_owned()
            }
            _ => {
                self.address(bytes, true);
                let first = 16 + self.next_register;
                self.next_register += 4;
                // A result that is not used is that of a prefetch.
                if self.has_flat || self.rng.u32(..8) != 0 {
                    self.results.push(first);
                }
                match bytes {
                    _ if is_flat => format!("flat_load_dword v{first}, v[2:3]"),
                    2 => format!("ds_read_u16 v{first}, v2"),
                    8 if self.rng.bool() => format!("ds_read2st64_b32 {}, v2 offset1:1", registers(first, 8)),
                    _ => format!("ds_read_{suffix} {}, v2", registers(first, bytes)),
                }
            }
        };
        let (bound, end) = (self.rng.u32(1..self.waves * self.target.wave_size()), self.label());
        match self.rng.u32(..8) {
            0 => self.put(&format!(
                "v_cmp_gt_u32 VCC, {bound}, v0; s_and_bN EXEC, EXEC, VCC; s_cbranch_execz {end}"
            )),
            1 => self.put(&format!("v_cmp_le_u32 VCC, {bound}, v0; s_and_bN EXEC, EXEC, VCC")),
            2 => self.put("v_cmp_gt_u32 VCC, s9, v0; s_and_bN EXEC, EXEC, VCC"),
            _ => {}
        }
        self.lines.extend([BEFORE_ACCESS.to_owned(), instruction]);
        if self.target.has(Feature::WaitXcnt) {
            self.put("s_wait_xcnt 0");
        }
        self.put(&format!("{end}:; s_mov_bN EXEC, SAVED"));
    }

    /// Each statement and trip copies from a place of its own.
    fn copy(&mut self) -> String {
        let start = 256 * MOST_TRIPS * (self.labels % 32);
        self.put(&format!(
            "s_lshl_b32 s17, s11, 8; s_add_u32 s17, s17, {start}; v_add_lshl_u32 v8, v0, s17, 2"
        ));
        if self.target.has(Feature::Gfx1250Insts) {
            self.address(4, false);
            return "global_load_async_to_lds_b32 v2, v8, s[6:7]".into();
        }
        let (other, pitch) = (self.rng.u32(..2), 4 * self.target.wave_size());
        self.put(&format!(
            "s_xor_b32 s17, s10, {other}; s_mul_i32 s17, s17, {pitch}; s_add_u32 m0, s16, s17"
        ));
        let has_own_mnemonic = self.target.has(Feature::Gfx940Insts);
        if has_own_mnemonic { "global_load_lds_dword v8, s[6:7]" } else { "global_load_dword v8, s[6:7] lds" }
            .into()
    }
}
