//! Computing an aggregate call from the states of finer groups.

use std::sync::Arc;

use firesteel_columns::fold::Fold;
use firesteel_plan::function::{AggregateFunction, AggregateRole, AggregateState, Signature};
use firesteel_plan::*;
use firesteel_types::{DataType, MAX_PRECISION, Value};

use super::aggregation::AggregateCall;
use super::columns::Extracted;

const EXACT_COUNT: DataType = DataType::Decimal(MAX_PRECISION, 0);

impl<'a> AggregateCall<'a> {
    /// Whether its states over some groups can be merged into its states over their union.
    pub fn is_decomposable(self) -> bool {
        let merges =
            |state: &AggregateState| matches!(state.fold, Fold::Count | Fold::Sum | Fold::Min | Fold::Max | Fold::Any);
        !self.distinct && self.function.role != AggregateRole::OrderSensitive && self.function.states.iter().all(merges)
    }

    /// Each state of a decomposable call, and the value that it absorbs from a row.
    pub fn states(self) -> impl Iterator<Item = (&'a AggregateState, Expr)> {
        let input = move |state: &AggregateState| state.inputs.first().map(|input| input.instantiate(self.arguments));
        self.function.states.iter().map(move |state| (state, input(state).unwrap_or_else(|| Expr::int(1))))
    }

    /// The columns that will hold its states, whose calls it adds to `partials`.
    pub fn partial_states(self, partials: &mut Extracted, context: &RuleContext) -> Vec<Expr> {
        self.states().map(|(state, input)| partial_state(state, &input, self.filter, partials, context)).collect()
    }

    /// The call that gives the same result over rows that hold `partials`, one for each state, and pass `filter`.
    pub fn merging(self, partials: &[Expr], filter: Option<&Expr>) -> Expr {
        let (mut states, mut finished) = (Vec::new(), Vec::new());
        for (at, state) in self.function.states.iter().enumerate() {
            let (fold, data_type) = merging_fold(state);
            finished.push(as_state(state, Expr::bound(at, data_type.clone(), true)));
            states.push(AggregateState {
                fold,
                inputs: vec![Expr::bound(at, state.data_type.clone(), true)],
                data_type,
            });
        }
        let signature = self.function.signature.clone();
        let function = Arc::new(AggregateFunction {
            signature: Signature { name: format!("merge_{}", signature.name).into(), alias_of: None, ..signature },
            nullable: self.function.nullable,
            states,
            finish: self.function.finish.instantiate(&finished),
            role: AggregateRole::Plain,
        });
        AggregateCall { function: &function, distinct: false, arguments: partials, filter }.expr()
    }

    /// A decomposable call's result for a group of one row.
    pub fn over_one_row(self, context: &RuleContext) -> Expr {
        let states = self.states().map(|(state, mut input)| {
            if let Some(filter) = self.filter {
                input = Expr::new(ExprKind::CaseWhen, vec![filter.clone(), input]);
            }
            match state.fold {
                Fold::Count => input.is_null().choose(&Expr::long(0), &Expr::long(1)),
                // A sum starts from zero, so it is never the negative zero.
                Fold::Sum if state.data_type.is_floating() => {
                    let zero = Expr::literal(Value::Float(0.0), state.data_type.clone());
                    input.cast(&state.data_type, &context.conf).arithmetic(ArithmeticOp::Add, &zero, &context.conf)
                }
                _ if *input.data_type() == state.data_type => input,
                _ => input.wrap(ExprKind::CheckOverflow(state.data_type.clone(), EvalMode::Try)),
            }
        });
        self.function.finish.instantiate(&states.collect::<Vec<_>>())
    }
}

/// The column that will hold `state` over `input`, whose call it adds to `partials`.
pub fn partial_state(
    state: &AggregateState,
    input: &Expr,
    filter: Option<&Expr>,
    partials: &mut Extracted,
    context: &RuleContext,
) -> Expr {
    let call = fold_call(&state.fold, std::slice::from_ref(input), &state.data_type, filter);
    partials.column(&call, fold_name(&state.fold), context).expr()
}

/// An aggregate result: the state of the union of the groups whose states are in `partial`.
pub fn merged_state(state: &AggregateState, partial: &Expr) -> Expr {
    let (fold, data_type) = merging_fold(state);
    as_state(state, fold_call(&fold, std::slice::from_ref(partial), &data_type, None))
}

fn merging_fold(state: &AggregateState) -> (Fold, DataType) {
    if state.fold == Fold::Count { (Fold::Sum, EXACT_COUNT) } else { (state.fold.clone(), state.data_type.clone()) }
}

/// The result of a [`merging_fold`], as the state that it stands for.
fn as_state(state: &AggregateState, merged: Expr) -> Expr {
    if state.fold != Fold::Count {
        return merged;
    }
    let total = merged.wrap(ExprKind::CheckOverflow(DataType::Long, EvalMode::Legacy));
    Expr::new(ExprKind::Coalesce, vec![total, Expr::long(0)])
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
        signature: Signature::new(fold_name(fold), data_type.clone(), "state"),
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
