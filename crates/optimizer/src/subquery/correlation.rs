//! What both ways of decorrelating need.

use firesteel_plan::{PlanKind as K, *};
use firesteel_types::Result;

use crate::algebra::aggregation::{AggregateCall, group_by, split_results};
use crate::algebra::columns::{Substitution, new_column};
use crate::algebra::predicates::{filtered, is_null};
use crate::algebra::states::count_rows;
use crate::algebra::windows::row_number;

pub fn is_correlated(tree: &impl TreeNode) -> bool {
    tree.contains(Patterns::OUTER_REFERENCE)
}

/// Replaces the outer references that `column_for` answers for. The others are to queries further out.
pub fn resolve_outer(expr: &Expr, column_for: &dyn Fn(&Attribute) -> Option<Expr>) -> Expr {
    expr.replace(Patterns::OUTER_REFERENCE, &mut |node| match node.kind() {
        ExprKind::OuterReference(column) => column_for(column),
        _ => None,
    })
}

/// Replaces the outer references to the columns of `outer` with those columns.
pub fn resolve_against(expr: &Expr, outer: &Plan) -> Expr {
    resolve_outer(expr, &|wanted| outer.output().iter().find(|column| *column == wanted).map(Attribute::expr))
}

/// A `Limit`, as the rows that it chooses among and their order.
pub struct OrderedLimit<'a> {
    pub input: &'a Plan,
    pub order: &'a [Expr],
    limit: Option<u64>,
    offset: u64,
}

impl<'a> OrderedLimit<'a> {
    pub fn of(plan: &'a Plan) -> Option<Self> {
        let (&K::Limit { limit, offset }, [input]) = plan.parts() else { return None };
        Some(match input.parts() {
            (K::Sort { order, .. }, [input]) => Self { input, order, limit, offset },
            _ => Self { input, order: &[], limit, offset },
        })
    }

    /// Applies it to each group of `input` apart.
    pub fn per_group(&self, input: &Plan, keys: Vec<Expr>, order: Vec<Expr>, context: &RuleContext) -> Plan {
        let (item, position) = new_column(&row_number(keys, order), "row_number", context);
        let bound = |op, rows: u64| position.expr().compare(op, &Expr::int(rows.try_into().unwrap_or(i32::MAX)));
        let after = (self.offset > 0).then(|| bound(Comparison::Greater, self.offset));
        let until = self.limit.map(|limit| bound(Comparison::LessOrEqual, limit.saturating_add(self.offset)));
        filtered(&input.wrap(K::Window(vec![item])), after.into_iter().chain(until).collect())
    }
}

/// A `Limit` over a projection as a projection over a `Limit`, which may then meet its `Sort`.
pub fn limit_below_project(plan: &Plan) -> Option<Plan> {
    let (K::Limit { .. }, [project]) = plan.parts() else { return None };
    let (K::Project(list), [input]) = project.parts() else { return None };
    Some(plan.with_children(vec![input.clone()]).project(list.clone()))
}

/// An aggregate with no keys gives a row even for no input, which grouping by the correlated columns would lose: the
/// "count bug". This gives those groups, and the results over a left outer join to them.
pub fn group_for_outer_join(
    input: &Plan,
    keys: Vec<Expr>,
    results: &[Expr],
    context: &RuleContext,
) -> Result<(Plan, Vec<Expr>)> {
    let (mut calls, list) = split_results(results, context);
    let (counted, rows) = new_column(&count_rows(), "rows", context);
    let unmatched = rows.with_nullable(true).expr().is_null();
    let mut padded = Substitution::default();
    for item in &calls {
        let Some((call, column)) = AggregateCall::of(item.unaliased()).zip(item.to_attribute()) else { continue };
        let (value, default) = (column.with_nullable(true).expr(), call.over_no_rows()?);
        let value = match is_null(&default) {
            true => value,
            false if column.nullable => unmatched.choose(&default, &value),
            false => Expr::new(ExprKind::Coalesce, vec![value, default]),
        };
        padded.insert(column.id, value);
    }
    calls.push(counted);
    Ok((group_by(input, keys, calls), list.iter().map(|item| padded.apply_to_item(item)).collect()))
}
