//! A protocol for programs: a line of JSON in, a line of JSON out.

use std::io::{self, BufRead, Write};

use firesteel::{DataType, Error, Result, Rows, Session};
use serde_json::{Value, json};

use crate::failure::Failure;
use crate::options::Options;
use crate::output::write_json_string;

pub fn serve(options: &Options) -> Result<(), Failure> {
    let mut session = options.session()?;
    let (mut input, mut output) = (io::stdin().lock(), io::stdout().lock());
    let (mut request, mut reply) = (Vec::new(), Vec::new());
    while input.read_until(b'\n', &mut request)? > 0 {
        if !request.trim_ascii().is_empty() {
            // What the query built is freed only once the reply is on its way.
            let _spent = answer(&request, &mut session, options, &mut reply).inspect_err(|error| {
                reply = json!({"error": error.condition(), "message": error.message()}).to_string().into_bytes();
            });
            reply.push(b'\n');
            output.write_all(&reply)?;
            output.flush()?;
        }
        request.clear();
        reply.clear();
    }
    Ok(())
}

fn answer(
    request: &[u8],
    session: &mut Session,
    options: &Options,
    reply: &mut Vec<u8>,
) -> Result<Option<(firesteel::DataFrame, Rows)>> {
    let invalid = |why: String| Error::new("INVALID_REQUEST", why);
    let request: Value = serde_json::from_slice(request).map_err(|error| invalid(format!("Not JSON: {error}.")))?;
    if request["reset"] == true {
        *session = options.session()?;
        reply.extend(b"{}");
        return Ok(None);
    }
    let sql =
        request["sql"].as_str().ok_or_else(|| invalid(r#"A request is {"sql": "..."} or {"reset": true}."#.into()))?;
    let frame = session.sql(sql)?;
    let rows = frame.rows()?;
    write_rows(&rows, reply);
    Ok(Some((frame, rows)))
}

fn write_rows(rows: &Rows, out: &mut Vec<u8>) {
    out.extend(br#"{"schema":"#);
    write_json_string(DataType::Struct(rows.fields().into()).to_string().as_bytes(), out);
    out.extend(br#","rows":["#);
    let mut cell = Vec::new();
    for (number, row) in rows.iter().enumerate() {
        out.extend_from_slice(if number == 0 { b"[" } else { b",[" });
        for column in 0..rows.fields().len() {
            if column > 0 {
                out.push(b',');
            }
            cell.clear();
            if row.write_text(column, &mut cell) { write_json_string(&cell, out) } else { out.extend(b"null") }
        }
        out.push(b']');
    }
    out.extend(b"]}");
}
