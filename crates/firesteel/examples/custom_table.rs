//! A table of a trillion rows, which makes only the rows and columns that a query asks for.

use std::sync::Arc;

use firesteel::arrow::array::{ArrayRef, Int64Array, RecordBatch, RecordBatchIterator};
use firesteel::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use firesteel::extension::{Filter, Partition, Table};
use firesteel::{Result, Session, Value};

const BATCH_ROWS: i64 = 8192;

struct Doubles;

impl Table for Doubles {
    fn schema(&self) -> SchemaRef {
        Arc::new(Schema::new(["n", "twice"].map(|name| Field::new(name, DataType::Int64, false)).to_vec()))
    }

    fn scan(&self, columns: &[usize], filters: &[Filter]) -> Result<Vec<Partition>> {
        let end = filters.iter().fold(1_000_000_000_000, |end, filter| match filter {
            Filter::LessThan(0, Value::Int(bound)) => end.min(*bound),
            _ => end,
        });
        // With no column asked for, one is still needed to carry the number of rows.
        let columns = if columns.is_empty() { vec![0] } else { columns.to_vec() };
        let schema =
            Arc::new(Schema::new(columns.iter().map(|at| self.schema().field(*at).clone()).collect::<Vec<_>>()));
        let of_batches = schema.clone();
        let batches = (0..end).step_by(BATCH_ROWS as usize).map(move |start| {
            let rows = start..end.min(start + BATCH_ROWS);
            let column = |at: &usize| Arc::new(Int64Array::from_iter_values(rows.clone().map(|n| n << at))) as ArrayRef;
            RecordBatch::try_new(of_batches.clone(), columns.iter().map(column).collect())
        });
        Ok(vec![Box::new(RecordBatchIterator::new(batches, schema))])
    }
}

fn main() -> Result<()> {
    let session = Session::new();
    session.register_table("doubles", Doubles)?;
    session.sql("SELECT sum(twice) FROM doubles WHERE n < 1000")?.show()
}
