//! Splits a script into statements.

use crate::Dialect;
use crate::ast::Span;
use crate::lexer::Lexer;
use crate::token::Terminal;

/// The statements of `script`, without their semicolons and the comments around them.
///
/// A quote or comment that is never closed runs to the end, so that parsing the last statement reports it.
pub fn split_statements(script: &str) -> Vec<Span> {
    let mut statements = Vec::new();
    let mut current: Option<Span> = None;
    for token in Lexer::new(script, Dialect::default()) {
        let span = match token {
            Ok(token) if token.is(Terminal::Semicolon) => {
                statements.extend(current.take());
                continue;
            }
            Ok(token) => token.span,
            Err(error) => Span::new(error.span.start, script.len()),
        };
        current.get_or_insert(span).end = span.end;
    }
    statements.extend(current);
    statements
}

/// Whether `script` ends with a semicolon that is outside every quote and comment.
pub fn is_complete(script: &str) -> bool {
    matches!(Lexer::new(script, Dialect::default()).last(), Some(Ok(token)) if token.is(Terminal::Semicolon))
}
