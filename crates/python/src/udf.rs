//! Python functions that queries call.

use firesteel::extension::DynamicFunction;
use firesteel::{DataType, Error, Literal, Value};
use pyo3::prelude::*;

use crate::values::{from_python, to_python, type_from_python, type_to_python};

/// A function that columns call with no session holding it.
#[pyclass(frozen, weakref)]
pub struct Function(pub DynamicFunction);

#[pymethods]
impl Function {
    #[new]
    fn new(name: &str, result: Bound<PyAny>, body: Py<PyAny>) -> PyResult<Self> {
        let result = type_from_python(&result)?;
        Ok(Self(DynamicFunction::new(name, result.clone(), calling(body, result))))
    }
}

/// `body` takes a list of pairs of a value and its type.
pub fn calling(body: Py<PyAny>, result: DataType) -> impl Fn(&[Literal]) -> firesteel::Result<Value> {
    let call = move |py: Python, arguments: &[Literal]| {
        let pair = |it: &Literal| Ok((to_python(py, it.value(), it.data_type())?, type_to_python(py, it.data_type())?));
        let pairs = arguments.iter().map(pair).collect::<PyResult<Vec<_>>>()?;
        from_python(&body.bind(py).call1((pairs,))?, &result)
    };
    move |arguments| {
        Python::attach(|py| call(py, arguments).map_err(|error| Error::new("PYTHON_EXCEPTION", error.to_string())))
    }
}
