//! Tries other values for one input in the recorded expressions, up to 64 at a time.
//!
//! A comparison parts the values into two classes, and the lane masks that are computed from comparisons into few more.
//! Those expressions are evaluated once for each class, and the others once for each value.

use smallvec::SmallVec;
use wavefence_isa::operation::low_bits;

use crate::eval::Decision;
use crate::eval::expression::{Expression, Expressions, Operand, Part};
use crate::eval::value::{Lanes, ones, spread, unequal};
use crate::launch::Input;
use crate::lower::alu::Alu;

/// The constants of the code that are tried as one input's value.
const MOST_CONSTANTS: usize = 12;
const MOST_GROUP_ID: u32 = 0xffff;

const MOST_CLASSES: usize = 6;

/// Some of the values that are tried, a bit for each, with the result that they share.
#[derive(Clone, Copy)]
struct Class {
    members: u64,
    bits: u64,
    flag: bool,
}

type Classes = SmallVec<[Class; MOST_CLASSES]>;

/// An expression's result for each value that is tried.
enum Results {
    Classes(Classes),
    /// The index of its halves in [`Trial::halves`], and its flags.
    Each(usize, u64),
}

impl Results {
    /// For values that all have the same result, or at least the same flag.
    fn class_of(&self, members: u64) -> Class {
        match self {
            Results::Classes(classes) => {
                *classes.iter().find(|it| it.members & members != 0).unwrap_or(&classes[0])
            }
            Results::Each(_, flags) => Class { members, bits: 0, flag: flags & members != 0 },
        }
    }
}

impl Class {
    fn part(&self, part: Part) -> u32 {
        match part {
            Part::Low => self.bits as u32,
            Part::High => (self.bits >> 32) as u32,
            Part::Mask => u32::from(self.flag).wrapping_neg(),
            Part::Bit => self.flag.into(),
        }
    }
}

#[derive(Default)]
pub struct Trial {
    /// For each expression that depends on the input, one more than its index in `results`.
    positions: Vec<u32>,
    dependents: Vec<usize>,
    results: Vec<Results>,
    /// The first `halves_used` are in use. The rest keep their memory from one trial to the next.
    halves: Vec<[Lanes; 2]>,
    halves_used: usize,
    /// How many values are tried.
    count: usize,
}

impl Trial {
    /// Chooses the input, by its index among the expressions. Only those in the `cone` are evaluated.
    pub fn choose(&mut self, expressions: &Expressions, cone: &[usize], input: usize) {
        self.dependents.drain(..).for_each(|index| self.positions[index] = 0);
        self.positions.resize(self.positions.len().max(expressions.all.len()), 0);
        for &index in &cone[cone.partition_point(|&index| index < input)..] {
            if index == input
                || (expressions.may_depend(index, input)
                    && expressions.all[index].operands().iter().any(|&it| self.depends(it)))
            {
                self.dependents.push(index);
                self.positions[index] = self.dependents.len() as u32;
            }
        }
    }

    fn position(&self, operand: Operand) -> Option<usize> {
        (self.positions[operand.term.index()?] as usize).checked_sub(1)
    }

    pub fn depends(&self, operand: Operand) -> bool {
        self.position(operand).is_some()
    }

    /// Gives the input up to 64 values.
    pub fn start(&mut self, values: &[u32]) {
        self.halves.resize(self.halves.len().max(1), [[0; 64]; 2]);
        self.halves[0][0][..values.len()].copy_from_slice(values);
        self.results.clear();
        self.results.push(Results::Each(0, 0));
        (self.halves_used, self.count) = (1, values.len());
    }

    /// The work since the start, in the units of [`crate::limits`].
    pub fn effort(&self) -> u64 {
        4 * self.results.len() as u64
    }

    fn results_of(&self, operand: Operand) -> Option<&Results> {
        self.position(operand).map(|position| &self.results[position])
    }

