//! Counts of rows.

use firesteel_columns::fold::Fold;
use firesteel_plan::and;
use firesteel_plan::function::AggregateRole;

use crate::prelude::*;

impl State {
    /// The number of rows for which `input` is not NULL.
    pub fn count(input: Expr) -> Self {
        Self::new(Fold::Count, Some(input), DataType::Long)
    }
}

fn null_unless(condition: &Expr) -> Expr {
    condition.choose(&Expr::boolean(true), &Expr::null(DataType::Boolean))
}

/// The number of rows in which no argument is NULL. `count(*)` counts all rows.
#[aggregate("count(values...: any) -> bigint")]
#[example("count(*), count(a), count(a, b) FROM VALUES (1, 2), (3, NULL), (NULL, 4) t(a, b)" => "3, 2, 1")]
fn count(call: &Bound) -> Result<Expr> {
    let input = match call.arguments.len() {
        0 => return Err(call.wrong_count("1 or more")),
        1 => call.input(0),
        all => null_unless(&and((0..all).map(|position| call.input(position).is_not_null()))),
    };
    call.folds([State::count(input)], |[count]| Ok(count))?.role(AggregateRole::Count).build()
}

/// The number of rows in which the condition is true.
#[aggregate("count_if(condition: boolean) -> bigint")]
#[example("count_if(a > 1) FROM VALUES (1), (2), (NULL) t(a)" => "1")]
fn count_if(call: &Bound) -> Result<Expr> {
    call.folds([State::count(null_unless(&call.input(0)))], |[count]| Ok(count))?.build()
}
