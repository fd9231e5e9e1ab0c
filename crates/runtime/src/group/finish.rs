//! Makes columns of merged groups' keys and states.

use arrow::buffer::ScalarBuffer;
use arrow::datatypes::ArrowNativeType;
use firesteel_columns::fold::{Fold, Moments};
use firesteel_columns::{Batch, Owner, Strings, Values, Vector, VectorBuilder, Width};
use firesteel_types::{DataType, Result};

use super::collected::{Collected, Member, small_sets};
use super::log::Log;
use super::row::Row;
use super::{Field, GroupLayout};

/// The groups of one partition.
#[derive(Default)]
pub(super) struct Merged {
    /// The row of each group that has absorbed its others.
    pub rows: Vec<Row>,
    /// All the rows, if there are collections.
    pub members: Vec<Member>,
    /// For each collection, each table's log.
    pub logs: Vec<Vec<Log>>,
}

impl Merged {
    /// The groups' `keys`, and then their states' results. `owner` must keep alive the strings that rows have views of.
    pub fn finish(mut self, keys: Vec<Vector>, layout: &GroupLayout, owner: &Owner) -> Result<Batch> {
        let rows = &self.rows;
        let mut columns = keys;
        for state in &layout.states {
            let field = &state.field;
            match &state.fold {
                Fold::SquaredDeviations => {
                    let moments = || rows.iter().map(|row| row.get::<Moments>(field.offset));
                    let nulls = moments().map(|moments| u8::from(moments.count == 0.0)).collect();
                    columns.push(Vector::new(moments().map(|it| it.squares).collect::<Vec<_>>(), Some(nulls)));
                }
                Fold::Opaque(aggregator) => {
                    let mut results = VectorBuilder::of_type(&state.data_type, rows.len());
                    for row in rows {
                        let result =
                            row.accumulator(field).map_or_else(|| aggregator.start().finish(), |it| it.finish());
                        results.push_value(&result?);
                    }
                    columns.push(results.finish());
                }
                Fold::SmallSet => columns.push(small_sets(rows, field.offset)?),
                Fold::List | Fold::Set | Fold::Ranked(_) => {
                    let logs = std::mem::take(&mut self.logs[state.collection]);
                    columns.extend(Collected::new(state, logs, &self.members, rows.len()).finish()?);
                }
                _ => columns.push(decoded(gather(rows, field, false, owner), &state.data_type)),
            }
        }
        Ok(Batch::new(columns, rows.len()))
    }
}

/// Stored values as a column of `data_type`. Nested ones are stored as their byte forms.
pub(super) fn decoded(stored: Vector, data_type: &DataType) -> Vector {
    if !data_type.is_nested() {
        return stored;
    }
    let mut values = VectorBuilder::of_type(data_type, stored.len());
    (0..stored.len()).for_each(|row| values.push(stored.get(row)));
    values.finish()
}

/// One field of the rows, which is NULL where its flag is `null_flag`.
pub(super) fn gather(rows: &[Row], field: &Field, null_flag: bool, owner: &Owner) -> Vector {
    fn read<T: ArrowNativeType>(rows: &[Row], offset: usize) -> ScalarBuffer<T> {
        rows.iter().map(|row| row.get::<T>(offset)).collect::<Vec<_>>().into()
    }
    let values = match field.width {
        Width::I8 => Values::I8(read(rows, field.offset)),
        Width::I16 => Values::I16(read(rows, field.offset)),
        Width::I32 => Values::I32(read(rows, field.offset)),
        Width::I64 => Values::I64(read(rows, field.offset)),
        Width::I128 => Values::I128(read(rows, field.offset)),
        Width::F64 => Values::F64(read(rows, field.offset)),
        Width::Str | Width::Struct | Width::List => {
            // SAFETY: each is zero or a view whose bytes are in a table's arena or a lender's, and `owner` holds both.
            Values::Str(unsafe { Strings::from_raw(read(rows, field.offset), owner.clone()) })
        }
    };
    let nulls =
        field.flag.map(|flag| rows.iter().map(|row| row.get::<u8>(flag) ^ u8::from(!null_flag)).collect::<Vec<_>>());
    Vector::new(values, nulls.map(Into::into))
}
