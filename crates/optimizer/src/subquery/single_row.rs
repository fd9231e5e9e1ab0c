//! A subquery that only computes on one row, that of an aggregate with no keys or of no table at all, is some
//! expressions over the outer row.

use firesteel_plan::{PlanKind as K, *};
use firesteel_types::Result;

use super::correlation::{group_for_outer_join, is_correlated, resolve_against};
use super::pull_up::pull_up;
use crate::algebra::aggregation::calls;
use crate::algebra::columns::Substitution;
use crate::algebra::predicates::condition_of;

/// The most nodes that an expression may grow to.
const MAX_SIZE: usize = 1000;

pub struct SingleRow {
    /// The outer rows, with more columns.
    pub plan: Plan,
    /// The subquery's columns.
    pub values: Vec<Expr>,
    /// There is no row unless these are true.
    pub conjuncts: Vec<Expr>,
}

impl SingleRow {
    pub fn of(subquery: &Plan, outer: &Plan, context: &RuleContext) -> Result<Option<Self>> {
        let below = |input: &Plan| with_stack(|| Self::of(input, outer, context));
        let restate = |row: &Self, input: &Plan, list: &[Expr]| -> Option<Vec<Expr>> {
            let columns = Substitution::of_values(input.output(), &row.values);
            let restated = list.iter().map(|expr| resolve_against(&columns.apply(expr.unaliased()), outer));
            restated.map(|expr| (expr.is_deterministic() && expr.size() <= MAX_SIZE).then_some(expr)).collect()
        };
        Ok(match subquery.parts() {
            (K::LocalRelation { output, rows }, _) if rows.len() == 1 => {
                let values = rows.iter().flatten().zip(output);
                let values = values.map(|(value, column)| Expr::literal(value.clone(), column.data_type.clone()));
                Some(Self { plan: outer.clone(), values: values.collect(), conjuncts: Vec::new() })
            }
            (K::Project(list), [input]) => {
                below(input)?.and_then(|row| Some(Self { values: restate(&row, input, list)?, ..row }))
            }
            (K::Filter(condition), [input]) => below(input)?.and_then(|mut row| {
                row.conjuncts.extend(restate(&row, input, condition.conjuncts())?);
                Some(row)
            }),
            (K::Sort { .. } | K::Limit { limit: None | Some(1..), offset: 0 }, [input]) => below(input)?,
            (K::Aggregate { keys, results }, [input]) if keys.is_empty() => {
                Self::of_aggregate(input, results, outer, context)?
            }
            _ => None,
        })
    }

    fn of_aggregate(input: &Plan, results: &[Expr], outer: &Plan, context: &RuleContext) -> Result<Option<Self>> {
        if calls(results).any(|call| is_correlated(&call.expr())) || !results.iter().all(Expr::is_deterministic) {
            return Ok(None);
        }
        let Some((lifted, keys)) = pull_up(input, context).and_then(|lifted| lifted.in_groups(context)) else {
            return Ok(None);
        };
        let (groups, list) = group_for_outer_join(&lifted.plan, keys, results, context)?;
        let resolved = |list: &[Expr]| list.iter().map(|expr| resolve_against(expr.unaliased(), outer)).collect();
        let plan = outer.join(&groups, JoinType::LeftOuter, condition_of(resolved(&lifted.conjuncts)));
        Ok(Some(Self { plan, values: resolved(&list), conjuncts: Vec::new() }))
    }

    /// The subquery's columns, or NULLs where it has no row.
    pub fn padded(&self) -> impl Iterator<Item = Expr> {
        let present = condition_of(self.conjuncts.clone());
        self.values.iter().map(move |value| match &present {
            Some(present) => Expr::new(ExprKind::CaseWhen, vec![present.clone(), value.clone()]),
            None => value.clone(),
        })
    }
}
