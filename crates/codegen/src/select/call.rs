//! Calls of other functions.

use smallvec::SmallVec;
use wavefence_ir::{Call, Callee, CallingConvention, InstId, ParameterAttributes, TypeId, Value};
use wavefence_isa::RegRange;

use super::arguments::on_stack;
use super::{Selector, intrinsic};
use crate::abi::{Assigner, Home, Input, RETURN_ADDRESS, SCRATCH_RESOURCE, STACK_POINTER};
use crate::build::{Builder, Location, MemoryAddress, Word, Words, op, vgpr};
use crate::code::{Arg, InstFlag};
use crate::reason::{Reason, ReasonKind};
use crate::refusal::{Refusal, Result};

/// The most bytes of a `byval` argument, which is copied word by word.
const MOST_BY_VALUE: u64 = 16 << 10;

type Passed = SmallVec<[(RegRange, Words); 8]>;

impl Selector<'_, '_> {
    pub(super) fn call(&mut self, id: InstId, call: &Call) -> Result<Words> {
        match (call.callee, intrinsic::name(self.module, call)) {
            (_, Some(name)) => self.intrinsic(id, name, call),
            (Callee::Asm(asm), _) => self.inline_assembly(id, call, &self.module[asm]),
            (Callee::Value(callee), None) => self.call_function(id, call, callee),
        }
    }

    fn call_function(&mut self, id: InstId, call: &Call, callee: Value) -> Result<Words> {
        use CallingConvention::{C, Cold, Fast, Gfx};
        let (module, ty, convention) = (self.module, self.function[id].ty, call.calling_convention);
        let defined = module.direct_callee(call).map_or(convention, |function| function.calling_convention);
        if let Some(other) = [convention, defined].into_iter().find(|it| !matches!(it, C | Fast | Cold | Gfx))
        {
            return Err(Refusal::unsupported(format!("a call of a function with the convention `{other}`")));
        }
        if matches!(module[call.signature], wavefence_ir::Type::Function { variadic: true, .. }) {
            return Err(Refusal::unsupported("a call with variable arguments"));
        }
        let mut types = module[call.arguments].iter().map(|value| value.ty).chain([ty]);
        if let Some(ty) = types.find(|ty| matches!(*ty, TypeId::METADATA | TypeId::TOKEN | TypeId::LABEL)) {
            let ty = module.types.display(ty);
            return Err(Refusal::invalid(format!("only an intrinsic may take or return a `{ty}`")));
        }
        self.protect_scalar_reads();
        let needs = self.linking.needs_of(module, callee).unwrap_or_else(|| {
            let mut needs = self.frame.needs_of_unknown();
            needs.add_registers([0, self.linking.most_vgprs(module, &self.b.target), 0], false);
            needs
        });
        self.frame.add_call(convention, &needs);

        let (mut assigner, mut passed) =
            (Assigner::new(convention, self.b.scratch.resource.is_some()), Passed::new());
        let mut count = self.part_count(ty);
        let mut result_address = None;
        if count > assigner.result_registers() {
            let address = self.frame.allocate(self.b, module.types.alloc_size(ty), 4)?;
            self.pass(assigner.next(false)?, address, &mut passed);
            (result_address, count) = (Some(address), 0);
        }
        let mut parameters = module.direct_callee(call).into_iter().flat_map(|function| &function.parameters);
        for (&value, &own) in module[call.arguments].iter().zip(&module[call.argument_attributes]) {
            let declared = parameters.next().filter(|it| it.ty == value.ty).map_or(own, |it| it.attributes);
            let attributes = ParameterAttributes {
                inreg: own.inreg || declared.inreg,
                zeroext: own.zeroext || declared.zeroext,
                signext: own.signext || declared.signext,
                byval: own.byval.or(declared.byval),
                align: own.align.or(declared.align),
                ..own
            };
            self.pass_argument(value, attributes, &mut assigner, &mut passed)?;
        }
        let has_inreg = passed.iter().any(|(home, _)| !home.file.is_vector());
        let is_erratum = has_inreg && convention != Gfx && self.b.scratch.resource.is_some();
        self.frame.reserve_for_call(assigner.stack_size());
        if convention != Gfx {
            self.pass_inputs(needs.inputs, &mut passed);
        }
        if let Some(resource) = self.b.scratch.resource.filter(|&resource| resource != SCRATCH_RESOURCE) {
            passed.push((SCRATCH_RESOURCE, self.b.read_physical(resource)));
        }

        let mut target = self.words(callee);
        target.resize(2, Word::ZERO);
        let jump = |b: &mut Builder, target: &[Word]| b.call(target, &passed, count, is_erratum);
        let parts = if self.is_uniform(callee) {
            jump(self.b, &target)
        } else {
            self.b.for_each_distinct(&target, count, jump)
        };
        let Some(address) = result_address else {
            return Ok(self.of_parts(ty, &parts, ParameterAttributes::default()));
        };
        let mut words = Words::new();
        for (leaf, offset) in self.leaves(ty) {
            let bits = self.b.load_bytes(
                &on_stack(MemoryAddress::Private(address)),
                offset,
                module.types.store_size(leaf) as u32,
                false,
            );
            words.extend(self.of_bits(leaf, &bits));
        }
        Ok(words)
    }

