//! Scalar arithmetic.

use smallvec::SmallVec;
use wavefence_isa::integer::Inputs;
use wavefence_isa::operation::{Arithmetic, Shape};
use wavefence_isa::{Encoding, Implicit, RegFile, RegRange, Role};

use super::Wave;
use super::decode::{Decoded, Decoder};
use super::operand::{Location, Named, Source};
use crate::Fault;
use crate::alu::Alu;

pub struct ScalarOp {
    alu: Alu,
    sources: SmallVec<[Source; 3]>,
    destination: Option<Named>,
    reads_scc: bool,
    writes_scc: bool,
    /// The result goes to this half or whole of EXEC, which is also the last source.
    exec: Option<Named>,
    /// The destination gets the old EXEC.
    saves_exec: bool,
}

impl ScalarOp {
    pub fn decode(d: &Decoder, arithmetic: &Arithmetic) -> Decoded<ScalarOp> {
        let mut destination = d.in_role(Role::Destination).next().and_then(|it| it.named());
        let mut sources = SmallVec::<[Source; 3]>::new();
        for (written, ty) in
            d.operands().filter(|it| it.slot.role != Role::Destination).zip(arithmetic.sources)
        {
            let mut source = d.source(written, arithmetic, sources.len())?;
            if let (Encoding::Sopk, Location::Constant(bits)) = (d.inst.form.encoding(), &mut source.location)
            {
                *bits = ty.extend_short(*bits);
            }
            sources.push(source);
        }
        let exec = matches!(arithmetic.shape, Shape::SaveExec | Shape::WriteExec)
            .then(|| RegRange::new(RegFile::Exec, 0, (arithmetic.result.bits() / 32) as u8).into());
        let last = exec.or(destination.filter(|_| arithmetic.accumulates));
        sources.extend(last.map(|named| Location::Register(named).into()));

        let relative = match arithmetic.shape {
            Shape::RelativeSource => sources[0].register(),
            Shape::RelativeDestination => destination.as_mut(),
            _ => None,
        };
        relative.into_iter().for_each(|named| named.is_relative = true);

        Ok(ScalarOp {
            alu: Alu::decode(d, arithmetic),
            sources,
            destination,
            reads_scc: arithmetic.formula.reads_flag(),
            writes_scc: d.inst.form.implicit_writes().contains(Implicit::Scc),
            exec,
            saves_exec: arithmetic.shape == Shape::SaveExec,
        })
    }

    pub fn run(&self, wave: &mut Wave) -> Result<(), Fault> {
        let mut inputs = Inputs::default();
        for (bits, source) in inputs.sources.iter_mut().zip(&self.sources) {
            *bits = source.pick(wave.uniform(source.location)?);
        }
        inputs.flag = self.reads_scc && wave.registers.scalar(RegRange::SCC)? != 0;
        let output = self.alu.evaluate(inputs, wave.mode);
        wave.set_uniform(self.destination, if self.saves_exec { inputs.sources[1] } else { output.bits })?;
        wave.set_uniform(self.exec, output.bits)?;
        if !self.writes_scc {
            return Ok(());
        }
        let scc = match self.alu {
            Alu::Integer(evaluator) => evaluator.scc(inputs, output),
            // Of these only the comparisons write it.
            Alu::Float(_) => output.flag,
        };
        wave.registers.set_scalar(RegRange::SCC, scc.into())
    }
}
