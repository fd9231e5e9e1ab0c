//! `get_json_object`, whose paths are a small part of JSONPath, with Hive's rules for wildcards.

use firesteel_formats::json::{Kind, Node};

use super::json::plain_syntax;
use crate::prelude::*;

enum Step {
    /// `.name` or `['name']`.
    Key(Vec<u8>),
    /// `[n]`.
    Index(usize),
    /// `[*]`.
    Each,
}

/// `None` if the path is malformed or can match nothing.
struct Path(Option<Vec<Step>>);

/// The step at the start of `text`, and what follows it.
fn step(text: &str) -> Option<(Step, &str)> {
    if let Some(rest) = text.strip_prefix('.') {
        let rest = rest.trim_start();
        let (name, rest) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
        return (!name.is_empty() && !name.starts_with('*')).then(|| (Step::Key(name.into()), rest));
    }
    if let Some(rest) = text.strip_prefix("['") {
        let (name, rest) = rest.trim_start().split_once("']")?;
        return (!name.is_empty() && name != "*" && !name.contains('\'')).then(|| (Step::Key(name.into()), rest));
    }
    match text.strip_prefix('[')?.split_once(']')? {
        ("*", rest) => Some((Step::Each, rest)),
        (digits, rest) => {
            Some((Step::Index(digits.trim_start().parse().ok().filter(|_| !digits.contains('+'))?), rest))
        }
    }
}

fn steps(text: &str) -> Option<Vec<Step>> {
    let (mut steps, mut rest) = (Vec::new(), text.strip_prefix('$')?);
    while !rest.is_empty() {
        let (next, after) = step(rest)?;
        steps.push(next);
        rest = after;
    }
    Some(steps)
}

impl Prepare for Path {
    fn prepare(text: &[u8], _: &Context) -> Result<Self> {
        Ok(Self(steps(&lossy(text))))
    }
}

/// How a match is written.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// A string has no quotes.
    Bare,
    Json,
    /// An array's elements stand for it.
    Flat,
}

/// Appends each match and a comma. Answers whether there was any.
fn select(node: Node, path: &[Step], style: Style, out: &mut Vec<u8>) -> bool {
    let each = |path, style, out: &mut Vec<u8>| node.elements().filter(|&item| select(item, path, style, out)).count();
    let start = out.len();
    let matches = match (node.kind(), path) {
        (Kind::Array, []) if style == Style::Flat => return each(path, style, out) > 0,
        (_, []) => {
            if style == Style::Bare {
                node.write_unquoted(out)
            } else {
                node.write(out)
            }
            out.push(b',');
            return true;
        }
        (Kind::Object, [Step::Key(key), rest @ ..]) => {
            return node
                .fields()
                .any(|(name, value)| *name == **key && value.kind() != Kind::Null && select(value, rest, style, out));
        }
        (Kind::Array, [Step::Index(index), rest @ ..]) => {
            let style = if matches!(rest, [Step::Each, ..]) { Style::Json } else { style };
            return node.elements().nth(*index).is_some_and(|item| select(item, rest, style, out));
        }
        (Kind::Array, [Step::Each, Step::Each, rest @ ..]) => each(rest, Style::Flat, out),
        (Kind::Array, [Step::Each, rest @ ..]) if style == Style::Json => each(rest, style, out),
        // The outermost wildcard makes an array only of several matches.
        (Kind::Array, [Step::Each, rest @ ..]) => {
            match each(rest, if style == Style::Bare { Style::Json } else { style }, out) {
                0 => {
                    out.truncate(start);
                    return false;
                }
                1 => return true,
                several => several,
            }
        }
        _ => return false,
    };
    if out.len() > start {
        out.pop();
    }
    out.insert(start, b'[');
    out.extend(b"],");
    matches > 0
}

/// The text at `path`, such as `$.items[0].name` or `$.items[*].name`, or NULL if there is none.
#[scalar("get_json_object(json: exact string, path: exact string) -> string")]
#[example(r#"get_json_object('{"a": [{"n": "x"}, {"n": 2}]}', '$.a[*].n')"# => r#"["x",2]"#)]
fn get_json_object(text: &[u8], path: &Path, out: &mut Vec<u8>) -> Option<()> {
    let found = select(plain_syntax().parse(text)?.root(), path.0.as_ref()?, Style::Bare, out);
    out.pop();
    found.then_some(())
}
