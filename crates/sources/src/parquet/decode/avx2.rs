//! The steps of decoding that a compiler does not find in portable code. Each does as much of its job as it can
//! without reading past its input, and leaves the rest to the portable loop that calls it.

use std::arch::x86_64::*;
use std::ops::Range;

use super::word_at;

#[inline]
pub fn available() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2")
}

#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
pub fn run<R>(body: impl FnOnce() -> R) -> R {
    body()
}

/// The widest value that lies within four bytes wherever it begins.
const WIDEST: usize = 25;

/// Appends up to `count` packed values of `width` bits to `out`, and says how many.
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
pub fn unpack(bytes: &[u8], width: usize, count: usize, out: &mut Vec<i32>) -> usize {
    // Eight values take `width` bytes. Each half of the register loads the bytes of four of them.
    let upper = width / 2;
    if width == 0 || width > WIDEST || bytes.len() < upper + 16 {
        return 0;
    }
    let groups = count.div_ceil(8).min((bytes.len() - upper - 16) / width + 1);
    let (w, u) = (width as i32, 8 * upper as i32);
    let bits = _mm256_setr_epi32(0, w, 2 * w, 3 * w, 4 * w - u, 5 * w - u, 6 * w - u, 7 * w - u);
    let first_bytes = _mm256_mullo_epi32(_mm256_srli_epi32::<3>(bits), _mm256_set1_epi32(0x0101_0101));
    let shuffle = _mm256_add_epi32(first_bytes, _mm256_set1_epi32(0x0302_0100));
    let (shifts, mask) = (_mm256_and_si256(bits, _mm256_set1_epi32(7)), _mm256_set1_epi32((1 << w) - 1));
    out.reserve(groups * 8);
    let written = count.min(groups * 8);
    // SAFETY: `groups` keeps both loads within `bytes`, and the stores fill capacity that was just reserved.
    unsafe {
        let target = out.as_mut_ptr().add(out.len());
        for group in 0..groups {
            let source = bytes.as_ptr().add(group * width);
            let words = _mm256_shuffle_epi8(_mm256_loadu2_m128i(source.add(upper).cast(), source.cast()), shuffle);
            _mm256_storeu_si256(target.add(group * 8).cast(), _mm256_and_si256(_mm256_srlv_epi32(words, shifts), mask));
        }
        out.set_len(out.len() + written);
    }
    written
}

/// For each byte and each of its bits, the number of set bits below it, or -1 if it is clear.
static RANKS: [[i8; 8]; 256] = {
    let mut table = [[-1; 8]; 256];
    let mut index = 0;
    while index < 256 * 8 {
        let (byte, bit) = (index / 8, index % 8);
        if byte >> bit & 1 == 1 {
            table[byte][bit] = (byte & ((1 << bit) - 1)).count_ones() as i8;
        }
        index += 1;
    }
    table
};

/// Appends to `out`, for the first of `rows`, the next of `codes` where its bit is set and `null` where it is not.
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
pub fn expand(bits: &[u8], rows: Range<usize>, mut codes: &[i32], null: i32, out: &mut Vec<i32>) {
    let nulls = _mm256_castsi256_ps(_mm256_set1_epi32(null));
    out.reserve(rows.len());
    let mut done = 0;
    while done + 32 <= rows.len() && codes.len() >= 32 {
        let row = rows.start + done;
        for byte in ((word_at(bits, row / 8) >> (row % 8)) as u32).to_le_bytes() {
            // SAFETY: each of the four steps passes at most eight of the 32 codes, and stores within the capacity.
            unsafe {
                let ranks = _mm256_cvtepi8_epi32(_mm_loadl_epi64(RANKS[usize::from(byte)].as_ptr().cast()));
                let spread = _mm256_permutevar8x32_ps(_mm256_loadu_ps(codes.as_ptr().cast()), ranks);
                let filled = _mm256_blendv_ps(spread, nulls, _mm256_castsi256_ps(ranks));
                _mm256_storeu_ps(out.as_mut_ptr().add(out.len() + done).cast(), filled);
                codes = codes.get_unchecked(byte.count_ones() as usize..);
            }
            done += 8;
        }
    }
    // SAFETY: that many were just stored.
    unsafe { out.set_len(out.len() + done) };
}
