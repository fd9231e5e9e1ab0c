//! Joins whose tables do not fit together.
//!
//! Each oversized join is run by itself, the innermost first. The pipelines that probe it are cut in three: what comes
//! before the probe runs once and is divided as the build side is; the probe and what follows it, up to the next oversized
//! one, run for each part; and the rest becomes a pipeline that reads the result.

use firesteel_pipeline::{Build, Pipeline, Source, Step, as_register};
use firesteel_plan::Expr;
use firesteel_runtime::RangeIndex;
use firesteel_types::{Error, Result};
use itertools::Itertools;

use super::join_parts::{JoinPart, JoinSegment};
use super::merge_join::slices;
use crate::page_set::{PageSet, StageRows};
use crate::stage_run::StageRun;

/// The most that a join table's index takes for a row.
const INDEX_BYTES: usize = 20;
/// And what lets probes skip a row that is marked.
const SKIP_BYTES: usize = 4;
/// Each part costs a page for every buffer of rows that is divided. A part that is still too large is taken in stretches.
const MAX_PARTS: usize = 256;
/// Stands for the rows that are set aside later.
const UNSET: Source = Source::Staged(usize::MAX);

/// The bytes of a join table and the rows that it is made from.
pub(super) fn table_bytes(build: &Build, rows: &PageSet) -> usize {
    let ranges = if build.interval.is_some() { RangeIndex::ROW_BYTES } else { 0 };
    let skips = if build.only_marked { SKIP_BYTES } else { 0 };
    2 * rows.bytes() + (INDEX_BYTES + ranges + skips) * rows.rows()
}

fn reads_marks_of(link: &Pipeline, build: usize) -> bool {
    matches!(link.source, Source::BuildRows(marked) if marked == build)
}

fn builds_of(pipeline: &Pipeline) -> impl Iterator<Item = usize> {
    let read = if let Source::BuildRows(build) = pipeline.first_source() { Some(*build) } else { None };
    pipeline.chain().flat_map(|link| link.builds.iter().copied()).chain(read)
}

/// The link of a pipeline's chain that probes `build` or reads its marks.
fn link_with(pipeline: &mut Pipeline, build: usize) -> Option<&mut Pipeline> {
    if pipeline.builds.contains(&build) || reads_marks_of(pipeline, build) {
        return Some(pipeline);
    }
    if let Source::Pipeline(inner) = &mut pipeline.source { link_with(inner, build) } else { None }
}

/// Takes from `link` its steps up to the first probe of one of `builds`, and leaves the rest in its place.
fn take_until(link: &mut Pipeline, builds: &[usize]) -> Pipeline {
    let step = link.find_probe(|build| builds.contains(&build)).unwrap_or(link.steps.len());
    let rest = link.cut(step, UNSET);
    std::mem::replace(link, rest)
}

/// The positions among a pipeline's outputs of `keys`, which are added if need be.
fn key_columns(pipeline: &mut Pipeline, keys: &[Expr]) -> Vec<usize> {
    let outputs = pipeline.outputs.get_or_insert_default();
    let column = |key: &Expr| {
        let is_same = |output: &Expr| as_register(key).is_some() && as_register(output) == as_register(key);
        outputs.iter().position(is_same).unwrap_or_else(|| {
            outputs.push(key.clone());
            outputs.len() - 1
        })
    };
    keys.iter().map(column).collect()
}

