//! Joins one part of a build side with the streamed rows that could match it.
//!
//! A part that is too large, as when one key has most of the rows or the join has no key, is taken in stretches. Each
//! stretch gives its pairs, and the rows that none has matched are carried along, to be settled at the end.

use firesteel_pipeline::{Pipeline, Probe, ProbeMode, Step};
use firesteel_plan::{ArithmeticOp, Comparison, Expr};
use firesteel_types::{Error, Result};

use super::PlainPages;
use super::join::table_bytes;
use crate::build::BuildInput;
use crate::page_set::{PageSet, PageWriter, StageRows};
use crate::stage_run::StageRun;

/// Each stretch reads all of its part's streamed rows, so past this many the query is better refused.
const MAX_STRETCHES: usize = 256;

pub(super) struct JoinPart {
    pub built: StageRows,
    /// For each segment that begins with a probe.
    pub streamed: Vec<Option<StageRows>>,
    /// Where `built` begins among the rows that a merge numbered.
    pub first_row: Option<usize>,
}

impl JoinPart {
    pub fn of(built: StageRows) -> Self {
        Self { built, streamed: Vec::new(), first_row: None }
    }
}

/// A pipeline that runs for each part. It begins with the probe, or reads the part's marks.
pub(super) struct JoinSegment {
    pipeline: Pipeline,
    /// The registers of the streamed columns, if it probes.
    streamed: Option<Vec<Expr>>,
    results: Vec<StageRows>,
}

fn first_probe(pipeline: &mut Pipeline) -> Result<&mut Probe> {
    if let Some(Step::Probe(probe)) = pipeline.steps.first_mut() { Ok(probe) } else { Err(no_probe()) }
}

fn no_probe() -> Error {
    Error::internal("A spilled join's pipeline does not begin with its probe")
}

impl JoinSegment {
    pub fn new(pipeline: Pipeline, streamed: Option<Vec<Expr>>) -> Self {
        Self { pipeline, streamed, results: Vec::new() }
    }

    pub fn probe(&self) -> Result<&Probe> {
        if let Some(Step::Probe(probe)) = self.pipeline.steps.first() { Ok(probe) } else { Err(no_probe()) }
    }

    pub fn probe_mut(&mut self) -> Result<&mut Probe> {
        first_probe(&mut self.pipeline)
    }

    fn mode(&self) -> Option<ProbeMode> {
        self.streamed.as_ref().and(self.probe().ok()).map(|probe| probe.mode)
    }

    /// It gives only what comes of the rows that have a match.
    fn of_matched(&self) -> Result<Pipeline> {
        let mut pipeline = self.pipeline.clone();
        let probe = first_probe(&mut pipeline)?;
        match probe.mode {
            ProbeMode::Outer => probe.mode = ProbeMode::Inner,
            ProbeMode::Exists(register) => {
                probe.mode = ProbeMode::Semi;
                pipeline.steps.insert(1, Step::Compute(register, Expr::boolean(true)));
            }
            _ => {}
        }
        Ok(pipeline)
    }

    /// It gives the streamed rows that have no match.
    fn of_unmatched(&self) -> Result<Pipeline> {
        let mut pipeline = self.pipeline.clone();
        pipeline.cut(1, pipeline.source.clone());
        pipeline.outputs.clone_from(&self.streamed);
        let probe = first_probe(&mut pipeline)?;
        probe.mode = ProbeMode::Anti;
        probe.mark = false;
        Ok(pipeline)
    }
}

impl StageRun<'_> {
    pub(super) fn join_part(
        &mut self,
        build: usize,
        part: JoinPart,
        segments: &mut [JoinSegment],
        room: usize,
    ) -> Result<()> {
        let stretches = table_bytes(&self.graph.builds[build], &part.built).div_ceil(room).min(MAX_STRETCHES);
        // A second match in another stretch would go unnoticed.
        if stretches > 1 && segments.iter().all(|segment| segment.mode() != Some(ProbeMode::Single)) {
            return self.join_in_stretches(build, &part, segments, stretches);
        }
        self.load_part(build, part.built);
        for (segment, streamed) in segments.iter_mut().zip(part.streamed) {
            segment.results.push(self.run_segment(segment.pipeline.clone(), streamed, part.first_row)?);
        }
        Ok(())
    }

    fn join_in_stretches(
        &mut self,
        build: usize,
        part: &JoinPart,
        segments: &mut [JoinSegment],
        count: usize,
    ) -> Result<()> {
        let mut unmatched = part.streamed.clone();
        let rows = part.built.rows();
        let length = rows.div_ceil(count);
        for start in (0..rows).step_by(length) {
            self.load_part(build, part.built.slice(start..rows.min(start + length))?);
            let first_row = part.first_row.map(|first| first + start);
            for ((segment, all), unmatched) in segments.iter_mut().zip(&part.streamed).zip(&mut unmatched) {
                let Some(mode) = segment.mode() else {
                    segment.results.push(self.run_segment(segment.pipeline.clone(), None, None)?);
                    continue;
                };
                if mode != ProbeMode::Anti {
                    let gives_pairs = matches!(mode, ProbeMode::Inner | ProbeMode::Outer);
                    let streamed = if gives_pairs { all.clone() } else { unmatched.clone() };
                    segment.results.push(self.run_segment(segment.of_matched()?, streamed, first_row)?);
                }
                if mode != ProbeMode::Inner {
                    *unmatched = Some(self.run_segment(segment.of_unmatched()?, unmatched.take(), first_row)?);
                }
            }
        }
        self.load_part(build, part.built.slice(0..0)?);
        for (segment, unmatched) in segments.iter_mut().zip(unmatched) {
            if matches!(segment.mode(), Some(ProbeMode::Outer | ProbeMode::Anti | ProbeMode::Exists(_))) {
                segment.results.push(self.run_segment(segment.pipeline.clone(), unmatched, None)?);
            }
        }
        Ok(())
    }

    fn load_part(&mut self, build: usize, rows: StageRows) {
        self.builds.insert(build, BuildInput::new(rows.transient()));
        self.metrics.add("join passes", 1);
    }

    fn run_segment(
        &mut self,
        mut pipeline: Pipeline,
        streamed: Option<StageRows>,
        first_row: Option<usize>,
    ) -> Result<StageRows> {
        if let Some(streamed) = streamed {
            pipeline.source = self.set_aside(streamed);
            if let Some(first) = first_row.map(|first| Expr::long(first as i64)) {
                for bound in &mut first_probe(&mut pipeline)?.keys {
                    let within = bound.arithmetic(ArithmeticOp::Subtract, &first, self.conf);
                    *bound = bound.compare(Comparison::Less, &first).choose(&Expr::long(0), &within);
                }
            }
        }
        self.rows_of(&[&pipeline])
    }

    /// All that a segment gave. Parts are specialized apart, so their rows may have to be given one form.
    pub(super) fn joined(&self, segment: JoinSegment) -> Result<StageRows> {
        if let Some(rows) = PageSet::concat(&segment.results) {
            return Ok(rows);
        }
        let mut parts = PlainPages::new(&segment.pipeline.output_types(), PageWriter::new(&self.budget));
        segment.results.into_iter().try_for_each(|rows| parts.add_all(&rows))?;
        Ok(parts.finish())
    }
}
