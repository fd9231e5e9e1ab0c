//! Sort keys as a sequence of unsigned 64-bit codes that compare as the rows do.

use firesteel_columns::{Int, Values, Vector, with_ints};
use firesteel_types::byte_form::ordered_bits;
use firesteel_types::normalize_float;

use super::SortKey;

/// The bytes of a string in one code. Its last byte counts them, and is one more if the string goes on.
pub(super) const TEXT_BYTES: usize = 7;
const GOES_ON: u64 = TEXT_BYTES as u64 + 1;

#[derive(Clone, Copy, PartialEq)]
enum Part {
    IsNull,
    /// The high half of a 128-bit integer.
    High,
    /// The low half of a 128-bit integer.
    Low,
    Whole,
}

/// A part of a key that gives one code for each row, or for strings one code at each depth.
pub(super) struct Field<'a> {
    column: &'a Vector,
    part: Part,
    /// The row that is read in place of a NULL, so that all NULLs tie and do not widen the range.
    stand_in: Option<usize>,
    pub ascending: bool,
}

impl<'a> Field<'a> {
    pub fn of_keys(columns: &'a [Vector], keys: &[SortKey]) -> Vec<Self> {
        let mut fields = Vec::new();
        for key in keys {
            let column = &columns[key.column];
            let mut stand_in = None;
            if column.has_nulls() {
                stand_in = (0..column.len()).find(|&row| !column.is_null(row));
                if stand_in.is_none() {
                    continue;
                }
                fields.push(Self { column, part: Part::IsNull, stand_in: None, ascending: !key.nulls_first });
            }
            let wide =
                matches!(column.values(), Values::I128(values) if values.iter().any(|&x| x != (x as i64).into()));
            let parts: &[Part] = if wide { &[Part::High, Part::Low] } else { &[Part::Whole] };
            fields.extend(parts.iter().map(|&part| Self { column, part, stand_in, ascending: key.ascending }));
        }
        fields
    }

    /// Whether rows whose codes have this extent may still differ at the next depth.
    pub fn goes_on(&self, extent: &Extent) -> bool {
        self.part == Part::Whole && self.column.strings().is_some() && extent.any & GOES_ON != 0
    }

    /// The depth, from `depth` on, at which the strings of the rows in `words` begin to differ. `None` if they are equal.
    /// Any other field has only one depth.
    pub fn first_difference(&self, words: &[u64], mask: u64, depth: usize) -> Option<usize> {
        let (Part::Whole, Some(strings)) = (self.part, self.column.strings()) else { return Some(depth) };
        let rest = |word: &u64| {
            let row = (word & mask) as usize;
            let row = self.stand_in.filter(|_| self.column.is_null(row)).unwrap_or(row);
            strings.get(row).get(depth..).unwrap_or_default()
        };
        let first = rest(words.first()?);
        let mut shared = None;
        for other in words[1..].iter().map(rest).filter(|other| *other != first) {
            let length = first.iter().zip(other).take(shared.unwrap_or(usize::MAX)).take_while(|(a, b)| a == b).count();
            shared = Some(length);
            if length == 0 {
                break;
            }
        }
        shared.map(|shared| depth + shared)
    }

    /// Asks for the values of these rows.
    pub fn prefetch(&self, rows: &[usize]) {
        if self.part != Part::IsNull {
            self.column.prefetch(rows.iter().copied());
            self.column.strings().inspect(|strings| strings.prefetch(rows.iter().copied()));
        }
    }

    /// Replaces `codes` with those of the rows that `mask` picks out of `words`, from byte `depth` of a string.
    pub fn codes(&self, words: &[u64], mask: u64, depth: usize, codes: &mut Vec<u64>) {
        let signed = |value: i64| (value ^ i64::MIN) as u64;
        match (self.part, self.column.values()) {
            (Part::IsNull, _) => self.fill(words, mask, codes, |row| self.column.is_null(row).into()),
            (Part::High, Values::I128(v)) => self.fill(words, mask, codes, |row| signed((v[row] >> 64) as i64)),
            (Part::Low, Values::I128(v)) => self.fill(words, mask, codes, |row| v[row] as u64),
            (_, values) => with_ints!(values,
                v => self.fill(words, mask, codes, |row| signed(v[row].wide() as i64)),
                Values::F64(v) => {
                    self.fill(words, mask, codes, |row| signed(ordered_bits(normalize_float(v[row]).to_bits() as i64)));
                },
                Values::Str(v) => self.fill(words, mask, codes, |row| text_code(v.get(row), depth)),
                // A nested key arrives in its byte form.
                _ => self.fill(words, mask, codes, |_| 0)),
        }
    }

    #[inline]
    fn fill(&self, words: &[u64], mask: u64, codes: &mut Vec<u64>, code: impl Fn(usize) -> u64) {
        let rows = words.iter().map(|word| (word & mask) as usize);
        codes.clear();
        match (self.stand_in, self.column.nulls()) {
            (Some(other), Some(nulls)) => codes.extend(rows.map(|row| code(if nulls[row] == 0 { row } else { other }))),
            _ => codes.extend(rows.map(code)),
        }
    }
}

#[inline]
fn text_code(text: &[u8], depth: usize) -> u64 {
    let rest = text.get(depth..).unwrap_or_default();
    match rest.first_chunk() {
        Some(bytes) => u64::from_be_bytes(*bytes) & !0xff | GOES_ON,
        None => {
            (rest.iter().zip((0..8).rev())).fold(rest.len() as u64, |code, (&b, at)| code | u64::from(b) << (8 * at))
        }
    }
}

/// The least and greatest of some codes, and the bits that are set in any and in all of them.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub least: u64,
    pub greatest: u64,
    any: u64,
    all: u64,
}

impl Extent {
    pub const EMPTY: Self = Self { least: u64::MAX, greatest: 0, any: 0, all: u64::MAX };

    pub fn of(codes: &[u64]) -> Self {
        codes.iter().map(|&x| Self { least: x, greatest: x, any: x, all: x }).fold(Self::EMPTY, Self::union)
    }

    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self {
            least: self.least.min(other.least),
            greatest: self.greatest.max(other.greatest),
            any: self.any | other.any,
            all: self.all & other.all,
        }
    }

    /// The bits of `code - least` that can be set.
    pub fn bits(&self) -> std::ops::Range<u32> {
        (self.any ^ self.all).trailing_zeros()..u64::BITS - self.greatest.saturating_sub(self.least).leading_zeros()
    }
}
