//! Where a group's keys and states lie in its row.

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
#[derive(Clone, Copy, Debug)]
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
    pub offset: usize,
    pub width: Width,
    /// The offset of a byte that is 1 when a key is NULL (its payload is then zero), or when a state has seen a value.
    pub flag: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct State {
    pub fold: Fold,
    pub field: Field,
    /// A sum that might not fit its 128 bits.
    pub may_overflow: bool,
}

impl State {
    /// A state of `width`, yet to be placed. It is `optional` if a group might exist before it sees a value.
    pub fn new(fold: Fold, width: Width, optional: bool, may_overflow: bool) -> Self {
        let flagged = match fold {
            Fold::Count | Fold::SquaredDeviations | Fold::Opaque(_) => false,
            Fold::Sum => optional,
            Fold::Min | Fold::Max | Fold::Any => true,
        };
        Self { fold, field: Field { offset: 0, width, flag: flagged.then_some(0) }, may_overflow }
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
    pub grouping: Grouping,
    pub keys: Vec<Field>,
    pub states: Vec<State>,
    /// The bytes that hold the keys that are not strings and all keys' flags: whole words, zero where unused.
    pub(super) plain_keys: std::ops::Range<usize>,
    /// A multiple of eight.
    pub size: usize,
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
}
