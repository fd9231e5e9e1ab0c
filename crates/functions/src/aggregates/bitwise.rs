//! Bitwise aggregates.

use firesteel_runtime::fold::Accumulator;

use crate::prelude::*;

struct Bits {
    combine: fn(i64, i64) -> i64,
    bits: Option<i64>,
}

impl Accumulator for Bits {
    fn update(&mut self, arguments: &[Datum]) -> Result<()> {
        if let [Datum::Int(value)] = *arguments {
            self.bits = Some(self.bits.map_or(value, |bits| (self.combine)(bits, value)));
        }
        Ok(())
    }

    fn state(&self) -> Value {
        self.bits.map_or(Value::Null, Value::Int)
    }

    fn merge(&mut self, state: &Value) -> Result<()> {
        self.update(state.as_flat().as_slice())
    }

    fn finish(&self) -> Result<Value> {
        Ok(self.state())
    }
}

/// The bitwise AND, OR or exclusive OR of the values.
#[aggregate("bit_and | bit_or | bit_xor(value: exact integral) -> value")]
#[example("bit_and(a), bit_or(a), bit_xor(a) FROM VALUES (12), (10), (NULL) t(a)" => "8, 14, 6")]
fn bits(call: &Bound) -> Result<Expr> {
    let combine: fn(i64, i64) -> i64 = match call.name {
        "bit_and" => |a, b| a & b,
        "bit_or" => |a, b| a | b,
        _ => |a, b| a ^ b,
    };
    call.opaque(call.arguments.clone(), call.declared_type()?, move || Bits { combine, bits: None }).build()
}
