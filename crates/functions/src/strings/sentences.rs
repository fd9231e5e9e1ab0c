//! Plain prose as sentences of words. Text on which Java's break rules are subtle is refused.

use crate::prelude::*;

/// The words of each sentence. It takes words of letters or digits, spaces, and `.`, `!`, `?`, `,`, `;` and `:` after
/// a word.
#[scalar("sentences(str: string, language: string = '', country: string = '') -> array<array<string>>")]
#[example("sentences('It is lit. Stand back, please!')" => r#"[["It","is","lit"],["Stand","back","please"]]"#)]
fn sentences(text: &str, _locale: &[Datum]) -> Result<Vec<Value>> {
    let (mut sentences, mut words) = (Vec::new(), Vec::new());
    let mut tokens = text.split(' ').filter(|token| !token.is_empty()).peekable();
    while let Some(token) = tokens.next() {
        let word = token.trim_end_matches(['.', '!', '?', ',', ';', ':']);
        let is_plain = |part: &str| !part.is_empty() && part.chars().all(|c| c.is_alphabetic() && c < '\u{0530}');
        let is_word =
            word.split(['\'', '-']).all(is_plain) || (!word.is_empty() && word.bytes().all(|b| b.is_ascii_digit()));
        let next_starts = |test: fn(char) -> bool| tokens.clone().next().is_none_or(|next| next.starts_with(test));
        let ends_sentence = match &token[word.len()..] {
            "" | "," | ";" | ":" if is_word => tokens.peek().is_none(),
            "!" | "?" if is_word => true,
            "." if is_word && next_starts(char::is_uppercase) => true,
            "." if is_word && next_starts(char::is_lowercase) => false,
            _ => return Err(Error::unsupported(format_args!("`sentences` of text such as '{token}'"))),
        };
        words.push(Value::string(word));
        if ends_sentence {
            sentences.push(Value::Array(std::mem::take(&mut words)));
        }
    }
    if sentences.is_empty() && !text.is_empty() {
        sentences.push(Value::Array(words));
    }
    Ok(sentences)
}
