//! Barriers, waits, messages and the other instructions that act for the whole wave.

use enumset::EnumSet;
use smallvec::smallvec;
use wavefence_isa::{Feature, Opcode, RegRange, SpecialSource};
use wavefence_machine::{Part, Relocation};

use super::Site;
use super::row::{Row, alu, code, effect, nothing};
use crate::build::{Bool, Builder, Word, Words, op};
use crate::code::Arg;
use crate::reason::Reason;
use crate::refusal::Result;
use crate::select::{Selector, space};

const WORKGROUP_BARRIER: i32 = -1;
const CLUSTER_BARRIER: i32 = -3;

pub const ROWS: &[Row] = &[
    code("s.barrier", |this, _| {
        this.workgroup_barrier();
        Ok(Words::new())
    }),
    code("wave.barrier", |this, _| {
        this.wave_barrier("the lanes of a wave run in step, so no code is needed");
        Ok(Words::new())
    }),
    code("s.barrier.signal", |this, site| this.split_barrier(site, op!(s_barrier_signal))),
    code("s.barrier.wait", |this, site| this.split_barrier(site, op!(s_barrier_wait))),
    code("s.barrier.signal.isfirst", |this, site| {
        let id = this.literal(site.arguments[0]) as i32;
        Ok(smallvec![this.signal_first(id).into()])
    }),
    code("s.cluster.barrier", |this, site| this.cluster_barrier(site)),
    code("s.barrier.leave", |this, _| Ok(this.b.kept(op!(s_barrier_leave), &[]))),
    code("s.barrier.init", |this, site| this.named_barrier(site, op!(s_barrier_init))),
    code("s.barrier.signal.var", |this, site| this.named_barrier(site, op!(s_barrier_signal))),
    code("s.barrier.join", |this, site| this.named_barrier(site, op!(s_barrier_join))),
    code("s.wakeup.barrier", |this, site| this.named_barrier(site, op!(s_wakeup_barrier))),
    code("s.get.named.barrier.state", |this, site| this.named_barrier(site, op!(s_get_barrier_state)))
        .uniform(),
    code("s.get.barrier.state", |this, site| {
        let id = this.word(site.arguments[0]);
        Ok(this.on_barrier(op!(s_get_barrier_state), id))
    })
    .uniform(),
    // The code keeps the order of the source, so nothing is left to hold back.
    nothing("sched.barrier"),
    nothing("sched.group.barrier"),
    nothing("iglp.opt"),
    nothing("unreachable"),
    nothing("dead"),
    effect("s.waitcnt", op!(s_waitcnt)),
    effect("s.wait.asynccnt", op!(s_wait_asynccnt)),
    effect("s.wait.bvhcnt", op!(s_wait_bvhcnt)),
    effect("s.wait.dscnt", op!(s_wait_dscnt)),
    effect("s.wait.expcnt", op!(s_wait_expcnt)),
    effect("s.wait.kmcnt", op!(s_wait_kmcnt)),
    effect("s.wait.loadcnt", op!(s_wait_loadcnt)),
    effect("s.wait.samplecnt", op!(s_wait_samplecnt)),
    effect("s.wait.storecnt", op!(s_wait_storecnt)),
    effect("s.wait.tensorcnt", op!(s_wait_tensorcnt)),
    // gfx11 waits unless bit 0 is set, and gfx12 if bit 1 is.
    code("s.wait.event.export.ready", |this, _| Ok(this.b.kept(op!(s_wait_event), &[2.into()]))),
    effect("s.wait.event", op!(s_wait_event)),
    code("endpgm", |this, _| {
        this.b.emit(op!(s_endpgm), &[]);
        Ok(Words::new())
    }),
    code("reloc.constant", |this, site| {
        let name = this
            .metadata_name(site.arguments[0])
            .ok_or_else(|| site.unsupported("without a name"))?
            .to_owned();
        let result = this.b.new_reg(crate::code::Bank::Scalar, 1);
        let args = [Arg::write(result), this.b.symbol(&name, Relocation::Absolute(Part::Low), 0)];
        this.b.computed(op!(s_mov_b32), &args, wavefence_isa::Modifiers::NONE);
        Ok(result.words())
    }),
    effect("s.nop", op!(s_nop)),
    effect("s.sleep", op!(s_sleep)),
    effect("s.sleep.var", op!(s_sleep_var)),
    effect("s.monitor.sleep", op!(s_monitor_sleep)),
    effect("s.sethalt", op!(s_sethalt)),
    code("s.setprio", |this, site| {
        this.set_priority(this.literal(site.arguments[0]));
        Ok(Words::new())
    }),
    effect("s.setprio.inc.wg", op!(s_setprio_inc_wg)),
    effect("s.incperflevel", op!(s_incperflevel)),
    effect("s.decperflevel", op!(s_decperflevel)),
    effect("s.ttracedata.imm", op!(s_ttracedata_imm)),
    effect("s.memtime", op!(s_memtime)),
    effect("s.memrealtime", op!(s_memrealtime)),
    effect("s.get.waveid.in.workgroup", op!(s_get_waveid_in_workgroup)),
    effect("s.getreg", op!(s_getreg_b32)),
    effect("s.dcache.inv", op!(s_dcache_inv)).writing(),
    effect("s.dcache.inv.vol", op!(s_dcache_inv_vol)).writing(),
    effect("s.dcache.wb", op!(s_dcache_wb)),
    effect("s.dcache.wb.vol", op!(s_dcache_wb_vol)),
    effect("buffer.wbinvl1", op!(buffer_wbinvl1)).writing(),
    effect("buffer.wbinvl1.sc", op!(buffer_wbinvl1_sc)).writing(),
    effect("buffer.wbinvl1.vol", op!(buffer_wbinvl1_vol)).writing(),
    code("s.setreg", |this, site| {
        let (field, value) = (this.literal(site.arguments[0]), this.word(site.arguments[1]));
        this.b.set_register(field, value);
        Ok(Words::new())
    }),
    code("s.sendmsg", |this, site| this.with_m0(site, op!(s_sendmsg))),
    code("s.sendmsghalt", |this, site| this.with_m0(site, op!(s_sendmsghalt))),
    code("s.ttracedata", |this, site| this.with_m0(site, op!(s_ttracedata))),
    code("s.sendmsg.rtn", |this, site| {
        let opcode = this.by_width(site, [op!(s_sendmsg_rtn_b32), op!(s_sendmsg_rtn_b64)]);
        Ok(this.b.kept(opcode, &[this.literal(site.arguments[0]).into()]))
    }),
    code("s.getpc", |this, _| {
        let mut counter = this.b.kept(op!(s_getpc_b64), &[]);
        if this.b.target.getpc_zero_extends() {
            counter[1] = this.b.extend(counter[1], 16, true);
        }
        Ok(counter)
    }),
    code("pops.exiting.wave.id", |this, _| {
        let id = this.special(SpecialSource::PopsExitingWaveId, 1);
        this.b.mark_last(crate::code::InstFlag::SideEffects);
        Ok(id)
    }),
    alu("s.bitreplicate", op!(s_bitreplicate_b64_b32), &[]).uniform(),
    code("s.quadmask", |this, site| this.either_width(site, [op!(s_quadmask_b32), op!(s_quadmask_b64)]))
        .uniform(),
    code("s.wqm", |this, site| this.either_width(site, [op!(s_wqm_b32), op!(s_wqm_b64)])).uniform(),
];

