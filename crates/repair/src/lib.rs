//! Turns remedies into changes of the pasted text.
//!
//! A remedy belongs to an instruction of the program, and a change to a *site*: a statement of the
//! main text. A site in a macro is shared by all its expansions, so it gets the strictest of what
//! they need, and all of them grow. Whatever counts instructions or bytes across a site that has
//! grown, a clause or a numeric branch, is then put right. Where that cannot be done, the remedy is left.

mod clauses;
mod exchange;
mod explain;
mod jumps;
mod obstacles;
mod ordering;
mod plan;
mod site;
mod spelling;

use std::cell::OnceCell;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavefence_asm::{Encoded, Parsed};
use wavefence_isa::{Counter, Feature, Wait};
use wavefence_machine::{Cfg, InstId, Program};
use wavefence_ordering::{Cause, Cure};
use wavefence_text::Span;

pub use obstacles::Obstacle;
use obstacles::{Blocked, Obstacles};
pub use plan::Scope;
use site::{Site, WaitSite};
use spelling::Text;
use wavefence_hazards::{Mitigation, Violation};
use wavefence_waitcnt::{Addition, Hazard, Workaround};

/// How often a repair is made anew, each time around the obstacles that the last one met.
const MOST_ATTEMPTS: usize = 8;

/// One thing to do to a program.
#[derive(Clone, Debug, PartialEq)]
pub enum Remedy {
    Wait(Hazard),
    Workaround(InstId, Workaround),
    Padding(Violation),
    /// Adds the workgroup's barrier with a wait before it, to keep other waves from the bytes of `first` until then.
    Barrier {
        before: InstId,
        wait: Wait,
        first: InstId,
    },
    /// Makes a release, an acquire or a polling loop work.
    Ordering {
        cure: Cure,
        cause: Cause,
    },
    /// Adds a wait that takes the place of later ones.
    Drain {
        before: InstId,
        counter: Counter,
    },
    /// Takes out a wait that can never block.
    Remove(InstId),
    Loosen {
        wait: InstId,
        counter: Counter,
        count: u8,
    },
}

#[derive(Debug, Default)]
pub struct Repair {
    /// In order, and none overlaps another.
    pub changes: Vec<Change>,
    /// The remedies that no change of the main text can carry out, as indices.
    pub left: Vec<(usize, Obstacle)>,
}

/// Replaces a range of the main text. What it adds starts on the line where the range does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub span: Span,
    pub text: String,
    pub purpose: Purpose,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// A label for a branch that had a number.
    Label,
    /// The indices of the remedies that decide it.
    Remedies(SmallVec<[usize; 2]>),
    /// A clause is split around an added instruction.
    Clause,
    /// A numeric jump must reach across added code.
    Jump,
    /// A directive that gives several instructions is parted between two.
    Split,
}

pub struct Editor<'p> {
    program: &'p Program,
    cfg: &'p Cfg,
    encoded: &'p [Encoded],
    text: Text<'p>,
    /// Whether the text is a listing, whose jumps go by the addresses in it.
    has_addresses: bool,
    obstacles: Obstacles,
    /// The instructions at each site that an expansion holds or is.
    shared: OnceCell<FxHashMap<Span, Vec<InstId>>>,
}

/// What is to be done at one site, each thing with the indices of its remedies.
#[derive(Debug, Default)]
struct SiteEdits {
    /// The count for each counter, and the remedy that decides it.
    counts: BTreeMap<Counter, (u8, usize)>,
    barrier: Option<usize>,
    /// Cache operations, with their waits.
    ordering: Option<(Vec<String>, usize)>,
    workarounds: Vec<(&'static str, usize)>,
    mitigations: Vec<(Mitigation, usize)>,
}

/// The changes so far, and what they do to the program.
#[derive(Debug, Default)]
struct Draft {
    changes: Vec<Change>,
    /// How many instructions are added before each instruction. Each has four bytes.
    added: BTreeMap<InstId, u32>,
    removed: Vec<InstId>,
    /// What the changes have broken.
    broken: Vec<Blocked>,
}

impl Remedy {
    /// The instruction that it stands before, or that it changes.
    pub fn place(&self) -> InstId {
        match *self {
            Remedy::Wait(ref hazard) => hazard.consumer,
            Remedy::Padding(ref violation) => violation.consumer,
            Remedy::Barrier { before, .. } | Remedy::Drain { before, .. } => before,
            Remedy::Ordering { ref cure, .. } => cure.place(),
            Remedy::Workaround(id, _) | Remedy::Remove(id) | Remedy::Loosen { wait: id, .. } => id,
        }
    }

