//! How alike two strings are.

use super::utf8;
use crate::prelude::*;

/// The fewest insertions, deletions and substitutions that turn one string into the other.
#[scalar("levenshtein(a: string, b: string) -> int")]
#[example("levenshtein('flint', 'splinter')" => "4")]
fn levenshtein(a: &[u8], b: &[u8]) -> i32 {
    let [a, b] = [a, b].map(|text| utf8::characters(text).collect::<Vec<_>>());
    strsim::generic_levenshtein(&a, &b) as i32
}

/// The same, or -1 if it exceeds `threshold`.
#[scalar("levenshtein(a: string, b: string, threshold: int) -> int")]
#[example("levenshtein('flint', 'splinter', 3)" => "-1")]
fn levenshtein_within(a: &[u8], b: &[u8], threshold: i32) -> i32 {
    Some(levenshtein(a, b)).filter(|distance| *distance <= threshold).unwrap_or(-1)
}

/// The Jaro-Winkler similarity, from 0 to 1.
#[scalar("jaro_winkler_similarity(a: string, b: string) -> double")]
#[example("round(jaro_winkler_similarity('DIXON', 'DICKSONX'), 4)" => "0.8133")]
fn jaro_winkler_similarity(a: &str, b: &str) -> f64 {
    strsim::jaro_winkler(a, b)
}

/// The American Soundex code. A string that does not start with a letter is its own code.
#[scalar("soundex(str: string) -> string")]
#[example("soundex('Ashcraft'), soundex('Lee')" => "A261, L000")]
fn soundex(text: &[u8], out: &mut Vec<u8>) {
    // `0` separates consonants that sound alike, and `-` does not.
    const CODES: &[u8; 26] = b"0123012-02245501262301-202";
    let code = |byte: &u8| CODES.get(usize::from(byte.to_ascii_uppercase().wrapping_sub(b'A'))).copied();
    let Some((first, mut previous)) = text.first().and_then(|first| Some((first, code(first)?))) else {
        return out.extend(text);
    };
    out.push(first.to_ascii_uppercase());
    for code in text[1..].iter().map(|byte| code(byte).unwrap_or(b'0')).filter(|code| *code != b'-') {
        if code != b'0' && code != previous {
            out.push(code);
        }
        previous = code;
    }
    out.resize(4, b'0');
}
