//! The places of a separator in a string.

use firesteel_columns::scan_bytes::{LANES, lanes_equal_to};
use memchr::memmem;

/// The bytes that one mask covers.
const BLOCK: usize = u64::BITS as usize;

/// Bit `i` is set if `text[i]` is `byte`, for the first [`BLOCK`] bytes.
#[inline]
fn block_mask(text: &[u8], byte: u8) -> u64 {
    let block = &text[..text.len().min(BLOCK)];
    let Some(last) = block.last_chunk() else {
        return block.iter().rfold(0, |mask, other| mask << 1 | u64::from(*other == byte));
    };
    let mask_of = |lanes| u64::from(lanes_equal_to(lanes, byte));
    let whole = block.as_chunks().0.iter().rfold(0, |mask, lanes| mask << LANES | mask_of(lanes));
    whole | mask_of(last) << (block.len() - LANES)
}

/// The positions of `byte`. Pieces are mostly a few bytes long, so this beats starting a search for each.
#[inline]
pub(crate) fn of_byte(text: &[u8], byte: u8) -> impl Iterator<Item = usize> {
    let mut start = 0;
    let mut mask = block_mask(text, byte);
    std::iter::from_fn(move || {
        while mask == 0 {
            start += BLOCK;
            mask = block_mask(text.get(start..)?, byte);
        }
        let position = start + mask.trailing_zeros() as usize;
        mask &= mask - 1;
        Some(position)
    })
}

/// The first position of `part`, which varies or is not worth preparing.
#[inline]
pub(crate) fn first(text: &[u8], part: &[u8]) -> Option<usize> {
    /// Up to this length, trying each place of the first byte costs less than building a searcher, even at its worst.
    const SHORT: usize = 4 * BLOCK;
    match part {
        [byte] => memchr::memchr(*byte, text),
        [byte, ..] if text.len() <= SHORT => of_byte(text, *byte).find(|&at| text[at..].starts_with(part)),
        _ => memmem::find(text, part),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn bytes(longest: usize) -> impl Strategy<Value = Vec<u8>> {
        prop::collection::vec(prop::sample::select(vec![0, 1, b'/', 0x7f, 0x80, 0xaf, 0xff]), 0..longest)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_place_is_found(text in bytes(300), part in bytes(4)) {
            prop_assert_eq!(first(&text, &part), memmem::find(&text, &part));
            for &byte in &part {
                prop_assert!(of_byte(&text, byte).eq(memchr::memchr_iter(byte, &text)));
            }
        }
    }
}
