//! Matches by following a pattern's steps and going back where they fail.
//!
//! On values as short as a column's this is several times quicker than the automata, above all for groups. It could
//! take exponential time, so it works within a [`Budget`] and then leaves the text to them.

use memchr::memmem::Finder;
use regex_automata::util::look::LookMatcher;
use regex_automata::util::primitives::NonMaxUsize;
use regex_syntax::hir::{Hir, Look};

use super::steps::{self, Run, Starts, Step};

/// Each choice that is pending is a frame of the stack.
const DEEPEST: u32 = 100;

/// The work that is left for one text: a unit for each step taken and each byte passed.
pub(super) struct Budget(isize);

impl Budget {
    /// Enough to go over the text a few times.
    pub fn for_text(text: &str) -> Self {
        Self(256 + 8 * text.len() as isize)
    }

    /// What was found since this became true means nothing.
    pub fn is_spent(&self) -> bool {
        self.0 < 0
    }
}

/// How the places where a match may start are found.
enum Search {
    OnlyAtStart,
    Literal(Box<Finder<'static>>),
    Byte(Box<Starts>),
}

pub(super) struct Direct {
    steps: Vec<Step>,
    search: Search,
    /// It starts with this step, a run without a limit. A match that fails from one place in the run fails from all.
    leading_run: Option<usize>,
    /// It has no forks, so a match passes each step exactly once.
    is_straight: bool,
    /// Few attempts fail, so that this finds a match sooner than the automata do.
    pub searches_well: bool,
}

impl Direct {
    pub fn new(hir: &Hir) -> Option<Self> {
        /// A pattern that can start with more of the small letters is tried at too many places of most texts.
        const FEW_LETTERS: usize = 3;
        let steps = steps::compile(hir)?;
        let first = steps.iter().position(|step| !matches!(step, Step::Save(_)))?;
        let leading_run = matches!(&steps[first], Step::Run(run) if run.optional.is_none()).then_some(first);
        let search = match &steps[first] {
            Step::Look(Look::Start) => Search::OnlyAtStart,
            Step::Literal(bytes) => Search::Literal(Finder::new(bytes).into_owned().into()),
            _ => Search::Byte(Starts::of(&steps, 0).into()),
        };
        let searches_well = match &search {
            Search::OnlyAtStart => true,
            // The automata read such a pattern backwards from the end.
            _ if hir.properties().look_set_suffix().contains(Look::End) => false,
            Search::Literal(_) => true,
            Search::Byte(starts) => {
                let letters = (b'a'..=b'z').filter(|letter| starts.bytes[usize::from(*letter)]);
                leading_run.is_some() || letters.count() <= FEW_LETTERS
            }
        };
        let is_straight = !steps.iter().any(|step| matches!(step, Step::Fork(_)));
        Some(Self { steps, search, leading_run, is_straight, searches_well })
    }

    /// The start and the end of the first match from `start` on. Its groups go to `slots`, which must all be `None`.
    #[inline]
    pub fn find_at(
        &self,
        text: &str,
        mut start: usize,
        slots: &mut [Option<NonMaxUsize>],
        budget: &mut Budget,
    ) -> Option<(usize, usize)> {
        let mut attempt = Attempt { steps: &self.steps, is_straight: self.is_straight, text, slots, budget };
        loop {
            let rest = text.as_bytes().get(start..)?;
            start += match &self.search {
                Search::OnlyAtStart => return attempt.follow(0, start, 0).map(|end| (start, end)),
                Search::Literal(finder) => finder.find(rest)?,
                Search::Byte(starts) => {
                    let next = rest.iter().position(|byte| starts.bytes[usize::from(*byte)]);
                    next.or(starts.at_end.then_some(rest.len()))?
                }
            };
            if let Some(end) = attempt.follow(0, start, 0) {
                return Some((start, end));
            } else if attempt.budget.is_spent() {
                return None;
            }
            start = match self.leading_run.map(|number| &self.steps[number]) {
                Some(Step::Run(run)) => run.class.pass_all(text, start).max(start + 1),
                _ => start + 1,
            };
        }
    }
}

struct Attempt<'a> {
    steps: &'a [Step],
    is_straight: bool,
    text: &'a str,
    slots: &'a mut [Option<NonMaxUsize>],
    budget: &'a mut Budget,
}

