//! Joins in passes. Each pass takes the rows of both sides whose keys hash to one part.

use std::ops::Range;

use firesteel_pipeline::{Pipeline, Sink, Source, Stage, Step};
use firesteel_plan::Expr;
use firesteel_runtime::{Batch, Facts, Pages, Vector};
use firesteel_types::{Result, bail};
use itertools::Itertools;

use super::{Parts, staged_pipeline};
use crate::build::{Built, evaluate};
use crate::execution::Execution;
use crate::held::{Held, PageWriter, Rows};
use crate::source::Prepared;

/// A join table, with the rows that it is made from, takes about this many times their bytes.
const EXPANSION: usize = 3;
const MAX_PASSES: usize = 256;

/// A build side that is taken in parts.
struct Divided {
    build: usize,
    rows: Rows,
    parts: usize,
}

fn builds_of(pipeline: &Pipeline) -> impl Iterator<Item = usize> {
    pipeline.chain().flat_map(|it| {
        let own = if let Source::BuildRows(build) = it.source { Some(build) } else { None };
        it.builds.iter().copied().chain(own)
    })
}

impl<'a> Execution<'a> {
    /// Whether every pass would see the same rows, and a row of one side can only match within its part.
    fn is_divisible(&self, build: usize, pipelines: &[&Pipeline]) -> bool {
        let allows = |pipeline: &Pipeline, step: &Step| match step {
            Step::Probe(probe) if pipeline.builds[probe.table] == build && probe.null_aware => false,
            Step::Sample { .. } => false,
            _ => step.expressions().into_iter().all(Expr::is_deterministic),
        };
        let mut readers = pipelines.iter().filter(|it| builds_of(it).contains(&build)).flat_map(|it| it.chain());
        let build = &self.graph.builds[build];
        !build.merged && !build.keys.is_empty() && readers.all(|it| it.steps.iter().all(|step| allows(it, step)))
    }

    /// The build sides that must be divided for all of a stage's tables to fit together.
    fn divided(&mut self, pipelines: &[&Pipeline]) -> Result<Vec<Divided>> {
        let mut all = Vec::new();
        for build in pipelines.iter().flat_map(|it| builds_of(it)).sorted().dedup() {
            let rows = self.build_rows(build)?;
            all.push((rows.bytes() * EXPANSION, Divided { build, rows, parts: 1 }));
        }
        while all.iter().map(|(bytes, it)| bytes / it.parts).sum::<usize>() > self.budget.limit() / 4 * 3 {
            let candidates =
                all.iter_mut().filter(|(_, it)| it.parts < MAX_PASSES && self.is_divisible(it.build, pipelines));
            let Some((_, largest)) = candidates.max_by_key(|(bytes, it)| *bytes / it.parts) else { break };
            largest.parts += 1;
        }
        Ok(all.into_iter().map(|(_, it)| it).filter(|it| it.parts > 1).collect())
    }

