//! Checks JSON text and finds the values in it.

use std::ops::Range;

use firesteel_types::Result;

use super::document::{Document, Entry, Kind, unicode_escape};
use crate::Options;

/// Jackson's limits.
const MAX_DEPTH: usize = 1000;
const MAX_DIGITS: usize = 1000;

/// What is allowed beyond standard JSON.
#[derive(Clone, Copy, Debug, Default)]
pub struct Syntax {
    pub comments: bool,
    pub unquoted_names: bool,
    pub single_quotes: bool,
    pub leading_zeros: bool,
    /// `NaN` and the infinities.
    pub non_numeric_numbers: bool,
    pub any_escape: bool,
    pub control_characters: bool,
}

impl Syntax {
    pub fn new(options: &Options) -> Result<Self> {
        Ok(Self {
            comments: options.flag("allowComments", false)?,
            unquoted_names: options.flag("allowUnquotedFieldNames", false)?,
            single_quotes: options.flag("allowSingleQuotes", true)?,
            leading_zeros: options.flag("allowNumericLeadingZeros", false)?,
            non_numeric_numbers: options.flag("allowNonNumericNumbers", true)?,
            any_escape: options.flag("allowBackslashEscapingAnyCharacter", false)?,
            control_characters: options.flag("allowUnquotedControlChars", false)?,
        })
    }

    /// The first value of `text`, or `None` if there is none or it is malformed.
    pub fn parse(self, text: &[u8]) -> Option<Document<'_>> {
        let mut parser = Parser { syntax: self, text, at: 0, entries: Vec::with_capacity(16), open: Vec::new() };
        loop {
            if parser.value()? && parser.after_value()? {
                return Some(Document { text, entries: parser.entries, length: parser.at });
            }
        }
    }

    /// Whether `text` holds nothing but spaces and comments.
    pub fn is_blank(self, text: &[u8]) -> bool {
        Parser { syntax: self, text, at: 0, entries: Vec::new(), open: Vec::new() }.peek().is_none()
    }
}

struct Parser<'a> {
    syntax: Syntax,
    text: &'a [u8],
    at: usize,
    entries: Vec<Entry>,
    /// The entries of the arrays and objects that have not ended.
    open: Vec<usize>,
}