impl StageRun<'_> {
    /// If the live pipelines' tables do not fit together, runs joins until they do, and gives what remains to be run.
    pub fn after_oversized_joins(&mut self) -> Result<Option<Vec<Pipeline>>> {
        if self.graph.builds.is_empty() {
            return Ok(None);
        }
        let (mut oversized, room) = self.oversized()?;
        if oversized.is_empty() {
            return Ok(None);
        }
        let mut pipelines: Vec<Pipeline> = self.live.iter().copied().cloned().collect();
        // A join's build is numbered before those of the joins that stream into it.
        while let Some(build) = oversized.pop() {
            let only_marks_within =
                |it: &mut Pipeline| it.outputs.is_none() && builds_of(it).all(|other| other > build);
            let marking = pipelines.extract_if(.., only_marks_within).collect_vec();
            self.rows_of(&marking.iter().collect_vec())?;
            self.join_in_parts(&mut pipelines, build, &oversized, room)?;
            self.builds.retain(|build, _| pipelines.iter().flat_map(builds_of).contains(build));
        }
        Ok(Some(pipelines))
    }

    /// The builds that cannot stay in memory with the others, in ascending order, and the room for a part of one.
    fn oversized(&self) -> Result<(Vec<usize>, usize)> {
        let mut sizes = Vec::new();
        for id in self.live.iter().flat_map(|pipeline| builds_of(pipeline)).sorted().dedup() {
            sizes.push((table_bytes(&self.graph.builds[id], &*self.build_rows(id)?), id));
        }
        // Held rows may come to fill half of the budget.
        let limit = self.budget.limit();
        let room = limit.saturating_sub(self.budget.used()).min(limit / 2);
        if sizes.iter().map(|(bytes, _)| bytes).sum::<usize>() <= room {
            return Ok((Vec::new(), room));
        }
        sizes.sort_unstable();
        let mut resident = 0;
        let mut oversized = Vec::new();
        for (bytes, id) in sizes {
            if resident + bytes <= room / 2 { resident += bytes } else { oversized.push(id) }
        }
        oversized.sort_unstable();
        Ok((oversized, (room - resident).max(1)))
    }

    /// The rows of some pipelines, in order.
    pub(super) fn rows_of(&mut self, pipelines: &[&Pipeline]) -> Result<StageRows> {
        let types = pipelines.first().map(|pipeline| pipeline.output_types()).unwrap_or_default();
        let (waves, layout) = self.waves(pipelines, &types, None, 0.0)?;
        let rows = self.collect(&waves, layout, None, 0)?;
        self.record(&waves);
        Ok(rows)
    }

    /// Runs the join of `build`, and leaves in `pipelines` what comes after it.
    fn join_in_parts(&mut self, pipelines: &mut [Pipeline], build: usize, later: &[usize], room: usize) -> Result<()> {
        let mut links = pipelines.iter_mut().filter_map(|pipeline| link_with(pipeline, build)).collect_vec();
        let mut heads = Vec::new();
        let mut segments = Vec::new();
        for link in &mut links {
            let head = (!reads_marks_of(link, build)).then(|| take_until(link, &[build]));
            let streamed = head.as_ref().and_then(|head| head.outputs.clone());
            segments.push(JoinSegment::new(take_until(link, later), streamed));
            heads.push(head);
        }
        let rows = self.build_rows(build)?;
        let description = &self.graph.builds[build];
        // Parts are not quite equal.
        let count = (table_bytes(description, &rows).div_ceil(room) * 5 / 4).min(MAX_PARTS);
        let parts = if description.merged {
            self.merged_parts(&rows, heads, &segments, count)?
        } else if description.keys.is_empty() || count <= 1 {
            let streamed = heads.iter().map(|head| head.as_ref().map(|head| self.rows_of(&[head])).transpose());
            vec![JoinPart { built: rows, streamed: streamed.try_collect()?, first_row: None }]
        } else {
            self.hashed_parts(build, heads, &mut segments, count)?
        };
        for part in parts {
            self.join_part(build, part, &mut segments, room)?;
        }
        self.builds.remove(&build);
        for (link, segment) in links.into_iter().zip(segments) {
            let joined = self.joined(segment)?;
            link.source = self.set_aside(joined);
        }
        Ok(())
    }

    fn hashed_parts(
        &mut self,
        build: usize,
        heads: Vec<Option<Pipeline>>,
        segments: &mut [JoinSegment],
        count: usize,
    ) -> Result<Vec<JoinPart>> {
        let description = &self.graph.builds[build];
        let mut reader =
            Pipeline::of_source(Source::Stage(description.stage), &self.graph.stages[description.stage].types);
        let keys = key_columns(&mut reader, &description.keys.iter().map(|(key, _)| key.clone()).collect_vec());
        let built = self.divided(&reader, &keys, count)?;
        let has_null_key = description.null_aware && has_nulls(&built, &keys)?;
        let mut parts = built.into_iter().map(JoinPart::of).collect_vec();
        for (head, segment) in heads.into_iter().zip(segments) {
            let Some(mut head) = head else {
                parts.iter_mut().for_each(|part| part.streamed.push(None));
                continue;
            };
            let probe = segment.probe_mut()?;
            // What a NULL means to `NOT IN` depends on the whole build side, so that is settled here.
            if std::mem::take(&mut probe.null_aware) {
                let passes = |key: &Expr| if has_null_key { Expr::boolean(false) } else { key.is_not_null() };
                head.steps.extend(probe.keys.iter().map(|key| Step::Filter(passes(key))));
            }
            let keys = key_columns(&mut head, &probe.keys);
            for (part, streamed) in parts.iter_mut().zip(self.divided(&head, &keys, count)?) {
                part.streamed.push(Some(streamed));
            }
        }
        Ok(parts)
    }

    fn divided(&mut self, pipeline: &Pipeline, keys: &[usize], count: usize) -> Result<Vec<StageRows>> {
        let (waves, layout) = self.waves(&[pipeline], &pipeline.output_types(), None, 0.0)?;
        let parts = self.partitioned(&waves, &layout.facts, keys, count)?;
        self.record(&waves);
        Ok(parts)
    }

    /// Both sides are in order, so each part is some consecutive rows of each, and the result stays in order.
    fn merged_parts(
        &mut self,
        built: &PageSet,
        heads: Vec<Option<Pipeline>>,
        segments: &[JoinSegment],
        count: usize,
    ) -> Result<Vec<JoinPart>> {
        let is_streamed = heads.iter().map(Option::is_some).collect_vec();
        let Some((mut head, segment)) = heads.into_iter().zip(segments).find_map(|(head, it)| Some((head?, it))) else {
            return Err(Error::internal("A sort-merge join has no probe"));
        };
        let run = key_columns(&mut head, &segment.probe()?.keys);
        let merged = self.rows_of(&[&head])?;
        let mut parts = Vec::new();
        for slice in slices(&merged, &run, built.rows(), count)? {
            let streamed = merged.slice(slice.streamed)?;
            parts.push(JoinPart {
                first_row: Some(slice.built.start),
                built: built.slice(slice.built)?,
                streamed: is_streamed.iter().map(|is_streamed| is_streamed.then(|| streamed.clone())).collect(),
            });
        }
        Ok(parts)
    }
}

fn has_nulls(parts: &[StageRows], columns: &[usize]) -> Result<bool> {
    let may_have = |part: &&StageRows| columns.iter().any(|column| part.facts[*column].nullable);
    for page in parts.iter().filter(may_have).flat_map(|part| &part.pages) {
        let batch = page.read()?;
        if columns.iter().any(|column| batch.columns[*column].has_nulls()) {
            return Ok(true);
        }
    }
    Ok(false)
}
