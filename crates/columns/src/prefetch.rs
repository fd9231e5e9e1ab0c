//! Asks for scattered memory before it is read.
//!
//! A loop that branches on each value waits for its cache misses one by one. A loop that only asks overlaps a dozen.

use crate::{Strings, Vector};

/// Past its first two cache lines, the processor follows a string by itself.
const STRING_BYTES: usize = 64;
/// This many rows show whether a column's strings lie in order.
const SAMPLED_ROWS: usize = 16;

/// The bytes that are fetched together.
pub const CACHE_LINE: usize = 64;

/// It is only a hint, so the address need not be valid.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the instruction is part of every x86-64, reads nothing that the program sees, and cannot fault.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

impl Strings {
    /// Asks for the bytes of the long strings at `rows`.
    #[inline]
    pub fn prefetch(&self, rows: impl IntoIterator<Item = usize>) {
        for view in rows.into_iter().filter_map(|row| self.views().get(row)).filter(|view| !view.is_inline()) {
            let start = view.tail as *const u8;
            prefetch(start);
            prefetch(start.wrapping_add((view.len() - 1).min(STRING_BYTES)));
        }
    }

    /// Whether the bytes of the strings at `rows` seem to be out of order in memory, as after a sort or a join.
    pub fn are_scattered(&self, rows: &[u32]) -> bool {
        let views = rows.iter().take(SAMPLED_ROWS).filter_map(|row| self.views().get(*row as usize));
        !views.filter(|view| !view.is_inline()).map(|view| view.tail).is_sorted()
    }
}

impl Vector {
    /// Asks for the payloads at `rows`: of strings, their views. It does nothing for a nested column.
    #[inline]
    pub fn prefetch(&self, rows: impl IntoIterator<Item = usize>) {
        if !self.width().is_nested() {
            let start = self.payload_bytes().as_ptr();
            let bytes = self.width().bytes();
            rows.into_iter().for_each(|row| prefetch(start.wrapping_add(row * bytes)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reordered_strings_are_scattered() {
        let strings: Strings = (0..3).map(|row| format!("past twelve bytes {row}")).collect();
        assert!(!strings.are_scattered(&[0, 2]));
        assert!(strings.are_scattered(&[2, 0, 1]));
    }
}
