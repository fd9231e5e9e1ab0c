//! Upper and lower case, by Unicode's rules.

use crate::prelude::*;

/// The string in upper case.
#[scalar("upper, ucase(str: string) -> string", batch, role = Upper)]
#[example("upper('Straße')" => "STRASSE")]
fn upper(text: &[u8], out: &mut Vec<u8>) {
    match text.is_ascii() {
        true => out.extend(text.iter().map(u8::to_ascii_uppercase)),
        false => out.extend(lossy(text).to_uppercase().bytes()),
    }
}

/// The string in lower case.
#[scalar("lower, lcase(str: string) -> string", batch, role = Lower)]
#[example("lower('ÉCOLE')" => "école")]
fn lower(text: &[u8], out: &mut Vec<u8>) {
    match text.is_ascii() {
        true => out.extend(text.iter().map(u8::to_ascii_lowercase)),
        false => out.extend(lossy(text).to_lowercase().bytes()),
    }
}
