//! One run of a plan. A stage runs when another asks for its rows.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use firesteel_pipeline::{Graph, Source, StageId, lower, too_many_rows};
use firesteel_plan::{ExprId, RuleContext, TreeNode, with_stack};
use firesteel_planner::{Operator, SparkPlan, adapt};
use firesteel_runtime::{MemoryBudget, Workers};
use firesteel_types::{Conf, Error, Result, Value};
use rustc_hash::FxHashMap;

use crate::build::Built;
use crate::dynamic_filter::KeySets;
use crate::held::{Held, Rows};
use crate::small_fits::SmallFits;
use crate::task::BackEnds;
use crate::{Executor, Metrics, PreparedPlan, Run, StageMetrics};

pub(crate) struct Execution<'a> {
    prepared: &'a PreparedPlan,
    pub run: &'a Run<'a>,
    pub conf: &'a Conf,
    pub back_ends: BackEnds<'a>,
    pub graph: Arc<Graph>,
    pub workers: Workers,
    pub budget: Arc<MemoryBudget>,
    /// The subqueries' values, then the run's parameters.
    pub parameters: Arc<Vec<Value>>,
    known_subqueries: Vec<bool>,
    exchanges: FxHashMap<ExprId, Rows>,
    /// The exchanges that stages still under way have read.
    read: Vec<ExprId>,
    pub builds: FxHashMap<usize, Built>,
    pub key_sets: KeySets,
    /// The latest rows of each recursion that is under way.
    pub loop_rows: FxHashMap<ExprId, Rows>,
    /// What `Source::Staged` reads.
    pub staged: Option<Rows>,
    /// What these stages give, in place of running, while a join's passes read them.
    pub pinned: FxHashMap<StageId, Rows>,
    /// The results that are the same on every round of a recursion.
    invariant: FxHashMap<StageId, Rows>,
    /// The plan to go on with, while the stages under way are abandoned.
    adapted: Option<SparkPlan>,
    /// Kept so that no later node takes the address of one whose rows were counted.
    former_plans: Vec<SparkPlan>,
    pub counters: Arc<[AtomicU64]>,
    pub metrics: Metrics,
    /// The run time of all finished stages.
    accounted: Duration,
    pub listings: Option<Vec<String>>,
}

impl<'a> Execution<'a> {
    pub fn new(executor: &'a Executor, prepared: &'a PreparedPlan, run: &'a Run, explain: bool) -> Result<Self> {
        let conf = &*prepared.context.conf;
        let graph = if run.count_rows { Arc::new(lower(&prepared.plan, true)?) } else { prepared.graph.clone() };
        let subqueries = std::iter::repeat_n(Value::Null, graph.subqueries.len());
        Ok(Self {
            prepared,
            run,
            conf,
            back_ends: BackEnds { conf, interrupt: &run.interrupt, session: &executor.cache, plan: &prepared.cache },
            workers: Workers::new(conf.threads),
            budget: MemoryBudget::of_setting(conf.memory),
            parameters: Arc::new(subqueries.chain(run.parameters.iter().cloned()).collect()),
            known_subqueries: vec![false; graph.subqueries.len()],
            exchanges: FxHashMap::default(),
            read: Vec::new(),
            builds: FxHashMap::default(),
            key_sets: KeySets::default(),
            loop_rows: FxHashMap::default(),
            staged: None,
            pinned: FxHashMap::default(),
            invariant: FxHashMap::default(),
            adapted: None,
            former_plans: Vec::new(),
            counters: graph.counted.iter().map(|_| AtomicU64::new(0)).collect(),
            metrics: Metrics::new(prepared.plan.clone()),
            accounted: Duration::ZERO,
            listings: explain.then(Vec::new),
            graph,
        })
    }

    /// Runs `body`, and starts it again whenever the plan changes. Finished exchanges and subqueries carry over.
    pub fn adaptively<R>(&mut self, mut body: impl FnMut(&mut Self) -> Result<R>) -> Result<R> {
        loop {
            let result = body(self);
            let Some(plan) = self.adapted.take() else { return result };
            self.take_counts();
            self.graph = Arc::new(lower(&plan, self.run.count_rows)?);
            self.counters = self.graph.counted.iter().map(|_| AtomicU64::new(0)).collect();
            self.former_plans.push(std::mem::replace(&mut self.metrics.final_plan, plan));
            self.metrics.add("adaptive switches", 1);
            self.builds.clear();
            self.read.clear();
        }
    }

    pub fn finish(mut self) -> Metrics {
        self.take_counts();
        if self.budget.spilled() > 0 {
            self.metrics.add("spilled bytes", self.budget.spilled() as u64);
        }
        let plan = &mut self.metrics.final_plan;
        if let (Operator::AdaptiveSparkPlan { .. }, [input]) = (plan.operator(), plan.children()) {
            *plan = input.wrap(Operator::AdaptiveSparkPlan { is_final: true });
        }
        self.metrics
    }

    fn take_counts(&mut self) {
        let mut counts = FxHashMap::<usize, u64>::default();
        for (address, counter) in self.graph.counted.iter().zip(&*self.counters) {
            *counts.entry(*address).or_default() += counter.load(Relaxed);
        }
        // A node beneath a finished exchange does not run again.
        for (address, count) in counts {
            let rows = self.metrics.rows.entry(address).or_default();
            *rows = count.max(*rows);
        }
    }

