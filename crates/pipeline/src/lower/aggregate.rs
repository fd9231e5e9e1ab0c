//! A partial aggregate, its exchange and the final aggregate are one sink.

use firesteel_columns::fold::Fold;
use firesteel_plan::function::AggregateRole;
use firesteel_plan::{Attribute, Expr, ExprKind};
use firesteel_planner::{AggregateMode, HashAggregate, Operator, SparkPlan, code_weight};
use firesteel_types::{Error, Result};
use rustc_hash::FxHashMap;

use super::branch::{BackEnd, Branch, reference};
use super::keys::add_key;
use super::{Branches, Lowering};
use crate::{Register, Sink, SinkState, Source};

/// The partial aggregate beneath a final one, and its input.
fn partial(plan: &SparkPlan) -> Result<[&SparkPlan; 2]> {
    match plan.parts() {
        (Operator::HashAggregate(HashAggregate { mode: AggregateMode::Partial, .. }), [input]) => Ok([plan, input]),
        (Operator::Exchange { .. } | Operator::WholeStageCodegen(_) | Operator::InputAdapter, [child]) => {
            partial(child)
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
        back_end: BackEnd,
    ) -> Result<Branches> {
        let [partial, input] = partial(child)?;
        let input = self.branches(input)?;
        let named = |list: &[Expr]| list.iter().map(Expr::to_attribute).collect::<Option<Vec<_>>>();
        let (keys, functions) = named(&aggregate.keys)
            .zip(named(&aggregate.functions))
            .ok_or_else(|| Error::internal("An aggregate's key or function has no name"))?;
        let mut states = States::default();
        let key_values = aggregate.keys.iter().map(|key| add_key(key, &mut states.columns)).collect();
        let key_columns = states.columns.len();
        let finishes =
            aggregate.functions.iter().map(|call| states.add(call, key_columns)).collect::<Result<Vec<_>>>()?;
        let state_count = states.states.len();
        let sink = Sink::Aggregate { keys: key_columns, states: states.states, ordered: states.ordered };
        let input = input.extend(self.back_end(partial), &states.columns, |_| Ok(()))?;
        let stage = self.stage(input, &states.columns, sink)?;

        let mut branch = Branch::new(Source::Stage(stage), &[]);
        (0..key_columns + state_count).for_each(|column| _ = branch.register(Register::Source(column)));
        branch.require(back_end, code_weight(&finishes))?;
        branch.assign(&keys, key_values);
        branch.assign(&functions, finishes);
        branch.set_output(&[keys, functions].concat());
        let branches = Branches { open: vec![branch], ..Branches::default() };
        self.project(branches, &aggregate.results, output, back_end)
    }
}
