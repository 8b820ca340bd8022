//! What each operand of a form takes, and the part that it plays.

use super::descriptor::Flag;
use super::form::{Form, Slot};
use super::oracle::Processor;
use super::probe::Findings;
use super::sample::Sample;

const SYNTAXES: &[(&str, &str)] = &[
    ("s_waitcnt", "Waitcnt"),
    ("s_waitcnt_depctr s_wait_alu", "Depctr"),
    ("s_wait_event", "WaitEvent"),
    ("s_delay_alu", "Delay"),
    ("s_getreg* s_setreg*", "Hwreg"),
    ("s_sendmsg*", "Sendmsg"),
    ("s_set_gpr_idx_on s_set_gpr_idx_mode", "GprIdx"),
];

/// Fills in the slots of a form that has its traits.
pub fn add(form: &mut Form, sample: &Sample, findings: &Findings, processor: &Processor) {
    form.slots = (0..sample.places.len()).map(|position| slot(form, sample, findings, position)).collect();
    match form.traits.encoding {
        "Smem" => scalar_access(form),
        "Mubuf" | "Mtbuf" => buffer_access(form),
        "Flat" => flat_access(form),
        "Ds" => lds_access(form),
        "Image" => image_access(form, processor),
        "Export" => export(form),
        _ => arithmetic(form),
    }
    for slot in &mut form.slots {
        if !processor.has("1024-addressable-vgprs") || !slot.is_vector() {
            slot.bank = None;
        }
    }
    // LLVM counts a literal that is always there in the size. We count it with its operand.
    if let Some(slot) = form.slots.iter_mut().find(|slot| slot.takes.iter().eq(&["LITERAL"])) {
        form.traits.size -= if slot.number == "F64" { 8 } else { 4 };
        slot.takes.extend((slot.number == "F64").then_some("LONG_LITERAL"));
    }
}

fn slot(form: &Form, sample: &Sample, findings: &Findings, position: usize) -> Slot {
    let descriptor = sample.descriptor;
    let Some((index, operand)) = sample.places[position].operand else {
        return fixed_slot(form, sample, findings, position);
    };
    let mut slot = Slot { width: operand.width, number: operand.number(), ..Slot::taking(&[]) };
    slot.takes.clone_from(&findings.takes[position]);
    let file =
        [('v', "VGPR"), ('h', "HALF"), ('a', "AGPR")].into_iter().find(|row| operand.files.contains(row.0));
    slot.takes.extend(file.map(|row| row.1));
    slot.takes.extend(operand.is_packed().then_some("PACKED"));
    if operand.avoids_inline_constants() {
        slot.takes.remove("INLINE");
    }
    if index < descriptor.results {
        slot.role = "Destination";
        let ties =
            || descriptor.operands.iter().enumerate().filter(|(_, other)| other.tied_to == Some(index));
        // The operand just after the results of a DPP instruction holds the lanes that stay.
        let is_read = ties().any(|(other, _)| !descriptor.has(Flag::Dpp) || other != descriptor.results);
        let is_merged = descriptor.has(Flag::Dpp) && slot.is_vector();
        slot.access = if is_read {
            "ReadWrite"
        } else if is_merged {
            "Merge"
        } else {
            "Write"
        };
    } else if operand.tied_to.is_some() {
        slot.access = "ReadWrite";
    }
    if operand.is_lane_mask && form.is("Valu") {
        slot.role = "LaneMask";
    }
    slot
}

/// An operand that is no register of a class.
fn fixed_slot(form: &Form, sample: &Sample, findings: &Findings, position: usize) -> Slot {
    let (descriptor, text) = (sample.descriptor, sample.places[position].text.as_str());
    let literal = descriptor.operands.iter().find(|operand| operand.is_fixed_literal());
    match text {
        "vcc" | "vcc_lo" => Slot {
            role: "LaneMask",
            access: if position <= 1 { "Write" } else { "Read" },
            width: if text == "vcc" { 2 } else { 1 },
            ..Slot::taking(&["VCC"])
        },
        "m0" => Slot { width: 1, ..Slot::taking(&["M0"]) },
        "off" => Slot::taking(&["OFF"]),
        "mrt0" => Slot::taking(&["EXPORT", "NULL"]),
        "attr0.x" => Slot::taking(&["ATTRIBUTE"]),
        "p10" => Slot::taking(&["PARAMETER"]),
        _ if literal.is_some() => Slot {
            number: literal.map_or("B32", |k| k.number()),
            syntax: "Hex",
            ..Slot::taking(&["LITERAL"])
        },
        "0" if form.matches("s_setreg_imm32_b32") => Slot::taking(&["LITERAL"]),
        "0" if form.matches("s_*barrier*") && form.traits.encoding == "Sop1" => Slot::taking(&["INLINE"]),
        _ => {
            let plain = match text {
                "0" if findings.prints_decimal[position] => "Decimal",
                "0" => "Constant",
                _ => "Hex",
            };
            let is_target = descriptor.operands.iter().any(|operand| operand.is_branch_target());
            Slot {
                role: if is_target { "BranchTarget" } else { "Source" },
                // The assembler cuts some immediates down to their field without a word.
                number: if findings.takes[position].contains("WIDE") { "B32" } else { "I16" },
                syntax: SYNTAXES.iter().find(|row| form.matches(row.0)).map_or(plain, |row| row.1),
                ..Slot::taking(if findings.takes[position].contains("SIGNED") {
                    &["IMMEDIATE", "SIGNED"]
                } else {
                    &["IMMEDIATE"]
                })
            }
        }
    }
}

