//! Any value as the key of a table or of a comparison.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use firesteel_columns::hash;
use firesteel_types::Datum;

/// A value in SQL's order, NULL first.
#[derive(Clone, Copy)]
pub(super) struct Comparable<'a>(pub Datum<'a>);

impl Default for Comparable<'_> {
    fn default() -> Self {
        Self(Datum::Null)
    }
}

impl Ord for Comparable<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.compare(other.0)
    }
}

impl PartialOrd for Comparable<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Comparable<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Comparable<'_> {}

impl Hash for Comparable<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(hash::datum_word(self.0));
    }
}
