//! What Jackson allows beyond standard JSON, and the tokens that are too rare to be read inline.

use firesteel_types::Result;

use super::document::{Kind, unicode_escape};
use super::words::plain_end;
use crate::Options;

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

    /// The length of the comment at the start of `text`, if there is one.
    #[cold]
    pub(super) fn comment_length(&self, text: &[u8]) -> Option<usize> {
        match text {
            _ if !self.comments => None,
            [b'/', b'/', ..] => Some(memchr::memchr2(b'\n', b'\r', text).unwrap_or(text.len())),
            [b'/', b'*', rest @ ..] => Some(memchr::memmem::find(rest, b"*/")? + "/**/".len()),
            _ => None,
        }
    }

    /// The place of the `quote` that ends a string which has reached `at`, and whether an escape comes before it.
    #[inline(never)]
    pub(super) fn string_end(&self, text: &[u8], mut at: usize, quote: u8) -> Option<(usize, bool)> {
        let mut escaped = false;
        loop {
            if quote == b'"' {
                at = plain_end(text, at);
            }
            let rest = text.get(at..)?;
            at += match *rest.first()? {
                byte if byte == quote => return Some((at, escaped)),
                b'\\' => {
                    escaped = true;
                    self.escape_length(rest)?
                }
                ..b' ' if !self.control_characters => return None,
                _ => 1,
            };
        }
    }

    fn escape_length(&self, text: &[u8]) -> Option<usize> {
        match *text.get(1)? {
            b'u' => unicode_escape(text).map(|_| 6),
            b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't' => Some(2),
            other => (self.any_escape || (other == b'\'' && self.single_quotes)).then_some(2),
        }
    }

    /// The length of the key without quotes at the start of `text`.
    #[cold]
    pub(super) fn name_length(&self, text: &[u8]) -> Option<usize> {
        let length = text.iter().take_while(|&&byte| is_name_part(byte) || b"@#*+-".contains(&byte)).count();
        (self.unquoted_names && length > 0).then_some(length)
    }

    /// The kind and length of the word at the start of `text`, such as `true` or `NaN`.
    #[inline(always)]
    pub(super) fn word(&self, text: &[u8]) -> Option<(Kind, usize)> {
        let (kind, length) = match text {
            [b'n', b'u', b'l', b'l', ..] => (Kind::Null, 4),
            [b't', b'r', b'u', b'e', ..] => (Kind::Boolean(true), 4),
            [b'f', b'a', b'l', b's', b'e', ..] => (Kind::Boolean(false), 5),
            _ => (Kind::Float, self.non_numeric_length(text)?),
        };
        text.get(length).is_none_or(|&next| !is_name_part(next)).then_some((kind, length))
    }

    #[cold]
    fn non_numeric_length(&self, text: &[u8]) -> Option<usize> {
        NON_NUMERIC.iter().find(|word| self.non_numeric_numbers && text.starts_with(word)).map(|word| word.len())
    }
}

pub(super) const NON_NUMERIC: [&[u8]; 6] = [b"NaN", b"Infinity", b"+Infinity", b"-Infinity", b"+INF", b"-INF"];

#[inline]
fn is_name_part(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}
