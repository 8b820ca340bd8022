//! The table of `wavefence_isa::Operation`. Each function here gives the Rust text of a row, or of a part of one.

mod arithmetic;
mod memory;
mod types;

use anyhow::Result;

pub fn generate(mnemonics: &[&str]) -> Result<String> {
    let row = |name: &&str| {
        let operation = (control(name).map(|control| format!("Operation::Control(Control::{control})")))
            .or_else(|| lanes(name).map(|lanes| format!("Operation::Lanes(LaneMove::{lanes})")))
            .or_else(|| memory::row(name))
            .or_else(|| arithmetic::row(name));
        format!("    /* {name} */ {},\n", operation.as_deref().unwrap_or("Operation::Other"))
    };
    let rows: String = mnemonics.iter().map(row).collect();
    Ok(format!("pub(super) static OPERATIONS: [Operation; {}] = [\n{rows}];\n", mnemonics.len()))
}

const HINTS: &str = "s_nop v_nop s_clause s_delay_alu s_sleep s_sleep_var s_monitor_sleep s_wakeup s_setprio \
    s_setprio_inc_wg s_incperflevel s_decperflevel s_ttracedata s_ttracedata_imm s_version s_icache_inv \
    s_inst_prefetch s_set_inst_prefetch_distance s_prefetch_inst s_prefetch_inst_pc_rel s_prefetch_data \
    s_prefetch_data_pc_rel s_buffer_prefetch_data s_atc_probe s_atc_probe_buffer global_prefetch_b8 \
    flat_prefetch_b8 v_pipeflush v_clrexcp";

fn control(name: &str) -> Option<&'static str> {
    Some(match name {
        "s_branch" => "Branch(BranchCondition::Always)",
        "s_cbranch_scc0" => "Branch(BranchCondition::SccClear)",
        "s_cbranch_scc1" => "Branch(BranchCondition::SccSet)",
        "s_cbranch_vccz" => "Branch(BranchCondition::VccZero)",
        "s_cbranch_vccnz" => "Branch(BranchCondition::VccNotZero)",
        "s_cbranch_execz" => "Branch(BranchCondition::ExecZero)",
        "s_cbranch_execnz" => "Branch(BranchCondition::ExecNotZero)",
        "s_getpc_b64" | "s_get_pc_i64" => "GetPc",
        "s_setpc_b64" | "s_set_pc_i64" => "SetPc",
        "s_swappc_b64" | "s_swap_pc_i64" => "SwapPc",
        "s_add_pc_i64" => "AddPc",
        "s_call_b64" | "s_call_i64" => "Call",
        "s_barrier" => "Barrier",
        "s_barrier_signal" => "BarrierSignal",
        "s_barrier_signal_isfirst" => "BarrierSignalIsFirst",
        "s_barrier_wait" => "BarrierWait",
        "s_barrier_init" => "BarrierInit",
        "s_barrier_join" => "BarrierJoin",
        "s_barrier_leave" => "BarrierLeave",
        "s_getreg_b32" => "GetRegister",
        "s_setreg_b32" => "SetRegister",
        "s_setreg_imm32_b32" => "SetRegisterImmediate",
        "s_round_mode" => "SetRoundMode",
        "s_denorm_mode" => "SetDenormMode",
        "s_set_vgpr_msb" => "SetVgprBanks",
        "s_set_gpr_idx_on" => "IndexingOn",
        "s_set_gpr_idx_idx" => "SetIndex",
        "s_set_gpr_idx_mode" => "SetIndexMode",
        "s_set_gpr_idx_off" => "IndexingOff",
        "s_trap" | "s_sethalt" | "s_code_end" | "v_illegal" => "Trap",
        "s_endpgm" | "s_endpgm_saved" => "End",
        "s_sendmsg" => "SendMessage",
        _ if name.starts_with("s_wait") => "Wait",
        _ if HINTS.split(' ').any(|hint| hint == name) => "Hint",
        _ => return None,
    })
}

fn lanes(name: &str) -> Option<&'static str> {
    Some(match name {
        "v_readfirstlane_b32" => "ReadFirst",
        "v_readlane_b32" => "Read",
        "v_writelane_b32" => "Write",
        "v_permlane16_b32" | "v_permlane16_var_b32" => "WithinRow",
        "v_permlanex16_b32" | "v_permlanex16_var_b32" => "AcrossRows",
        "v_permlane64_b32" => "SwapHalves",
        "v_permlane16_swap_b32" => "SwapGroups(16)",
        "v_permlane32_swap_b32" => "SwapGroups(32)",
        _ => return None,
    })
}