    pub fn producer(&self) -> Option<InstId> {
        match self {
            Remedy::Wait(hazard) => hazard.producer,
            Remedy::Padding(violation) => violation.producer,
            Remedy::Barrier { first, .. } => Some(*first),
            Remedy::Ordering { .. }
            | Remedy::Workaround(..)
            | Remedy::Drain { .. }
            | Remedy::Remove(_)
            | Remedy::Loosen { .. } => None,
        }
    }
}

impl<'p> Editor<'p> {
    pub fn new(parsed: &'p Parsed, cfg: &'p Cfg) -> Editor<'p> {
        let text = Text::new(parsed.sources.files()[0].text);
        Editor {
            program: &parsed.program,
            cfg,
            encoded: &parsed.encoded,
            text,
            has_addresses: parsed.dialect != wavefence_asm::Dialect::Source,
            obstacles: Obstacles::new(&parsed.fixed_distances),
            shared: OnceCell::new(),
        }
    }

    #[inline(never)]
    pub fn repair(&self, remedies: &[Remedy]) -> Repair {
        let (mut more, mut attempt) = (None, 0);
        loop {
            attempt += 1;
            let obstacles = more.as_ref().unwrap_or(&self.obstacles);
            let (mut draft, left) = self.draft(remedies, obstacles);
            self.split_clauses(&mut draft);
            self.relocate_distances(&mut draft);
            let Some(&Blocked { obstacle, .. }) = draft.broken.first() else {
                let order = |change: &Change| {
                    (
                        change.span,
                        change.purpose == Purpose::Split,
                        matches!(change.purpose, Purpose::Clause | Purpose::Jump),
                    )
                };
                draft.changes.sort_by_key(|change| (order(change), change.purpose != Purpose::Label));
                draft.changes.dedup_by(|a, b| a.purpose == Purpose::Split && a == b);
                return Repair { changes: draft.changes, left };
            };
            if attempt == MOST_ATTEMPTS {
                // A branch that misses its target is worse than any missing wait.
                return Repair {
                    changes: Vec::new(),
                    left: (0..remedies.len()).map(|it| (it, obstacle)).collect(),
                };
            }
            more = Some(obstacles.with(draft.broken));
        }
    }

