//! One parsed JSON value, as a flat list of places in its text. Strings and numbers are decoded only when read.

use std::borrow::Cow;
use std::ops::Range;

use firesteel_types::text::{DoubleText, parse_double};

use super::write_string;
use crate::put;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Null,
    Boolean(bool),
    Integer,
    /// A number with a point or an exponent, or one that is not finite.
    Float,
    String,
    Array,
    Object,
}

#[derive(Debug)]
pub(super) struct Entry {
    pub kind: Kind,
    /// A string's is without its quotes.
    pub span: Range<usize>,
    pub escaped: bool,
    /// The entries that this value takes up. An object is followed by its keys and values in turn.
    pub size: usize,
}

#[derive(Debug)]
pub struct Document<'a> {
    pub(super) text: &'a [u8],
    /// Never empty.
    pub(super) entries: Vec<Entry>,
    pub(super) length: usize,
}

impl Document<'_> {
    pub fn root(&self) -> Node<'_> {
        Node { text: self.text, entries: &self.entries }
    }

    /// Where the value ends in the text. Whatever follows was not looked at.
    pub fn end(&self) -> usize {
        self.length
    }
}

/// A value within a [`Document`].
#[derive(Clone, Copy, Debug)]
pub struct Node<'a> {
    text: &'a [u8],
    /// Its own entry, then those within it.
    entries: &'a [Entry],
}

impl<'a> Node<'a> {
    pub fn kind(self) -> Kind {
        self.entries[0].kind
    }

    /// The value as it was written; for a string, what is between its quotes.
    pub fn source(self) -> &'a [u8] {
        &self.text[self.entries[0].span.clone()]
    }

    /// A string's characters.
    pub fn string(self) -> Cow<'a, [u8]> {
        if self.entries[0].escaped { unescape(self.source()).into() } else { self.source().into() }
    }

    /// An array's elements.
    pub fn elements(self) -> impl Iterator<Item = Self> {
        let mut rest = &self.entries[1..];
        std::iter::from_fn(move || {
            let entries = rest.split_off(..rest.first()?.size)?;
            Some(Self { text: self.text, entries })
        })
    }

    /// An object's keys and values.
    pub fn fields(self) -> impl Iterator<Item = (Cow<'a, [u8]>, Self)> {
        let mut all = self.elements();
        std::iter::from_fn(move || Some((all.next()?.string(), all.next()?)))
    }

    /// Appends a string's characters, or any other value as [`Node::write`] does.
    pub fn write_unquoted(self, out: &mut Vec<u8>) {
        if self.kind() == Kind::String { out.extend_from_slice(&self.string()) } else { self.write(out) }
    }

    /// Appends the value with no spaces, and with numbers as Java prints them.
    pub fn write(self, out: &mut Vec<u8>) {
        match self.kind() {
            Kind::Null | Kind::Boolean(_) => out.extend_from_slice(self.source()),
            Kind::Integer => match firesteel_types::text::parse_integer(self.source()) {
                Some(value) => put(out, value),
                None => out.extend_from_slice(self.source()),
            },
            Kind::Float => match parse_double(self.source()).unwrap_or(f64::NAN) {
                value if value.is_finite() => put(out, DoubleText(value)),
                value => put(out, format_args!("\"{}\"", DoubleText(value))),
            },
            Kind::String => write_string(&self.string(), out),
            Kind::Array | Kind::Object => {
                let [open, pair, close] = if self.kind() == Kind::Array { *b"[,]" } else { *b"{:}" };
                out.push(open);
                for (position, item) in self.elements().enumerate() {
                    out.extend((position > 0).then_some(if position % 2 == 1 { pair } else { b',' }));
                    item.write(out);
                }
                out.push(close);
            }
        }
    }
}

/// The UTF-16 unit of a `\uXXXX` at the start of `text`.
pub(super) fn unicode_escape(text: &[u8]) -> Option<u16> {
    let digits = text.strip_prefix(b"\\u")?.get(..4)?;
    digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
}

fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len());
    while let Some(plain) = memchr::memchr(b'\\', text) {
        out.extend_from_slice(&text[..plain]);
        text = &text[plain..];
        let units: Vec<_> = text.chunks(6).map_while(unicode_escape).collect();
        if units.is_empty() {
            let named = |byte| b"bfnrt".iter().position(|&name| name == byte).map_or(byte, |at| b"\x08\x0c\n\r\t"[at]);
            out.extend(text.get(1).copied().map(named));
            text = text.get(2..).unwrap_or_default();
        } else {
            text = &text[6 * units.len()..];
            // Java writes half of a surrogate pair as a question mark.
            char::decode_utf16(units).for_each(|character| put(&mut out, character.unwrap_or('?')));
        }
    }
    out.extend_from_slice(text);
    out
}
