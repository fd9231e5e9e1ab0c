//! Lays out an aggregate's groups: how a row finds its group, and how wide each state is.

use std::sync::Arc;

use firesteel_columns::fold::{Fold, SMALL_SET_VALUES};
use firesteel_columns::{Facts, Width};
use firesteel_plan::Expr;
use firesteel_runtime::group::{DenseKey, GroupLayout, Grouping, State};

use super::sink::{StageLayout, output};
use crate::{SinkState, Terminal, ranges};

/// A dense table of more bytes than this misses the cache no less than a hash table does.
const MAX_DENSE_BYTES: usize = 1 << 26;
/// A dense table of this many groups costs no more to make than an empty hash table.
const FREE_DENSE_GROUPS: u64 = 64;
/// The estimate of the rows may be far too low, so a dense table may also have one group for this many of the rows that
/// could come. Clearing and merging it then costs little beside scanning those.
const POSSIBLE_ROWS_PER_GROUP: u64 = 32;
/// The most groups that are risked in that way. They stay in the cache.
const MAX_RISKED_GROUPS: u64 = 1 << 14;

/// The sink's inputs for which a dictionary's code will not do.
pub(super) fn decoded_inputs(states: &[SinkState]) -> impl Iterator<Item = usize> {
    states.iter().filter(|state| matches!(state.fold, Fold::Opaque(_))).flat_map(|state| &state.inputs).copied()
}

/// The most groups for which an array beats a hash table. Each of its rows is cleared and merged whether it is used or
/// not, so it should have no more of them than there are rows to absorb.
fn max_dense_groups(estimated_rows: f64, max_rows: usize) -> u64 {
    let expected_rows = estimated_rows.min(max_rows as f64) as u64;
    let risked = (max_rows as u64 / POSSIBLE_ROWS_PER_GROUP).min(MAX_RISKED_GROUPS);
    expected_rows.max(risked).max(FREE_DENSE_GROUPS)
}

/// The states of a group's row, and which of the sink's columns each absorbs.
#[derive(Default)]
struct RowStates<'a> {
    states: Vec<State>,
    inputs: Vec<&'a [usize]>,
}

impl<'a> RowStates<'a> {
    /// Gives the state that will hold it, and which of that one's results it is.
    fn add(&mut self, state: State, inputs: &'a [usize]) -> (usize, usize) {
        let can_share = matches!(state.fold(), Fold::Ranked(_));
        let mut candidates = self.states.iter_mut().zip(&self.inputs).take_while(|_| can_share);
        if let Some(holder) = candidates.position(|(holder, held)| *held == inputs && holder.try_share(&state)) {
            return (holder, self.states[holder].results() - 1);
        }
        self.states.push(state);
        self.inputs.push(inputs);
        (self.states.len() - 1, 0)
    }

    /// The number of each state's first result.
    fn first_results(&self) -> Vec<usize> {
        self.states.iter().scan(0, |next, state| Some(std::mem::replace(next, *next + state.results()))).collect()
    }
}

