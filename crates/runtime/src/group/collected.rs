//! Brings each group's entries together from the logs of one partition, and makes the collection's results.

use std::sync::Arc;

use arrow::buffer::ScalarBuffer;
use bytemuck::Pod;
use firesteel_columns::admit_elements;
use firesteel_columns::fold::Fold;
use firesteel_columns::{Strings, Values, Vector, VectorBuilder, Width, with_ints};
use firesteel_types::{DataType, Result};

use super::State;
use super::finish::decoded;
use super::log::{ListId, Log};
use super::row::Row;
use crate::Ranks;

/// A row of one of the tables, and the number of the group that it is part of.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub row: Row,
    pub table: u32,
    pub group: u32,
}

/// One collection of the groups of one partition.
pub(super) struct Collected<'a> {
    state: &'a State,
    /// One for each table.
    logs: Vec<Log>,
    /// For each log, the group of each of its lists.
    groups: Vec<Vec<u32>>,
    /// Where each group's entries start once they are together, and then their total.
    offsets: Vec<usize>,
}

impl<'a> Collected<'a> {
    /// `members` are all the rows that have lists in `logs`, and make `count` groups.
    pub fn new(state: &'a State, logs: Vec<Log>, members: &[Member], count: usize) -> Self {
        let mut groups: Vec<_> = logs.iter().map(|log| vec![0; log.lists as usize]).collect();
        for member in members {
            if let Some(list) = member.row.get::<ListId>(state.field.offset).list.checked_sub(1) {
                groups[member.table as usize][list as usize] = member.group;
            }
        }
        let mut offsets = vec![0; count + 1];
        for (log, groups) in logs.iter().zip(&groups) {
            match groups[..] {
                [only] if log.entries > 0 => offsets[only as usize + 1] += log.entries,
                _ => log.owners.iter().for_each(|list| offsets[groups[*list as usize] as usize + 1] += 1),
            }
        }
        for group in 0..count {
            offsets[group + 1] += offsets[group];
        }
        Self { state, logs, groups, offsets }
    }

    /// What `of` gives for each entry, by group. Answers depend on a group's being in the order of their morsels.
    fn by_group<T: Pod>(&self, of: impl Fn(&Log) -> &[u8]) -> Vec<T> {
        let runs = self.logs.iter().enumerate().flat_map(|(table, log)| log.runs().map(move |run| (table, run)));
        let mut runs: Vec<_> = runs.collect();
        runs.sort_by_key(|(_, (stamp, _))| *stamp);
        let mut next = self.offsets.clone();
        let mut all = vec![T::zeroed(); next.pop().unwrap_or(0)];
        for (table, (_, entries)) in runs {
            let log = &self.logs[table];
            let groups = &self.groups[table];
            let bytes = &of(log)[entries.start * size_of::<T>()..entries.end * size_of::<T>()];
            if let [only] = groups[..] {
                let place = &mut next[only as usize];
                bytemuck::cast_slice_mut(&mut all[*place..][..entries.len()]).copy_from_slice(bytes);
                *place += entries.len();
                continue;
            }
            for (list, value) in log.owners[entries].iter().zip(bytes.chunks_exact(size_of::<T>())) {
                let place = &mut next[groups[*list as usize] as usize];
                all[*place] = bytemuck::pod_read_unaligned(value);
                *place += 1;
            }
        }
        all
    }

    fn payloads<T: Pod>(&self) -> Vec<T> {
        self.by_group(|log| &log.payloads)
    }

