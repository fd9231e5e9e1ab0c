//! Why a text does not parse.

use std::fmt;

use lalrpop_util::ParseError;

use crate::ast::Span;
use crate::token::Terminal;
use crate::{MAX_DEPTH, MAX_LENGTH};

pub(crate) type ParserError = ParseError<usize, Terminal, SyntaxError>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Syntax,
    EmptyStatement,
    UnclosedComment,
    InvalidIdentifier,
    InvalidSet,
    InvalidReset,
    TooDeep,
    TooLong,
    Cancelled,
}

impl ErrorKind {
    /// Spark's error condition.
    pub fn condition(self) -> &'static str {
        match self {
            Self::Syntax => "PARSE_SYNTAX_ERROR",
            Self::EmptyStatement => "PARSE_EMPTY_STATEMENT",
            Self::UnclosedComment => "UNCLOSED_BRACKETED_COMMENT",
            Self::InvalidIdentifier => "INVALID_IDENTIFIER",
            Self::InvalidSet => "INVALID_SET_SYNTAX",
            Self::InvalidReset => "INVALID_RESET_COMMAND_FORMAT",
            Self::TooDeep | Self::TooLong => "FAILED_TO_PARSE_TOO_COMPLEX",
            Self::Cancelled => "SPARK_JOB_CANCELLED",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub kind: ErrorKind,
    pub message: String,
    pub span: Span,
}

impl SyntaxError {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>, span: Span) -> Self {
        Self { kind, message: message.into(), span }
    }

    pub(crate) fn too_deep(span: Span) -> Self {
        Self::new(ErrorKind::TooDeep, format!("The statement nests more than {MAX_DEPTH} levels deep."), span)
    }

    pub(crate) fn too_long() -> Self {
        let message = format!("The statement is longer than {} MiB.", MAX_LENGTH >> 20);
        Self::new(ErrorKind::TooLong, message, Span::new(0, 0))
    }

    pub(crate) fn unexpected(sql: &str, span: Span) -> Self {
        let text: String = span.text(sql).chars().take(40).collect();
        Self::new(ErrorKind::Syntax, format!("Syntax error: '{text}' is not expected here."), span)
    }

    pub(crate) fn from_parser(sql: &str, error: ParserError) -> Self {
        match error {
            ParseError::User { error } => error,
            ParseError::UnrecognizedEof { location, .. } | ParseError::InvalidToken { location } => {
                Self::new(ErrorKind::Syntax, "Syntax error: the text ends too soon.", Span::new(location, location))
            }
            ParseError::UnrecognizedToken { token: (start, _, end), .. }
            | ParseError::ExtraToken { token: (start, _, end) } => {
                let span = Span::new(start, end);
                if is_hyphen_in_name(sql, span) {
                    Self::new(ErrorKind::InvalidIdentifier, "A name with a hyphen needs backquotes around it.", span)
                } else {
                    Self::unexpected(sql, span)
                }
            }
        }
    }
}

fn is_hyphen_in_name(sql: &str, span: Span) -> bool {
    span.text(sql) == "-"
        && Span::new(0, span.start).text(sql).ends_with(char::is_alphanumeric)
        && Span::new(span.end, sql.len()).text(sql).starts_with(char::is_alphabetic)
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}] {}", self.kind.condition(), self.message)
    }
}

impl std::error::Error for SyntaxError {}
