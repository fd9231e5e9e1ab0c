//! Combines the threads' groups, a partition at a time, into columns.

use std::mem::take;
use std::sync::Arc;

use arrow::buffer::ScalarBuffer;
use arrow::datatypes::ArrowNativeType;
use firesteel_types::{Error, Result};

use super::row::Row;
use super::{DenseKey, Directory, Field, GroupLayout, GroupTable, Grouping, State};
use crate::fold::{Fold, Moments};
use crate::{Batch, Owner, Strings, Values, Vector, VectorBuilder, Width, Workers};

/// How many groups of a dense table one task merges.
const DENSE_TASK: usize = 1 << 14;

/// Each group's keys and then its states.
pub fn merge(mut tables: Vec<GroupTable>, workers: &Workers) -> Result<Vec<Batch>> {
    let alike = |a: &GroupTable, b: &GroupTable| {
        a.layout == b.layout && a.dense_keys == b.dense_keys && a.partitions.len() == b.partitions.len()
    };
    if !tables.windows(2).all(|pair| alike(&pair[0], &pair[1])) {
        return Err(Error::internal("Group tables of different layouts cannot be merged"));
    }
    let strings = |table: &mut GroupTable| (take(&mut table.heap.arena), take(&mut table.lenders));
    let owner: Owner = Arc::new(tables.iter_mut().map(strings).collect::<Vec<_>>());
    let arrays: Vec<_> = tables.iter_mut().map(|table| Row(table.array())).collect();
    let Some(first) = tables.first() else { return Ok(Vec::new()) };
    let (layout, dense_keys) = (first.layout.clone(), first.dense_keys.clone());
    let mut batches = if layout.grouping == Grouping::Hash {
        let distinct = tables.len() == 1 && !first.split;
        let mut partitions = vec![Vec::new(); first.partitions.len()];
        for table in &mut tables {
            partitions.iter_mut().zip(&mut table.partitions).for_each(|(all, one)| all.append(&mut one.pages));
        }
        let rows = partitions.iter().flatten().map(Vec::len).sum::<usize>() * 8 / layout.size;
        workers.for_rows(4 * rows).map_items(partitions, |pages| merge_partition(pages, distinct, &layout, &owner))?
    } else {
        let groups = first.array_rows();
        workers.map(groups.div_ceil(DENSE_TASK), |task| {
            let positions = task * DENSE_TASK..groups.min((task + 1) * DENSE_TASK);
            merge_range(&arrays, positions, &dense_keys, &layout, &owner)
        })?
    };
    batches.retain(|batch| batch.rows > 0);
    Ok(batches)
}

fn merge_partition(mut pages: Vec<Vec<u64>>, distinct: bool, layout: &GroupLayout, owner: &Owner) -> Result<Batch> {
    let words = layout.size / 8;
    let mut rows: Vec<_> = Vec::with_capacity(pages.iter().map(Vec::len).sum::<usize>() / words);
    pages.iter_mut().for_each(|page| rows.extend(page.chunks_exact_mut(words).map(|row| Row(row.as_mut_ptr().cast()))));
    if !distinct {
        let mut directory = Directory::new((3 * rows.len()).max(2).next_power_of_two());
        for next in 0..rows.len() {
            let (row, hash) = (rows[next], rows[next].get(0));
            match directory.find(hash, |other| other.same_keys(row, layout)) {
                Ok(first) => first.merge(row, layout)?,
                Err(position) => {
                    rows[directory.used] = row;
                    directory.insert(position, hash, row);
                }
            }
        }
        rows.truncate(directory.used);
    }
    let keys = layout.keys.iter().map(|field| Ok(gather(&rows, field, true, owner)));
    let columns = keys.chain(layout.states.iter().map(|state| finish(&rows, state, owner))).collect::<Result<_>>()?;
    Ok(Batch::new(columns, rows.len()))
}

fn merge_range(
    arrays: &[Row],
    range: std::ops::Range<usize>,
    keys: &[DenseKey],
    layout: &GroupLayout,
    owner: &Owner,
) -> Result<Batch> {
    let count = layout.states.last().filter(|_| layout.grouping == Grouping::Dense);
    let exists = |row: Row| count.is_none_or(|count| row.get::<i64>(count.field.offset) != 0);
    let (mut rows, mut positions) = (Vec::new(), Vec::new());
    for position in range {
        let mut found =
            arrays.iter().map(|array| Row(array.0.wrapping_add(position * layout.size))).filter(|row| exists(*row));
        if let Some(first) = found.next() {
            found.try_for_each(|row| first.merge(row, layout))?;
            rows.push(first);
            positions.push(position as u32);
        }
    }
    let keys = keys.iter().zip(&layout.keys).map(|(key, field)| {
        let (stride, span) = (key.stride as u32, (key.groups() / key.stride) as u32);
        let steps = positions.iter().map(|position| if keys.len() == 1 { *position } else { position / stride % span });
        let nulls = key.nullable.then(|| steps.clone().map(|step| u8::from(u64::from(step) == key.values)).collect());
        let values: Vec<_> = steps.map(|step| key.low.wrapping_add(step.into())).collect();
        Ok(Vector::new(values, nulls).with_width(field.width))
    });
    let columns = keys.chain(layout.states.iter().map(|state| finish(&rows, state, owner))).collect::<Result<_>>()?;
    Ok(Batch::new(columns, rows.len()))
}

fn finish(rows: &[Row], state: &State, owner: &Owner) -> Result<Vector> {
    let field = &state.field;
    Ok(match &state.fold {
        Fold::SquaredDeviations => {
            let moments = || rows.iter().map(|row| row.get::<Moments>(field.offset));
            let nulls = moments().map(|moments| u8::from(moments.count == 0.0)).collect();
            Vector::new(moments().map(|moments| moments.squares).collect::<Vec<_>>(), Some(nulls))
        }
        Fold::Opaque(aggregator) => {
            let mut results = VectorBuilder::of_type(&state.data_type, rows.len());
            for row in rows {
                results
                    .push_value(&row.accumulator(field).map_or_else(|| aggregator.start().finish(), |it| it.finish())?);
            }
            results.finish()
        }
        _ if state.data_type.is_nested() => {
            let (forms, mut results) =
                (gather(rows, field, false, owner), VectorBuilder::of_type(&state.data_type, rows.len()));
            (0..rows.len()).for_each(|row| results.push(forms.get(row)));
            results.finish()
        }
        _ => gather(rows, field, false, owner),
    })
}

/// One field of the rows, which is NULL where its flag is `null_flag`.
fn gather(rows: &[Row], field: &Field, null_flag: bool, owner: &Owner) -> Vector {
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
        // SAFETY: each is zero or a view whose bytes are in a table's arena or borrowed, and `owner` holds both.
        _ => Values::Str(unsafe { Strings::from_raw(read(rows, field.offset), owner.clone()) }),
    };
    let nulls =
        field.flag.map(|flag| rows.iter().map(|row| row.get::<u8>(flag) ^ u8::from(!null_flag)).collect::<Vec<_>>());
    Vector::new(values, nulls.map(Into::into))
}