impl Builder<'_> {
    pub(super) fn set_register(&mut self, field: u32, value: Word) {
        let opcode = if value.known().is_some() { op!(s_setreg_imm32_b32) } else { op!(s_setreg_b32) };
        let args = [Arg::integer(field & 0xffff), self.scalar_or_constant(value)];
        self.emit(opcode, &args);
    }
}

impl Selector<'_, '_> {
    /// The opcode for a result of 32 bits, or that for 64.
    pub(super) fn by_width(&self, site: &Site, opcodes: [Opcode; 2]) -> Opcode {
        opcodes[usize::from(self.len(site.ty) > 1)]
    }

    fn either_width(&mut self, site: &Site, opcodes: [Opcode; 2]) -> Result<Words> {
        self.instruction_of(site, self.by_width(site, opcodes), &[], wavefence_isa::Modifiers::NONE)
    }

    /// The last argument goes to M0.
    fn with_m0(&mut self, site: &Site, opcode: Opcode) -> Result<Words> {
        let mut words = self.all_words(site.arguments);
        words.pop().filter(|&word| word != Word::Undef).into_iter().for_each(|word| self.b.set_m0(word));
        Ok(self.b.kept(opcode, words.first().map(|&message| message.into()).as_slice()))
    }

    fn is_one_wave(&self) -> bool {
        self.frame.limits.workgroup <= self.b.target.wave_size()
    }

