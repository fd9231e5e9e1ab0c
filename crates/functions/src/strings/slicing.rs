//! Parts of a string, by position.

use std::ops::Range;

use super::utf8;
use crate::prelude::*;

/// The characters or bytes that `substring` takes. `total` is asked for only if `position` counts from the end.
#[inline]
fn span(position: i32, length: i32, total: impl FnOnce() -> usize) -> Range<usize> {
    let start = match i64::from(position) {
        from_end @ ..0 => total() as i64 + from_end,
        from_start => (from_start - 1).max(0),
    };
    start.max(0) as usize..(start + i64::from(length)).max(0) as usize
}

/// `len` characters from `pos`, which counts from the end if it is negative.
#[scalar("substring, substr(str: string, pos: int, len: int = 2147483647) -> string", batch)]
#[example("substring('façade', 3, 2), substr('façade', -3), substring('façade' FROM 2 FOR 1)" => "ça, ade, a")]
fn substring(text: &[u8], position: i32, length: i32) -> &[u8] {
    let span = span(position, length, || utf8::length(text));
    utf8::split_at(utf8::split_at(text, span.start).1, span.len()).0
}

/// `len` bytes from `pos`.
#[scalar("substring, substr(bytes: exact binary, pos: int, len: int = 2147483647) -> binary")]
#[example("hex(substring(X'0A0B0C', 2))" => "0B0C")]
fn subbytes(bytes: &[u8], position: i32, length: i32) -> &[u8] {
    let span = span(position, length, || bytes.len());
    bytes.get(span.start..span.end.min(bytes.len())).unwrap_or_default()
}
