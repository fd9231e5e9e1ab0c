//! Combines the threads' groups, a partition at a time.

use std::mem::take;
use std::ops::Range;
use std::sync::Arc;

use firesteel_types::{Error, Result};

use super::collected::Member;
use super::finish::{Merged, gather};
use super::log::Log;
use super::row::Row;
use super::{DenseKey, Directory, GroupLayout, GroupTable, Grouping};
use crate::{Batch, Owner, Vector, Workers};

/// Merging a row takes about as long as this many rows of a plain pipeline.
const MERGE_COST: usize = 4;

/// Each group's keys and then its states' results.
pub fn merge(mut tables: Vec<GroupTable>, workers: &Workers) -> Result<Vec<Batch>> {
    let alike = |a: &GroupTable, b: &GroupTable| {
        let is_cut_alike = a.partitions.len() == b.partitions.len() && a.partition_rows == b.partition_rows;
        a.layout == b.layout && a.dense_keys == b.dense_keys && is_cut_alike
    };
    if !tables.windows(2).all(|pair| alike(&pair[0], &pair[1])) {
        return Err(Error::internal("Group tables of different layouts cannot be merged"));
    }
    let strings = |table: &mut GroupTable| (take(&mut table.heap.arena), take(&mut table.lenders));
    let owner: Owner = Arc::new(tables.iter_mut().map(strings).collect::<Vec<_>>());
    let Some(first) = tables.first() else { return Ok(Vec::new()) };
    let layout = first.layout.clone();
    let dense_keys = first.dense_keys.clone();
    let is_distinct = tables.len() == 1 && !first.split;
    let partitions = first.partitions.len();
    let (groups, span) = (first.array_rows(), first.partition_rows);
    let entries: usize = tables.iter().flat_map(|table| &table.heap.logs).map(|log| log.entries).sum();
    let mut batches = if layout.grouping == Grouping::Hash {
        let words: usize =
            tables.iter().flat_map(|table| &table.partitions).flat_map(|it| &it.pages).map(Vec::len).sum();
        let task = |partition: usize| {
            let pages: Vec<_> = tables.iter_mut().map(|table| take(&mut table.partitions[partition].pages)).collect();
            (pages, take_logs(&mut tables, partition))
        };
        let tasks: Vec<_> = (0..partitions).map(task).collect();
        workers.for_rows(MERGE_COST * (words * 8 / layout.size + entries)).map_items(tasks, |(mut pages, logs)| {
            let merged = merge_partition(&mut pages, logs, is_distinct, &layout)?;
            let keys = layout.keys.iter().map(|field| gather(&merged.rows, field, true, &owner)).collect();
            merged.finish(keys, &layout, &owner)
        })?
    } else {
        let arrays: Vec<_> = tables.iter_mut().map(|table| Row(table.array())).collect();
        let tasks: Vec<_> =
            (0..partitions).map(|partition| (partition * span, take_logs(&mut tables, partition))).collect();
        workers.map_items(tasks, |(start, logs)| {
            let (merged, positions) = merge_range(&arrays, start..groups.min(start + span), logs, &layout)?;
            merged.finish(keys_at(&positions, &dense_keys, &layout), &layout, &owner)
        })?
    };
    batches.retain(|batch| batch.rows > 0);
    Ok(batches)
}

/// For each collection, each table's log of one partition.
fn take_logs(tables: &mut [GroupTable], partition: usize) -> Vec<Vec<Log>> {
    let Some(first) = tables.first() else { return Vec::new() };
    let logs = (partition..first.heap.logs.len()).step_by(first.partitions.len());
    logs.map(|log| tables.iter_mut().map(|table| take(&mut table.heap.logs[log])).collect()).collect()
}

/// `pages` are each table's. If `is_distinct`, no two of their rows are of one group.
fn merge_partition(
    pages: &mut [Vec<Vec<u64>>],
    logs: Vec<Vec<Log>>,
    is_distinct: bool,
    layout: &GroupLayout,
) -> Result<Merged> {
    let words = layout.size / 8;
    let count = pages.iter().flatten().map(Vec::len).sum::<usize>() / words;
    let collects = !logs.is_empty();
    let members = Vec::with_capacity(if collects { count } else { 0 });
    let mut merged = Merged { rows: Vec::with_capacity(count), members, logs };
    // A third full at most, so that probes are short.
    let mut directory = Directory::new(if is_distinct { 1 } else { (3 * count).max(2).next_power_of_two() });
    for (table, pages) in pages.iter_mut().enumerate() {
        for page in pages {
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

/// The groups that exist in a `range` of the arrays' rows, and their positions.
fn merge_range(
    arrays: &[Row],
    range: Range<usize>,
    logs: Vec<Vec<Log>>,
    layout: &GroupLayout,
) -> Result<(Merged, Vec<u32>)> {
    let count = layout.states.last().filter(|_| layout.grouping == Grouping::Dense);
    let exists = |row: Row| count.is_none_or(|count| row.get::<i64>(count.field.offset) != 0);
    let collects = !logs.is_empty();
    let mut merged = Merged { logs, ..Merged::default() };
    let mut positions = Vec::new();
    for position in range {
        let group = merged.rows.len();
        for (table, array) in arrays.iter().enumerate() {
            let row = Row(array.0.wrapping_add(position * layout.size));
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
        let (stride, span) = (key.stride as u32, (key.groups() / key.stride) as u32);
        let steps = positions.iter().map(|position| if keys.len() == 1 { *position } else { position / stride % span });
        let nulls = key.nullable.then(|| steps.clone().map(|step| u8::from(u64::from(step) == key.values)).collect());
        let values: Vec<_> = steps.map(|step| key.low.wrapping_add(step.into())).collect();
        Vector::new(values, nulls).with_width(field.width)
    });
    columns.collect()
}
