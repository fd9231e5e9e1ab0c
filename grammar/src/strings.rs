//! The text that a quoted token stands for.

/// The name in `token`, and whether it was quoted.
pub fn name(token: &str) -> (String, bool) {
    match token.as_bytes().first() {
        Some(b'`') => (inside_quotes(token).replace("``", "`"), true),
        Some(b'"') => (inside_quotes(token).replace("\"\"", "\""), true),
        _ => (token.to_owned(), false),
    }
}

/// The value of a string literal.
pub fn string(token: &str, keep_backslashes: bool) -> String {
    if let Some(raw) = token.strip_prefix(['r', 'R']) {
        return inside_quotes(raw).to_owned();
    }
    let quote = if token.starts_with('"') { '"' } else { '\'' };
    let mut rest = inside_quotes(token);
    let mut value = String::with_capacity(rest.len());
    while let Some(at) = rest.find(|c| c == quote || (c == '\\' && !keep_backslashes)) {
        value.push_str(&rest[..at]);
        let after = &rest[at + 1..];
        rest = if rest[at..].starts_with(quote) {
            value.push(quote);
            after.strip_prefix(quote).unwrap_or(after)
        } else {
            unescape(after, &mut value)
        };
    }
    value + rest
}

fn inside_quotes(token: &str) -> &str {
    token.get(1..token.len().saturating_sub(1)).unwrap_or_default()
}

/// Appends what the text after a backslash means, and returns the text after the escape.
fn unescape<'a>(text: &'a str, value: &mut String) -> &'a str {
    if let Some((character, rest)) = code_point(text) {
        value.push(character);
        return rest;
    }
    let mut characters = text.chars();
    match characters.next() {
        Some('0') => value.push('\0'),
        Some('b') => value.push('\u{8}'),
        Some('n') => value.push('\n'),
        Some('r') => value.push('\r'),
        Some('t') => value.push('\t'),
        Some('Z') => value.push('\u{1a}'),
        // These keep their backslash, for LIKE to see.
        Some(wildcard @ ('%' | '_')) => value.extend(['\\', wildcard]),
        other => value.extend(other),
    }
    characters.as_str()
}

/// `uXXXX` (perhaps the first of a surrogate pair), `UXXXXXXXX`, or three octal digits up to 177.
fn code_point(text: &str) -> Option<(char, &str)> {
    let (code, rest) = match text.as_bytes().first()? {
        b'u' => digits(&text[1..], 4, 16)?,
        b'U' => digits(&text[1..], 8, 16)?,
        b'0' | b'1' => digits(text, 3, 8)?,
        _ => return None,
    };
    if let 0xD800..0xDC00 = code
        && let Some((low @ 0xDC00..0xE000, rest)) = rest.strip_prefix("\\u").and_then(|low| digits(low, 4, 16))
    {
        return Some((char::from_u32(0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00))?, rest));
    }
    // Java encodes half of a surrogate pair as a question mark.
    Some((char::from_u32(code).unwrap_or('?'), rest))
}

fn digits(text: &str, count: usize, radix: u32) -> Option<(u32, &str)> {
    let (digits, rest) = text.split_at_checked(count)?;
    let code = digits.chars().try_fold(0, |code, digit| Some(code * radix + digit.to_digit(radix)?))?;
    Some((code, rest))
}
