//! Integer and bitwise arithmetic.

use super::{Inputs, Name, Operation};
use crate::number::{I32, Type, U32, U64, low_bits, sign_extend};

pub fn named(name: Name) -> Option<Operation> {
    sums(name).or_else(|| extremes(name)).or_else(|| logic(name)).or_else(|| fields(name)).or_else(|| {
        let counted = counts(name).map(|operation| operation.giving(I32));
        counted.or_else(|| bytes(name))
    })
}

fn sums(n: Name) -> Option<Operation> {
    let operation = match n.stem {
        "add" | "add_co" | "add_nc" => n.integer(|x| x.i(0) + x.i(1)),
        "addk" | "addk_co" => n.integer(|x| x.i(0) + x.i(1)).accumulating(),
        "sub" | "sub_co" | "sub_nc" => n.integer(|x| x.i(0) - x.i(1)),
        "subrev" | "subrev_co" | "subrev_nc" => n.integer(|x| x.i(1) - x.i(0)),
        "addc" | "addc_co" | "add_co_ci" => n.integer(|x| x.i(0) + x.i(1) + i128::from(x.flag)).with_flag(),
        "subb" | "subb_co" | "sub_co_ci" => n.integer(|x| x.i(0) - x.i(1) - i128::from(x.flag)).with_flag(),
        "subbrev" | "subbrev_co" | "subrev_co_ci" => {
            n.integer(|x| x.i(1) - x.i(0) - i128::from(x.flag)).with_flag()
        }
        "add3" => n.integer(|x| x.i(0) + x.i(1) + x.i(2)),
        "xad" => n.integer(|x| (x.i(0) ^ x.i(1)) + x.i(2)),
        "lshl_add" => n.integer(|x| (x.i(0) << x.count(1)) + x.i(2)).source(1, U32),
        "add_lshl" => n.integer(|x| (x.i(0) + x.i(1)) << x.count(2)),
        "lshl1_add" => n.integer(|x| (x.i(0) << 1) + x.i(1)),
        "lshl2_add" => n.integer(|x| (x.i(0) << 2) + x.i(1)),
        "lshl3_add" => n.integer(|x| (x.i(0) << 3) + x.i(1)),
        "lshl4_add" => n.integer(|x| (x.i(0) << 4) + x.i(1)),
        "mul" | "mul_lo" => n.integer(|x| x.i(0).wrapping_mul(x.i(1))),
        "mulk" => n.integer(|x| x.i(0) * x.i(1)).accumulating(),
        "mul_hi" => n.integer(|x| (x.i(0) * x.i(1)) >> 32),
        "mad" | "mad_co" | "mad_nc" | "mad_legacy" => {
            n.integer(|x| x.i(0) * x.i(1) + x.i(2)).source(2, n.result)
        }
        "abs" => n.integer(|x| x.i(0).abs()),
        "absdiff" => n.integer(|x| I32.extend((x.i(0) - x.i(1)) as u64).abs()),
        _ => return None,
    };
    let is_sum = ["add", "sub", "mad"].iter().any(|it| n.stem.starts_with(it))
        && !matches!(n.stem, "add3" | "add_lshl");
    Some(operation.clamping(is_sum || (n.stem == "mul" && n.source.bits() == 24)))
}

fn extremes(n: Name) -> Option<Operation> {
    Some(match n.stem {
        "min" => n.integer(|x| x.i(0).min(x.i(1))),
        "max" => n.integer(|x| x.i(0).max(x.i(1))),
        "min3" => n.integer(|x| x.i(0).min(x.i(1)).min(x.i(2))),
        "max3" => n.integer(|x| x.i(0).max(x.i(1)).max(x.i(2))),
        "med3" => n.integer(|x| x.i(2).clamp(x.i(0).min(x.i(1)), x.i(0).max(x.i(1)))),
        "minmax" => n.integer(|x| x.i(0).min(x.i(1)).max(x.i(2))),
        "maxmin" => n.integer(|x| x.i(0).max(x.i(1)).min(x.i(2))),
        "add_min" => n.integer(|x| x.ty(0).saturate(x.i(0) + x.i(1)).min(x.i(2))),
        "add_max" => n.integer(|x| x.ty(0).saturate(x.i(0) + x.i(1)).max(x.i(2))),
        _ => return None,
    })
}

