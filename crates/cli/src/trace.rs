//! `--trace-rules`: each rule's change, with the plans side by side.

use firesteel::QueryExecution;
use similar::{DiffTag, TextDiff};

use crate::failure::note;

/// A line of the plan before a change, beside the line that took its place.
pub struct LinePair<'a> {
    pub before: &'a str,
    pub after: &'a str,
    pub changed: bool,
}

pub fn print_changes(execution: &QueryExecution) {
    for change in execution.tracker().changes() {
        note(format_args!("=== Applying Rule {} ===\n{}\n", change.rule, side_by_side(&change.before, &change.after)));
    }
}

/// Lines pair up when they are the same operator, however deep it now is.
pub fn align<'a>(before: &'a str, after: &'a str) -> Vec<LinePair<'a>> {
    let (before, after): (Vec<_>, Vec<_>) = (before.lines().collect(), after.lines().collect());
    let operators = |lines: &[&'a str]| -> Vec<_> {
        lines.iter().map(|line| line.trim_start_matches([' ', ':', '+', '-'])).collect()
    };
    let (old, new) = (operators(&before), operators(&after));
    let mut pairs = Vec::new();
    for operation in TextDiff::from_slices(&old, &new).ops() {
        let (tag, left, right) = operation.as_tag_tuple();
        let (left, right) = (&before[left], &after[right]);
        let line = |lines: &[&'a str], at: usize| lines.get(at).copied().unwrap_or_default();
        let pair = |at| LinePair { before: line(left, at), after: line(right, at), changed: tag != DiffTag::Equal };
        pairs.extend((0..left.len().max(right.len())).map(pair));
    }
    pairs
}

/// As in Spark's log, `!` marks the lines that differ.
fn side_by_side(before: &str, after: &str) -> String {
    let width = before.lines().map(|line| line.chars().count()).max().unwrap_or(0);
    let line = |pair: &LinePair| {
        let (mark, gap) = (if pair.changed { '!' } else { ' ' }, " ".repeat(width - pair.before.chars().count()));
        format!("{}\n", format!("{mark}{}{gap}   {}", pair.before, pair.after).trim_end())
    };
    align(before, after).iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_operator_that_only_moved_up_is_unchanged() {
        let drawn = side_by_side("Limit\n+- Sort\n   +- Scan\n", "Limit\n+- Scan\n");
        assert_eq!(drawn, " Limit        Limit\n!+- Sort\n    +- Scan   +- Scan\n");
    }
}
