//! Folds a column over frames that only move forward, in constant time for each frame.
//!
//! A frame is split at a pivot. The folds of all suffixes before the pivot are stored, and the rows after it are folded
//! as they arrive. When the frame's start passes the pivot, a new one is chosen as far on as it can be.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::OnceLock;

use firesteel_columns::fold::{Bitwise, Moments, Pick, add_exact};
use firesteel_columns::{Int, Values, Vector, with_ints};
use firesteel_runtime::sort::gallop;
use firesteel_types::byte_form::ordered_bits;
use firesteel_types::{Result, normalize_float};

use super::comparable::Comparable;

/// The rows under one stored total, which let a frame that starts far back be entered quickly.
const BLOCK: usize = 4096;

/// An associative fold over the rows of a column. The default state is that of no rows.
trait Monoid: Sync {
    type State: Copy + Default + Send + Sync;
    /// Frames up to this long are folded from left to right, which gives the same last digits as Spark.
    const IN_ORDER: usize = 0;

    fn row(&self, row: usize) -> Self::State;
    fn merge(&self, earlier: Self::State, later: Self::State) -> Self::State;
    fn finish(&self, states: &[Self::State]) -> Vector;
}

/// One state of an aggregate, over any frames.
pub(super) trait FrameFold: Sync {
    fn fold(&self, frames: &[Range<u32>]) -> Result<Vector>;
}

struct Sliding<M: Monoid> {
    monoid: M,
    blocks: Vec<OnceLock<M::State>>,
}

fn sliding<'a, M: Monoid + 'a>(monoid: M, rows: usize) -> Box<dyn FrameFold + 'a> {
    Box::new(Sliding { monoid, blocks: vec![OnceLock::new(); rows / BLOCK] })
}

impl<M: Monoid> Sliding<M> {
    #[inline]
    fn absorb_rows(&self, state: M::State, rows: Range<usize>) -> M::State {
        rows.fold(state, |state, row| self.monoid.merge(state, self.monoid.row(row)))
    }

    #[inline]
    fn absorb(&self, state: M::State, rows: Range<usize>) -> M::State {
        if rows.len() < 2 * BLOCK { self.absorb_rows(state, rows) } else { self.absorb_blocks(state, rows) }
    }

    #[inline(never)]
    fn absorb_blocks(&self, mut state: M::State, rows: Range<usize>) -> M::State {
        let blocks = rows.start.div_ceil(BLOCK)..rows.end / BLOCK;
        state = self.absorb_rows(state, rows.start..blocks.start * BLOCK);
        for block in blocks.clone() {
            let total = || self.absorb_rows(M::State::default(), block * BLOCK..(block + 1) * BLOCK);
            state = self.monoid.merge(state, *self.blocks[block].get_or_init(total));
        }
        self.absorb_rows(state, blocks.end * BLOCK..rows.end)
    }
}

impl<M: Monoid> FrameFold for Sliding<M> {
    fn fold(&self, frames: &[Range<u32>]) -> Result<Vector> {
        let empty = M::State::default();
        // `suffixes[n]` folds the `n` rows before `pivot`, and `tail` those from `pivot` to `reached`.
        let mut suffixes = Vec::new();
        let mut pivot = 0;
        let mut tail = empty;
        let mut reached = 0;
        let mut states = Vec::with_capacity(frames.len());
        for (at, frame) in frames.iter().enumerate() {
            let (start, end) = (frame.start as usize, frame.end as usize);
            if start > pivot || at == 0 {
                pivot = start;
                if end - start > M::IN_ORDER {
                    pivot =
                        frames[gallop(at..frames.len(), |later| frames[later].start < frame.end) - 1].start as usize;
                }
                (tail, reached) = (empty, pivot);
                suffixes.clear();
                suffixes.push(empty);
                let mut suffix = empty;
                suffixes.extend((start..pivot).rev().map(|row| {
                    suffix = self.monoid.merge(self.monoid.row(row), suffix);
                    suffix
                }));
            }
            (tail, reached) = (self.absorb(tail, reached..end), end);
            states.push(self.monoid.merge(suffixes[pivot - start], tail));
        }
        Ok(self.monoid.finish(&states))
    }
}