    /// If the build sides do not fit, runs the pipelines in passes, and gives the tasks that take their rows to `sink`.
    pub fn join_in_passes(
        &mut self,
        stage: &Stage,
        pipelines: &[&Pipeline],
        sink: Option<&Sink>,
    ) -> Result<Option<Prepared<'a>>> {
        if self.graph.builds.is_empty() {
            return Ok(None);
        }
        let divided = self.divided(pipelines)?;
        if divided.is_empty() {
            return Ok(None);
        }
        let budget = self.budget.clone();
        let mut joined = Parts::new(&stage.types, PageWriter::new(&budget));
        for group in self.groups(pipelines, &divided)? {
            let group = &pipelines[group];
            let used = divided
                .iter()
                .filter(|it| group.iter().any(|pipeline| builds_of(pipeline).contains(&it.build)))
                .collect_vec();
            for parts in used.iter().map(|it| 0..it.parts).multi_cartesian_product() {
                let pass = used.iter().copied().zip(parts).collect_vec();
                joined.add_all(&*self.pass(stage, group, &pass)?)?;
            }
        }
        // The rows stay, in case the sink must start again.
        divided.into_iter().for_each(|it| drop(self.builds.insert(it.build, Built::new(it.rows))));
        self.staged = Some(joined.finish());
        self.tasks(&[&staged_pipeline(&stage.types)], &stage.types, sink, stage.estimated_rows).map(Some)
    }

    /// The pipelines that must share their passes: those that mark a divided table's rows, and the one that reads the marks.
    fn groups(&self, pipelines: &[&Pipeline], divided: &[Divided]) -> Result<Vec<Range<usize>>> {
        let is_divided = |build: &usize| divided.iter().any(|it| it.build == *build);
        let is_marked = |build: &usize| self.graph.builds[*build].marked;
        let (mut groups, mut start) = (Vec::new(), 0);
        while start < pipelines.len() {
            let shared = builds_of(pipelines[start]).find(|build| is_divided(build) && is_marked(build));
            let end = shared
                .and_then(|build| pipelines.iter().rposition(|it| builds_of(it).contains(&build)))
                .unwrap_or(start)
                + 1;
            let mut others =
                pipelines[start..end].iter().flat_map(|it| builds_of(it)).filter(|build| Some(*build) != shared);
            if shared.is_some() && others.any(|build| is_divided(&build) || is_marked(&build)) {
                bail!(
                    "UNABLE_TO_ACQUIRE_MEMORY",
                    "These outer joins need more than spark.driver.memory, and cannot spill together."
                );
            }
            groups.push(std::mem::replace(&mut start, end)..end);
        }
        Ok(groups)
    }

    fn pass(&mut self, stage: &Stage, group: &[&Pipeline], pass: &[(&Divided, usize)]) -> Result<Rows> {
        for &(divided, part) in pass {
            self.builds.remove(&divided.build);
            let rows = self.part_of(divided, part)?;
            self.builds.insert(divided.build, Built::new(rows));
        }
        let is_first = pass.iter().all(|(_, part)| *part == 0);
        let takes_part =
            |pipeline: &&&Pipeline| is_first || pass.iter().any(|(it, _)| builds_of(pipeline).contains(&it.build));
        let restricted: Vec<_> = group.iter().filter(takes_part).map(|it| self.restricted(it, pass)).try_collect()?;
        let (tasks, layout) = self.tasks(&restricted.iter().collect_vec(), &stage.types, None, 0.0)?;
        self.metrics.add("join passes", 1);
        self.collect(&tasks, layout, None, 0)
    }

    fn is_in_part(&self, keys: &[Expr], divided: &Divided, part: usize) -> Result<Expr> {
        let context = self.context();
        Ok(context
            .call("pmod", &[context.call("hash", keys)?, Expr::int(divided.parts as i32)])?
            .equal(&Expr::int(part as i32)))
    }

    fn part_of(&self, divided: &Divided, part: usize) -> Result<Rows> {
        let keys = self.graph.builds[divided.build].keys.iter().map(|(key, _)| key.clone()).collect_vec();
        let (test, rows, parameters) = (self.is_in_part(&keys, divided, part)?, &divided.rows, &self.parameters);
        let batches = self.workers.map(rows.pages.len(), |at| {
            let batch = rows.pages[at].read()?;
            let flags = evaluate(&test, &batch, &rows.facts, parameters)?;
            let kept = batch.take(&flags.i8s().iter().positions(|flag| *flag != 0).map(|row| row as u32).collect_vec());
            // Copied, so that the strings of the other parts are freed.
            let compact = |column: Vector| match column.strings() {
                Some(strings) => Vector::new(strings.compact(), column.nulls().cloned()),
                None => column,
            };
            Ok(Batch::new(kept.columns.into_iter().map(compact).collect(), kept.rows))
        })?;
        let facts = rows.facts.iter().map(|facts| Facts { owner: None, ..facts.clone() }).collect();
        Held::reserved(Pages { facts, batches }, &self.budget)
    }

    /// `pipeline` with a filter before each probe of a divided table.
    fn restricted(&self, pipeline: &Pipeline, pass: &[(&Divided, usize)]) -> Result<Pipeline> {
        let mut copy = Pipeline { steps: Vec::new(), ..pipeline.clone() };
        if let Source::Pipeline(inner) = &pipeline.source {
            copy.source = Source::Pipeline(Box::new(self.restricted(inner, pass)?));
        }
        for step in &pipeline.steps {
            if let Step::Probe(probe) = step
                && let Some((divided, part)) = pass.iter().find(|(it, _)| it.build == pipeline.builds[probe.table])
            {
                copy.steps.push(Step::Filter(self.is_in_part(&probe.keys, divided, *part)?));
            }
            copy.steps.push(step.clone());
        }
        Ok(copy)
    }
}
