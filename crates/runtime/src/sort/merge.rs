//! The matching step of the sort-merge join.

use std::cmp::Ordering;
use std::ops::Range;

use firesteel_columns::{Batch, Vector, Width};

/// The first of `range` for which `before` is false. It must be true up to there and false from there on.
/// The cost is logarithmic in the distance from the start.
#[inline]
pub fn gallop(range: Range<usize>, before: impl Fn(usize) -> bool) -> usize {
    let mut low = range.start;
    let mut high = range.start;
    let mut step = 1;
    while high < range.end && before(high) {
        (low, high, step) = (high + 1, high + step, step * 2);
    }
    high = high.min(range.end);
    while low < high {
        let middle = low + (high - low) / 2;
        if before(middle) { low = middle + 1 } else { high = middle }
    }
    low
}

/// For each probe row, the start and the end of the build rows with an equal key.
///
/// Both sides ascend by their keys, NULLs first, and hold no dictionary codes. A NULL matches only in a key that is
/// `null_safe`.
pub fn merge_ranges(
    probe: &Batch,
    probe_keys: &[usize],
    build: &Batch,
    build_keys: &[usize],
    null_safe: &[bool],
) -> (Vec<u32>, Vec<u32>) {
    let Some(last) = probe.rows.checked_sub(1) else { return (Vec::new(), Vec::new()) };
    let keys: Vec<_> =
        probe_keys.iter().zip(build_keys).map(|(&p, &b)| (&probe.columns[p], &build.columns[b])).collect();
    let compare = |b: usize, p: usize| {
        let mut orders = keys.iter().map(|(probe, build)| build.get(b).compare(probe.get(p)));
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    };
    let start = gallop(0..build.rows, |b| compare(b, 0).is_lt());
    let window = start..gallop(start..build.rows, |b| compare(b, last).is_le());

    // Widening the build keys must not cost more than the merge does.
    let narrow = |column: &Vector| column.width() <= Width::I64;
    let (starts, mut ends) = match keys[..] {
        [(p, b)] if narrow(p) && narrow(b) && !p.is_null(0) && window.len() <= 32 * probe.rows => {
            let build = b.slice(start, window.len());
            let probe_values = p.i64s();
            let build_values = build.i64s();
            merge(probe.rows, window, |b, p| build_values[b - start].cmp(&probe_values[p]))
        }
        _ => merge(probe.rows, window, compare),
    };
    for nulls in keys.iter().zip(null_safe).filter(|(_, safe)| !**safe).filter_map(|((probe, _), _)| probe.nulls()) {
        (0..probe.rows).filter(|&row| nulls[row] != 0).for_each(|row| ends[row] = starts[row]);
    }
    (starts, ends)
}

fn merge(rows: usize, build: Range<usize>, compare: impl Fn(usize, usize) -> Ordering) -> (Vec<u32>, Vec<u32>) {
    let mut matches = build.start..build.start;
    (0..rows)
        .map(|p| {
            if matches.is_empty() || compare(matches.start, p).is_ne() {
                let start = gallop(matches.end..build.end, |b| compare(b, p).is_lt());
                matches = start..gallop(start..build.end, |b| compare(b, p).is_eq());
            }
            (matches.start as u32, matches.end as u32)
        })
        .unzip()
}