    /// The changes that the remedies themselves call for, and the remedies that are left.
    fn draft(&self, remedies: &[Remedy], obstacles: &Obstacles) -> (Draft, Vec<(usize, Obstacle)>) {
        let (mut draft, mut left) = (Draft::default(), Vec::new());
        let (mut insertions, mut rewrites) =
            (BTreeMap::<Site, SiteEdits>::new(), BTreeMap::<Site, SiteEdits>::new());
        let (mut removals, mut replacements) = (BTreeMap::new(), BTreeMap::new());
        // A macro's expansions are looked at once for all their remedies.
        let mut known = FxHashMap::<(Span, bool), Option<Obstacle>>::default();
        let mut free = |site: Option<Site>, removes: bool| {
            let site = site.ok_or(Obstacle::Elsewhere)?;
            let in_the_way =
                |&id: &InstId| obstacles.before(id).or(obstacles.before(id.next()).filter(|_| removes));
            let obstacle = known.entry((site.span, removes));
            obstacle
                .or_insert_with(|| self.instances(&site).iter().find_map(in_the_way))
                .map_or(Ok(site), Err)
        };
        for (index, remedy) in remedies.iter().enumerate() {
            let placed = match *remedy {
                Remedy::Wait(ref hazard) => match self.wait_site(hazard) {
                    Some(WaitSite { site, count, is_new: false }) => {
                        rewrites.entry(site).or_default().tighten(hazard.counter, count, index);
                        Ok(())
                    }
                    Some(WaitSite { site, count, is_new: true }) => free(Some(site), false).map(|site| {
                        insertions.entry(site).or_default().tighten(hazard.counter, count, index)
                    }),
                    None => Err(Obstacle::Elsewhere),
                },
                Remedy::Workaround(id, workaround) => free(self.site_before(id), false).map(|site| {
                    let workarounds = &mut insertions.entry(site).or_default().workarounds;
                    if workarounds.iter().all(|&(other, _)| other != workaround.instruction()) {
                        workarounds.push((workaround.instruction(), index));
                    }
                }),
                Remedy::Padding(ref violation) => {
                    let site = self.padding_site(violation);
                    let in_place =
                        site.filter(|&site| self.lengthened_nop(site, violation.mitigation).is_some());
                    (in_place.map_or_else(|| free(site, false), Ok))
                        .map(|site| insertions.entry(site).or_default().pad(violation.mitigation, index))
                }
                Remedy::Barrier { before, wait, .. } => match self.site_before(before) {
                    // Not every wave is known to reach the other expansions.
                    Some(site) if self.instances(&site).len() > 1 => Err(Obstacle::Shared),
                    site => free(site, false).map(|site| {
                        let edits = insertions.entry(site).or_default();
                        edits.barrier = Some(index);
                        wait.iter().for_each(|(counter, count)| edits.tighten(counter, count, index));
                    }),
                },
                Remedy::Ordering { ref cure, .. } => match *cure {
                    Cure::Wait { before, counter } => {
                        match self.site_before(before).map(|site| self.wait_site_at(site, counter, 0)) {
                            Some(WaitSite { site, is_new: false, .. }) => Ok(rewrites.entry(site)),
                            new => free(new.map(|it| it.site), false).map(|site| insertions.entry(site)),
                        }
                        .map(|edits| edits.or_default().tighten(counter, 0, index))
                    }
                    Cure::Insert { before, ref statements } => {
                        free(self.site_before(before), false).map(|site| {
                            insertions.entry(site).or_default().ordering = Some((statements.clone(), index))
                        })
                    }
                    Cure::Bits { inst, ref bits } => {
                        self.with_bits(inst, bits).ok_or(Obstacle::Elsewhere).map(|(span, text)| {
                            replacements.entry(span).or_insert((text, index));
                        })
                    }
                },
                Remedy::Drain { before, counter } => free(self.site_before(before), false)
                    .map(|site| insertions.entry(site).or_default().tighten(counter, 0, index)),
                Remedy::Remove(wait) => free(self.literal_site(wait), true).map(|site| {
                    removals.insert(site, index);
                }),
                Remedy::Loosen { wait, counter, count } => (self.literal_site(wait))
                    .filter(|&site| self.rewritten(site, &Wait::on(counter, count)).is_some())
                    .map(|site| rewrites.entry(site).or_default().tighten(counter, count, index))
                    .ok_or(Obstacle::Elsewhere),
            };
            left.extend(placed.err().map(|obstacle| (index, obstacle)));
        }
        for (span, (text, index)) in replacements {
            draft.changes.push(Change { span, text, purpose: Purpose::of(index) });
        }
        for (&site, edits) in &rewrites {
            let purpose = edits.purpose(&edits.wait());
            let text = self.rewritten(site, &edits.wait());
            draft.changes.extend(text.map(|text| Change { span: site.span, text, purpose }));
        }
        for (&site, &index) in removals.iter().filter(|(site, _)| !rewrites.contains_key(site)) {
            self.remove(site, Purpose::of(index), &mut draft);
        }
        for (&site, edits) in &insertions {
            let target = self.program.target_at(site.first);
            for line in edits.wait().lines(target) {
                let text = self.text.in_style(&line.text(target));
                self.insert(site, &text, edits.purpose(&line.covers), &mut draft);
            }
            if let Some(index) = edits.barrier {
                let is_split = target.has(Feature::Gfx12Insts);
                let barrier: &[&str] =
                    if is_split { &["s_barrier_signal -1", "s_barrier_wait -1"] } else { &["s_barrier"] };
                barrier
                    .iter()
                    .for_each(|statement| self.insert(site, statement, Purpose::of(index), &mut draft));
            }
            if let Some((statements, index)) = &edits.ordering {
                statements.iter().for_each(|it| self.insert(site, it, Purpose::of(*index), &mut draft));
            }
            for &(statement, index) in &edits.workarounds {
                self.insert(site, statement, Purpose::of(index), &mut draft);
            }
            for &(mitigation, index) in &edits.mitigations {
                if let Some((span, text)) = self.lengthened_nop(site, mitigation) {
                    draft.changes.push(Change { span, text, purpose: Purpose::of(index) });
                    continue;
                }
                mitigation.instructions(target).for_each(|pad| {
                    self.insert(site, &Addition::Padding(pad).text(target), Purpose::of(index), &mut draft)
                });
            }
        }
        (draft, left)
    }

