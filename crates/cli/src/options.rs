//! The command line.

use std::path::PathBuf;

use clap::{Parser, ValueEnum};
use firesteel::{Parameters, Result, Session};
use firesteel_tpch::Comments;

/// Runs Spark SQL as native code, with no JVM.
///
/// With no -e or -f it reads statements from standard input, with a prompt if that is a terminal.
#[derive(Debug, Parser)]
#[command(name = "firesteel", version)]
pub struct Options {
    /// Runs these statements
    #[arg(short = 'e', value_name = "SQL", allow_hyphen_values = true, conflicts_with = "file")]
    pub execute: Vec<String>,

    /// Runs the statements in this file
    #[arg(short = 'f', value_name = "FILE")]
    pub file: Vec<PathBuf>,

    /// Runs this file first, and prints none of its rows
    #[arg(short = 'i', value_name = "FILE")]
    pub init: Vec<PathBuf>,

    /// Prints no timings or progress
    #[arg(short = 'S', long)]
    pub silent: bool,

    /// Changes a setting
    #[arg(long, short = 'c', alias = "hiveconf", value_name = "KEY=VALUE", value_parser = assignment)]
    pub conf: Vec<(String, String)>,

    /// Defines a variable, which a statement reads as ${KEY}
    #[arg(short = 'd', long = "hivevar", alias = "define", value_name = "KEY=VALUE", value_parser = assignment)]
    pub variables: Vec<(String, String)>,

    /// Starts in this database
    #[arg(long, value_name = "NAME")]
    pub database: Option<String>,

    /// How rows print [default: table on a terminal, otherwise tsv]
    #[arg(long, value_enum)]
    pub format: Option<Format>,

    /// Generates and caches the TPC-H tables at this scale factor; 1 is about a gigabyte
    #[arg(long, value_name = "SCALE")]
    pub tpch: Option<f64>,

    /// Prints, on standard error, each change that a rule makes to a plan
    #[arg(long)]
    pub trace_rules: bool,

    /// Writes a page that shows how the last query was planned, compiled and run
    #[arg(long, value_name = "FILE")]
    pub plan_html: Option<PathBuf>,

    /// Answers each {"sql": "..."} line of standard input with one line of JSON
    #[arg(long, conflicts_with_all = ["execute", "file", "init", "format", "plan_html"])]
    pub json_lines: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// Cells between tabs with no header, as spark-sql prints them
    Tsv,
    /// A table for people
    Table,
    /// RFC 4180 with a header; NULL is an empty field and the empty string is ""
    Csv,
    /// An object for each row, one to a line
    Json,
    /// A Markdown table
    Markdown,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.trim().to_owned(), value.to_owned())).ok_or("it should be KEY=VALUE")
}

impl Options {
    /// A new session with the settings, tables and database that were asked for.
    pub fn session(&self) -> Result<Session> {
        let session = Session::new();
        self.conf.iter().chain(&self.variables).try_for_each(|(key, value)| session.set(key, value))?;
        if let Some(scale) = self.tpch {
            firesteel_tpch::load(&session, scale, Comments::Standard)?;
        }
        if let Some(name) = &self.database {
            let name = Parameters::new().named("name", name.as_str());
            session.sql_with("USE IDENTIFIER(:name)", &name)?;
        }
        if self.trace_rules || self.plan_html.is_some() {
            session.set("spark.sql.planChangeLog.level", "INFO")?;
        }
        if self.trace_rules {
            session.on_query(crate::trace::print_changes)?;
        }
        Ok(session)
    }
}
