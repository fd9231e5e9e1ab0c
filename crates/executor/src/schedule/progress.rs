//! Which stages are wanted, ready and finished, and whose rows must still be kept. It runs nothing.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use firesteel_pipeline::{Graph, StageId};
use firesteel_plan::with_stack;
use firesteel_types::{Error, Result};

use crate::page_set::StageRows;
use crate::sink::Recursion;
use crate::stage_run::StageOutput;

/// A stage that can run, and all that it is given.
pub(crate) struct Assignment {
    pub id: StageId,
    /// By ascending stage. A recursion's own stage stands for its latest rows.
    pub inputs: Vec<(StageId, Arc<StageOutput>)>,
    /// The positions of the pipelines that can give rows.
    pub live: Vec<usize>,
    /// The rounds so far, if it is a recursion that has begun.
    pub recursion: Option<Recursion>,
    pub abandoned: Arc<AtomicBool>,
}

pub(crate) enum Outcome {
    Finished(StageRows),
    /// A recursion wants its step run on its latest rows.
    Round(Recursion),
}

impl Outcome {
    /// How many rows it adds to the stage's result.
    pub fn rows(&self) -> usize {
        if let Self::Finished(rows) = self { rows.rows() } else { 0 }
    }
}

#[derive(Default)]
enum StageState {
    #[default]
    Waiting,
    /// With the flag that abandons it.
    Running(Arc<AtomicBool>),
    /// A recursion between two rounds.
    Looping(Recursion),
    Finished(Arc<StageOutput>),
    /// Finished, and nothing will read its rows again.
    Released,
    Failed(Error),
}

/// What a stage is known to need, given the stages that have finished.
#[derive(Default)]
struct Demand {
    /// In the order in which one thread would run them.
    inputs: Vec<StageId>,
    live: Vec<usize>,
}

/// Why a stage's rows may yet be needed.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Need {
    Unreached,
    /// Only if the plan changes, and a finished stage above it must run again.
    ByAnotherPlan,
    ByThisPlan,
}

pub(crate) struct Progress {
    graph: Arc<Graph>,
    states: Vec<StageState>,
    /// The next to start is last. The root is never among them.
    ready: Vec<StageId>,
}

impl Progress {
    pub fn new(graph: Arc<Graph>) -> Self {
        Self { states: graph.stages.iter().map(|_| StageState::Waiting).collect(), graph, ready: Vec::new() }
    }

    /// The progress of another plan's graph, in which the finished exchanges and subqueries need not run again.
    pub fn carried_to(mut self, graph: Arc<Graph>) -> Self {
        let mut next = Self::new(graph.clone());
        let exchanges = self.graph.exchanges.iter().filter_map(|(id, old)| Some((*old, *graph.exchanges.get(id)?)));
        let subqueries = self.graph.subqueries.iter().copied().zip(graph.subqueries.iter().copied());
        for (old, new) in exchanges.chain(subqueries) {
            if let StageState::Finished(output) = std::mem::take(&mut self.states[old])
                && self.graph.stages[old].loops.is_empty()
            {
                next.states[new] = StageState::Finished(output);
            }
        }
        next
    }

    pub fn has_ready(&self) -> bool {
        !self.ready.is_empty()
    }

    pub fn is_in_recursion(&self) -> bool {
        self.graph.loops.values().any(|id| matches!(self.states[*id], StageState::Looping(_) | StageState::Running(_)))
    }

    pub fn claim(&mut self) -> Option<Assignment> {
        self.ready.pop().map(|id| self.assign(id))
    }

    /// The root's assignment, or the error of the first stage that it needed.
    pub fn claim_root(&mut self) -> Result<Assignment> {
        let root = self.graph.root;
        if let StageState::Failed(error) = &self.states[root] {
            return Err(error.clone());
        }
        if !self.demand(root).inputs.iter().all(|input| matches!(self.states[*input], StageState::Finished(_))) {
            return Err(Error::internal("No stage is ready, and the query has not finished"));
        }
        Ok(self.assign(root))
    }

    fn assign(&mut self, id: StageId) -> Assignment {
        let Demand { mut inputs, live } = self.demand(id);
        inputs.extend(&self.graph.stages[id].loops);
        inputs.sort_unstable();
        inputs.dedup();
        let output = |input: StageId| match &self.states[input] {
            StageState::Finished(output) => Some((input, output.clone())),
            StageState::Looping(recursion) => Some((input, recursion.latest.clone())),
            _ => None,
        };
        let inputs = inputs.into_iter().filter_map(output).collect();
        let abandoned = Arc::new(AtomicBool::new(false));
        let recursion = match std::mem::replace(&mut self.states[id], StageState::Running(abandoned.clone())) {
            StageState::Looping(recursion) => Some(recursion),
            _ => None,
        };
        Assignment { id, inputs, live, recursion, abandoned }
    }

