//! The value of a group's first or last row.

use firesteel_plan::function::AggregateRole;
use firesteel_runtime::fold::Accumulator;

use crate::prelude::*;

#[derive(Clone)]
struct Positional {
    data_type: DataType,
    last: bool,
    ignore_nulls: bool,
    chosen: Option<Value>,
}

impl Positional {
    fn is_open(&self) -> bool {
        self.last || self.chosen.is_none()
    }
}

impl Accumulator for Positional {
    fn update(&mut self, arguments: &[Datum]) -> Result<()> {
        if let Some(value) = arguments.first().filter(|value| self.is_open() && !(self.ignore_nulls && value.is_null()))
        {
            self.chosen = Some(value.to_value(&self.data_type));
        }
        Ok(())
    }

    fn state(&self) -> Value {
        Value::Array(self.chosen.iter().cloned().collect())
    }

    fn merge(&mut self, state: &Value) -> Result<()> {
        if let Value::Array(later) = state
            && let Some(value) = later.first().filter(|_| self.is_open())
        {
            self.chosen = Some(value.clone());
        }
        Ok(())
    }

    fn finish(&self) -> Result<Value> {
        Ok(self.chosen.clone().unwrap_or(Value::Null))
    }
}

fn positional(call: &Bound, last: bool) -> Result<Expr> {
    let Some(Value::Boolean(flag)) = call[1].as_literal() else {
        bail!("_LEGACY_ERROR_TEMP_1144", "The second argument of `{}` must be `true` or `false`.", call.name);
    };
    let (data_type, ignore_nulls) = (call[0].data_type().clone(), *flag || call.ignore_nulls == Some(true));
    let start = Positional { data_type: data_type.clone(), last, ignore_nulls, chosen: None };
    let aggregate = call.opaque(vec![call[0].clone()], data_type, move || start.clone());
    aggregate.variant(ignore_nulls).role(AggregateRole::OrderSensitive).build()
}

/// The first row's value, or with `IGNORE NULLS` the first that is not NULL.
#[aggregate("first, first_value | any_value(value: any, ignoreNulls: any = false) -> value", ignore_nulls)]
#[example("first(a), first(a, true), first(a) IGNORE NULLS FROM VALUES (NULL), (7), (8) t(a)" => "NULL, 7, 7")]
fn first(call: &Bound) -> Result<Expr> {
    positional(call, false)
}

/// The last row's value, or with `IGNORE NULLS` the last that is not NULL.
#[aggregate("last, last_value(value: any, ignoreNulls: any = false) -> value", ignore_nulls)]
#[example("last(a), last(a, true) FROM VALUES (7), (8), (NULL) t(a)" => "NULL, 8")]
fn last(call: &Bound) -> Result<Expr> {
    positional(call, true)
}
