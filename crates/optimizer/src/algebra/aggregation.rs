//! Taking aggregates apart, and computing them in two levels.

use std::sync::Arc;

use firesteel_plan::function::{AggregateFunction, AggregateRole, AggregateState, Signature};
use firesteel_plan::*;
use firesteel_runtime::fold::Fold;
use firesteel_types::{DataType, MAX_PRECISION, Result};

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
            && self.function.states.iter().all(|state| !matches!(state.fold, Fold::Opaque(_) | Fold::Any))
    }

    /// Whether [`Self::in_two_levels`] applies.
    pub fn is_decomposable(self) -> bool {
        let merges = |state: &AggregateState| !matches!(state.fold, Fold::Opaque(_) | Fold::SquaredDeviations);
        !self.distinct && self.function.role != AggregateRole::OrderSensitive && self.function.states.iter().all(merges)
    }

    /// The call that gives the same result from the states of finer groups, whose calls it adds to `partials`.
    pub fn in_two_levels(self, partials: &mut Extracted, context: &RuleContext) -> Expr {
        let (mut columns, mut states, mut finished) = (Vec::new(), Vec::new(), Vec::new());
        for (at, state) in self.function.states.iter().enumerate() {
            let inputs: Vec<_> = state.inputs.iter().map(|input| input.instantiate(self.arguments)).collect();
            let partial = fold_call(&state.fold, &inputs, &state.data_type, self.filter);
            let column = partials.column(&partial, fold_name(&state.fold), context);
            let (fold, data_type) = match state.fold {
                Fold::Count => (Fold::Sum, DataType::Decimal(MAX_PRECISION, 0)),
                _ => (state.fold.clone(), state.data_type.clone()),
            };
            let mut merged = Expr::bound(at, data_type.clone(), true);
            if state.fold == Fold::Count {
                let total = merged.wrap(ExprKind::CheckOverflow(DataType::Long, EvalMode::Legacy));
                merged = Expr::new(ExprKind::Coalesce, vec![total, Expr::long(0)]);
            }
            states.push(AggregateState {
                fold,
                inputs: vec![Expr::bound(at, state.data_type.clone(), true)],
                data_type,
            });
            finished.push(merged);
            columns.push(column.expr());
        }
        let signature = self.function.signature.clone();
        let function = Arc::new(AggregateFunction {
            signature: Signature { name: format!("merge_{}", signature.name).into(), alias_of: None, ..signature },
            nullable: self.function.nullable,
            states,
            finish: self.function.finish.instantiate(&finished),
            role: AggregateRole::Plain,
        });
        AggregateCall { function: &function, distinct: false, arguments: &columns, filter: None }.expr()
    }
}

fn fold_name(fold: &Fold) -> &'static str {
    match fold {
        Fold::Count => "count",
        Fold::Sum => "exact_sum",
        Fold::Min => "min",
        Fold::Max => "max",
        _ => "any_value",
    }
}

/// A call whose result is one state as it stands.
fn fold_call(fold: &Fold, arguments: &[Expr], data_type: &DataType, filter: Option<&Expr>) -> Expr {
    let inputs = arguments.iter().enumerate().map(|(at, value)| Expr::bound(at, value.data_type().clone(), true));
    let nullable = *fold != Fold::Count;
    let function = Arc::new(AggregateFunction {
        signature: Signature {
            name: fold_name(fold).into(),
            alias_of: None,
            data_type: data_type.clone(),
            variant: "state".into(),
        },
        nullable,
        states: vec![AggregateState { fold: fold.clone(), inputs: inputs.collect(), data_type: data_type.clone() }],
        finish: Expr::bound(0, data_type.clone(), nullable),
        role: if nullable { AggregateRole::Plain } else { AggregateRole::Count },
    });
    AggregateCall { function: &function, distinct: false, arguments, filter }.expr()
}

/// Any one `value` that is not NULL, among the rows that pass `filter`.
pub fn any_value(value: &Expr, filter: Option<&Expr>) -> Expr {
    fold_call(&Fold::Any, std::slice::from_ref(value), value.data_type(), filter)
}

/// `count(*)`.
pub fn count_rows() -> Expr {
    fold_call(&Fold::Count, &[], &DataType::Long, None)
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
