//! Puts each uncorrelated scalar subquery back where it is read, and drops the definitions that are not CTEs.

use firesteel_plan::*;
use firesteel_types::Result;
use rustc_hash::FxHashMap;

use crate::algebra::definitions::{split_definitions, with_definitions};

pub const RESTORE_SCALAR_SUBQUERIES: Rule<Plan> = Rule::whole("RestoreScalarSubqueries", Patterns::CTE, restore)
    .summary("Puts the optimized plans of uncorrelated scalar subqueries back in their expressions.")
    .required();

fn restore(plan: &Plan, _: &RuleContext) -> Result<Option<Plan>> {
    let read = plan.walk(Patterns::CTE).filter_map(|node| match node.kind() {
        PlanKind::CteRef { id, .. } => Some(*id),
        _ => None,
    });
    let (ctes, (definitions, query)) = (read.collect::<AttributeSet>(), split_definitions(plan));
    let (mut kept, mut subqueries) = (Vec::new(), FxHashMap::default());
    for (id, definition) in definitions {
        let definition = with_subqueries(definition, &subqueries)?;
        if ctes.contains(&id) {
            kept.push((id, definition));
        } else {
            let subquery = Subquery { kind: SubqueryKind::Scalar, plan: definition, id: Some(id) };
            subqueries.insert(id, Expr::leaf(ExprKind::Subquery(subquery)));
        }
    }
    if subqueries.is_empty() {
        return Ok(None);
    }
    Ok(Some(with_definitions(kept, with_subqueries(query, &subqueries)?)))
}

fn with_subqueries(plan: Plan, subqueries: &FxHashMap<ExprId, Expr>) -> Result<Plan> {
    let restored = plan.transform_all_expressions(Patterns::SUBQUERY_RESULT, &mut |node| {
        let ExprKind::SubqueryResult(id, _) = node.kind() else { return Ok(None) };
        Ok(subqueries.get(id).cloned())
    })?;
    Ok(restored.unwrap_or(plan))
}
