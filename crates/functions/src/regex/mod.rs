//! Regular expressions, in Java's syntax.

mod classes;
mod pattern;
mod syntax;

use pattern::Match;
pub(crate) use pattern::Pattern;

use crate::prelude::*;
use crate::strings::utf8;

/// Whether the pattern matches somewhere in the string.
#[scalar("RLIKE, REGEXP, REGEXP_LIKE(str: string, pattern: string) -> boolean", batch)]
#[example(r"'flint-7' RLIKE r'^\w+-\d$'" => "true", "rlike('a', '(')" => "error INVALID_PARAMETER_VALUE.PATTERN")]
fn rlike(text: &str, pattern: &Pattern) -> Result<bool> {
    pattern.is_match(text)
}

/// The number of matches.
#[scalar("regexp_count(str: string, pattern: string) -> int")]
#[example("regexp_count('banana', 'an')" => "2")]
fn regexp_count(text: &str, pattern: &Pattern) -> Result<i32> {
    pattern.matches(text, false).try_fold(0, |count, found| found.map(|_| count + 1))
}

/// The position of the first match, or 0. As in Spark, `group` is ignored.
#[scalar("regexp_instr(str: string, pattern: string, group: int = 0) -> int")]
#[example("regexp_instr('façade', 'a.e')" => "4")]
fn regexp_instr(text: &str, pattern: &Pattern, _group: i32) -> Result<i32> {
    let found = pattern.first_match(text, false)?;
    Ok(found.map_or(0, |found| text[..found.range.start].chars().count() as i32 + 1))
}

/// The first match, or NULL if there is none or it is empty.
#[scalar("regexp_substr(str: string, pattern: string) -> string")]
#[example("regexp_substr('no. 42', '[0-9]+')" => "42")]
fn regexp_substr(text: &str, pattern: &Pattern, out: &mut Vec<u8>) -> Result<Option<()>> {
    regexp_extract(text, pattern, 0, out)?;
    Ok((!out.is_empty()).then_some(()))
}

/// As in Spark, a wrong `group` is an error only where the pattern matches.
fn group_of<'t>(found: &Match, text: &'t str, pattern: &Pattern, group: i32) -> Result<&'t str> {
    match usize::try_from(group) {
        Ok(group) if group < pattern.groups() => Ok(found.group(group, text)),
        _ => bail!(
            "INVALID_PARAMETER_VALUE.REGEX_GROUP_INDEX",
            "The group must be between 0 and {}, not {group}.",
            pattern.groups() - 1
        ),
    }
}

fn always(_: &Bound) -> bool {
    true
}

/// A group of the first match. Empty if there is none.
#[scalar("regexp_extract(str: string, pattern: string, group: int = 1) -> string", fails = always)]
#[example("regexp_extract('k=v', '(.)=(.)', 2)" => "v")]
fn regexp_extract(text: &str, pattern: &Pattern, group: i32, out: &mut Vec<u8>) -> Result<()> {
    if let Some(found) = pattern.first_match(text, group != 0)? {
        out.extend_from_slice(group_of(&found, text, pattern, group)?.as_bytes());
    }
    Ok(())
}

/// A group of each match.
#[scalar("regexp_extract_all(str: string, pattern: string, group: int = 1) -> array<string>", fails = always)]
#[example("regexp_extract_all('a=1 b=2', '(.)=.')" => r#"["a","b"]"#)]
fn regexp_extract_all(text: &str, pattern: &Pattern, group: i32) -> Result<Vec<Value>> {
    pattern.matches(text, group != 0).map(|found| group_of(&found?, text, pattern, group).map(Value::string)).collect()
}

/// The string with each match from `position` on replaced. In the replacement `$1` or `${name}` is a group, and a
/// backslash escapes.
#[function("regexp_replace(str: string, pattern: string, replacement: string, position: int = 1) -> string")]
#[example("regexp_replace('2031-05', '(.+)-(.+)', '$2/$1'), regexp_replace('aaa', 'a', 'b', 2)" => "05/2031, abb")]
fn regexp_replace(call: &Bound) -> Result<Expr> {
    if let Value::Int(..1) = call.constant(3)? {
        return Err(call.mismatch("VALUE_OUT_OF_RANGE", "the position must be positive"));
    }
    let replacement = call.known(2);
    let is_plain = replacement.as_ref().and_then(Value::as_str).is_some_and(|text| !text.contains(['$', '\\']));
    let scalar = call.kernel(&REPLACE_MATCHES, DataType::String);
    if is_plain { scalar } else { scalar.fails_if(true) }.build()
}

#[kernel(batch)]
fn replace_matches(text: &str, pattern: &Pattern, replacement: &str, position: i32, out: &mut Vec<u8>) -> Result<()> {
    let skipped = utf8::split_at(text.as_bytes(), position.max(1) as usize - 1).0.len();
    let (before, text) = text.split_at(skipped);
    out.extend_from_slice(before.as_bytes());
    let mut start = 0;
    if position == 1 || !text.is_empty() {
        for found in pattern.matches(text, replacement.contains('$')) {
            let found = found?;
            out.extend_from_slice(&text.as_bytes()[start..found.range.start]);
            expand(replacement, pattern, &found, text, out).ok_or_else(|| {
                Error::new("INVALID_REGEXP_REPLACE", format!("The replacement '{replacement}' is malformed."))
            })?;
            start = found.range.end;
        }
    }
    out.extend_from_slice(&text.as_bytes()[start..]);
    Ok(())
}

fn expand(mut replacement: &str, pattern: &Pattern, found: &Match, text: &str, out: &mut Vec<u8>) -> Option<()> {
    while let Some(at) = replacement.find(['$', '\\']) {
        out.extend_from_slice(&replacement.as_bytes()[..at]);
        let (rest, part) = (&replacement[at + 1..], replacement.as_bytes()[at]);
        let inserted;
        (inserted, replacement) = if part == b'\\' {
            rest.split_at(rest.chars().next()?.len_utf8())
        } else if let Some(named) = rest.strip_prefix('{') {
            let (name, rest) = named.split_once('}')?;
            (found.group(pattern.group_named(name)?, text), rest)
        } else {
            // Digits belong to the number for as long as there is such a group.
            let digits = 1..=rest.bytes().take_while(u8::is_ascii_digit).count();
            let numbers = digits.map_while(|length| Some((rest[..length].parse().ok()?, &rest[length..])));
            let (group, rest) = numbers.take_while(|(group, _)| *group < pattern.groups()).last()?;
            (found.group(group, text), rest)
        };
        out.extend_from_slice(inserted.as_bytes());
    }
    out.extend_from_slice(replacement.as_bytes());
    Some(())
}

/// The pieces of the string between matches. If `limit` is positive, the last of that many holds the rest.
#[scalar("split(str: string, pattern: string, limit: int = -1) -> array<string>")]
#[example("split('a1b22c', '[0-9]+')" => r#"["a","b","c"]"#, "split('a.b.c', '[.]', 2)" => r#"["a","b.c"]"#)]
fn split(text: &str, pattern: &Pattern, limit: i32) -> Result<Vec<Value>> {
    Ok(pattern.split(text, limit)?.into_iter().map(Value::string).collect())
}
