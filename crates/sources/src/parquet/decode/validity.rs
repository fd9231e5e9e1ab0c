//! Which rows of a page have a value, and where among the values each one is.

use std::ops::Range;

use super::hybrid::{Run, for_each_run};
use super::nesting::{level_width, unpack_bytes};
use super::{vectorized, word_at};

/// A bit for each row, set unless it is NULL.
#[derive(Debug)]
pub struct Validity {
    bits: Vec<u8>,
    /// The set bits before each 64.
    ranks: Vec<u32>,
    rows: usize,
}

/// Appends up to [`BitWriter::MOST`] bits at a time, without branching on where bytes end.
struct BitWriter {
    bytes: Vec<u8>,
    written: usize,
    /// The bits of the last, unfinished byte.
    pending: u64,
}

impl BitWriter {
    const MOST: usize = 56;

    #[inline(always)]
    fn push(&mut self, bits: u64, count: usize) {
        let (at, used) = (self.written / 8, self.written % 8);
        let word = self.pending | (bits & ((1 << count) - 1)) << used;
        self.bytes[at..at + 8].copy_from_slice(&word.to_le_bytes());
        self.pending = word >> ((used + count) & !7);
        self.written += count;
    }
}

impl Validity {
    /// Reads the definition levels of `rows` rows, of which those that have a value are at level `valid`.
    pub fn parse(levels: &[u8], valid: u8, rows: usize) -> Option<Self> {
        i32::try_from(rows).ok()?;
        if valid > 1 {
            return Some(Self::of_levels(&unpack_bytes(levels, level_width(valid), rows)?, valid));
        }
        vectorized(
            #[inline(always)]
            || {
                let mut writer = BitWriter { bytes: vec![0; (rows / 64 + 2) * 8], written: 0, pending: 0 };
                for_each_run(levels, 1, rows, |run, length| {
                    let mut done = 0;
                    while done < length {
                        let bits = match run {
                            Run::Repeated(level) => u64::from(level & 1).wrapping_neg(),
                            Run::Packed(start) => word_at(levels, start as usize + done / 8),
                        };
                        writer.push(bits, (length - done).min(BitWriter::MOST));
                        done += BitWriter::MOST;
                    }
                })?;
                Some(Self::of_bits(writer.bytes, rows))
            },
        )
    }

    fn of_levels(levels: &[u8], valid: u8) -> Self {
        /// Multiplying by it gathers the low bit of each byte of a word in the highest byte.
        const GATHER: u64 = 0x0102_0408_1020_4080;
        vectorized(
            #[inline(always)]
            || {
                let mut flags = vec![0; (levels.len() / 64 + 1) * 64];
                for (flag, level) in flags.iter_mut().zip(levels) {
                    *flag = u8::from(*level >= valid);
                }
                let mut bits = vec![0; flags.len() / 8];
                for (byte, flags) in bits.iter_mut().zip(flags.as_chunks().0) {
                    *byte = (u64::from_le_bytes(*flags).wrapping_mul(GATHER) >> 56) as u8;
                }
                Self::of_bits(bits, levels.len())
            },
        )
    }

    /// `bits` are whole words, and reach past the last row.
    #[inline(always)]
    fn of_bits(bits: Vec<u8>, rows: usize) -> Self {
        let mut ranks = vec![0; bits.len() / 8];
        let mut total = 0;
        for (rank, word) in ranks.iter_mut().zip(bits.as_chunks().0) {
            *rank = total;
            total += u64::from_le_bytes(*word).count_ones();
        }
        Self { bits, ranks, rows }
    }

    /// The number of values.
    pub fn count(&self) -> usize {
        self.rank(self.rows)
    }

    /// The number of values before `row`.
    #[inline(always)]
    pub fn rank(&self, row: usize) -> usize {
        let row = row.min(self.rows);
        let earlier = word_at(&self.bits, row / 64 * 8) & ((1 << (row % 64)) - 1);
        (self.ranks[row / 64] + earlier.count_ones()) as usize
    }

    #[inline(always)]
    pub(super) fn is_set(&self, row: usize) -> bool {
        self.bits.get(row / 8).is_some_and(|byte| byte >> (row % 8) & 1 == 1)
    }

    /// Spreads the `codes` of the values of `rows` over those rows, with `null` in the gaps.
    pub fn expand(&self, rows: Range<usize>, codes: &[i32], null: i32) -> Vec<i32> {
        let mut out = Vec::with_capacity(rows.len());
        #[cfg(target_arch = "x86_64")]
        if super::avx2::available() {
            // SAFETY: the processor has the features.
            unsafe { super::avx2::expand(&self.bits, rows.clone(), codes, null, &mut out) };
        }
        let first = rows.start + out.len();
        let mut next = self.rank(first) - self.rank(rows.start);
        out.extend((first..rows.end).map(|row| {
            let (set, code) = (self.is_set(row), codes.get(next).copied().unwrap_or(null));
            next += usize::from(set);
            if set { code } else { null }
        }));
        out
    }
}
