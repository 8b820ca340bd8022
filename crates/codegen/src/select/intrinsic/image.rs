//! Image access.
//!
//! A name is the operation and then the dimension. The arguments are the data, `dmask`, the address, the resource,
//! a sampler with `unorm`, the `tfe` and `lwe` bits, and the cache policy. Each operation has some of them.

use smallvec::{SmallVec, smallvec};
use wavefence_ir::{TypeId, Value};
use wavefence_isa::{Feature, Modifier, Modifiers, Opcode};

use super::Site;
use super::row::{Row, code};
use crate::build::{Builder, Word, Words, op};
use crate::code::{Arg, Bank};
use crate::memory_model::{AccessKind, Memory, Semantics};
use crate::refusal::{Refusal, Result};
use crate::select::Selector;

pub const ROWS: &[Row] = &[
    code("image.bvh.intersect.ray", |this, site| this.intersect(site)),
    code("image.bvh.dual.intersect.ray", |this, site| this.intersect_instances(site)),
    code("image.bvh8.intersect.ray", |this, site| this.intersect_instances(site)),
    code("image.", |this, site| this.image_access(site)),
];

/// In the order of `dim`, each with its number of gradients and whether it is an array.
const DIMENSIONS: [(&str, usize, bool); 8] = [
    ("1d", 2, false),
    ("2d", 4, false),
    ("3d", 6, false),
    ("cube", 4, true),
    ("1darray", 2, true),
    ("2darray", 4, true),
    ("2dmsaa", 4, false),
    ("2darraymsaa", 4, true),
];

fn has_part(name: &str, wanted: &[&str]) -> bool {
    name.split('.').any(|part| wanted.contains(&part))
}

/// Whether it takes its level of detail from the coordinates of the other lanes in its quad.
pub fn has_implicit_derivatives(name: &str) -> bool {
    name.starts_with("image.")
        && has_part(name, &["sample", "gather4", "getlod"])
        && !has_part(name, &["d", "cd", "l", "lz"])
}

impl Builder<'_> {
    /// `addresses` are the entries of a list, or one tuple.
    fn image(&mut self, opcode: Opcode, data: Arg, addresses: &[Arg], descriptors: &[&[Word]], how: &How) {
        let mut args: SmallVec<[Arg; 8]> = smallvec![data];
        args.extend_from_slice(addresses);
        args.extend(descriptors.iter().map(|words| self.scalar(words)));
        let index = self.access(opcode, &args, how.modifiers, how.kind, &how.semantics);
        if addresses.len() > 1 {
            self.extra_of(index).addresses = addresses.len() as u8;
        }
    }

    /// gfx12 lists its addresses: all but the last are single registers.
    fn image_addresses(&mut self, mut words: Words, has_sampler: bool) -> SmallVec<[Arg; 5]> {
        let most = if self.target.images_take_address_list() { 5 - usize::from(has_sampler) } else { 1 };
        let (singles, len) = (words.len().min(most) - 1, words.len());
        words.resize(if len > 12 && most == 1 { 16 } else { len }, Word::Undef);
        words[..singles].chunks(1).chain([&words[singles..]]).map(|words| self.vector(words)).collect()
    }
}

struct How {
    modifiers: Modifiers,
    kind: AccessKind,
    semantics: Semantics,
}

