//! Which of a table's rows have matched. Any number of threads set and read them at once.

use std::ops::Range;
use std::sync::atomic::{AtomicU8, AtomicU32, Ordering::Relaxed};

use firesteel_columns::Vector;
use firesteel_columns::pieces::tabulated;
use firesteel_resources::Workers;
use firesteel_types::Result;

#[derive(Debug)]
pub(super) struct Marks {
    matched: Vec<AtomicU8>,
    /// For each row that has matched, a number of the rows after it that have too. It is empty if no probe skips them.
    ///
    /// A mark is never taken back, so whichever of two threads' numbers is stored last is still true.
    followers: Vec<AtomicU32>,
}

impl Marks {
    pub fn new(rows: usize, are_skipped: bool, workers: &Workers) -> Result<Self> {
        Ok(Self {
            matched: tabulated(rows, workers, |rows| rows.map(|_| AtomicU8::new(0)))?,
            followers: tabulated(if are_skipped { rows } else { 0 }, workers, |rows| rows.map(|_| AtomicU32::new(0)))?,
        })
    }

    pub fn are_skipped(&self) -> bool {
        !self.followers.is_empty()
    }

    /// Where generated code stores a one for each row that matches.
    pub fn address(&self) -> u64 {
        self.matched.as_ptr() as u64
    }

    pub fn set(&self, rows: &[u32]) {
        rows.iter().for_each(|&row| self.matched[row as usize].store(1, Relaxed));
    }

    pub fn booleans(&self, rows: Range<usize>) -> Vector {
        Vector::new(self.matched[rows].iter().map(|mark| mark.load(Relaxed) as i8).collect::<Vec<_>>(), None)
    }

    /// The first of `rows` that a probe need still try, or else their end. It shortens the way for the next to come.
    #[inline]
    pub fn first_open(&self, rows: Range<u32>) -> u32 {
        let after = |row: u32| {
            let followers = self.followers.get(row as usize)?;
            (self.matched.get(row as usize)?.load(Relaxed) != 0).then(|| row + 1 + followers.load(Relaxed))
        };
        let mut open = rows.start;
        while open < rows.end
            && let Some(next) = after(open)
        {
            open = next;
        }
        let mut row = rows.start;
        while let Some(next) = after(row).filter(|next| *next < open) {
            if let Some(followers) = self.followers.get(row as usize) {
                followers.store(open - row - 1, Relaxed);
            }
            row = next;
        }
        open.min(rows.end)
    }

    pub fn memory(&self) -> usize {
        size_of_val(&self.matched[..]) + size_of_val(&self.followers[..])
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn only_marked_rows_are_skipped(steps in prop::collection::vec((0u32..40, 0u32..40, 0u32..=40), 0..120)) {
            let marks = Marks::new(40, true, &Workers::new(1)).unwrap();
            let mut marked = [false; 40];
            for (row, start, end) in steps {
                marks.set(&[row]);
                marked[row as usize] = true;
                prop_assert_eq!(marks.first_open(start..end), (start..end).find(|it| !marked[*it as usize]).unwrap_or(end));
            }
        }
    }
}