    fn wave_barrier(&mut self, reason: &'static str) {
        self.b.comment("wave barrier");
        self.b.explain(Reason::note(reason));
    }

    fn workgroup_barrier(&mut self) {
        if self.is_one_wave() {
            self.wave_barrier("the workgroup is at most one wave, so its barrier needs no code");
        } else if self.b.target.has_split_barriers() {
            for opcode in [op!(s_barrier_signal), op!(s_barrier_wait)] {
                self.b.emit(opcode, &[Arg::integer(WORKGROUP_BARRIER)]);
            }
        } else {
            self.b.emit(op!(s_barrier), &[]);
        }
    }

    fn split_barrier(&mut self, site: &Site, opcode: Opcode) -> Result<Words> {
        let id = self.module.signed(site.arguments[0]).unwrap_or(0);
        self.b.emit(opcode, &[Arg::integer(id)]);
        Ok(Words::new())
    }

    /// Leaves the answer in SCC too. In a workgroup of one wave the signal does nothing, so SCC is set before.
    fn signal_first(&mut self, id: i32) -> Bool {
        self.b.kept(op!(s_cmp_eq_u32), &[0.into(), 0.into()]);
        self.b.emit(op!(s_barrier_signal_isfirst), &[Arg::integer(id)]);
        self.b.mask_from_scc()
    }

    /// One wave signals for its workgroup, once all of that have come.
    fn cluster_barrier(&mut self, site: &Site) -> Result<Words> {
        self.require(site, Feature::Clusters)?;
        let (after, depth) = (self.b.new_label(), self.b.block().depth);
        self.signal_first(WORKGROUP_BARRIER);
        self.b.emit(op!(s_barrier_wait), &[Arg::integer(WORKGROUP_BARRIER)]);
        self.b.branch(op!(s_cbranch_scc0), after, EnumSet::all());
        self.b.emit(op!(s_barrier_signal), &[Arg::integer(CLUSTER_BARRIER)]);
        self.b.run_into(after, depth);
        self.b.emit(op!(s_barrier_wait), &[Arg::integer(CLUSTER_BARRIER)]);
        Ok(Words::new())
    }

    /// M0 holds a named barrier's number, and above it the members. An address in LDS has the number from bit 4 up.
    fn named_barrier(&mut self, site: &Site, opcode: Opcode) -> Result<Words> {
        let words = self.all_words(site.arguments);
        let words = self.b.scalar_words(&words);
        let is_in_lds = self.address_space(site.arguments[0]) == space::LDS;
        let id = self.b.bit_field(words[0], if is_in_lds { 4 } else { 0 }, 6);
        let Some(&count) = words.get(1) else { return Ok(self.on_barrier(opcode, id)) };
        let count = self.b.and(count, 0x3f);
        let count = self.b.shl(count, 16);
        let both = self.b.or(id, count);
        self.b.set_m0(both);
        self.b.emit(opcode, &[Arg::physical(RegRange::M0)]);
        Ok(Words::new())
    }

    fn on_barrier(&mut self, opcode: Opcode, id: Word) -> Words {
        let id = id.known().map(|id| Arg::integer(id as i32)).unwrap_or_else(|| {
            self.b.set_m0(id);
            Arg::physical(RegRange::M0)
        });
        if opcode != op!(s_get_barrier_state) {
            self.b.emit(opcode, &[id]);
            return Words::new();
        }
        let state = self.b.new_reg(crate::code::Bank::Scalar, 1);
        self.b.emit(opcode, &[Arg::write(state), id]);
        state.words()
    }
}
