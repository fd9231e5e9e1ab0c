//! A function over a partition that is too large to hold, a slice at a time.
//!
//! What it needs from outside a slice is a few neighbouring rows, or counts of the rest, or their states.

use std::ops::Range;

use firesteel_columns::fold::{Fold, Pick, add_exact};
use firesteel_columns::{BatchList, Vector, VectorBuilder, Width};
use firesteel_plan::function::{AggregateState, WindowFunction};
use firesteel_plan::{Expr, ExprKind, FrameBound, TreeNode};
use firesteel_resources::Workers;
use firesteel_types::{Datum, Result, Value};

use super::Window;
use super::aggregate::StateInputs;
use super::frame::DEFAULT_FRAME;
use super::groups::Layout;
use super::rows::WindowInput;

/// The parts of a partition that are not at hand. By default there are none.
#[derive(Default)]
pub(super) struct Surroundings<'a> {
    pub rows_before: usize,
    pub rows_after: usize,
    pub peer_groups_before: usize,
    /// For each of an aggregate's states, those of the rows that every frame also holds before and after its own.
    pub states: Vec<[Option<Datum<'a>>; 2]>,
}

impl Surroundings<'_> {
    /// The state with this `number` over whole frames, from that over their parts which are at hand.
    pub fn complete(&self, number: usize, state: &AggregateState, at_hand: Vector) -> Vector {
        let Some(&[before, after]) = self.states.get(number) else { return at_hand };
        let mut whole = VectorBuilder::of_type(&state.data_type, at_hand.len());
        for frame in 0..at_hand.len() {
            let so_far = combine(&state.fold, before, seen(state, at_hand.get(frame)));
            whole.push(combine(&state.fold, so_far, after).unwrap_or(Datum::Null));
        }
        whole.finish()
    }
}

/// Whether [`combine`] can join its results over adjacent rows.
fn can_combine(state: &AggregateState, is_filtered: bool) -> bool {
    match state.fold {
        Fold::Count | Fold::Sum | Fold::Min | Fold::Max => true,
        // If NULL can be picked, it must not also stand for no rows.
        Fold::Pick(Pick::First | Pick::Last) => state.inputs.len() == 1 || !is_filtered,
        _ => false,
    }
}

/// A state's result over some rows, unless it skipped them all.
fn seen<'a>(state: &AggregateState, result: Datum<'a>) -> Option<Datum<'a>> {
    Some(result).filter(|result| !result.is_null() || state.inputs.len() > 1)
}

fn combine<'a>(fold: &Fold, earlier: Option<Datum<'a>>, later: Option<Datum<'a>>) -> Option<Datum<'a>> {
    let (Some(earlier), Some(later)) = (earlier, later) else { return earlier.or(later) };
    Some(match (fold, earlier) {
        (Fold::Sum, Datum::Float(sum)) => Datum::Float(sum + later.f64()),
        (Fold::Sum | Fold::Count, _) => Datum::Wide(add_exact(earlier.i128(), later.i128())),
        (Fold::Min, _) if later.compare(earlier).is_lt() => later,
        (Fold::Max, _) if later.compare(earlier).is_gt() => later,
        (Fold::Pick(Pick::Last), _) => later,
        _ => earlier,
    })
}

/// What a function needs from outside a slice.
#[derive(Clone, Copy)]
enum Reach<'a> {
    /// So many rows on each side.
    Neighbours(usize),
    /// How many rows and peer groups there are.
    Counts,
    /// These states over all the rows before it, after it, or both.
    States { states: &'a [AggregateState], before: bool, after: bool },
}

/// One function, as it goes through the slices of one partition.
pub(crate) struct SlicedWindow<'a> {
    window: Window<'a>,
    reach: Reach<'a>,
    needs_whole_peers: bool,
    /// For each slice, each state over all of its rows.
    totals: Vec<Vec<Vector>>,
    peer_groups_before: usize,
    parameters: &'a [Value],
    workers: Workers,
}

/// The size of a constant offset.
fn distance(offset: &Expr) -> Option<usize> {
    let value = firesteel_eval::fold(Some(offset).filter(|offset| offset.is_foldable())?).ok()?;
    usize::try_from(value.as_flat()?.i64().unsigned_abs()).ok()
}

