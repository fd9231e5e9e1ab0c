//! Execution compares nested values by their bytes, so equal values must be given the same bytes: one NaN, one zero,
//! and one order for a map's entries. A float grouping key is normalized too, because it is part of the answer.

use firesteel_plan::{ExprKind as K, *};
use firesteel_types::Result;

use crate::algebra::aggregation::replace_keys;
use crate::algebra::columns::has_one_form;

const PATTERNS: Patterns =
    Patterns::COMPARISON.or(Patterns::IN).or(Patterns::SORT_ORDER).or(Patterns::WINDOW_EXPRESSION);

pub const NORMALIZE_FLOATING_NUMBERS: Rule<Plan> =
    Rule::bottom_up("NormalizeFloatingNumbers", PATTERNS.or(Patterns::AGGREGATE), normalize_operator)
        .summary("Gives equal floats and maps one form in grouping keys, and in nested values that are compared.")
        .required();

fn normalize_operator(plan: &Plan, _: &RuleContext) -> Result<Option<Plan>> {
    let changed =
        plan.map_expressions(&mut |expr| expr.transform_up(PATTERNS, &mut |node| Ok(normalize_operands(node))))?;
    let (PlanKind::Aggregate { keys, results }, [input]) = changed.as_ref().unwrap_or(plan).parts() else {
        return Ok(changed);
    };
    if !keys.iter().any(has_many_forms) {
        return Ok(changed);
    }
    let normalized =
        &mut |key: &Expr| (has_many_forms(key) && keys.contains(key)).then(|| key.wrap(K::NormalizeNaNAndZero));
    let new_keys = keys.iter().map(|key| normalized(key).unwrap_or_else(|| key.clone())).collect();
    Ok(Some(input.aggregate(new_keys, results.iter().map(|result| replace_keys(result, normalized)).collect())))
}

fn has_many_forms(value: &Expr) -> bool {
    *value.kind() != K::NormalizeNaNAndZero && !has_one_form(value)
}

fn normalize_operands(expr: &Expr) -> Option<Expr> {
    let compared = match expr.kind() {
        K::Comparison(_) | K::In | K::InSet(_) | K::SortOrder(_) => 0..expr.children().len(),
        K::Window(spec) => 1..1 + spec.partition_keys,
        _ => return None,
    };
    let needs_it = |operand: &Expr| operand.data_type().is_nested() && has_many_forms(operand);
    expr.children().get(compared.clone())?.iter().find(|operand| needs_it(operand))?;
    let operands = expr.children().iter().enumerate().map(|(at, operand)| {
        if compared.contains(&at) && needs_it(operand) { operand.wrap(K::NormalizeNaNAndZero) } else { operand.clone() }
    });
    Some(expr.with_children(operands.collect()))
}
