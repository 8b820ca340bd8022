//! Where a work-item is, and the pointers that the launch gives it.

use smallvec::smallvec;
use wavefence_isa::{Feature, RegFile, RegRange};

use super::Site;
use super::row::{Row, code};
use crate::abi::Input;
use crate::build::{Word, Words, op};
use crate::refusal::Result;
use crate::select::{Selector, space};

macro_rules! input {
    ($name:literal, $input:ident) => {
        code($name, |this, _| this.frame.input(this.b, Input::$input))
    };
}

/// A field of one of the trap handler's registers, by its number, first bit and width.
macro_rules! launch_field {
    ($name:literal, $feature:ident, $number:literal, $first:literal, $bits:literal) => {
        code($name, |this, site| this.launch_field(site, Feature::$feature, $number, $first, $bits))
    };
}

/// `hwreg(HW_REG_IB_STS2, 21, 4)`
const PLACE_IN_CLUSTER: u32 = 28 | 21 << 6 | 3 << 11;

pub const ROWS: &[Row] = &[
    input!("workitem.id.x", ItemX).divergent(),
    input!("workitem.id.y", ItemY).divergent(),
    input!("workitem.id.z", ItemZ).divergent(),
    input!("workgroup.id.x", GroupX),
    input!("workgroup.id.y", GroupY),
    input!("workgroup.id.z", GroupZ),
    input!("dispatch.ptr", DispatchPacket),
    input!("dispatch.id", DispatchId),
    input!("queue.ptr", Queue),
    input!("kernarg.segment.ptr", KernelArguments),
    input!("implicitarg.ptr", HiddenArguments),
    launch_field!("wave.id", ArchitectedSgprs, 8, 25, 5),
    launch_field!("cluster.id.x", Clusters, 9, 0, 32),
    launch_field!("cluster.id.y", Clusters, 7, 0, 16),
    launch_field!("cluster.id.z", Clusters, 7, 16, 16),
    launch_field!("cluster.workgroup.id.x", Clusters, 6, 0, 4),
    launch_field!("cluster.workgroup.id.y", Clusters, 6, 4, 4),
    launch_field!("cluster.workgroup.id.z", Clusters, 6, 8, 4),
    launch_field!("cluster.workgroup.max.id.x", Clusters, 6, 12, 4),
    launch_field!("cluster.workgroup.max.id.y", Clusters, 6, 16, 4),
    launch_field!("cluster.workgroup.max.id.z", Clusters, 6, 20, 4),
    launch_field!("cluster.workgroup.max.flat.id", Clusters, 6, 24, 4),
    code("cluster.workgroup.flat.id", |this, site| {
        this.require(site, Feature::Clusters)?;
        Ok(this.b.kept(op!(s_getreg_b32), &[PLACE_IN_CLUSTER.into()]))
    }),
    code("wavefrontsize", |this, _| Ok(smallvec![this.b.target.wave_size().into()])),
    code("groupstaticsize", |this, site| match this.frame.is_entry() {
        true => Ok(smallvec![Word::Const(this.frame.shared.lds_size as u32)]),
        false => Err(site.unsupported("outside a kernel")),
    }),
    code("is.shared", |this, site| this.is_in(site, space::LDS)),
    code("is.private", |this, site| this.is_in(site, space::PRIVATE)),
    code("addrspacecast.nonnull", |this, site| {
        let (pointer, to) = (site.arguments[0], this.module.types.address_space(site.ty));
        let words = this.words(pointer);
        this.cast_pointer(&words, this.address_space(pointer), to.unwrap_or(space::FLAT), true)
    })
    .divergent(),
];

impl Selector<'_, '_> {
    pub(super) fn require(&self, site: &Site, feature: Feature) -> Result<()> {
        if self.b.has(feature) { Ok(()) } else { Err(site.not_on_target()) }
    }

    fn launch_field(
        &mut self,
        site: &Site,
        feature: Feature,
        number: u16,
        first: u32,
        bits: u32,
    ) -> Result<Words> {
        self.require(site, feature)?;
        let word = self.b.read_physical(RegRange::new(RegFile::Ttmp, number, 1))[0];
        // The hardware fills in the second and third id only for a kernel that asks for them.
        if number == 7 && self.frame.is_kernel() {
            self.frame.needs.inputs |= if first == 0 { Input::GroupY } else { Input::GroupZ };
        }
        Ok(smallvec![self.b.bit_field(word, first, bits)])
    }

    fn is_in(&mut self, site: &Site, address_space: u32) -> Result<Words> {
        let pointer = self.words(site.arguments[0]);
        Ok(smallvec![self.points_into(&pointer, address_space)?.into()])
    }
}
