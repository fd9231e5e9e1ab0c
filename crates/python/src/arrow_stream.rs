//! Arrow's PyCapsule interface, through which batches pass uncopied.

use std::ffi::CStr;

use arrow::array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow::datatypes::SchemaRef;
use arrow::error::ArrowError;
use arrow::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

const NAME: &CStr = c"arrow_array_stream";

pub fn invalid(error: ArrowError) -> PyErr {
    PyValueError::new_err(error.to_string())
}

#[allow(unsafe_code)]
pub fn import(source: &Bound<PyAny>) -> PyResult<(SchemaRef, Vec<RecordBatch>)> {
    let capsule = source.call_method0("__arrow_c_stream__")?;
    let stream = capsule.cast::<PyCapsule>()?.pointer_checked(Some(NAME))?;
    // SAFETY: the interface promises that a capsule of this name holds a stream, which its consumer may move out.
    let reader = unsafe { RecordBatchStreamReader::from_raw(stream.as_ptr().cast()) }.map_err(invalid)?;
    Ok((reader.schema(), reader.collect::<Result<_, _>>().map_err(invalid)?))
}

pub fn export(py: Python<'_>, schema: SchemaRef, batches: Vec<RecordBatch>) -> PyResult<Bound<'_, PyCapsule>> {
    let stream = FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new(batches.into_iter().map(Ok), schema)));
    PyCapsule::new(py, stream, Some(NAME.to_owned()))
}
