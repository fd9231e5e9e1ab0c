//! Turns subqueries and lateral joins into joins, innermost first. An uncorrelated scalar subquery instead becomes a
//! definition at the root, where the other rules reach it, until `RestoreScalarSubqueries` puts it back.

mod correlation;
mod domain;
mod merge_scalar_subqueries;
mod outer;
mod pull_up;
mod restore_scalar_subqueries;
mod single_row;

use firesteel_plan::{ExprKind as E, PlanKind as K, *};
use firesteel_types::{Error, Result};
pub use merge_scalar_subqueries::MERGE_SCALAR_SUBQUERIES;
use outer::Outer;
pub use restore_scalar_subqueries::RESTORE_SCALAR_SUBQUERIES;

use crate::algebra::aggregation::{group_by, split_results};
use crate::algebra::columns::select;
use crate::algebra::definitions::*;
use crate::algebra::fresh::fresh_copy;
use crate::algebra::predicates::filtered;
use crate::expressions::simplify_booleans;
use crate::finish::FINISH_ANALYSIS;

const PATTERNS: Patterns = Patterns::SUBQUERY.or(Patterns::LATERAL_JOIN);

pub const REWRITE_SUBQUERIES: Rule<Plan> = Rule::whole("RewriteSubqueries", PATTERNS, rewrite)
    .summary(
        "Turns `EXISTS`, `IN`, `LATERAL` and correlated scalar subqueries into joins, however they are correlated.",
    )
    .required();

fn rewrite(plan: &Plan, context: &RuleContext) -> Result<Option<Plan>> {
    rewrite_defining(plan, &mut |plan, definitions| Rewriter { context, definitions }.plan(plan).map(Some))
}

struct Rewriter<'a> {
    context: &'a RuleContext,
    definitions: &'a mut Definitions,
}

impl<'a> Rewriter<'a> {
    fn plan(&mut self, plan: &Plan) -> Result<Plan> {
        Ok(plan.transform_up(PATTERNS, &mut |node| self.operator(node))?.unwrap_or_else(|| plan.clone()))
    }

    fn operator(&mut self, node: &Plan) -> Result<Option<Plan>> {
        if !node.own_patterns().intersects(PATTERNS) {
            return Ok(None);
        }
        let node = node.map_expressions(&mut |expr| self.prepare(expr))?.unwrap_or_else(|| node.clone());
        let rewritten = if node.own_patterns().intersects(PATTERNS) { self.unnest(&node)? } else { node.clone() };
        Ok(Some(select(&rewritten, node.output())))
    }

    /// Rewrites the plans of the subqueries, and takes out those that can be computed apart.
    fn prepare(&mut self, expr: &Expr) -> Result<Option<Expr>> {
        if !expr.contains(Patterns::SUBQUERY) {
            return Ok(None);
        }
        // As in Spark, `NOT` moves inward first, and one that reaches an `IN` makes it aware of NULLs.
        let simplified = simplify_booleans(expr)?;
        let prepared = simplified.transform_up(Patterns::SUBQUERY, &mut |part| {
            let E::Subquery(Subquery { kind, plan, id }) = part.kind() else { return Ok(None) };
            let plan = RuleExecutor::new(self.context).execute_batch(&FINISH_ANALYSIS, plan.clone())?;
            let plan = with_stack(|| self.plan(&plan))?;
            Ok(Some(match kind {
                SubqueryKind::Scalar if is_self_contained(&plan) => self.result_of(plan, part),
                SubqueryKind::Exists if is_self_contained(&plan) => {
                    let first = outer::for_existence(&plan).wrap(K::Limit { limit: Some(1), offset: 0 });
                    let found = Expr::boolean(true).alias("found", self.context.ids.next());
                    self.result_of(first.project(vec![found]), part).is_not_null()
                }
                _ => part.with_kind(E::Subquery(Subquery { kind: *kind, plan, id: *id })),
            }))
        })?;
        Ok(prepared.or(Some(simplified)))
    }

