//! Turns a finished exchange's keys into a predicate for a scan.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use firesteel_pipeline::DynamicFilter;
use firesteel_plan::ExprId;
use firesteel_runtime::{Facts, KeySet, Pages, Test};
use firesteel_types::Result;
use rustc_hash::FxHashMap;

use crate::build::Encoder;
use crate::execution::Execution;

/// The sets of plain values that have been made, by exchange and column.
pub(crate) type KeySets = FxHashMap<(ExprId, usize), Arc<KeySet>>;

/// Adding a key costs about as much as the work that this many rejected rows save.
const ROWS_PER_KEY: usize = 2;

impl Execution<'_> {
    /// The test for a column with `facts` in a table of `scanned` rows, unless it could not repay its making.
    pub fn dynamic_test(&mut self, filter: &DynamicFilter, facts: &Facts, scanned: usize) -> Result<Option<Test>> {
        let rows = self.exchange(filter.exchange)?;
        if rows.rows() > (scanned / ROWS_PER_KEY).max(1024) || rows.is_spilled() {
            return Ok(None);
        }
        let rows = rows.in_memory(&self.budget)?;
        let keys = match facts.dictionary {
            Some(_) => key_set(&rows, filter.key, facts)?,
            None if self.in_recursion() => key_set(&rows, filter.key, facts)?,
            None => match self.key_sets.entry((filter.exchange, filter.key)) {
                Entry::Occupied(made) => made.get().clone(),
                Entry::Vacant(place) => place.insert(key_set(&rows, filter.key, facts)?).clone(),
            },
        };
        Ok(match keys.as_range() {
            Some((low, high)) if !facts.nullable && facts.range.is_some_and(|all| low <= all.0 && high >= all.1) => {
                None
            }
            Some((low, high)) => Some(Test::Range(low, high)),
            None => Some(Test::In(keys)),
        })
    }
}

fn key_set(pages: &Pages, key: usize, target: &Facts) -> Result<Arc<KeySet>> {
    let (keys, facts) = (pages.column(key)?, &pages.facts[key]);
    Ok(Arc::new(KeySet::new(&match (&facts.dictionary, &target.dictionary) {
        (Some(held), Some(wanted)) if Arc::ptr_eq(held, wanted) => keys,
        (_, Some(wanted)) => Encoder::new(wanted, keys.len()).encode(&facts.decode(&keys)),
        (_, None) => facts.decode(&keys),
    })))
}
