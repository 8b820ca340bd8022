//! Appends the instructions of one function, in a linear sweep.

use wavefence_isa::decode::{Decoded, Decoder};
use wavefence_isa::operation::Control;
use wavefence_isa::{Flow, Operation};
use wavefence_machine::{Descriptor, FunctionKind, InstId, MOST_INSTRUCTIONS, Opaque, Origin, PC_SEQUENCE};

use super::{DecodedFunction, Job};
use crate::functions::without_padding;
use crate::{Error, FunctionId, Result};

impl Job<'_, '_> {
    pub(super) fn decode(&mut self, id: FunctionId) -> Result<()> {
        let (object, function) = (self.object, &self.object.functions[id.0]);
        let (bytes, start) = (function.bytes, function.address);
        let descriptor = function.descriptor.as_ref().map(|words| {
            let mut descriptor = words.descriptor(&object.target);
            object.metadata.describe(&function.name, &mut descriptor);
            Box::new(descriptor)
        });
        let target =
            descriptor.as_deref().map_or(object.function_target, |it: &Descriptor| it.modes(&object.target));
        let decoder = Decoder::of(&target);
        let code_size = without_padding(bytes).len();
        let expected = (code_size / 4).min(MOST_INSTRUCTIONS);
        self.out.program.align(if descriptor.is_some() { 256 } else { 4 });
        self.out.program.reserve(expected, 2 * expected);
        self.addresses.reserve(expected);
        self.texts.reserve(expected);
        self.cache.start_function(target);
        let mut symbols = object.elf.symbols_in(start + 1, start + bytes.len() as u64);
        let mut relocations = object.elf.relocations_in(start, start + bytes.len() as u64);
        let (first, mut offset) = (self.out.program.end(), 0);
        let (mut get_pcs, mut farthest, mut falls_through) = (Vec::new(), 0, true);
        // Padding that control runs into is code.
        while offset < code_size
            || (offset < bytes.len() && (falls_through || start + offset as u64 <= farthest))
        {
            let (here, address) = (self.out.program.end(), start + offset as u64);
            if here.index() - first.index() >= MOST_INSTRUCTIONS {
                return Err(Error(format!("it exceeds the limit of {MOST_INSTRUCTIONS} instructions")));
            }
            // No instruction lies across a symbol, so a sweep that data has led astray finds its way back there.
            symbols = &symbols[symbols.iter().take_while(|symbol| symbol.address <= address).count()..];
            let room =
                &bytes[..symbols.first().map_or(bytes.len(), |symbol| (symbol.address - start) as usize)];
            relocations = &relocations[relocations.iter().take_while(|it| it.address < address).count()..];
            let relocation =
                |size: usize| relocations.first().filter(|it| it.address < address + size as u64);
            let is_plain = get_pcs.last().is_none_or(|last: &InstId| here.0 > last.0 + PC_SEQUENCE);
            let is_wanted = |size| is_plain && relocation(size).is_none();
            let mut text = 0..0;
            let size = if let Some(hit) = self.cache.append(&room[offset..], is_wanted, &mut self.out.program)
            {
                (falls_through, text) = (true, hit.text);
                hit.size
            } else if (falls_through || !room[offset..].starts_with(&[0; 4]))
                && let Ok(decoded) = decoder.decode(&room[offset..], true)
            {
                let Decoded { first: statement, size, .. } = decoded;
                self.out.program.push_decoded(&decoded, Origin::default());
                falls_through = statement.form.falls_through();
                let is_spellable = decoded.assembles(&target);
                self.unspellable.extend((!is_spellable).then_some(here));
                let pc = get_pcs.last().map(|&id| self.address(id) + 4);
                if let Some(relocation) = relocation(size) {
                    self.relocate(here, address, relocation, pc);
                } else if let Some(distance) = statement.branch_distance() {
                    let to = (address + size as u64).wrapping_add_signed(distance);
                    farthest = farthest.max(to * u64::from(object.function_at(to) == Some(id)));
                    self.branches.push((here, to));
                    self.reach(to, statement.form.flow() == Flow::Call);
                } else if statement.form.operation() == Operation::Control(Control::GetPc) {
                    get_pcs.push(here);
                } else if is_plain && is_spellable && statement.form.flow() == Flow::Next {
                    text = self.cache.insert(&room[offset..], &decoded, here).unwrap_or(text);
                }
                size
            } else {
                let size = (room.len() - offset).min(4);
                let (bytes, is_padding) =
                    (size as u32, !falls_through && room[offset..].starts_with(&[0; 4]));
                self.out.program.push_opaque(
                    if is_padding { Opaque::Table { bytes } } else { Opaque::Data { bytes } },
                    Origin::default(),
                );
                size
            };
            // The halves of a dual instruction have one address.
            self.addresses.resize(self.out.program.len() - self.first.index(), address);
            self.texts.resize(self.addresses.len(), text);
            offset += size;
        }
        let end = start + offset as u64;
        for get_pc in get_pcs {
            self.name_pc_relative(get_pc, start..end);
        }
        let kind = match (&descriptor, function.is_typed) {
            (Some(_), _) => FunctionKind::Kernel,
            (None, true) => FunctionKind::Shader,
            (None, false) => FunctionKind::Fragment,
        };
        let name = self.label(start);
        self.decoded.push(DecodedFunction { id, index: self.out.program.functions.len(), end });
        let added = self.out.program.end_function(Some(name), kind);
        (added.target, added.descriptor) = (target, descriptor);
        Ok(())
    }
}