fn logic(n: Name) -> Option<Operation> {
    Some(match n.stem {
        "mov" => n.integer(|x| x.i(0)).copying(),
        "movk" | "sext" | "accvgpr_read" | "accvgpr_write" | "accvgpr_mov" => n.integer(|x| x.i(0)),
        "cndmask" => n.integer(|x| x.i(usize::from(x.flag))).with_flag().copying(),
        "cselect" => n.integer(|x| x.i(usize::from(!x.flag))).with_flag(),
        "cmov" | "cmovk" => n.integer(|x| x.i(usize::from(!x.flag))).with_flag().accumulating(),
        "not" => n.integer(|x| !x.i(0)),
        "and" => n.integer(|x| x.i(0) & x.i(1)),
        "or" => n.integer(|x| x.i(0) | x.i(1)),
        "xor" => n.integer(|x| x.i(0) ^ x.i(1)),
        "nand" => n.integer(|x| !(x.i(0) & x.i(1))),
        "nor" => n.integer(|x| !(x.i(0) | x.i(1))),
        "xnor" => n.integer(|x| !(x.i(0) ^ x.i(1))),
        "andn1" | "and_not0" => n.integer(|x| !x.i(0) & x.i(1)),
        "andn2" | "and_not1" => n.integer(|x| x.i(0) & !x.i(1)),
        "orn1" | "or_not0" => n.integer(|x| !x.i(0) | x.i(1)),
        "orn2" | "or_not1" => n.integer(|x| x.i(0) | !x.i(1)),
        "or3" => n.integer(|x| x.i(0) | x.i(1) | x.i(2)),
        "xor3" => n.integer(|x| x.i(0) ^ x.i(1) ^ x.i(2)),
        "and_or" => n.integer(|x| x.i(0) & x.i(1) | x.i(2)),
        "bfi" => n.integer(|x| x.i(0) & x.i(1) | !x.i(0) & x.i(2)),
        "bitop3" => n.integer(|x| {
            let input =
                |row: u8, index: usize| if row >> (2 - index) & 1 != 0 { x.i(index) } else { !x.i(index) };
            let rows = (0..8).filter(|row| x.operation.table >> row & 1 != 0);
            rows.fold(0, |result, row| result | input(row, 0) & input(row, 1) & input(row, 2))
        }),
        "wqm" => n.integer(|x| (0..16).map(|quad| (quad_is_live(x, quad) * 15) << (4 * quad)).sum()),
        "quadmask" => n.integer(|x| (0..16).map(|quad| quad_is_live(x, quad) << quad).sum()),
        _ => return None,
    })
}

fn quad_is_live(x: &Inputs, quad: u32) -> i128 {
    (x.u(0) >> (4 * quad) & 15 != 0).into()
}

fn fields(n: Name) -> Option<Operation> {
    Some(match n.stem {
        "lshl" => n.integer(|x| x.i(0) << x.count(1)).source(1, U32),
        "lshr" | "ashr" => n.integer(|x| x.i(0) >> x.count(1)).source(1, U32),
        "lshlrev" | "lshrrev" | "ashrrev" => {
            let shift = match n.stem {
                "lshlrev" => n.integer(|x| x.i(1) << x.count(0)),
                _ => n.integer(|x| x.i(1) >> x.count(0)),
            };
            shift.source(0, Type::Unsigned(n.source.bits().min(32) as u8))
        }
        "lshl_or" => n.integer(|x| x.i(0) << x.count(1) | x.i(2)),
        "alignbit" => n.integer(|x| (x.i(0) << 32 | x.i(1)) >> x.count(2)),
        "alignbyte" => n.integer(|x| (x.i(0) << 32 | x.i(1)) >> (8 * (x.u(2) & 3))),
        "bfe" => n.integer(|x| extract(x, x.count(2))),
        // The scalar unit takes the offset and the width in one operand.
        "bfe_packed" => n.integer(|x| extract(x, (x.u(1) >> 16 & 127) as u32)).source(1, U32),
        "bfm" => n.integer(|x| i128::from(low_bits(x.count(0))) << x.count(1)).source(0, U32).source(1, U32),
        "bfrev" | "brev" => n.integer(|x| (x.u(0).reverse_bits() >> (64 - x.ty(0).bits())).into()),
        "bitset0" => n.integer(|x| x.i(1) & !(1 << x.count(0))).source(0, U32).accumulating(),
        "bitset1" => n.integer(|x| x.i(1) | 1 << x.count(0)).source(0, U32).accumulating(),
        "bitreplicate" => n.integer(|x| (0..32).map(|bit| ((x.i(0) >> bit & 1) * 3) << (2 * bit)).sum()),
        "pack_ll" | "pack_lh" | "pack_hl" | "pack_hh" => {
            let high = |at: usize| u8::from(n.stem.as_bytes()["pack_".len() + at] == b'h') << at;
            let pack = Name { source: U32, ..n }.integer(|x| {
                let half = |index: usize| x.i(index) >> (16 * (x.operation.table >> index & 1)) & 0xffff;
                half(0) | half(1) << 16
            });
            pack.with_table(high(0) | high(1))
        }
        _ => return None,
    })
}