fn arithmetic(form: &mut Form) {
    let mut banks = ["Src0", "Src1", "Src2"].into_iter();
    let mut results = ["Destination"].into_iter();
    for slot in form.slots.iter_mut().filter(|slot| slot.role != "LaneMask") {
        slot.bank = if slot.role == "Destination" { results.next() } else { banks.next() };
    }
}

fn scalar_access(form: &mut Form) {
    let base = if form.matches("*buffer*") { "Resource" } else { "Base" };
    let roles: &[_] = if form.is("Load") || form.matches("s_mem*time s_get_waveid*") {
        &["Destination", base, "Offset"]
    } else if form.is("Store") || form.is("Atomic") {
        &["Data", base, "Offset"]
    } else if form.matches("s_atc_probe*") {
        &["Source", base, "Offset"]
    } else if form.matches("*_pc_rel") {
        &["Offset", "Offset"]
    } else {
        &[base, "Offset", "Offset"]
    };
    for (slot, role) in form.slots.iter_mut().zip(roles) {
        slot.role = role;
    }
}

fn buffer_access(form: &mut Form) {
    let first = if form.is("Load") { "Destination" } else { "Data" };
    let roles =
        [("Offset", None), ("Resource", None), ("Address", Some("Src0")), (first, Some("Destination"))];
    for (slot, (role, bank)) in form.slots.iter_mut().rev().zip(roles) {
        (slot.role, slot.bank) = (role, bank);
        slot.takes.extend((role == "Resource" && slot.width == 1).then_some("RESOURCE_INDEX"));
    }
}

fn flat_access(form: &mut Form) {
    let has_address = !form.matches("*addtid*");
    let (names_lds, loads_to_lds) = (form.matches("*_from_lds*"), form.matches("*_to_lds*"));
    let mut slots = form.slots.iter_mut().peekable();
    if let Some(first) = slots.next_if(|slot| slot.role == "Destination" || loads_to_lds) {
        first.bank = Some("Destination");
        if loads_to_lds {
            (first.role, first.access) = ("Address", "Read");
        }
    }
    if let Some(address) = slots.next_if(|slot| has_address && !slot.takes.contains("SGPR")) {
        (address.role, address.bank) = ("Address", Some("Src0"));
    }
    for slot in slots {
        let data = if names_lds { "Address" } else { "Data" };
        (slot.role, slot.bank) = (if slot.is_vector() { data } else { "Base" }, Some("Src1"));
    }
}

fn lds_access(form: &mut Form) {
    let has_address = !form.matches("*addtid* ds_gws_* *_gs_reg_* ds_swizzle_b32 ds_ordered_count");
    let first = if has_address { "Address" } else { "Data" };
    let inputs = [(first, "Src0"), ("Data", "Src1"), ("Data", "Src2")];
    let mut inputs = inputs.into_iter().skip(form.matches("*addtid*").into());
    for (position, slot) in form.slots.iter_mut().enumerate() {
        let is_result = position == 0 && slot.role == "Destination";
        let (role, bank) =
            if is_result { None } else { inputs.next() }.unwrap_or(("Destination", "Destination"));
        (slot.role, slot.bank) = (role, Some(bank));
    }
}

/// One form stands for every width of an image's data and address.
fn image_access(form: &mut Form, processor: &Processor) {
    if form.is("Tensor") {
        return form.slots.iter_mut().for_each(|slot| slot.role = "Resource");
    }
    let first = if form.is("Load") { "Destination" } else { "Data" };
    let is_ray = form.matches("*bvh*");
    for (slot, role) in form.slots.iter_mut().zip([first, "Address", "Resource", "Sampler"]) {
        slot.role = role;
        if slot.is_vector() && (role == "Address" || !is_ray) {
            slot.width = 0;
            slot.takes.insert("HIGH_VGPR");
            slot.takes.remove("ODD_TUPLE");
            slot.takes.extend((!processor.has("vgpr-align2")).then_some("ODD_TUPLE"));
        }
        if role == "Address" && (processor.has("nsa-encoding") || processor.generation() >= 12) {
            slot.takes.insert("LIST");
        }
    }
    // `image_sample_nortn` is written with `off` for its data.
    if form.slots[0].takes.contains("OFF") {
        form.slots[0].access = "Read";
    }
}

fn export(form: &mut Form) {
    for slot in &mut form.slots[1..] {
        *slot = Slot { role: "Data", width: 1, ..Slot::taking(&["VGPR", "HIGH_VGPR", "OFF"]) };
    }
}
