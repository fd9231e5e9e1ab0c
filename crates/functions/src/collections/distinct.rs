//! Tells which values have been seen, as SQL compares them, with NULL equal to NULL.

use std::hash::{Hash, Hasher};

use firesteel_columns::hash::datum_word;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::prelude::*;

/// Comparing with this many values is quicker than hashing one, and needs no allocation.
const FEW: usize = 12;

struct Key<'a>(Datum<'a>);

impl PartialEq for Key<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0.compare(other.0).is_eq()
    }
}

impl Eq for Key<'_> {}

impl Hash for Key<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(datum_word(self.0));
    }
}

/// Distinct values, numbered in the order in which they came.
#[derive(Default)]
pub(crate) struct Distinct<'a> {
    first: SmallVec<[Datum<'a>; FEW]>,
    later: FxHashMap<Key<'a>, usize>,
}

impl<'a> Distinct<'a> {
    pub fn number_of(&self, value: Datum<'a>) -> Option<usize> {
        let among_first = self.first.iter().position(|known| known.compare(value).is_eq());
        among_first.or_else(|| self.later.get(&Key(value)).copied())
    }

    /// Adds a value, or else gives the number that it already has.
    pub fn insert(&mut self, value: Datum<'a>) -> Option<usize> {
        let known = self.number_of(value);
        match known {
            Some(_) => {}
            None if self.first.len() < FEW => self.first.push(value),
            None => _ = self.later.insert(Key(value), FEW + self.later.len()),
        }
        known
    }
}

impl<'a> FromIterator<Datum<'a>> for Distinct<'a> {
    fn from_iter<I: IntoIterator<Item = Datum<'a>>>(values: I) -> Self {
        let mut distinct = Self::default();
        values.into_iter().for_each(|value| _ = distinct.insert(value));
        distinct
    }
}
