//! Tells the data in a section of code that control may reach from padding and tables.
//!
//! Data is code where control runs or jumps into it. So is a run of data that leads to an instruction which is
//! spelt out, or to one that stops control, since a function needs no directive to say that it is one.

use rustc_hash::FxHashSet;
use wavefence_machine::{InstId, Opaque};

use super::Reader;
use super::symbols::Declared;

impl Reader<'_> {
    /// Follows the search for jumps.
    pub(super) fn find_tables(&mut self) {
        let (program, encoded) = (&self.program, &self.data_in_code.encoded);
        if encoded.is_empty() && !program.has_opaque() {
            return;
        }
        let declared = self.symbols.iter().filter(|(_, symbol)| symbol.declared >= Declared::Function);
        let labels = self.jumps.all.iter().filter_map(|&id| program.destination(id));
        let labels = labels.chain(declared.filter_map(|(_, symbol)| symbol.label));
        let starts = program.functions.iter().map(|function| function.start);
        let entries: FxHashSet<InstId> =
            labels.filter_map(|label| program.position(label)).chain(starts).collect();
        // `None` for an instruction that is spelt out.
        let size_as_data = |id| match (program.form(id), program.is_second_half(id)) {
            (Some(_), false) => {
                encoded.binary_search_by_key(&id, |it| it.inst).ok().map(|index| encoded[index].size)
            }
            (Some(_), true) => Some(0),
            (None, _) => program.size(id),
        };
        let (mut changes, mut is_reached, mut table_end) = (Vec::new(), true, InstId(0));
        for id in program.ids() {
            is_reached |= entries.contains(&id);
            let opaque = program.form(id).is_none().then(|| program.opaque(id)).flatten();
            if !is_reached && id >= table_end && !matches!(opaque, Some(Opaque::Table { .. })) {
                let mut run = program.ids_from(id).take_while(|&next| next == id || !entries.contains(&next));
                is_reached = run.any(|next| {
                    table_end = next.next();
                    size_as_data(next).is_none() || !program.falls_into(next.next())
                });
            }
            match opaque {
                Some(Opaque::Table { bytes }) if is_reached => changes.push((id, Opaque::Data { bytes })),
                _ if is_reached => {}
                _ => changes.extend(size_as_data(id).map(|bytes| (id, Opaque::Table { bytes }))),
            }
            is_reached &= program.falls_into(id.next());
        }
        self.program.make_opaque(changes);
        let mut numeric_jumps = std::mem::take(&mut self.program.numeric_jumps);
        let is_code = |id: &InstId| self.program.form(*id).is_some();
        numeric_jumps.retain(|jump| is_code(&jump.inst));
        self.data_in_code.encoded.retain(|encoded| is_code(&encoded.inst));
        self.jumps.all.retain(is_code);
        self.jumps.get_pcs.retain(is_code);
        self.program.numeric_jumps = numeric_jumps;
    }
}
