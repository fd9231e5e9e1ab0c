//! Lays out an aggregate's groups: how a row finds its group, and how wide each state is.

use std::sync::Arc;

use firesteel_plan::Expr;
use firesteel_runtime::fold::Fold;
use firesteel_runtime::group::{DenseKey, GroupLayout, Grouping, State};
use firesteel_runtime::{Facts, Width};

use super::sink::{StageLayout, output};
use crate::{SinkState, Terminal, ranges};

/// A dense table of more bytes than this misses the cache no less than a hash table does, and costs each thread that much.
const MAX_DENSE_BYTES: u64 = 1 << 26;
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
fn max_dense_groups(estimated_rows: f64, max_rows: usize, row_bytes: u64) -> u64 {
    let expected_rows = estimated_rows.min(max_rows as f64) as u64;
    let risked = (max_rows as u64 / POSSIBLE_ROWS_PER_GROUP).min(MAX_RISKED_GROUPS);
    expected_rows.max(risked).max(FREE_DENSE_GROUPS).min(MAX_DENSE_BYTES / row_bytes)
}

/// Sets the groups of `layout`, and gives the terminal of each pipeline from its `values`.
pub(super) fn aggregate(
    layout: &mut StageLayout,
    keys: usize,
    wanted: &[SinkState],
    values: Vec<Vec<Expr>>,
    rows: f64,
) -> Vec<Terminal> {
    let facts = std::mem::take(&mut layout.facts);
    let can_skip = |state: &SinkState| facts[state.inputs[0]].nullable;
    // Counting values that cannot be NULL is counting rows, which one last state does for all.
    let counts_rows = |state: &SinkState| state.fold == Fold::Count && !can_skip(state);
    let own: Vec<_> = wanted.iter().filter(|state| !counts_rows(state)).collect();
    let mut states: Vec<_> = own.iter().map(|it| state(it, &facts[it.inputs[0]], keys == 0, layout.max_rows)).collect();
    let mut next = 0..;
    layout.state_positions =
        wanted.iter().map(|it| if counts_rows(it) { own.len() } else { next.next().unwrap_or(0) }).collect();

    let row_bytes = 8 + states.iter().map(|state| state.field().width().bytes() as u64 + 1).sum::<u64>();
    let max_groups = max_dense_groups(rows, layout.max_rows, row_bytes);
    let dense_keys = dense_keys(&facts[..keys]).filter(|all| all.last().is_none_or(|key| key.groups() <= max_groups));
    let grouping = match dense_keys {
        _ if keys == 0 => Grouping::Global,
        Some(_) => Grouping::Dense,
        None => Grouping::Hash,
    };
    let mut inputs: Vec<&[usize]> = own.iter().map(|state| &state.inputs[..]).collect();
    if grouping == Grouping::Dense || own.len() < wanted.len() {
        states.push(State::row_count());
        inputs.push(&[]);
    }
    let key_fields: Vec<_> = facts[..keys].iter().map(|facts| (facts.width, facts.nullable)).collect();
    let groups = Arc::new(GroupLayout::new(grouping, &key_fields, states));
    layout.dense_keys = dense_keys.unwrap_or_default();
    layout.groups = Some(groups.clone());
    let state_facts = wanted.iter().map(|state| match state.fold {
        Fold::Min | Fold::Max | Fold::Any => facts[state.inputs[0]].clone(),
        _ => Facts::of_type(&state.data_type, true),
    });
    layout.facts = facts[..keys].iter().cloned().chain(state_facts).collect();
    let terminal = |list: Vec<Expr>| Terminal::Aggregate {
        layout: groups.clone(),
        keys: list.iter().zip(&facts[..keys]).map(|(value, facts)| output(value.clone(), facts)).collect(),
        inputs: inputs.iter().map(|positions| positions.iter().map(|at| list[*at].clone()).collect()).collect(),
    };
    values.into_iter().map(terminal).collect()
}

/// A sum is as narrow as its input's range times the most rows that it can see.
fn state(wanted: &SinkState, input: &Facts, global: bool, max_rows: usize) -> State {
    let total = input.range.and_then(|range| ranges::multiply(range, (0, max_rows as i128)));
    let width = match wanted.fold {
        Fold::Min | Fold::Max | Fold::Any => input.width,
        Fold::Sum if total.is_some_and(|total| ranges::within(total, ranges::I64)) => Width::I64,
        Fold::Sum if input.width.is_int() => Width::I128,
        _ => Width::of_type(&wanted.data_type),
    };
    State::new(wanted.fold.clone(), wanted.data_type.clone(), width, global || input.nullable, total.is_none())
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