/// What `window` needs, and whether a slice must not end between peers. `None` if it may need any row.
fn reach<'a>(window: &Window<'a>) -> Option<(Reach<'a>, bool)> {
    use FrameBound::{UnboundedFollowing, UnboundedPreceding};
    use WindowFunction::*;
    let frame = window.frame.unwrap_or(DEFAULT_FRAME);
    let is_ordered = !window.sort_orders.is_empty();
    let (before, after) = (frame.lower == UnboundedPreceding, frame.upper == UnboundedFollowing);
    // With no order, all rows are peers.
    let is_whole = (before && after) || (frame.range && !is_ordered);
    match window.function.parts() {
        (ExprKind::WindowFunction(RowNumber | NTile), _) => Some((Reach::Counts, false)),
        (ExprKind::WindowFunction(Rank | DenseRank | PercentRank | CumeDist), _) => Some((Reach::Counts, true)),
        (ExprKind::WindowFunction(Lag { ignore_nulls } | Lead { ignore_nulls }), arguments) => {
            Some((Reach::Neighbours(distance(arguments.get(1).filter(|_| !ignore_nulls)?)?), false))
        }
        _ if frame.range && !window.offsets.is_empty() => None,
        _ if !(before || after || is_whole) => {
            let farthest = window.offsets.iter().try_fold(0, |most, offset| Some(distance(offset)?.max(most)))?;
            Some((Reach::Neighbours(farthest), frame.range))
        }
        (ExprKind::Aggregate { function, filtered, .. }, _) if window.offsets.is_empty() => {
            let states = &function.states[..];
            let reach = Reach::States { states, before: before || is_whole, after: after || is_whole };
            states.iter().all(|state| can_combine(state, *filtered)).then_some((reach, frame.range && !is_whole))
        }
        _ => None,
    }
}

impl<'a> SlicedWindow<'a> {
    /// `None` if the function cannot run so.
    pub fn new(function: &'a Expr, parameters: &'a [Value], workers: Workers) -> Option<Self> {
        let window = Window::of(function).ok()?;
        let (reach, needs_whole_peers) = reach(&window)?;
        Some(Self { window, reach, needs_whole_peers, totals: Vec::new(), peer_groups_before: 0, parameters, workers })
    }

    /// The keys that must differ between the last row of a slice and the first of the next, if any.
    pub fn peer_keys(&self) -> Option<Vec<Expr>> {
        self.needs_whole_peers.then(|| self.window.sort_orders.iter().flat_map(TreeNode::children).cloned().collect())
    }

    /// How many rows it needs on each side of a slice.
    pub fn neighbours(&self) -> usize {
        if let Reach::Neighbours(rows) = self.reach { rows } else { 0 }
    }

    /// Whether it must be given every slice to [`survey`](Self::survey) before it can evaluate one.
    pub fn needs_survey(&self) -> bool {
        matches!(self.reach, Reach::States { .. })
    }

    pub fn survey(&mut self, slice: &BatchList) -> Result<()> {
        if self.needs_survey() {
            let rows = WindowInput::new(slice, self.parameters, &self.workers)?;
            self.totals.push(StateInputs::new(self.window.function, &rows)?.totals(rows.len())?);
        }
        Ok(())
    }

    /// Its values for the slice with this `number`, which is the rows `place` of `total`. The slices must come in order.
    /// `around` are the pages of the neighbours before it, of the slice itself, and of the neighbours after it.
    pub fn evaluate(
        &mut self,
        number: usize,
        place: Range<usize>,
        total: usize,
        around: &[BatchList; 3],
    ) -> Result<Vector> {
        let [before, slice, _] = around;
        let (batches, start) = match self.reach {
            Reach::Neighbours(_) => (around.iter().flat_map(|pages| pages.batches.clone()).collect(), before.rows()),
            _ => (slice.batches.clone(), 0),
        };
        let rows =
            WindowInput::new(&BatchList { facts: slice.facts.clone(), batches }, self.parameters, &self.workers)?;
        let layout = Layout::new(&self.window, &rows)?;
        let surroundings = Surroundings {
            rows_before: place.start,
            rows_after: total - place.end,
            peer_groups_before: self.peer_groups_before,
            states: self.states_around(number),
        };
        let values = self.window.evaluate(&rows, &layout, start..start + place.len(), &surroundings)?;
        if self.needs_whole_peers {
            self.peer_groups_before += layout.peers(&rows)?.number_of(rows.len() - 1) + 1;
        }
        Vector::concat(Width::I8, &values)
    }

    fn states_around(&self, slice: usize) -> Vec<[Option<Datum<'_>>; 2]> {
        let Reach::States { states, before, after } = self.reach else { return Vec::new() };
        let sides = [(before, &self.totals[..slice]), (after, &self.totals[slice + 1..])];
        let around = |(number, state): (usize, &AggregateState)| {
            sides.map(|(is_in_frame, totals)| {
                let totals = totals.iter().filter(|_| is_in_frame).map(|totals| seen(state, totals[number].get(0)));
                totals.fold(None, |earlier, later| combine(&state.fold, earlier, later))
            })
        };
        states.iter().enumerate().map(around).collect()
    }
}