impl Attempt<'_> {
    /// Where the steps from `number` on end, if they match at `at`.
    fn follow(&mut self, mut number: usize, mut at: usize, depth: u32) -> Option<usize> {
        if depth > DEEPEST {
            self.budget.0 = -1;
        }
        let steps = self.steps;
        while let Some(step) = steps.get(number) {
            self.budget.0 -= 1;
            if self.budget.is_spent() {
                return None;
            }
            number += 1;
            match step {
                Step::Literal(bytes) => {
                    let found = self.text.as_bytes().get(at..at + bytes.len())?;
                    self.budget.0 -= bytes.len() as isize / 8;
                    // Literals are too short to repay a call of `memcmp`.
                    found.iter().zip(bytes).all(|(found, wanted)| found == wanted).then_some(())?;
                    at += bytes.len();
                }
                Step::Run(run) => {
                    for _ in 0..run.least {
                        at = run.class.pass_one(self.text, at)?;
                        self.budget.0 -= 1;
                    }
                    if !run.is_settled {
                        return self.try_each_length(run, number, at, depth + 1);
                    }
                    at = self.longest(run, at);
                }
                Step::Look(look) => holds(*look, self.text, at).then_some(())?,
                Step::Save(slot) if *slot >= self.slots.len() => {}
                Step::Save(slot) if self.is_straight => self.slots[*slot] = NonMaxUsize::new(at),
                Step::Save(slot) => {
                    // Noting it only on success leaves nothing to undo. A later pass of a loop has noted its own.
                    let end = self.follow(number, at, depth + 1)?;
                    self.slots[*slot] = self.slots[*slot].or(NonMaxUsize::new(at));
                    return Some(end);
                }
                Step::Fork(fork) => {
                    if fork.starts.allows(self.text, at)
                        && let Some(end) = self.follow(fork.first, at, depth + 1)
                    {
                        return Some(end);
                    }
                    number = fork.second;
                }
                Step::Jump(target) => number = *target,
            }
        }
        Some(at)
    }

    /// The end of as many of the run's optional characters as there are.
    #[inline]
    fn longest(&mut self, run: &Run, start: usize) -> usize {
        let end = match run.optional {
            None => run.class.pass_all(self.text, start),
            Some(optional) => {
                let ends = std::iter::successors(Some(start), |&at| run.class.pass_one(self.text, at));
                ends.take(optional as usize + 1).last().unwrap_or(start)
            }
        };
        self.budget.0 -= (end - start) as isize;
        end
    }

    /// Follows step `next` from the end of each number of the run's optional characters, in its order of preference.
    #[inline(never)]
    fn try_each_length(&mut self, run: &Run, next: usize, start: usize, depth: u32) -> Option<usize> {
        let text = self.text;
        if run.greedy {
            let ends = (start..=self.longest(run, start)).rev();
            return ends.filter(|&at| run.next.allows(text, at)).find_map(|at| self.follow(next, at, depth));
        }
        let ends = std::iter::successors(Some(start), |&at| run.class.pass_one(text, at));
        ends.take(run.optional.map_or(usize::MAX, |optional| optional as usize + 1)).find_map(|at| {
            self.budget.0 -= 1;
            if run.next.allows(text, at) { self.follow(next, at, depth) } else { None }
        })
    }
}

#[inline]
fn holds(look: Look, text: &str, at: usize) -> bool {
    match look {
        Look::Start => at == 0,
        Look::End => at == text.len(),
        // The two crates number their assertions alike.
        _ => regex_automata::util::look::Look::from_repr(look.as_repr())
            .is_some_and(|look| LookMatcher::new().matches(look, text.as_bytes(), at)),
    }
}
