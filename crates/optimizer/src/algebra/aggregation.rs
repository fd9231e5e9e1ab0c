//! Taking aggregates apart.

use std::sync::Arc;

use firesteel_columns::fold::Fold;
use firesteel_plan::function::{AggregateFunction, AggregateRole, AggregateState};
use firesteel_plan::*;
use firesteel_types::{Result, Value};

use super::columns::Extracted;

/// The parts of an `Aggregate` expression.
#[derive(Clone, Copy)]
pub struct AggregateCall<'a> {
    pub function: &'a Arc<AggregateFunction>,
    pub distinct: bool,
    pub arguments: &'a [Expr],
    pub filter: Option<&'a Expr>,
}

impl<'a> AggregateCall<'a> {
    pub fn of(expr: &'a Expr) -> Option<Self> {
        let (ExprKind::Aggregate { function, distinct, filtered }, children) = expr.parts() else { return None };
        let (arguments, filter) = children.split_at_checked(children.len().checked_sub(usize::from(*filtered))?)?;
        Some(Self { function, distinct: *distinct, arguments, filter: filter.first() })
    }

    pub fn expr(self) -> Expr {
        let Self { function, distinct, arguments, filter } = self;
        let kind = ExprKind::Aggregate { function: function.clone(), distinct, filtered: filter.is_some() };
        Expr::new(kind, arguments.iter().chain(filter).cloned().collect())
    }

    /// Its result for no rows.
    pub fn over_no_rows(self) -> Result<Expr> {
        let state = |state: &AggregateState| match &state.fold {
            Fold::Count => Ok(Expr::long(0)),
            Fold::List | Fold::Set => Ok(Expr::literal(Value::Array(Vec::new()), state.data_type.clone())),
            Fold::Opaque(aggregator) => Ok(Expr::literal(aggregator.start().finish()?, state.data_type.clone())),
            _ => Ok(Expr::null(state.data_type.clone())),
        };
        let states = self.function.states.iter().map(state).collect::<Result<Vec<_>>>()?;
        let value = firesteel_eval::fold(&self.function.finish.instantiate(&states))?;
        Ok(Expr::literal(value, self.function.signature.data_type.clone()))
    }

    /// Whether the order of the rows can only change how a floating-point result rounds.
    pub fn ignores_order(self) -> bool {
        self.function.role != AggregateRole::OrderSensitive
            && self
                .function
                .states
                .iter()
                .all(|state| !matches!(state.fold, Fold::Opaque(_) | Fold::Any | Fold::Pick(_) | Fold::List))
    }
}

/// Each aggregate call in an `Aggregate`'s results.
pub fn calls(results: &[Expr]) -> impl Iterator<Item = AggregateCall<'_>> {
    results.iter().flat_map(|result| result.walk(Patterns::AGGREGATE_EXPRESSION)).filter_map(AggregateCall::of)
}

/// The results, with each aggregate call replaced.
pub fn replace_calls(results: &[Expr], replace: &mut dyn FnMut(AggregateCall) -> Expr) -> Vec<Expr> {
    let replace = &mut |node: &Expr| AggregateCall::of(node).map(&mut *replace);
    results.iter().map(|result| result.replace(Patterns::AGGREGATE_EXPRESSION, replace)).collect()
}

/// A result, with the grouping keys that `replace` answers for replaced wherever they are outside aggregate calls.
pub fn replace_keys(result: &Expr, replace: &mut dyn FnMut(&Expr) -> Option<Expr>) -> Expr {
    let replaced = result.replace(Patterns::ALL, &mut |node| match node.kind() {
        ExprKind::Aggregate { .. } => Some(node.clone()),
        _ => replace(node),
    });
    match result.as_attribute() {
        Some(column) => super::columns::named_as(&replaced, column),
        None => replaced,
    }
}

/// An `Aggregate`'s results as the aliased calls that it makes, and a projection over those and the keys.
pub fn split_results(results: &[Expr], context: &RuleContext) -> (Vec<Expr>, Vec<Expr>) {
    let mut calls = Extracted::default();
    let list =
        replace_calls(results, &mut |call| calls.column(&call.expr(), &call.function.signature.name, context).expr());
    (calls.items, list)
}

/// An `Aggregate` that gives its keys, which are columns, and then `calls`.
pub fn group_by(input: &Plan, keys: Vec<Expr>, calls: Vec<Expr>) -> Plan {
    input.aggregate(keys.clone(), [keys, calls].concat())
}

/// The different rows of `plan`.
pub fn distinct_rows(plan: &Plan) -> Plan {
    let columns = super::columns::references(plan.output());
    if columns.is_empty() {
        return plan.wrap(PlanKind::Limit { limit: Some(1), offset: 0 });
    }
    plan.aggregate(itertools::Itertools::unique(columns.iter().cloned()).collect(), columns)
}
