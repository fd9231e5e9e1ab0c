//! A compiled regular expression, which finds matches where Java does.

use std::cell::RefCell;
use std::ops::Range;

use regex_automata::meta::{Cache, Regex};
use regex_automata::util::primitives::NonMaxUsize;
use regex_automata::{Anchored, Input};
use smallvec::{SmallVec, smallvec};
use thread_local::ThreadLocal;

use super::syntax::{self, Translation};
use crate::prelude::*;

const BACKTRACK_LIMIT: usize = 100_000_000;

enum Engine {
    /// Finite automata, which take linear time.
    Automata(Box<Automata>),
    Backtracking(Box<fancy_regex::Regex>),
}

struct Automata {
    regex: Regex,
    /// The engine's own pool takes a lock at each search, on all threads but one.
    caches: ThreadLocal<RefCell<Cache>>,
}

/// The start and the end of each group.
type Slots = SmallVec<[Option<NonMaxUsize>; 8]>;

/// A regular expression in Java's syntax.
pub(crate) struct Pattern {
    engine: Engine,
    /// For texts with line terminators, if the pattern tells them apart: Java's `$` also matches before a final one.
    for_lines: Option<Engine>,
    group_names: Vec<Option<String>>,
    is_empty: bool,
}

/// Where a match and its groups lie.
pub(crate) struct Match {
    pub range: Range<usize>,
    slots: Slots,
}

impl Match {
    /// Group `index`, or the whole for 0. Empty if the group took no part.
    pub fn group<'t>(&self, index: usize, text: &'t str) -> &'t str {
        let slot = |at: usize| self.slots.get(at).copied().flatten().map(|offset| offset.get());
        let range = || if index == 0 { Some(self.range.clone()) } else { Some(slot(2 * index)?..slot(2 * index + 1)?) };
        range().and_then(|range| text.get(range)).unwrap_or_default()
    }
}

impl Automata {
    #[inline]
    fn cache(&self) -> &RefCell<Cache> {
        self.caches.get_or(|| self.regex.create_cache().into())
    }

    #[inline]
    fn find_at(&self, text: &str, start: usize) -> Option<Range<usize>> {
        Some(self.regex.search_with(&mut self.cache().borrow_mut(), &Input::new(text).range(start..))?.range())
    }

    fn slots(&self, text: &str, found: Range<usize>) -> Slots {
        let mut slots = smallvec![None; self.regex.group_info().slot_len()];
        let input = Input::new(text).range(found).anchored(Anchored::Yes);
        self.regex.search_slots_with(&mut self.cache().borrow_mut(), &input, &mut slots);
        slots
    }
}

fn refusal(error: impl std::fmt::Display) -> Error {
    Error::unsupported(format_args!(
        "this regular expression ({})",
        error.to_string().lines().last().unwrap_or_default()
    ))
}

impl Engine {
    fn new(translation: &Translation) -> Result<Self> {
        if !translation.backtracks {
            // On values as short as a column's, starting a search for literals costs more than it saves. The
            // automaton that is built ahead starts such searches too, and the lazy one does not.
            let config = Regex::config().auto_prefilter(false).dfa(false);
            let regex = Regex::builder().configure(config).build(&translation.pattern).map_err(refusal)?;
            return Ok(Self::Automata(Box::new(Automata { regex, caches: ThreadLocal::new() })));
        }
        let regex = fancy_regex::RegexBuilder::new(&translation.pattern).backtrack_limit(BACKTRACK_LIMIT).build();
        regex.map(|regex| Self::Backtracking(regex.into())).map_err(refusal)
    }

    #[inline]
    fn find_at(&self, text: &str, start: usize, with_groups: bool) -> Result<Option<Match>> {
        match self {
            Self::Automata(automata) => Ok(automata.find_at(text, start).map(|range| Match {
                slots: if with_groups { automata.slots(text, range.clone()) } else { Slots::new() },
                range,
            })),
            Self::Backtracking(regex) => backtrack(regex, text, start),
        }
    }
}

fn backtrack(regex: &fancy_regex::Regex, text: &str, start: usize) -> Result<Option<Match>> {
    let ends = |group: Option<fancy_regex::Match>| {
        group.map_or([None; 2], |group| [group.start(), group.end()].map(NonMaxUsize::new))
    };
    let found = regex.captures_from_pos(text, start).map_err(refusal)?;
    Ok(found
        .and_then(|found| Some(Match { range: found.get(0)?.range(), slots: found.iter().flat_map(ends).collect() })))
}

impl Prepare for Pattern {
    fn prepare(source: &[u8], _: &Context) -> Result<Self> {
        let source = lossy(source);
        let translation = syntax::translate(&source, true)?;
        let for_lines = translation.sees_lines.then(|| Engine::new(&syntax::translate(&source, false)?)).transpose()?;
        let engine = Engine::new(&translation)?;
        Ok(Self { engine, for_lines, group_names: translation.group_names, is_empty: source.is_empty() })
    }

    fn is_infallible(&self) -> bool {
        matches!(self.engine, Engine::Automata(_))
    }
}

impl Pattern {
    fn engine(&self, text: &str) -> &Engine {
        let has_lines = || text.contains(['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}']);
        self.for_lines.as_ref().filter(|_| has_lines()).unwrap_or(&self.engine)
    }

    /// The number of groups, with the whole match.
    pub fn groups(&self) -> usize {
        self.group_names.len()
    }

    pub fn group_named(&self, name: &str) -> Option<usize> {
        self.group_names.iter().position(|known| known.as_deref() == Some(name))
    }

    pub fn is_match(&self, text: &str) -> Result<bool> {
        match self.engine(text) {
            Engine::Automata(automata) => {
                let input = Input::new(text).earliest(true);
                Ok(automata.regex.search_half_with(&mut automata.cache().borrow_mut(), &input).is_some())
            }
            Engine::Backtracking(regex) => regex.is_match(text).map_err(refusal),
        }
    }

    #[inline]
    pub fn first_match(&self, text: &str, with_groups: bool) -> Result<Option<Match>> {
        self.engine(text).find_at(text, 0, with_groups)
    }

    /// Unlike the engines' own iterators, this allows an empty match right after another match.
    pub fn matches(&self, text: &str, with_groups: bool) -> impl Iterator<Item = Result<Match>> {
        let (engine, mut next) = (self.engine(text), Some(0));
        std::iter::from_fn(move || {
            let found = engine.find_at(text, next.take()?, with_groups).transpose()?;
            next = found.as_ref().ok().and_then(|Match { range, .. }| match range.is_empty() {
                true => Some(range.end + text.get(range.end..)?.chars().next()?.len_utf8()),
                false => Some(range.end),
            });
            Some(found)
        })
    }

    /// The pieces between matches: at most `limit` of them, if it is positive.
    pub fn split<'t>(&self, text: &'t str, limit: i32) -> Result<Vec<&'t str>> {
        let (mut pieces, mut start) = (Vec::new(), 0);
        for found in self.matches(text, false) {
            let range = found?.range;
            if pieces.len() as i64 + 1 == i64::from(limit) || (self.is_empty && range.end == text.len()) {
                break;
            } else if range.end > 0 {
                pieces.push(&text[start..range.start]);
                start = range.end;
            }
        }
        pieces.push(&text[start..]);
        Ok(pieces)
    }
}