fn is_name_part(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a [u8] {
        self.text.get(self.at..).unwrap_or_default()
    }

    fn skip_while(&mut self, test: impl Fn(&u8) -> bool) -> usize {
        let count = self.rest().iter().take_while(|byte| test(byte)).count();
        self.at += count;
        count
    }

    fn eat(&mut self, any: &[u8]) -> bool {
        let found = self.rest().first().is_some_and(|byte| any.contains(byte));
        self.at += usize::from(found);
        found
    }

    /// Skips to the next token, and gives its first byte.
    fn peek(&mut self) -> Option<u8> {
        loop {
            self.at += match self.rest() {
                [b' ' | b'\t' | b'\n' | b'\r', ..] => 1,
                rest @ [b'/', b'/', ..] if self.syntax.comments => {
                    memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())
                }
                [b'/', b'*', rest @ ..] if self.syntax.comments => match memchr::memmem::find(rest, b"*/") {
                    Some(length) => length + 4,
                    None => return Some(b'/'),
                },
                rest => return rest.first().copied(),
            };
        }
    }

    fn push(&mut self, kind: Kind, span: Range<usize>, escaped: bool) {
        self.entries.push(Entry { kind, span, escaped, size: 1 });
    }

    /// Reads a value, or else enters an array or object that is not empty and answers false.
    fn value(&mut self) -> Option<bool> {
        let (first, start) = (self.peek()?, self.at);
        match first {
            b'[' | b'{' if self.open.len() < MAX_DEPTH => {
                self.open.push(self.entries.len());
                self.push(if first == b'[' { Kind::Array } else { Kind::Object }, start..start, false);
                self.at += 1;
                if matches!(self.peek()?, b']' | b'}') {
                    return self.close().map(|()| true);
                }
                return if first == b'{' { self.key().map(|()| false) } else { Some(false) };
            }
            b'"' | b'\'' => self.string(first)?,
            _ => {
                let kind = if matches!(self.rest(), [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..]) {
                    self.number()?
                } else {
                    self.word()?
                };
                self.push(kind, start..self.at, false);
            }
        }
        Some(true)
    }

    /// Goes on to the next value, or else answers true at the end of the document.
    fn after_value(&mut self) -> Option<bool> {
        while let Some(&innermost) = self.open.last() {
            if self.peek()? != b',' {
                self.close()?;
                continue;
            }
            self.at += 1;
            if self.entries[innermost].kind == Kind::Object {
                self.key()?;
            }
            return Some(false);
        }
        Some(true)
    }

    fn close(&mut self) -> Option<()> {
        let (position, count) = (self.open.pop()?, self.entries.len());
        self.eat(if self.entries[position].kind == Kind::Array { b"]" } else { b"}" }).then_some(())?;
        let entry = &mut self.entries[position];
        (entry.span.end, entry.size) = (self.at, count - position);
        Some(())
    }

    fn key(&mut self) -> Option<()> {
        match self.peek()? {
            quote @ (b'"' | b'\'') => self.string(quote)?,
            _ => {
                let length = self.skip_while(|byte| is_name_part(byte) || b"@#*+-".contains(byte));
                (self.syntax.unquoted_names && length > 0).then_some(())?;
                self.push(Kind::String, self.at - length..self.at, false);
            }
        }
        self.peek()?;
        self.eat(b":").then_some(())
    }

    fn string(&mut self, quote: u8) -> Option<()> {
        (quote == b'"' || self.syntax.single_quotes).then_some(())?;
        self.at += 1;
        let (start, mut escaped) = (self.at, false);
        loop {
            let plain = &self.rest()[..memchr::memchr2(quote, b'\\', self.rest())?];
            (self.syntax.control_characters || plain.iter().all(|&byte| byte >= b' ')).then_some(())?;
            self.at += plain.len();
            self.at += match *self.rest() {
                [b'\\', b'u', ..] => unicode_escape(self.rest()).map(|_| 6)?,
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
                [b'\\', other, ..] if self.syntax.any_escape || (other == b'\'' && self.syntax.single_quotes) => 2,
                [b'\\', ..] => return None,
                _ => break,
            };
            escaped = true;
        }
        self.push(Kind::String, start..self.at, escaped);
        self.at += 1;
        Some(())
    }

    fn number(&mut self) -> Option<Kind> {
        self.eat(b"-");
        let (start, mut kind) = (self.at, Kind::Integer);
        (self.syntax.leading_zeros || !matches!(self.rest(), [b'0', b'0'..=b'9', ..])).then_some(())?;
        self.skip_while(u8::is_ascii_digit);
        for (marks, signs) in [(&b"."[..], &b""[..]), (b"eE", b"+-")] {
            if self.eat(marks) {
                self.eat(signs);
                kind = (self.skip_while(u8::is_ascii_digit) > 0).then_some(Kind::Float)?;
            }
        }
        let ends_well = !self.open.is_empty() || self.rest().first().is_none_or(u8::is_ascii_whitespace);
        (ends_well && self.at - start <= MAX_DIGITS).then_some(kind)
    }

    fn word(&mut self) -> Option<Kind> {
        let start = self.at;
        self.eat(b"+-");
        self.skip_while(is_name_part);
        match &self.text[start..self.at] {
            b"null" => Some(Kind::Null),
            b"true" => Some(Kind::Boolean(true)),
            b"false" => Some(Kind::Boolean(false)),
            word => (self.syntax.non_numeric_numbers && is_non_numeric(word)).then_some(Kind::Float),
        }
    }
}

pub(super) fn is_non_numeric(word: &[u8]) -> bool {
    matches!(word, b"NaN" | b"Infinity" | b"+Infinity" | b"-Infinity" | b"+INF" | b"-INF")
}
