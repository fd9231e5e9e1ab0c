//! Finds, within one run of a join table, the rows whose intervals overlap a probe's.
//!
//! Each run is sorted by its rows' low ends, so a binary search finds where the candidates stop. The greatest high end
//! so far tells where they start, and a tree of maxima passes over the rows between them that end too early.
//!
//! Ends are compared as codes that keep their order but may tie, so a probe must still test its condition.

use std::ops::Range;

use firesteel_columns::{Batch, Dictionary, Vector, Width};
use firesteel_resources::Workers;
use firesteel_resources::interrupt::blocks;
use firesteel_types::byte_form::ordered_bits;
use firesteel_types::{Datum, Result, normalize_float};

use crate::sort::{self, SortKey};

/// A node of the tree covers 2³ of the level below, which is one cache line.
const FAN_OUT_BITS: usize = 3;
const FAN_OUT: usize = 1 << FAN_OUT_BITS;

/// An interval for each row. An end that is NULL is unbounded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Interval<T> {
    pub low: T,
    pub high: T,
    /// False for a row that can match nothing.
    pub exists: T,
}

impl<T> Interval<T> {
    pub fn parts(&self) -> [&T; 3] {
        [&self.low, &self.high, &self.exists]
    }

    pub fn try_map<U>(&self, mut map: impl FnMut(&T) -> Result<U>) -> Result<Interval<U>> {
        Ok(Interval { low: map(&self.low)?, high: map(&self.high)?, exists: map(&self.exists)? })
    }
}

/// Gives the values of one type 64-bit codes, so that `a <= b` implies `code(a) <= code(b)`.
#[derive(Debug)]
struct Scale {
    /// The low bits that an integer gives up, so that the indexed ones fit.
    dropped_bits: u32,
    /// The indexed strings, among which a string is ranked.
    strings: Option<Dictionary>,
}

impl Scale {
    fn of(indexed: &Vector) -> Self {
        let range = if indexed.width() == Width::I128 { indexed.range() } else { None };
        let magnitude = range.map_or(0, |(low, high)| !low.min(-1) | high.max(0));
        Self {
            dropped_bits: (i128::BITS - magnitude.leading_zeros()).saturating_sub(i64::BITS - 1),
            strings: indexed.strings().map(|strings| Dictionary::new(strings.iter().collect())),
        }
    }

    /// `None` for NULL.
    #[inline]
    fn code(&self, value: Datum) -> Option<i64> {
        match value {
            Datum::Int(_) | Datum::Wide(_) => {
                Some((value.i128() >> self.dropped_bits).clamp(i64::MIN.into(), i64::MAX.into()) as i64)
            }
            Datum::Float(value) => Some(ordered_bits(normalize_float(value).to_bits() as i64)),
            // The odd codes are the indexed strings, and the even ones are the gaps between them.
            Datum::Bytes(bytes) => Some(match self.strings.as_ref()?.search(bytes) {
                Ok(rank) => 2 * rank as i64 + 1,
                Err(rank) => 2 * rank as i64,
            }),
            _ => None,
        }
    }

    /// A row that can match nothing gets the opposite of `unbounded`.
    fn codes(&self, ends: &Vector, exists: &[i8], unbounded: i64) -> Result<Vec<i64>> {
        let code = |row| if exists[row] == 0 { !unbounded } else { self.code(ends.get(row)).unwrap_or(unbounded) };
        let mut codes = Vec::with_capacity(ends.len());
        for block in blocks(ends.len()) {
            codes.extend(block?.map(code));
        }
        Ok(codes)
    }
}

/// The candidates for one probe.
#[derive(Clone, Copy, Debug)]
pub struct Overlaps {
    /// The first, or `end` if there is none.
    pub start: u32,
    pub end: u32,
    /// What [`crate::JoinTable::next_candidate`] needs to find those after the first.
    pub floor: i64,
}