fn extract(x: &Inputs, width: u32) -> i128 {
    let (field, width) = ((x.i(0) >> x.count(1)) as u64, width.min(64));
    if width != 0 && x.ty(0).is_signed() {
        sign_extend(field, width).into()
    } else {
        (field & low_bits(width)).into()
    }
}

/// A search that finds nothing gives -1.
fn counts(n: Name) -> Option<Operation> {
    fn first_set(bits: u64) -> i128 {
        if bits == 0 { -1 } else { bits.trailing_zeros().into() }
    }
    Some(match n.stem {
        "bcnt" => n.integer(|x| i128::from(x.u(0).count_ones()) + x.i(1)),
        "bcnt0" => n.integer(|x| (x.ty(0).bits() - x.u(0).count_ones()).into()),
        "bcnt1" => n.integer(|x| x.u(0).count_ones().into()),
        "mbcnt_lo" => n.integer(|x| i128::from((x.u(0) & low_bits(x.lane)).count_ones()) + x.i(1)),
        "mbcnt_hi" => n.integer(|x| i128::from((x.u(0) & low_bits(x.lane) >> 32).count_ones()) + x.i(1)),
        "ff0" => n.integer(|x| first_set(!x.u(0) & x.ty(0).mask())),
        "ff1" | "ffbl" | "ctz" => n.integer(|x| first_set(x.u(0))),
        // A signed source is searched for the first bit that differs from its sign.
        "ffbh" | "flbit" | "clz" | "cls" => n.integer(|x| {
            let bits = if x.i(0) < 0 { !x.u(0) } else { x.u(0) };
            first_set((bits << (64 - x.ty(0).bits())).reverse_bits())
        }),
        _ => return None,
    })
}

/// Operations on the small integers packed in a register. `table` holds their width.
fn bytes(n: Name) -> Option<Operation> {
    fn pairs<'a>(x: &'a Inputs) -> impl Iterator<Item = (i128, i128)> + 'a {
        let width = x.operation.table;
        let element = move |index: usize, at: u8| {
            let ty = if x.ty(index).is_signed() { Type::Signed(width) } else { Type::Unsigned(width) };
            ty.extend(x.u(index) >> at)
        };
        (0..32).step_by(width.into()).map(move |at| (element(0, at), element(1, at)))
    }
    fn dot(x: &Inputs) -> i128 {
        pairs(x).map(|(a, b)| a * b).sum::<i128>() + x.i(2)
    }
    fn distance(x: &Inputs) -> i128 {
        pairs(x).map(|(a, b)| (a - b).abs()).sum()
    }
    let word = if n.source.is_signed() { I32 } else { U32 };
    let whole = Name { result: word, source: word, ..n };
    let operation = match n.stem {
        "dot2" | "dot4" | "dot8" => whole.integer(dot),
        "dot2c" | "dot4c" | "dot8c" => whole.integer(dot).accumulating(),
        "sad" => whole.integer(|x| distance(x) + x.i(2)),
        "sad_hi" => whole.integer(|x| (distance(x) << 16) + x.i(2)),
        "msad" => whole.integer(|x| {
            pairs(x).filter(|pair| pair.1 != 0).map(|(a, b)| (a - b).abs()).sum::<i128>() + x.i(2)
        }),
        "lerp" => whole.integer(|x| {
            let mean =
                |(at, (a, b)): (usize, (i128, i128))| ((a + b + (x.i(2) >> (8 * at) & 1)) >> 1) << (8 * at);
            pairs(x).enumerate().map(mean).sum()
        }),
        "perm" => {
            whole.integer(|x| (0..4).map(|at| permuted_byte(x, x.u(2) >> (8 * at) & 255) << (8 * at)).sum())
        }
        _ => return None,
    };
    Some(operation.with_table(n.source.bits() as u8).clamping(!matches!(n.stem, "lerp" | "perm")))
}

fn permuted_byte(x: &Inputs, selector: u64) -> i128 {
    let both = U64.extend(x.u(0) << 32 | x.u(1));
    match selector {
        0..8 => both >> (8 * selector) & 255,
        8..12 => (both >> (16 * (selector - 8) + 15) & 1) * 255,
        12 => 0,
        _ => 255,
    }
}
