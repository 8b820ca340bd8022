//! Tries other values for one input in the recorded expressions, up to 64 at a time.

use crate::eval::Decision;
use crate::eval::expression::{Expression, Expressions, Operand, Part};
use crate::eval::value::Lanes;
use crate::launch::Input;
use crate::lower::alu::Alu;

/// The constants of the code that are tried as one input's value.
const MOST_CONSTANTS: usize = 12;
const MOST_GROUP_ID: u32 = 0xffff;

/// An expression's result for each value that is tried.
struct Results {
    halves: [Lanes; 2],
    flags: u64,
}

#[derive(Default)]
pub struct Trial {
    /// For each expression that depends on the input, one more than its index in `results`.
    positions: Vec<u32>,
    dependents: Vec<usize>,
    results: Vec<Results>,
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
        let mut halves = [[0; 64]; 2];
        halves[0][..values.len()].copy_from_slice(values);
        self.results.clear();
        self.results.push(Results { halves, flags: 0 });
        self.count = values.len();
    }

    /// The work since the start, in the units of [`crate::limits`].
    pub fn effort(&self) -> u64 {
        4 * self.results.len() as u64
    }

    fn view<'a>(&'a self, operand: Operand, buffer: &'a mut Option<Lanes>) -> &'a Lanes {
        let Some(results) = self.position(operand).map(|position| &self.results[position]) else {
            return if operand.bits == 0 { &[0; 64] } else { buffer.insert([operand.bits; 64]) };
        };
        let set = match operand.term.which_part() {
            Part::Low => return &results.halves[0],
            Part::High => return &results.halves[1],
            Part::Mask => u32::MAX,
            Part::Bit => 1,
        };
        buffer.insert(std::array::from_fn(|index| set * (results.flags >> index & 1) as u32))
    }

    /// A bit for each value with which an operand is not 0.
    fn nonzero(&self, operand: Operand) -> u64 {
        match (self.position(operand), operand.term.which_part()) {
            (None, _) => u64::from(operand.bits != 0).wrapping_neg(),
            (Some(position), Part::Mask | Part::Bit) => self.results[position].flags,
            (Some(_), Part::Low | Part::High) => {
                let mut buffer = None;
                let values = self.view(operand, &mut buffer).iter().enumerate();
                values.fold(0, |mask, (index, &bits)| mask | u64::from(bits != 0) << index)
            }
        }
    }

    /// Evaluates all that an operand needs.
    fn reach(&mut self, expressions: &Expressions, alus: &[Alu], operand: Operand) {
        while self.position(operand).is_some_and(|position| position >= self.results.len()) {
            let mut results = Results { halves: [[0; 64]; 2], flags: 0 };
            if let Expression::Alu { alu, lane, ref operands } =
                expressions.all[self.dependents[self.results.len()]]
            {
                let [a, b, c, d, e, f] = &mut [None; 6];
                let view = |index: usize, buffer| self.view(operands[index], buffer);
                let halves = [view(0, a), view(1, b), view(2, c), view(3, d), view(4, e), view(5, f)];
                let inputs = (halves, self.nonzero(operands[6]));
                results.flags =
                    alus[alu as usize].apply_to_all(inputs, self.count, |_| lane.into(), &mut results.halves);
            }
            self.results.push(results);
        }
    }

    pub fn values(&mut self, expressions: &Expressions, alus: &[Alu], operand: Operand) -> Lanes {
        self.reach(expressions, alus, operand);
        *self.view(operand, &mut None)
    }

    /// A bit for each value with which a branch goes the other way.
    pub fn turns(&mut self, expressions: &Expressions, alus: &[Alu], decision: &Decision) -> u64 {
        let [low, high] = decision.tested;
        self.reach(expressions, alus, low);
        self.reach(expressions, alus, high);
        (self.nonzero(low) | self.nonzero(high)) ^ u64::from(low.bits | high.bits != 0).wrapping_neg()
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
        let all = round.chain([0]).chain(near).chain([1.0f32.to_bits(), u32::MAX]).chain(flags);
        all.filter(|&value| {
            value != current && (!matches!(input, Input::GroupId(_)) || value <= MOST_GROUP_ID)
        })
        .collect()
    }
}