#[derive(Debug)]
pub struct RangeIndex {
    low_scale: Scale,
    high_scale: Scale,
    lows: Vec<i64>,
    /// For each row, the greatest high end from the start of its run through it.
    reach: Vec<i64>,
    /// The high ends, and then levels of maxima of the level before. It is empty if they ascend in each run.
    tree: Vec<Vec<i64>>,
}

impl RangeIndex {
    /// The most that the index takes for a row: three codes, and its share of the tree's upper levels.
    pub const ROW_BYTES: usize = 3 * size_of::<i64>() + 2;

    /// Indexes the rows in `order`, whose runs end at `run_ends`. Gives them with each run reordered.
    pub(crate) fn new(
        intervals: &Interval<Vector>,
        order: &[u32],
        run_ends: &[u32],
        workers: &Workers,
    ) -> Result<(Self, Vec<u32>)> {
        let low_scale = Scale::of(&intervals.low);
        let high_scale = Scale::of(&intervals.high);
        let exists = intervals.exists.i8s();
        let lows = low_scale.codes(&intervals.low, &exists, i64::MIN)?;
        let highs = high_scale.codes(&intervals.high, &exists, i64::MAX)?;
        let order = sorted_within_runs(order, run_ends, [&lows, &highs], workers)?;
        let lows = gathered(&lows, &order)?;
        let highs = gathered(&highs, &order)?;

        let mut reach = highs.clone();
        let mut start = 0;
        for &end in run_ends {
            for row in start + 1..end as usize {
                reach[row] = reach[row].max(reach[row - 1]);
            }
            start = end as usize;
        }
        let tree = if reach == highs { Vec::new() } else { tree_of_maxima(highs) };
        Ok((Self { low_scale, high_scale, lows, reach, tree }, order))
    }

    /// Whether rows between two candidates may not be candidates, so that [`Self::next`] is worth calling.
    pub(crate) fn has_gaps(&self) -> bool {
        !self.tree.is_empty()
    }

    /// The rows of `run` that may overlap the interval from `low` to `high`. They never lie outside it or the table.
    #[inline]
    pub fn search(&self, run: Range<u32>, low: Datum, high: Datum) -> Overlaps {
        let ceiling = self.low_scale.code(high).unwrap_or(i64::MAX);
        let floor = self.high_scale.code(low).unwrap_or(i64::MIN);
        let first = run.start as usize;
        let lows = self.lows.get(first..run.end as usize).unwrap_or_default();
        let begun = lows.partition_point(|low| *low <= ceiling);
        let reach = self.reach.get(first..first + begun).unwrap_or_default();
        // Candidates are usually few, so the search for the first goes backwards from the last.
        let reaching = sort::gallop(0..reach.len(), |back| reach[reach.len() - 1 - back] >= floor);
        let end = run.start + begun as u32;
        Overlaps { start: end - reaching as u32, end, floor }
    }

    /// The first of `rows` whose high end reaches `floor`, or else their end.
    #[inline]
    pub(crate) fn next(&self, rows: Range<u32>, floor: i64) -> u32 {
        let mut level = 0;
        let mut node = rows.start as usize;
        while node << (level * FAN_OUT_BITS) < rows.end as usize {
            if self.tree.get(level).and_then(|maxima| maxima.get(node)).is_some_and(|high| *high < floor) {
                node += 1;
                while node.is_multiple_of(FAN_OUT) && level + 1 < self.tree.len() {
                    node /= FAN_OUT;
                    level += 1;
                }
            } else if level == 0 {
                return node as u32;
            } else {
                node *= FAN_OUT;
                level -= 1;
            }
        }
        rows.end
    }

    pub(crate) fn memory(&self) -> usize {
        let codes = self.lows.len() + self.reach.len() + self.tree.iter().map(Vec::len).sum::<usize>();
        let strings = [&self.low_scale, &self.high_scale].into_iter().filter_map(|scale| scale.strings.as_ref());
        codes * size_of::<i64>() + strings.map(|strings| strings.entries().memory()).sum::<usize>()
    }
}

