//! Parquet's mixture of run-length and bit-packed integers, with random access.

use std::ops::Range;

use arrow::buffer::Buffer;

use super::{Validity, varint, vectorized, word_at};

#[derive(Clone, Copy, Debug)]
pub(super) enum Run {
    Repeated(u32),
    /// The byte at which the packed values begin.
    Packed(u32),
}

/// Calls `visit` with each run and its length, until there have been `count` values of `width` bits.
#[inline(always)]
pub(super) fn for_each_run(bytes: &[u8], width: usize, count: usize, mut visit: impl FnMut(Run, usize)) -> Option<()> {
    u32::try_from(bytes.len()).ok()?;
    let (mut at, mut left) = (0, count);
    while left > 0 {
        let header = varint(bytes, &mut at)?;
        let (run, length, size) = if header & 1 == 1 {
            let length = (header / 2).saturating_mul(8).min(left);
            (Run::Packed(at as u32), length, (length * width).div_ceil(8))
        } else {
            let size = width.div_ceil(8);
            (Run::Repeated((word_at(bytes, at) & ((1 << (8 * size)) - 1)) as u32), (header / 2).min(left), size)
        };
        at += size;
        if at > bytes.len() {
            return None;
        }
        visit(run, length);
        left -= length;
    }
    Some(())
}

/// A sequence of small integers. Asking for one past its end gives nothing.
#[derive(Debug)]
pub struct Hybrid {
    bytes: Buffer,
    width: usize,
    /// Each run, with the positions that it covers.
    runs: Vec<(Range<u32>, Run)>,
}

impl Hybrid {
    /// Finds the runs of `count` values of `width` bits.
    pub fn parse(bytes: Buffer, width: u8, count: usize) -> Option<Self> {
        let width = Some(usize::from(width)).filter(|width| *width <= 32 && i32::try_from(count).is_ok())?;
        let (mut runs, mut end) = (Vec::with_capacity(64), 0);
        for_each_run(&bytes, width, count, |run, length| {
            runs.push((end..end + length as u32, run));
            end += length as u32;
        })?;
        Some(Self { bytes, width, runs })
    }

    #[inline(always)]
    fn packed(&self, start: u32, index: usize) -> i32 {
        let bit = index * self.width;
        (word_at(&self.bytes, start as usize + bit / 8) >> (bit % 8) & ((1 << self.width) - 1)) as i32
    }

    fn runs_from(&self, position: usize) -> &[(Range<u32>, Run)] {
        &self.runs[self.runs.partition_point(|(covered, _)| covered.end as usize <= position)..]
    }

    /// The values at a stretch of positions.
    pub fn unpack(&self, positions: Range<usize>) -> Vec<i32> {
        let mut out = Vec::with_capacity(positions.len() + 16);
        let runs = self.runs_from(positions.start).iter();
        for (covered, run) in runs.take_while(|(covered, _)| (covered.start as usize) < positions.end) {
            let first = covered.start as usize;
            let within = positions.start.saturating_sub(first)..positions.end.min(covered.end as usize) - first;
            match *run {
                Run::Repeated(value) => out.resize(out.len() + within.len(), value as i32),
                Run::Packed(start) => self.unpack_run(start, within, &mut out),
            }
        }
        out
    }

    #[inline]
    fn unpack_run(&self, start: u32, mut within: Range<usize>, out: &mut Vec<i32>) {
        #[cfg(target_arch = "x86_64")]
        if super::avx2::available() {
            let aligned = within.start.next_multiple_of(8).min(within.end);
            out.extend((within.start..aligned).map(|index| self.packed(start, index)));
            let bytes = self.bytes.get(start as usize + aligned / 8 * self.width..).unwrap_or_default();
            // SAFETY: the processor has the features.
            within.start = aligned + unsafe { super::avx2::unpack(bytes, self.width, within.end - aligned, out) };
        }
        out.extend(within.map(|index| self.packed(start, index)));
    }

    /// The codes of the rows at ascending `offsets` from `first`, with `limit` for a NULL. `None` unless every code is
    /// below `limit`.
    pub fn pick(&self, first: usize, offsets: &[u32], validity: Option<&Validity>, limit: i32) -> Option<Vec<i32>> {
        vectorized(
            #[inline(always)]
            || {
                let mut runs = self.runs_from(validity.map_or(first, |validity| validity.rank(first)));
                let mut out = vec![limit; offsets.len()];
                for (slot, offset) in out.iter_mut().zip(offsets) {
                    let row = first + *offset as usize;
                    let position = match validity {
                        Some(validity) if !validity.is_set(row) => continue,
                        Some(validity) => validity.rank(row),
                        None => row,
                    };
                    while position >= runs.first()?.0.end as usize {
                        runs = &runs[1..];
                    }
                    *slot = match &runs[0] {
                        (_, Run::Repeated(value)) => *value as i32,
                        (covered, Run::Packed(start)) => {
                            self.packed(*start, position.checked_sub(covered.start as usize)?)
                        }
                    };
                    if *slot as u32 >= limit as u32 {
                        return None;
                    }
                }
                Some(out)
            },
        )
    }
}
