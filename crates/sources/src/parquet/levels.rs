//! A leaf within a nested column, as its values and the levels that say where each belongs.

use std::ops::Range;

use arrow::buffer::ScalarBuffer;
use firesteel_columns::{Facts, Nulls, Vector};
use firesteel_types::Result;

use super::decode::{all_below, gather, nesting};
use super::pages::{LeafPage, LeafPages, contradiction, damaged};
use super::place::Levels;

/// Structs or lists, apart from what they hold.
pub(super) struct Outline {
    pub count: usize,
    pub nulls: Option<Nulls>,
    /// For lists: where the elements of each begin, and where the last ends.
    pub offsets: Option<ScalarBuffer<i32>>,
}

/// The levels of some whole rows of a leaf. There is an entry for each value, NULL and empty list.
#[derive(Default)]
pub(super) struct Entries {
    pub definitions: Vec<u8>,
    /// Empty for a leaf that is in no list.
    pub repetitions: Vec<u8>,
}

impl Entries {
    /// The structs at a node that is above the leaf.
    pub fn structs(&self, node: Levels) -> Outline {
        let (count, nulls) = nesting::nulls(&self.definitions, &self.repetitions, node);
        Outline { count, nulls: nulls.map(Nulls::from), offsets: None }
    }

    /// The lists at a node that is above the leaf.
    pub fn lists(&self, node: Levels) -> Outline {
        let (offsets, nulls) = nesting::lists(&self.definitions, &self.repetitions, node);
        Outline { count: offsets.len() - 1, nulls: nulls.map(Nulls::from), offsets: Some(offsets.into()) }
    }
}

/// What is left of the page that is being read.
struct Rest {
    entries: Entries,
    /// For the entries that have a value. `None` if only the levels are wanted.
    values: Option<LeafPage>,
    next_entry: usize,
    next_value: usize,
}

/// Reads one leaf of one row group, in ascending windows of rows.
pub(super) struct LeafReader<'a> {
    pages: LeafPages<'a>,
    levels: Levels,
    /// Stands for the chunk's own dictionary, entry for entry.
    dictionary: Option<Vector>,
    /// `None` if only the levels are wanted.
    facts: Option<&'a Facts>,
    rest: Option<Rest>,
    next_row: usize,
}

impl<'a> LeafReader<'a> {
    pub fn new(pages: LeafPages<'a>, levels: Levels, facts: Option<&'a Facts>, dictionary: Option<Vector>) -> Self {
        Self { pages, levels, dictionary, facts, rest: None, next_row: 0 }
    }

    /// The entries of `rows`, and the leaf's values, NULLs among them, if those are wanted.
    pub fn read(&mut self, rows: &Range<usize>) -> Result<(Entries, Option<Vector>)> {
        self.skip_to(rows.start)?;
        let mut entries = Entries::default();
        let mut pieces = Vec::new();
        self.advance(rows.end, &mut |reader, taken, values| {
            let Some(rest) = &reader.rest else { return Err(damaged()) };
            entries.definitions.extend_from_slice(&rest.entries.definitions[taken.clone()]);
            entries.repetitions.extend_from_slice(rest.entries.repetitions.get(taken).unwrap_or_default());
            pieces.extend(reader.values(values)?);
            Ok(())
        })?;
        let Some(facts) = self.facts else { return Ok((entries, None)) };
        let values = Vector::concat(facts.width, &pieces)?;
        let values = match nesting::positions(&entries.definitions, self.levels) {
            None => values,
            Some(_) if !facts.nullable => return Err(contradiction()),
            Some(positions) => gather(&values, &positions, true),
        };
        Ok((entries, Some(values)))
    }

    fn skip_to(&mut self, row: usize) -> Result<()> {
        // Outside lists an entry is a row, so whole pages can be passed over unread.
        if self.levels.repeats == 0 && row >= self.pages.next_entry() {
            self.rest = None;
            self.next_row = self.pages.seek(row)?.start;
        }
        if row > self.next_row { self.advance(row, &mut |_, _, _| Ok(())) } else { Ok(()) }
    }

    /// Moves to the start of `row`. `visit` is given the entries and the values that are passed in each page.
    fn advance(&mut self, row: usize, visit: Visit<'_, 'a>) -> Result<()> {
        loop {
            if let Some(rest) = &mut self.rest {
                let first = rest.next_entry;
                let left = rest.entries.definitions.len() - first;
                let wanted = row - self.next_row;
                let (count, rows) = match self.levels.repeats {
                    0 => (wanted.min(left), wanted.min(left)),
                    _ => nesting::entries_of_rows(&rest.entries.repetitions[first..], wanted),
                };
                let taken = first..first + count;
                let with_values = nesting::count_at_least(&rest.entries.definitions[taken.clone()], self.levels.valid);
                let values = rest.next_value..rest.next_value + with_values;
                (rest.next_entry, rest.next_value) = (taken.end, values.end);
                self.next_row += rows;
                visit(self, taken, values)?;
                // A row's list may go on in the next page.
                if self.next_row == row && (count < left || self.levels.repeats == 0 || self.pages.is_at_end()) {
                    return Ok(());
                }
            }
            let (entries, values) = self.pages.read_nested(self.levels, self.facts)?;
            self.rest = Some(Rest { entries, values, next_entry: 0, next_value: 0 });
        }
    }

    /// Some of the current page's values.
    fn values(&mut self, positions: Range<usize>) -> Result<Option<Vector>> {
        let (Some(Rest { values: Some(page), .. }), Some(facts)) = (&self.rest, self.facts) else { return Ok(None) };
        let codes = match page {
            LeafPage::Values(values) => return Ok(Some(values.slice(positions.start, positions.len()))),
            LeafPage::Codes(codes, _) => codes.unpack(positions),
        };
        let dictionary = match &self.dictionary {
            Some(dictionary) => dictionary,
            None => self.dictionary.insert(self.pages.dictionary(facts)?),
        };
        if all_below(&codes, dictionary.len()) { Ok(Some(gather(dictionary, &codes, false))) } else { Err(damaged()) }
    }
}

type Visit<'v, 'a> = &'v mut dyn FnMut(&mut LeafReader<'a>, Range<usize>, Range<usize>) -> Result<()>;
