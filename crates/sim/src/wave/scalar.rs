//! Scalar arithmetic.

use smallvec::SmallVec;
use wavefence_isa::{Encoding, Implicit, RegFile, RegRange, Role};

use super::Wave;
use super::decode::{Decoded, Decoder, unknown};
use super::operand::{Named, Place, Source};
use crate::Fault;
use crate::alu::{Name, Operation};
use crate::number::{I16, U16};

pub struct ScalarOp {
    operation: Operation,
    sources: SmallVec<[Source; 3]>,
    destination: Option<Named>,
    condition: Option<Condition>,
    /// The result goes to this half or whole of EXEC, which is also the last source.
    exec: Option<RegRange>,
    /// The destination gets the old EXEC.
    saves_exec: bool,
}

/// What SCC becomes.
#[derive(Clone, Copy)]
enum Condition {
    /// The carry, the overflow or the outcome of a test.
    Flag,
    NotZero,
    /// `min` or `max` chose the first source, and the second differs from it.
    FirstChosen,
}

impl ScalarOp {
    pub fn decode(d: &Decoder) -> Decoded<ScalarOp> {
        let written = d.name.trim_start_matches("v_").trim_start_matches("s_");
        let name = written.replace("_saveexec", "").replace("_wrexec", "");
        let touches_exec = name.len() < written.len();
        let name =
            name.replace("bfe_", "bfe_packed_").replace("movrels_", "mov_").replace("movreld_", "mov_");
        let (Some(operation), Some(Name { stem, .. })) = (Operation::named(&name), Name::split(&name)) else {
            return unknown();
        };
        let operation = d.with_output_modifiers(operation);

        let mut destination = d.in_role(Role::Destination).next().and_then(|it| it.named());
        let mut sources = SmallVec::<[Source; 3]>::new();
        for (written, ty) in
            d.operands().filter(|it| it.slot.role != Role::Destination).zip(operation.sources)
        {
            let mut source = d.source(written, &operation, sources.len())?;
            if let (Encoding::Sopk, Place::Constant(bits)) = (d.inst.form.encoding(), &mut source.place) {
                *bits = if ty.is_signed() { I16 } else { U16 }.extend(*bits) as u64;
            }
            sources.push(source);
        }
        let exec =
            touches_exec.then(|| RegRange::new(RegFile::Exec, 0, (operation.result.bits() / 32) as u8));
        let last = exec.map(Named::from).or(destination.filter(|_| operation.accumulates));
        sources.extend(last.map(|named| Place::Register(named).into()));

        let relative = match written.split('_').next() {
            Some("movrels") => sources[0].register(),
            Some("movreld") => destination.as_mut(),
            _ => None,
        };
        relative.into_iter().for_each(|named| named.is_relative = true);

        let condition = d.inst.form.implicit_writes().contains(Implicit::Scc).then(|| match stem {
            "min" | "max" => Condition::FirstChosen,
            _ if operation.is_test() || stem.contains("add") || stem.contains("sub") => Condition::Flag,
            _ => Condition::NotZero,
        });
        Ok(ScalarOp {
            operation,
            sources,
            destination,
            condition,
            exec,
            saves_exec: written.contains("saveexec"),
        })
    }

    pub fn run(&self, wave: &mut Wave) -> Result<(), Fault> {
        let mut bits = [0; 3];
        for (bits, source) in bits.iter_mut().zip(&self.sources) {
            *bits = source.pick(wave.uniform(source.place)?);
        }
        let carry = self.operation.reads_flag && wave.registers.scalar(RegRange::SCC)? != 0;
        let (result, flag) = self.operation.apply(bits, carry, 0, wave.mode);
        wave.set_uniform(self.destination, if self.saves_exec { bits[1] } else { result })?;
        wave.set_uniform(self.exec.map(Named::from), result)?;
        let Some(condition) = self.condition else { return Ok(()) };
        let scc = match condition {
            Condition::Flag => flag,
            Condition::NotZero => result != 0,
            Condition::FirstChosen => result != bits[1] & self.operation.result.mask(),
        };
        wave.registers.set_scalar(RegRange::SCC, scc.into())
    }
}
