//! Hands the last stage's rows to the caller as they are made. Only the caller's thread ever waits for the reader.

use firesteel_pipeline::Target;
use firesteel_runtime::{Batch, Flow};
use firesteel_types::Result;

use super::decoded;
use crate::Deliver;
use crate::execution::Execution;
use crate::task::Task;

/// A morsel whose rows may multiply by more than this is too large to hold.
const MAX_FAN_OUT: usize = 16;

impl Execution<'_> {
    pub fn stream(&mut self, deliver: Deliver) -> Result<()> {
        let root = self.graph.root;
        self.measured(root, |this| {
            this.with_tasks(root, |this, tasks, layout| {
                let mut rows = 0;
                let mut pass = |batch: Batch| {
                    rows += batch.rows;
                    deliver(decoded(&batch, &layout.facts))
                };
                for task in tasks {
                    if this.stream_task(task, &mut pass)? == Flow::Stop {
                        break;
                    }
                }
                Ok((rows, ()))
            })
        })
    }

    fn stream_task(&self, task: &Task, deliver: Deliver) -> Result<Flow> {
        let workers = task.workers(&self.workers);
        if workers.threads() == 1 || task.morsels() == 1 || task.fan_out > MAX_FAN_OUT {
            let mut worker = task.worker();
            for morsel in 0..task.morsels() {
                if worker.morsel(morsel, &mut Target::Batches(deliver), task.morsels() == 1)? == Flow::Stop {
                    return Ok(Flow::Stop);
                }
            }
            return Ok(Flow::Continue);
        }
        for first in (0..task.morsels()).step_by(workers.threads()) {
            let wave = workers.map(workers.threads().min(task.morsels() - first), |number| {
                let mut batches = Vec::new();
                let mut keep = |batch| {
                    batches.push(batch);
                    Ok(Flow::Continue)
                };
                task.worker().morsel(first + number, &mut Target::Batches(&mut keep), false)?;
                Ok(batches)
            })?;
            for batch in wave.into_iter().flatten() {
                if deliver(batch)? == Flow::Stop {
                    return Ok(Flow::Stop);
                }
            }
        }
        Ok(Flow::Continue)
    }
}
