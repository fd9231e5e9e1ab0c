//! Building structs, taking them apart, and normalising keys.

use firesteel_plan::function::Kernel;
use firesteel_runtime::Vector;
use firesteel_types::{DataType, Datum, Result, Value, nested, normalize_float};

use crate::columns;
use crate::operator::Operator;

/// Whether equal values of this type may have different encodings.
pub fn needs_normalizing(data_type: &DataType) -> bool {
    data_type.is_nested() && data_type.exists(&|inner| inner.is_floating() || matches!(inner, DataType::Map(..)))
}

/// Holds the types of the fields.
pub struct CreateStruct(pub Vec<DataType>);

impl Kernel for CreateStruct {
    fn call<'a>(&self, arguments: &[Datum<'a>], out: &'a mut Vec<u8>) -> Result<Datum<'a>> {
        let fields = arguments.iter().zip(&self.0).map(|(field, data_type)| field.to_value(data_type));
        Ok(Value::Struct(fields.collect()).to_datum(out))
    }
}

impl Operator for CreateStruct {
    fn is_strict(&self) -> bool {
        false
    }
}

pub struct GetStructField(pub usize);

impl Kernel for GetStructField {
    fn call<'a>(&self, arguments: &[Datum<'a>], out: &'a mut Vec<u8>) -> Result<Datum<'a>> {
        Ok(nested::items(arguments[0].bytes()).nth(self.0).map_or(Datum::Null, |field| field.to_datum(out)))
    }
}

impl Operator for GetStructField {}

/// `NormalizeNaNAndZero` of a value of this type.
pub struct Normalize(pub DataType);

impl Kernel for Normalize {
    fn call<'a>(&self, arguments: &[Datum<'a>], out: &'a mut Vec<u8>) -> Result<Datum<'a>> {
        Ok(match arguments[0] {
            Datum::Float(value) => Datum::Float(normalize_float(value)),
            Datum::Bytes(bytes) if self.0.is_nested() => nested::decode(bytes).normalized().to_datum(out),
            other => other,
        })
    }
}

impl Operator for Normalize {
    fn vectorised(&self, operands: &[Vector]) -> Option<Vector> {
        let values: Vec<_> = operands[0].f64s()?.iter().copied().map(normalize_float).collect();
        Some(columns::strict_result(values, operands))
    }
}
