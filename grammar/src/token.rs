//! Tokens, and the terminals of the grammar that they can be read as.

use crate::ast::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Terminal {
    /// A word that the rules use.
    Keyword(Keyword),
    /// A word or a quoted name.
    Name,
    /// A name that cannot be a table's alias, such as `left`.
    JoinWord,
    /// `day`, `hours` and the like.
    Unit,
    Number,
    String,

    LeftParen,
    RightParen,
    LeftBracket,
    RightBracket,
    Comma,
    Dot,
    Semicolon,
    Colon,
    DoubleColon,
    Question,
    Arrow,
    FatArrow,
    PipeArrow,
    HintStart,
    HintEnd,
    /// The `IDENTIFIER('` and `')` around a name.
    IdentifierStart,
    IdentifierEnd,
    Eq,
    NullSafeEq,
    NotEq,
    Lt,
    LtEq,
    Gt,
    GtEq,
    Plus,
    Minus,
    Star,
    Slash,
    Percent,
    Tilde,
    Bang,
    Ampersand,
    Bar,
    Concat,
    Caret,
    ShiftLeft,
    ShiftRight,
    ShiftRightUnsigned,
    /// A character that no rule accepts, or a quote that is never closed.
    Unknown,

    // Second meanings, where one terminal for both would make the grammar ambiguous.
    QueryParen,
    AliasParen,
    RowComma,
    IntervalSign,
    StarExcept,
    ArgumentIgnore,
    DescribedTable,
    ReturnQuery,

    StartStatement,
    StartExpression,
    StartDataType,
    StartTableSchema,
    StartName,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub span: Span,
    /// Filled from the back, so that the lexer's own reading is always the last.
    readings: [Terminal; 3],
    first: u8,
}

impl Token {
    pub fn new(terminal: Terminal, span: Span) -> Self {
        Self { span, readings: [terminal; 3], first: 2 }
    }

    /// The terminals this token may be, the preferred one first.
    pub fn readings(&self) -> &[Terminal] {
        &self.readings[usize::from(self.first)..]
    }

    /// Adds a reading that wins over the present ones wherever both fit.
    pub fn prefer(&mut self, terminal: Terminal) {
        self.first = self.first.saturating_sub(1);
        self.readings[usize::from(self.first)] = terminal;
    }

    /// What the token is, whatever surrounds it.
    pub fn kind(&self) -> Terminal {
        self.readings[2]
    }

    pub fn is(&self, terminal: Terminal) -> bool {
        self.readings().contains(&terminal)
    }

    pub fn is_name(&self) -> bool {
        matches!(self.kind(), Terminal::Name | Terminal::JoinWord)
    }

    /// Whether the token is one of `words`, unquoted and in any case.
    pub fn is_word(&self, sql: &str, words: &[&str]) -> bool {
        self.is_name() && {
            let text = self.span.text(sql);
            words.iter().any(|word| word.eq_ignore_ascii_case(text))
        }
    }

    /// The token for an unquoted word: a name, and perhaps first a keyword.
    pub fn word(text: &str, span: Span) -> Self {
        let mut buffer = [0; 16];
        let Some(upper) = buffer.get_mut(..text.len()) else { return Self::new(Terminal::Name, span) };
        upper.copy_from_slice(text.as_bytes());
        upper.make_ascii_uppercase();

        let mut token = Self::new(if is_join_word(upper) { Terminal::JoinWord } else { Terminal::Name }, span);
        if let Some(keyword) = keyword(upper) {
            token.prefer(Terminal::Keyword(keyword));
        } else if is_unit(upper) {
            token.prefer(Terminal::Unit);
        }
        token
    }
}

include!(concat!(env!("OUT_DIR"), "/keywords.rs"));

fn is_join_word(upper: &[u8]) -> bool {
    matches!(
        upper,
        b"ANTI" | b"CROSS" | b"FULL" | b"INNER" | b"JOIN" | b"LATERAL" | b"LEFT" | b"NATURAL" | b"RIGHT" | b"SEMI"
    ) || matches!(upper, b"ON" | b"USING" | b"EXCEPT" | b"INTERSECT" | b"MINUS" | b"UNION")
}

fn is_unit(upper: &[u8]) -> bool {
    let singular = upper.strip_suffix(b"S").unwrap_or(upper);
    matches!(singular, b"YEAR" | b"MONTH" | b"WEEK" | b"DAY" | b"HOUR" | b"MINUTE" | b"SECOND")
        || matches!(singular, b"MILLISECOND" | b"MICROSECOND" | b"NANOSECOND")
}
