//! Lays out a sink to suit all the pipelines that feed it.

use std::sync::Arc;

use firesteel_plan::Expr;
use firesteel_runtime::fold::Fold;
use firesteel_runtime::group::{DenseKey, GroupLayout, Grouping, State};
use firesteel_runtime::{Facts, Owner, Width};
use firesteel_types::{DataType, Result, Value};

use super::{Carried, Specialized, Specializer};
use crate::{AggregateState, Output, Sink, Terminal, ranges};

/// A dense table of more bytes than this misses the cache no less than a hash table does, and costs each thread that much.
const MAX_DENSE_BYTES: u64 = 1 << 26;

/// The form of a stage's result.
#[derive(Clone, Default)]
pub struct StageLayout {
    /// Of the rows that enter the sink. For an aggregate, of its keys and then of its states' dictionaries.
    pub facts: Vec<Facts>,
    pub groups: Option<Arc<GroupLayout>>,
    pub dense_keys: Vec<DenseKey>,
    /// For each of the plan's states, the group row's state that holds it.
    pub state_positions: Vec<usize>,
    /// No fewer than the rows that enter the sink.
    pub max_rows: usize,
}

fn is_null(value: &Carried) -> bool {
    value.expr.as_literal().is_some_and(Value::is_null)
}

/// Whether the values are all codes of one dictionary, or all plain. NULL is either.
pub(super) fn agree(values: &[Carried]) -> bool {
    let mut dictionaries =
        values.iter().filter(|value| !is_null(value)).map(|it| it.facts.dictionary.as_ref().map(Arc::as_ptr));
    dictionaries.next().is_none_or(|first| dictionaries.all(|other| other == first))
}

/// The facts of a column that may hold any of `values`, which [`agree`]. It retypes NULLs among codes.
pub(super) fn unify(values: &mut [Carried], data_type: &DataType) -> Facts {
    let nullable = values.iter().any(|value| value.facts.nullable);
    let known: Vec<_> = values.iter().filter(|value| !is_null(value)).map(|value| &value.facts).collect();
    let Some(first) = known.first() else { return Facts::of_type(data_type, true) };
    let range = known.iter().map(|facts| facts.range).reduce(|a, b| Some(ranges::union(a?, b?))).flatten();
    let owner = match known.iter().map(|facts| facts.owner.clone()).collect::<Option<Vec<_>>>() {
        Some(owners) if owners.len() > 1 => Some(Arc::new(owners) as Owner),
        owners => owners.and_then(|mut owners| owners.pop()),
    };
    let widest = known.iter().map(|facts| facts.width).fold(first.width, Width::max);
    let width = range.map_or(widest, Width::of_range);
    let facts = Facts { width, nullable, range, dictionary: first.dictionary.clone(), owner };
    if facts.dictionary.is_some() {
        values.iter_mut().filter(|value| is_null(value)).for_each(|value| value.expr = Expr::null(DataType::Integer));
    }
    facts
}

fn output(value: Expr, facts: &Facts) -> Output {
    Output { value, width: facts.width, nullable: facts.nullable, borrowed: facts.owner.is_some() }
}

/// Ends each of a stage's pipelines. `types` are those of their outputs; with no `sink` they are just handed on.
pub fn specialize(
    mut pipelines: Vec<Specializer>,
    types: &[DataType],
    sink: Option<&Sink>,
    estimated_rows: f64,
) -> Result<(Vec<Specialized>, StageLayout)> {
    let mut feeding: Vec<_> = pipelines.iter_mut().filter_map(|it| Some((it.pipeline.outputs.as_ref()?, it))).collect();
    let max_rows = feeding.iter().fold(0usize, |rows, (_, pipeline)| rows.saturating_add(pipeline.max_rows));
    let mut layout = StageLayout { max_rows, ..StageLayout::default() };
    let mut values = vec![Vec::with_capacity(types.len()); feeding.len()];
    let needs_values = values_needed(sink, types.len());
    for (position, data_type) in types.iter().enumerate() {
        let mut column =
            feeding.iter_mut().map(|(outputs, it)| it.carry(&outputs[position])).collect::<Result<Vec<_>>>()?;
        if needs_values[position] || !agree(&column) {
            column.iter_mut().zip(&mut feeding).for_each(|(value, (_, it))| *value = it.decode_as(value, data_type));
        }
        layout.facts.push(unify(&mut column, data_type));
        values.iter_mut().zip(column).for_each(|(list, value)| list.push(value.expr));
    }
    let owners: Vec<_> = layout.facts.iter().map(|facts| facts.owner.clone()).collect();
    let mut terminals: Vec<_> = match sink {
        Some(Sink::Aggregate { keys, states, .. }) => aggregate(&mut layout, *keys, states, values, estimated_rows),
        _ => (values.into_iter())
            .map(|list| {
                Terminal::Emit(list.into_iter().zip(&layout.facts).map(|(value, facts)| output(value, facts)).collect())
            })
            .collect(),
    };
    terminals.reverse();
    let finish = |mut pipeline: Specializer| {
        (pipeline.bindings.owners, pipeline.bindings.dense_keys) = (owners.clone(), layout.dense_keys.clone());
        let terminal = pipeline.pipeline.outputs.as_ref().and_then(|_| terminals.pop());
        pipeline.finish(terminal.unwrap_or(Terminal::Discard))
    };
    Ok((pipelines.into_iter().map(finish).collect(), layout))
}

