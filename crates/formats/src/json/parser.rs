//! Checks JSON text and finds the values in it.
//!
//! The parser is one loop, with all its methods inline so that its state stays in registers. Whatever is rare is a call
//! to [`Syntax`], which is not lent that state.

use std::cell::Cell;

use super::Syntax;
use super::document::{Document, Entry, Kind};
use super::spare::Spare;
use super::words::{digits_end, plain_end};

/// Jackson's limits.
const MAX_DEPTH: usize = 1000;
const MAX_DIGITS: usize = 1000;

impl Syntax {
    /// The first value of `text`, or `None` if there is none or it is malformed. Whatever follows is not looked at.
    #[inline]
    pub fn parse<'a>(&self, text: &'a [u8]) -> Option<Document<'a>> {
        thread_local!(static ENTRIES: Cell<Vec<Entry>> = const { Cell::new(Vec::new()) });
        let mut entries = Spare::take(&ENTRIES);
        self.find_values(text, &mut entries)?;
        Some(Document { text, entries })
    }

    /// Whether `text` holds nothing but spaces and comments.
    pub fn is_blank(&self, text: &[u8]) -> bool {
        Parser::new(self, text, &mut Vec::new()).peek().is_none()
    }

    fn find_values(&self, text: &[u8], entries: &mut Vec<Entry>) -> Option<()> {
        // Entries hold places in 32 bits. No string or record is longer.
        u32::try_from(text.len()).ok()?;
        Parser::new(self, text, entries).document()
    }
}

struct Parser<'a> {
    syntax: &'a Syntax,
    text: &'a [u8],
    at: usize,
    entries: &'a mut Vec<Entry>,
    /// How many arrays and objects have not ended.
    depth: usize,
    /// The entry of the last of those. Until one ends, its `size` holds the entry of the one around it.
    innermost: usize,
    in_object: bool,
}

impl<'a> Parser<'a> {
    #[inline(always)]
    fn new(syntax: &'a Syntax, text: &'a [u8], entries: &'a mut Vec<Entry>) -> Self {
        Self { syntax, text, at: 0, entries, depth: 0, innermost: 0, in_object: false }
    }

    #[inline(always)]
    fn document(&mut self) -> Option<()> {
        loop {
            if self.in_object {
                self.key()?;
            }
            match self.peek()? {
                b'"' => self.string()?,
                b'0'..=b'9' => self.number(self.at)?,
                bracket @ (b'[' | b'{') => {
                    self.open(bracket == b'{')?;
                    if !matches!(self.peek()?, b']' | b'}') {
                        continue;
                    }
                }
                b'-' if matches!(self.rest(), [_, b'0'..=b'9', ..]) => self.number(self.at + 1)?,
                b'\'' => self.single_quoted()?,
                _ => {
                    let (kind, length) = self.syntax.word(self.rest())?;
                    self.push(kind, self.at + length, false);
                }
            }
            loop {
                if self.depth == 0 {
                    return Some(());
                }
                if self.eat(b',') {
                    break;
                }
                self.close()?;
            }
        }
    }

    #[inline(always)]
    fn rest(&self) -> &'a [u8] {
        self.text.get(self.at..).unwrap_or_default()
    }

    /// Skips to the next token, and gives its first byte.
    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        loop {
            self.at += match *self.text.get(self.at)? {
                byte @ b'0'.. => return Some(byte),
                b' ' | b'\t' | b'\n' | b'\r' => 1,
                b'/' if let Some(length) = self.syntax.comment_length(self.rest()) => length,
                byte => return Some(byte),
            };
        }
    }

    /// Skips the next token if it is `mark`. Most have no space before them.
    #[inline(always)]
    fn eat(&mut self, mark: u8) -> bool {
        let found = self.text.get(self.at) == Some(&mark) || self.peek() == Some(mark);
        if found {
            self.at += 1;
        }
        found
    }

    /// Adds the value that lies between here and `end`, and goes there.
    #[inline(always)]
    fn push(&mut self, kind: Kind, end: usize, escaped: bool) {
        self.entries.push(Entry { start: self.at as u32, end: end as u32, size: 1, kind, escaped });
        self.at = end;
    }

    #[inline(always)]
    fn open(&mut self, is_object: bool) -> Option<()> {
        if self.depth == MAX_DEPTH {
            return None;
        }
        let kind = if is_object { Kind::Object } else { Kind::Array };
        let outer = std::mem::replace(&mut self.innermost, self.entries.len());
        self.entries.push(Entry { start: self.at as u32, end: 0, size: outer as u32, kind, escaped: false });
        self.at += 1;
        self.depth += 1;
        self.in_object = is_object;
        Some(())
    }

    #[inline(always)]
    fn close(&mut self) -> Option<()> {
        self.eat(if self.in_object { b'}' } else { b']' }).then_some(())?;
        let size = self.entries.len() - self.innermost;
        let entry = self.entries.get_mut(self.innermost)?;
        entry.end = self.at as u32;
        self.innermost = std::mem::replace(&mut entry.size, size as u32) as usize;
        self.depth -= 1;
        self.in_object = self.entries.get(self.innermost)?.kind == Kind::Object;
        Some(())
    }

    /// Reads a key and its colon.
    #[inline(always)]
    fn key(&mut self) -> Option<()> {
        if self.text.get(self.at) == Some(&b'"') || self.peek()? == b'"' {
            self.string()?;
        } else if self.rest().starts_with(b"'") {
            self.single_quoted()?;
        } else {
            self.push(Kind::String, self.at + self.syntax.name_length(self.rest())?, false);
        }
        self.eat(b':').then_some(())
    }

    #[inline(always)]
    fn string(&mut self) -> Option<()> {
        let stop = plain_end::<false>(self.text, self.at + 1);
        let (end, escaped) = match *self.text.get(stop)? {
            b'"' => (stop, false),
            _ => self.syntax.string_end(self.text, stop, b'"')?,
        };
        self.push_quoted(end, escaped);
        Some(())
    }

    #[inline(always)]
    fn single_quoted(&mut self) -> Option<()> {
        self.syntax.single_quotes.then_some(())?;
        let (end, escaped) = self.syntax.string_end(self.text, self.at + 1, b'\'')?;
        self.push_quoted(end, escaped);
        Some(())
    }

    /// Adds the string between the quotes here and at `end`.
    #[inline(always)]
    fn push_quoted(&mut self, end: usize, escaped: bool) {
        self.at += 1;
        self.push(Kind::String, end, escaped);
        self.at += 1;
    }

    /// Reads a number whose first digit is at `first`.
    #[inline(always)]
    fn number(&mut self, first: usize) -> Option<()> {
        let text = self.text;
        let some_digits_end = |at| Some(digits_end(text, at)).filter(|&end| end > at);
        let mut end = digits_end(text, first);
        if matches!(text.get(first..)?, [b'0', b'0'..=b'9', ..]) && !self.syntax.leading_zeros {
            return None;
        }
        let mut kind = Kind::Integer;
        if text.get(end) == Some(&b'.') {
            end = some_digits_end(end + 1)?;
            kind = Kind::Float;
        }
        if matches!(text.get(end), Some(b'e' | b'E')) {
            let has_sign = matches!(text.get(end + 1), Some(b'+' | b'-'));
            end = some_digits_end(end + 1 + usize::from(has_sign))?;
            kind = Kind::Float;
        }
        let ends_well = self.depth > 0 || text.get(end).is_none_or(u8::is_ascii_whitespace);
        (ends_well && end - first <= MAX_DIGITS).then(|| self.push(kind, end, false))
    }
}
