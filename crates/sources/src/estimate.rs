//! Statistics and samples for the optimizer, from all of a column or from excerpts of it.

use std::ops::Range;

use firesteel_columns::{Batch, Facts, Int, Vector, hash, with_ints};
use firesteel_plan::table::{ColumnStatistics, RowCount, Uniqueness};
use firesteel_types::{DataType, Datum, Value};
use rustc_hash::FxHashMap;

const SAMPLE_ROWS: usize = 1024;
/// A table of up to this many rows is read whole to learn its statistics.
const EXCERPT_ROWS: usize = 1 << 18;
const EXCERPTS: usize = 32;

/// Whether a string column of so many distinct values is best held as codes. A large dictionary is read at random,
/// which misses the cache, so each of its entries must stand for several rows.
pub(crate) fn repays_dictionary(distinct: usize, rows: usize) -> bool {
    distinct <= 1 << 15 || distinct <= (rows / 4).min(1 << 20)
}

/// The least range that holds all of `ranges`.
pub(crate) fn enclosing(ranges: impl IntoIterator<Item = (i128, i128)>) -> Option<(i128, i128)> {
    ranges.into_iter().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

/// The hashes of the values that are not NULL.
fn hashes(part: &Vector) -> Vec<u64> {
    let mut all = hash::hash_rows(std::slice::from_ref(part), part.len());
    if let Some(nulls) = part.nulls() {
        let mut nulls = nulls.iter();
        all.retain(|_| nulls.next() == Some(&0));
    }
    all
}

/// A HyperLogLog sketch: a distinct count to within about 1%.
#[derive(Debug)]
pub(crate) struct Sketch(Vec<u8>);

impl Sketch {
    const BITS: u32 = 13;

    pub fn of<'a>(parts: impl IntoIterator<Item = &'a Vector>) -> Self {
        Self::of_hashes(parts.into_iter().flat_map(hashes))
    }

    /// Of all the values that any of `sketches` has seen.
    pub fn union<'a>(sketches: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut registers = vec![0; 1 << Self::BITS];
        for sketch in sketches {
            registers.iter_mut().zip(&sketch.0).for_each(|(register, rank)| *register = *rank.max(register));
        }
        Self(registers)
    }

    pub fn of_hashes(hashes: impl IntoIterator<Item = u64>) -> Self {
        let mut registers = vec![0; 1 << Self::BITS];
        for hash in hashes {
            // One round of mixing leaves a pattern in the hashes of consecutive integers.
            let hash = hash::mix(hash, hash::SEED);
            let register = &mut registers[(hash >> (64 - Self::BITS)) as usize];
            *register = (*register).max(hash.trailing_zeros() as u8 + 1);
        }
        Self(registers)
    }

    pub fn distinct(&self) -> usize {
        let size = self.0.len() as f64;
        let raw = 0.7213 * size * size / self.0.iter().map(|&rank| 1.0 / (1u128 << rank) as f64).sum::<f64>();
        let empty = self.0.iter().filter(|rank| **rank == 0).count() as f64;
        (if raw < 3.0 * size && empty > 0.0 { size * (size / empty).ln() } else { raw }).round() as usize
    }
}

fn count_nulls(parts: &[Vector]) -> usize {
    parts.iter().filter_map(Vector::nulls).map(|nulls| nulls.iter().filter(|null| **null != 0).count()).sum()
}

/// The least and the greatest number. No estimate uses those of strings.
fn extremes(parts: &[Vector], range: Option<(i128, i128)>, data_type: &DataType) -> Option<(Value, Value)> {
    if let Some((low, high)) = range {
        return Some((Datum::Wide(low).to_value(data_type), Datum::Wide(high).to_value(data_type)));
    }
    // These pass over NaN.
    let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
    for part in parts {
        for (_, value) in part.f64s()?.iter().enumerate().filter(|(row, _)| !part.is_null(*row)) {
            (low, high) = (low.min(*value), high.max(*value));
        }
    }
    (low <= high).then_some((Value::Float(low), Value::Float(high)))
}

/// The least range that holds the integers of `parts`.
fn range(parts: &[Vector]) -> Option<(i128, i128)> {
    enclosing(parts.iter().filter_map(Vector::range))
}

