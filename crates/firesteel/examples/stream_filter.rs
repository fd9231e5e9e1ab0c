//! Filters batches as they arrive, with a query that is compiled once.

use std::sync::Arc;

use firesteel::Session;
use firesteel::arrow::array::{Float64Array, Int64Array, RecordBatch};
use firesteel::arrow::datatypes::{DataType, Field, Schema};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let fields = vec![Field::new("sensor", DataType::Int64, false), Field::new("celsius", DataType::Float64, false)];
    let (session, schema) = (Session::new(), Arc::new(Schema::new(fields)));
    session.declare_input("readings", schema.clone())?;
    let alarms = session
        .compile("SELECT sensor, round(celsius * 1.8 + 32) AS fahrenheit FROM readings WHERE celsius > :limit")?;

    for second in 0..3 {
        let celsius =
            Float64Array::from_iter_values((0..1000).map(|sensor| f64::from((sensor * 7 + second) % 1000) / 10.0));
        let batch = RecordBatch::try_new(
            schema.clone(),
            vec![Arc::new(Int64Array::from_iter_values(0..1000)), Arc::new(celsius)],
        )?;
        println!("{}", alarms.run().input("readings", batch).param("limit", 99.75).rows()?);
    }
    Ok(())
}
