//! Tests of a string's bytes, many at a time.

/// The bytes in a vector register that every target has.
pub const LANES: usize = 16;

/// As `<[u8]>::is_ascii`, which takes up to 31 last bytes singly: most of a column's usual value. Here they overlap.
#[inline]
pub fn is_ascii(text: &[u8]) -> bool {
    const HIGH_BITS: u64 = u64::from_ne_bytes([0x80; 8]);
    if let Some(last) = text.last_chunk::<LANES>() {
        let all = text.as_chunks().0.iter().fold(u128::from_ne_bytes(*last), |all, it| all | u128::from_ne_bytes(*it));
        return (all as u64 | (all >> 64) as u64) & HIGH_BITS == 0;
    }
    match (text.first_chunk(), text.last_chunk()) {
        (Some(first), Some(last)) => (u64::from_ne_bytes(*first) | u64::from_ne_bytes(*last)) & HIGH_BITS == 0,
        _ => text.iter().all(u8::is_ascii),
    }
}

/// Bit `i` is set if `lanes[i]` is `byte`.
#[inline]
pub fn lanes_equal_to(lanes: &[u8; LANES], byte: u8) -> u16 {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_mm_cmpeq_epi8, _mm_loadu_si128, _mm_movemask_epi8, _mm_set1_epi8};
        // SAFETY: every x86-64 processor has SSE2, and the unaligned load reads exactly the array.
        unsafe {
            _mm_movemask_epi8(_mm_cmpeq_epi8(_mm_loadu_si128(lanes.as_ptr().cast()), _mm_set1_epi8(byte as i8))) as u16
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    lanes.iter().rfold(0, |mask, other| mask << 1 | u16::from(*other == byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_high_byte_is_seen_wherever_it_is() {
        for length in 0..70 {
            assert!(is_ascii(&vec![0x7f; length]));
            for at in 0..length {
                let mut text = vec![b'a'; length];
                text[at] = 0x80;
                assert!(!is_ascii(&text), "{at} of {length}");
            }
        }
    }
}