impl Selector<'_, '_> {
    fn image_access(&mut self, site: &Site) -> Result<Words> {
        let (name, dimension) = site.name.trim_end_matches(".nortn").rsplit_once('.').unwrap_or_default();
        let dim = DIMENSIONS.iter().position(|row| row.0 == dimension).ok_or_else(|| site.not_on_target())?;
        let (is_atomic, stores) = (has_part(name, &["atomic"]), has_part(name, &["store"]));
        let has_sampler = has_part(name, &["sample", "gather4", "getlod"]);
        let data_count = usize::from(is_atomic || stores) + usize::from(has_part(name, &["cmpswap"]));
        let (data, rest) = site.arguments.split_at(data_count);
        let (address, rest) = rest.split_at(rest.len() - if has_sampler { 5 } else { 3 });
        let (descriptors, literals) = rest.split_at(1 + usize::from(has_sampler));
        let [failure, policy] = [2, 1].map(|back| self.literal(literals[literals.len() - back]));
        let resource_len = self.len(descriptors[0].ty);
        if resource_len != 8 || descriptors[1..].iter().any(|sampler| self.len(sampler.ty) != 4) {
            return Err(site.unsupported("on these types"));
        }

        let (mut modifiers, semantics) = self.policy(site, policy & !u32::from(is_atomic));
        let (words, has_short_gradients) =
            self.image_address(site, &address[usize::from(!is_atomic)..], DIMENSIONS[dim].1, &mut modifiers)?;
        let stem = match name {
            "image.getlod" => "image_get_lod",
            "image.getresinfo" => "image_get_resinfo",
            "image.msaa.load.x" if !self.b.target.msaa_load_reads_four_samples() => "image_msaa_load",
            "image.msaa.load" if !self.b.target.msaa_load_reads_four_samples() => {
                return Err(site.not_on_target());
            }
            other => other,
        };
        let opcode = self.offered(site, &[stem, if has_short_gradients { "_g16" } else { "" }])?;
        if self.b.target.has_image_dim() {
            self.b.set_modifier(&mut modifiers, Modifier::Dim, dim as i64);
        } else if DIMENSIONS[dim].2 {
            modifiers.insert(Modifier::Da);
        }
        let takes_unorm =
            self.b.shape(opcode).is_some_and(|shape| shape.general.modifiers().contains(Modifier::Unorm));
        if takes_unorm && (!has_sampler || self.literal(literals[0]) != 0) {
            modifiers.insert(Modifier::Unorm);
        }

        // A sample with no result only warms the cache.
        let is_prefetch = site.name.ends_with(".nortn");
        let ty = data.first().map_or(if is_prefetch { TypeId::I32 } else { site.ty }, |data| data.ty);
        let (ty, has_status) = self.without_status(site, ty)?;
        let reports = failure != 0 && data.is_empty() && !is_prefetch;
        if is_atomic && (has_status || self.len(ty) > 2 || self.scalar_bits(ty) < 16) {
            return Err(site.unsupported("on these types"));
        }
        if failure > 3 || (reports && failure == 2) {
            return Err(site.unsupported("with `lwe` and no `tfe`, or with unknown bits beside them"));
        }
        self.b.add_modifier(&mut modifiers, Modifier::Tfe, u32::from(reports));
        self.b.add_modifier(&mut modifiers, Modifier::Lwe, u32::from(reports) & failure >> 1);
        let mut sent = self.all_words(data);
        let (dmask, len) = if is_atomic {
            ((1 << sent.len().min(4)) - 1, sent.len())
        } else {
            let (_, is_short) = self.channels(site, ty)?;
            let dmask = (self.literal(address[0]) & 15).max(u32::from(reports));
            let gathers = has_part(name, &["gather4"]) || name == "image.msaa.load";
            let has_bug =
                self.b.has(if gathers { Feature::ImageGather4D16Bug } else { Feature::ImageStoreD16Bug });
            if is_short && has_bug && (gathers || stores) {
                return Err(site.unsupported("with 16-bit data on this processor"));
            }
            if gathers && !dmask.is_power_of_two() {
                return Err(Refusal::invalid("a gather reads one channel, so its `dmask` has one bit"));
            }
            // The assembler takes only an atomic's masks for a sample with no result.
            let dmask = if is_prefetch && !matches!(dmask, 1 | 3) { 15 } else { dmask };
            if dmask == 0 && !stores {
                return Ok(self.undefined(site.ty));
            }
            self.b.add_modifier(&mut modifiers, Modifier::D16, is_short.into());
            let count = if gathers { 4 } else { dmask.count_ones().max(1) as usize };
            (dmask, count.div_ceil(if is_short && !self.b.has(Feature::UnpackedD16Vmem) { 2 } else { 1 }))
        };
        self.b.add_modifier(&mut modifiers, Modifier::Dmask, dmask);
        let returns = is_atomic && self.uses.is_read(site.id);
        if returns {
            self.b.ask_for_old_value(&mut modifiers);
        } else if stores {
            sent = self.spread_channels(ty, &sent);
            sent.resize(len, Word::Undef);
        }
        let kind = match () {
            _ if is_atomic => AccessKind::Update { returns },
            _ if stores => AccessKind::Store,
            _ => AccessKind::Load,
        };

        let how = How { modifiers, kind, semantics };
        let received =
            if (data.is_empty() && !is_prefetch) || returns { len + usize::from(reports) } else { 0 };
        let mut got = self.with_uniform(descriptors, received, |b, descriptors| {
            let addresses = b.image_addresses(words, has_sampler || opcode == op!(image_msaa_load));
            let (data, got) = match kind {
                AccessKind::Load if is_prefetch => (Arg::OFF, Words::new()),
                AccessKind::Load => b.destination(len, reports),
                AccessKind::Update { returns: true } => {
                    let units = b.fresh_copy(&sent);
                    (Arg::update(units), units.words())
                }
                _ => (b.vector(&sent), Words::new()),
            };
            b.image(
                opcode,
                data,
                &addresses,
                &descriptors.chunks(resource_len).collect::<SmallVec<[_; 2]>>(),
                &how,
            );
            got
        });
        let status = if reports { got.pop() } else { None };
        if kind == AccessKind::Load {
            got = self.packed_channels(ty, &got);
        }
        got.resize(self.len(site.ty) - usize::from(has_status), Word::Undef);
        got.extend(has_status.then(|| status.unwrap_or(Word::Undef)));
        Ok(got)
    }

