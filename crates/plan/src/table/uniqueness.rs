//! The one way by which a rewrite learns that a table's column has no repeats.

use firesteel_columns::Flow;
use firesteel_types::{Result, byte_form};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use super::{ScanRequest, TableRef};

/// What is certain about a column's repeats. Rewrites that could change an answer rely on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Uniqueness {
    /// Every row was read: no value is NULL, and none is repeated.
    Proven,
    #[default]
    Unknown,
}

impl TableRef {
    /// Whether no value of the column is NULL or repeated. A debug build reads the rows, and panics at a false claim.
    pub fn is_unique(&self, column: usize) -> bool {
        let is_claimed = self.uniqueness(column) == Uniqueness::Proven;
        debug_assert!(
            !is_claimed || self.bears_out(column),
            "Column {column} of a table is claimed unique, and is not"
        );
        is_claimed
    }

    fn bears_out(&self, column: usize) -> bool {
        /// A table and a column that passed, which are asked about many times in one query.
        static PASSED: Mutex<Vec<(u64, usize)>> = Mutex::new(Vec::new());
        const REMEMBERED: usize = 64;
        let claim = (self.identity(), column);
        if PASSED.lock().contains(&claim) {
            return true;
        }
        // A table that cannot be read fails its query later, with the right error.
        let holds = self.has_distinct_values(column).unwrap_or(true);
        if holds {
            let mut passed = PASSED.lock();
            passed.insert(0, claim);
            passed.truncate(REMEMBERED);
        }
        holds
    }

    fn has_distinct_values(&self, column: usize) -> Result<bool> {
        let scan = self.scan(ScanRequest { columns: vec![column], needed: 1, ..ScanRequest::default() })?;
        let mut seen = FxHashSet::default();
        let mut are_distinct = true;
        for morsel in 0..scan.morsels() {
            scan.read(morsel, &mut |chunk| {
                for value in chunk.rows.iter().map(|row| chunk.columns[0].get(*row as usize)) {
                    let mut key = Vec::new();
                    byte_form::encode(value, true, &mut key);
                    are_distinct &= !value.is_null() && seen.insert(key);
                }
                Ok(Flow::Continue)
            })?;
        }
        Ok(are_distinct)
    }
}
