//! Joins each row to the rows that a generator gives for it.

use firesteel_pipeline::Target;
use firesteel_runtime::{CHUNK_ROWS, Flow, VectorBuilder, Width, interrupt};
use firesteel_types::{Result, Value};

use crate::frame::Frame;
use crate::prepare::Generating;
use crate::run::Running;

impl Running<'_> {
    pub(crate) fn generate(
        &mut self,
        generating: &Generating,
        step: usize,
        mut frame: Frame,
        target: &mut Target,
    ) -> Result<Flow> {
        let Generating { generator, arguments, outer, registers } = generating;
        let columns = arguments.iter().map(|(argument, _)| frame.evaluate(argument)).collect::<Result<Vec<_>>>()?;
        let mut row = 0;
        while row < frame.rows() {
            interrupt::check()?;
            let builder =
                |field: &firesteel_types::StructField| VectorBuilder::new(Width::of_type(&field.data_type), 0);
            let (mut parents, mut builders) = (Vec::new(), generator.fields.iter().map(builder).collect::<Vec<_>>());
            while row < frame.rows() && parents.len() < CHUNK_ROWS {
                let values: Vec<_> =
                    columns.iter().zip(arguments).map(|(it, (_, kind))| it.get(row).to_value(kind)).collect();
                let mut generated = false;
                let mut emit = |values: &[Value]| {
                    parents.push(row as u32);
                    for (field, builder) in builders.iter_mut().enumerate() {
                        builder.push_value(values.get(field).unwrap_or(&Value::Null));
                    }
                };
                (generator.body)(&values, &mut |values| {
                    generated = true;
                    emit(values);
                    Ok(())
                })?;
                if *outer && !generated {
                    emit(&[]);
                }
                row += 1;
            }
            let mut joined = frame.select(&parents, false, step + 1);
            registers.iter().zip(builders).for_each(|(register, builder)| joined.set(*register, builder.finish()));
            if self.resume(step + 1, joined, target)? == Flow::Stop {
                return Ok(Flow::Stop);
            }
        }
        Ok(Flow::Continue)
    }
}
