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

/// `word` with zeros after its first `count` bytes.
#[inline(always)]
pub(super) fn first_bytes(word: u64, count: usize) -> u64 {
    if count < WORD { word & !(u64::MAX << (8 * count)) } else { word }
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

/// Marks, as [`below`] does, the bytes at which [`plain_end`] stops.
#[inline(always)]
fn stops(word: u64) -> u64 {
    // The flipped bit swaps the quote with the space, so that one test finds it and the control characters.
    below(word ^ each_byte(b'"' ^ b' '), b' ' + 1) | below(word ^ each_byte(b'\\'), 1)
}

/// As [`stops`], and the bytes beyond ASCII too.
#[inline(always)]
fn irregular(word: u64) -> u64 {
    stops(word) | word & HIGH_BITS
}

/// Appends `text` in quotes if it is ASCII that needs no escape, and answers whether it is. Short text is checked and
/// copied by whole words, because a copy of any other length is a call.
#[inline(always)]
pub(super) fn quote_plain(text: &[u8], out: &mut Vec<u8>) -> bool {
    const QUOTE: u64 = b'"' as u64;
    let word = |at| word_at(text, at);
    let start = out.len();
    let length = text.len();
    if length < WORD {
        let whole = short_word(text);
        if first_marked(irregular(whole)) < length {
            return false;
        }
        out.extend_from_slice(&(u128::from(QUOTE) | u128::from(whole | QUOTE << (8 * length)) << 8).to_le_bytes());
        out.truncate(start + length + 2);
        return true;
    }
    let last = word(length - WORD);
    if length <= 2 * WORD {
        if irregular(word(0)) | irregular(last) != 0 {
            return false;
        }
        out.push(b'"');
        out.extend_from_slice(&word(0).to_le_bytes());
        out.truncate(start + 1 + length - WORD);
        out.extend_from_slice(&last.to_le_bytes());
    } else {
        if !is_plain(text, last) {
            return false;
        }
        out.push(b'"');
        out.extend_from_slice(text);
    }
    out.push(b'"');
    true
}

/// Whether `text`, whose last word is `last`, is ASCII that needs no escape.
#[inline]
fn is_plain(text: &[u8], last: u64) -> bool {
    let words = text.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word));
    words.fold(irregular(last), |marks, word| marks | irregular(word)) == 0
}

/// The place of the first double quote, backslash or control character from `at`, or else the end.
#[inline(always)]
pub(super) fn plain_end(text: &[u8], mut at: usize) -> usize {
    let start = at;
    loop {
        let marks = stops(word_at(text, at));
        if marks != 0 {
            return at + first_marked(marks);
        }
        at += WORD;
        if at == start + BLOCK {
            at += plain_blocks(&text[at..]);
        }
    }
}

/// The length of the whole blocks at the start of `text` in which [`plain_end`] would not stop.
fn plain_blocks(text: &[u8]) -> usize {
    let is_stop = |byte: u8| (byte == b'"') | (byte == b'\\') | (byte < b' ');
    let is_plain = |block: &&[u8; BLOCK]| !block.iter().fold(false, |any, &byte| any | is_stop(byte));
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
