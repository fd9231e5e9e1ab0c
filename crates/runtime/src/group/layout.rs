//! Where a group's keys and states lie in its row.
//!
//! Rows are read and written raw at these offsets, so only this module can set one.

use firesteel_types::DataType;

use crate::Width;
use crate::fold::{Fold, Moments};

/// How a row finds its group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Grouping {
    /// There are no keys, and one group.
    Global,
    /// The keys index an array, and are not stored. The last state counts rows, and so tells which groups exist.
    Dense,
    /// The row starts with its hash, then its string keys, then its other keys.
    Hash,
}

/// One key's part in a dense index: `(key - low) * stride`, where NULL counts as `low + values`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DenseKey {
    pub low: i64,
    pub values: u64,
    pub stride: u64,
    pub nullable: bool,
}

impl DenseKey {
    /// The number of groups that this key and those before it can make.
    pub fn groups(&self) -> u64 {
        self.stride.saturating_mul(self.values.saturating_add(self.nullable.into()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub(super) offset: usize,
    pub(super) width: Width,
    pub(super) flag: Option<usize>,
}

impl Field {
    pub fn offset(&self) -> usize {
        self.offset
    }

    pub fn width(&self) -> Width {
        self.width
    }

    /// The offset of a byte that is 1 when a key is NULL (its payload is then zero), or when a state has seen a value.
    pub fn flag(&self) -> Option<usize> {
        self.flag
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct State {
    pub(super) fold: Fold,
    pub(super) data_type: DataType,
    pub(super) field: Field,
    pub(super) may_overflow: bool,
}

impl State {
    /// A state whose result is of `data_type`, yet to be placed. Its field has `width`, if the fold can work in that.
    /// It is `optional` if a group might exist before it sees a value.
    pub fn new(fold: Fold, data_type: DataType, width: Width, optional: bool, may_overflow: bool) -> Self {
        let width = match (&fold, width) {
            (Fold::Count, _) => Width::I64,
            (Fold::SquaredDeviations, _) => Width::F64,
            (Fold::Sum, Width::I64 | Width::F64) => width,
            (Fold::Sum, _) => Width::I128,
            // A nested value is held in its byte form.
            (_, Width::Struct | Width::List) => Width::Str,
            _ => width,
        };
        let flagged = match fold {
            Fold::Count | Fold::SquaredDeviations | Fold::Opaque(_) => false,
            Fold::Sum => optional,
            Fold::Min | Fold::Max | Fold::Any => true,
        };
        let may_overflow = may_overflow && fold == Fold::Sum && width == Width::I128;
        Self { fold, data_type, field: Field { offset: 0, width, flag: flagged.then_some(0) }, may_overflow }
    }

    /// The count of a group's rows, which takes no input.
    pub fn row_count() -> Self {
        Self::new(Fold::Count, DataType::Long, Width::I64, false, false)
    }

    pub fn fold(&self) -> &Fold {
        &self.fold
    }

    /// The type of its result.
    pub fn data_type(&self) -> &DataType {
        &self.data_type
    }

    pub fn field(&self) -> &Field {
        &self.field
    }

    /// Whether it is a sum that might not fit its 128 bits.
    pub fn may_overflow(&self) -> bool {
        self.may_overflow
    }

    fn bytes(&self) -> usize {
        match self.fold {
            Fold::SquaredDeviations => size_of::<Moments>(),
            Fold::Opaque(_) => size_of::<usize>(),
            _ => self.field.width.bytes(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GroupLayout {
    pub(super) grouping: Grouping,
    pub(super) keys: Vec<Field>,
    pub(super) states: Vec<State>,
    /// The bytes that hold the keys that are not strings and all keys' flags: whole words, zero where unused.
    pub(super) plain_keys: std::ops::Range<usize>,
    pub(super) size: usize,
}

impl GroupLayout {
    /// `keys` are each a width and whether it may be NULL.
    pub fn new(grouping: Grouping, keys: &[(Width, bool)], mut states: Vec<State>) -> Self {
        let mut keys: Vec<_> =
            keys.iter().map(|&(width, null)| Field { offset: 0, width, flag: null.then_some(0) }).collect();
        let (mut size, mut plain_keys) = (0, 0..0);
        let place = |size: &mut usize, bytes: usize| std::mem::replace(size, *size + bytes);
        if grouping == Grouping::Hash {
            size = 8;
            let mut by_size: Vec<_> = keys.iter_mut().collect();
            by_size.sort_by_key(|key| std::cmp::Reverse((key.width.bytes(), key.width)));
            by_size.iter_mut().for_each(|key| key.offset = place(&mut size, key.width.bytes()));
            keys.iter_mut().flat_map(|key| &mut key.flag).for_each(|flag| *flag = place(&mut size, 1));
            size = size.next_multiple_of(8);
            plain_keys = 8 + 16 * keys.iter().filter(|key| key.width == Width::Str).count()..size;
        }
        let mut by_size: Vec<_> = states.iter_mut().collect();
        by_size.sort_by_key(|state| std::cmp::Reverse(state.bytes()));
        by_size.into_iter().for_each(|state| state.field.offset = place(&mut size, state.bytes()));
        states.iter_mut().flat_map(|state| &mut state.field.flag).for_each(|flag| *flag = place(&mut size, 1));
        Self { grouping, keys, states, plain_keys, size: size.max(1).next_multiple_of(8) }
    }

    pub fn grouping(&self) -> Grouping {
        self.grouping
    }

    pub fn keys(&self) -> &[Field] {
        &self.keys
    }

    pub fn states(&self) -> &[State] {
        &self.states
    }

    /// The bytes of a row: a multiple of eight.
    pub fn size(&self) -> usize {
        self.size
    }
}
