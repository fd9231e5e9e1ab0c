//! Parquet's plain encoding: values one after another.

use std::sync::Arc;

use arrow::buffer::Buffer;
use firesteel_columns::{Int, Str, Strings, Values, Width};

use super::vectorized;

/// Defines a reader of little-endian integers of one size.
macro_rules! integers {
    ($name:ident, $signed:ty, $unsigned:ty) => {
        /// The first `count` integers, in `width`. `None` if there are fewer, or if one is outside `range`.
        pub fn $name(bytes: &[u8], count: usize, width: Width, range: (i128, i128)) -> Option<Values> {
            fn narrow<T: Int>(words: &[[u8; size_of::<$signed>()]], (low, high): (i128, i128)) -> Option<Values> {
                let (low, high) = (low.max(<$signed>::MIN.into()), high.min(<$signed>::MAX.into()));
                let (empty, low, span) = (low > high, low as $signed, high.wrapping_sub(low) as $unsigned);
                let mut out = Vec::with_capacity(words.len());
                let outside = vectorized(
                    #[inline(always)]
                    || {
                        let mut outside: $unsigned = 0;
                        for (slot, word) in out.spare_capacity_mut().iter_mut().zip(words) {
                            let value = <$signed>::from_le_bytes(*word);
                            outside |= <$unsigned>::from(value.wrapping_sub(low) as $unsigned > span);
                            slot.write(T::truncate(value.into()));
                        }
                        outside != 0
                    },
                );
                // SAFETY: a value was written for every word.
                unsafe { out.set_len(words.len()) };
                (words.is_empty() || !(empty || outside)).then(|| out.into())
            }
            let words = bytes.as_chunks().0.get(..count)?;
            match width {
                Width::I8 => narrow::<i8>(words, range),
                Width::I16 => narrow::<i16>(words, range),
                Width::I32 => narrow::<i32>(words, range),
                Width::I64 => narrow::<i64>(words, range),
                _ => narrow::<i128>(words, range),
            }
        }
    };
}
integers!(int32s, i32, u32);
integers!(int64s, i64, u64);

/// The first `count` strings, each of which follows its length. They are not copied.
pub fn strings(bytes: Buffer, count: usize) -> Option<Strings> {
    let mut views = Vec::with_capacity(count.min(bytes.len() / 4));
    let mut rest = &bytes[..];
    for _ in 0..count {
        let (length, after) = rest.split_first_chunk()?;
        let (string, after) = after.split_at_checked(usize::try_from(i32::from_le_bytes(*length)).ok()?)?;
        views.push(Str::new(string).to_bits());
        rest = after;
    }
    // SAFETY: every view is of `bytes`, which is immutable and becomes the owner.
    Some(unsafe { Strings::from_raw(views.into(), Arc::new(bytes)) })
}
