//! Rust types as aggregate functions.

use std::marker::PhantomData;
use std::sync::Arc;

use firesteel_columns::fold::{Accumulator, Aggregator, Fold};
use firesteel_plan::function::{AggregateFunction, AggregateState};
use firesteel_plan::{Expr, ExprKind};
use firesteel_resources::interrupt;
use firesteel_types::{Datum, Result, Value};

use super::{Arguments, Output, cast_arguments, unique_signature};
use crate::Session;

/// The state of an aggregate function for one group, which starts as its `Default`.
///
/// Each thread builds its own states, which are then merged, so the result must not depend on the order of the rows.
///
/// ```
/// use firesteel::extension::Aggregate;
/// use firesteel::{Session, Value};
///
/// #[derive(Default)]
/// struct Longest(i64);
///
/// impl Aggregate for Longest {
///     type Input = (&'static str,);
///     type Output = i64;
///
///     fn update(&mut self, (text,): (&str,)) {
///         self.0 = self.0.max(text.len() as i64);
///     }
///
///     fn state(&self) -> Value {
///         Value::Int(self.0)
///     }
///
///     fn merge(&mut self, state: &Value) {
///         if let Value::Int(length) = state {
///             self.0 = self.0.max(*length);
///         }
///     }
///
///     fn finish(&self) -> i64 {
///         self.0
///     }
/// }
///
/// let session = Session::new();
/// session.register_aggregate::<Longest>("longest")?;
/// assert_eq!(session.sql("SELECT longest(w) FROM VALUES 'ox', 'yak', NULL t(w)")?.rows()?.to_text(), [["3"]]);
/// # Ok::<(), firesteel::Error>(())
/// ```
pub trait Aggregate: Default + Send + 'static {
    /// A tuple of the arguments' types.
    type Input: Arguments;
    /// The result's type.
    type Output: Output;

    /// Absorbs one row.
    fn update(&mut self, row: <Self::Input as Arguments>::Borrowed<'_>);

    /// The state as a value of any shape, which can pass between threads.
    fn state(&self) -> Value;

    /// Absorbs the [`Aggregate::state`] of other rows.
    fn merge(&mut self, state: &Value);

    /// The result so far. Over a window it is asked for between updates.
    fn finish(&self) -> Self::Output;
}

struct UserAggregator<A>(PhantomData<fn() -> A>);

impl<A> std::fmt::Debug for UserAggregator<A> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(std::any::type_name::<A>())
    }
}

impl<A: Aggregate> Aggregator for UserAggregator<A> {
    fn start(&self) -> Box<dyn Accumulator> {
        Box::new(UserAccumulator(A::default()))
    }
}

struct UserAccumulator<A>(A);

impl<A: Aggregate> Accumulator for UserAccumulator<A> {
    fn update(&mut self, arguments: &[Datum]) -> Result<()> {
        interrupt::check()?;
        if let Some(row) = A::Input::read(arguments)? {
            self.0.update(row);
        }
        Ok(())
    }

    fn state(&self) -> Value {
        self.0.state()
    }

    fn merge(&mut self, state: &Value) -> Result<()> {
        self.0.merge(state);
        Ok(())
    }

    fn finish(&self) -> Result<Value> {
        Ok(self.0.finish().write(&mut Vec::new())?.to_value(&A::Output::DATA_TYPE))
    }
}

impl Session {
    /// Makes `A` an aggregate function, in place of any function of that name. It takes `DISTINCT`, `FILTER` and `OVER`.
    pub fn register_aggregate<A: Aggregate>(&self, name: &str) -> Result<()> {
        let (types, data_type) = (A::Input::data_types(), A::Output::DATA_TYPE);
        let inputs = types.iter().enumerate().map(|(at, argument)| Expr::bound(at, argument.clone(), true)).collect();
        let fold = Fold::Opaque(Arc::new(UserAggregator::<A>(PhantomData)));
        let function = Arc::new(AggregateFunction {
            signature: unique_signature(name, data_type.clone()),
            nullable: true,
            states: vec![AggregateState { fold, inputs, data_type: data_type.clone() }],
            finish: Expr::bound(0, data_type, true),
            role: Default::default(),
        });
        self.add_function(name, move |call| {
            let children = cast_arguments(call, &types)?.into_iter().chain(call.filter.cloned()).collect();
            let (function, distinct, filtered) = (function.clone(), call.distinct, call.filter.is_some());
            Ok(Expr::new(ExprKind::Aggregate { function, distinct, filtered }, children))
        })
    }
}