/// The sink's inputs for which a code will not do.
fn values_needed(sink: Option<&Sink>, columns: usize) -> Vec<bool> {
    let mut needed = vec![matches!(sink, Some(Sink::Loop { .. })); columns];
    match sink {
        Some(Sink::Aggregate { states, .. }) => {
            let opaque = states.iter().filter(|state| matches!(state.fold, Fold::Opaque(_)));
            opaque.flat_map(|state| &state.inputs).for_each(|input| needed[*input] = true);
        }
        // Both sides of a shuffled join must hash alike.
        Some(Sink::Partition(keys)) => keys.iter().for_each(|key| needed[*key] = true),
        _ => {}
    }
    needed
}

fn aggregate(
    layout: &mut StageLayout,
    keys: usize,
    wanted: &[AggregateState],
    values: Vec<Vec<Expr>>,
    rows: f64,
) -> Vec<Terminal> {
    let facts = std::mem::take(&mut layout.facts);
    let can_skip = |state: &AggregateState| facts[state.inputs[0]].nullable;
    // Counting values that cannot be NULL is counting rows, which one last state does for all.
    let counts_rows = |state: &AggregateState| state.fold == Fold::Count && !can_skip(state);
    let own: Vec<_> = wanted.iter().filter(|state| !counts_rows(state)).collect();
    let mut states: Vec<_> = own.iter().map(|it| state(it, &facts[it.inputs[0]], keys == 0, layout.max_rows)).collect();
    let mut next = 0..;
    layout.state_positions =
        wanted.iter().map(|it| if counts_rows(it) { own.len() } else { next.next().unwrap_or(0) }).collect();

    let row_bytes = 8 + states.iter().map(|state| state.field.width.bytes() as u64 + 1).sum::<u64>();
    let worth = (rows.min(layout.max_rows as f64) as u64).max(layout.max_rows.min(1 << 19) as u64 / 32).max(64);
    let dense_keys = dense_keys(&facts[..keys])
        .filter(|all| all.last().is_none_or(|key| key.groups() <= worth.min(MAX_DENSE_BYTES / row_bytes)));
    let grouping = match dense_keys {
        _ if keys == 0 => Grouping::Global,
        Some(_) => Grouping::Dense,
        None => Grouping::Hash,
    };
    let mut inputs: Vec<&[usize]> = own.iter().map(|state| &state.inputs[..]).collect();
    if grouping == Grouping::Dense || own.len() < wanted.len() {
        states.push(State::new(Fold::Count, Width::I64, false, false));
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
fn state(wanted: &AggregateState, input: &Facts, global: bool, max_rows: usize) -> State {
    let total = input.range.and_then(|range| ranges::multiply(range, (0, max_rows as i128)));
    let width = match wanted.fold {
        Fold::Min | Fold::Max | Fold::Any => input.width,
        Fold::Sum if total.is_some_and(|total| ranges::within(total, ranges::I64)) => Width::I64,
        Fold::Sum if input.width.is_int() => Width::I128,
        _ => Width::of_type(&wanted.data_type),
    };
    let may_overflow = wanted.fold == Fold::Sum && width == Width::I128 && total.is_none();
    State::new(wanted.fold.clone(), width, global || input.nullable, may_overflow)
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
