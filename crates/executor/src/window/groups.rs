//! Where partitions and peer groups begin.

use std::ops::Range;
use std::sync::OnceLock;

use firesteel_columns::{Values, Vector, with_ints};
use firesteel_plan::{Expr, ExprKind, TreeNode};
use firesteel_types::{Result, compare_floats};

use super::Window;
use super::rows::{Formula, WindowInput};

/// A window's partitions, and its groups of rows that tie in the order.
pub(super) struct Layout {
    pub partitions: Groups,
    /// The partition keys, then the sort keys.
    keys: Vec<Expr>,
    peers: OnceLock<Result<Groups>>,
}

impl Layout {
    pub fn new(window: &Window, rows: &WindowInput) -> Result<Self> {
        let sort_keys = window.sort_orders.iter().flat_map(TreeNode::children);
        let keys = window.partition_keys.iter().chain(sort_keys).cloned().collect();
        Ok(Self { partitions: Groups::new(window.partition_keys, rows)?, keys, peers: OnceLock::new() })
    }

    /// Found on first use, since many functions need none.
    pub fn peers(&self, rows: &WindowInput) -> Result<&Groups> {
        self.peers.get_or_init(|| Groups::new(&self.keys, rows)).as_ref().map_err(Clone::clone)
    }
}

/// Runs of rows with equal keys.
pub(super) struct Groups {
    /// The first row of each, then the number of rows.
    starts: Vec<u32>,
}

impl Groups {
    fn new(keys: &[Expr], rows: &WindowInput) -> Result<Self> {
        let keys = keys.iter().map(Key::new).collect::<Result<Vec<_>>>()?;
        let ranges = rows.page_ranges();
        let starts = rows.workers.map(ranges.len(), |page| {
            let mut begins = vec![false; ranges[page].len()];
            begins[0] = page == 0;
            for key in &keys {
                let column = key.on_page(rows, page, None)?;
                if let Some(previous) = page.checked_sub(1) {
                    let last = key.on_page(rows, previous, Some(&[ranges[previous].len() as u32 - 1]))?;
                    begins[0] |= last.get(0).compare(column.get(0)).is_ne();
                }
                mark_changes(&column, &mut begins[1..]);
            }
            Ok(places_of(&begins, ranges[page].start as u32))
        })?;
        let mut starts = starts.concat();
        starts.push(rows.len() as u32);
        Ok(Self { starts })
    }

    /// The number of the group that holds `row`.
    pub fn number_of(&self, row: usize) -> usize {
        self.starts.partition_point(|&start| start as usize <= row) - 1
    }

    /// Each group that meets `rows`: all of its rows, and those among `rows`.
    pub fn meeting(&self, rows: Range<usize>) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
        let groups =
            self.starts[self.number_of(rows.start)..].windows(2).map(|ends| ends[0] as usize..ends[1] as usize);
        groups
            .take_while(move |group| group.start < rows.end)
            .map(move |group| (group.clone(), group.start.max(rows.start)..group.end.min(rows.end)))
    }

    /// The group of each of `rows`.
    pub fn of_each(&self, rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let mut number = self.number_of(rows.start);
        // No branch, because groups of about one row would defeat the predictor.
        rows.map(move |row| {
            number += usize::from(self.starts[number + 1] as usize == row);
            self.starts[number] as usize..self.starts[number + 1] as usize
        })
    }
}

enum Key {
    /// A column as it is held: dictionary codes are equal when their strings are.
    Column(usize),
    Computed(Formula),
}

impl Key {
    fn new(expr: &Expr) -> Result<Self> {
        Ok(match expr.kind() {
            ExprKind::BoundReference(position, ..) => Self::Column(*position),
            _ => Self::Computed(Formula::new(expr)?),
        })
    }

    fn on_page(&self, rows: &WindowInput, page: usize, selection: Option<&[u32]>) -> Result<Vector> {
        match self {
            Self::Column(position) => {
                let column = &rows.pages().batches[page].columns[*position];
                Ok(selection.map_or_else(|| column.clone(), |selection| column.take(selection)))
            }
            Self::Computed(formula) => rows.on_page(formula, page, selection),
        }
    }
}

/// Sets `changes[i]` where row `i + 1` differs from row `i`.
fn mark_changes(column: &Vector, changes: &mut [bool]) {
    fn mark(column: &Vector, changes: &mut [bool], differences: impl Iterator<Item = bool>) {
        let changes = changes.iter_mut().zip(differences);
        match column.nulls() {
            None => changes.for_each(|(change, differs)| *change |= differs),
            Some(nulls) => (changes.zip(nulls.windows(2)))
                .for_each(|((change, differs), nulls)| *change |= (nulls[0] != nulls[1]) | (nulls[0] == 0) & differs),
        }
    }
    with_ints!(column.values(), v => mark(column, changes, v.windows(2).map(|pair| pair[0] != pair[1])),
        Values::F64(v) => mark(column, changes, v.windows(2).map(|pair| compare_floats(pair[0], pair[1]).is_ne())),
        Values::Str(v) => {
            // Sorted strings lie anywhere, and their prefixes seldom tell neighbours apart.
            v.prefetch(0..v.len());
            mark(column, changes, (1..v.len()).map(|row| !v.equals(row, v, row - 1)))
        },
        _ => mark(column, changes, (1..column.len()).map(|row| column.get(row).compare(column.get(row - 1)).is_ne())));
}

/// The places of the flags that are set, counted from `first`.
fn places_of(flags: &[bool], first: u32) -> Vec<u32> {
    let mut places = vec![0; flags.len()];
    let mut count = 0;
    for (&flag, place) in flags.iter().zip(first..) {
        places[count] = place;
        count += usize::from(flag);
    }
    places[..count].to_vec()
}
