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

/// The string with each word capitalised and the rest in lower case. Spaces separate words.
#[scalar("initcap(str: string) -> string")]
#[example("initcap('élan VITAL, well-known')" => "Élan Vital, Well-known")]
fn initcap(text: &str, out: &mut Vec<u8>) {
    for word in text.split_inclusive(' ') {
        let Some(first) = word.chars().next() else { continue };
        let mut capital = first.to_uppercase();
        // Three Latin digraphs in a row are the upper, title and lower case of one letter.
        let title = ['ǅ', 'ǈ', 'ǋ', 'ǲ'].into_iter().find(|title| u32::from(*title).abs_diff(first.into()) <= 1);
        let head: String = capital
            .next()
            .map(|upper| title.unwrap_or(upper))
            .into_iter()
            .chain(capital.flat_map(char::to_lowercase))
            .collect();
        out.extend(head.bytes());
        // A final sigma depends on the letters before it, so the whole word is lowered.
        out.extend(word.to_lowercase().bytes().skip(first.to_lowercase().map(char::len_utf8).sum()));
    }
}
