//! Where LLVM's descriptors say something other than what the hardware does.

use super::form::{Form, Slot};
use super::oracle::Processor;
use super::probe::Findings;

/// The access to the first operand.
const DESTINATIONS: &[(&str, &str)] = &[
    // LLVM lists the register that M0 is added to as an input.
    ("Write", "v_movreld_b32 v_movrelsd_b32 v_movrelsd_2_b32 s_movreld_* s_movrelsd_2_b32"),
    // They keep the old value when SCC is 0, or change one bit of it, yet LLVM has no tie.
    ("ReadWrite", "s_cmov_* s_cmovk_i32 s_bitset*"),
    // The loop keeps its state in this register.
    ("ReadWrite", "s_subvector_loop_*"),
    // They add to the destination. LLVM's DPP and SDWA opcodes do not all show it.
    ("ReadWrite", "v_mac_* v_fmac_* v_pk_fmac_f16 v_dot*c_* v_cvt_pkaccum_u8_f32"),
    // Each exchanges its two operands.
    ("ReadWrite", "v_swap* v_permlane*_swap_b32"),
    // They keep some lanes or bytes. LLVM ties the old value only to keep it alive.
    ("Merge", "v_writelane_b32 v_permlane16_b32 v_permlanex16_b32 v_permlane*16_var_b32"),
    ("Merge", "v_*_mixlo_* v_*_mixhi_* v_cvt_pk_fp8_f32 v_cvt_pk_bf8_f32"),
];

/// The forms that one LLVM opcode gives, once corrected.
pub fn correct(mut form: Form, findings: &Findings, processor: &Processor) -> Vec<Form> {
    correct_operands(&mut form);
    correct_implicit_registers(&mut form, processor);
    // The old spelling, `dfmt:4, nfmt:7`, stands before the offset, where no probe goes.
    if form.traits.encoding == "Mtbuf" && processor.generation() <= 9 {
        form.traits.allowed.extend(["dfmt".into(), "nfmt".into()]);
    }
    // LLVM marks the lane accesses as VOP2 on every processor. From gfx8 on they are VOP3.
    if form.is("LaneAccess") && form.traits.size == 8 {
        form.traits.encoding = "Vop3";
    }
    // gfx13's `s_barrier_leave` writes no SCC, and so has nothing to wait for.
    if form.traits.event == Some("BarrierIsFirst") && !form.traits.writes.contains("Scc") {
        form.traits.event = None;
    }
    // The MC layer cannot resolve the schedule that depends on the formats. 8-bit ones take twice as long.
    if form.is("MixedFormats") && form.slots[1..3].iter().any(|matrix| matrix.width == 8) {
        form.traits.passes *= 2;
    }
    let mut forms = Vec::new();
    if form.slots.iter().any(is_vcc) {
        if findings.vcc_is_optional {
            let mut unnamed = form.clone();
            unnamed.slots.retain(|slot| !is_vcc(slot));
            forms.push(unnamed);
        }
        // A register that the text names is not also implicit.
        form.traits.reads.remove("Vcc");
        form.traits.writes.remove("Vcc");
    }
    if findings.last_is_optional {
        let mut short = form.clone();
        short.slots.pop();
        forms.push(short);
    }
    // Its immediate is optional, and LLVM prints none for 0.
    if form.matches("s_endpgm") {
        let immediate = Slot { number: "I16", syntax: "Decimal", ..Slot::taking(&["IMMEDIATE"]) };
        forms.push(Form { slots: vec![immediate], ..form.clone() });
    }
    // LLVM has one opcode for an image atomic, which returns a value when a modifier says so.
    if form.is("Image") && form.is("Atomic") {
        let bit = ["glc", "sc0"].into_iter().find(|&bit| form.traits.allowed.contains(bit));
        let mut silent = form.clone();
        silent.traits.classes.remove("Returns");
        silent.traits.allowed.retain(|modifier| Some(modifier.as_str()) != bit);
        (silent.traits.event, silent.slots[0].access) = (Some("VectorStore"), "Read");
        forms.push(silent);
        form.traits.classes.insert("Returns");
        form.traits.allowed.extend(bit.map(String::from));
        form.traits.required.extend(bit.map(String::from));
        (form.traits.event, form.slots[0].access) = (Some("VectorLoad"), "ReadWrite");
    }
    forms.push(form);
    forms
}

fn is_vcc(slot: &Slot) -> bool {
    slot.takes.iter().eq(&["VCC"]) && slot.role == "LaneMask"
}

fn correct_operands(form: &mut Form) {
    let access = DESTINATIONS.iter().find(|row| form.matches(row.1)).map(|row| row.0);
    // A d16 load keeps the other half of its register. LLVM ties some of them and not others.
    let access = access.or((form.is("D16") && form.is("Load")).then_some("Merge"));
    if let Some(access) = access {
        (form.slots[0].role, form.slots[0].access) = ("Destination", access);
        if form.slots[0].bank.is_some_and(|bank| bank != "Destination") {
            (form.slots[0].bank, form.slots[1].bank) = (Some("Destination"), Some("Src0"));
        }
    }
    // The result of `s_get_barrier_state` has the class of a source.
    for result in form.slots.iter_mut().filter(|slot| slot.role == "Destination") {
        result.takes.retain(|kind| !kind.contains("LITERAL") && *kind != "INLINE");
    }
    // The lane pattern stands where a literal would. The assembler takes one for a few opcodes, and drops it.
    if form.is("Dpp") {
        form.slots.iter_mut().for_each(|slot| slot.takes.retain(|kind| !kind.contains("LITERAL")));
    }
    if form.matches("v_swap* v_permlane*_swap_b32") {
        form.slots[1].access = "ReadWrite";
    }
}

fn correct_implicit_registers(form: &mut Form, processor: &Processor) {
    // From gfx9 on, M0 no longer holds the size of LDS. A few instructions still take an address from it.
    let takes_m0 = form.is("AlwaysGds") || form.matches("*addtid* ds_append ds_consume");
    if form.is("Ds")
        && !takes_m0
        && (processor.generation() >= 9 || form.matches("ds_swizzle_* ds_*permute_*"))
    {
        form.traits.reads.remove("M0");
    }
    if (form.is("Ds") && takes_m0) || matches!(form.traits.event, Some("LdsDma" | "LdsDmaStore")) {
        form.traits.reads.insert("M0");
    }
    // From gfx11 on, the parameters to interpolate are in VGPRs, and M0 plays no part.
    if form.traits.encoding == "Vinterp" {
        form.traits.reads.remove("M0");
    }
    // They work lane by lane like any other move.
    if form.matches("v_movrelsd_2_b32 v_swaprel_b32") {
        form.traits.reads.insert("Exec");
    }
    // One descriptor serves every generation. Where the text cannot name flat_scratch, nothing can race on it.
    if processor.generation() >= 10 || form.is("Global") {
        form.traits.reads.remove("FlatScratch");
    }
}
