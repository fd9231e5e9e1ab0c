//! The parts into which each kind of join divides its build side.

use firesteel_pipeline::{Probe, Sink, StageId, Step};
use firesteel_plan::{ArithmeticOp, Expr, or};
use firesteel_runtime::{Batch, Pages, Vector};
use firesteel_types::Result;
use itertools::Itertools;

use super::merge_join::{Slice, slices};
use crate::build::{Built, evaluate};
use crate::execution::Execution;
use crate::held::{Held, Rows};

/// A build side that is taken in parts.
pub(super) struct Divided {
    pub build: usize,
    pub rows: Rows,
    division: Division,
}

enum Division {
    /// By the hash of the keys, into so many parts.
    Hashed(usize),
    /// Into so many equal stretches, each of which meets every streamed row.
    Even(usize),
    /// Along with the `streamed` rows, which the merge `stage` gave.
    Merged { stage: StageId, streamed: Rows, slices: Vec<Slice> },
}

impl Divided {
    pub fn parts(&self) -> usize {
        match &self.division {
            Division::Hashed(parts) | Division::Even(parts) => *parts,
            Division::Merged { slices, .. } => slices.len(),
        }
    }

    pub fn merge_stage(&self) -> Option<StageId> {
        if let Division::Merged { stage, .. } = self.division { Some(stage) } else { None }
    }
}

impl Execution<'_> {
    pub(super) fn divide(&mut self, build: usize, parts: usize) -> Result<Divided> {
        let rows = self.build_rows(build)?;
        let merges = |sink: &Sink| matches!(sink, Sink::Merge { build: merged, .. } if *merged == build);
        let division = match self.graph.stages.iter().position(|stage| merges(&stage.sink)) {
            Some(stage) => {
                let streamed = self.stage(stage)?;
                Division::Merged { stage, slices: slices(&streamed, rows.rows(), parts)?, streamed }
            }
            None if self.graph.builds[build].keys.is_empty() => Division::Even(parts),
            None => Division::Hashed(parts),
        };
        Ok(Divided { build, rows, division })
    }

    /// Puts one part in the place of the whole.
    pub(super) fn load_part(&mut self, divided: &Divided, part: usize) -> Result<()> {
        let rows = &divided.rows;
        let batches = match &divided.division {
            Division::Hashed(parts) => self.hashed_part(divided, *parts, part)?,
            Division::Even(parts) => {
                let start = |part| rows.rows() * part / parts;
                rows.slice(start(part)..start(part + 1))?.in_memory(&self.budget)?.batches
            }
            Division::Merged { stage, streamed, slices } => {
                self.pinned.insert(*stage, streamed.slice(slices[part].streamed.clone())?);
                rows.slice(slices[part].built.clone())?.in_memory(&self.budget)?.batches
            }
        };
        // So that the bytes of the strings are charged.
        let facts = rows.facts.iter().map(|facts| facts.with_lasting(false)).collect();
        self.builds.insert(divided.build, Built::new(Held::reserved(Pages { facts, batches }, &self.budget)?));
        Ok(())
    }

    /// The steps that stand for `probe` while one part is loaded.
    pub(super) fn probe_of_part(&self, probe: &Probe, divided: &Divided, part: usize) -> Result<Vec<Step>> {
        let (mut steps, mut probe) = (Vec::new(), probe.clone());
        match &divided.division {
            Division::Hashed(parts) => {
                steps.push(Step::Filter(self.is_in_part(&probe.keys, *parts, part)?));
                // A part may be empty, but the whole is not.
                steps.extend(probe.keys.iter().filter(|_| probe.null_aware).map(|key| Step::Filter(key.is_not_null())));
            }
            Division::Even(_) => {}
            Division::Merged { slices, .. } => {
                let first = Expr::long(slices[part].built.start as i64);
                probe.keys.iter_mut().for_each(|key| *key = key.arithmetic(ArithmeticOp::Subtract, &first, self.conf));
            }
        }
        steps.push(Step::Probe(probe));
        Ok(steps)
    }

    fn is_in_part(&self, keys: &[Expr], parts: usize, part: usize) -> Result<Expr> {
        let context = self.context();
        Ok(context
            .call("pmod", &[context.call("hash", keys)?, Expr::int(parts as i32)])?
            .equal(&Expr::int(part as i32)))
    }

    fn hashed_part(&self, divided: &Divided, parts: usize, part: usize) -> Result<Vec<Batch>> {
        let (build, rows, parameters) = (&self.graph.builds[divided.build], &divided.rows, &self.parameters);
        let keys = build.keys.iter().map(|(key, _)| key.clone()).collect_vec();
        // A NULL decides `NOT IN` for every row, so each part has those.
        let nulls = keys.iter().filter(|_| build.null_aware).map(Expr::is_null);
        let test = or(nulls.chain([self.is_in_part(&keys, parts, part)?]));
        self.workers.map(rows.pages.len(), |at| {
            let batch = rows.pages[at].read()?;
            let flags = evaluate(&test, &batch, &rows.facts, parameters)?;
            let kept = batch.take(&flags.i8s().iter().positions(|flag| *flag != 0).map(|row| row as u32).collect_vec());
            // Copied, so that the strings of the other parts are freed.
            Ok(Batch::new(kept.columns.iter().map(Vector::compact).collect(), kept.rows))
        })
    }
}
