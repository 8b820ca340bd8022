//! Loads and stores that name their scope in an argument: cooperative atomics, loads that set a monitor, and the
//! available and visible accesses of LLVM's AMDGPU memory model.

use wavefence_ir::{Ordering, Value};
use wavefence_isa::{Feature, Modifiers};

use super::Site;
use super::row::{Row, code};
use crate::build::Words;
use crate::memory_model::{Scope, Semantics, Sync};
use crate::refusal::{Refusal, Result};
use crate::select::semantics::memories_of;
use crate::select::{Selector, space};

pub const ROWS: &[Row] = &[
    code("av.", |this, site| this.available_or_visible(site)).divergent(),
    code("cooperative.atomic.", |this, site| this.cooperative(site)).divergent(),
    code("global.load.monitor.", |this, site| this.monitored_load(site)).divergent(),
    code("flat.load.monitor.", |this, site| this.monitored_load(site)).divergent(),
];

impl Selector<'_, '_> {
    /// It has the cache bits of a monotonic atomic.
    fn available_or_visible(&mut self, site: &Site) -> Result<Words> {
        self.require(site, Feature::FlatGlobalInsts)?;
        if !matches!(self.address_space(site.arguments[0]), space::FLAT | space::GLOBAL) {
            return Err(Refusal::invalid(format!("`{}` takes a flat or a global pointer", site.name)));
        }
        let sync = Sync { is_atomic: false, ..self.named_scope(site, Ordering::Monotonic)? };
        self.whole_access(site, &site.arguments[1..site.arguments.len() - 1], sync)
    }

    fn cooperative(&mut self, site: &Site) -> Result<Words> {
        self.require(site, Feature::Gfx1250Insts)?;
        let sync = self.named_ordering(site)?;
        self.whole_access(site, &site.arguments[1..site.arguments.len() - 2], sync.with_bits_of(Scope::Agent))
    }

    /// Until LLVM 23 it took a cache policy in place of an ordering and a scope.
    fn monitored_load(&mut self, site: &Site) -> Result<Words> {
        if site.arguments.len() == 2 {
            return self.special_load(site, &[site.name]);
        }
        let (opcode, (ty, _)) = (self.offered(site, &[site.name])?, self.without_status(site, site.ty)?);
        // The monitor is in L2, so the load must get there.
        let sync = self.named_ordering(site)?.with_bits_of(Scope::Cluster);
        let (semantics, len) = (self.scoped(site, sync), self.len(ty).min(32));
        self.at_pointer(site.arguments[0], len, |b, place| {
            b.load_with(opcode, &place, 0, len, Modifiers::NONE, &semantics)
        })
    }

    /// From the last two arguments. The ordering is numbered as in C.
    fn named_ordering(&self, site: &Site) -> Result<Sync> {
        use Ordering::*;
        let number = self.literal(site.arguments[site.arguments.len() - 2]);
        let ordering = [Monotonic, Acquire, Acquire, Release, AcqRel, SeqCst].get(number as usize);
        let ordering =
            ordering.ok_or_else(|| Refusal::invalid(format!("{number} is no ordering of an atomic")))?;
        self.named_scope(site, *ordering)
    }

    /// From the last argument.
    fn named_scope(&self, site: &Site, ordering: Ordering) -> Result<Sync> {
        let name = site.arguments.last().and_then(|&scope| self.metadata_name(scope));
        let name =
            name.ok_or_else(|| Refusal::invalid("a scope is written as in `metadata !{!\"agent\"}`"))?;
        self.sync_named(&self.function[site.id], ordering, name)
    }

    fn scoped(&mut self, site: &Site, sync: Sync) -> Semantics {
        let memories = memories_of(self.address_space(site.arguments[0]));
        Semantics { sync: Some(sync), ..self.hints(&self.function[site.id], memories) }
    }

    /// One instruction: a store of `data`, or a load where there is none.
    fn whole_access(&mut self, site: &Site, data: &[Value], sync: Sync) -> Result<Words> {
        let (semantics, data, len) = (self.scoped(site, sync), self.all_words(data), self.len(site.ty));
        self.at_pointer(site.arguments[0], len, |b, place| {
            if data.is_empty() {
                return b.load(&place, 0, 4 * len as u32, false, &semantics);
            }
            b.store(&place, 0, 4 * data.len() as u32, &data, &semantics);
            Words::new()
        })
    }
}
