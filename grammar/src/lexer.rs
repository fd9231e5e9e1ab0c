//! Splits text into tokens.

use crate::ast::Span;
use crate::token::{Terminal, Token};
use crate::{Dialect, ErrorKind, Result, SyntaxError};

/// All the tokens of `sql`, with each `IDENTIFIER('a.b')` opened up into the name it spells.
pub fn tokenize(sql: &str, dialect: Dialect) -> Result<Vec<Token>> {
    if sql.len() > crate::MAX_LENGTH {
        return Err(SyntaxError::too_long());
    }
    let mut tokens = Vec::with_capacity(sql.len() / 4 + 2);
    for token in Lexer::new(sql, dialect) {
        dialect.go_on(tokens.len())?;
        let token = token?;
        tokens.push(token);
        if token.kind() == Terminal::RightParen {
            inline_identifier_clause(sql, &mut tokens);
        }
    }
    Ok(tokens)
}

/// A plain literal may stand wherever a name may. Any other argument is left to the grammar.
fn inline_identifier_clause(sql: &str, tokens: &mut Vec<Token>) {
    let [.., word, open, literal, close] = tokens[..] else { return };
    let is_clause = literal.is(Terminal::String) && open.is(Terminal::LeftParen) && word.is_word(sql, &["IDENTIFIER"]);
    let text = literal.span.text(sql);
    if !is_clause || !text.starts_with('\'') || text.contains('\\') || text.contains("''") {
        return;
    }
    let up_to_closing_quote = Span::new(0, literal.span.end - 1).text(sql);
    let inside = Lexer { position: literal.span.start + 1, ..Lexer::new(up_to_closing_quote, Dialect::default()) };
    let Ok(parts) = inside.collect::<Result<Vec<_>>>() else { return };
    let fits = |(i, part): (usize, &Token)| if i % 2 == 0 { part.is_name() } else { part.is(Terminal::Dot) };
    if parts.len() % 2 == 1 && parts.iter().enumerate().all(fits) {
        let as_name = |part: &Token| if part.is_name() { Token::new(Terminal::Name, part.span) } else { *part };
        tokens.truncate(tokens.len() - 4);
        tokens.push(Token::new(Terminal::IdentifierStart, Span::new(word.span.start, literal.span.start + 1)));
        tokens.extend(parts.iter().map(as_name));
        tokens.push(Token::new(Terminal::IdentifierEnd, Span::new(literal.span.end - 1, close.span.end)));
    }
}

pub struct Lexer<'a> {
    sql: &'a str,
    dialect: Dialect,
    position: usize,
    in_hint: bool,
    /// Open `array<`, `map<` and `struct<`, inside which `>>` is two tokens.
    open_types: usize,
    previous: Option<Token>,
}

impl Iterator for Lexer<'_> {
    type Item = Result<Token>;

    fn next(&mut self) -> Option<Self::Item> {
        if let Err(error) = self.skip_blanks() {
            return Some(Err(error));
        }
        let token = self.token(self.byte(self.position)?);
        self.position = token.span.end;
        self.previous = Some(token);
        Some(Ok(token))
    }
}

impl<'a> Lexer<'a> {
    pub fn new(sql: &'a str, dialect: Dialect) -> Self {
        Self { sql, dialect, position: 0, in_hint: false, open_types: 0, previous: None }
    }

    fn byte(&self, at: usize) -> Option<u8> {
        self.sql.as_bytes().get(at).copied()
    }

