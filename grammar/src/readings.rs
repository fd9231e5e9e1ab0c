//! Gives tokens the further readings that their neighbours allow.
//!
//! A reading added here is only an offer: the driver drops it where the grammar has no use for it.

use crate::token::{Terminal, Token};
use crate::{MAX_DEPTH, Result, SyntaxError};

const QUERY_STARTS: &[&str] = &["SELECT", "WITH", "VALUES", "FROM", "TABLE"];
const QUERY_CONTINUATIONS: &[&str] =
    &["UNION", "EXCEPT", "MINUS", "INTERSECT", "ORDER", "SORT", "CLUSTER", "DISTRIBUTE", "LIMIT", "OFFSET"];
#[rustfmt::skip]
const PIPE_OPERATORS: &[&str] = &[
    "SELECT", "EXTEND", "SET", "DROP", "AS", "WHERE", "PIVOT", "UNPIVOT", "TABLESAMPLE", "AGGREGATE",
    "JOIN", "INNER", "CROSS", "LEFT", "RIGHT", "FULL", "NATURAL", "SEMI", "ANTI",
];

/// The text between a pair of parentheses, or outside all of them.
#[derive(Default)]
struct Level {
    opening: usize,
    has_values: bool,
}

pub fn add_readings(sql: &str, tokens: &mut [Token]) -> Result<()> {
    let mut level = Level::default();
    let mut outer_levels = Vec::new();
    for index in 0..tokens.len() {
        let token = tokens[index];
        match token.kind() {
            Terminal::LeftParen if outer_levels.len() >= MAX_DEPTH => return Err(SyntaxError::too_deep(token.span)),
            Terminal::LeftParen => {
                outer_levels.push(std::mem::replace(&mut level, Level { opening: index, has_values: false }));
            }
            Terminal::RightParen => {
                if let Some(outer) = outer_levels.pop() {
                    mark_enclosing_query(sql, tokens, std::mem::replace(&mut level, outer).opening, index);
                }
            }
            Terminal::Comma if level.has_values => tokens[index].prefer(Terminal::RowComma),
            Terminal::Name if token.is_word(sql, &["VALUES"]) => level.has_values = true,
            _ => {}
        }
        if let Some(reading) = reading_from_neighbours(sql, tokens, index) {
            tokens[index].prefer(reading);
        }
    }
    Ok(())
}

/// In `((SELECT 1) UNION …)` the outer parenthesis opens a query too; in `((SELECT 1) + 1)` it does not.
fn mark_enclosing_query(sql: &str, tokens: &mut [Token], opening: usize, closing: usize) {
    let continues = |next: &Token| {
        matches!(next.kind(), Terminal::RightParen | Terminal::PipeArrow | Terminal::Bar)
            || next.is_word(sql, QUERY_CONTINUATIONS)
    };
    if tokens[opening].is(Terminal::QueryParen)
        && tokens.get(closing + 1).is_some_and(continues)
        && let Some(enclosing) = tokens[..opening].last_mut()
        && enclosing.kind() == Terminal::LeftParen
    {
        enclosing.prefer(Terminal::QueryParen);
    }
}

fn reading_from_neighbours(sql: &str, tokens: &[Token], index: usize) -> Option<Terminal> {
    let token = &tokens[index];
    let previous = tokens[..index].last();
    let follows = |terminal| previous.is_some_and(|previous| previous.is(terminal));
    let precedes = |words| tokens.get(index + 1).is_some_and(|next| next.is_word(sql, words));
    let is_keyword = |word| token.readings().len() > 1 && token.is_word(sql, &[word]);
    Some(match token.kind() {
        Terminal::LeftParen if precedes(QUERY_STARTS) => Terminal::QueryParen,
        Terminal::LeftParen if follows(Terminal::RightParen) => Terminal::AliasParen,
        Terminal::Plus | Terminal::Minus if follows(Terminal::Unit) => Terminal::IntervalSign,
        Terminal::Bar if precedes(PIPE_OPERATORS) || precedes(QUERY_CONTINUATIONS) => Terminal::PipeArrow,
        Terminal::JoinWord if follows(Terminal::Star) && is_keyword("EXCEPT") => Terminal::StarExcept,
        Terminal::Name if is_keyword("IGNORE") => Terminal::ArgumentIgnore,
        Terminal::Name if is_keyword("RETURN") => Terminal::ReturnQuery,
        Terminal::Name if is_keyword("TABLE") && previous?.is_word(sql, &["DESC", "DESCRIBE"]) => {
            Terminal::DescribedTable
        }
        _ => return None,
    })
}
