//! What is known for certain about a column, from its data and never from an estimate or a file's footer.

use std::sync::Arc;

use firesteel_types::{Class, DataType};

use crate::{Owner, Strings, Vector};

/// The form of a column's payloads. Integers are in order of size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Width {
    I8,
    I16,
    I32,
    I64,
    I128,
    F64,
    Str,
}

impl Width {
    /// The narrowest form that holds every value of the type.
    pub fn of_type(data_type: &DataType) -> Self {
        match data_type.class() {
            Class::Int => data_type.bounds().map_or(Self::I64, Self::of_range),
            Class::Float => Self::F64,
            Class::Bytes => Self::Str,
        }
    }

    /// The narrowest integer that holds the range.
    pub fn of_range((low, high): (i128, i128)) -> Self {
        match 128 - (!low.min(-1) | high.max(0)).leading_zeros() {
            0..8 => Self::I8,
            8..16 => Self::I16,
            16..32 => Self::I32,
            32..64 => Self::I64,
            _ => Self::I128,
        }
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::I8 => 1,
            Self::I16 => 2,
            Self::I32 => 4,
            Self::I64 | Self::F64 => 8,
            Self::I128 | Self::Str => 16,
        }
    }

    pub fn is_int(self) -> bool {
        self <= Self::I128
    }
}

/// Distinct strings in ascending order, so codes compare as their strings do. It is never empty.
#[derive(Debug)]
pub struct Dictionary {
    entries: Vector,
}

impl Dictionary {
    /// Sorts `entries` and drops repeats.
    pub fn new(mut entries: Vec<&[u8]>) -> Self {
        entries.sort_unstable();
        entries.dedup();
        if entries.is_empty() {
            entries.push(&[]);
        }
        Self { entries: Vector::new(entries.into_iter().collect::<Strings>(), None) }
    }

    pub fn entries(&self) -> &Vector {
        &self.entries
    }

    /// The range of the codes.
    pub fn range(&self) -> (i128, i128) {
        (0, self.entries.len() as i128 - 1)
    }

    /// The code of `bytes`, or else where they would be inserted.
    pub fn search(&self, bytes: &[u8]) -> Result<usize, usize> {
        let views = self.entries.strings().map_or(&[][..], Strings::views);
        // SAFETY: `self.entries` keeps its bytes alive.
        views.binary_search_by(|view| unsafe { view.bytes() }.cmp(bytes))
    }
}

/// Holds for every row of a column, in every batch. Generated code indexes memory on the strength of it.
#[derive(Clone, Debug)]
pub struct Facts {
    /// Exactly the width of each batch's vector.
    pub width: Width,
    /// When true, a batch may still leave its flags out.
    pub nullable: bool,
    /// Bounds of the integers or codes that are not NULL.
    pub range: Option<(i128, i128)>,
    /// When present, the vectors hold codes into it.
    pub dictionary: Option<Arc<Dictionary>>,
    /// Keeps every batch's string bytes alive, so that sinks need not copy them.
    pub owner: Option<Owner>,
}

impl Facts {
    /// Assumes nothing beyond the type.
    pub fn of_type(data_type: &DataType, nullable: bool) -> Self {
        Self { width: Width::of_type(data_type), nullable, range: data_type.bounds(), dictionary: None, owner: None }
    }

    /// The facts of a column that is all in `vector`.
    pub fn measure(vector: &Vector) -> Self {
        let width = vector.width();
        Self {
            width,
            nullable: vector.has_nulls(),
            range: width.is_int().then(|| vector.range().unwrap_or((0, 0))),
            dictionary: None,
            owner: vector.strings().map(|strings| strings.owner().clone()),
        }
    }

    /// The values that `vector` stands for, with codes looked up.
    pub fn decode(&self, vector: &Vector) -> Vector {
        self.dictionary.as_ref().map_or_else(|| vector.clone(), |dictionary| dictionary.entries.lookup(vector))
    }
}
