//! What changes from one target to another.

use serde::{Deserialize, Serialize};
use wavefence_isa::{Opcode, Target};

use crate::completion::counter_names;
use crate::describe::meaning;
use crate::names::{Counterpart, Synonyms, own_opcodes};
use crate::words::{distinct, listed};
use crate::{TargetEntry, describe, target};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Difference {
    pub from: String,
    pub to: String,
    /// Counters that come, go or count to another maximum.
    pub counters: Vec<Change>,
    pub facts: Vec<Change>,
    pub added: Vec<String>,
    pub removed: Vec<String>,
    /// Each old name with its new one.
    pub renamed: Vec<(String, String)>,
    /// Instructions that do something else under the same name, or under the nearest new one.
    pub changed: Vec<Change>,
    /// Groups of instructions, by their new names, that raise other counters than before.
    pub recounted: Vec<Change>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub names: Vec<String>,
    pub before: String,
    pub after: String,
}

const NONE: &str = "none";

pub fn difference(from: &Target, to: &Target) -> Difference {
    let own = |target| own_opcodes(target).into_iter().map(|(opcode, _)| opcode).collect::<Vec<_>>();
    let (mut removed, mut added) = (Vec::new(), own(to));
    let mut pairs = Vec::new();
    let mut successors: Vec<_> =
        own(from).into_iter().map(|old| (old, Synonyms::new(old, from).on(to))).collect();
    // A name goes to the instruction that it equals, before one that it only resembles.
    successors.sort_by_key(|(_, new)| new.is_none_or(|new| new.differs));
    for (old, successor) in successors {
        match successor.filter(|new| !new.differs || added.contains(&new.name)) {
            Some(Counterpart { name: new, differs }) => {
                added.retain(|&name| name != new);
                pairs.push((old, new, differs));
            }
            None => removed.push(old),
        }
    }
    // No assembler links some names of one operation.
    let mut unclaimed: Vec<_> = added.iter().map(|&new| (new, meaning(new, to.generation))).collect();
    removed.retain(|&old| {
        let wanted = meaning(old, from.generation);
        let same = unclaimed.iter().position(|new| new.1 == wanted).map(|index| unclaimed.remove(index).0);
        pairs.extend(same.map(|new| (old, new, false)));
        same.is_none()
    });
    pairs.sort_unstable();
    removed.sort_unstable();

    let (before, after) = (target(from), target(to));
    let changed = pairs.iter().filter(|pair| pair.2).map(|&(old, new, _)| Change {
        names: vec![new.to_string()],
        before: describe(old, from),
        after: describe(new, to),
    });
    let renamed = pairs.iter().filter(|pair| pair.0 != pair.1);
    Difference {
        from: from.processor.to_string(),
        to: to.processor.to_string(),
        counters: changes(&before, &after, |entry| {
            let row = |counter: &crate::CounterEntry| {
                (counter.name.clone(), format!("{}, up to {}", counter.counts, counter.maximum))
            };
            entry.counters.iter().map(row).collect()
        }),
        facts: changes(&before, &after, |entry| {
            entry.facts.iter().map(|fact| (fact.label.clone(), fact.text.clone())).collect()
        }),
        added: unclaimed.iter().map(|new| new.0.to_string()).collect(),
        removed: removed.iter().map(Opcode::to_string).collect(),
        renamed: renamed.map(|pair| (pair.0.to_string(), pair.1.to_string())).collect(),
        changed: changed.collect(),
        recounted: recounted(&pairs, from, to),
    }
}

fn changes(
    before: &TargetEntry,
    after: &TargetEntry,
    rows: fn(&TargetEntry) -> Vec<(String, String)>,
) -> Vec<Change> {
    let (before, after) = (rows(before), rows(after));
    let change = |name: &String| {
        let [before, after] = [&before, &after]
            .map(|rows| rows.iter().find(|(own, _)| own == name).map_or(NONE, |(_, value)| value).to_owned());
        (before != after).then(|| Change { names: vec![name.clone()], before, after })
    };
    distinct(before.iter().chain(&after).map(|(name, _)| name)).into_iter().filter_map(change).collect()
}

fn recounted(pairs: &[(Opcode, Opcode, bool)], from: &Target, to: &Target) -> Vec<Change> {
    let counters = |opcode, target| match counter_names(opcode, target).as_slice() {
        [] => NONE.into(),
        names => listed(names, "and"),
    };
    let mut groups: Vec<Change> = Vec::new();
    for &(old, new, _) in pairs {
        let (before, after) = (counters(old, from), counters(new, to));
        match groups.iter_mut().find(|group| group.before == before && group.after == after) {
            Some(group) => group.names.push(new.to_string()),
            None if before != after => groups.push(Change { names: vec![new.to_string()], before, after }),
            None => {}
        }
    }
    groups
}
