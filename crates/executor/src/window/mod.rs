//! Window functions over sorted rows.
//!
//! Partitions and peer groups are found once. Each function then runs over stretches of rows in parallel; a stretch
//! may hold many partitions or lie inside one, so one huge partition also uses every thread.

mod aggregate;
mod collections;
mod comparable;
mod frame;
mod groups;
mod offset;
mod opaque;
mod ranking;
mod rows;
mod slices;
mod sliding;
mod statistics;
#[cfg(test)]
mod tests;

use std::ops::Range;

use firesteel_columns::{BatchList, Facts, Vector};
use firesteel_plan::function::WindowFunction;
use firesteel_plan::{Expr, ExprKind};
use firesteel_resources::Workers;
use firesteel_types::{DataType, Error, Result, Value};

use aggregate::{StateInputs, WindowAggregate};
use frame::Frames;
use groups::Layout;
use rows::WindowInput;
pub(crate) use slices::SlicedWindow;
use slices::Surroundings;

/// The rows of a stretch, so that what is computed for them stays in the cache.
const STRETCH_ROWS: usize = 8 * 1024;

/// A function that is ready to run.
trait Compute: Sync {
    /// Its values for a stretch of rows, of which there is at least one.
    fn compute(&self, stretch: Range<usize>) -> Result<Vector>;

    /// Whether starting in the middle of a partition may cost as much as the partition.
    fn is_slow_to_start(&self) -> bool {
        false
    }
}

/// The children of a `Window` expression, by what they are for.
struct Window<'a> {
    function: &'a Expr,
    partition_keys: &'a [Expr],
    sort_orders: &'a [Expr],
    frame: Option<firesteel_plan::Frame>,
    offsets: &'a [Expr],
}

impl<'a> Window<'a> {
    fn of(expr: &'a Expr) -> Result<Self> {
        if let (ExprKind::Window(spec), [function, rest @ ..]) = expr.parts()
            && let Some((partition_keys, rest)) = rest.split_at_checked(spec.partition_keys)
            && let Some((sort_orders, offsets)) = rest.split_at_checked(spec.sort_orders)
        {
            return Ok(Self { function, partition_keys, sort_orders, frame: spec.frame, offsets });
        }
        Err(Error::internal(format!("{expr} is not a window expression")))
    }

    /// The function's values, as a vector for each of the pages that hold the `wanted` rows.
    fn evaluate(
        &self,
        rows: &WindowInput,
        layout: &Layout,
        wanted: Range<usize>,
        surroundings: &Surroundings,
    ) -> Result<Vec<Vector>> {
        use WindowFunction::{Lag, Lead, NthValue};
        let frames = || Frames::new(self, rows, layout);
        let run = |function: &dyn Compute| run(function, self.function.data_type(), rows, wanted.clone());
        match self.function.parts() {
            (&ExprKind::WindowFunction(function), arguments) => match function {
                Lag { ignore_nulls } => run(&offset::Shift::new(arguments, -1, ignore_nulls, rows, layout)?),
                Lead { ignore_nulls } => run(&offset::Shift::new(arguments, 1, ignore_nulls, rows, layout)?),
                NthValue { ignore_nulls } => run(&offset::NthValue::new(arguments, ignore_nulls, frames()?, rows)?),
                _ => run(&ranking::Ranking::new(function, arguments, rows, layout, surroundings)?),
            },
            _ => run(&WindowAggregate::new(&StateInputs::new(self.function, rows)?, frames()?, rows, surroundings)?),
        }
    }
}

/// Appends a column to `sorted` for each of `functions`, whose shared partition keys and order it is sorted by.
pub(crate) fn evaluate(
    sorted: &BatchList,
    functions: &[Expr],
    parameters: &[Value],
    workers: &Workers,
) -> Result<BatchList> {
    let windows = functions.iter().map(Window::of).collect::<Result<Vec<_>>>()?;
    let Some(first) = windows.first() else { return Ok(sorted.clone()) };
    let rows = WindowInput::new(sorted, parameters, workers)?;
    let layout = Layout::new(first, &rows)?;
    let mut output = rows.pages().clone();
    for window in &windows {
        let data_type = window.function.data_type();
        let vectors = window.evaluate(&rows, &layout, 0..rows.len(), &Surroundings::default())?;
        output.facts.push(Facts::of_type(data_type, vectors.iter().any(|vector| vector.nulls().is_some())));
        output.batches.iter_mut().zip(vectors).for_each(|(batch, vector)| batch.columns.push(vector));
    }
    Ok(output)
}

/// Shares the stretches among the workers.
fn run(function: &dyn Compute, result: &DataType, rows: &WindowInput, wanted: Range<usize>) -> Result<Vec<Vector>> {
    let share = if function.is_slow_to_start() { rows.len() / (2 * rows.workers.threads()) } else { 0 };
    let size = share.max(STRETCH_ROWS);
    let pages: Vec<_> = rows.page_ranges().iter().filter(|page| wanted.contains(&page.start)).collect();
    let stretches: Vec<_> = pages.chunk_by(|a, b| a.start / size == b.start / size).collect();
    let vectors = rows.workers.map_items(stretches, |pages| {
        let start = pages[0].start;
        let vector = function.compute(start..pages[pages.len() - 1].end)?.plain(result);
        Ok(pages.iter().map(|page| vector.slice(page.start - start, page.len())).collect::<Vec<_>>())
    })?;
    Ok(vectors.into_iter().flatten().collect())
}
