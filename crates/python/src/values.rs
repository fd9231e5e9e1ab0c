//! Types and values as plain Python objects. A type is a tuple of its name and its parts, and a date, time or decimal
//! is an integer.

use firesteel::{DataType, IntervalField, Literal, StructField, Value};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyTuple};

use crate::raised;

type Object<'py> = Bound<'py, PyAny>;

pub fn type_to_python<'py>(py: Python<'py>, data_type: &DataType) -> PyResult<Object<'py>> {
    match data_type {
        DataType::Decimal(precision, scale) => ("decimal", precision, scale).into_bound_py_any(py),
        DataType::Array(element) => ("array", type_to_python(py, element)?).into_bound_py_any(py),
        DataType::Map(key, value) => {
            ("map", type_to_python(py, key)?, type_to_python(py, value)?).into_bound_py_any(py)
        }
        DataType::Struct(fields) => {
            let field = |it: &StructField| Ok((it.name.to_string(), type_to_python(py, &it.data_type)?, it.nullable));
            ("struct", PyTuple::new(py, fields.iter().map(field).collect::<PyResult<Vec<_>>>()?)?).into_bound_py_any(py)
        }
        flat => (flat.to_string(),).into_bound_py_any(py),
    }
}

pub fn type_from_python(object: &Object) -> PyResult<DataType> {
    use DataType::*;
    let (name, part) = (object.get_item(0)?.extract::<std::string::String>()?, |at: usize| object.get_item(at));
    Ok(match &*name {
        "decimal" => {
            let (precision, scale) = (part(1)?.extract()?, part(2)?.extract()?);
            Literal::decimal(0, precision, scale).map_err(raised)?.data_type().clone()
        }
        "array" => DataType::array(type_from_python(&part(1)?)?),
        "map" => DataType::map(type_from_python(&part(1)?)?, type_from_python(&part(2)?)?),
        "struct" => Struct(fields_from_python(object)?.into()),
        _ => {
            let day_time = DayTimeInterval(IntervalField::Day, IntervalField::Second);
            let flat = [
                Null,
                Boolean,
                Byte,
                Short,
                Integer,
                Long,
                Float,
                Double,
                String,
                Binary,
                Date,
                Timestamp,
                TimestampNtz,
                Time(6),
                day_time,
            ];
            flat.into_iter()
                .find(|it| it.to_string() == name)
                .ok_or_else(|| PyTypeError::new_err(format!("Python values cannot be of type {name}")))?
        }
    })
}

pub fn fields_from_python(row_type: &Object) -> PyResult<Vec<StructField>> {
    let field = |(name, data_type, nullable): (String, Object, bool)| {
        Ok(StructField::new(name, type_from_python(&data_type)?, nullable))
    };
    row_type.get_item(1)?.extract::<Vec<_>>()?.into_iter().map(field).collect()
}

pub fn to_python<'py>(py: Python<'py>, value: &Value, data_type: &DataType) -> PyResult<Object<'py>> {
    match (value, data_type) {
        (Value::Null, _) => Ok(py.None().into_bound(py)),
        (Value::Boolean(flag), _) => flag.into_bound_py_any(py),
        (Value::Int(number), _) => number.into_bound_py_any(py),
        (Value::Decimal(number), _) => number.into_bound_py_any(py),
        (Value::Float(number), _) => number.into_bound_py_any(py),
        (Value::Bytes(bytes), DataType::Binary) => PyBytes::new(py, bytes).into_bound_py_any(py),
        (Value::Bytes(bytes), _) => String::from_utf8_lossy(bytes).into_bound_py_any(py),
        (Value::Array(items), DataType::Array(element)) => {
            PyList::new(py, items.iter().map(|item| to_python(py, item, element)).collect::<PyResult<Vec<_>>>()?)?
                .into_bound_py_any(py)
        }
        (Value::Map(entries), DataType::Map(keys, values)) => {
            let entry = |(key, value): &(Value, Value)| Ok((to_python(py, key, keys)?, to_python(py, value, values)?));
            entries.iter().map(entry).collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)
        }
        (Value::Struct(items), DataType::Struct(fields)) => {
            let items = items.iter().zip(fields.iter()).map(|(item, field)| to_python(py, item, &field.data_type));
            PyTuple::new(py, items.collect::<PyResult<Vec<_>>>()?)?.into_bound_py_any(py)
        }
        _ => Err(PyTypeError::new_err(format!("Python has no value for type {data_type}"))),
    }
}

pub fn from_python(object: &Object, data_type: &DataType) -> PyResult<Value> {
    Ok(match data_type {
        _ if object.is_none() => Value::Null,
        DataType::Boolean => Value::Boolean(object.extract()?),
        DataType::Float => Value::Float(object.extract::<f32>()?.into()),
        DataType::Double => Value::Float(object.extract()?),
        DataType::Decimal(..) => Value::Decimal(object.extract()?),
        DataType::String => Value::string(object.extract::<&str>()?),
        DataType::Binary => Value::Bytes(object.extract::<Vec<u8>>()?.into()),
        DataType::Array(element) => {
            Value::Array(object.try_iter()?.map(|item| from_python(&item?, element)).collect::<PyResult<_>>()?)
        }
        DataType::Map(keys, values) => {
            let entry = |(key, value): (Object, Object)| Ok((from_python(&key, keys)?, from_python(&value, values)?));
            Value::Map(object.extract::<Vec<_>>()?.into_iter().map(entry).collect::<PyResult<_>>()?)
        }
        DataType::Struct(fields) => Value::Struct(row_from_python(object, fields)?),
        _ => Value::Int(object.extract()?),
    })
}

pub fn row_from_python(row: &Object, fields: &[StructField]) -> PyResult<Vec<Value>> {
    fields.iter().enumerate().map(|(at, field)| from_python(&row.get_item(at)?, &field.data_type)).collect()
}

/// From a pair of a value and its type.
pub fn literal(pair: &Object) -> PyResult<Literal> {
    let data_type = type_from_python(&pair.get_item(1)?)?;
    Literal::new(from_python(&pair.get_item(0)?, &data_type)?, data_type).map_err(raised)
}

/// A type, or else a list of columns.
#[pyfunction]
pub fn parse_ddl<'py>(py: Python<'py>, text: &str) -> PyResult<Object<'py>> {
    type_to_python(py, &firesteel::parse_ddl(text).map_err(raised)?)
}
