//! Builds a call of an aggregate function.

use std::fmt;
use std::sync::Arc;

use firesteel_columns::fold::{Accumulator, Aggregator, Fold};
use firesteel_plan::function::{AggregateFunction, AggregateRole, AggregateState, Signature};
use firesteel_plan::{Expr, ExprKind, Patterns, TreeNode};
use firesteel_types::{DataType, Error, Result, bail};

use super::Bound;

/// A state, and the expression by which `finish` reads it.
pub(crate) struct State(AggregateState);

impl State {
    /// `input` is made of [`Bound::input`]s.
    pub fn new(fold: Fold, input: Option<Expr>, data_type: DataType) -> Self {
        Self::of(fold, input.into_iter().collect(), data_type)
    }

    /// As [`State::new`], for any number of inputs.
    pub fn of(fold: Fold, inputs: Vec<Expr>, data_type: DataType) -> Self {
        Self(AggregateState { fold, inputs, data_type })
    }
}

/// An aggregate call under construction.
#[must_use]
pub(crate) struct Aggregate<'b> {
    call: &'b Bound<'b>,
    arguments: Vec<Expr>,
    states: Vec<AggregateState>,
    finish: Expr,
    role: AggregateRole,
    variant: String,
}

struct Start<F>(F);

impl<F> fmt::Debug for Start<F> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("state")
    }
}

impl<A: Accumulator + 'static, F: Fn() -> A + Send + Sync> Aggregator for Start<F> {
    fn start(&self) -> Box<dyn Accumulator> {
        Box::new(self.0())
    }
}

fn reference(position: usize, argument: &Expr) -> Expr {
    Expr::bound(position, argument.data_type().clone(), argument.nullable())
}

impl Bound<'_> {
    /// How a state's input refers to an argument.
    pub fn input(&self, position: usize) -> Expr {
        reference(position, &self[position])
    }

    /// An aggregate of folds. `finish` makes the result from their values.
    pub fn folds<const N: usize>(
        &self,
        states: [State; N],
        finish: impl FnOnce([Expr; N]) -> Result<Expr>,
    ) -> Result<Aggregate<'_>> {
        let states = states.map(|state| state.0);
        let value = |i: usize| Expr::bound(i, states[i].data_type.clone(), states[i].fold.is_nullable());
        let finish = finish(std::array::from_fn(value))?;
        Ok(self.start_aggregate(self.arguments.clone(), states.into(), finish))
    }

    /// An aggregate of `arguments` whose result is that of one state, whose inputs refer to them.
    pub fn one_fold(&self, arguments: Vec<Expr>, State(state): State) -> Aggregate<'_> {
        let result = Expr::bound(0, state.data_type.clone(), state.fold.is_nullable());
        self.start_aggregate(arguments, vec![state], result)
    }

    /// An aggregate with a state in Rust, which sees `arguments` for every row. `start` makes one for each group.
    pub fn opaque<A: Accumulator + 'static>(
        &self,
        arguments: Vec<Expr>,
        result: DataType,
        start: impl Fn() -> A + Send + Sync + 'static,
    ) -> Aggregate<'_> {
        let inputs = arguments.iter().enumerate().map(|(position, argument)| reference(position, argument)).collect();
        self.one_fold(arguments, State::of(Fold::Opaque(Arc::new(Start(start))), inputs, result))
    }

    /// The built-in aggregate `name` of `input`, which is made of [`Bound::input`]s, as a function of this call's arguments.
    pub fn aggregate_of(&self, name: &str, input: &Expr) -> Result<Aggregate<'_>> {
        let inner = self.invoke(name, std::slice::from_ref(input))?;
        let (ExprKind::Aggregate { function, .. }, arguments) = inner.parts() else {
            return Err(Error::internal(format!("{name} is not an aggregate")));
        };
        let rebased = |state: &AggregateState| AggregateState {
            inputs: state.inputs.iter().map(|input| input.instantiate(arguments)).collect(),
            ..state.clone()
        };
        Ok(self.start_aggregate(
            self.arguments.clone(),
            function.states.iter().map(rebased).collect(),
            function.finish.clone(),
        ))
    }

    fn start_aggregate(&self, arguments: Vec<Expr>, states: Vec<AggregateState>, finish: Expr) -> Aggregate<'_> {
        Aggregate { call: self, arguments, states, finish, role: AggregateRole::Plain, variant: String::new() }
    }
}

impl Aggregate<'_> {
    pub fn role(self, role: AggregateRole) -> Self {
        Self { role, ..self }
    }

    /// Whatever changes the result and is not told by the arguments or the settings.
    pub fn variant(self, variant: impl ToString) -> Self {
        Self { variant: variant.to_string(), ..self }
    }

    pub fn build(self) -> Result<Expr> {
        let Self { call, mut arguments, states, finish, role, variant } = self;
        if let Some(filter) = call.filter {
            check_filter(filter)?;
            arguments.push(filter.clone());
        }
        let signature = Signature { variant, ..call.signature(finish.data_type().clone()) };
        let function = Arc::new(AggregateFunction { signature, nullable: finish.nullable(), states, finish, role });
        let kind = ExprKind::Aggregate { function, distinct: call.distinct, filtered: call.filter.is_some() };
        Ok(Expr::new(kind, arguments))
    }
}

fn check_filter(filter: &Expr) -> Result<()> {
    let (problem, text) = match filter {
        _ if !filter.is_deterministic() => ("NON_DETERMINISTIC", "be deterministic"),
        _ if *filter.data_type() != DataType::Boolean => ("NOT_BOOLEAN", "be a boolean"),
        _ if filter.contains(Patterns::WINDOW_EXPRESSION) => ("CONTAINS_WINDOW_FUNCTION", "hold no window function"),
        _ if filter.contains(Patterns::AGGREGATE_EXPRESSION) => ("CONTAINS_AGGREGATE", "hold no aggregate"),
        _ => return Ok(()),
    };
    bail!(format!("INVALID_AGGREGATE_FILTER.{problem}"), "The FILTER condition {} must {text}.", filter.pretty_sql())
}
