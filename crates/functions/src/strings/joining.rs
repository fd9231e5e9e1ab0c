//! Strings put together.


use crate::prelude::*;

/// All binary if they all are, and otherwise all strings.
fn as_strings_or_binaries(call: &Bound, from: usize) -> Result<(DataType, Vec<Expr>)> {
    let values = &call.arguments[from..];
    let binary = !values.is_empty() && values.iter().all(|value| *value.data_type() == DataType::Binary);
    let data_type = if binary { DataType::Binary } else { DataType::String };
    let values = (from..call.arguments.len()).map(|position| call.coerced(position, &data_type)).collect::<Result<_>>()?;
    Ok((data_type, values))
}

/// The strings or binaries end to end, or NULL if any is NULL.
#[function("concat(values...: any)")]
#[example("concat('fire', 'steel', 1), 'a' || NULL" => "firesteel1, NULL")]
fn concat(call: &Bound) -> Result<Expr> {
    let (data_type, values) = as_strings_or_binaries(call, 0)?;
    let scalar = call.closure(data_type, |parts, out| {
        parts.iter().for_each(|part| out.extend_from_slice(part.bytes()));
        Ok(Datum::Bytes(out))
    });
    scalar.arguments(values).never_null().infallible().build()
}