    /// `halves` has the front of [`Trial::halves`].
    fn view<'a>(
        &self,
        halves: &'a [[Lanes; 2]],
        operand: Operand,
        buffer: &'a mut Option<Lanes>,
    ) -> &'a Lanes {
        match (self.results_of(operand), operand.term.which_part()) {
            (None, _) if operand.bits == 0 => &[0; 64],
            (None, _) => buffer.insert([operand.bits; 64]),
            (Some(&Results::Each(index, _)), Part::Low) => &halves[index][0],
            (Some(&Results::Each(index, _)), Part::High) => &halves[index][1],
            (Some(&Results::Each(_, flags)), part) => {
                let set = Class { members: flags, bits: 0, flag: true }.part(part);
                buffer.insert(spread(flags).map(|flag| if flag != 0 { set } else { 0 }))
            }
            (Some(Results::Classes(classes)), part) => {
                let lanes = buffer.insert([classes[0].part(part); 64]);
                for class in classes.iter().filter(|it| it.part(part) != classes[0].part(part)) {
                    ones(class.members).for_each(|index| lanes[index] = class.part(part));
                }
                lanes
            }
        }
    }

    /// A bit for each value with which an operand is not 0.
    fn nonzero(&self, halves: &[[Lanes; 2]], operand: Operand) -> u64 {
        match (self.results_of(operand), operand.term.which_part()) {
            (None, _) => u64::from(operand.bits != 0).wrapping_neg(),
            (Some(&Results::Each(_, flags)), Part::Mask | Part::Bit) => flags,
            (Some(Results::Each(..)), Part::Low | Part::High) => {
                unequal(self.view(halves, operand, &mut None), &[0; 64])
            }
            (Some(Results::Classes(classes)), part) => {
                classes.iter().filter(|it| it.part(part) != 0).fold(0, |mask, it| mask | it.members)
            }
        }
    }

    /// `None` unless the operands part the values into few classes.
    fn by_classes(&self, alu: &Alu, lane: u8, operands: &[Operand; 7]) -> Option<Classes> {
        // Each case is the members of a class of the result. They are parted by one operand after another.
        let (mut cases, mut count, mut last) = ([low_bits(self.count as u32); MOST_CLASSES], 1, None);
        let results = operands.map(|operand| self.results_of(operand));
        for (operand, results) in operands.iter().zip(results) {
            let mut part_by = |members: u64| {
                let before = count;
                for index in 0..before {
                    let (inside, outside) = (cases[index] & members, cases[index] & !members);
                    if inside != 0 && outside != 0 {
                        (cases[index], *cases.get_mut(count)?) = (inside, outside);
                        count += 1;
                    }
                }
                Some(())
            };
            match (results, operand.term.which_part()) {
                (None, _) => {}
                (Some(Results::Each(..)), Part::Low | Part::High) => return None,
                (Some(_), _) if last.replace(operand.term.index()) == Some(operand.term.index()) => {}
                (Some(&Results::Each(_, flags)), _) => part_by(flags)?,
                (Some(Results::Classes(classes)), _) => {
                    classes[1..].iter().try_for_each(|it| part_by(it.members))?
                }
            }
        }
        let mut classes = Classes::new();
        for &members in &cases[..count] {
            let word = |index: usize| match results[index] {
                None => operands[index].bits,
                Some(results) => results.class_of(members).part(operands[index].term.which_part()),
            };
            let wide = |low: usize| u64::from(word(low)) | u64::from(word(low + 1)) << 32;
            let (bits, flag) = alu.apply([wide(0), wide(2), wide(4)], word(6) != 0, lane.into());
            match classes.iter_mut().find(|it| (it.bits, it.flag) == (bits, flag)) {
                Some(class) => class.members |= members,
                None => classes.push(Class { members, bits, flag }),
            }
        }
        Some(classes)
    }

    fn for_each_value(&mut self, alu: &Alu, lane: u8, operands: &[Operand; 7]) -> Results {
        let (mut halves, index) = (std::mem::take(&mut self.halves), self.halves_used);
        halves.resize(halves.len().max(index + 1), [[0; 64]; 2]);
        let (earlier, free) = halves.split_at_mut(index);
        let [a, b, c, d, e, f] = &mut [None; 6];
        let view = |index: usize, buffer| self.view(earlier, operands[index], buffer);
        let sources = [view(0, a), view(1, b), view(2, c), view(3, d), view(4, e), view(5, f)];
        let inputs = (sources, self.nonzero(earlier, operands[6]));
        let flags = alu.apply_to_all(inputs, self.count, |_| lane.into(), &mut free[0]);
        (self.halves, self.halves_used) = (halves, index + 1);
        Results::Each(index, flags)
    }

    /// Evaluates all that an operand needs.
    fn reach(&mut self, expressions: &Expressions, alus: &[Alu], operand: Operand) {
        while self.position(operand).is_some_and(|position| position >= self.results.len()) {
            let Expression::Alu { alu, lane, ref operands } =
                expressions.all[self.dependents[self.results.len()]]
            else {
                unreachable!("one input depends on no other");
            };
            let alu = &alus[alu as usize];
            let results = match self.by_classes(alu, lane, operands) {
                Some(classes) => Results::Classes(classes),
                None => self.for_each_value(alu, lane, operands),
            };
            self.results.push(results);
        }
    }

    pub fn values(&mut self, expressions: &Expressions, alus: &[Alu], operand: Operand) -> Lanes {
        self.reach(expressions, alus, operand);
        *self.view(&self.halves, operand, &mut None)
    }

    /// A bit for each value with which a branch goes the other way.
    pub fn turns(&mut self, expressions: &Expressions, alus: &[Alu], decision: &Decision) -> u64 {
        let [low, high] = decision.tested;
        self.reach(expressions, alus, low);
        self.reach(expressions, alus, high);
        (self.nonzero(&self.halves, low) | self.nonzero(&self.halves, high))
            ^ u64::from(low.bits | high.bits != 0).wrapping_neg()
    }

    /// The values to try for the input, likeliest first.
    pub fn candidates(&self, expressions: &Expressions, input: Input, current: u32) -> Vec<u32> {
        let round = [1, 3, 5, 7, 9, 11, 13, 15]
            .into_iter()
            .flat_map(|odd| (0..if odd < 8 { 13 } else { 9 }).map(move |shift| odd << shift));
        let operands = self.dependents.iter().flat_map(|&index| expressions.all[index].operands());
        let mut constants = Vec::new();
        for bits in operands.filter(|it| !it.term.is_some() && it.bits > 16).map(|it| it.bits) {
            if constants.len() == MOST_CONSTANTS {
                break;
            }
            constants.extend((!constants.contains(&bits)).then_some(bits));
        }
        let near = constants
            .into_iter()
            .chain([current])
            .flat_map(|it: u32| [it, it.wrapping_add(1), it.wrapping_sub(1)]);
        let flags = [16, 20, 24, 28, 30, 31].map(|bit| current | 1 << bit);
        let is_round = |value: u32| {
            let shift = value.trailing_zeros();
            value != 0 && (value >> shift < 8 && shift < 13 || value >> shift < 16 && shift < 9)
        };
        let others = near.chain([1.0f32.to_bits(), u32::MAX]).chain(flags).filter(|&value| !is_round(value));
        let mut all = Vec::with_capacity(128);
        all.extend(round.chain([0]).chain(others).filter(|&value| {
            value != current && (!matches!(input, Input::GroupId(_)) || value <= MOST_GROUP_ID)
        }));
        all
    }
}
