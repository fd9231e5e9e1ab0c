//! The one hash, defined on a value whatever its width. Generated code emits the same steps inline.

use firesteel_types::{Datum, normalize_float};

use crate::{Int, Str, Values, Vector, with_ints};

pub const SEED: u64 = 0x243f_6a88_85a3_08d3;
pub const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
/// The word that stands for NULL.
pub const NULL_WORD: u64 = 0x5851_f42d_4c95_7f2d;

/// Absorbs one word: the two halves of a wide product, folded together.
#[inline]
pub fn mix(hash: u64, word: u64) -> u64 {
    let product = u128::from(hash ^ word) * u128::from(MULTIPLIER);
    product as u64 ^ (product >> 64) as u64
}

/// An integer's word is its low half, so every width agrees.
#[inline]
pub fn int_word(value: i128) -> u64 {
    value as u64
}

#[inline]
pub fn float_word(value: f64) -> u64 {
    normalize_float(value).to_bits()
}

/// # Safety
/// As for [`Str::bytes`].
#[inline]
pub unsafe fn string_word(view: &Str) -> u64 {
    // SAFETY: passed on to the caller.
    if view.is_inline() { mix(SEED, view.head) ^ view.tail } else { long_string_word(unsafe { view.bytes() }) }
}

/// The word of a string too long to be inline.
#[inline]
pub fn long_string_word(bytes: &[u8]) -> u64 {
    let (words, _) = bytes.as_chunks::<8>();
    let hash = words.iter().fold(SEED ^ bytes.len() as u64, |hash, word| mix(hash, u64::from_le_bytes(*word)));
    hash ^ bytes.last_chunk().map_or(0, |last| u64::from_le_bytes(*last).rotate_left(1))
}

/// The word of any value. A nested one's is the hash of its items.
pub fn datum_word(datum: Datum) -> u64 {
    match datum {
        Datum::Null => NULL_WORD,
        Datum::Int(_) | Datum::Wide(_) => int_word(datum.i128()),
        Datum::Float(value) => float_word(value),
        // SAFETY: the view is of `bytes`.
        Datum::Bytes(bytes) => unsafe { string_word(&Str::new(bytes)) },
        Datum::Nested(items) => items.iter().fold(SEED, |hash, item| mix(hash, datum_word(item))),
    }
}

/// Absorbs each row of `column` into the hash beside it.
pub fn absorb(column: &Vector, hashes: &mut [u64]) {
    fn words(hashes: &mut [u64], nulls: Option<&[u8]>, words: impl Iterator<Item = u64>) {
        match nulls {
            None => hashes.iter_mut().zip(words).for_each(|(hash, word)| *hash = mix(*hash, word)),
            Some(nulls) => hashes
                .iter_mut()
                .zip(words.zip(nulls))
                .for_each(|(hash, (word, &null))| *hash = mix(*hash, if null == 0 { word } else { NULL_WORD })),
        }
    }
    let nulls = column.nulls().map(|nulls| &nulls[..]);
    with_ints!(column.values(), v => words(hashes, nulls, v.iter().map(|x| int_word(x.wide()))),
        Values::F64(v) => words(hashes, nulls, v.iter().map(|&x| float_word(x))),
        // SAFETY: the column keeps its bytes alive.
        Values::Str(v) => words(hashes, nulls, v.views().iter().map(|view| unsafe { string_word(view) })),
        _ => words(hashes, None, (0..column.len()).map(|row| datum_word(column.get(row)))));
}

/// The hash of each row of `keys`.
pub fn hash_rows(keys: &[Vector], rows: usize) -> Vec<u64> {
    let mut hashes = vec![SEED; rows];
    keys.iter().for_each(|key| absorb(key, &mut hashes));
    hashes
}
