//! A kernel whose errors become NULLs.

use std::sync::Arc;

use firesteel_columns::VectorBuilder;
use firesteel_plan::function::Kernel;
use firesteel_resources::OUT_OF_MEMORY;
use firesteel_resources::interrupt::CANCELLED;
use firesteel_types::{Datum, Error, Result};

/// Spark's `TryEval`, for one function and not for its arguments.
pub struct OrNull(pub Arc<dyn Kernel>);

impl Kernel for OrNull {
    fn call<'a>(&self, arguments: &[Datum<'a>], out: &'a mut Vec<u8>) -> Result<Datum<'a>> {
        self.0.call(arguments, out).or_else(|error| hidden(error).map(|()| Datum::Null))
    }

    fn builds(&self) -> bool {
        self.0.builds()
    }

    fn append(&self, arguments: &[Datum], out: &mut Vec<u8>, results: &mut VectorBuilder) -> Result<()> {
        let rows = results.len();
        self.0.append(arguments, out, results).or_else(|error| {
            results.truncate(rows);
            hidden(error).map(|()| results.push(Datum::Null))
        })
    }
}

/// A refusal, a cancellation or a lack of memory is not an answer, so it is not hidden.
fn hidden(error: Error) -> Result<()> {
    match error.condition() {
        "UNSUPPORTED_FEATURE" | "INTERNAL_ERROR" | CANCELLED | OUT_OF_MEMORY => Err(error),
        _ => Ok(()),
    }
}
