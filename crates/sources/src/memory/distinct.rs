//! Numbers the distinct strings of a column.

use firesteel_columns::{Strings, Vector};

pub(super) struct Distinct {
    /// The first row that has each string.
    pub firsts: Vec<u32>,
    /// For each row, its string's position in `firsts`. Zero for a NULL.
    pub codes: Vec<i32>,
}

/// A string's position in `firsts`, and enough of its hash that another string is seldom compared with it.
#[derive(Clone, Copy)]
struct Slot {
    code: u32,
    tag: u32,
}

const EMPTY: Slot = Slot { code: u32::MAX, tag: 0 };

impl Distinct {
    /// `strings` are those of `column`, and `hashes` those of its rows. About `expected` are distinct.
    ///
    /// Unlike a map of slices, it hashes nothing again, and finds two views of the same bytes equal without reading them.
    pub fn of(column: &Vector, strings: &Strings, hashes: &[u64], expected: usize) -> Self {
        let mut size = (3 * expected).next_power_of_two().max(16);
        loop {
            match Self::within(column, strings, hashes, size) {
                Some(distinct) => return distinct,
                None => size *= 4,
            }
        }
    }

    /// `None` if a table of `size` slots, which is a power of two, would be more than half full.
    fn within(column: &Vector, strings: &Strings, hashes: &[u64], size: usize) -> Option<Self> {
        let mut slots = vec![EMPTY; size];
        let mut firsts = Vec::new();
        let mut codes = vec![0; hashes.len()];
        for (row, hash) in hashes.iter().enumerate().filter(|(row, _)| !column.is_null(*row)) {
            let tag = (hash >> 32) as u32;
            let mut place = *hash as usize & (size - 1);
            codes[row] = loop {
                let slot = &mut slots[place];
                if slot.code == EMPTY.code {
                    if 2 * firsts.len() >= size {
                        return None;
                    }
                    *slot = Slot { code: firsts.len() as u32, tag };
                    firsts.push(row as u32);
                    break slot.code as i32;
                }
                if slot.tag == tag && strings.equals(row, strings, firsts[slot.code as usize] as usize) {
                    break slot.code as i32;
                }
                place = (place + 1) & (size - 1);
            };
        }
        Some(Self { firsts, codes })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_a_low_estimate_nor_equal_hashes_merge_strings() {
        let strings: Strings = (0..300).map(|row| format!("a string that is not inline {}", row % 100)).collect();
        let column = Vector::new(strings.clone(), Some((0..300).map(|row| u8::from(row == 299)).collect()));
        let Distinct { firsts, codes } = Distinct::of(&column, &strings, &[7; 300], 1);
        assert_eq!(firsts, (0..100).collect::<Vec<_>>());
        assert_eq!(codes, (0..299).map(|row| row % 100).chain([0]).collect::<Vec<_>>());
    }
}