fn gathered<T: Copy>(values: &[T], rows: &[u32]) -> Result<Vec<T>> {
    let mut gathered = Vec::with_capacity(rows.len());
    for block in blocks(rows.len()) {
        gathered.extend(rows[block?].iter().map(|&row| values[row as usize]));
    }
    Ok(gathered)
}

/// Rows whose low ends tie go by their high ends, so that intervals with no low end leave no gaps.
fn sorted_within_runs(
    order: &[u32],
    run_ends: &[u32],
    [lows, highs]: [&[i64]; 2],
    workers: &Workers,
) -> Result<Vec<u32>> {
    let mut runs = Vec::with_capacity(order.len());
    for &end in run_ends {
        runs.resize(end as usize, i64::from(end));
    }
    let columns = [runs, gathered(lows, order)?, gathered(highs, order)?].map(|codes| Vector::new(codes, None));
    let batch = Batch::new(columns.into(), order.len());
    let keys = [0, 1, 2].map(|column| SortKey { column, ascending: true, nulls_first: true });
    gathered(order, &sort::sorted_rows(&batch, &keys, workers)?)
}

fn tree_of_maxima(leaves: Vec<i64>) -> Vec<Vec<i64>> {
    let parents = |level: &Vec<i64>| {
        let maxima = level.chunks(FAN_OUT).filter_map(|children| children.iter().copied().max());
        (level.len() > FAN_OUT).then(|| maxima.collect())
    };
    std::iter::successors(Some(leaves), parents).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn column(ends: impl Iterator<Item = Option<i64>> + Clone) -> Vector {
        let nulls: Vec<_> = ends.clone().map(|end| u8::from(end.is_none())).collect();
        Vector::new(ends.map(|end| end.unwrap_or(0)).collect::<Vec<_>>(), Some(nulls.into()))
    }

    #[test]
    fn wide_decimals_keep_distinct_codes() {
        let scale = Scale::of(&Vector::new(vec![-3_i128 << 90, 5 << 90], None));
        let values = [i128::MIN, -3 << 90, 0, 1 << 90, 5 << 90, i128::MAX];
        assert!(values.map(|value| scale.code(Datum::Wide(value))).is_sorted_by(|a, b| a < b));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn the_candidates_are_exactly_the_overlapping_rows(
            rows in prop::collection::vec(
                (prop::option::weighted(0.98, 0i64..200), prop::option::weighted(0.98, -2i64..9), prop::bool::weighted(0.9)),
                0..300,
            ),
            cut in 0u32..300,
            length in -1i64..6,
        ) {
            let rows: Vec<_> =
                rows.into_iter().map(|(low, size, exists)| (low, size.map(|size| low.unwrap_or(0) + size), exists)).collect();
            let intervals = Interval {
                low: column(rows.iter().map(|row| row.0)),
                high: column(rows.iter().map(|row| row.1)),
                exists: Vector::new(rows.iter().map(|row| i8::from(row.2)).collect::<Vec<_>>(), None),
            };
            let count = rows.len() as u32;
            let cut = cut.min(count);
            let unsorted: Vec<_> = (0..count).collect();
            let (index, order) = RangeIndex::new(&intervals, &unsorted, &[cut, count], &Workers::new(1)).unwrap();
            for (run, from) in [0..cut, cut..count].into_iter().flat_map(|run| (-2..210).map(move |from| (run.clone(), from))) {
                let Overlaps { mut start, end, floor } = index.search(run.clone(), Datum::Int(from), Datum::Int(from + length));
                let mut found = Vec::new();
                while start < end {
                    found.push(order[start as usize]);
                    start = index.next(start + 1..end, floor);
                }
                found.sort_unstable();
                let overlaps = |row: &u32| {
                    let (low, high, exists) = rows[*row as usize];
                    exists && low.is_none_or(|low| low <= from + length) && high.is_none_or(|high| high >= from)
                };
                prop_assert_eq!(found, run.filter(overlaps).collect::<Vec<_>>());
            }
        }
    }
}
