//! The kernel of a function that parses its one argument into a nested value.

use firesteel_columns::Vector;
use firesteel_plan::function::{Kernel, appends_only};

use crate::prelude::*;

/// Measuring a builder takes a good part of the time that a short text does, so it waits for several such texts.
const UNMEASURED_TEXT_BYTES: usize = 1024;
const UNMEASURED_ROWS: usize = 32;

/// The body takes the text, some room to write in, and the builder that it appends to.
pub(super) struct Parsing<F>(pub F)
where
    F: Fn(&[u8], &mut Vec<u8>, &mut VectorBuilder) -> Result<()>;

impl<F: Fn(&[u8], &mut Vec<u8>, &mut VectorBuilder) -> Result<()>> Parsing<F> {
    #[inline]
    fn parse(&self, text: Datum, out: &mut Vec<u8>, results: &mut VectorBuilder) -> Result<()> {
        let Datum::Bytes(text) = text else {
            results.push(Datum::Null);
            return Ok(());
        };
        self.0(text, out, results)?;
        if text.len() > UNMEASURED_TEXT_BYTES { results.admit() } else { Ok(()) }
    }
}

impl<F: Fn(&[u8], &mut Vec<u8>, &mut VectorBuilder) -> Result<()> + Send + Sync> Kernel for Parsing<F> {
    fn call<'a>(&self, _: &[Datum<'a>], _: &'a mut Vec<u8>) -> Result<Datum<'a>> {
        Err(appends_only())
    }

    fn builds(&self) -> bool {
        true
    }

    fn append(&self, arguments: &[Datum], out: &mut Vec<u8>, results: &mut VectorBuilder) -> Result<()> {
        self.parse(arguments[0], out, results)
    }

    fn call_batch(&self, arguments: &[Vector], rows: usize, _: bool, result: &DataType) -> Result<Vector> {
        let mut results = VectorBuilder::of_type(result, rows);
        let mut out = Vec::new();
        for row in 0..rows {
            self.parse(arguments[0].get(row), &mut out, &mut results)?;
            if row % UNMEASURED_ROWS == 0 {
                results.admit()?;
            }
        }
        Ok(results.finish())
    }
}
