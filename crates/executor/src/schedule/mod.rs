//! Runs the stages that are ready, several at once where that keeps more threads busy.

mod progress;

use firesteel_pipeline::{Pipeline, Source, StageId};
use firesteel_planner::{SparkPlan, adapt};
use firesteel_resources::PARALLEL_ROWS;
use firesteel_types::Result;
use parking_lot::{Mutex, MutexGuard};
use rustc_hash::FxHashMap;

pub(crate) use self::progress::{Assignment, Outcome, Progress};
use crate::Metrics;
use crate::execution::Execution;
use crate::metrics::StageReport;
use crate::stage_run::StageRun;

/// A few stages fill each other's serial steps. More would only hold more memory, and more of the pool's threads.
const MAX_RUNNING: usize = 8;
/// Under a smaller budget, or once this part of it is in use, a stage has it to itself, and so spills less.
const OVERLAP_BYTES: usize = 1 << 30;
const OVERLAP_SHARE: usize = 4;
/// The planner is asked again when an exchange has this many times the rows that it expected.
const MISESTIMATE: f64 = 2.0;

pub(crate) enum NextStep {
    /// All that the root reads exists.
    Root(Assignment),
    /// The run should go on with this plan.
    BetterPlan(SparkPlan),
}

/// What the threads that start stages share.
struct Scheduler<'s> {
    execution: &'s Execution<'s>,
    progress: &'s mut Progress,
    metrics: &'s mut Metrics,
    running: usize,
    /// Once there is one, no more stages start.
    better_plan: Option<SparkPlan>,
    /// Where each stage of a recursion is in the metrics, which add up its rounds.
    entries: FxHashMap<StageId, usize>,
}

pub(crate) fn run_inputs_of_root(
    execution: &Execution,
    progress: &mut Progress,
    metrics: &mut Metrics,
) -> Result<NextStep> {
    progress.survey();
    if !progress.has_ready() {
        return progress.claim_root().map(NextStep::Root);
    }
    let entries = FxHashMap::default();
    let shared = Mutex::new(Scheduler { execution, progress, metrics, running: 0, better_plan: None, entries });
    execution.team.cooperate(|call_another| {
        let mut scheduler = shared.lock();
        while let Some(assignment) = scheduler.claim() {
            let id = assignment.id;
            let wants_company = scheduler.can_start_another() && is_long(execution, &assignment);
            let result = MutexGuard::unlocked(&mut scheduler, || {
                if wants_company {
                    call_another();
                }
                StageRun::perform(execution, assignment, |stage| stage.run().map(|it| (it.rows(), it)))
            });
            scheduler.record(id, result);
        }
    });
    let Scheduler { progress, better_plan, .. } = shared.into_inner();
    match better_plan {
        Some(plan) => Ok(NextStep::BetterPlan(plan)),
        None => progress.claim_root().map(NextStep::Root),
    }
}

/// Whether a stage will take longer than waking a thread does.
fn is_long(execution: &Execution, assignment: &Assignment) -> bool {
    let stage = &execution.graph.stages[assignment.id];
    if stage.passed_source().is_some() && stage.sink.is_plain() {
        return false;
    }
    let scans_many = |pipeline: &Pipeline| match pipeline.first_source() {
        Source::Table(source) => source.table.row_count().estimate() >= PARALLEL_ROWS as f64,
        Source::Range { start, end, step } => start.abs_diff(*end) / step.unsigned_abs().max(1) >= PARALLEL_ROWS as u64,
        _ => false,
    };
    stage.pipelines.iter().any(scans_many) || assignment.inputs.iter().any(|(_, it)| it.rows.rows() >= PARALLEL_ROWS)
}

impl Scheduler<'_> {
    fn can_start_another(&self) -> bool {
        let budget = &self.execution.budget;
        let may_overlap = || {
            self.running < MAX_RUNNING
                && !self.execution.is_explained
                && budget.limit() >= OVERLAP_BYTES
                && budget.used() < budget.limit() / OVERLAP_SHARE
        };
        self.progress.has_ready() && self.better_plan.is_none() && (self.running == 0 || may_overlap())
    }

    fn claim(&mut self) -> Option<Assignment> {
        let assignment = self.can_start_another().then(|| self.progress.claim())??;
        self.running += 1;
        Some(assignment)
    }

    fn record(&mut self, id: StageId, result: Result<(Outcome, StageReport)>) {
        self.running -= 1;
        let outcome = result.map(|(outcome, report)| {
            let entry = self.metrics.absorb(report, self.entries.get(&id).copied());
            self.entries.extend(entry.map(|entry| (id, entry)));
            outcome
        });
        if let Some(rows) = self.progress.record(id, outcome) {
            self.note_finished(id, rows);
        }
        self.progress.survey();
    }

    fn note_finished(&mut self, id: StageId, rows: usize) {
        let graph = &self.execution.graph;
        let context = self.execution.context();
        let stage = &graph.stages[id];
        if graph.subqueries.contains(&id) {
            self.metrics.add("subqueries", 1);
        }
        let is_misestimated = rows as f64 > MISESTIMATE * stage.estimated_rows;
        // A new graph would have to begin a recursion again.
        if let Some(exchange) = stage.exchange
            && is_misestimated
            && context.conf.adaptive
            && !self.progress.is_in_recursion()
            && let Some(plan) =
                adapt(self.better_plan.as_ref().unwrap_or(&self.metrics.final_plan), exchange, rows as u64, context)
        {
            self.better_plan = Some(plan);
            self.metrics.add("adaptive switches", 1);
        }
    }
}
