//! The lexer and the grammar. `cargo fuzz run sql fuzz/corpus/sql tests/sql` starts from the tests' statements.
#![no_main]

use firesteel_grammar::{Dialect, is_complete, parse_statement, split_statements};

libfuzzer_sys::fuzz_target!(|script: &str| {
    let is_odd = script.len() % 2 == 1;
    let dialect = Dialect { double_quoted_identifiers: is_odd, escaped_string_literals: is_odd, should_stop: None };
    is_complete(script);
    for sql in split_statements(script).into_iter().map(|span| span.text(script)).chain(script.lines()) {
        if let Err(error) = parse_statement(sql, dialect) {
            assert!(sql.get(error.span.start..error.span.end).is_some(), "an error points outside its statement");
        }
    }
});
