//! A program with every instruction decoded.

use wavefence_isa::Target;
use wavefence_machine::{Function, InstId, Opaque, Program};

use crate::image::Image;
use crate::system::Traits;
use crate::wave::{Decoder, Op};

pub struct Code<'p> {
    pub(crate) image: Image<'p>,
    /// The target in the modes of the function that the waves start in.
    pub target: Target,
    /// An instruction that cannot run holds the reason, which matters only if a wave reaches it.
    pub(crate) ops: Vec<Result<Op, String>>,
    pub(crate) traits: Traits,
}

impl<'p> Code<'p> {
    pub fn new(program: &'p Program, entry: &Function) -> Code<'p> {
        let lds = entry
            .descriptor
            .as_ref()
            .and_then(|it| it.get(wavefence_machine::DescriptorField::GroupSegmentFixedSize));
        let image = Image::new(program, u64::from(lds.unwrap_or(0) as u32));
        let decode = |id: InstId| match Decoder::new(&image, &entry.target, id) {
            Some(decoder) => decoder.decode(),
            None if program.opaque(id) == Some(Opaque::Unreadable) => {
                Err("cannot run a line that has an error".into())
            }
            None => Err("cannot run data that is no instruction".into()),
        };
        let ops = program.ids().map(decode).collect();
        Code { image, target: entry.target, ops, traits: Traits::new(program, entry) }
    }

    pub fn program(&self) -> &'p Program {
        self.image.program
    }
}
