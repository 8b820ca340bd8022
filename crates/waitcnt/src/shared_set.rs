//! A set of small numbers whose copies share their memory, chunk by chunk.
//!
//! Thousands of stores can be in flight at each of thousands of places. Neighbouring places differ in few.

use std::rc::Rc;

const WORDS: usize = 32;
const CHUNK_BITS: u32 = 64 * WORDS as u32;

type Chunk = [u64; WORDS];

/// The chunks that are not empty, each after its number, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SharedSet(Rc<Vec<(u32, Rc<Chunk>)>>);

impl SharedSet {
    pub fn of(member: u32) -> SharedSet {
        SharedSet::from_iter([member])
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn chunk(&self, number: u32) -> Option<&Rc<Chunk>> {
        self.0.binary_search_by_key(&number, |&(number, _)| number).ok().map(|index| &self.0[index].1)
    }

    pub fn contains(&self, member: u32) -> bool {
        let word = |chunk: &Rc<Chunk>| chunk[(member % CHUNK_BITS / 64) as usize];
        self.chunk(member / CHUNK_BITS).is_some_and(|chunk| word(chunk) >> (member % 64) & 1 != 0)
    }

    /// In order.
    pub fn iter(&self) -> impl Iterator<Item = u32> + Clone {
        let words = self.0.iter().flat_map(|(number, chunk)| (number * WORDS as u32..).zip(chunk.iter()));
        words.flat_map(|(index, &word)| {
            let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            rests.take_while(|&rest| rest != 0).map(move |rest| 64 * index + rest.trailing_zeros())
        })
    }

    pub(crate) fn union(&self, other: &SharedSet) -> SharedSet {
        if other.is_empty() || Rc::ptr_eq(&self.0, &other.0) {
            return self.clone();
        }
        let united = self.0.iter().map(|(number, own)| match other.chunk(*number) {
            Some(others) if !Rc::ptr_eq(own, others) => (*number, combined([own, others], |a, b| a | b)),
            _ => (*number, own.clone()),
        });
        let mut chunks: Vec<_> = united
            .chain(other.0.iter().filter(|&&(number, _)| self.chunk(number).is_none()).cloned())
            .collect();
        chunks.sort_by_key(|&(number, _)| number);
        SharedSet::sharing(chunks, [self, other])
    }

    pub fn without(&self, other: &SharedSet) -> SharedSet {
        if other.is_empty() {
            return self.clone();
        }
        let left = self.0.iter().filter_map(|(number, own)| match other.chunk(*number) {
            None => Some((*number, own.clone())),
            Some(others) if Rc::ptr_eq(own, others) => None,
            Some(others) => Some((*number, combined([own, others], |a, b| a & !b)))
                .filter(|(_, chunk)| **chunk != [0; WORDS]),
        });
        SharedSet::sharing(left.collect(), [self, other])
    }

    fn sharing(chunks: Vec<(u32, Rc<Chunk>)>, known: [&SharedSet; 2]) -> SharedSet {
        known.into_iter().find(|it| *it.0 == chunks).cloned().unwrap_or_else(|| SharedSet(Rc::new(chunks)))
    }

    /// The memory that it shares with no other.
    pub(crate) fn own_bytes(&self) -> usize {
        let own = self.0.iter().filter(|(_, chunk)| Rc::strong_count(chunk) == 1).count();
        if Rc::strong_count(&self.0) > 1 { 0 } else { size_of_val(&self.0[..]) + own * size_of::<Chunk>() }
    }
}

impl FromIterator<u32> for SharedSet {
    fn from_iter<I: IntoIterator<Item = u32>>(members: I) -> SharedSet {
        let mut chunks = Vec::<(u32, Rc<Chunk>)>::new();
        for member in members {
            let number = member / CHUNK_BITS;
            let index = chunks.binary_search_by_key(&number, |&(number, _)| number).unwrap_or_else(|index| {
                chunks.insert(index, (number, Rc::new([0; WORDS])));
                index
            });
            Rc::make_mut(&mut chunks[index].1)[(member % CHUNK_BITS / 64) as usize] |= 1 << (member % 64);
        }
        SharedSet(Rc::new(chunks))
    }
}

fn combined(chunks: [&Rc<Chunk>; 2], formula: impl Fn(u64, u64) -> u64) -> Rc<Chunk> {
    let words: Chunk = std::array::from_fn(|index| formula(chunks[0][index], chunks[1][index]));
    chunks.into_iter().find(|it| ***it == words).cloned().unwrap_or_else(|| Rc::new(words))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn it_agrees_with_a_plain_set() {
        let mut sets = vec![(SharedSet::default(), BTreeSet::new())];
        for step in 0..600_usize {
            let member = (step * step * 37 % 7001) as u32;
            sets.push((SharedSet::of(member), BTreeSet::from([member])));
            let (a, b) = (&sets[sets.len() - 2], &sets[sets.len() - 1 - step * 7 % 5 % sets.len()]);
            let next =
                if step % 7 == 6 { (a.0.without(&b.0), &a.1 - &b.1) } else { (a.0.union(&b.0), &a.1 | &b.1) };
            assert!(next.0.iter().eq(next.1.iter().copied()) && next.0.is_empty() == next.1.is_empty());
            assert_eq!(next.0.contains(member), next.1.contains(&member));
            sets.push(next);
        }
    }
}