/// NULL where `missing` says so.
fn vector<S, T>(states: &[S], value: impl Fn(&S) -> T, missing: impl Fn(&S) -> bool) -> Vector
where
    Vec<T>: Into<Values>,
{
    let nulls =
        states.iter().any(&missing).then(|| states.iter().map(|s| u8::from(missing(s))).collect::<Vec<_>>().into());
    Vector::new(states.iter().map(value).collect::<Vec<_>>(), nulls)
}

/// A column's payloads and NULL flags.
#[derive(Clone, Copy)]
struct Cells<'a, T> {
    values: &'a [T],
    nulls: &'a [u8],
}

impl<'a, T: Copy> Cells<'a, T> {
    fn new(values: &'a [T], column: &'a Vector) -> Self {
        Self { values, nulls: column.nulls().map_or(&[], |nulls| nulls) }
    }

    #[inline]
    fn get(&self, row: usize) -> Option<T> {
        self.nulls.get(row).is_none_or(|&null| null == 0).then_some(self.values[row])
    }
}

struct Count<'a>(&'a [u8]);

impl Monoid for Count<'_> {
    type State = i64;

    fn row(&self, row: usize) -> i64 {
        (self.0[row] == 0).into()
    }

    fn merge(&self, earlier: i64, later: i64) -> i64 {
        earlier + later
    }

    fn finish(&self, states: &[i64]) -> Vector {
        Vector::new(states.to_vec(), None)
    }
}

/// The count of a column with no NULLs.
struct FrameLength;

impl FrameFold for FrameLength {
    fn fold(&self, frames: &[Range<u32>]) -> Result<Vector> {
        Ok(vector(frames, |frame| frame.len() as i32, |_| false))
    }
}

/// A sum of integers of at most 32 bits, which cannot overflow 64.
struct NarrowSum<'a, T>(Cells<'a, T>);

impl<T: Int> Monoid for NarrowSum<'_, T> {
    type State = (i64, bool);

    fn row(&self, row: usize) -> Self::State {
        self.0.get(row).map_or((0, false), |value| (value.wide() as i64, true))
    }

    fn merge(&self, earlier: Self::State, later: Self::State) -> Self::State {
        (earlier.0 + later.0, earlier.1 | later.1)
    }

    fn finish(&self, states: &[Self::State]) -> Vector {
        vector(states, |state| state.0, |state| !state.1)
    }
}

struct WideSum<'a, T>(Cells<'a, T>);

impl<T: Int> Monoid for WideSum<'_, T> {
    type State = (i128, bool);

    fn row(&self, row: usize) -> Self::State {
        self.0.get(row).map_or((0, false), |value| (value.wide(), true))
    }

    fn merge(&self, earlier: Self::State, later: Self::State) -> Self::State {
        let can_overflow = size_of::<T>() == size_of::<i128>();
        (if can_overflow { add_exact(earlier.0, later.0) } else { earlier.0 + later.0 }, earlier.1 | later.1)
    }

    fn finish(&self, states: &[Self::State]) -> Vector {
        vector(states, |state| state.0, |state| !state.1)
    }
}

struct FloatSum<'a>(Cells<'a, f64>);

impl Monoid for FloatSum<'_> {
    type State = (f64, bool);
    const IN_ORDER: usize = 8;

    fn row(&self, row: usize) -> Self::State {
        self.0.get(row).map_or((0.0, false), |value| (value, true))
    }

    fn merge(&self, earlier: Self::State, later: Self::State) -> Self::State {
        (earlier.0 + later.0, earlier.1 | later.1)
    }

    fn finish(&self, states: &[Self::State]) -> Vector {
        vector(states, |state| state.0, |state| !state.1)
    }
}

struct SquaredDeviations<'a>(Cells<'a, f64>);

impl Monoid for SquaredDeviations<'_> {
    type State = Moments;

    fn row(&self, row: usize) -> Moments {
        let mut moments = Moments::default();
        self.0.get(row).inspect(|&value| moments.update(value));
        moments
    }

    fn merge(&self, mut earlier: Moments, later: Moments) -> Moments {
        if earlier.count == 0.0 {
            return later;
        }
        if later.count > 0.0 {
            earlier.merge(&later);
        }
        earlier
    }

    fn finish(&self, states: &[Moments]) -> Vector {
        vector(states, |state| state.squares, |state| state.count == 0.0)
    }
}

struct Bits<'a>(Bitwise, &'a Vector);

