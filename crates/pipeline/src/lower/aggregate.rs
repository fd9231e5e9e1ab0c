//! A partial aggregate, its exchange and the final aggregate are one sink.

use firesteel_eval::{from_byte_form, to_byte_form};
use firesteel_plan::function::AggregateRole;
use firesteel_plan::{Attribute, Expr, ExprKind};
use firesteel_planner::{AggregateMode, HashAggregate, Operator, SparkPlan};
use firesteel_runtime::fold::Fold;
use firesteel_types::{DataType, Error, Result};
use rustc_hash::FxHashMap;

use super::flow::reference;
use super::{Flows, Lowering};
use crate::{Register, Sink, SinkState, Source};

/// The input of the partial aggregate beneath a final one.
fn partial_input(plan: &SparkPlan) -> Result<&SparkPlan> {
    match plan.parts() {
        (Operator::HashAggregate(HashAggregate { mode: AggregateMode::Partial, .. }), [input]) => Ok(input),
        (Operator::Exchange { .. } | Operator::WholeStageCodegen(_) | Operator::InputAdapter, [child]) => {
            partial_input(child)
        }
        _ => Err(Error::internal("A final aggregate has no partial one")),
    }
}

/// The sink's inputs and states. Functions share those that they have in common, as `sum` and `avg` do.
#[derive(Default)]
struct States {
    columns: Vec<Expr>,
    states: Vec<SinkState>,
    column_numbers: FxHashMap<Expr, usize>,
    state_numbers: FxHashMap<SinkState, usize>,
    ordered: bool,
}

impl States {
    fn column(&mut self, expr: Expr) -> usize {
        let next = self.columns.len();
        let number =
            if expr.is_deterministic() { *self.column_numbers.entry(expr.clone()).or_insert(next) } else { next };
        if number == next {
            self.columns.push(expr);
        }
        number
    }

    /// Adds a function's states, and gives its result over the sink's columns, which start with `keys` keys.
    fn add(&mut self, call: &Expr, keys: usize) -> Result<Expr> {
        let (ExprKind::Aggregate { function, filtered, distinct: false }, children) = call.unaliased().parts() else {
            return Err(Error::internal("An aggregate's function cannot be run"));
        };
        let filter = children.last().filter(|_| *filtered);
        let guarded = |input: Expr| match filter {
            Some(filter) => filter.choose(&input, &Expr::null(input.data_type().clone())),
            None => input,
        };
        let is_opaque = function.states.iter().any(|state| matches!(state.fold, Fold::Opaque(_)));
        self.ordered |= is_opaque && function.role == AggregateRole::OrderSensitive;
        let mut results = Vec::new();
        for state in &function.states {
            let mut inputs: Vec<_> = state.inputs.iter().map(|input| input.instantiate(children)).collect();
            if matches!(state.fold, Fold::Opaque(_)) || inputs.is_empty() {
                inputs.insert(0, Expr::boolean(true));
            }
            let inputs = inputs.into_iter().map(|input| self.column(guarded(input))).collect();
            let state = SinkState { fold: state.fold.clone(), inputs, data_type: state.data_type.clone() };
            let number = *self.state_numbers.entry(state.clone()).or_insert(self.states.len());
            results.push(reference(keys + number, &state.data_type));
            if number == self.states.len() {
                self.states.push(state);
            }
        }
        Ok(function.finish.instantiate(&results))
    }
}

impl Lowering {
    pub(super) fn aggregate(
        &mut self,
        aggregate: &HashAggregate,
        child: &SparkPlan,
        output: &[Attribute],
    ) -> Result<Flows> {
        let input = self.flows(partial_input(child)?)?;
        let named = |list: &[Expr]| list.iter().map(Expr::to_attribute).collect::<Option<Vec<_>>>();
        let (keys, functions) = named(&aggregate.keys)
            .zip(named(&aggregate.functions))
            .ok_or_else(|| Error::internal("An aggregate's key or function has no name"))?;
        let mut states = States { columns: aggregate.keys.iter().map(normalized).collect(), ..States::default() };
        let finishes =
            aggregate.functions.iter().map(|call| states.add(call, keys.len())).collect::<Result<Vec<_>>>()?;
        let state_count = states.states.len();
        let sink = Sink::Aggregate { keys: keys.len(), states: states.states, ordered: states.ordered };
        let stage = self.stage(input, &states.columns, sink)?;

        let mut flows = Flows::of(Source::Stage(stage), &keys);
        let columns: Vec<_> = keys.iter().chain(&functions).cloned().collect();
        for flow in &mut flows.open {
            (0..state_count).for_each(|state| _ = flow.register(Register::Source(keys.len() + state)));
            for (position, key) in keys.iter().enumerate().filter(|(_, key)| key.data_type.is_nested()) {
                let value = from_byte_form(&reference(position, &DataType::Binary), &key.data_type);
                flow.assign(std::slice::from_ref(key), vec![value]);
            }
            flow.assign(&functions, finishes.clone());
            flow.set_output(&columns);
        }
        self.project(flows, &aggregate.results, output)
    }
}

/// Group rows compare float keys by their bits, and nested ones by their byte form.
fn normalized(key: &Expr) -> Expr {
    let key = key.unaliased();
    if key.data_type().is_nested() {
        return to_byte_form(key);
    }
    let needed = key.data_type().is_floating() && *key.kind() != ExprKind::NormalizeNaNAndZero;
    if needed { key.wrap(ExprKind::NormalizeNaNAndZero) } else { key.clone() }
}
