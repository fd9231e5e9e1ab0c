//! How much of each of a table's columns a query looks at.

use std::collections::BTreeMap;
use std::sync::Arc;

use firesteel_columns::Usage;

/// The [completed](Usage::completed) usage of each column of a table that is not used whole, by its number.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ColumnUsage(Option<Arc<BTreeMap<usize, Usage>>>);

impl ColumnUsage {
    pub fn of(&self, column: usize) -> &Usage {
        self.0.as_ref().and_then(|columns| columns.get(&column)).unwrap_or(&Usage::Whole)
    }

    pub fn is_whole(&self) -> bool {
        self.0.is_none()
    }
}

impl FromIterator<(usize, Usage)> for ColumnUsage {
    fn from_iter<I: IntoIterator<Item = (usize, Usage)>>(columns: I) -> Self {
        let partial: BTreeMap<_, _> = columns.into_iter().filter(|(_, usage)| *usage != Usage::Whole).collect();
        Self((!partial.is_empty()).then(|| Arc::new(partial)))
    }
}
