//! A limit over a sort keeps only the best rows as it goes, and never sorts the rest.

use firesteel_plan::{Attribute, Expr, TreeNode};

use crate::{Operator, SparkPlan};

/// Keeping more rows than this is no quicker than sorting them all.
const MAX_KEPT: u64 = 1 << 20;

pub(super) fn plan(limit: Option<u64>, offset: u64, input: SparkPlan, rows: f64) -> SparkPlan {
    let top = limit.filter(|limit| limit.saturating_add(offset) <= MAX_KEPT);
    let (project, sort) = match input.parts() {
        (Operator::Project(list), [sort]) if list.iter().all(Expr::is_deterministic) => (Some(list), sort),
        _ => (None, &input),
    };
    let (Some(limit), Operator::Sort { order, global: true }) = (top, sort.operator()) else {
        return SparkPlan::new(Operator::Limit { limit, offset }, vec![input.clone()], input.output(), rows);
    };
    let project = project.cloned().unwrap_or_else(|| input.output().iter().map(Attribute::expr).collect());
    let operator = Operator::TakeOrderedAndProject { limit, offset, order: order.clone(), project };
    SparkPlan::new(operator, sort.children().to_vec(), input.output(), rows)
}
