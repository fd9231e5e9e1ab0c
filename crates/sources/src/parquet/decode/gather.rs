//! Looks codes up in a dictionary.

use arrow::buffer::ScalarBuffer;
use arrow::datatypes::ArrowNativeType;
use firesteel_columns::{Int, Str, Strings, Values, Vector, with_ints};

use super::vectorized;

/// Whether every code is in `0..limit`.
pub fn all_below(codes: &[i32], limit: usize) -> bool {
    let greatest = vectorized(
        #[inline(always)]
        || {
            let mut greatest = 0;
            for &code in codes {
                greatest = (code as u32).max(greatest);
            }
            greatest
        },
    );
    codes.is_empty() || (greatest as usize) < limit
}

#[inline(always)]
fn map<T: ArrowNativeType>(codes: &[i32], convert: impl Fn(i32) -> T) -> ScalarBuffer<T> {
    vectorized(
        #[inline(always)]
        || {
            let mut out = Vec::with_capacity(codes.len());
            for (slot, &code) in out.spare_capacity_mut().iter_mut().zip(codes) {
                slot.write(convert(code));
            }
            // SAFETY: a value was written for every code.
            unsafe { out.set_len(codes.len()) };
            out.into()
        },
    )
}

fn look_up<T: ArrowNativeType>(entries: &[T], codes: &[i32]) -> ScalarBuffer<T> {
    let Some(last) = entries.len().checked_sub(1) else { return vec![T::default(); codes.len()].into() };
    let last = u32::try_from(last).unwrap_or(u32::MAX);
    // SAFETY: the position is at most that of the last entry.
    map(codes, |code| unsafe { *entries.get_unchecked((code as u32).min(last) as usize) })
}

fn look_up_strings(entries: &Strings, codes: &[i32]) -> Strings {
    let view = |code: i32| entries.views().get(code as usize).copied().map_or(0, Str::to_bits);
    // SAFETY: each view is of an entry, whose owner is kept, or is zero, which is the empty string.
    unsafe { Strings::from_raw(map(codes, view), entries.owner().clone()) }
}

/// The `entries`, none of them NULL, that `codes` number. If `nullable`, a code past the end gives NULL.
pub fn gather(entries: &Vector, codes: &[i32], nullable: bool) -> Vector {
    let values = with_ints!(entries.values(), v => Int::wrap(look_up(v, codes)),
        Values::F64(v) => Values::F64(look_up(v, codes)),
        Values::Str(v) => Values::Str(look_up_strings(v, codes)),
        _ => entries.take(&codes.iter().map(|code| *code as u32).collect::<Vec<_>>()).values().clone());
    let end = i32::try_from(entries.len()).unwrap_or(i32::MAX);
    Vector::new(values, nullable.then(|| map(codes, |code| u8::from(code >= end))))
}