    fn result_of(&mut self, plan: Plan, subquery: &Expr) -> Expr {
        let id = self.context.ids.next();
        self.definitions.push((id, plan));
        Expr::leaf(E::SubqueryResult(id, subquery.data_type().clone()))
    }

    /// The rows of `node`, with its columns and perhaps more.
    fn unnest(&mut self, node: &Plan) -> Result<Plan> {
        match node.parts() {
            (K::Filter(condition), [input]) => self.filter(input, condition.conjuncts()),
            (K::LateralJoin { join_type, condition }, [left, right]) => {
                let joined = self.outer(left)?.lateral(right, join_type, condition.as_ref())?;
                let unnested = joined.transform_up(Patterns::SUBQUERY, &mut |node| self.operator(node))?;
                Ok(unnested.unwrap_or(joined))
            }
            (K::Join { .. }, [left, right]) => self.join(node, left, right),
            (K::Aggregate { keys, results }, [input]) if results.iter().any(has_subquery_outside_calls) => {
                let (calls, list) = split_results(results, self.context);
                let grouped = group_by(input, keys.clone(), calls);
                let grouped = if grouped.contains(Patterns::SUBQUERY) { self.unnest(&grouped)? } else { grouped };
                self.unnest(&grouped.project(list))
            }
            (_, [input]) => {
                let mut outer = self.outer(input)?;
                let replaced = node.map_expressions(&mut |expr| outer.values(expr, &|_| true))?;
                Ok(replaced.as_ref().unwrap_or(node).with_children(vec![outer.plan]))
            }
            _ => Err(Error::unsupported("A subquery in this place")),
        }
    }

    /// The rows of `input` may have to be read twice, so random ones are stored.
    fn outer(&mut self, input: &Plan) -> Result<Outer<'a>> {
        if input.is_deterministic() || !is_self_contained(input) {
            return Ok(Outer::new(input, self.context));
        }
        let id = self.context.ids.next();
        self.definitions.push((id, fresh_copy(input, self.context)?));
        Ok(Outer::new(&read_definition(id, "outer", input.output().to_vec()), self.context))
    }

    /// Conjuncts keep their order, but for the plain ones that are safe to test first.
    fn filter(&mut self, input: &Plan, conjuncts: &[Expr]) -> Result<Plan> {
        let (mut early, mut late) = (Vec::new(), Vec::new());
        for conjunct in conjuncts {
            let plain = !conjunct.contains(Patterns::SUBQUERY);
            if plain && (late.is_empty() || conjunct.is_speculable()) { &mut early } else { &mut late }
                .push(conjunct.clone());
        }
        let mut outer = self.outer(&filtered(input, early))?;
        late.iter().try_for_each(|conjunct| outer.filter(conjunct))?;
        Ok(outer.plan)
    }

    /// A subquery in a join's condition is joined to the side that it reads.
    fn join(&mut self, node: &Plan, left: &Plan, right: &Plan) -> Result<Plan> {
        let (mut joined, mut sides) = (node.clone(), Vec::new());
        for side in [left, right] {
            let mut outer = self.outer(side)?;
            let of_this_side = |subquery: &Expr| {
                subquery.references().iter().all(|id| side.output_set().contains(id) || !is_input(node, id))
            };
            joined = joined.map_expressions(&mut |expr| outer.values(expr, &of_this_side))?.unwrap_or(joined);
            sides.push(outer.plan);
        }
        if joined.own_patterns().intersects(Patterns::SUBQUERY) {
            return Err(Error::new(
                "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.UNSUPPORTED_CORRELATED_EXPRESSION_IN_JOIN_CONDITION",
                "A subquery in a join's condition cannot read both sides of the join.",
            ));
        }
        Ok(joined.with_children(sides))
    }
}

fn is_input(node: &Plan, id: &ExprId) -> bool {
    node.children().iter().any(|input| input.output_set().contains(id))
}

fn has_subquery_outside_calls(expr: &Expr) -> bool {
    match expr.kind() {
        E::Subquery(_) => true,
        E::Aggregate { .. } => false,
        _ => expr.contains(Patterns::SUBQUERY) && with_stack(|| expr.children().iter().any(has_subquery_outside_calls)),
    }
}
