//! Rows as text, in each of the formats.

use std::io::{self, Write};

use comfy_table::{CellAlignment, Table, presets};
use firesteel::{DataType, Row, Rows, StructField};

use crate::options::Format;

/// A table is laid out in memory, and is for reading, so it stops here. The other formats have no limit.
const TABLE_ROWS: usize = 1000;

/// Prints one result as its rows arrive.
pub struct Printer<'a> {
    format: Format,
    fields: &'a [StructField],
    pending: Vec<u8>,
    table: Vec<Vec<String>>,
    /// Reused for each cell.
    cell: Vec<u8>,
    pub rows: usize,
}

impl<'a> Printer<'a> {
    pub fn new(format: Format, fields: &'a [StructField]) -> Self {
        let mut printer = Self { format, fields, pending: Vec::new(), table: Vec::new(), cell: Vec::new(), rows: 0 };
        if matches!(format, Format::Csv | Format::Markdown) && !fields.is_empty() {
            printer.line(|column, cell| cell.write_all(fields[column].name.as_bytes()).is_ok());
            if format == Format::Markdown {
                let rule = |field: &StructField| if field.data_type.is_numeric() { "--:" } else { "---" };
                printer.line(|column, cell| cell.write_all(rule(&fields[column]).as_bytes()).is_ok());
            }
        }
        printer
    }

    /// Whether [`Printer::print`] writes, as against holding the rows until the end.
    pub fn streams(&self) -> bool {
        self.format != Format::Table
    }

    pub fn print(&mut self, rows: &Rows, out: &mut impl Write) -> io::Result<()> {
        self.rows += rows.len();
        if !self.streams() {
            self.table.extend(rows.head(TABLE_ROWS - self.table.len()).to_text());
            return Ok(());
        }
        rows.iter().for_each(|row| self.row(row));
        out.write_all(&self.pending)?;
        self.pending.clear();
        Ok(())
    }

    pub fn finish(&self, out: &mut impl Write) -> io::Result<()> {
        out.write_all(&self.pending)?;
        match (self.fields, &self.table[..]) {
            _ if self.streams() => {}
            ([], _) => {}
            ([field], [plan]) if &*field.name == "plan" => writeln!(out, "{}", plan.concat())?,
            _ => writeln!(out, "{}", self.drawn())?,
        }
        out.flush()
    }

    fn row(&mut self, row: Row) {
        self.line(|column, cell| row.write_text(column, cell));
    }

    /// `text` writes a cell, or answers false for NULL.
    fn line(&mut self, text: impl Fn(usize, &mut Vec<u8>) -> bool) {
        let (open, between, close) = match self.format {
            Format::Tsv | Format::Table => ("", "\t", "\n"),
            Format::Csv => ("", ",", "\n"),
            Format::Json => ("{", ",", "}\n"),
            Format::Markdown => ("| ", " | ", " |\n"),
        };
        let out = &mut self.pending;
        out.extend_from_slice(open.as_bytes());
        for (column, field) in self.fields.iter().enumerate() {
            if column > 0 {
                out.extend_from_slice(between.as_bytes());
            }
            self.cell.clear();
            let cell = text(column, &mut self.cell).then_some(&self.cell[..]);
            match self.format {
                Format::Tsv | Format::Table => out.extend_from_slice(cell.unwrap_or(b"NULL")),
                Format::Csv => cell.into_iter().for_each(|cell| write_csv_field(cell, out)),
                Format::Json => write_json_member(field, cell, out),
                Format::Markdown => write_markdown_cell(cell.unwrap_or(b"NULL"), out),
            }
        }
        out.extend_from_slice(close.as_bytes());
    }

    fn drawn(&self) -> String {
        let mut table = Table::new();
        table.load_preset(presets::UTF8_FULL_CONDENSED);
        table.set_style(comfy_table::TableComponent::VerticalLines, '│');
        table.set_header(self.fields.iter().map(|field| visible(&field.name)));
        table.add_rows(self.table.iter().map(|row| row.iter().map(|cell| visible(cell)).collect::<Vec<_>>()));
        for (column, _) in table.column_iter_mut().zip(self.fields).filter(|(_, field)| field.data_type.is_numeric()) {
            column.set_cell_alignment(CellAlignment::Right);
        }
        if self.rows > TABLE_ROWS {
            return format!(
                "{table}\nThe first {TABLE_ROWS} of {} rows. Any other --format prints them all.",
                self.rows
            );
        }
        table.to_string()
    }
}

/// Data must not be able to steer the terminal.
fn visible(text: &str) -> String {
    let show = |it: char| if it.is_control() && it != '\n' { it.escape_default().to_string() } else { it.to_string() };
    text.chars().map(show).collect()
}

pub fn write_json_string(text: &[u8], out: &mut Vec<u8>) {
    if text.iter().all(|byte| *byte >= b' ' && !matches!(byte, b'"' | b'\\')) {
        out.push(b'"');
        out.extend_from_slice(text);
        out.push(b'"');
    } else {
        out.extend(serde_json::Value::from(String::from_utf8_lossy(text)).to_string().bytes());
    }
}

fn write_json_member(field: &StructField, cell: Option<&[u8]>, out: &mut Vec<u8>) {
    write_json_string(field.name.as_bytes(), out);
    out.push(b':');
    match cell {
        None => out.extend(b"null"),
        // JSON has no NaN or Infinity, so those are strings.
        Some(number) if field.data_type.is_numeric() && number.last().is_some_and(u8::is_ascii_digit) => {
            out.extend(number)
        }
        Some(truth) if field.data_type == DataType::Boolean => out.extend(truth),
        Some(text) => write_json_string(text, out),
    }
}

fn write_csv_field(text: &[u8], out: &mut Vec<u8>) {
    if !text.is_empty() && !text.iter().any(|byte| matches!(byte, b',' | b'"' | b'\n' | b'\r')) {
        return out.extend_from_slice(text);
    }
    out.push(b'"');
    for &byte in text {
        out.extend(std::iter::repeat_n(byte, if byte == b'"' { 2 } else { 1 }));
    }
    out.push(b'"');
}

fn write_markdown_cell(text: &[u8], out: &mut Vec<u8>) {
    for &byte in text {
        match byte {
            b'|' | b'\\' | b'<' => out.extend([b'\\', byte]),
            b'\n' => out.extend(b"<br>"),
            b'\r' => {}
            _ => out.push(byte),
        }
    }
}
