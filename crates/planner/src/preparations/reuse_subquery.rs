//! Computes equal scalar subqueries once. The first stays, and the others' expressions read its value.

use firesteel_plan::{Expr, ExprId, ExprKind, Patterns, Rule, TreeNode};
use firesteel_types::Result;

use crate::equivalence::first_equals;
use crate::{Operator, SparkPlan};

pub const REUSE_SUBQUERY: Rule<SparkPlan> = Rule::whole("ReuseSubquery", Patterns::ALL, |plan, _| reuse(plan))
    .summary("Computes scalar subqueries that would give the same value only once.");

fn reuse(plan: &SparkPlan) -> Result<Option<SparkPlan>> {
    let kept = first_equals(plan, plan.nodes().filter_map(|node| Some((subquery_id(node)?, node))).collect());
    if kept.is_empty() {
        return Ok(None);
    }
    let mut redirect = |expr: &Expr| match expr.kind() {
        ExprKind::SubqueryResult(id, data_type) => {
            Some(Expr::leaf(ExprKind::SubqueryResult(*kept.get(id)?, data_type.clone())))
        }
        _ => None,
    };
    let stays = |child: &&SparkPlan| subquery_id(child).is_none_or(|id| !kept.contains_key(&id));
    plan.transform_up(Patterns::ALL, &mut |node| {
        Ok(match node.parts() {
            (Operator::WithSubqueries, children) => {
                Some(node.with_children(children.iter().filter(stays).cloned().collect()))
            }
            _ => node.replace_expressions(Patterns::SUBQUERY_RESULT, &mut redirect),
        })
    })
}

fn subquery_id(node: &SparkPlan) -> Option<ExprId> {
    if let Operator::Subquery(id) = node.operator() { Some(*id) } else { None }
}
