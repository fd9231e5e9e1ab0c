//! Functions of a row's place in its partition.

use std::ops::Range;

use firesteel_columns::Vector;
use firesteel_plan::Expr;
use firesteel_plan::function::WindowFunction::{self, *};
use firesteel_types::Result;

use super::Compute;
use super::groups::{Groups, Layout};
use super::rows::WindowInput;
use super::slices::Surroundings;

pub(super) struct Ranking<'a> {
    function: WindowFunction,
    buckets: usize,
    partitions: &'a Groups,
    peers: &'a Groups,
    surroundings: &'a Surroundings<'a>,
}

impl<'a> Ranking<'a> {
    pub fn new(
        function: WindowFunction,
        arguments: &[Expr],
        rows: &WindowInput,
        layout: &'a Layout,
        surroundings: &'a Surroundings,
    ) -> Result<Self> {
        let buckets = match (function, arguments) {
            (NTile, [buckets]) => rows.constant(buckets)?.max(1) as usize,
            _ => 1,
        };
        let peers = if matches!(function, RowNumber | NTile) { &layout.partitions } else { layout.peers(rows)? };
        Ok(Self { function, buckets, partitions: &layout.partitions, peers, surroundings })
    }

    /// `value` of each row, its partition and its peers.
    fn each<T>(&self, stretch: Range<usize>, mut value: impl FnMut(usize, Range<usize>, Range<usize>) -> T) -> Vec<T> {
        let groups = self.partitions.of_each(stretch.clone()).zip(self.peers.of_each(stretch.clone()));
        // In a slice, rows are numbered as in its whole partition.
        let Surroundings { rows_before: before, rows_after: after, .. } = *self.surroundings;
        let placed = |(row, (all, peers)): (usize, (Range<usize>, Range<usize>))| {
            value(before + row, all.start..before + all.end + after, before + peers.start..before + peers.end)
        };
        stretch.zip(groups).map(placed).collect()
    }

    fn dense_ranks(&self, stretch: Range<usize>) -> Vec<i32> {
        let first = self.partitions.of_each(stretch.clone()).next().map_or(0, |partition| partition.start);
        let at_hand = stretch
            .start
            .checked_sub(1)
            .filter(|row| *row >= first)
            .map_or(0, |row| self.peers.number_of(row) + 1 - self.peers.number_of(first));
        let mut rank = (self.surroundings.peer_groups_before + at_hand) as i32;
        self.each(stretch, |row, partition, peers| {
            rank = if row == partition.start { 1 } else { rank + i32::from(row == peers.start) };
            rank
        })
    }
}

/// The bucket of the row at `place` among `rows`, from one. The first buckets take the rows that are left over.
fn bucket(place: u32, rows: u32, buckets: u32) -> u32 {
    let size = rows / buckets;
    let larger = rows % buckets;
    let in_larger = larger * (size + 1);
    1 + if place < in_larger { place / (size + 1) } else { larger + (place - in_larger) / size }
}

impl Compute for Ranking<'_> {
    fn compute(&self, stretch: Range<usize>) -> Result<Vector> {
        let values: firesteel_columns::Values = match self.function {
            Rank => self.each(stretch, |_, all, peers| (peers.start - all.start + 1) as i32).into(),
            DenseRank => self.dense_ranks(stretch).into(),
            PercentRank => self
                .each(stretch, |_, all, peers| (peers.start - all.start) as f64 / (all.len() - 1).max(1) as f64)
                .into(),
            CumeDist => self.each(stretch, |_, all, peers| (peers.end - all.start) as f64 / all.len() as f64).into(),
            NTile => {
                let buckets = self.buckets as u32;
                self.each(stretch, |row, all, _| bucket((row - all.start) as u32, all.len() as u32, buckets) as i32)
                    .into()
            }
            _ => self.each(stretch, |row, all, _| (row - all.start + 1) as i32).into(),
        };
        Ok(Vector::new(values, None))
    }
}
