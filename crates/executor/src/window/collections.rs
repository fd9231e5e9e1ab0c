//! The arrays of a frame's values.

use std::collections::hash_map::Entry;
use std::ops::Range;

use firesteel_columns::{Lists, Values, Vector, VectorBuilder};
use firesteel_resources::interrupt;
use firesteel_types::{DataType, Result};
use rustc_hash::FxHashMap;

use super::comparable::Comparable;
use super::sliding::FrameFold;

/// A frame of more rows than this is worth a look at the interrupt.
pub(super) const UNCHECKED_FRAME: usize = 8;

/// Every frame's array is a span of one vector, so no value is copied.
pub(super) struct FrameLists {
    /// Over the values of the rows that are not skipped.
    lists: Lists,
    /// How many of those come before each row, and before the end.
    before: Vec<i32>,
}

impl FrameLists {
    /// A row is skipped where `gate` is NULL.
    pub fn new(gate: &Vector, values: &Vector) -> Option<Self> {
        let mut kept = Vec::new();
        let mut before = vec![0];
        for row in 0..gate.len() {
            if !gate.is_null(row) {
                kept.push(row as u32);
            }
            before.push(i32::try_from(kept.len()).ok()?);
        }
        Some(Self { lists: Lists::of_offsets(values.select(&kept).into(), vec![0].into()), before })
    }
}

impl FrameFold for FrameLists {
    fn fold(&self, frames: &[Range<u32>]) -> Result<Vector> {
        let starts = frames.iter().map(|frame| self.before[frame.start as usize]).collect();
        let ends = frames.iter().map(|frame| self.before[frame.end as usize]).collect();
        Ok(Vector::new(Values::List(self.lists.with_spans(starts, ends)), None))
    }
}

/// Counts the values in the frame as it slides.
pub(super) struct FrameSets<'a> {
    /// A row is skipped where it is NULL.
    pub gate: &'a Vector,
    pub values: &'a Vector,
    pub data_type: &'a DataType,
}

impl FrameFold for FrameSets<'_> {
    fn fold(&self, frames: &[Range<u32>]) -> Result<Vector> {
        let values = |rows: Range<u32>| {
            rows.filter(|row| !self.gate.is_null(*row as usize)).map(|row| Comparable(self.values.get(row as usize)))
        };
        let mut results = VectorBuilder::of_type(self.data_type, frames.len());
        let mut counts = FxHashMap::<_, u32>::default();
        let mut held = 0..0;
        let mut sorted = Vec::new();
        for frame in frames {
            if frame.len() > UNCHECKED_FRAME {
                interrupt::check()?;
            }
            if frame.start >= held.end {
                // A new table, since one that a long frame has grown would be slow to read for each short one.
                counts = FxHashMap::default();
                held = frame.start..frame.start;
            }
            for value in values(held.end..frame.end) {
                *counts.entry(value).or_default() += 1;
            }
            for value in values(held.start..frame.start) {
                match counts.entry(value) {
                    Entry::Occupied(mut count) if *count.get() > 1 => *count.get_mut() -= 1,
                    Entry::Occupied(count) => _ = count.remove(),
                    Entry::Vacant(_) => {}
                }
            }
            sorted.extend(counts.keys().map(|value| value.0));
            sorted.sort_unstable_by(|a, b| a.compare(*b));
            results.push_items(sorted.drain(..));
            results.admit()?;
            held = frame.clone();
        }
        Ok(results.finish())
    }
}
