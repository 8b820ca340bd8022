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
        let sync = access.ordering.map(|ordering| self.sync(ordering, access.scope)).transpose()?;
        Ok(Semantics { sync, volatile: access.volatile, ..self.hints(inst, self.reachable(address_space)) })
    }

    pub(super) fn sync(&self, ordering: Ordering, scope: SyncScope) -> Result<Sync> {
        let name = self.module.scope_name(scope);
        Sync::new(ordering, name).ok_or_else(|| {
            let known = "amdgcn has `singlethread`, `wavefront`, `workgroup`, `cluster` and `agent`, each also with `-one-as`, \
                         and `one-as`; the system scope is written with no `syncscope`";
            Refusal::invalid(format!("unsupported atomic synchronization scope `{name}`: {known}")).at(scope.span)
        })
    }

    pub(super) fn fence(&mut self, inst: &Inst, ordering: Ordering, scope: SyncScope) -> Result<()> {
        let (module, mut memories) = (self.module, EnumSet::empty());
        // The node is one pair of strings, or a list of pairs.
        let node = module.attachment(inst.attachments, "mmra");
        for &tag in node.iter().chain(node.map_or(&[][..], |node| module.metadata_tuple(node))) {
            let &[prefix, suffix] = module.metadata_tuple(tag) else { continue };
            memories |= match (module.metadata_string(prefix), module.metadata_string(suffix)) {
                (Some("amdgpu-synchronize-as"), Some("global")) => Memory::Global,
                (Some("amdgpu-synchronize-as"), Some("local")) => Memory::Lds,
                (Some("amdgpu-synchronize-as"), Some(other)) => {
                    self.b.warn(format!(
                        "`amdgpu-synchronize-as` takes `global` or `local`, so `{other}` has no effect"
                    ));
                    continue;
                }
                (Some("amdgpu-as"), _) => {
                    self.b.warn("LLVM 22 calls this `amdgpu-synchronize-as`, so `amdgpu-as` has no effect");
                    continue;
                }
                _ => continue,
            };
        }
        let sync = self.sync(ordering, scope)?;
        self.b.fence(sync, if memories.is_empty() { EnumSet::all() } else { memories });
        Ok(())
    }
}
