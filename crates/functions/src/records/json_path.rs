//! `get_json_object`, whose paths are a small part of JSONPath, with Hive's rules for wildcards.

use firesteel_formats::json::{Kind, Names, Node};
use firesteel_plan::function::ScalarRole;
use firesteel_types::StructField;

use super::json::PLAIN_SYNTAX;
use crate::binding::building;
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
            return node.fields().filter(|(name, value)| name.spells(key) && value.kind() != Kind::Null).any(
                |(_, value)| {
                    if style == Style::Bare {
                        // An equal key before this one may have left the brackets of a match that failed.
                        out.truncate(start);
                    }
                    select(value, rest, style, out)
                },
            );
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

/// Writes what `path` finds to `out`, which is empty.
fn find(node: Node, path: &[Step], out: &mut Vec<u8>) -> Option<()> {
    let found = select(node, path, Style::Bare, out);
    out.pop();
    found.then_some(())
}

/// The text at `path`, such as `$.items[0].name` or `$.items[*].name`, or NULL if there is none.
#[function("get_json_object(json: exact string, path: exact string) -> string")]
#[example(r#"get_json_object('{"a": [{"n": "x"}, {"n": 2}]}', '$.a[*].n')"# => r#"["x",2]"#)]
fn get_json_object(call: &Bound) -> Result<Expr> {
    let at_paths = |fields: &[StructField]| {
        let paths = Paths::new(fields);
        building(move |arguments, out, results| {
            if let Some(json) = PLAIN_SYNTAX.parse(arguments[0].bytes()) {
                paths.fill(json.root(), results.len(), results.children(), out);
            }
            results.close();
            Ok(())
        })
    };
    call.kernel(&AT_PATH, DataType::String).role(ScalarRole::JsonPath).for_fields(at_paths).build()
}

#[kernel]
fn at_path(text: &[u8], path: &Path, out: &mut Vec<u8>) -> Option<()> {
    find(PLAIN_SYNTAX.parse(text)?.root(), path.0.as_ref()?, out)
}

/// Several paths, as a tree of the keys that they start with, so that an object's keys are gone through once.
#[derive(Default)]
struct Paths {
    keys: Names,
    /// What lies beneath each of the keys.
    branches: Vec<Paths>,
    /// The paths that leave the tree here: the column of each, and its remaining steps.
    ends: Vec<(usize, Vec<Step>)>,
}

impl Paths {
    /// Keys beyond this many are left to [`find`], so that a long path cannot make a deep tree.
    const MAX_DEPTH: usize = 8;

    /// The fields' names are the paths.
    fn new(fields: &[StructField]) -> Self {
        let mut root = Self::default();
        for (column, field) in fields.iter().enumerate() {
            let Some(steps) = steps(&field.name) else { continue };
            let mut steps = steps.into_iter().peekable();
            let mut tree = &mut root;
            for _ in 0..Self::MAX_DEPTH {
                let Some(Step::Key(key)) = steps.next_if(|step| matches!(step, Step::Key(_))) else { break };
                let branch = tree.keys.position(&key).unwrap_or_else(|| {
                    tree.branches.push(Self::default());
                    tree.keys.push(&key)
                });
                tree = &mut tree.branches[branch];
            }
            tree.ends.push((column, steps.collect()));
        }
        root
    }

    /// Gives each path's first match to its column, as the value of `row`.
    fn fill(&self, node: Node, row: usize, columns: &mut [VectorBuilder], out: &mut Vec<u8>) {
        for (column, rest) in &self.ends {
            let column = &mut columns[*column];
            out.clear();
            if column.len() > row {
                continue;
            } else if rest.is_empty() {
                node.with_unquoted(|text| column.push(Datum::Bytes(text)));
            } else if find(node, rest, out).is_some() {
                column.push(Datum::Bytes(out));
            }
        }
        if node.kind() != Kind::Object || self.branches.is_empty() {
            return;
        }
        for (key, value) in node.fields().filter(|(_, value)| value.kind() != Kind::Null) {
            if let Some(branch) = key.position_in(&self.keys) {
                self.branches[branch].fill(value, row, columns, out);
            }
        }
    }
}
