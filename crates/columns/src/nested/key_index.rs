//! Finds a key in a large map without reading all of its entries each time.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use firesteel_types::Datum;

use crate::hash;

/// Reading this many keys costs no more than a search of the index.
const SMALL_MAP: usize = 32;
/// Building the index costs about as much as reading every key this many times.
const BUILD_COST: usize = 8;

/// An index of the entries of all the maps in a column, built once searches have read enough to have paid for it.
#[derive(Debug, Default)]
pub(crate) struct KeyIndex {
    keys_read: AtomicUsize,
    /// Half of each key's hash above its entry's position, in ascending order.
    words: OnceLock<Vec<u64>>,
}

fn word(key: Datum, entry: usize) -> u64 {
    hash::mix(hash::SEED, hash::datum_word(key)) << 32 | entry as u64
}

impl KeyIndex {
    /// The first entry of `map` that has `key`. `key_of` gives the key of each of the column's `entries`.
    #[inline]
    pub fn find<'a>(
        &self,
        entries: usize,
        key_of: impl Fn(usize) -> Datum<'a>,
        mut map: Range<usize>,
        key: Datum,
    ) -> Option<usize> {
        let matches = |entry: &usize| key_of(*entry).compare(key).is_eq();
        let is_unpaid =
            || self.words.get().is_none() && self.keys_read.fetch_add(map.len(), Relaxed) < BUILD_COST * entries;
        if map.len() <= SMALL_MAP || is_unpaid() {
            return map.find(matches);
        }
        let words = self.words.get_or_init(|| {
            let mut words: Vec<_> = (0..entries).map(|entry| word(key_of(entry), entry)).collect();
            words.sort_unstable();
            words
        });
        // A builder may have been given entries since.
        if map.end > words.len() {
            return map.find(matches);
        }
        let first = word(key, map.start);
        let candidates = words[words.partition_point(|word| *word < first)..].iter();
        candidates.take_while(|word| **word - first < map.len() as u64).map(|word| *word as u32 as usize).find(matches)
    }
}
