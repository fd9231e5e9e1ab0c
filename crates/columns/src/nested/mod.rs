//! Structs, arrays and maps as columns.
//!
//! A struct is its fields' vectors. An array is a start and an end in one vector of elements, so picking and reordering
//! rows touches no element. A map is an array of structs of a key and a value.

mod comparator_sort;
mod concat;
mod cursor;
mod key_index;
mod lists;
mod storing;
mod structs;
#[cfg(test)]
mod tests;
mod usage;

use std::sync::Arc;

pub use comparator_sort::ComparatorSort;
pub(crate) use concat::{concat_lists, concat_structs};
pub use cursor::{ElementCursor, Stretch};
use firesteel_types::Datum;
pub(crate) use key_index::KeyIndex;
pub use lists::{Lists, admit_elements};
pub use structs::Structs;
pub use usage::{Usage, child_fields};

use crate::{Dictionary, Vector};

/// The values of a field, or the elements of arrays. They are arbitrary where the value that holds them is NULL.
#[derive(Clone, Debug)]
pub struct Child {
    pub vector: Vector,
    /// When present, the vector holds codes into it.
    pub dictionary: Option<Arc<Dictionary>>,
}

impl From<Vector> for Child {
    fn from(vector: Vector) -> Self {
        Self { vector, dictionary: None }
    }
}

impl Child {
    #[inline]
    pub fn get(&self, row: usize) -> Datum<'_> {
        match (self.vector.get(row), &self.dictionary) {
            (Datum::Int(code), Some(dictionary)) => Datum::Bytes(dictionary.entry(code as usize)),
            (value, _) => value,
        }
    }

    /// The values, with codes looked up.
    pub fn decoded(&self) -> Vector {
        self.dictionary.as_ref().map_or_else(|| self.vector.clone(), |it| it.entries().lookup(&self.vector))
    }

    /// Other rows of the same encoding.
    pub fn map(&self, change: impl FnOnce(&Vector) -> Vector) -> Self {
        Self { vector: change(&self.vector), dictionary: self.dictionary.clone() }
    }
}
