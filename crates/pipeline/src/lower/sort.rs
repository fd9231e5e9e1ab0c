//! Sorts, top-k and windows.

use firesteel_plan::{Attribute, Expr, ExprKind};
use firesteel_planner::SparkPlan;
use firesteel_runtime::sort::SortKey;
use firesteel_types::{Error, Result};

use super::branch::BackEnd;
use super::{Branches, Lowering, column_exprs, position_in};
use crate::{Sink, Source, StageId};

/// The sort's keys as positions in `columns`, to which those that are not yet columns are added.
fn sort_keys(order: &[Expr], columns: &mut Vec<Expr>) -> Result<Vec<SortKey>> {
    let key = |item: &Expr| match item.parts() {
        (ExprKind::SortOrder(order), [key]) => Ok(SortKey {
            column: position_in(columns, key),
            ascending: order.ascending,
            nulls_first: order.nulls_first,
        }),
        _ => Err(Error::internal("A sort key has no direction")),
    };
    order.iter().map(key).collect()
}

impl Lowering {
    pub(super) fn sort(&mut self, child: &SparkPlan, order: &[Expr]) -> Result<StageId> {
        let branches = self.without_exchange(child)?;
        let mut columns = column_exprs(child);
        let keys = sort_keys(order, &mut columns)?;
        self.stage(branches, &columns, Sink::Sort(keys))
    }

    pub(super) fn top_k(
        &mut self,
        child: &SparkPlan,
        order: &[Expr],
        (limit, offset): (u64, u64),
        project: &[Expr],
        output: &[Attribute],
    ) -> Result<Branches> {
        let branches = self.branches(child)?;
        let mut columns = column_exprs(child);
        let keys = sort_keys(order, &mut columns)?;
        let stage = self.stage(branches, &columns, Sink::TopK { keys, limit, offset })?;
        self.project(Branches::of(Source::Stage(stage), child.output()), project, output, BackEnd::Either)
    }

    pub(super) fn window(&mut self, child: &SparkPlan, functions: &[Expr]) -> Result<StageId> {
        let branches = self.without_exchange(child)?;
        let functions = functions.iter().map(|it| self.slots.bind_to(it, child.output())).collect::<Result<_>>()?;
        self.stage(branches, &column_exprs(child), Sink::Window(functions))
    }
}
