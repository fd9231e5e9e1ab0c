//! Characters in strings that need not be valid UTF-8. As in Spark, a character's first byte gives its length.

#[inline]
fn width(first: u8) -> usize {
    match first {
        0xC2..=0xDF => 2,
        0xE0..=0xEF => 3,
        0xF0..=0xF4 => 4,
        _ => 1,
    }
}

/// Each character's bytes.
pub(crate) fn characters(mut text: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    std::iter::from_fn(move || text.split_off(..width(*text.first()?).min(text.len())))
}

/// The number of characters.
#[inline]
pub(crate) fn length(text: &[u8]) -> usize {
    if text.is_ascii() { text.len() } else { characters(text).count() }
}

/// The first `count` characters, and the rest.
#[inline]
pub(crate) fn split_at(text: &[u8], count: usize) -> (&[u8], &[u8]) {
    let bytes = count.min(text.len());
    text.split_at(if text[..bytes].is_ascii() { bytes } else { characters(text).take(count).map(<[u8]>::len).sum() })
}
