//! Joins in passes. Each pass takes one part of a build side, and the streamed rows that could match it.

use std::ops::Range;

use firesteel_pipeline::{Pipeline, ProbeMode, Sink, Source, Stage, StageId, Step};
use firesteel_plan::Expr;
use firesteel_runtime::OUT_OF_MEMORY;
use firesteel_types::{Result, bail};
use itertools::Itertools;

use super::divided::Divided;
use super::{Parts, staged_pipeline};
use crate::build::Built;
use crate::execution::Execution;
use crate::held::{Held, PageWriter, Rows};
use crate::source::Prepared;

/// The most that a join table's index takes for a row.
const INDEX_BYTES: usize = 20;
const MAX_PASSES: usize = 256;

/// The bytes of a join table and the rows that it is made from.
fn table_bytes(rows: &Held) -> usize {
    2 * rows.bytes() + INDEX_BYTES * rows.rows()
}

fn builds_of(pipeline: &Pipeline) -> impl Iterator<Item = usize> {
    pipeline.chain().flat_map(|it| {
        let own = if let Source::BuildRows(build) = it.source { Some(build) } else { None };
        it.builds.iter().copied().chain(own)
    })
}

fn source_stage(pipeline: &Pipeline) -> Option<StageId> {
    pipeline.chain().find_map(|it| if let Source::Stage(id) = it.source { Some(id) } else { None })
}

impl<'a> Execution<'a> {
    /// Whether every pass would see the same rows, and one pass settles all that becomes of a row or a pair.
    fn is_divisible(&self, build: usize, pipelines: &[&Pipeline]) -> bool {
        let has_keys = !self.graph.builds[build].keys.is_empty();
        let allows = |pipeline: &Pipeline, step: &Step| match step {
            Step::Probe(probe)
                if pipeline.builds[probe.table] == build && !has_keys && probe.mode != ProbeMode::Inner =>
            {
                false
            }
            Step::Sample { .. } => false,
            _ => step.expressions().into_iter().all(Expr::is_deterministic),
        };
        let mut readers = pipelines.iter().filter(|it| builds_of(it).contains(&build)).flat_map(|it| it.chain());
        readers.all(|it| it.steps.iter().all(|step| allows(it, step)))
    }

    /// The build sides that must be divided for all of a stage's tables to fit together, each with its number of parts.
    fn oversized(&mut self, pipelines: &[&Pipeline]) -> Result<Vec<(usize, usize)>> {
        let mut all = Vec::new();
        for build in pipelines.iter().flat_map(|it| builds_of(it)).sorted().dedup() {
            all.push((table_bytes(&*self.build_rows(build)?), build, 1));
        }
        // Held rows may come to fill half of the budget, and parts are not quite equal.
        let limit = self.budget.limit();
        let room = limit.saturating_sub(self.budget.used()).min(limit / 2) / 5 * 4;
        while all.iter().map(|(bytes, _, parts)| bytes / parts).sum::<usize>() > room {
            let candidates =
                all.iter_mut().filter(|(_, build, parts)| *parts < MAX_PASSES && self.is_divisible(*build, pipelines));
            let Some((.., parts)) = candidates.max_by_key(|(bytes, _, parts)| *bytes / *parts) else { break };
            *parts += 1;
        }
        Ok(all.into_iter().map(|(_, build, parts)| (build, parts)).filter(|(_, parts)| *parts > 1).collect())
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
        let oversized = self.oversized(pipelines)?;
        if oversized.is_empty() {
            return Ok(None);
        }
        let divided: Vec<_> = oversized.into_iter().map(|(build, parts)| self.divide(build, parts)).try_collect()?;
        let joined = self.all_passes(stage, pipelines, &divided);
        // An operator that runs out of memory, even in a pass, may start again. It must then find each side whole.
        self.pinned.retain(|id, _| !pipelines.iter().any(|pipeline| source_stage(pipeline) == Some(*id)));
        divided.into_iter().for_each(|it| drop(self.builds.insert(it.build, Built::new(it.rows))));
        self.staged = Some(joined?);
        self.tasks(&[&staged_pipeline(&stage.types)], &stage.types, sink, stage.estimated_rows).map(Some)
    }

    fn all_passes(&mut self, stage: &Stage, pipelines: &[&Pipeline], divided: &[Divided]) -> Result<Rows> {
        let budget = self.budget.clone();
        let mut joined = Parts::new(&stage.types, PageWriter::new(&budget));
        for group in self.groups(pipelines, divided)? {
            let group = &pipelines[group];
            let used = divided
                .iter()
                .filter(|it| group.iter().any(|pipeline| builds_of(pipeline).contains(&it.build)))
                .collect_vec();
            // A stage that ran again could give other rows, as a limit of unordered ones does.
            for id in group.iter().filter_map(|it| source_stage(it)) {
                if !used.iter().any(|it| it.merge_stage() == Some(id)) {
                    let rows = self.stage(id)?;
                    self.pinned.insert(id, rows);
                }
            }
            for parts in used.iter().map(|it| 0..it.parts()).multi_cartesian_product() {
                let pass = used.iter().copied().zip(parts).collect_vec();
                joined.add_all(&*self.pass(stage, group, &pass)?)?;
            }
            used.iter().for_each(|it| drop(self.builds.remove(&it.build)));
        }
        Ok(joined.finish())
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
                    OUT_OF_MEMORY,
                    "These outer joins need more than spark.driver.memory, and cannot spill together."
                );
            }
            groups.push(std::mem::replace(&mut start, end)..end);
        }
        Ok(groups)
    }

    fn pass(&mut self, stage: &Stage, group: &[&Pipeline], pass: &[(&Divided, usize)]) -> Result<Rows> {
        pass.iter().for_each(|(divided, _)| drop(self.builds.remove(&divided.build)));
        pass.iter().try_for_each(|(divided, part)| self.load_part(divided, *part))?;
        let is_first = pass.iter().all(|(_, part)| *part == 0);
        let takes_part =
            |pipeline: &&&Pipeline| is_first || pass.iter().any(|(it, _)| builds_of(pipeline).contains(&it.build));
        let restricted: Vec<_> = group.iter().filter(takes_part).map(|it| self.restricted(it, pass)).try_collect()?;
        let (tasks, layout) = self.tasks(&restricted.iter().collect_vec(), &stage.types, None, 0.0)?;
        self.metrics.add("join passes", 1);
        self.collect(&tasks, layout, None, 0)
    }

    /// `pipeline` with each probe of a divided table fitted to its part.
    fn restricted(&self, pipeline: &Pipeline, pass: &[(&Divided, usize)]) -> Result<Pipeline> {
        let mut copy = Pipeline { steps: Vec::new(), ..pipeline.clone() };
        if let Source::Pipeline(inner) = &pipeline.source {
            copy.source = Source::Pipeline(Box::new(self.restricted(inner, pass)?));
        }
        for step in &pipeline.steps {
            if let Step::Probe(probe) = step
                && let Some((divided, part)) = pass.iter().find(|(it, _)| it.build == pipeline.builds[probe.table])
            {
                copy.steps.extend(self.probe_of_part(probe, divided, *part)?);
            } else {
                copy.steps.push(step.clone());
            }
        }
        Ok(copy)
    }
}
