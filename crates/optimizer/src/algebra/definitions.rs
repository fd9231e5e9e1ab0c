//! Plans that are computed once and read by id: CTEs, and uncorrelated scalar subqueries.
//!
//! While the optimizer runs they are all children of one `WithCte` at the root, where every rule reaches them.

use firesteel_plan::*;
use firesteel_types::Result;

/// Each definition may read those before it.
pub type Definitions = Vec<(ExprId, Plan)>;

/// The definitions at the root of a plan, and the query that reads them.
pub fn split_definitions(plan: &Plan) -> (Definitions, Plan) {
    match plan.parts() {
        (PlanKind::WithCte(ids), [definitions @ .., query]) => {
            (ids.iter().copied().zip(definitions.iter().cloned()).collect(), query.clone())
        }
        _ => (Vec::new(), plan.clone()),
    }
}

pub fn with_definitions(definitions: Definitions, query: Plan) -> Plan {
    if definitions.is_empty() {
        return query;
    }
    let (ids, mut children): (Vec<_>, Vec<_>) = definitions.into_iter().unzip();
    children.push(query);
    Plan::new(PlanKind::WithCte(ids), children)
}

/// The plans of the subqueries in one node's own expressions.
pub fn subquery_plans(node: &Plan) -> Vec<&Plan> {
    let mut plans = Vec::new();
    node.kind().for_each_expression(&mut |expr| {
        for part in expr.walk(Patterns::SUBQUERY) {
            if let ExprKind::Subquery(subquery) = part.kind() {
                plans.push(&subquery.plan);
            }
        }
    });
    plans
}

/// Whether the plan has more than `limit` operators.
pub fn is_larger_than(plan: &Plan, limit: usize) -> bool {
    plan.walk(Patterns::ALL).nth(limit).is_some()
}

/// Rewrites the plans of the subqueries in one node's own expressions.
pub fn map_subquery_plans(node: &Plan, rewrite: &mut dyn FnMut(&Plan) -> Result<Option<Plan>>) -> Result<Option<Plan>> {
    node.map_expressions(&mut |expr| {
        expr.transform_up(Patterns::SUBQUERY, &mut |part| {
            let ExprKind::Subquery(subquery) = part.kind() else { return Ok(None) };
            let plan = with_stack(|| rewrite(&subquery.plan))?;
            Ok(plan.map(|plan| part.with_kind(ExprKind::Subquery(Subquery { plan, ..*subquery }))))
        })
    })
}

/// Whether it reads no enclosing query and no enclosing loop, and so can be computed apart.
pub fn is_self_contained(plan: &Plan) -> bool {
    let mut loops = AttributeSet::default();
    plan.outer_references().is_empty()
        && plan.walk(Patterns::UNION_LOOP).all(|node| match node.kind() {
            PlanKind::UnionLoop { id, .. } => {
                loops.insert(*id);
                true
            }
            PlanKind::UnionLoopRef { id, .. } => loops.contains(id),
            _ => true,
        })
}

/// Reads the definition `id` as `columns`.
pub fn read_definition(id: ExprId, name: &str, columns: Vec<Attribute>) -> Plan {
    Plan::leaf(PlanKind::CteRef { id, name: name.into(), output: columns })
}

/// Rewrites each definition in turn, and then the query. `rewrite` may add definitions for its result to read.
pub fn rewrite_defining(
    root: &Plan,
    rewrite: &mut dyn FnMut(&Plan, &mut Definitions) -> Result<Option<Plan>>,
) -> Result<Option<Plan>> {
    let ((old, query), mut definitions, mut changed) = (split_definitions(root), Vec::new(), false);
    for (id, definition) in old {
        let new = rewrite(&definition, &mut definitions)?;
        changed |= new.is_some();
        definitions.push((id, new.unwrap_or(definition)));
    }
    let new = rewrite(&query, &mut definitions)?;
    Ok((changed || new.is_some()).then(|| with_definitions(definitions, new.unwrap_or(query))))
}

/// Reads the definition `id`, which is `definition`, under new ids.
pub fn read_afresh(id: ExprId, name: &str, definition: &Plan, context: &RuleContext) -> Plan {
    read_definition(id, name, definition.output().iter().map(|column| column.with_id(context.ids.next())).collect())
}
