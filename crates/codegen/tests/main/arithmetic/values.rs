//! Operands: the edges of each type, and seeded random ones between them.

use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Type {
    pub element: &'static str,
    pub count: u32,
}

pub const FLOATS: [&str; 4] = ["half", "bfloat", "float", "double"];

impl Type {
    pub fn new(element: &'static str, count: u32) -> Type {
        Type { element, count }
    }

    pub fn of(self, element: &'static str) -> Type {
        Type { element, ..self }
    }

    /// Of each element.
    pub fn bits(self) -> u32 {
        match self.element {
            "half" | "bfloat" => 16,
            "float" => 32,
            "double" => 64,
            integer => integer[1..].parse().unwrap(),
        }
    }

    pub fn fraction_bits(self) -> Option<u32> {
        FLOATS.iter().position(|&name| name == self.element).map(|index| [10, 7, 23, 52][index])
    }

    pub fn ones(self) -> u128 {
        u128::MAX >> (128 - self.bits())
    }

    pub fn infinity(self) -> Option<u128> {
        self.fraction_bits().map(|fraction| self.ones() >> 1 >> fraction << fraction)
    }

    pub fn is_nan(self, bits: u128) -> bool {
        self.infinity().is_some_and(|infinity| bits & self.ones() >> 1 > infinity)
    }

    pub fn splat(self, value: &str) -> String {
        if self.count == 1 { value.into() } else { format!("splat ({} {value})", self.element) }
    }

    fn edges(self) -> Vec<u128> {
        let sign = 1 << (self.bits() - 1);
        let Some((fraction, infinity)) = self.fraction_bits().zip(self.infinity()) else {
            let sizes = [
                0u128,
                1,
                2,
                7,
                31,
                32,
                33,
                63,
                64,
                sign - 1,
                sign,
                1 << 31,
                1 << 32,
                0x101_0001,
                (1 << 53) + 1,
            ];
            return sizes
                .into_iter()
                .flat_map(|it| [it, it.wrapping_neg()])
                .map(|it| it & self.ones())
                .collect();
        };
        let (unit, half) = (1 << fraction, 1 << (fraction - 1));
        let one = infinity >> 1 & infinity;
        let ends = [0, 1, unit - 1, unit, infinity - 1, infinity, infinity + 1, infinity + half];
        let near_one = [one - unit - 1, one - unit, one - 1, one, one + 1, one + half, one + unit + half / 2];
        let powers = [7, 15, 31, 32, 63, 64, fraction].map(|it| (one + u128::from(it) * unit).min(infinity));
        ends.into_iter().chain(near_one).chain(powers).flat_map(|it| [it, it | sign]).collect()
    }

    /// Any bits, or a number of middling size. Runs of zeros and ones in it make ties and near ties.
    fn random(self, rng: &mut Rng) -> u128 {
        let mut bits = rng.u128(..) & self.ones();
        let (low, high) = (rng.u32(..self.bits()), rng.u32(..self.bits()));
        let run = (1u128 << low.max(high)) - (1 << low.min(high));
        bits = [bits, bits & !run, bits | run][rng.usize(..3)];
        match self.fraction_bits().zip(self.infinity()) {
            _ if rng.u8(..3) == 0 => bits,
            Some((fraction, infinity)) => {
                let exponent = ((infinity >> 1) >> fraction) + rng.u128(..16) - 6;
                bits & !infinity | exponent << fraction
            }
            None => bits >> low,
        }
    }
}

impl std::fmt::Display for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.count == 1 {
            f.write_str(self.element)
        } else {
            write!(f, "<{} x {}>", self.count, self.element)
        }
    }
}

/// Each edge against itself, then edges and random values mixed. `WAVEFENCE_ROWS` asks for more.
pub fn rows(ty: Type) -> Vec<[u128; 3]> {
    let count: usize = std::env::var("WAVEFENCE_ROWS").map_or(256, |text| text.parse().unwrap());
    let (rng, edges) = (&mut Rng::with_seed(count as u64), ty.edges());
    let row = |index: usize| {
        [0; 3].map(|_| {
            let element = |_| match index {
                _ if index < edges.len() => edges[index],
                _ if rng.usize(..4) <= 2 * (index % 2) => edges[rng.usize(..edges.len())],
                _ => ty.random(rng),
            };
            (0..ty.count).map(element).fold(0u128, |all, it| all.wrapping_shl(ty.bits()) | it)
        })
    };
    (0..count.next_multiple_of(64)).map(row).collect()
}
