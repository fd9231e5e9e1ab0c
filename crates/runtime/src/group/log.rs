//! The values that collections hold, in the order of their arrival.
//!
//! A group has no buffer of its own to grow. Its values are appended to the log of its partition, each with the number
//! of its list, and are only brought together when the partition is merged. By then they are few enough to be cached.

use std::ops::Range;

use firesteel_columns::prefetch::{CACHE_LINE, prefetch};
use firesteel_columns::{Arena, Str, Width};
use firesteel_types::Datum;
use rustc_hash::FxHashSet;

use super::Stamp;

/// A log of sets is first rid of repeats at this many entries, which the cache holds with ease.
const FIRST_COMPACTION: usize = 1024;
/// It is again when it has grown this many times over, so an entry is hashed less than twice on average.
const COMPACTION_GROWTH: usize = 3;

/// What a group's row holds of a collection.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct ListId {
    /// One more than the number of the list in its log, so that zero is no list.
    pub list: u32,
    /// Which of the table's logs that is.
    pub log: u32,
}

/// One collection's entries, for the groups of one partition of one table.
#[derive(Default)]
pub(super) struct Log {
    pub lists: u32,
    pub entries: usize,
    /// The list of each entry. It is left empty while there is only one, as there is for a group of many rows.
    pub owners: Vec<u32>,
    /// Each entry's number or string view, in the collection's width.
    pub payloads: Vec<u8>,
    /// 1 for an entry that is NULL. It ends at the last of those.
    pub nulls: Vec<u8>,
    /// Where each morsel's entries start.
    starts: Vec<(Stamp, usize)>,
    /// The bytes of the long strings, which no other log has a view of.
    pub arena: Arena,
    /// The entries that the last compaction left.
    distinct: usize,
}

/// One of a log's entries.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub list: u32,
    pub stamp: Stamp,
    /// A string's bytes or a number's, or `None` for NULL.
    pub value: Option<&'a [u8]>,
}

impl Log {
    /// One whose lists are all empty.
    pub fn with_lists(lists: u32) -> Self {
        Self { lists, ..Self::default() }
    }

    /// Starts a list, and gives its number.
    pub fn add_list(&mut self) -> u32 {
        if self.lists == 1 {
            self.owners.resize(self.entries, 0);
        }
        self.lists += 1;
        self.lists - 1
    }

    #[inline]
    fn add_entry(&mut self, list: u32, stamp: Stamp) {
        if self.starts.last().is_none_or(|(last, _)| *last != stamp) {
            self.starts.push((stamp, self.entries));
        }
        if self.lists > 1 {
            self.owners.push(list);
            // The logs are too many for the processor to see that each is written in order.
            prefetch(self.owners.as_ptr_range().end.wrapping_byte_add(CACHE_LINE));
            prefetch(self.payloads.as_ptr_range().end.wrapping_add(CACHE_LINE));
        }
        self.entries += 1;
    }

    /// Adds the low bytes of `word`, as many as `width` has.
    #[inline]
    pub fn push_word(&mut self, list: u32, stamp: Stamp, width: Width, word: u64) {
        self.add_entry(list, stamp);
        // A copy of a fixed length is one store.
        let end = self.payloads.len() + width.bytes();
        self.payloads.extend_from_slice(&word.to_le_bytes());
        self.payloads.truncate(end);
    }

    /// Adds a flat value. A string is copied.
    #[inline]
    pub fn push(&mut self, list: u32, stamp: Stamp, width: Width, value: Datum) {
        if value.is_null() {
            self.nulls.resize(self.entries, 0);
            self.nulls.push(1);
        }
        let bits = match width {
            Width::Str => self.arena.add(value.bytes()).to_bits(),
            Width::I128 => value.i128(),
            Width::F64 => return self.push_word(list, stamp, width, value.f64().to_bits()),
            _ => return self.push_word(list, stamp, width, value.i64() as u64),
        };
        self.add_entry(list, stamp);
        self.payloads.extend_from_slice(&bits.to_le_bytes());
    }

    /// Adds what [`Log::iter`] gave.
    #[inline]
    pub fn push_entry(&mut self, Entry { list, stamp, value }: Entry, width: Width) {
        match value {
            Some(number) if width != Width::Str => {
                self.add_entry(list, stamp);
                self.payloads.extend_from_slice(number);
            }
            _ => self.push(list, stamp, width, value.map_or(Datum::Null, Datum::Bytes)),
        }
    }

    /// The entries in order. `width` must be that of them all.
    pub fn iter(&self, width: Width) -> impl Iterator<Item = Entry<'_>> {
        let entry = move |stamp, entry: usize| {
            let payload = &self.payloads[entry * width.bytes()..][..width.bytes()];
            let value = match payload.try_into().map(|bits| Str::from_bits(i128::from_le_bytes(bits))) {
                Ok(view) if width == Width::Str && view.is_inline() => &payload[size_of::<u32>()..][..view.len()],
                // SAFETY: a long view was made by the arena, and holds the address of its bytes there.
                Ok(view) if width == Width::Str => unsafe { std::slice::from_raw_parts(view.tail as _, view.len()) },
                _ => payload,
            };
            let list = self.owners.get(entry).copied().unwrap_or(0);
            Entry { list, stamp, value: (self.nulls.get(entry) != Some(&1)).then_some(value) }
        };
        self.runs().flat_map(move |(stamp, entries)| entries.map(move |number| entry(stamp, number)))
    }

    /// Each morsel's entries, in order.
    pub fn runs(&self) -> impl Iterator<Item = (Stamp, Range<usize>)> {
        let ends = self.starts.iter().skip(1).map(|(_, start)| *start).chain([self.entries]);
        self.starts.iter().zip(ends).map(|(&(stamp, start), end)| (stamp, start..end))
    }

    /// The bytes that an entry is charged, beside those of a long string.
    #[inline]
    pub fn entry_bytes(width: Width) -> usize {
        size_of::<u32>() + width.bytes()
    }

    #[inline]
    pub fn is_due_compaction(&self) -> bool {
        self.entries >= FIRST_COMPACTION.max(COMPACTION_GROWTH * self.distinct)
    }

    /// Drops each entry that repeats an earlier one of its list, and gives the bytes that they were charged.
    /// `width` must be that of all the entries.
    #[cold]
    pub fn drop_repeats(&mut self, width: Width) -> usize {
        let old = std::mem::replace(self, Self::with_lists(self.lists));
        let mut seen = FxHashSet::with_capacity_and_hasher(old.distinct, Default::default());
        let mut freed = 0;
        for entry in old.iter(width) {
            if seen.insert((entry.list, entry.value)) {
                self.push_entry(entry, width);
            } else {
                freed += Self::entry_bytes(width) + entry.value.filter(|_| width == Width::Str).map_or(0, long_bytes);
            }
        }
        self.distinct = self.entries;
        freed
    }
}

/// The bytes that a string takes beside its view.
#[inline]
pub(super) fn long_bytes(string: &[u8]) -> usize {
    if string.len() > Str::INLINE { string.len() } else { 0 }
}
