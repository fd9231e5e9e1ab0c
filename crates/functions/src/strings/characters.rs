//! Strings, a character at a time.

use super::utf8;
use crate::prelude::*;

fn write_char(character: char, out: &mut Vec<u8>) {
    out.extend(character.encode_utf8(&mut [0; 4]).bytes());
}

/// The code point of the first character, or 0 if there is none.
#[scalar("ascii(str: string) -> int")]
#[example("ascii('élan')" => "233")]
fn ascii(text: &[u8]) -> i32 {
    lossy(utf8::split_at(text, 1).0).chars().next().map_or(0, |first| first as i32)
}

/// The character whose code point is `n` modulo 256. Empty if `n` is negative.
#[scalar("chr, char(n: bigint) -> string")]
#[example("chr(233), chr(322)" => "é, B")]
fn chr(n: i64, out: &mut Vec<u8>) {
    if n >= 0 {
        write_char(char::from(n as u8), out);
    }
}

/// The characters in reverse order.
#[scalar("reverse(str: string) -> string")]
#[example("reverse('façade')" => "edaçaf")]
fn reverse(text: &[u8], out: &mut Vec<u8>) {
    out.extend(utf8::characters(text).flat_map(|character| character.iter().rev()));
    out.reverse();
}

/// The bytes in reverse order.
#[scalar("reverse(bytes: exact binary) -> binary")]
#[example("hex(reverse(X'C3A7'))" => "A7C3")]
fn reverse_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend(bytes.iter().rev());
}

/// The string with each character of `from` replaced by the one at its position in `to`, or removed if there is none.
#[scalar("translate(str: string, from: string, to: string) -> string")]
#[example("translate('banana', 'abn', 'éc')" => "cééé")]
fn translate(text: &str, from: &str, to: &str, out: &mut Vec<u8>) {
    let translated = |character| match from.chars().position(|known| known == character) {
        Some(position) => to.chars().nth(position).filter(|to| *to != '\0'),
        None => Some(character),
    };
    text.chars().filter_map(translated).for_each(|character| write_char(character, out));
}

/// The string in single quotes, with a backslash before each of its own.
#[scalar("quote(str: string) -> string")]
#[example("quote('flint')" => "'flint'")]
fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', "\\'"))
}

/// The string with its capitals, small letters, digits and other characters each replaced. NULL keeps a kind.
#[function(
    "mask(str: exact string, upperChar: exact string = 'X', lowerChar: exact string = 'x', \
     digitChar: exact string = 'n', otherChar: exact string = NULL) -> string",
    named
)]
#[example("mask('Ab-12'), mask('Ab-12', digitChar => NULL, otherChar => '*')" => "Xx-nn, Xx*12")]
fn mask(call: &Bound) -> Result<Expr> {
    let mut masks = [None; 4];
    for (position, mask) in (1..).zip(&mut masks) {
        let not_one =
            |_| call.mismatch("INPUT_SIZE_NOT_ONE", format!("argument {} must be one character", position + 1));
        *mask = call.constant(position)?.as_str().map(str::parse::<char>).transpose().map_err(not_one)?;
    }
    let digit = ::regex::Regex::new(r"\d").map_err(Error::internal)?;
    let scalar = call.closure(DataType::String, move |row, out| {
        let Some(Datum::Bytes(text)) = row.first() else { return Ok(Datum::Null) };
        for character in lossy(text).chars() {
            let is_digit = character.is_numeric() && digit.is_match(character.encode_utf8(&mut [0; 4]));
            let kinds = [character.is_uppercase(), character.is_lowercase(), is_digit, true];
            let mask = kinds.into_iter().zip(masks).find(|(is_kind, _)| *is_kind).and_then(|(_, mask)| mask);
            write_char(mask.unwrap_or(character), out);
        }
        Ok(Datum::Bytes(out))
    });
    scalar.sees_nulls().infallible().build()
}

/// Whether the string is all digits and ends in its Luhn check digit.
#[scalar("luhn_check(digits: string) -> boolean")]
#[example("luhn_check('18'), luhn_check('19')" => "true, false")]
fn luhn_check(digits: &[u8]) -> bool {
    let weighted = |(place, digit): (usize, &u8)| {
        let value = usize::from(digit - b'0') << (place % 2);
        value / 10 + value % 10
    };
    !digits.is_empty()
        && digits.iter().all(u8::is_ascii_digit)
        && digits.iter().rev().enumerate().map(weighted).sum::<usize>() % 10 == 0
}
