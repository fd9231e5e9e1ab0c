//! Scans text eight bytes at a time. Most keys and numbers fit one word, so finding their end takes no branch.

const WORD: usize = size_of::<u64>();
/// Two SSE2 or NEON registers, which the compiler uses for a test of a whole block.
const BLOCK: usize = 32;

const fn each_byte(byte: u8) -> u64 {
    u64::from_le_bytes([byte; WORD])
}

const HIGH_BITS: u64 = each_byte(0x80);

/// The bytes from `at`, with the first lowest, and zeros past the end.
#[inline(always)]
pub(super) fn word_at(text: &[u8], at: usize) -> u64 {
    match text.get(at..at + WORD).and_then(<[u8]>::first_chunk) {
        Some(word) => u64::from_le_bytes(*word),
        None => {
            std::hint::cold_path();
            short_word(text.get(at..).unwrap_or_default())
        }
    }
}

/// Fewer than eight bytes, by loads that overlap.
#[inline(always)]
fn short_word(bytes: &[u8]) -> u64 {
    let length = bytes.len();
    if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        return u64::from(u32::from_le_bytes(*first)) | u64::from(u32::from_le_bytes(*last)) << (8 * (length - 4));
    }
    let byte = |at: usize| u64::from(bytes[at]) << (8 * at);
    if length == 0 { 0 } else { byte(0) | byte(length / 2) | byte(length - 1) }
}

/// Marks the high bit of each byte below `limit`. A borrow may mark later bytes too, so only the first mark counts.
#[inline(always)]
fn below(word: u64, limit: u8) -> u64 {
    word.wrapping_sub(each_byte(limit)) & !word & HIGH_BITS
}

#[inline(always)]
fn first_marked(marks: u64) -> usize {
    marks.trailing_zeros() as usize / 8
}

/// The place of the first double quote, backslash or control character from `at`, or else the end. With `ASCII`, a
/// byte beyond ASCII stops it too.
#[inline(always)]
pub(super) fn plain_end<const ASCII: bool>(text: &[u8], mut at: usize) -> usize {
    let start = at;
    loop {
        let word = word_at(text, at);
        // The flipped bit swaps the quote with the space, so that one test finds it and the control characters.
        let marks = below(word ^ each_byte(b'"' ^ b' '), b' ' + 1) | below(word ^ each_byte(b'\\'), 1);
        let marks = if ASCII { marks | word & HIGH_BITS } else { marks };
        if marks != 0 {
            return at + first_marked(marks);
        }
        at += WORD;
        if at == start + BLOCK {
            at += plain_blocks::<ASCII>(&text[at..]);
        }
    }
}

/// The length of the whole blocks at the start of `text` in which [`plain_end`] would not stop.
fn plain_blocks<const ASCII: bool>(text: &[u8]) -> usize {
    let stops = |byte: u8| (byte == b'"') | (byte == b'\\') | (byte < b' ') | (ASCII & !byte.is_ascii());
    let is_plain = |block: &&[u8; BLOCK]| !block.iter().fold(false, |any, &byte| any | stops(byte));
    text.as_chunks().0.iter().take_while(is_plain).count() * BLOCK
}

/// The place of the first byte from `at` that is not a digit, or else the end.
#[inline(always)]
pub(super) fn digits_end(text: &[u8], mut at: usize) -> usize {
    loop {
        let values = word_at(text, at) ^ each_byte(b'0');
        let marks = (values.wrapping_add(each_byte(0x80 - 10)) | values) & HIGH_BITS;
        if marks != 0 {
            return at + first_marked(marks);
        }
        at += WORD;
    }
}

/// The value of the `count` digits from `at`, if there are one to eight.
#[inline(always)]
pub(super) fn short_number(text: &[u8], at: usize, count: usize) -> Option<u64> {
    if !(1..=WORD).contains(&count) {
        return None;
    }
    // Neighbours are joined three times over: digits, then pairs, then fours.
    let digits = (word_at(text, at) ^ each_byte(b'0')) << (8 * (WORD - count));
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    Some((fours & 0xffff_ffff) * 10_000 + (fours >> 32))
}
