//! The intrinsics of all targets that compute nothing.

use smallvec::smallvec;
use wavefence_ir::{IntPredicate, ValueKind};
use wavefence_isa::{Feature, Operand, Os, RegFile, RegRange};

use super::Site;
use super::access::masked;
use super::row::{Row, code, nothing, same};
use crate::abi::{Input, RETURN_ADDRESS};
use crate::build::{Bool, Word, Words, op, sgprs};
use crate::code::Arg;
use crate::reason::Reason;
use crate::refusal::{Refusal, Result};
use crate::select::Selector;

/// Where the hidden arguments give the queue.
const QUEUE_OFFSET: i64 = 200;
/// `sendmsg(MSG_RTN_GET_DOORBELL)`, `sendmsg(MSG_RTN_GET_REALTIME)` and `sendmsg(MSG_INTERRUPT)`
const GET_DOORBELL: u32 = 128;
const GET_REALTIME: u32 = 131;
const INTERRUPT: u32 = 1;
/// `hwreg(HW_REG_SHADER_CYCLES)`, which is the low half on gfx12. The high half is the next.
const SHADER_CYCLES: u32 = 29;

pub const ROWS: &[Row] = &[
    masked("masked.load"),
    masked("masked.store"),
    masked("masked.gather"),
    masked("masked.scatter"),
    masked("masked.expandload"),
    masked("masked.compressstore"),
    nothing("assume"),
    nothing("lifetime."),
    nothing("dbg."),
    nothing("donothing"),
    nothing("sideeffect"),
    nothing("fake.use"),
    nothing("pseudoprobe"),
    nothing("prefetch"),
    nothing("invariant."),
    nothing("var.annotation"),
    nothing("codeview.annotation"),
    nothing("experimental.noalias.scope.decl"),
    nothing("experimental.convergence."),
    same("expect"),
    same("expect.with.probability"),
    same("annotation"),
    same("ptr.annotation"),
    same("ssa.copy"),
    same("arithmetic.fence"),
    same("launder.invariant.group"),
    same("strip.invariant.group"),
    same("preserve.static.offset"),
    code("allow.", |_, _| Ok(smallvec![Bool::Const(true).into()])),
    code("is.constant", |this, site| {
        let is_constant = matches!(site.arguments[0].kind(), ValueKind::Constant(_));
        Ok(smallvec![
            Bool::Const(is_constant && Word::all_known(&this.words(site.arguments[0])).is_some()).into()
        ])
    }),
    // The size is not known: 0 where a lower bound is asked for, and all ones otherwise.
    code("objectsize", |this, site| {
        let is_least = site.arguments.get(1).is_some_and(|&least| this.literal(least) != 0);
        Ok(Word::constant(i128::from(is_least) - 1, this.len(site.ty)))
    }),
    code("returnaddress", |this, site| match this.frame.is_entry() || this.literal(site.arguments[0]) != 0 {
        true => Ok(Word::constant(0, 2)),
        false => Ok(this.frame.given(this.b, RETURN_ADDRESS)),
    }),
    code("trap", |this, _| this.trap()),
    code("ubsantrap", |this, _| this.trap()),
    code("debugtrap", |this, _| {
        if this.has_trap_handler() {
            return Ok(this.b.kept(op!(s_trap), &[3.into()]));
        }
        this.b.warn("there is no trap handler outside HSA, so `llvm.debugtrap` does nothing");
        Ok(Words::new())
    }),
    code("stacksave", |this, _| Ok(smallvec![this.stack_top()])),
    code("stackrestore", |this, site| {
        let address = this.word(site.arguments[0]);
        this.set_stack_top(address);
        Ok(Words::new())
    }),
    code("read_register", |this, site| this.read_register(site)),
    code("read_volatile_register", |this, site| this.read_register(site)),
    code("write_register", |this, site| this.write_register(site)),
    code("write_volatile_register", |this, site| this.write_register(site)),
    code("readcyclecounter", |this, _| Ok(this.cycles())),
    code("readsteadycounter", |this, _| {
        Ok(match () {
            _ if this.b.offers(op!(s_sendmsg_rtn_b64)) => {
                this.b.kept(op!(s_sendmsg_rtn_b64), &[GET_REALTIME.into()])
            }
            _ if this.b.offers(op!(s_memrealtime)) => this.b.kept(op!(s_memrealtime), &[]),
            _ => Word::constant(0, 2),
        })
    }),
];

impl Selector<'_, '_> {
    fn has_trap_handler(&self) -> bool {
        self.b.target.os == Os::Hsa && self.b.target.choice(Feature::TrapHandler) != Some(false)
    }

