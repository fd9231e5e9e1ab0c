//! Percentiles of frames.

use std::ops::Range;

use firesteel_columns::fold::OrderStatistic;
use firesteel_columns::{Vector, VectorBuilder};
use firesteel_resources::interrupt;
use firesteel_runtime::Ranks;
use firesteel_types::{DataType, Result};

use super::collections::UNCHECKED_FRAME;
use super::sliding::FrameFold;

/// Sorting a row and keeping it in a tree costs about as much as selecting among it in this many frames.
const FRAMES_PER_SORTED_ROW: usize = 32;
/// The frames between two looks at the interrupt, when each takes logarithmic time.
const UNCHECKED_FRAMES: usize = 1 << 14;

pub(super) struct FrameStatistics<'a> {
    pub statistic: &'a dyn OrderStatistic,
    /// Doubles.
    pub values: &'a Vector,
    pub data_type: &'a DataType,
}

impl FrameStatistics<'_> {
    /// Those of `rows` that are not NULL.
    fn present(&self, rows: Range<u32>) -> impl Iterator<Item = u32> {
        rows.filter(|row| !self.values.is_null(*row as usize))
    }

    fn value(&self, row: u32) -> f64 {
        self.values.get(row as usize).f64()
    }

    /// Selects among a copy of each frame.
    fn select(&self, frames: &[Range<u32>], results: &mut VectorBuilder) -> Result<()> {
        let mut keys = Vec::new();
        for frame in frames {
            if frame.len() > UNCHECKED_FRAME {
                interrupt::check()?;
            }
            keys.clear();
            keys.extend(self.present(frame.clone()).map(|row| Ranks::key(self.value(row))));
            let count = keys.len();
            let mut ranks = Ranks::new(&mut keys);
            results.push_value(&self.statistic.of(count, &mut |rank| ranks.at(rank)));
        }
        Ok(())
    }

    /// Sorts the rows of `span` once, and keeps the places in that order of those that the frame holds as it slides.
    fn slide(&self, frames: &[Range<u32>], span: Range<u32>, results: &mut VectorBuilder) -> Result<()> {
        let mut sorted: Vec<_> = self.present(span.clone()).map(|row| (Ranks::key(self.value(row)), row)).collect();
        sorted.sort_unstable_by_key(|(key, _)| *key);
        let mut places = vec![0; span.len()];
        (0..).zip(&sorted).for_each(|(place, (_, row))| places[(row - span.start) as usize] = place);
        let places_of = |rows| self.present(rows).map(|row| places[(row - span.start) as usize]);
        let mut inside = Places::new(sorted.len());
        let mut held = span.start..span.start;
        for (number, frame) in frames.iter().enumerate() {
            if number % UNCHECKED_FRAMES == 0 {
                interrupt::check()?;
            }
            places_of(held.end..frame.end).for_each(|place| inside.change(place, 1));
            places_of(held.start..frame.start).for_each(|place| inside.change(place, -1));
            results.push_value(&self.statistic.of(inside.count, &mut |rank| self.value(sorted[inside.nth(rank)].1)));
            held = frame.clone();
        }
        Ok(())
    }
}

impl FrameFold for FrameStatistics<'_> {
    fn fold(&self, frames: &[Range<u32>]) -> Result<Vector> {
        let mut results = VectorBuilder::of_type(self.data_type, frames.len());
        // Frames that overlap are taken together, so that the tree is no larger than a partition.
        for frames in frames.chunk_by(|earlier, later| later.start < earlier.end) {
            let span = frames[0].start..frames[frames.len() - 1].end;
            if frames.iter().map(|frame| frame.len()).sum::<usize>() > FRAMES_PER_SORTED_ROW * span.len() {
                self.slide(frames, span, &mut results)?;
            } else {
                self.select(frames, &mut results)?;
            }
        }
        Ok(results.finish())
    }
}

/// A set of small numbers, as a Fenwick tree: node `n` counts those in the `n & -n` places before `n`.
struct Places {
    nodes: Vec<u32>,
    count: usize,
}

impl Places {
    fn new(places: usize) -> Self {
        Self { nodes: vec![0; places.next_power_of_two()], count: 0 }
    }

    /// Adds a place `by` one, or removes it by minus one.
    fn change(&mut self, place: u32, by: i32) {
        self.count = self.count.wrapping_add_signed(by as isize);
        let mut node = place as usize + 1;
        while let Some(count) = self.nodes.get_mut(node) {
            *count = count.wrapping_add_signed(by);
            node += node & node.wrapping_neg();
        }
    }

    /// The place in the set that has `rank` before it.
    fn nth(&self, mut rank: usize) -> usize {
        let mut place = 0;
        for level in (0..self.nodes.len().ilog2()).rev() {
            let before = self.nodes[place + (1 << level)] as usize;
            let is_past = usize::from(before <= rank);
            place += is_past << level;
            rank -= is_past * before;
        }
        place
    }
}
