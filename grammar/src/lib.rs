//! Spark SQL's lexer and grammar: text to a syntax tree with spans.
