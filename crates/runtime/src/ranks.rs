//! The values at given places in the order of some doubles, found without sorting them all.

use firesteel_types::byte_form::ordered_bits;

/// Sorting this few costs less than one selection.
const SORTED_OUTRIGHT: usize = 20;

/// Some doubles, which are put in order only as far as they are asked for.
pub struct Ranks<'a> {
    keys: &'a mut [i64],
    /// The ranks whose keys are in their sorted places, in ascending order.
    placed: Vec<usize>,
}

impl<'a> Ranks<'a> {
    /// An integer that sorts as `value` does in SQL, where NaN is the greatest.
    #[inline]
    pub fn key(value: f64) -> i64 {
        ordered_bits(if value.is_nan() { f64::NAN } else { value }.to_bits() as i64)
    }

    /// Of the doubles that have these [keys](Ranks::key).
    #[inline]
    pub fn new(keys: &'a mut [i64]) -> Self {
        if keys.len() <= SORTED_OUTRIGHT {
            keys.sort_unstable();
        }
        Self { keys, placed: Vec::new() }
    }

    /// The value that has `rank` before it. There must be one.
    #[inline]
    pub fn at(&mut self, rank: usize) -> f64 {
        if self.keys.len() > SORTED_OUTRIGHT
            && let Err(next) = self.placed.binary_search(&rank)
        {
            let start = next.checked_sub(1).map_or(0, |before| self.placed[before] + 1);
            let end = self.placed.get(next).copied().unwrap_or(self.keys.len());
            self.keys[start..end].select_nth_unstable(rank - start);
            self.placed.insert(next, rank);
        }
        f64::from_bits(ordered_bits(self.keys[rank]) as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_asked_for_in_any_order_are_those_of_the_sorted_values() {
        for count in [3, 101] {
            let values = (0..count).map(|n| if n == 1 { -f64::NAN } else { f64::from(n * 37 % 50 - 25) });
            let mut sorted: Vec<_> = values.clone().collect();
            sorted.sort_by(|a, b| firesteel_types::compare_floats(*a, *b));
            let mut keys: Vec<_> = values.map(Ranks::key).collect();
            let mut ranks = Ranks::new(&mut keys);
            for rank in (0..2 * sorted.len()).map(|n| n * 43 % sorted.len()) {
                assert_eq!(ranks.at(rank).to_string(), sorted[rank].to_string());
            }
        }
    }
}
