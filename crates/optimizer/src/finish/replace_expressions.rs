//! A `RuntimeReplaceable` only names a column.

use firesteel_plan::*;
use firesteel_types::Result;

pub const REPLACE_EXPRESSIONS: Rule<Plan> = Rule::whole("ReplaceExpressions", Patterns::RUNTIME_REPLACEABLE, replace)
    .summary("Replaces functions such as `nvl` with the expressions that they stand for.")
    .required();

fn replace(plan: &Plan, _: &RuleContext) -> Result<Option<Plan>> {
    plan.transform_all_expressions(Patterns::RUNTIME_REPLACEABLE, &mut |expr| {
        let (ExprKind::RuntimeReplaceable(_), [replacement]) = expr.parts() else { return Ok(None) };
        Ok(Some(replacement.clone()))
    })
}