/// The exact distinct count of integers that are dense enough for a bitmap.
fn count_dense(parts: &[Vector], rows: usize, (low, high): (i128, i128)) -> Option<usize> {
    let span = usize::try_from(high.checked_sub(low)?).ok().filter(|span| span / 64 <= rows)?;
    let mut words = vec![0u64; span / 64 + 1];
    for part in parts {
        let mut insert = |row: usize, value: i128| {
            if !part.is_null(row) {
                let bit = (value - low) as usize;
                words[bit / 64] |= 1 << (bit % 64);
            }
        };
        with_ints!(part.values(), v => v.iter().enumerate().for_each(|(row, x)| insert(row, x.wide())), _ => {});
    }
    Some(words.iter().map(|word| word.count_ones() as usize).sum())
}

/// A distinct count. It equals `rows` only if that is certain.
fn count_distinct(parts: &[Vector], rows: usize, range: Option<(i128, i128)>) -> usize {
    range.and_then(|range| count_dense(parts, rows, range)).unwrap_or_else(|| {
        let mut all = Vec::with_capacity(rows);
        parts.iter().for_each(|part| all.extend(hashes(part)));
        let estimate = if rows > SAMPLE_ROWS { Sketch::of_hashes(all.iter().copied()).distinct() } else { rows };
        if estimate < rows - rows / 20 {
            return estimate;
        }
        all.sort_unstable();
        all.dedup();
        all.len()
    })
}

/// The statistics of a column that is all in `parts`. If they hold codes, `min` and `max` are codes too.
pub(crate) fn measure(parts: &[Vector], data_type: &DataType) -> (ColumnStatistics, Uniqueness) {
    let rows = parts.iter().map(Vector::len).sum();
    let nulls = Some(count_nulls(parts) as u64);
    if data_type.is_nested() {
        return (ColumnStatistics { nulls, ..ColumnStatistics::default() }, Uniqueness::Unknown);
    }
    let range = range(parts);
    let distinct = count_distinct(parts, rows, range);
    let (min, max) = extremes(parts, range, data_type).unzip();
    let uniqueness = if distinct == rows { Uniqueness::Proven } else { Uniqueness::Unknown };
    (ColumnStatistics { distinct: Some(distinct as u64), nulls, min, max }, uniqueness)
}

/// The stretches of a table of `rows` rows that [`extrapolate`] should be given.
pub(crate) fn excerpts(rows: usize) -> Vec<Range<usize>> {
    if rows <= EXCERPT_ROWS {
        return std::iter::once(0..rows).collect();
    }
    let length = EXCERPT_ROWS / EXCERPTS;
    (0..EXCERPTS).map(|index| (rows - length) / (EXCERPTS - 1) * index).map(|start| start..start + length).collect()
}

/// The pieces of `wanted`, a stretch of parts with these `lengths` end to end: which part, and which of its rows.
pub(crate) fn locate(
    wanted: Range<usize>,
    lengths: impl IntoIterator<Item = usize>,
) -> impl Iterator<Item = (usize, Range<usize>)> {
    let mut start = 0;
    lengths.into_iter().enumerate().filter_map(move |(part, length)| {
        let rows = wanted.start.saturating_sub(start)..wanted.end.saturating_sub(start).min(length);
        start += length;
        (!rows.is_empty()).then_some((part, rows))
    })
}

/// Estimates for a column of `rows` rows, from some stretches of it.
///
/// The distinct count is by capture and recapture: the more values that alternate stretches share, the fewer there are.
pub(crate) fn extrapolate(stretches: &[Vector], rows: usize, data_type: &DataType) -> ColumnStatistics {
    let seen: usize = stretches.iter().map(Vector::len).sum();
    if seen >= rows {
        return measure(stretches, data_type).0;
    }
    let scale = rows as f64 / seen.max(1) as f64;
    let nulls = (count_nulls(stretches) as f64 * scale) as u64;
    if data_type.is_nested() {
        return ColumnStatistics { nulls: Some(nulls), ..ColumnStatistics::default() };
    }
    let mut sides = FxHashMap::<u64, u8>::default();
    for (index, stretch) in stretches.iter().enumerate() {
        hashes(stretch).into_iter().for_each(|hash| *sides.entry(hash).or_default() |= 1 << (index % 2));
    }
    let count = |wanted: u8| sides.values().filter(|side| **side & wanted == wanted).count() as f64;
    let found = sides.len() as f64;
    let distinct = (count(1) * count(2) / count(3)).min(found * scale).max(found);
    let (min, max) = extremes(stretches, range(stretches), data_type).unzip();
    ColumnStatistics { distinct: Some(distinct as u64), nulls: Some(nulls), min, max }
}

