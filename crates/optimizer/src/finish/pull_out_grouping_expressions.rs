//! Makes every grouping key a column. Otherwise simplifying `NOT (a AND b)` in a result would hide the key `a AND b`.

use firesteel_plan::*;
use firesteel_types::Result;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::algebra::aggregation::replace_keys;
use crate::algebra::columns::{Extracted, append};

pub const PULL_OUT_GROUPING_EXPRESSIONS: Rule<Plan> =
    Rule::bottom_up("PullOutGroupingExpressions", Patterns::AGGREGATE, pull_out)
        .summary("Computes grouping keys in a projection beneath the aggregate.")
        .required();

fn pull_out(plan: &Plan, context: &RuleContext) -> Result<Option<Plan>> {
    let (PlanKind::Aggregate { keys, results }, [input]) = plan.parts() else { return Ok(None) };
    if keys.iter().all(|key| key.as_attribute().is_some()) && keys.iter().all_unique() {
        return Ok(None);
    }
    let (mut extracted, mut columns) = (Extracted::default(), FxHashMap::default());
    let mut column_of = |key: &Expr| {
        let column = columns.entry(key.canonical());
        column.or_insert_with(|| extracted.column(key, "_groupingexpression", context).expr()).clone()
    };
    let new_keys = keys.iter().map(|key| column_of(key.unaliased())).unique().collect();
    let sizes: Vec<_> = keys.iter().map(|key| key.unaliased().size()).collect();
    let key_of = &mut |node: &Expr| {
        let may_be_key = sizes.contains(&node.size()) && !node.is_foldable() && node.unaliased().ptr_eq(node);
        if may_be_key { columns.get(&node.canonical()).cloned() } else { regroup(node, keys, &columns) }
    };
    let results = results.iter().map(|result| replace_keys(result, key_of)).collect();
    Ok(Some(append(input, extracted.items).aggregate(new_keys, results)))
}

/// Finds the key `a AND b` in `a AND b AND c`, which is flat.
fn regroup(node: &Expr, keys: &[Expr], columns: &FxHashMap<Expr, Expr>) -> Option<Expr> {
    let (kind @ (ExprKind::And | ExprKind::Or), operands) = node.parts() else { return None };
    let (key, at) =
        keys.iter().map(Expr::unaliased).filter(|key| key.kind() == kind).find_map(|key| {
            Some((key, operands.windows(key.children().len()).position(|run| run == key.children())?))
        })?;
    let mut operands = operands.to_vec();
    operands.splice(at..at + key.children().len(), [columns.get(&key.canonical())?.clone()]);
    let key_of = &mut |node: &Expr| columns.get(&node.canonical()).cloned().or_else(|| regroup(node, keys, columns));
    Some(replace_keys(&node.with_children(operands), key_of))
}
