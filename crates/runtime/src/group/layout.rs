//! Where a group's keys and states lie in its row.
//!
//! Rows are read and written raw at these offsets, so only this module can set one.

use firesteel_columns::Width;
use firesteel_columns::fold::{Fold, Moments, Pick};
use firesteel_types::DataType;

use super::log::ListId;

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
    /// Of a collection, the width is that of its values, and the row holds only a [`ListId`].
    pub(super) field: Field,
    pub(super) may_overflow: bool,
    /// The key of the row that a pick has taken.
    pub(super) key: Option<Field>,
    /// The offset of that row's [`Stamp`].
    pub(super) stamp: Option<usize>,
    /// How many collections come before it in the layout.
    pub(super) collection: usize,
    /// Other ranked folds of the same values, whose results follow its own.
    pub(super) sharers: Vec<(Fold, DataType)>,
}

/// One more than the number of the morsel that a row came in, so that zero is no row.
pub type Stamp = u32;

/// A nested value is stored as a string: its byte form.
fn stored(width: Width) -> Width {
    if width.is_nested() { Width::Str } else { width }
}

impl State {
    /// A state whose result is of `data_type`, yet to be placed. Its values have `width`, if the fold can work in that.
    /// It is `optional` if a group might exist before it sees a value.
    pub fn new(fold: Fold, data_type: DataType, width: Width, optional: bool, may_overflow: bool) -> Self {
        let width = match (&fold, width) {
            (Fold::Count | Fold::Bitwise(_) | Fold::SmallSet, _) => Width::I64,
            (Fold::SquaredDeviations | Fold::Ranked(_), _) => Width::F64,
            (Fold::Sum, Width::I64 | Width::F64) => width,
            (Fold::Sum, _) => Width::I128,
            _ => stored(width),
        };
        let flagged = matches!(fold, Fold::Min | Fold::Max | Fold::Any | Fold::Bitwise(_) | Fold::Pick(_))
            || (fold == Fold::Sum && optional);
        Self {
            field: Field { offset: 0, width, flag: flagged.then_some(0) },
            may_overflow: may_overflow && fold == Fold::Sum && width == Width::I128,
            key: None,
            stamp: matches!(fold, Fold::Pick(_)).then_some(0),
            collection: 0,
            sharers: Vec::new(),
            fold,
            data_type,
        }
    }

    /// A pick's state, for values and keys of these widths.
    pub fn pick(pick: Pick, data_type: DataType, width: Width, key_width: Width) -> Self {
        let key = pick.has_key().then_some(Field { offset: 0, width: stored(key_width), flag: None });
        Self { key, ..Self::new(Fold::Pick(pick), data_type, width, true, false) }
    }

    /// The count of a group's rows, which takes no input.
    pub fn row_count() -> Self {
        Self::new(Fold::Count, DataType::Long, Width::I64, false, false)
    }

    /// Also gives the result of `other`, which has the same input, if one collection of the values will serve both.
    pub fn try_share(&mut self, other: &Self) -> bool {
        let can_share = matches!((&self.fold, &other.fold), (Fold::Ranked(_), Fold::Ranked(_)));
        if can_share {
            self.sharers.push((other.fold.clone(), other.data_type.clone()));
        }
        can_share
    }

    /// How many columns it gives.
    pub fn results(&self) -> usize {
        1 + self.sharers.len()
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

    /// The key of the row that a pick has taken.
    pub fn key(&self) -> Option<&Field> {
        self.key.as_ref()
    }

    /// The offset of the [`Stamp`] of the row that a pick has taken.
    pub fn stamp(&self) -> Option<usize> {
        self.stamp
    }

    /// Whether it is a sum that might not fit its 128 bits.
    pub fn may_overflow(&self) -> bool {
        self.may_overflow
    }

    /// The size and the offset of each thing that it keeps in the row.
    fn parts(&mut self) -> impl Iterator<Item = (usize, &mut usize)> {
        let bytes = match self.fold {
            Fold::SquaredDeviations => size_of::<Moments>(),
            Fold::Opaque(_) => size_of::<usize>(),
            _ if self.fold.collects() => size_of::<ListId>(),
            _ => self.field.width.bytes(),
        };
        let key = self.key.as_mut().map(|key| (key.width.bytes(), &mut key.offset));
        let stamp = self.stamp.as_mut().map(|stamp| (size_of::<Stamp>(), stamp));
        let flag = self.field.flag.as_mut().map(|flag| (1, flag));
        [Some((bytes, &mut self.field.offset)), key, stamp, flag].into_iter().flatten()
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
        let mut keys: Vec<_> = keys
            .iter()
            .map(|&(width, null)| Field { offset: 0, width: stored(width), flag: null.then_some(0) })
            .collect();
        let mut size = 0;
        let mut plain_keys = 0..0;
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
        // The largest come first, which keeps strings aligned to words.
        let mut by_size: Vec<_> = states.iter_mut().flat_map(State::parts).collect();
        by_size.sort_by_key(|(bytes, _)| std::cmp::Reverse(*bytes));
        by_size.into_iter().for_each(|(bytes, offset)| *offset = place(&mut size, bytes));
        for (number, state) in states.iter_mut().filter(|state| state.fold.collects()).enumerate() {
            state.collection = number;
        }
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

    /// The states whose values are in logs.
    pub(super) fn collections(&self) -> impl Iterator<Item = &State> {
        self.states.iter().filter(|state| state.fold.collects())
    }

    /// The bytes of a row: a multiple of eight.
    pub fn size(&self) -> usize {
        self.size
    }
}