    fn bytes_from(&self, at: usize) -> &'a [u8] {
        self.sql.as_bytes().get(at..).unwrap_or_default()
    }

    fn char_at(&self, at: usize) -> Option<char> {
        self.sql.get(at..)?.chars().next()
    }

    fn skip_blanks(&mut self) -> Result<()> {
        loop {
            match self.bytes_from(self.position) {
                [b' ' | b'\t'..=b'\r', ..] => self.position += 1,
                [b'-', b'-', ..] => self.skip_line_comment(),
                [b'/', b'*', rest @ ..] if !rest.starts_with(b"+") => self.skip_bracketed_comment()?,
                [0x80..=0xFF, ..] => match self.char_at(self.position) {
                    Some(blank) if blank.is_whitespace() => self.position += blank.len_utf8(),
                    _ => return Ok(()),
                },
                _ => return Ok(()),
            }
        }
    }

    fn skip_line_comment(&mut self) {
        loop {
            match self.bytes_from(self.position) {
                [b'\\', b'\n', ..] => self.position += 2,
                [] | [b'\n' | b'\r', ..] => return,
                _ => self.position += 1,
            }
        }
    }

    /// Comments nest, but a hint inside one opens nothing.
    fn skip_bracketed_comment(&mut self) -> Result<()> {
        let opening = Span::new(self.position, self.position + 2);
        self.position = opening.end;
        let mut depth = 1_usize;
        while depth > 0 {
            self.position += match self.bytes_from(self.position) {
                [] => {
                    return Err(SyntaxError::new(
                        ErrorKind::UnclosedComment,
                        "This comment has no closing */.",
                        opening,
                    ));
                }
                [b'/', b'*', rest @ ..] if !rest.starts_with(b"+") => {
                    depth += 1;
                    2
                }
                [b'*', b'/', ..] => {
                    depth -= 1;
                    2
                }
                _ => 1,
            };
        }
        Ok(())
    }

    fn token(&mut self, first: u8) -> Token {
        let start = self.position;
        let second = self.byte(start + 1);
        match first {
            b'"' if self.dialect.double_quoted_identifiers => self.quoted(Terminal::Name, start, Escapes::Doubling),
            b'\'' | b'"' => self.quoted(Terminal::String, start, Escapes::DoublingAndBackslash),
            b'`' => self.quoted(Terminal::Name, start, Escapes::Doubling),
            b'r' | b'R' if matches!(second, Some(b'\'' | b'"')) => {
                self.quoted(Terminal::String, start + 1, Escapes::None)
            }
            b'0'..=b'9' => self.number(),
            b'.' if second.is_some_and(|b| b.is_ascii_digit()) => self.number(),
            _ => self.word_or_symbol(),
        }
    }

    fn word_or_symbol(&mut self) -> Token {
        let start = self.position;
        let span = Span::new(start, self.end_of_word(start));
        if span.end > start {
            return Token::word(span.text(self.sql), span);
        }
        let (terminal, length) = self.symbol();
        match terminal {
            Terminal::HintStart => self.in_hint = true,
            Terminal::HintEnd => self.in_hint = false,
            Terminal::Lt if self.previous.is_some_and(|word| word.is_word(self.sql, &["ARRAY", "MAP", "STRUCT"])) => {
                self.open_types += 1;
            }
            Terminal::Gt => self.open_types = self.open_types.saturating_sub(1),
            _ => {}
        }
        Token::new(terminal, Span::new(start, start + length))
    }

    fn end_of_word(&self, mut at: usize) -> usize {
        loop {
            at += match self.byte(at) {
                Some(b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_') => 1,
                Some(0x80..) => match self.char_at(at) {
                    Some(letter) if letter.is_alphabetic() => letter.len_utf8(),
                    _ => return at,
                },
                _ => return at,
            };
        }
    }

    fn end_of_digits(&self, at: usize) -> usize {
        at + self.bytes_from(at).iter().take_while(|b| b.is_ascii_digit()).count()
    }

    /// A number, or else a name that starts with digits, such as `1st`.
    fn number(&mut self) -> Token {
        let start = self.position;
        let whole = self.end_of_digits(start);
        let mut end = if self.byte(whole) == Some(b'.') { self.end_of_digits(whole + 1) } else { whole };
        match self.bytes_from(end) {
            [b'e' | b'E', b'0'..=b'9', ..] => end = self.end_of_digits(end + 1),
            [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => end = self.end_of_digits(end + 2),
            _ => {}
        }
        let suffix = Span::new(end, self.end_of_word(end));
        let has_suffix = |any: &[&str]| any.iter().any(|one| one.eq_ignore_ascii_case(suffix.text(self.sql)));
        if has_suffix(&["", "F", "D", "BD"]) || (end == whole && has_suffix(&["L", "S", "Y"])) {
            Token::new(Terminal::Number, Span::new(start, suffix.end))
        } else if whole > start && self.end_of_word(start) == whole {
            Token::new(Terminal::Number, Span::new(start, whole))
        } else {
            self.word_or_symbol()
        }
    }

    fn quoted(&self, terminal: Terminal, opening: usize, escapes: Escapes) -> Token {
        let quote = self.byte(opening);
        let mut at = opening + 1;
        while let Some(byte) = self.byte(at) {
            let is_quote = Some(byte) == quote;
            let is_escape = (is_quote && escapes != Escapes::None && self.byte(at + 1) == quote)
                || (byte == b'\\' && escapes == Escapes::DoublingAndBackslash);
            if is_quote && !is_escape {
                return Token::new(terminal, Span::new(self.position, at + 1));
            }
            at += if is_escape { 2 } else { 1 };
        }
        Token::new(Terminal::Unknown, Span::new(self.position, self.sql.len()))
    }

    fn symbol(&self) -> (Terminal, usize) {
        use Terminal::*;
        match self.bytes_from(self.position) {
            [b'(', ..] => (LeftParen, 1),
            [b')', ..] => (RightParen, 1),
            [b'[', ..] => (LeftBracket, 1),
            [b']', ..] => (RightBracket, 1),
            [b',', ..] => (Comma, 1),
            [b'.', ..] => (Dot, 1),
            [b';', ..] => (Semicolon, 1),
            [b'?', ..] => (Question, 1),
            [b':', b':', ..] => (DoubleColon, 2),
            [b':', ..] => (Colon, 1),
            [b'=', b'>', ..] => (FatArrow, 2),
            [b'=', b'=', ..] => (Eq, 2),
            [b'=', ..] => (Eq, 1),
            [b'<', b'=', b'>', ..] => (NullSafeEq, 3),
            [b'<', b'>', ..] | [b'!', b'=', ..] => (NotEq, 2),
            [b'<', b'=', ..] | [b'!', b'>', ..] => (LtEq, 2),
            [b'<', b'<', ..] => (ShiftLeft, 2),
            [b'<', ..] => (Lt, 1),
            [b'>', b'>', b'>', ..] if self.open_types == 0 => (ShiftRightUnsigned, 3),
            [b'>', b'>', ..] if self.open_types == 0 => (ShiftRight, 2),
            [b'>', b'=', ..] | [b'!', b'<', ..] => (GtEq, 2),
            [b'>', ..] => (Gt, 1),
            [b'!', ..] => (Bang, 1),
            [b'+', ..] => (Plus, 1),
            [b'-', b'>', ..] => (Arrow, 2),
            [b'-', ..] => (Minus, 1),
            [b'*', b'/', ..] if self.in_hint => (HintEnd, 2),
            [b'*', ..] => (Star, 1),
            [b'/', b'*', b'+', ..] => (HintStart, 3),
            [b'/', ..] => (Slash, 1),
            [b'%', ..] => (Percent, 1),
            [b'~', ..] => (Tilde, 1),
            [b'&', ..] => (Ampersand, 1),
            [b'^', ..] => (Caret, 1),
            [b'|', b'|', ..] => (Concat, 2),
            [b'|', b'>', ..] => (PipeArrow, 2),
            [b'|', ..] => (Bar, 1),
            _ => (Unknown, self.char_at(self.position).map_or(1, char::len_utf8)),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Escapes {
    None,
    Doubling,
    DoublingAndBackslash,
}