    fn pass_argument(
        &mut self,
        value: Value,
        attributes: ParameterAttributes,
        assigner: &mut Assigner,
        passed: &mut Passed,
    ) -> Result<()> {
        let words = self.words(value);
        let Some(copied) = attributes.byval else {
            for part in self.parts_of(value.ty, &words, attributes) {
                self.pass(assigner.next(attributes.inreg)?, part, passed);
            }
            return Ok(());
        };
        self.check_by_value(value.ty)?;
        let bytes = self.module.types.alloc_size(copied);
        if bytes > MOST_BY_VALUE {
            return Err(Refusal::invalid(format!(
                "a `byval` argument of {bytes} bytes is past the limit of {MOST_BY_VALUE}"
            )));
        }
        let to = on_stack(MemoryAddress::Stack(
            Some(STACK_POINTER),
            assigner.by_value(self.module, copied, attributes.align)?,
        ));
        let from = Location {
            align: attributes.align.unwrap_or(self.module.types.align(copied) as u32),
            ..on_stack(MemoryAddress::Private(words[0]))
        };
        for offset in (0..bytes).step_by(16) {
            let count = (bytes - offset).min(16) as u32;
            let piece = self.b.load_bytes(&from, offset, count, false);
            self.b.store_bytes(&to, offset, count, &piece);
        }
        Ok(())
    }

    fn pass(&mut self, home: Home, word: Word, passed: &mut Passed) {
        match home {
            Home::Register(range) => passed.push((range, Words::from_slice(&[word]))),
            Home::Stack(offset) => self.b.store_bytes(
                &on_stack(MemoryAddress::Stack(Some(STACK_POINTER), offset)),
                0,
                4,
                &[word],
            ),
        }
    }

    /// An input that this function lacks is left undefined.
    fn pass_inputs(&mut self, inputs: enumset::EnumSet<Input>, passed: &mut Passed) {
        for input in inputs.iter().map(Input::carrier).collect::<enumset::EnumSet<_>>() {
            if let Some(home) = input.home_in_calls(&self.b.target)
                && let Ok(words) = self.frame.input(self.b, input)
            {
                passed.push((home, words));
            }
        }
    }
}

impl Builder<'_> {
    /// Returns the first `count` VGPRs, as the callee leaves them.
    fn call(&mut self, target: &[Word], passed: &Passed, count: usize, is_erratum: bool) -> Words {
        let mut args: SmallVec<[Arg; 16]> =
            smallvec::smallvec![Arg::physical(RETURN_ADDRESS), self.scalar(target)];
        for (home, words) in passed {
            let fixed = self.fixed_reg(*home);
            self.copy_all(fixed, words);
            args.push(Arg::read(fixed));
        }
        let results: SmallVec<[_; 4]> =
            (0..count as u16).map(|number| self.fixed_reg(vgpr(number))).collect();
        args.extend(results.iter().map(|&units| Arg::write(units)));
        let inst = self.emit(op!(s_swappc_b64), &args);
        (inst.shown, inst.flags) = (2, inst.flags | InstFlag::Call | InstFlag::WritesScc);
        if is_erratum {
            let text = "llc 22 passes `inreg` arguments from s0 on, over the scratch descriptor, though a callee reads them from s16 on";
            self.explain(Reason::new(ReasonKind::Erratum, text));
        }
        self.forget_m0();
        self.forget_copies();
        results
            .into_iter()
            .map(|units| Word::Reg(self.copied(&units.words(), crate::code::Bank::Vector).first))
            .collect()
    }
}
