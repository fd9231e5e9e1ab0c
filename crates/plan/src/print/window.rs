//! Window expressions as text.

use std::fmt::{self, Formatter};

use firesteel_types::Value;

use super::expr::Printed;
use crate::function::WindowFunction;
use crate::*;

pub(super) fn function_name(function: WindowFunction, naming: bool) -> &'static str {
    match (function, naming) {
        (WindowFunction::Rank, true) => "RANK",
        (WindowFunction::DenseRank, true) => "DENSE_RANK",
        (WindowFunction::PercentRank, true) => "PERCENT_RANK",
        (WindowFunction::Rank, false) => "rank",
        (WindowFunction::DenseRank, false) => "dense_rank",
        (WindowFunction::PercentRank, false) => "percent_rank",
        (WindowFunction::RowNumber, _) => "row_number",
        (WindowFunction::CumeDist, _) => "cume_dist",
        (WindowFunction::NTile, _) => "ntile",
        (WindowFunction::Lag { .. }, _) => "lag",
        (WindowFunction::Lead { .. }, _) => "lead",
        (WindowFunction::NthValue { .. }, _) => "nth_value",
    }
}

impl<'a> Printed<'a> {
    pub fn window(self, spec: WindowSpec, function: &'a Expr, rest: &'a [Expr], f: &mut Formatter) -> fmt::Result {
        let (keys, rest) = rest.split_at(spec.partition_keys.min(rest.len()));
        let (order, offsets) = rest.split_at(spec.sort_orders.min(rest.len()));
        let mut clauses = Vec::new();
        for (keyword, list) in [("PARTITION BY", keys), ("ORDER BY", order)] {
            if !list.is_empty() {
                clauses.push(format!("{keyword} {}", self.all(list)));
            }
        }
        clauses.extend(offset_frame(function).or_else(|| Some(self.frame(spec.frame?, offsets))));
        match self.naming {
            true => write!(f, "{} OVER ({})", self.of(function), clauses.join(" ")),
            false => write!(f, "{function} windowspecdefinition({})", clauses.join(" ")),
        }
    }

    fn frame(self, frame: Frame, offsets: &'a [Expr]) -> String {
        let mut offsets = offsets.iter();
        let [lower, upper] = [frame.lower, frame.upper].map(|bound| {
            let mut offset = || offsets.next().map(|offset| as_written(offset, frame.range));
            match bound {
                FrameBound::UnboundedPreceding => "UNBOUNDED PRECEDING".to_owned(),
                FrameBound::UnboundedFollowing => "UNBOUNDED FOLLOWING".to_owned(),
                FrameBound::CurrentRow => "CURRENT ROW".to_owned(),
                FrameBound::Following => offset().map(|n| format!("{} FOLLOWING", self.of(n))).unwrap_or_default(),
                // Spark negates a preceding offset, and no longer sees that it did once the offset has been cast.
                FrameBound::Preceding => match offset() {
                    Some(n) if matches!(n.kind(), ExprKind::Cast(_)) => format!("(- {}) FOLLOWING", self.of(n)),
                    n => n.map(|n| format!("{} PRECEDING", self.of(n))).unwrap_or_default(),
                },
            }
        });
        format!("{} BETWEEN {lower} AND {upper}", if frame.range { "RANGE" } else { "ROWS" })
    }
}

/// The offset within a resolved `RANGE` bound such as `key - 3`.
fn as_written(bound: &Expr, range: bool) -> &Expr {
    match bound.children() {
        _ if !range || bound.is_foldable() => bound,
        [inner] => as_written(inner, range),
        [_, offset] => offset,
        _ => bound,
    }
}

/// The frame that Spark shows for `lag` and `lead`: the one row that they read.
fn offset_frame(function: &Expr) -> Option<String> {
    let (ExprKind::WindowFunction(kind), [_, offset, ..]) = function.parts() else { return None };
    let rows = match (kind, offset.as_literal()?) {
        (WindowFunction::Lag { .. }, Value::Int(rows)) => rows.saturating_neg(),
        (WindowFunction::Lead { .. }, Value::Int(rows)) => *rows,
        _ => return None,
    };
    Some(format!("ROWS BETWEEN {rows} FOLLOWING AND {rows} FOLLOWING"))
}