    pub fn context(&self) -> &RuleContext {
        &self.prepared.context
    }

    /// Where to keep the fits of this graph's stages, if they will be of use again.
    pub fn small_fits(&self) -> Option<&'a SmallFits> {
        (self.run.is_repeated && Arc::ptr_eq(&self.graph, &self.prepared.graph)).then_some(&self.prepared.small_fits)
    }

    pub fn in_recursion(&self) -> bool {
        !self.loop_rows.is_empty()
    }

    pub fn stage(&mut self, id: StageId) -> Result<Rows> {
        if let Some(rows) = self.pinned.get(&id).or_else(|| self.invariant.get(&id)) {
            return Ok(rows.clone());
        }
        let rows = with_stack(|| self.measured(id, |this| this.run_stage(id).map(|rows| (rows.rows(), rows))))?;
        if self.in_recursion() && !self.graph.stages[id].volatile {
            self.invariant.insert(id, rows.clone());
        }
        Ok(rows)
    }

    /// Runs a stage through `body`, which also gives the number of its rows, and records its metrics.
    pub fn measured<R>(&mut self, id: StageId, body: impl FnOnce(&mut Self) -> Result<(usize, R)>) -> Result<R> {
        self.run.interrupt.check()?;
        let (start, accounted, first) = (Instant::now(), self.accounted, self.metrics.stages.len());
        let compiled = self.metrics.compile_time;
        let (rows, result) = body(self)?;
        let run_time = start.elapsed().saturating_sub(self.accounted - accounted);
        self.accounted += run_time;
        let stage = &self.graph.stages[id];
        // A stage that only hands on another's pages did no work, and a recursion's rounds count as one stage.
        if stage.passed_source().is_none() || !stage.sink.is_plain() {
            let inner = self.metrics.stages[first..].iter().map(|stage| stage.compile_time).sum();
            let compile_time = (self.metrics.compile_time - compiled).saturating_sub(inner);
            let (sink, pipelines, rows) = (stage.sink.name(), stage.pipelines.len(), rows as u64);
            if !self.in_recursion() {
                self.metrics.stages.push(StageMetrics { sink, pipelines, rows, compile_time, run_time });
            }
        }
        Ok(result)
    }

    /// The rows of an exchange, for one of the operators that read them.
    pub fn read_exchange(&mut self, id: ExprId) -> Result<Rows> {
        let rows = self.exchange(id)?;
        if self.read.contains(&id) {
            self.metrics.add("reused exchanges", 1);
        }
        self.read.push(id);
        Ok(rows)
    }

    pub fn exchange(&mut self, id: ExprId) -> Result<Rows> {
        if let Some(rows) = self.exchanges.get(&id) {
            return Ok(rows.clone());
        }
        let stage =
            *self.graph.exchanges.get(&id).ok_or_else(|| Error::internal("A plan names an exchange that it lacks"))?;
        let first = self.read.len();
        let rows = self.stage(stage)?;
        if self.graph.stages[stage].volatile {
            return Ok(rows);
        }
        self.exchanges.insert(id, rows.clone());
        if self.in_recursion() {
            return Ok(rows);
        }
        // No change of plan can need again what only this exchange read.
        for inner in self.read.split_off(first) {
            if self.graph.shared.contains(&inner) { self.read.push(inner) } else { drop(self.exchanges.remove(&inner)) }
        }
        if self.conf.adaptive && rows.rows() as f64 > 2.0 * self.graph.stages[stage].estimated_rows {
            self.adapted = adapt(&self.metrics.final_plan, id, rows.rows() as u64, &self.prepared.context);
        }
        if self.adapted.is_some() { Err(Error::internal("The plan has changed")) } else { Ok(rows) }
    }

    /// The rows of a source that are held, not scanned.
    pub fn held_rows(&mut self, source: &Source) -> Result<Option<Rows>> {
        Ok(match source {
            Source::Rows(pages) => Some(Held::unreserved(pages.clone())),
            Source::Stage(stage) => Some(self.stage(*stage)?),
            Source::Exchange(id) => Some(self.read_exchange(*id)?),
            Source::Staged => self.staged.take(),
            Source::LoopRows(id) => self.loop_rows.get(id).cloned(),
            _ => None,
        })
    }

    /// Finds the values of those of these subqueries that have not yet run.
    pub fn run_subqueries(&mut self, slots: &[usize]) -> Result<()> {
        for &slot in slots {
            if self.known_subqueries[slot] {
                continue;
            }
            let stage = self.graph.subqueries[slot];
            let rows = self.stage(stage)?;
            if rows.rows() > 1 {
                return Err(too_many_rows());
            }
            if let Some(page) = rows.pages.iter().find(|page| page.rows > 0) {
                let value =
                    rows.facts[0].decode(&page.read()?.columns[0]).get(0).to_value(&self.graph.stages[stage].types[0]);
                Arc::make_mut(&mut self.parameters)[slot] = value;
            }
            self.known_subqueries[slot] = true;
            self.metrics.add("subqueries", 1);
        }
        Ok(())
    }
}