    fn trap(&mut self) -> Result<Words> {
        if !self.has_trap_handler() {
            self.b.emit(op!(s_endpgm), &[]);
            self.b.explain(Reason::note("there is no trap handler, so a trap ends the wave"));
            return Ok(Words::new());
        }
        let mut args: smallvec::SmallVec<[Arg; 2]> = smallvec![Arg::integer(2)];
        if !self.b.target.has_doorbell_id() {
            // The handler cannot ask for its queue, and finds it in s[0:1].
            let queue = if self.frame.version == crate::abi::ObjectVersion::V4 {
                self.frame.input(self.b, Input::Queue)?
            } else {
                let hidden = self.frame.input(self.b, Input::HiddenArguments)?;
                self.b.scalar_load(&hidden, QUEUE_OFFSET, 2)
            };
            let queue = self.b.scalar(&queue);
            self.b.emit(op!(s_mov_b64), &[Arg::physical(sgprs(0, 2)), queue]);
            args.push(Arg::physical(sgprs(0, 2)));
        }
        self.b.emit(op!(s_trap), &args).shown = 1;
        if self.b.has(Feature::PrivEnabledTrap2NopBug) {
            self.abort_queue();
        }
        Ok(Words::new())
    }

    /// Does what the trap handler would: asks for the queue to be aborted, and halts for good.
    fn abort_queue(&mut self) {
        let doorbell = self.b.kept(op!(s_sendmsg_rtn_b32), &[GET_DOORBELL.into()])[0];
        self.b.explain(Reason::note(
            "a privileged wave ignores the trap on this processor, so it aborts its queue itself",
        ));
        let doorbell = self.b.and(doorbell, 0x3ff);
        let request = self.b.or(doorbell, 0x400);
        self.b.set_m0(request);
        self.b.kept(op!(s_sendmsg), &[INTERRUPT.into()]);
        let (halt, _) = self.b.begin_loop(&[]);
        self.b.kept(op!(s_sethalt), &[5.into()]);
        self.b.end_loop(halt, &[], Bool::Const(true));
    }

    fn named_register(&self, site: &Site, len: usize) -> Result<RegRange> {
        let name = self.metadata_name(site.arguments[0]).unwrap_or_default();
        let is_open = |range: &RegRange| {
            matches!(range.file, RegFile::Exec | RegFile::FlatScratch | RegFile::M0)
                && usize::from(range.len) == len
        };
        Operand::named(name).and_then(|operand| operand.as_register()).filter(is_open).ok_or_else(|| {
            Refusal::invalid(format!(
                "`{name}` is no register of this size: there are `m0`, `exec` and `flat_scratch`, the last two also with `_lo` and `_hi`"
            ))
        })
    }

    fn read_register(&mut self, site: &Site) -> Result<Words> {
        let range = self.named_register(site, self.len(site.ty))?;
        Ok(self.b.read_physical(range))
    }

    fn write_register(&mut self, site: &Site) -> Result<Words> {
        let words = self.words(site.arguments[1]);
        let range = self.named_register(site, words.len())?;
        for (word, number) in self.b.scalar_words(&words).into_iter().zip(range.first..) {
            let args = [Arg::physical(RegRange::new(range.file, number, 1)), self.b.scalar_or_constant(word)];
            self.b.emit(op!(s_mov_b32), &args);
        }
        self.b.forget_m0();
        self.b.forget_copies();
        Ok(Words::new())
    }

    fn cycles(&mut self) -> Words {
        let b = &mut *self.b;
        if b.offers(op!(s_get_shader_cycles_u64)) {
            return b.kept(op!(s_get_shader_cycles_u64), &[]);
        }
        if b.has(Feature::ShaderCyclesHiLoRegisters) {
            // If the high half has changed meanwhile, the low one has just been zero.
            let [before, low, high] = [1, 0, 1]
                .map(|half| b.kept(op!(s_getreg_b32), &[((SHADER_CYCLES + half) | (31 << 11)).into()]));
            let is_steady = b.compare(IntPredicate::Eq, &before, &high);
            return smallvec![b.select(is_steady, &low, &[Word::ZERO])[0], high[0]];
        }
        if b.has(Feature::ShaderCyclesRegister) {
            return smallvec![b.kept(op!(s_getreg_b32), &[(SHADER_CYCLES | 19 << 11).into()])[0], Word::ZERO];
        }
        b.kept(op!(s_memtime), &[])
    }
}