    /// An offset, a bias and a depth take a word each. 16-bit gradients are packed for each direction, and 16-bit
    /// coordinates together. Also returns whether the opcode must say that the gradients are short.
    fn image_address(
        &mut self,
        site: &Site,
        address: &[Value],
        gradients: usize,
        modifiers: &mut Modifiers,
    ) -> Result<(Words, bool)> {
        let extras = ["o", "b", "c"].into_iter().filter(|part| has_part(site.name, &[part])).count();
        let (extras, rest) = address.split_at(extras);
        let (gradients, coordinates) =
            rest.split_at(if has_part(site.name, &["d", "cd"]) { gradients } else { 0 });
        let is_short =
            |values: &[Value]| values.first().is_some_and(|value| self.scalar_bits(value.ty) == 16);
        let (a16, g16, has_g16) = (is_short(coordinates), is_short(gradients), self.b.has(Feature::G16));
        let is_legal = (!a16 || self.b.has(Feature::A16) || self.b.has(Feature::R128A16))
            && (gradients.is_empty() || has_g16 || a16 == g16)
            && address.iter().all(|value| self.len(value.ty) == 1);
        if !is_legal {
            return Err(site.not_on_target());
        }
        self.b.add_modifier(modifiers, Modifier::A16, a16.into());
        let (mut words, (across, down)) = (self.all_words(extras), gradients.split_at(gradients.len() / 2));
        for (values, is_short) in [(across, g16), (down, g16), (coordinates, a16)] {
            let own = self.all_words(values);
            words.extend(if is_short { self.b.pack(&own, 16) } else { own });
        }
        Ok((words, g16 && has_g16))
    }

    /// The arguments are a node, an extent, an origin, a direction, its inverse and the resource.
    fn intersect(&mut self, site: &Site) -> Result<Words> {
        let mut parts: SmallVec<[Words; 5]> =
            site.arguments[..5].iter().map(|&value| self.words(value)).collect();
        let opcode =
            if parts[0].len() == 2 { op!(image_bvh64_intersect_ray) } else { op!(image_bvh_intersect_ray) };
        let (has_list, mut modifiers) = (self.b.target.bvh_takes_address_list(), Modifiers::NONE);
        if parts[0].len() > 2
            || self.module.types.vector_len(site.arguments[3].ty) != Some(3)
            || parts[3].len() > 3
        {
            return Err(site.unsupported("on these types"));
        }
        if self.scalar_bits(site.arguments[3].ty) == 16 {
            modifiers.insert(Modifier::A16);
            let [direction, inverse] = [3, 4].map(|index| self.b.unpack(&parts[index], 16, 3));
            let halves: Words = match has_list {
                true => direction.iter().zip(&inverse).flat_map(|(&a, &b)| [a, b]).collect(),
                false => direction.into_iter().chain(inverse).collect(),
            };
            parts.truncate(3);
            parts.push(self.b.pack(&halves, 16));
        }
        if !has_list {
            parts = smallvec![parts.into_iter().flatten().collect()];
        }
        let how = How { modifiers, kind: AccessKind::Load, semantics: Semantics::plain(Memory::Global) };
        Ok(self.with_uniform(&site.arguments[5..], 4, |b, resource| {
            let addresses: SmallVec<[Arg; 5]> = parts.iter().map(|words| b.vector(words)).collect();
            let (result, words) = b.destination(4, false);
            b.image(opcode, result, &addresses, &[resource], &how);
            words
        }))
    }

    /// These also give back the ray, as the instance has transformed it.
    fn intersect_instances(&mut self, site: &Site) -> Result<Words> {
        let opcode = self.offered(site, &[site.name])?;
        let [node, extent, mask, origin, direction, offsets] =
            std::array::from_fn(|index| self.words(site.arguments[index]));
        let how = How {
            modifiers: Modifiers::NONE,
            kind: AccessKind::Load,
            semantics: Semantics::plain(Memory::Global),
        };
        Ok(self.with_uniform(&site.arguments[6..], 16, |b, resource| {
            let ray = [origin, direction].map(|words| b.fresh_copy(&words));
            let [node, extent, offsets] =
                [&node[..], &[extent[0], mask[0]], &offsets].map(|words| b.vector(words));
            let result = b.new_reg(Bank::Vector, 10);
            let addresses = [node, extent, Arg::update(ray[0]), Arg::update(ray[1]), offsets];
            b.image(opcode, Arg::write(result), &addresses, &[resource], &how);
            [result, ray[0], ray[1]].into_iter().flat_map(|units| units.words()).collect()
        }))
    }
}