/// Rows from all over `parts`. Which rows depends only on the parts' lengths.
pub(crate) fn sample(parts: &[Vector], facts: &Facts) -> Vector {
    let rows: usize = parts.iter().map(Vector::len).sum();
    let taken = rows.min(SAMPLE_ROWS);
    // One row at random from each stratum, since a fixed stride could fall in step with the data.
    let mut positions = (0..taken)
        .map(|stratum| {
            let (start, end) = (stratum * rows / taken, (stratum + 1) * rows / taken);
            start + (hash::mix(hash::mix(hash::SEED, stratum as u64), 0) % (end - start) as u64) as usize
        })
        .peekable();
    let mut end = 0;
    let pieces = parts.iter().map(|part| {
        let start = end;
        end += part.len();
        let within = std::iter::from_fn(|| positions.next_if(|position| *position < end));
        part.take(&within.map(|position| (position - start) as u32).collect::<Vec<_>>())
    });
    let pieces: Vec<_> = std::iter::once(facts.empty()).chain(pieces).collect();
    // A sample that cannot be had is no worse than one of NULLs.
    Vector::concat(facts.width, &pieces).map_or_else(|_| facts.nulls(taken), |all| all.compact())
}

/// What is learnt about one column and kept.
#[derive(Debug)]
pub(crate) struct Profile {
    pub statistics: ColumnStatistics,
    pub uniqueness: Uniqueness,
    pub sample: Vector,
}

impl Profile {
    /// Only an exact count can show that the stretches are all of the column.
    pub fn of_excerpts(stretches: &[Vector], rows: RowCount, data_type: &DataType) -> Self {
        let seen = stretches.iter().map(|stretch| stretch.len() as u64).sum();
        let (statistics, uniqueness) = match rows == RowCount::Exact(seen) {
            true => measure(stretches, data_type),
            false => (extrapolate(stretches, rows.estimate() as usize, data_type), Uniqueness::Unknown),
        };
        Self { statistics, uniqueness, sample: sample(stretches, &Facts::of_type(data_type, true)) }
    }

    /// The samples of some columns of one table, side by side.
    pub fn samples<'a>(profiles: impl Iterator<Item = Option<&'a Self>>) -> Option<Batch> {
        let columns: Vec<_> = profiles.map(|profile| Some(profile?.sample.clone())).collect::<Option<_>>()?;
        let rows = columns.first()?.len();
        Some(Batch::new(columns, rows))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn distinct_from_excerpts(rows: usize, value: impl Fn(usize) -> i64) -> u64 {
        let stretch = |rows: Range<usize>| Vector::new(rows.map(&value).collect::<Vec<_>>(), None);
        let stretches: Vec<_> = excerpts(rows).into_iter().map(stretch).collect();
        extrapolate(&stretches, rows, &DataType::Long).distinct.unwrap()
    }

    #[test]
    fn excerpts_tell_clustered_keys_from_scattered_ones() {
        let clustered = distinct_from_excerpts(8_000_000, |row| row as i64 / 4);
        let scattered =
            distinct_from_excerpts(8_000_000, |row| (hash::mix(hash::mix(1, row as u64), 2) % 500_000) as i64);
        assert!(clustered.abs_diff(2_000_000) < 100_000, "{clustered}");
        assert!(scattered.abs_diff(500_000) < 25_000, "{scattered}");
        assert_eq!(distinct_from_excerpts(8_000_000, |row| row as i64 % 7), 7);
    }

    #[test]
    fn one_repeat_or_null_is_enough_not_to_be_unique() {
        for step in [1, 1_000_003] {
            let mut keys: Vec<i64> = (0..20_000).map(|key| key * step).collect();
            let unique = |keys: &[i64], nulls| {
                measure(&[Vector::new(keys.to_vec(), nulls)], &DataType::Long).1 == Uniqueness::Proven
            };
            assert!(unique(&keys, None));
            assert!(!unique(&keys, Some((0..20_000).map(|row| u8::from(row == 9)).collect())));
            keys[17] = keys[19_000];
            assert!(!unique(&keys, None));
        }
    }
}
