//! From definition and repetition levels to NULL flags and offsets.
//!
//! Lists are of any length, so these loops do not branch: each entry writes where the next value would be, and only an
//! entry that begins a value moves on.

use super::hybrid::{Run, for_each_run};
use super::{vectorized, word_at};
use crate::parquet::place::Levels;

/// The bits that a level of at most `greatest` is stored in.
pub fn level_width(greatest: u8) -> usize {
    (u8::BITS - greatest.leading_zeros()) as usize
}

/// A byte for each of `count` values of `width` bits, which is at most 8, in the mixture of runs and packed bits.
pub fn unpack_bytes(bytes: &[u8], width: usize, count: usize) -> Option<Vec<u8>> {
    /// The last group of eight may be written past the end.
    const SLACK: usize = 8;
    i32::try_from(count).ok()?;
    if width == 0 {
        return Some(vec![0; count]);
    }
    let low = |values: usize| (1u64 << (values * width)) - 1;
    let (fours, twos, ones) = (low(4), low(2) * 0x1_0000_0001, low(1) * 0x1_0001_0001_0001);
    let mut out = Vec::new();
    let mut written = 0;
    for_each_run(bytes, width, count, |run, length| {
        if out.len() < written + length + SLACK {
            // It grows as runs are found, since the count is only what a header claims.
            out.resize((2 * (written + length)).min(count) + SLACK, 0);
        }
        let groups = &mut out[written..].as_chunks_mut::<8>().0[..length.div_ceil(8)];
        match run {
            Run::Repeated(value) => groups.fill([value as u8; 8]),
            Run::Packed(start) => {
                for (number, group) in groups.iter_mut().enumerate() {
                    let word = word_at(bytes, start as usize + number * width);
                    let word = word & fours | (word >> (4 * width) & fours) << 32;
                    let word = word & twos | (word >> (2 * width) & twos) << 16;
                    *group = (word & ones | (word >> width & ones) << 8).to_le_bytes();
                }
            }
        }
        written += length;
    })?;
    out.truncate(count);
    Some(out)
}

/// The number of `levels` that are `least` or more.
pub fn count_at_least(levels: &[u8], least: u8) -> usize {
    /// So few that a byte counts them, which lets a register count 32 at once.
    const BLOCK: usize = 224;
    vectorized(
        #[inline(always)]
        || {
            let mut total = 0;
            for block in levels.chunks(BLOCK) {
                let mut count = 0u8;
                for level in block {
                    count = count.wrapping_add(u8::from(*level >= least));
                }
                total += usize::from(count);
            }
            total
        },
    )
}

/// The entries before row number `rows` begins, or all if it does not, and the rows that begin among them.
pub fn entries_of_rows(repetitions: &[u8], rows: usize) -> (usize, usize) {
    let (mut entries, mut begun) = (0, 0);
    // No more rows can begin than there are entries, so each stretch is safe to pass whole.
    while begun < rows && entries < repetitions.len() {
        let stretch = &repetitions[entries..repetitions.len().min(entries + rows - begun)];
        begun += stretch.len() - count_at_least(stretch, 1);
        entries += stretch.len();
    }
    (entries + repetitions[entries..].iter().take_while(|level| **level > 0).count(), begun)
}

/// Whether any value of `node` is NULL.
fn has_nulls(definitions: &[u8], node: Levels) -> bool {
    node.may_be_null() && count_at_least(definitions, node.exists) > count_at_least(definitions, node.valid)
}

/// The number of values that `node` has, and a flag for each if any is NULL.
pub fn nulls(definitions: &[u8], repetitions: &[u8], node: Levels) -> (usize, Option<Vec<u8>>) {
    let flag = |definition: u8| u8::from(definition < node.valid);
    let has_nulls = has_nulls(definitions, node);
    if repetitions.is_empty() {
        return (definitions.len(), has_nulls.then(|| definitions.iter().map(|level| flag(*level)).collect()));
    }
    if !has_nulls {
        // An entry that repeats deeper is within a value that exists.
        let within = node.repeats.checked_add(1).map_or(0, |deeper| count_at_least(repetitions, deeper));
        return (count_at_least(definitions, node.exists).saturating_sub(within), None);
    }
    let mut flags = vec![0; definitions.len()];
    let mut count = 0;
    for (&definition, &repetition) in definitions.iter().zip(repetitions) {
        flags[count] = flag(definition);
        count += usize::from((definition >= node.exists) & (repetition <= node.repeats));
    }
    flags.truncate(count);
    (count, Some(flags))
}

/// The offsets of the lists at `node`, of which there is one more than there are lists, and their flags if any is NULL.
pub fn lists(definitions: &[u8], repetitions: &[u8], node: Levels) -> (Vec<i32>, Option<Vec<u8>>) {
    let element = node.of_elements();
    let mut offsets = vec![0; definitions.len() + 1];
    let (mut count, mut elements) = (0, 0i32);
    for (&definition, &repetition) in definitions.iter().zip(repetitions) {
        offsets[count] = elements;
        count += usize::from((definition >= node.exists) & (repetition <= node.repeats));
        elements = elements.wrapping_add(((definition >= element.exists) & (repetition <= element.repeats)).into());
    }
    offsets[count] = elements;
    offsets.truncate(count + 1);
    (offsets, nulls(definitions, repetitions, node).1)
}

/// If any value of the `leaf` is NULL: for each, its position among the stored values, or one past them all.
pub fn positions(definitions: &[u8], leaf: Levels) -> Option<Vec<i32>> {
    if !has_nulls(definitions, leaf) {
        return None;
    }
    let mut positions = vec![0; definitions.len()];
    let (mut count, mut stored) = (0, 0i32);
    for &definition in definitions {
        let is_valid = i32::from(definition >= leaf.valid);
        positions[count] = stored | ((is_valid - 1) & i32::MAX);
        count += usize::from(definition >= leaf.exists);
        stored = stored.wrapping_add(is_valid);
    }
    positions.truncate(count);
    Some(positions)
}