/// Sets the groups of `layout`, and gives the terminal of each pipeline from its `values`.
pub(super) fn aggregate(
    layout: &mut StageLayout,
    keys: usize,
    wanted: &[SinkState],
    values: Vec<Vec<Expr>>,
    rows: f64,
    dense_bytes: usize,
) -> Vec<Terminal> {
    let facts = std::mem::take(&mut layout.facts);
    let key_facts = &facts[..keys];
    layout.facts = key_facts.to_vec();
    let mut row = RowStates::default();
    let mut places = Vec::new();
    for wanted in wanted {
        let first = &facts[wanted.inputs[0]];
        let value = &facts[wanted.inputs[wanted.inputs.len() - 1]];
        let state = state(wanted, first, value, keys == 0, layout.max_rows);
        layout.facts.push(result_facts(&state, value));
        // Counting values that cannot be NULL is counting rows, which one last state does for all.
        let counts_rows = wanted.fold == Fold::Count && !first.nullable;
        places.push((!counts_rows).then(|| row.add(state, &wanted.inputs)));
    }

    // A dense table's row also has the count that tells whether its group exists.
    let row_bytes = GroupLayout::new(Grouping::Global, &[], row.states.clone()).size() + size_of::<i64>();
    let max_groups = max_dense_groups(rows, layout.max_rows).min((dense_bytes.min(MAX_DENSE_BYTES) / row_bytes) as u64);
    let dense_keys = dense_keys(key_facts).filter(|all| all.last().is_none_or(|key| key.groups() <= max_groups));
    let grouping = match dense_keys {
        _ if keys == 0 => Grouping::Global,
        Some(_) => Grouping::Dense,
        None => Grouping::Hash,
    };
    let row_count = (row.states.len(), 0);
    if grouping == Grouping::Dense || places.contains(&None) {
        row.add(State::row_count(), &[]);
    }
    let first_results = row.first_results();
    let position = |(state, result): (usize, usize)| first_results[state] + result;
    layout.state_positions = places.iter().map(|place| position(place.unwrap_or(row_count))).collect();
    let key_fields: Vec<_> = key_facts.iter().map(|facts| (facts.width, facts.nullable)).collect();
    let groups = Arc::new(GroupLayout::new(grouping, &key_fields, row.states));
    layout.dense_keys = dense_keys.unwrap_or_default();
    layout.groups = Some(groups.clone());
    let terminal = |list: Vec<Expr>| Terminal::Aggregate {
        layout: groups.clone(),
        keys: list.iter().zip(key_facts).map(|(value, facts)| output(value.clone(), facts)).collect(),
        inputs: row.inputs.iter().map(|positions| positions.iter().map(|at| list[*at].clone()).collect()).collect(),
    };
    values.into_iter().map(terminal).collect()
}

/// The narrowest state for a `first` input and a `value` with these facts, which may be one column.
fn state(wanted: &SinkState, first: &Facts, value: &Facts, global: bool, max_rows: usize) -> State {
    let data_type = wanted.data_type.clone();
    // A sum is as narrow as its input's range times the most rows that it can see.
    let total = value.range.and_then(|range| ranges::multiply(range, (0, max_rows as i128)));
    let is_small = |range| ranges::within(range, (0, i128::from(SMALL_SET_VALUES) - 1));
    let width = match wanted.fold {
        Fold::Pick(pick) => return State::pick(pick, data_type, value.width, first.width),
        Fold::Set if wanted.inputs.len() == 1 && value.width == Width::I8 && value.range.is_some_and(is_small) => {
            return State::new(Fold::SmallSet, data_type, value.width, false, false);
        }
        Fold::Min | Fold::Max | Fold::Any | Fold::List | Fold::Set => value.width,
        Fold::Sum if total.is_some_and(|total| ranges::within(total, ranges::I64)) => Width::I64,
        Fold::Sum if value.width.is_int() => Width::I128,
        _ => Width::of_type(&data_type),
    };
    State::new(wanted.fold.clone(), data_type, width, global || value.nullable, total.is_none())
}

/// The facts of a state's result, before they are measured. Flat values come out as they went in, even as codes.
fn result_facts(state: &State, value: &Facts) -> Facts {
    let plain = Facts::of_type(state.data_type(), true);
    match state.fold() {
        Fold::Count | Fold::Sum | Fold::Bitwise(_) => Facts { width: state.field().width(), ..plain },
        _ if value.width.is_nested() => plain,
        Fold::Min | Fold::Max | Fold::Any | Fold::Pick(_) => value.clone(),
        Fold::List | Fold::Set | Fold::SmallSet => Facts { children: [value.clone()].into(), ..plain },
        Fold::SquaredDeviations | Fold::Ranked(_) | Fold::Opaque(_) => plain,
    }
}

fn dense_keys(keys: &[Facts]) -> Option<Vec<DenseKey>> {
    let mut stride = 1;
    let key = |facts: &Facts| {
        let (low, high) = facts.range.filter(|range| ranges::within(*range, ranges::I64))?;
        let key =
            DenseKey { low: low as i64, values: u64::try_from(high - low + 1).ok()?, stride, nullable: facts.nullable };
        stride = key.groups();
        Some(key)
    };
    keys.iter().map(key).collect()
}
