//! The shape of the workgroup, and the guesses where the input does not give one.

use std::fmt;
use std::str::FromStr;

use wavefence_machine::{DescriptorField, Function};

use crate::eval::Tables;
use crate::kernel::effect::AccessKind;
use crate::limits;
use crate::search::{Subject, first_launch};
use crate::trace::AddressKind;

const MOST_ITEMS: u32 = 1024;
/// The commonest size.
const USUAL_ITEMS: u32 = 256;

/// The work-items along x, y and z.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GroupSize(pub(crate) [u32; 3]);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub size: GroupSize,
    pub source: ShapeSource,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShapeSource {
    /// `reqd_workgroup_size`.
    Required,
    /// The user gave it.
    Option,
    /// `max_flat_workgroup_size`.
    Maximum,
    /// The kernel's accesses fit it.
    Guessed,
    /// Nothing speaks for it. It serves pictures, and gives no findings.
    Assumed,
}

impl GroupSize {
    /// `None` unless it has from 1 to 1,024 work-items.
    pub fn new(size: [u32; 3]) -> Option<GroupSize> {
        let items = size.into_iter().try_fold(1u32, u32::checked_mul)?;
        (1..=MOST_ITEMS).contains(&items).then_some(GroupSize(size))
    }

    pub fn axes(self) -> [u32; 3] {
        self.0
    }

    pub fn items(self) -> u32 {
        self.0.iter().product()
    }
}

/// Reads `X[,Y[,Z]]`.
impl FromStr for GroupSize {
    type Err = String;

    fn from_str(text: &str) -> Result<GroupSize, String> {
        let axes: Option<Vec<u32>> = text.split(',').map(|axis| axis.trim().parse().ok()).collect();
        let axes = axes
            .filter(|axes| axes.len() <= 3)
            .ok_or("a workgroup's size is up to three numbers, as in `16,16`")?;
        GroupSize::new(std::array::from_fn(|axis| axes.get(axis).copied().unwrap_or(1)))
            .ok_or_else(|| "a workgroup has from 1 to 1,024 work-items".to_owned())
    }
}

impl fmt::Display for GroupSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            [x, 1, 1] => write!(f, "{x}"),
            [x, y, 1] => write!(f, "{x}x{y}"),
            [x, y, z] => write!(f, "{x}x{y}x{z}"),
        }
    }
}

impl Shape {
    /// The shape that the input or the user states.
    pub(crate) fn stated(function: &Function, option: Option<GroupSize>) -> Option<Shape> {
        let required = function.descriptor.as_ref().and_then(|it| GroupSize::new(it.reqd_workgroup_size?));
        let required = required.map(|size| Shape { size, source: ShapeSource::Required });
        required.or(option.map(|size| Shape { size, source: ShapeSource::Option }))
    }

    pub(crate) const ASSUMED: Shape =
        Shape { size: GroupSize([USUAL_ITEMS, 1, 1]), source: ShapeSource::Assumed };
}

/// How the writes of a kernel's first launch fit its LDS.
#[derive(Clone, Copy)]
pub struct Fit {
    overflows: bool,
    /// The bytes that are written.
    filled: u32,
}

impl Fit {
    /// `declared` is the size of the kernel's LDS, or 0 where the launch gives it.
    pub fn of(subject: Subject, tables: &mut Tables, declared: u32) -> Fit {
        let (launch, mut written) = (first_launch(subject.environment), rustc_hash::FxHashSet::default());
        for wave in 0..subject.environment.waves() {
            let accesses = subject.evaluate(&launch, limits::TRIPS, tables, wave).trace.accesses.into_iter();
            let writes =
                accesses.filter(|it| it.kind != AccessKind::Read && it.address == AddressKind::Computed);
            written.extend(writes.map(|access| access.footprint));
        }
        let end = if declared == 0 { u32::MAX } else { declared };
        let overflows = written.iter().any(|footprint| footprint.end() > end);
        let filled =
            tables.footprints.union(written).iter().map(|it| it.end.min(end) - it.start.min(end)).sum();
        Fit { overflows, filled }
    }
}

/// The shapes that a kernel may be meant for, the likeliest first. `fit` tries one.
pub fn plausible(
    function: &Function,
    reads_y: bool,
    mut fit: impl FnMut(GroupSize, u32) -> Fit,
) -> Vec<Shape> {
    let descriptor = function.descriptor.as_deref();
    let declared = descriptor
        .and_then(|it| it.get(DescriptorField::GroupSegmentFixedSize))
        .unwrap_or(0)
        .clamp(0, 1 << 24) as u32;
    let stated =
        descriptor.and_then(|it| it.max_flat_workgroup_size).unwrap_or(MOST_ITEMS).clamp(1, MOST_ITEMS);
    let (target, wave) = (&function.target, function.target.wave_size());
    // All the waves of a workgroup are resident at once, so their registers must fit.
    let vgprs =
        descriptor.and_then(|it| it.get(DescriptorField::NextFreeVgpr)).unwrap_or(0).clamp(0, 1 << 24);
    let most = stated.min(target.waves_with_vgprs(vgprs as u32) * target.simds_per_workgroup() * wave);
    // A compiler gives 1,024 to a kernel that states no bound.
    let has_bound = stated < MOST_ITEMS && most == stated;
    let shape = |size: GroupSize| {
        let is_maximum = has_bound && size.0[0] == most;
        Shape { size, source: if is_maximum { ShapeSource::Maximum } else { ShapeSource::Guessed } }
    };
    let mut fits = |items: u32| {
        let widths = [16, 32, 64, 8]
            .into_iter()
            .filter(|&width| reads_y && width < items && items.is_multiple_of(width));
        let sizes = [GroupSize([items, 1, 1])]
            .into_iter()
            .chain(widths.map(|width| GroupSize([width, items / width, 1])));
        sizes.map(|size| (size, fit(size, declared))).collect::<Vec<_>>()
    };
    let best = |all: &[(GroupSize, Fit)], minds_overflow: bool| {
        let filled = all.iter().map(|row| row.1.filled).max();
        let best =
            all.iter().filter(|row| Some(row.1.filled) == filled && !(minds_overflow && row.1.overflows));
        best.map(|row| shape(row.0)).collect::<Vec<_>>()
    };
    if has_bound && !reads_y && (declared == 0 || most <= wave) {
        return vec![shape(GroupSize([most, 1, 1]))];
    }
    let mut by_items = vec![fits(most)];
    if has_bound && !best(&by_items[0], true).is_empty() {
        return best(&by_items[0], true);
    }
    let smaller = [512, 256, 128, 64, 32].into_iter().filter(|&items| items < most && items >= wave);
    by_items.extend(smaller.map(fits));
    let mut shapes = if declared == 0 { Vec::new() } else { best(&by_items.concat(), true) };
    if shapes.is_empty() {
        // There is more LDS than the kernel declares, so its size tells nothing.
        by_items.truncate(if has_bound { 1 } else { usize::MAX });
        shapes = by_items.iter().flat_map(|alike| best(alike, false)).collect();
    }
    shapes.sort_by_key(|shape| (shape.size.items() <= wave, shape.size.items() != USUAL_ITEMS));
    shapes
}
