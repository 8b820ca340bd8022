//! Reads the ordering, scope and metadata of an access.

use enumset::EnumSet;
use wavefence_ir::{Access, Inst, MetadataId, Ordering, SyncScope};

use super::{Selector, space};
use crate::memory_model::{Memory, Semantics, Sync};
use crate::refusal::{Refusal, Result};

/// The alias scopes that a function has named so far. Each has the bit of its position.
#[derive(Default)]
pub struct AliasScopes(Vec<MetadataId>);

pub fn memories_of(address_space: u32) -> EnumSet<Memory> {
    match address_space {
        space::FLAT => Memory::Global | Memory::Lds | Memory::Scratch,
        space::LDS => Memory::Lds.into(),
        space::GDS => Memory::Gds.into(),
        space::PRIVATE => Memory::Scratch.into(),
        _ => Memory::Global.into(),
    }
}

impl Selector<'_, '_> {
    /// What the metadata of an instruction says of its access.
    pub(super) fn hints(&mut self, inst: &Inst, memories: EnumSet<Memory>) -> Semantics {
        let mut semantics = Semantics::plain(memories);
        for attachment in &self.module[inst.attachments] {
            match attachment.name {
                "nontemporal" => semantics.nontemporal = true,
                "amdgpu.last.use" => semantics.last_use = true,
                // An access in a scope that has no bit may alias anything.
                "alias.scope" => {
                    semantics.scopes =
                        self.scope_bits(attachment.node).try_fold(0, |all, bit| Some(all | bit?)).unwrap_or(0)
                }
                "noalias" => {
                    semantics.no_alias =
                        self.scope_bits(attachment.node).flatten().fold(0, |all, bit| all | bit)
                }
                _ => {}
            }
        }
        semantics
    }

    fn scope_bits(&mut self, list: MetadataId) -> impl Iterator<Item = Option<u64>> {
        let known = &mut self.alias_scopes.0;
        self.module.metadata_tuple(list).iter().map(move |&scope| {
            if !known.contains(&scope) && known.len() < 64 {
                known.push(scope);
            }
            known.iter().position(|&other| other == scope).map(|position| 1 << position)
        })
    }

    pub(super) fn semantics(&mut self, inst: &Inst, address_space: u32, access: Access) -> Result<Semantics> {
        let sync = access.ordering.map(|ordering| self.sync(inst, ordering, access.scope)).transpose()?;
        Ok(Semantics { sync, volatile: access.volatile, ..self.hints(inst, self.reachable(address_space)) })
    }

    fn sync(&self, inst: &Inst, ordering: Ordering, scope: SyncScope) -> Result<Sync> {
        self.sync_named(inst, ordering, self.module.scope_name(scope))
            .map_err(|refusal| refusal.at(scope.span))
    }

    pub(super) fn sync_named(&self, inst: &Inst, ordering: Ordering, scope: &str) -> Result<Sync> {
        let sync = Sync::new(ordering, scope).ok_or_else(|| {
            let known = "amdgcn has `singlethread`, `wavefront`, `workgroup`, `cluster` and `agent`, each also with `-one-as`, \
                         and `one-as`; the system scope is written with no `syncscope`";
            Refusal::invalid(format!("unsupported atomic synchronization scope `{scope}`: {known}"))
        })?;
        Ok(Sync { propagates: !self.module.lacks_availability(inst.attachments), ..sync })
    }

    pub(super) fn fence(&mut self, inst: &Inst, ordering: Ordering, scope: SyncScope) -> Result<()> {
        let node = self.module.attachment(inst.attachments, "mmra");
        let named = |tag: [&str; 2]| match tag {
            ["amdgpu-synchronize-as", "global"] => Some(Memory::Global),
            ["amdgpu-synchronize-as", "local"] => Some(Memory::Lds),
            _ => None,
        };
        let tags = node.into_iter().flat_map(|node| self.module.relaxation_tags(node));
        let (memories, sync): (EnumSet<_>, _) =
            (tags.filter_map(named).collect(), self.sync(inst, ordering, scope)?);
        self.b.fence(sync, if memories.is_empty() { EnumSet::all() } else { memories });
        Ok(())
    }
}