impl Monoid for Bits<'_> {
    type State = Option<i64>;

    fn row(&self, row: usize) -> Self::State {
        (!self.1.is_null(row)).then(|| self.1.get(row).i64())
    }

    fn merge(&self, earlier: Self::State, later: Self::State) -> Self::State {
        earlier.zip(later).map(|(a, b)| self.0.apply(a, b)).or(earlier).or(later)
    }

    fn finish(&self, states: &[Self::State]) -> Vector {
        vector(states, |state| state.unwrap_or(0), Option::is_none)
    }
}

/// The value of one row: that with the best key, among those where `gate` is not NULL. The state is the key and one more
/// than the row, which is zero for none.
struct Best<'a, K> {
    gate: &'a Vector,
    values: &'a Vector,
    key: K,
    /// For a later key that is less than, equal to and greater than an earlier one, whether its row is the better.
    prefers_later: [bool; 3],
}

impl<T: Ord + Copy + Default + Send + Sync, K: Fn(usize) -> T + Sync> Monoid for Best<'_, K> {
    type State = (T, u32);

    fn row(&self, row: usize) -> Self::State {
        ((self.key)(row), if self.gate.is_null(row) { 0 } else { row as u32 + 1 })
    }

    fn merge(&self, earlier: Self::State, later: Self::State) -> Self::State {
        let better = self.prefers_later[(later.0.cmp(&earlier.0) as isize + 1) as usize];
        std::hint::select_unpredictable((earlier.1 == 0) | (later.1 != 0) & better, later, earlier)
    }

    fn finish(&self, states: &[Self::State]) -> Vector {
        self.values.take_or_null(&states.iter().map(|state| state.1.wrapping_sub(1)).collect::<Vec<_>>())
    }
}

/// The rows of `column` that are not NULL; with no column, all rows.
pub(super) fn count(column: Option<&Vector>) -> Box<dyn FrameFold + '_> {
    column.and_then(Vector::nulls).map_or(Box::new(FrameLength), |nulls| sliding(Count(nulls), nulls.len()))
}

pub(super) fn sum(column: &Vector) -> Option<Box<dyn FrameFold + '_>> {
    fn exact<'a, T: Int>(values: &'a [T], column: &'a Vector) -> Box<dyn FrameFold + 'a> {
        let cells = Cells::new(values, column);
        let rows = values.len();
        if size_of::<T>() <= size_of::<i32>() { sliding(NarrowSum(cells), rows) } else { sliding(WideSum(cells), rows) }
    }
    with_ints!(column.values(), v => Some(exact(v, column)),
        Values::F64(v) => Some(sliding(FloatSum(Cells::new(v, column)), v.len())),
        _ => None)
}

pub(super) fn squared_deviations(column: &Vector) -> Option<Box<dyn FrameFold + '_>> {
    column.f64s().map(|values| sliding(SquaredDeviations(Cells::new(values, column)), values.len()))
}

pub(super) fn bitwise(op: Bitwise, column: &Vector) -> Box<dyn FrameFold + '_> {
    sliding(Bits(op, column), column.len())
}

/// The first of the least or the greatest values.
pub(super) fn extreme(column: &Vector, greatest: bool) -> Box<dyn FrameFold + '_> {
    best(column, column, [!greatest, false, greatest])
}

/// A row is skipped where its key is NULL.
pub(super) fn pick<'a>(pick: Pick, keys: &'a Vector, values: &'a Vector) -> Box<dyn FrameFold + 'a> {
    let prefers_later = [Ordering::Less, Ordering::Equal, Ordering::Greater].map(|order| pick.prefers_later(order));
    if pick.has_key() {
        return best(keys, values, prefers_later);
    }
    sliding(Best { gate: keys, values, key: |_: usize| (), prefers_later }, keys.len())
}

fn best<'a>(keys: &'a Vector, values: &'a Vector, prefers_later: [bool; 3]) -> Box<dyn FrameFold + 'a> {
    let gate = keys;
    let rows = keys.len();
    let ordered = |value: f64| ordered_bits(normalize_float(value).to_bits() as i64);
    with_ints!(keys.values(), v => sliding(Best { gate, values, key: move |row: usize| v[row], prefers_later }, rows),
        Values::F64(v) => sliding(Best { gate, values, key: move |row: usize| ordered(v[row]), prefers_later }, rows),
        Values::Str(v) => sliding(Best { gate, values, key: move |row| v.get(row), prefers_later }, rows),
        _ => sliding(Best { gate, values, key: move |row| Comparable(keys.get(row)), prefers_later }, rows))
}
