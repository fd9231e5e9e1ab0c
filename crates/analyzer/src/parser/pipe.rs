//! The `|>` operators.

use firesteel_grammar::ast::{self, Grouping, PipeOperator};
use firesteel_plan::{Expr, ExprKind, Name, Patterns, Plan, PlanKind, TreeNode};
use firesteel_types::{Result, bail};

use super::query::named;
use super::relation::{UNNAMED_SUBQUERY, with_alias};
use super::{AstBuilder, parts};

impl AstBuilder<'_> {
    pub(super) fn pipe(&self, input: Plan, operator: &PipeOperator) -> Result<Plan> {
        match operator {
            PipeOperator::Select(select) => self.select(input, select),
            PipeOperator::Extend(items) => {
                Ok(input.project([vec![star(&[], None)], self.select_list(items)?].concat()))
            }
            PipeOperator::Set(assignments) => assignments.iter().try_fold(input, |plan, (name, value)| {
                if name.len() > 1 {
                    bail!("_LEGACY_ERROR_TEMP_0035", "|> SET takes a plain column name, with no dots.");
                }
                Ok(plan.project(vec![star(std::slice::from_ref(name), Some(self.expr(value)?))]))
            }),
            PipeOperator::Drop(columns) => Ok(input.project(vec![star(columns, None)])),
            PipeOperator::As(name) => Ok(with_alias(input, name)),
            PipeOperator::Where(condition) => {
                Ok(seal(&self.clause(input.clone(), PlanKind::Filter, condition)?, &input))
            }
            PipeOperator::Aggregate(items, group_by) => self.pipe_aggregate(input, items, group_by.as_deref()),
            PipeOperator::Sample(sample) => self.sample(input, sample),
            PipeOperator::Extension(extension) => self.extend(input, extension),
            PipeOperator::SetOperation(operation) => self.set_operation(input, operation),
            PipeOperator::Organize(clauses) => Ok(seal(&self.organize(input.clone(), clauses)?, &input)),
        }
    }

    /// Gives the grouping keys and then the aggregates.
    fn pipe_aggregate(&self, input: Plan, items: &[ast::NamedExpr], group_by: Option<&ast::GroupBy>) -> Result<Plan> {
        if items.is_empty() && group_by.is_none() {
            bail!("_LEGACY_ERROR_TEMP_0035", "|> AGGREGATE needs aggregates, a GROUP BY, or both.");
        }
        let (mut keys, mut results) = (Vec::new(), Vec::new());
        for item in group_by.iter().flat_map(|group_by| &group_by.items) {
            let key = match item {
                Grouping::Expr(key) if group_by.is_some_and(|group_by| group_by.suffix.is_none()) => key,
                _ => bail!(
                    "UNSUPPORTED_FEATURE.PIPE_OPERATOR_AGGREGATE_UNSUPPORTED_CASE",
                    "|> AGGREGATE cannot use ROLLUP, CUBE or GROUPING SETS."
                ),
            };
            let expr = self.key_or_ordinal(&key.expr, "spark.sql.groupByOrdinal")?;
            if let ExprKind::UnresolvedOrdinal(_) = expr.kind() {
                return Err(firesteel_types::Error::unsupported("grouping by position in |> AGGREGATE"));
            }
            keys.push(expr);
            results.push(named(self.aliased(key)?));
        }
        results.extend(self.select_list(items)?);
        Ok(input.aggregate(keys, results))
    }
}

/// `* EXCEPT (columns)`, or with a replacement, `*` with that in the column's place.
fn star(columns: &[Vec<ast::Ident>], replacement: Option<Expr>) -> Expr {
    let except = columns.iter().map(|name| parts(name)).collect();
    Expr::new(ExprKind::UnresolvedStar { target: Vec::<Name>::new().into(), except }, Vec::from_iter(replacement))
}

/// Puts `clauses` over the sealed `input`, unless they use a qualified name, which sealing would hide.
fn seal(clauses: &Plan, input: &Plan) -> Plan {
    if clauses.ptr_eq(input) {
        return sealed(input.clone());
    }
    let may_qualify = |node: &Expr| match node.kind() {
        ExprKind::UnresolvedAttribute(name) => name.len() > 1,
        other => matches!(other, ExprKind::Subquery(_)),
    };
    if clauses.expressions().into_iter().flat_map(|expr| expr.walk(Patterns::ALL)).any(may_qualify) {
        return clauses.clone();
    }
    clauses.with_children(clauses.children().iter().map(|child| seal(child, input)).collect())
}

/// Hides the columns that a select list left out, which a plain `ORDER BY` or `HAVING` could still reach.
fn sealed(plan: Plan) -> Plan {
    let keeps_input = |list: &[Expr]| match list.first().map(Expr::parts) {
        Some((ExprKind::UnresolvedStar { target, except }, replacement)) => {
            target.is_empty() && except.len() == replacement.len()
        }
        _ => false,
    };
    match plan.kind() {
        PlanKind::Project(list) if keeps_input(list) => plan,
        PlanKind::Project(_) | PlanKind::Aggregate { .. } | PlanKind::UnresolvedHaving(_) => {
            with_alias(plan, UNNAMED_SUBQUERY)
        }
        _ => plan,
    }
}
