//! `SET key = value` and `RESET key`, whose operands are free text and not tokens.

use crate::ast::{Span, Statement};
use crate::lexer::Lexer;
use crate::token::{Terminal, Token};
use crate::{Dialect, ErrorKind, Result, SyntaxError, strings};

/// `None` for any other statement, including the forms of `SET` that the grammar has rules for.
pub fn parse(sql: &str) -> Option<Result<Statement>> {
    let mut tokens = Lexer::new(sql, Dialect::default()).map_while(Result::ok);
    let command = tokens.next().filter(|first| first.is_word(sql, &["SET", "RESET"]))?;
    let (second, third) = (tokens.next(), tokens.next());
    let span = Span::new(second.map_or(sql.len(), |token| token.span.start), sql.len());
    let operand = span.text(sql).trim_end_matches(|c: char| c == ';' || c.is_whitespace());

    if command.is_word(sql, &["RESET"]) {
        let error = || SyntaxError::new(ErrorKind::InvalidReset, "Write RESET or RESET key.", span);
        return Some(reset(operand).ok_or_else(error));
    }
    if second.zip(third).is_some_and(|(second, third)| has_own_rule(sql, &second, &third)) {
        return None;
    }
    let message = "Write SET, SET key or SET key = value, with backquotes around a key that has unusual characters.";
    Some(set(operand).ok_or_else(|| SyntaxError::new(ErrorKind::InvalidSet, message, span)))
}

fn has_own_rule(sql: &str, second: &Token, third: &Token) -> bool {
    let starts_operand = third.is_name() || matches!(third.kind(), Terminal::LeftParen | Terminal::String);
    (starts_operand && second.is_word(sql, &["VAR", "VARIABLE", "TIME", "CATALOG", "ROLE"]))
        || (third.is(Terminal::Eq) && second.is_word(sql, &["PATH"]))
}

fn reset(operand: &str) -> Option<Statement> {
    if operand.is_empty() {
        return Some(Statement::Reset(None));
    }
    let (key, rest) = key(operand)?;
    rest.is_empty().then_some(Statement::Reset(Some(key)))
}

fn set(operand: &str) -> Option<Statement> {
    if operand.is_empty() || operand == "-v" {
        return Some(Statement::ShowSettings { verbose: !operand.is_empty() });
    }
    let (key, rest) = key(operand)?;
    if rest.is_empty() {
        return Some(Statement::Set { key, value: None });
    }
    let value = rest.strip_prefix('=')?.trim_start();
    let value = match backquoted(value) {
        Some((unquoted, "")) => unquoted,
        _ if value.contains(';') => return None,
        _ => value.to_owned(),
    };
    Some(Statement::Set { key, value: Some(value) })
}

/// The key that `text` starts with, and the text after it.
fn key(text: &str) -> Option<(String, &str)> {
    backquoted(text).or_else(|| {
        let rest = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | ':' | '\\'));
        let key = text.strip_suffix(rest).filter(|key| !key.is_empty())?;
        Some((key.to_owned(), rest.trim_start()))
    })
}

fn backquoted(text: &str) -> Option<(String, &str)> {
    let token = Lexer::new(text, Dialect::default()).next()?.ok()?;
    let (quoted, rest) = text.split_at_checked(token.span.end)?;
    (token.is_name() && quoted.starts_with('`')).then(|| (strings::name(quoted).0, rest.trim_start()))
}
