//! The prompt: editing, history, completion and Ctrl-C.

use std::io;

use firesteel::{Session, script};
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{CompletionType, Config, Context, Editor, Helper, Highlighter, Hinter};

use crate::failure::{Failure, note};
use crate::shell::Shell;

const KEYWORDS: &str = "ALTER ANALYZE AND ASC BETWEEN CACHE CASE COLUMNS CREATE CROSS CUBE DATABASE DATABASES DESC \
    DESCRIBE DISTINCT DROP ELSE END EXCEPT EXISTS EXPLAIN EXTENDED FROM FULL FUNCTIONS GROUP HAVING INNER INSERT \
    INTERSECT INTERVAL INTO JOIN LATERAL LEFT LIKE LIMIT LOCATION NOT NULL OFFSET OPTIONS ORDER OUTER OVER OVERWRITE \
    PARTITION PARTITIONED PIVOT QUALIFY RECURSIVE REPLACE RIGHT ROLLUP SELECT SET SHOW TABLE TABLES TEMPORARY THEN \
    UNION USING VALUES VIEW WHEN WHERE WINDOW WITH";

#[derive(Helper, Hinter, Highlighter)]
struct Sql(Session);

fn is_exit(line: &str) -> bool {
    ["exit", "quit"].iter().any(|word| line.trim().trim_end_matches(';').eq_ignore_ascii_case(word))
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

impl Sql {
    fn listed(&self, sql: &str, column: usize) -> Vec<String> {
        let rows = self.0.sql(sql).and_then(|frame| frame.rows());
        rows.iter().flat_map(|rows| rows.iter().filter_map(|row| row.text(column))).collect()
    }

    /// The columns are those of the tables that the statement names, or of all if it names none yet.
    fn candidates(&self, statement: &str, prefix: &str) -> Vec<String> {
        let tables = self.listed("SHOW TABLES", 1);
        let is_named =
            |table: &&String| statement.split(|it| !is_in_word(it)).any(|word| word.eq_ignore_ascii_case(table));
        let names_none = !tables.iter().any(|table| is_named(&table));
        let fields =
            |table: &String| self.0.table(&format!("`{}`", table.replace('`', "``"))).fields().unwrap_or_default();
        let columns =
            tables.iter().filter(|table| names_none || is_named(table)).flat_map(fields).map(|it| it.name.to_string());
        let is_lower = prefix.chars().any(char::is_lowercase);
        let keywords = KEYWORDS.split(' ').map(|word| if is_lower { word.to_lowercase() } else { word.to_owned() });
        let mut all: Vec<_> =
            columns.chain(tables.clone()).chain(keywords).chain(self.listed("SHOW FUNCTIONS", 0)).collect();
        all.retain(|word| word.to_lowercase().starts_with(&prefix.to_lowercase()) && word.chars().all(is_in_word));
        all.sort();
        all.dedup();
        all
    }
}

impl Completer for Sql {
    type Candidate = String;

    fn complete(&self, line: &str, cursor: usize, _: &Context) -> rustyline::Result<(usize, Vec<String>)> {
        let start = line[..cursor].trim_end_matches(is_in_word).len();
        Ok((start, if start == cursor { Vec::new() } else { self.candidates(line, &line[start..cursor]) }))
    }
}

impl Validator for Sql {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        let text = context.input();
        let is_whole = script::is_complete(text) || text.trim().is_empty() || is_exit(text);
        Ok(if is_whole { ValidationResult::Valid(None) } else { ValidationResult::Incomplete })
    }
}

pub fn run(shell: &Shell, silent: bool) -> Result<(), Failure> {
    let config = Config::builder().completion_type(CompletionType::List).auto_add_history(true).build();
    let mut editor = Editor::with_config(config).map_err(io::Error::other)?;
    // After the editor is made, since that installs a handler of its own.
    let session = shell.session.clone();
    ctrlc::set_handler(move || session.interrupt_all()).map_err(io::Error::other)?;
    editor.set_helper(Some(Sql(shell.session.clone())));
    // The shell is of use with no history, so a failure to read or write it goes unsaid.
    let history = std::env::home_dir().map(|home| home.join(".firesteel_history"));
    history.iter().for_each(|path| drop(editor.load_history(path)));
    if !silent {
        note("End a statement with ;. Tab completes, Ctrl-C cancels and Ctrl-D leaves.\n");
    }
    loop {
        let database = shell.session.sql("SHOW CURRENT DATABASE")?.rows()?.iter().find_map(|row| row.text(1));
        match editor.readline(&format!("firesteel ({})> ", database.unwrap_or_default())) {
            Ok(line) if is_exit(&line) => return Ok(()),
            Ok(line) => {
                history.iter().for_each(|path| drop(editor.append_history(path)));
                shell.run_script(&line, None, 0).unwrap_or_else(|failure| failure.report());
            }
            Err(ReadlineError::Interrupted) => {}
            Err(ReadlineError::Eof) => return Ok(()),
            Err(error) => return Err(io::Error::other(error).into()),
        }
    }
}
