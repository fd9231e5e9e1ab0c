//! Each thread absorbs rows into its own groups, which are then merged.

use std::sync::Arc;

use firesteel_pipeline::{StageLayout, Target, ranges};
use firesteel_runtime::group::{GroupTable, merge};
use firesteel_runtime::{Batch, Child, Dictionary, Facts, Pages, Values, Vector, Workers};
use firesteel_types::{Error, Result};
use parking_lot::Mutex;

use crate::held::Rows;
use crate::stage_run::StageRun;
use crate::wave::Wave;

/// The rows that may go to each radix partition before there are more partitions, and the most that there are.
const PARTITION_ROWS: usize = 1 << 14;
const MAX_PARTITIONS: usize = 128;

impl StageRun<'_> {
    /// If `ordered`, one thread sees all the rows, in order.
    pub fn aggregate(&self, waves: &[Wave], layout: StageLayout, keys: usize, ordered: bool) -> Result<Rows> {
        let groups = layout.groups.as_ref().ok_or_else(|| Error::internal("An aggregate has no layout"))?;
        let workers = if ordered { Workers::new(1) } else { self.workers };
        let partitions = (layout.max_rows / PARTITION_ROWS).clamp(1, MAX_PARTITIONS).next_power_of_two();
        let budget = &self.budget;
        let new_table = || GroupTable::new(groups.clone(), &layout.dense_keys, partitions, budget.reservation());
        let idle = Mutex::new(vec![new_table()?]);
        let mut earlier_morsels = 0usize;
        for wave in waves {
            wave.workers(&workers).run(wave.morsels(), |queue| {
                let Some(first) = queue.take() else { return Ok(()) };
                let reused = idle.lock().pop();
                let (mut worker, mut table) = (wave.worker(), reused.map_or_else(new_table, Ok)?);
                for morsel in std::iter::once(first).chain(std::iter::from_fn(|| queue.take())) {
                    table.start_morsel(earlier_morsels.saturating_add(morsel));
                    worker.morsel(morsel, &mut Target::Groups(&mut table), false)?;
                }
                idle.lock().push(table);
                Ok(())
            })?;
            earlier_morsels = earlier_morsels.saturating_add(wave.morsels());
        }
        let mut batches = merge(idle.into_inner(), &self.workers)?;
        for batch in &mut batches {
            let states = batch.columns.split_off(keys);
            batch.columns.extend(layout.state_positions.iter().map(|state| states[*state].clone()));
        }
        let mut facts = layout.facts;
        for (column, facts) in facts.iter_mut().enumerate() {
            if column >= keys {
                match &*facts.children {
                    [Facts { dictionary: Some(dictionary), .. }] => attach_dictionary(&mut batches, column, dictionary),
                    _ if facts.width.is_nested() => {}
                    _ => measure(&batches, column, facts),
                }
            }
            // The groups own their strings now.
            *facts = facts.with_lasting(false);
        }
        self.hold(Pages { facts, batches })
    }
}

/// Gives arrays of collected codes the dictionary that they are of.
fn attach_dictionary(batches: &mut [Batch], column: usize, dictionary: &Arc<Dictionary>) {
    for arrays in batches.iter_mut().map(|batch| &mut batch.columns[column]) {
        if let Some(lists) = arrays.lists() {
            let elements = Child { vector: lists.elements().vector.clone(), dictionary: Some(dictionary.clone()) };
            *arrays = Vector::new(Values::List(lists.with_elements(elements)), None);
        }
    }
}

/// A state's true range is far narrower than its type's, which lets what follows run in 64 bits.
fn measure(batches: &[Batch], column: usize, facts: &mut Facts) {
    let vectors = || batches.iter().map(|batch| &batch.columns[column]);
    facts.nullable = vectors().any(|vector| vector.has_nulls());
    facts.range =
        facts.width.is_int().then(|| vectors().filter_map(|it| it.range()).reduce(ranges::union).unwrap_or((0, 0)));
}