    /// Takes what came of a running stage, and gives the number of its rows if it has finished.
    pub fn record(&mut self, id: StageId, outcome: Result<Outcome>) -> Option<usize> {
        let is_abandoned = matches!(&self.states[id], StageState::Running(abandoned) if abandoned.load(Relaxed));
        self.states[id] = match outcome {
            _ if is_abandoned => StageState::Waiting,
            Ok(Outcome::Finished(rows)) => StageState::Finished(StageOutput::new(rows)),
            Ok(Outcome::Round(recursion)) => {
                self.forget_round(id);
                StageState::Looping(recursion)
            }
            Err(error) => StageState::Failed(error),
        };
        self.rows(id)
    }

    fn forget_round(&mut self, recursion: StageId) {
        let stages = self.graph.stages.iter().zip(&mut self.states);
        for (_, state) in stages.filter(|(stage, _)| stage.loops.contains(&recursion)) {
            match state {
                StageState::Running(abandoned) => abandoned.store(true, Relaxed),
                _ => *state = StageState::Waiting,
            }
        }
    }

    fn rows(&self, id: StageId) -> Option<usize> {
        if let StageState::Finished(output) = &self.states[id] { Some(output.count) } else { None }
    }

    /// A pipeline's scan is needed only once its build sides are known to be able to match.
    fn demand(&self, id: StageId) -> Demand {
        let graph = &*self.graph;
        let stage = &graph.stages[id];
        let mut demand = Demand::default();
        if let StageState::Looping(_) = self.states[id] {
            demand.inputs.extend(graph.read_by_sink(&stage.sink));
            return demand;
        }
        for (position, pipeline) in stage.pipelines.iter().enumerate() {
            let mut is_live = true;
            for (build, needs_match) in graph.probed_by(pipeline) {
                demand.inputs.push(build);
                match self.rows(build) {
                    Some(0) if needs_match => {
                        is_live = false;
                        break;
                    }
                    Some(_) => {}
                    None => is_live = false,
                }
            }
            demand.live.extend(is_live.then_some(position));
        }
        if !demand.live.is_empty() || stage.sink.evaluates() {
            demand.inputs.extend(graph.subqueries_of(stage));
        }
        for position in &demand.live {
            demand.inputs.extend(graph.scanned_by(&stage.pipelines[*position]));
        }
        demand.inputs.extend(graph.read_by_sink(&stage.sink).filter(|_| !stage.sink.is_loop()));
        demand
    }

    /// Finds the stages that are ready, abandons those that are no longer wanted, and frees what nothing will read.
    pub fn survey(&mut self) {
        self.ready.clear();
        let root = self.graph.root;
        if self.graph.stages[root].inputs.is_empty() {
            return;
        }
        let mut is_wanted = vec![false; self.states.len()];
        self.want(root, &mut is_wanted);
        self.ready.retain(|id| *id != root);
        self.ready.reverse();
        let mut reaches = vec![Need::Unreached; self.states.len()];
        self.reach(root, Need::ByThisPlan, &mut reaches);
        for id in 0..self.states.len() {
            let is_kept = match reaches[id] {
                Need::Unreached => false,
                Need::ByAnotherPlan => self.outlasts_plans(id),
                Need::ByThisPlan => true,
            };
            match &self.states[id] {
                StageState::Running(abandoned) if !is_wanted[id] => abandoned.store(true, Relaxed),
                StageState::Finished(_) if !is_kept => self.states[id] = StageState::Released,
                _ => {}
            }
        }
    }

    /// An input's error is the stage's only if all the inputs before it have finished. So a query fails just as it would
    /// on one thread, whichever stages were started early.
    fn want(&mut self, id: StageId, is_wanted: &mut [bool]) {
        if std::mem::replace(&mut is_wanted[id], true)
            || !matches!(self.states[id], StageState::Waiting | StageState::Looping(_))
        {
            return;
        }
        let mut is_ready = true;
        for input in self.demand(id).inputs {
            with_stack(|| self.want(input, is_wanted));
            match &self.states[input] {
                StageState::Finished(_) => {}
                StageState::Failed(error) => {
                    if is_ready {
                        self.states[id] = StageState::Failed(error.clone());
                    }
                    return;
                }
                _ => is_ready = false,
            }
        }
        self.ready.extend(is_ready.then_some(id));
    }

    fn outlasts_plans(&self, id: StageId) -> bool {
        let stage = &self.graph.stages[id];
        stage.loops.is_empty() && (stage.exchange.is_some() || self.graph.subqueries.contains(&id))
    }

    fn reach(&self, id: StageId, reach: Need, reaches: &mut [Need]) {
        if reaches[id] >= reach {
            return;
        }
        reaches[id] = reach;
        let stage = &self.graph.stages[id];
        // A stage within a recursion will read its inputs again in the next round.
        let is_done =
            matches!(self.states[id], StageState::Finished(_) | StageState::Released) && stage.loops.is_empty();
        if is_done && self.outlasts_plans(id) {
            return;
        }
        let onward = if is_done { Need::ByAnotherPlan } else { reach };
        with_stack(|| stage.inputs.iter().for_each(|input| self.reach(*input, onward, reaches)));
    }
}
