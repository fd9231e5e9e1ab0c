//! A stable merge sort that asks its caller for each comparison, since a lambda makes them.

use std::ops::Range;

use firesteel_types::{Datum, Result, bail};

/// What is left of two neighbouring runs, and where the next of them goes.
struct Merge {
    runs: [Range<usize>; 2],
    next: usize,
}

/// Orders the positions of one array. The merges of one round are independent, and each has a question of its own.
#[derive(Default)]
pub struct ComparatorSort {
    order: Vec<u32>,
    merged: Vec<u32>,
    /// The length of the runs that the next round merges.
    width: usize,
    merges: Vec<Merge>,
}

impl ComparatorSort {
    pub fn new(length: usize) -> Self {
        let mut sort = Self { order: Vec::new(), merged: (0..length as u32).collect(), width: 1, merges: Vec::new() };
        sort.start_round();
        sort
    }

    fn start_round(&mut self) {
        self.order.clone_from(&self.merged);
        let length = self.order.len();
        let width = self.width;
        let merge = |start: usize| Merge {
            runs: [start..start + width, start + width..length.min(start + 2 * width)],
            next: start,
        };
        self.merges.extend((0..length.saturating_sub(width)).step_by(2 * width).map(merge));
        self.width *= 2;
    }

    /// How many questions are open. With none, the sort is done.
    pub fn questions(&self) -> usize {
        self.merges.len()
    }

    /// The positions to compare. The later comes first, as in Java, so that only a negative answer moves it.
    pub fn question(&self, number: usize) -> [u32; 2] {
        let [earlier, later] = &self.merges[number].runs;
        [self.order[later.start], self.order[earlier.start]]
    }

    /// Questions with higher numbers may be renumbered, so answer several from the last to the first.
    pub fn answer(&mut self, number: usize, order: Datum) -> Result<()> {
        if order.is_null() {
            bail!("COMPARATOR_RETURNS_NULL", "The comparator of `array_sort` gave NULL.");
        }
        let Merge { runs, next } = &mut self.merges[number];
        let run = &mut runs[usize::from(order.i64() < 0)];
        self.merged[*next] = self.order[run.start];
        run.start += 1;
        *next += 1;
        if run.start == run.end {
            let Merge { runs: [earlier, later], next } = self.merges.swap_remove(number);
            earlier.chain(later).zip(next..).for_each(|(from, to)| self.merged[to] = self.order[from]);
            if self.merges.is_empty() {
                self.start_round();
            }
        }
        Ok(())
    }

    /// The positions in order, once the sort is done.
    pub fn order(&self) -> &[u32] {
        &self.order
    }
}