    /// The statement of a wait with other counts, where the text gives them as plain numbers.
    fn rewritten(&self, site: Site, counts: &Wait) -> Option<String> {
        let inst = self.program.instruction(site.first)?;
        self.text.with_counts(site.span, &inst, counts, self.program.target_at(site.first))
    }

    fn insert(&self, site: Site, statement: &str, purpose: Purpose, draft: &mut Draft) {
        let instances = self.instances(&site);
        // A label after `s_getpc_b64` stands for the address that it gives.
        let follows_get_pc = |id: InstId| id.0 > 0 && self.is_get_pc(InstId(id.0 - 1));
        let follows_label = instances.iter().any(|&id| self.starts_block(id) || follows_get_pc(id));
        // The case of a macro's name says nothing of the text's mnemonics.
        let is_instruction = self.program.origin(site.first).span == site.span;
        let statement =
            if is_instruction { self.text.in_case_of(site.span, statement) } else { statement.into() };
        let (span, text) = match self.encoded(site.first).and_then(|encoded| encoded.split) {
            Some(split) => {
                let [before, own, after] = self.text.insertion_in_directive(split, &statement);
                draft.changes.extend([before, after].map(|(span, text)| Change {
                    span,
                    text,
                    purpose: Purpose::Split,
                }));
                own
            }
            None => self.text.insertion(site.span, &statement, follows_label),
        };
        if purpose != Purpose::Label {
            instances.iter().for_each(|&id| *draft.added.entry(id).or_default() += 1);
        }
        draft.changes.push(Change { span, text, purpose });
    }

    fn remove(&self, site: Site, purpose: Purpose, draft: &mut Draft) {
        draft.removed.extend(self.instances(&site));
        draft.changes.push(Change { span: self.text.removal(site.span), text: String::new(), purpose });
    }
}

impl Purpose {
    fn of(remedy: usize) -> Purpose {
        Purpose::Remedies([remedy].into_iter().collect())
    }
}

impl SiteEdits {
    fn pad(&mut self, mitigation: Mitigation, remedy: usize) {
        match self.mitigations.iter_mut().find_map(|(old, by)| Some((old.join(mitigation)?, old, by))) {
            Some((both, old, by)) if both != *old => (*old, *by) = (both, remedy),
            Some(_) => {}
            None => self.mitigations.push((mitigation, remedy)),
        }
    }

    fn tighten(&mut self, counter: Counter, count: u8, remedy: usize) {
        let old = self.counts.entry(counter).or_insert((count, remedy));
        *old = (*old).min((count, remedy));
    }

    fn wait(&self) -> Wait {
        let mut wait = Wait::default();
        self.counts.iter().for_each(|(&counter, &(count, _))| wait.tighten(counter, count));
        wait
    }

    fn purpose(&self, covers: &Wait) -> Purpose {
        Purpose::Remedies(covers.iter().map(|(counter, _)| self.counts[&counter].1).collect())
    }
}
