//! Selection kernels: a bit mask while many rows survive, a list of rows once few do.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod mask;

use firesteel_types::{Result, compare_floats};

pub(crate) use mask::Mask;

use crate::key_set::bloom_bits;
use crate::{Int, KeySet, Test, Values, Vector, hash, with_ints};

/// Keeps the rows that pass, with no branch on the outcome.
#[inline]
fn keep(rows: &mut Vec<u32>, mut passes: impl FnMut(usize) -> bool) {
    let mut kept = 0;
    for index in 0..rows.len() {
        let row = rows[index];
        rows[kept] = row;
        kept += usize::from(passes(row as usize));
    }
    rows.truncate(kept);
}

/// The bounds within `T`, or `None` if no `T` lies between them.
fn clamp<T: Int>(low: i128, high: i128) -> Option<(T, T)> {
    let (low, high) = (low.max(T::LEAST.wide()), high.min(T::GREATEST.wide()));
    (low <= high).then(|| (T::truncate(low), T::truncate(high)))
}

#[inline]
fn in_bitmap<T: Int>(key: T, low: i64, words: &[u32]) -> bool {
    let bit = (key.wide() as i64).wrapping_sub(low) as u64;
    let fits = size_of::<T>() <= 8 || key.wide() as i64 as i128 == key.wide();
    fits & (words[((bit / 32) as usize).min(words.len() - 1)] >> (bit % 32) & 1 != 0)
}

#[inline]
fn in_float_range(value: f64, low: f64, high: f64) -> bool {
    compare_floats(value, low).is_ge() & compare_floats(value, high).is_le()
}

pub(crate) fn retain(test: &Test, column: &Vector, other: Option<&Vector>, rows: &mut Vec<u32>) -> Result<()> {
    match test {
        Test::Custom(custom) => return custom.retain(column, rows),
        Test::IsNull => {
            keep(rows, |row| column.is_null(row));
            return Ok(());
        }
        Test::IsNotNull => {}
        Test::Range(low, high) => with_ints!(column.values(), v => match clamp(*low, *high) {
            Some((low, high)) => keep(rows, |row| (v[row] >= low) & (v[row] <= high)),
            None => rows.clear(),
        }, _ => {}),
        Test::FloatRange(low, high) => {
            if let Values::F64(v) = column.values() {
                keep(rows, |row| in_float_range(v[row], *low, *high));
            }
        }
        Test::In(keys) => match &**keys {
            KeySet::Bitmap { low, words, .. } => {
                with_ints!(column.values(), v => keep(rows, |row| in_bitmap(v[row], *low, words)), _ => {});
            }
            KeySet::Bloom { words, .. } => {
                let mut hashes = hash::hash_rows(&[column.select(rows)], rows.len()).into_iter();
                keep(rows, |_| {
                    let (word, bits) = bloom_bits(hashes.next().unwrap_or(0), words.len());
                    words[word] & bits == bits
                });
            }
        },
        Test::Compare { order, negated, .. } => {
            if let Some(other) = other {
                let (left, right) = (column.select(rows), other.select(rows));
                let (left, right) = (left.i128s(), right.i128s());
                let mut pairs = left.iter().zip(right.iter());
                keep(rows, |_| pairs.next().is_some_and(|(a, b)| (a.cmp(b) == *order) != *negated));
            }
        }
    }
    for nulls in [Some(column), other].into_iter().flatten().filter_map(Vector::nulls) {
        keep(rows, |row| nulls[row] == 0);
    }
    Ok(())
}
