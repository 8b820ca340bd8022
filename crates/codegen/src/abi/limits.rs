//! What a function's attributes decide: the size of its workgroup, its share of the registers, its float modes.

use wavefence_ir::{CallingConvention, DenormalEnvironment, DenormalMode, Denormals, Function, Module};
use wavefence_isa::{Feature, Generation, Target};
use wavefence_machine::FunctionKind;

const LARGEST_WORKGROUP: u32 = 1024;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The most work-items in a workgroup.
    pub workgroup: u32,
    /// The exact number along each axis, where the function requires it.
    pub required_size: Option<[u32; 3]>,
    pub sgprs: u16,
    pub agprs: u16,
    /// With AGPRs that share the file, or alone.
    vector_file: u16,
    shares_file: bool,
    /// The most bytes of stack for each lane.
    pub stack: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Modes {
    /// As in the MODE register: bit 0 keeps denormal inputs, and bit 1 denormal results.
    pub denormals_32: u8,
    pub denormals_16_64: u8,
    /// The function may run under any denormal mode for floats.
    pub is_dynamic: bool,
    pub ieee: bool,
    pub dx10_clamp: bool,
}

impl Limits {
    pub fn new(target: &Target, module: &Module, function: &Function) -> Limits {
        use CallingConvention::*;
        let is_graphics =
            matches!(function.calling_convention, Vertex | Geometry | Pixel | Hull | Local | Export);
        let required_size =
            module.attachment(function.attachments, "reqd_work_group_size").and_then(|node| {
                let sizes: [_; 3] = module.metadata_tuple(node).try_into().ok()?;
                let [x, y, z] =
                    sizes.map(|size| module.metadata_unsigned(size).filter(|size| (1..=1024).contains(size)));
                Some([x? as u32, y? as u32, z? as u32])
            });
        let range = module.attribute(function.attributes, "amdgpu-flat-work-group-size");
        let most = range.and_then(|range| range.split_once(',')?.1.trim().parse().ok());
        let most = most
            .or(required_size.map(|sizes| sizes.iter().product()))
            .filter(|most| (1..=LARGEST_WORKGROUP).contains(most));
        let workgroup = most.unwrap_or(if is_graphics { target.wave_size() } else { LARGEST_WORKGROUP });

        // All the waves of a workgroup must fit on the SIMDs of one CU or WGP at once.
        let shares_file = target.has(Feature::Gfx90aInsts);
        let simds = if target.has_wgp_mode_field() && target.has(Feature::Cumode) { 2 } else { 4 };
        let (file, granule) = (target.vgprs_per_simd(), target.vgpr_allocation_block());
        let vector_file =
            (file / workgroup.div_ceil(target.wave_size()).div_ceil(simds) / granule * granule) as u16;
        let agprs =
            if target.has(Feature::MaiInsts) { (vector_file >> u16::from(shares_file)).min(256) } else { 0 };
        let sgprs = match target.generation {
            _ if target.has(Feature::SgprInitBug) => 90,
            Generation::Gfx6 | Generation::Gfx7 => 100,
            Generation::Gfx8 | Generation::Gfx9 => 102,
            Generation::Gfx10 | Generation::Gfx11 | Generation::Gfx12 | Generation::Gfx13 => 106,
        };
        let wave_stack = target.scratch_per_wave();
        Limits {
            workgroup,
            required_size,
            sgprs,
            agprs,
            vector_file,
            shares_file,
            stack: wave_stack / target.wave_size(),
        }
    }

    pub fn vgprs(&self, with_agprs: bool) -> u16 {
        (self.vector_file >> u16::from(with_agprs && self.shares_file)).min(256)
    }

    /// The highest id of a work-item along an axis.
    pub fn last_item(&self, axis: usize) -> u32 {
        self.required_size.map_or(self.workgroup, |sizes| sizes[axis]) - 1
    }
}

impl Modes {
    pub fn new(module: &Module, function: &Function, kind: FunctionKind) -> Modes {
        let attribute = |name| module.attribute(function.attributes, name);
        let DenormalEnvironment { float, default } = module.denormals(function);
        let bits = |mode: DenormalMode| {
            u8::from(mode.results != Denormals::Flushed) << 1 | u8::from(mode.inputs != Denormals::Flushed)
        };
        Modes {
            denormals_32: bits(float),
            denormals_16_64: bits(default),
            is_dynamic: [float.results, float.inputs].contains(&Denormals::Dynamic),
            ieee: attribute("amdgpu-ieee").map_or(kind != FunctionKind::Shader, |text| text == "true"),
            dx10_clamp: attribute("amdgpu-dx10-clamp").is_none_or(|text| text == "true"),
        }
    }
}
