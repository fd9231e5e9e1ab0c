//! Combines the threads' groups, a partition at a time.

use std::mem::take;
use std::ops::Range;
use std::sync::Arc;

use firesteel_columns::fold::Fold;
use firesteel_columns::{Batch, Owner, Vector};
use firesteel_resources::Workers;
use firesteel_types::{Error, Result};

use super::collected::Member;
use super::finish::{Merged, gather};
use super::log::Log;
use super::row::Row;
use super::wire::damaged;
use super::{DenseKey, Directory, GroupLayout, GroupTable, Grouping, TableShape};

/// Merging a row takes about as long as this many rows of a plain pipeline.
const MERGE_COST: usize = 4;

/// What one table has of one partition.
pub(super) struct Share<'a> {
    /// Rows that it has given up.
    pub pages: Vec<Vec<u64>>,
    /// Rows that are still in its array.
    pub stretch: &'a mut [u64],
    /// One for each collection.
    pub logs: Vec<Log>,
}

impl Share<'_> {
    /// Its rows, some at a time.
    pub fn words(&mut self) -> impl Iterator<Item = &mut [u64]> {
        self.pages.iter_mut().map(Vec::as_mut_slice).chain([&mut *self.stretch])
    }
}

/// Each group's keys and then its states' results.
pub fn merge(mut tables: Vec<GroupTable>, workers: &Workers) -> Result<Vec<Batch>> {
    let Some(shape) = tables.first().map(|table| table.shape.clone()) else { return Ok(Vec::new()) };
    if tables.iter().any(|table| table.shape != shape) {
        return Err(Error::internal("Group tables of different layouts cannot be merged"));
    }
    let is_distinct = matches!(&tables[..], [only] if !only.split);
    let strings = |table: &mut GroupTable| (take(&mut table.heap.arena), take(&mut table.lenders));
    let owner: Owner = Arc::new(tables.iter_mut().map(strings).collect::<Vec<_>>());
    let mut partitions: Vec<_> = (0..shape.partitions).map(|number| (number, Vec::new())).collect();
    let mut rows = 0;
    for table in &mut tables {
        for ((_, shares), mut share) in partitions.iter_mut().zip(table.take_shares()) {
            rows += share.words().map(|words| 8 * words.len() / shape.layout.size).sum::<usize>();
            rows += share.logs.iter().map(|log| log.entries).sum::<usize>();
            shares.push(share);
        }
    }
    // Nothing tells the size of an opaque state.
    let is_opaque = shape.layout.states.iter().any(|state| matches!(state.fold, Fold::Opaque(_)));
    let workers = if is_opaque { *workers } else { workers.for_rows(MERGE_COST * rows) };
    let mut batches =
        workers.map_items(partitions, |(number, shares)| merge_shares(&shape, number, shares, is_distinct, &owner))?;
    batches.retain(|batch| batch.rows > 0);
    Ok(batches)
}

/// The groups of one partition. If `is_distinct`, no two rows are of one group. `owner` must keep the rows' strings alive.
pub(super) fn merge_shares(
    shape: &TableShape,
    partition: usize,
    mut shares: Vec<Share>,
    is_distinct: bool,
    owner: &Owner,
) -> Result<Batch> {
    let layout = &*shape.layout;
    let logs_of = |collection: usize| shares.iter_mut().map(|share| take(&mut share.logs[collection])).collect();
    let logs = (0..layout.collections().count()).map(logs_of).collect();
    if layout.grouping == Grouping::Hash {
        let merged = merge_hashed(&mut shares, logs, is_distinct, layout)?;
        let keys = layout.keys.iter().map(|field| gather(&merged.rows, field, true, owner)).collect();
        return merged.finish(keys, layout, owner);
    }
    let (merged, positions) = merge_dense(&mut shares, shape.range(partition), logs, layout)?;
    merged.finish(keys_at(&positions, &shape.dense_keys, layout), layout, owner)
}

fn merge_hashed(shares: &mut [Share], logs: Vec<Vec<Log>>, is_distinct: bool, layout: &GroupLayout) -> Result<Merged> {
    let words = layout.size / 8;
    let count = shares.iter().flat_map(|share| &share.pages).map(Vec::len).sum::<usize>() / words;
    let collects = !logs.is_empty();
    let members = Vec::with_capacity(if collects { count } else { 0 });
    let mut merged = Merged { rows: Vec::with_capacity(count), members, logs };
    // A third full at most, so that probes are short.
    let mut directory = Directory::new(if is_distinct { 1 } else { (3 * count).max(2).next_power_of_two() });
    for (table, share) in shares.iter_mut().enumerate() {
        for page in &mut share.pages {
            for row in page.chunks_exact_mut(words).map(|row| Row(row.as_mut_ptr().cast())) {
                let hash = row.get(0);
                let group = match directory.find(hash, |other| other.same_keys(row, layout)) {
                    Ok(first) => first.merge(row, layout).map(|()| first.get::<u64>(0))?,
                    Err(position) => {
                        if !is_distinct {
                            directory.insert(position, hash, row);
                        }
                        // This directory never grows, so the row has no more need of its hash.
                        let group = merged.rows.len() as u64;
                        row.set(0, group);
                        merged.rows.push(row);
                        group
                    }
                };
                if collects {
                    merged.members.push(Member { row, table: table as u32, group: group as u32 });
                }
            }
        }
    }
    Ok(merged)
}

/// The groups that exist in a `range` of an array's rows, which each share has, and their positions.
fn merge_dense(
    shares: &mut [Share],
    range: Range<usize>,
    logs: Vec<Vec<Log>>,
    layout: &GroupLayout,
) -> Result<(Merged, Vec<u32>)> {
    let bytes = range.len() * layout.size;
    let start =
        |share: &mut Share| share.words().find(|words| 8 * words.len() == bytes).map(|words| words.as_mut_ptr());
    let arrays = shares.iter_mut().map(start).collect::<Option<Vec<_>>>().ok_or_else(damaged)?;
    let count = layout.states.last().filter(|_| layout.grouping == Grouping::Dense);
    let exists = |row: Row| count.is_none_or(|count| row.get::<i64>(count.field.offset) != 0);
    let collects = !logs.is_empty();
    let mut merged = Merged { logs, ..Merged::default() };
    let mut positions = Vec::new();
    for (index, position) in range.enumerate() {
        let group = merged.rows.len();
        for (table, array) in arrays.iter().enumerate() {
            let row = Row(array.cast::<u8>().wrapping_add(index * layout.size));
            if !exists(row) {
                continue;
            }
            match merged.rows.get(group) {
                Some(first) => first.merge(row, layout)?,
                None => {
                    merged.rows.push(row);
                    positions.push(position as u32);
                }
            }
            if collects {
                merged.members.push(Member { row, table: table as u32, group: group as u32 });
            }
        }
    }
    Ok((merged, positions))
}

/// The keys of the groups at these positions of a dense table.
fn keys_at(positions: &[u32], keys: &[DenseKey], layout: &GroupLayout) -> Vec<Vector> {
    let columns = keys.iter().zip(&layout.keys).map(|(key, field)| {
        let stride = key.stride as u32;
        let span = (key.groups() / key.stride) as u32;
        let steps = positions.iter().map(|position| if keys.len() == 1 { *position } else { position / stride % span });
        let nulls = key.nullable.then(|| steps.clone().map(|step| u8::from(u64::from(step) == key.values)).collect());
        let values: Vec<_> = steps.map(|step| key.low.wrapping_add(step.into())).collect();
        Vector::new(values, nulls).with_width(field.width)
    });
    columns.collect()
}
