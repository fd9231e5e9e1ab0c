//! An aggregate over an `Expand` hashes every copy of a row on all of the keys, though most of them are NULL in any one
//! copy. Where the input is cheap to read again, each copy is better grouped by itself, on only its own keys: those are
//! narrower, may index an array, and are all that its scan reads.

use firesteel_plan::{PlanKind as K, *};
use firesteel_types::{Class, Result, Value};
use itertools::Itertools;

use super::MIN_ROWS_TO_RESTRUCTURE;
use crate::algebra::aggregation::{AggregateCall, calls, replace_calls};
use crate::algebra::columns::{Substitution, append, new_column, rename};
use crate::algebra::fresh::fresh_copy;
use crate::statistics::Estimator;

/// Each copy becomes a stage with a loop of its own to compile.
const MAX_COPIES: usize = 32;

pub const GROUP_COPIES_APART: Rule<Plan> = Rule::bottom_up("GroupCopiesApart", Patterns::EXPAND, split)
    .summary("Groups each copy that an `Expand` makes of a columnar scan by itself, on only its own keys.");

fn split(plan: &Plan, context: &RuleContext) -> Result<Option<Plan>> {
    let (K::Aggregate { keys, results }, [expand]) = plan.parts() else { return Ok(None) };
    let (K::Expand { projections, output }, [input]) = expand.parts() else { return Ok(None) };
    if !(2..=MAX_COPIES).contains(&projections.len()) || !plan.is_deterministic() || !is_cheap_to_read_again(input) {
        return Ok(None);
    }
    let copies = projections.iter().map(|list| Substitution::of_values(output, list)).collect_vec();
    // A key that is a different constant in each copy keeps their groups apart.
    let tells_apart = |key: &Expr| {
        let constants = copies.iter().filter_map(|copy| copy.apply(key).as_literal().map(Value::normalized));
        constants.unique().count() == copies.len()
    };
    let is_plain = |value: &Expr| value.as_attribute().is_some() || value.as_literal().is_some();
    let applies = keys.iter().any(tells_apart)
        && keys.iter().chain(projections.iter().flatten()).all(is_plain)
        && !results.iter().any(|result| result.contains(Patterns::SUBQUERY))
        && calls(results).all(|call| !call.distinct)
        && Estimator::of(input).rows(input) >= MIN_ROWS_TO_RESTRUCTURE;
    if !applies {
        return Ok(None);
    }
    let branch = |copy| fresh_copy(&group_copy(input, copy, keys, results, context), context);
    let union = Plan::new(K::Union, copies.iter().map(branch).collect::<Result<_>>()?);
    Ok(Some(rename(&union, plan.output())))
}

/// The aggregate of one copy of `input`'s rows.
fn group_copy(input: &Plan, copy: &Substitution, keys: &[Expr], results: &[Expr], context: &RuleContext) -> Plan {
    let results = results.iter().map(|result| {
        let name = result.to_attribute().map_or_else(|| "_copy".into(), |column| column.name);
        new_column(&copy.apply(result.unaliased()), name, context).0
    });
    let results = replace_calls(&results.collect_vec(), &mut settle_filter);
    let keys = keys.iter().map(|key| copy.apply(key)).filter(|key| key.as_attribute().is_some()).unique().collect_vec();
    if !keys.is_empty() {
        return input.aggregate(keys, results);
    }
    // As over an `Expand`, no rows give no group.
    let (item, constant) = new_column(&Expr::int(0), "_all", context);
    append(input, vec![item]).aggregate(vec![constant.expr()], results)
}

/// The call without the conditions on the copy's number, which are now constants.
fn settle_filter(call: AggregateCall) -> Expr {
    let mut open = Vec::new();
    for conjunct in call.filter.iter().flat_map(|filter| filter.conjuncts()) {
        match conjunct.is_foldable().then(|| firesteel_eval::fold(conjunct)) {
            Some(Ok(Value::Boolean(true))) => {}
            Some(Ok(_)) => return call.over_no_rows().unwrap_or_else(|_| call.expr()),
            _ => open.push(conjunct),
        }
    }
    let filter = (!open.is_empty()).then(|| and(open));
    AggregateCall { filter: filter.as_ref(), ..call }.expr()
}

/// Whether it filters and projects a table whose columns are read singly, and does no work on text or nested values.
fn is_cheap_to_read_again(plan: &Plan) -> bool {
    let is_costly = |expr: &Expr| {
        let reads_text = expr.attributes().any(|column| !matches!(column.data_type.class(), Class::Int | Class::Float));
        expr.contains(Patterns::SUBQUERY)
            || (reads_text && expr.contains(Patterns::FUNCTION.or(Patterns::LIKE).or(Patterns::LAMBDA)))
    };
    plan.walk(Patterns::ALL).all(|node| match node.kind() {
        K::Project(_) | K::Filter(_) => !node.expressions().into_iter().any(is_costly),
        K::Relation { table, .. } => ["parquet", "memory", "arrow", table::IN_MEMORY].contains(&table.format()),
        _ => false,
    })
}
