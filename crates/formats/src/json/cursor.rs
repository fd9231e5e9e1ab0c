//! Reads the tokens of JSON text, and checks each.
//!
//! Its methods are inline, so that a loop keeps the place in a register. Whatever is rare is a call to [`Syntax`].

use super::Syntax;
use super::document::{Entry, Kind, Node};
use super::words::{digits_end, plain_end};

/// Jackson's limits.
const MAX_DEPTH: usize = 1000;
const MAX_DIGITS: usize = 1000;

/// A place in a text. A method that answers `None` has found the text malformed, and leaves the place arbitrary.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub(super) syntax: &'a Syntax,
    pub(super) text: &'a [u8],
    pub(super) at: usize,
    /// How many arrays and objects are around it.
    pub(super) depth: usize,
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn new(syntax: &'a Syntax, text: &'a [u8]) -> Self {
        // An entry holds places in 32 bits, as a string's view does.
        Self { syntax, text: &text[..text.len().min(u32::MAX as usize)], at: 0, depth: 0 }
    }

    /// Skips to the next token, and gives its first byte.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            let byte = *self.text.get(self.at)?;
            if byte > b' ' && byte != b'/' {
                return Some(byte);
            }
            self.at += match byte {
                b' ' | b'\t' | b'\n' | b'\r' => 1,
                b'/' if let Some(length) = self.syntax.comment_length(self.rest()) => length,
                _ => return Some(byte),
            };
        }
    }

    /// Reads a value, and gives what `read` makes of it.
    #[inline(always)]
    pub fn value<R>(&mut self, read: impl FnOnce(Node) -> R) -> Option<R> {
        let (document, entry);
        Some(read(match self.peek()? {
            b'[' | b'{' => {
                document = self.document()?;
                document.root()
            }
            first => {
                entry = self.scalar(first)?;
                Node::leaf(self.text, &entry)
            }
        }))
    }

    /// Checks a value, and passes it.
    #[inline(always)]
    pub fn skip(&mut self) -> Option<()> {
        self.value(|_| ())
    }

    /// Goes through the array that was peeked at. `read` must pass each element.
    #[inline(always)]
    pub fn elements(&mut self, mut read: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.enter()?;
        let mut is_first = true;
        while self.next_item(std::mem::take(&mut is_first), b']')? {
            read(self)?;
        }
        Some(())
    }

    /// Goes through the object that was peeked at. `read` is given each key, and must pass its value.
    #[inline(always)]
    pub fn entries(&mut self, mut read: impl FnMut(Node, &mut Self) -> Option<()>) -> Option<()> {
        self.enter()?;
        let mut is_first = true;
        while self.next_item(std::mem::take(&mut is_first), b'}')? {
            let key = self.key()?;
            read(Node::leaf(self.text, &key), self)?;
        }
        Some(())
    }

    /// Counts the array or object that was peeked at as entered. Its bracket is not yet passed.
    #[inline(always)]
    pub(super) fn enter(&mut self) -> Option<()> {
        self.depth += 1;
        (self.depth <= MAX_DEPTH).then_some(())
    }

    /// Passes the opening bracket or the comma before an item, or else leaves by `close` and answers false.
    #[inline(always)]
    pub(super) fn next_item(&mut self, is_first: bool, close: u8) -> Option<bool> {
        if is_first {
            self.at += 1;
            if self.peek()? != close {
                return Some(true);
            }
        } else if self.eat(b',') {
            return Some(true);
        }
        self.depth -= 1;
        self.eat(close).then_some(false)
    }

    #[inline(always)]
    pub(super) fn rest(&self) -> &'a [u8] {
        self.text.get(self.at..).unwrap_or_default()
    }

    /// Passes the next token if it is `mark`. Most have no space before them.
    #[inline(always)]
    fn eat(&mut self, mark: u8) -> bool {
        let found = self.text.get(self.at) == Some(&mark) || self.peek() == Some(mark);
        if found {
            self.at += 1;
        }
        found
    }

    /// Passes the token that lies between here and `end`.
    #[inline(always)]
    fn token(&mut self, kind: Kind, end: usize, escaped: bool) -> Entry {
        let start = std::mem::replace(&mut self.at, end);
        Entry { start: start as u32, end: end as u32, size: 1, kind, escaped }
    }

    /// Reads a key and its colon.
    #[inline(always)]
    pub(super) fn key(&mut self) -> Option<Entry> {
        let key = match self.peek()? {
            b'"' => self.string()?,
            b'\'' => self.single_quoted()?,
            _ => self.token(Kind::String, self.at + self.syntax.name_length(self.rest())?, false),
        };
        self.eat(b':').then_some(key)
    }

    /// Reads a value that is not an array or an object, whose `first` byte was peeked at.
    #[inline(always)]
    pub(super) fn scalar(&mut self, first: u8) -> Option<Entry> {
        if first == b'"' {
            return self.string();
        }
        let first_digit = self.at + usize::from(first == b'-');
        if self.text.get(first_digit)?.is_ascii_digit() {
            return self.number(first_digit);
        }
        if first == b'\'' {
            return self.single_quoted();
        }
        let (kind, length) = self.syntax.word(self.rest())?;
        Some(self.token(kind, self.at + length, false))
    }

    #[inline(always)]
    fn string(&mut self) -> Option<Entry> {
        let stop = plain_end(self.text, self.at + 1);
        let (end, escaped) = match *self.text.get(stop)? {
            b'"' => (stop, false),
            _ => self.syntax.string_end(self.text, stop, b'"')?,
        };
        Some(self.quoted(end, escaped))
    }

    #[inline(always)]
    fn single_quoted(&mut self) -> Option<Entry> {
        self.syntax.single_quotes.then_some(())?;
        let (end, escaped) = self.syntax.string_end(self.text, self.at + 1, b'\'')?;
        Some(self.quoted(end, escaped))
    }

    /// Passes the string between the quotes here and at `end`.
    #[inline(always)]
    fn quoted(&mut self, end: usize, escaped: bool) -> Entry {
        self.at += 1;
        let string = self.token(Kind::String, end, escaped);
        self.at += 1;
        string
    }

    #[inline(always)]
    fn number(&mut self, first_digit: usize) -> Option<Entry> {
        let text = self.text;
        let mut end = digits_end(text, first_digit);
        // Whether a number starts with a zero is hard to predict, so the three tests make one branch.
        if (text[first_digit] == b'0') & (end > first_digit + 1) & !self.syntax.leading_zeros {
            return None;
        }
        let mut kind = Kind::Integer;
        if text.get(end) == Some(&b'.') {
            end = some_digits_end(text, end + 1)?;
            kind = Kind::Float;
        }
        if matches!(text.get(end), Some(b'e' | b'E')) {
            let has_sign = matches!(text.get(end + 1), Some(b'+' | b'-'));
            end = some_digits_end(text, end + 1 + usize::from(has_sign))?;
            kind = Kind::Float;
        }
        let ends_well = self.depth > 0 || text.get(end).is_none_or(u8::is_ascii_whitespace);
        (ends_well && end - first_digit <= MAX_DIGITS).then(|| self.token(kind, end, false))
    }
}

#[inline(always)]
fn some_digits_end(text: &[u8], at: usize) -> Option<usize> {
    Some(digits_end(text, at)).filter(|&end| end > at)
}