    fn elements(&mut self) -> Vector {
        let nulls = self.logs.iter().any(|log| !log.nulls.is_empty()).then(|| {
            self.logs.iter_mut().for_each(|log| log.nulls.resize(log.entries, 0));
            self.by_group::<u8>(|log| &log.nulls).into()
        });
        let values: Values = match self.state.field.width {
            Width::I8 => self.payloads::<i8>().into(),
            Width::I16 => self.payloads::<i16>().into(),
            Width::I32 => self.payloads::<i32>().into(),
            Width::I64 => self.payloads::<i64>().into(),
            Width::I128 => self.payloads::<i128>().into(),
            Width::F64 => self.payloads::<f64>().into(),
            Width::Str | Width::Struct | Width::List => {
                let views = self.payloads::<i128>();
                let arenas: Vec<_> = self.logs.iter_mut().map(|log| std::mem::take(&mut log.arena)).collect();
                // SAFETY: each view was made by its log's arena, and the arenas become the owner.
                unsafe { Strings::from_raw(views.into(), Arc::new(arenas)) }.into()
            }
        };
        Vector::new(values, nulls)
    }

    /// The state's columns.
    pub fn finish(mut self) -> Result<Vec<Vector>> {
        if matches!(self.state.fold, Fold::Ranked(_)) {
            return Ok(self.statistics());
        }
        admit_elements(self.offsets.last().copied().unwrap_or(0))?;
        let mut elements = self.elements();
        if self.state.fold == Fold::Set {
            elements = elements.take(&distinct_rows(&elements, &mut self.offsets));
        }
        if let DataType::Array(element) = &self.state.data_type {
            elements = decoded(elements, element);
        }
        let offsets: ScalarBuffer<_> = self.offsets.iter().map(|offset| *offset as i32).collect();
        Ok(vec![Vector::of_offsets(elements, offsets, None)])
    }

    fn statistics(mut self) -> Vec<Vector> {
        let mut keys = self.payloads::<i64>();
        self.logs.clear();
        keys.iter_mut().for_each(|bits| *bits = Ranks::key(f64::from_bits(*bits as u64)));
        let sharers = self.state.sharers.iter().map(|(fold, data_type)| (fold, data_type));
        let mut wanted = Vec::new();
        for (fold, data_type) in std::iter::once((&self.state.fold, &self.state.data_type)).chain(sharers) {
            if let Fold::Ranked(statistic) = fold {
                wanted.push((statistic, VectorBuilder::of_type(data_type, self.offsets.len())));
            }
        }
        for span in self.offsets.windows(2) {
            let mut ranks = Ranks::new(&mut keys[span[0]..span[1]]);
            for (statistic, results) in &mut wanted {
                results.push_value(&statistic.of(span[1] - span[0], &mut |rank| ranks.at(rank)));
            }
        }
        wanted.into_iter().map(|(_, results)| results.finish()).collect()
    }
}

/// The rows of each group's distinct `elements`, in ascending order of value. `offsets` become those among these rows.
fn distinct_rows(elements: &Vector, offsets: &mut [usize]) -> Vec<u32> {
    fn by<K: Ord + Copy>(elements: &Vector, offsets: &mut [usize], key: impl Fn(usize) -> K) -> Vec<u32> {
        let mut rows = Vec::new();
        let mut group = Vec::new();
        let mut start = 0;
        for end in offsets {
            group.extend((start..*end).map(|row| ((!elements.is_null(row)).then(|| key(row)), row as u32)));
            group.sort_unstable_by_key(|(key, _)| *key);
            group.dedup_by_key(|(key, _)| *key);
            rows.extend(group.drain(..).map(|(_, row)| row));
            start = std::mem::replace(end, rows.len());
        }
        rows
    }
    with_ints!(elements.values(), v => by(elements, offsets, |row| v[row]),
        Values::F64(v) => by(elements, offsets, |row| Ranks::key(v[row])),
        _ => by(elements, offsets, |row| elements.get(row).bytes()))
}

/// The arrays of the positions of the bits that are set in each row's word at `offset`.
pub(super) fn small_sets(rows: &[Row], offset: usize) -> Result<Vector> {
    let mut elements = Vec::new();
    let mut offsets = vec![0];
    for row in rows {
        let mut bits: u64 = row.get(offset);
        while bits != 0 {
            elements.push(bits.trailing_zeros() as i8);
            bits &= bits - 1;
        }
        offsets.push(elements.len() as i32);
    }
    admit_elements(elements.len())?;
    Ok(Vector::of_offsets(Vector::new(elements, None), offsets.into(), None))
}
