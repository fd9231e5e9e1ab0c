//! Goes through the elements of a column of arrays, a few thousand at a time.

use super::{Child, Lists};
use crate::{Nulls, Vector};

/// Some elements, in the order of their rows.
#[derive(Debug, Default)]
pub struct Stretch {
    /// The row that each belongs to.
    pub rows: Vec<u32>,
    /// Each one's place among the column's elements, or [`Vector::NO_ROW`] for the padding of a row that has none.
    pub places: Vec<u32>,
    is_padded: bool,
}

pub struct ElementCursor<'a> {
    lists: &'a Lists,
    nulls: Option<&'a Nulls>,
    pads: bool,
    limit: usize,
    row: usize,
    /// How many of that row's elements have been given.
    given: usize,
}

impl<'a> ElementCursor<'a> {
    /// A stretch has at most `limit` elements. If it `pads`, a NULL or empty row gives one NULL.
    pub fn new(lists: &'a Lists, nulls: Option<&'a Nulls>, pads: bool, limit: usize) -> Self {
        Self { lists, nulls, pads, limit, row: 0, given: 0 }
    }
}

impl Iterator for ElementCursor<'_> {
    type Item = Stretch;

    fn next(&mut self) -> Option<Stretch> {
        let mut stretch = Stretch::default();
        while self.row < self.lists.rows() && stretch.rows.len() < self.limit {
            let is_null = self.nulls.is_some_and(|nulls| nulls[self.row] != 0);
            let span = if is_null { 0..0 } else { self.lists.span(self.row) };
            let start = span.start + self.given;
            let end = span.end.min(start + self.limit - stretch.rows.len());
            stretch.places.extend(start as u32..end as u32);
            if self.pads && span.is_empty() {
                stretch.places.push(Vector::NO_ROW);
                stretch.is_padded = true;
            }
            stretch.rows.resize(stretch.places.len(), self.row as u32);
            (self.row, self.given) = if end == span.end { (self.row + 1, 0) } else { (self.row, end - span.start) };
        }
        (!stretch.rows.is_empty()).then_some(stretch)
    }
}

impl Stretch {
    /// The elements at these places of their arrays.
    pub fn of(rows: Vec<u32>, places: Vec<u32>) -> Self {
        Self { rows, places, is_padded: false }
    }

    pub fn elements(&self, lists: &Lists) -> Child {
        let is_run = || self.places.windows(2).fold(true, |is_run, pair| is_run & (pair[0] + 1 == pair[1]));
        lists.elements().map(|all| match self.is_padded {
            true => all.take_or_null(&self.places),
            false if is_run() => all.select(&self.places),
            false => all.take(&self.places),
        })
    }

    /// Each element's position in its array, from zero.
    pub fn positions(&self, lists: &Lists) -> Vector {
        let position = |(&row, &place): (&u32, &u32)| (place as i32).wrapping_sub(lists.starts()[row as usize]);
        let nulls =
            self.is_padded.then(|| self.places.iter().map(|place| u8::from(*place == Vector::NO_ROW)).collect());
        Vector::new(self.rows.iter().zip(&self.places).map(position).collect::<Vec<_>>(), nulls)
    }
}
