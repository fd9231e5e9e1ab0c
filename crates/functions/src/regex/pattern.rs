//! A compiled regular expression, which finds matches where Java does.

use std::ops::Range;

use regex_automata::Input;
use regex_automata::meta::Regex;

use super::syntax::{self, Translation};
use crate::prelude::*;

const BACKTRACK_LIMIT: usize = 100_000_000;

enum Engine {
    /// Finite automata, which take linear time.
    Automata(Regex),
    Backtracking(Box<fancy_regex::Regex>),
}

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
    groups: Vec<Option<Range<usize>>>,
}

impl Match {
    /// Group `index`, or the whole for 0. Empty if the group took no part.
    pub fn group<'t>(&self, index: usize, text: &'t str) -> &'t str {
        let range = if index == 0 { Some(self.range.clone()) } else { self.groups.get(index).cloned().flatten() };
        range.and_then(|range| text.get(range)).unwrap_or_default()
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
            // On values as short as a column's, starting a search for literals costs more than it saves.
            let config = Regex::config().auto_prefilter(false);
            return Regex::builder().configure(config).build(&translation.pattern).map(Self::Automata).map_err(refusal);
        }
        let regex = fancy_regex::RegexBuilder::new(&translation.pattern).backtrack_limit(BACKTRACK_LIMIT).build();
        regex.map(|regex| Self::Backtracking(regex.into())).map_err(refusal)
    }

    fn find_at(&self, text: &str, start: usize, with_groups: bool) -> Result<Option<Match>> {
        let whole = |range| Match { range, groups: Vec::new() };
        let parts = |groups: Vec<Option<Range<usize>>>| Some(Match { range: groups.first()?.clone()?, groups });
        Ok(match self {
            Self::Automata(regex) => match regex.search(&Input::new(text).range(start..)) {
                Some(found) if with_groups => {
                    let mut groups = regex.create_captures();
                    regex.search_captures(
                        &Input::new(text).span(found.span()).anchored(regex_automata::Anchored::Yes),
                        &mut groups,
                    );
                    parts(groups.iter().map(|group| Some(group?.range())).collect())
                }
                found => found.map(|found| whole(found.range())),
            },
            Self::Backtracking(regex) => (regex.captures_from_pos(text, start).map_err(refusal)?)
                .and_then(|found| parts(found.iter().map(|group| Some(group?.range())).collect())),
        })
    }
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
            Engine::Automata(regex) => Ok(regex.is_match(text)),
            Engine::Backtracking(regex) => regex.is_match(text).map_err(refusal),
        }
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
