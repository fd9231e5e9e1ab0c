//! Hands the last stage's rows to the caller as they are made. Only the caller's thread ever waits for the reader.

use firesteel_pipeline::Target;
use firesteel_runtime::interrupt::check_buffer;
use firesteel_runtime::{Batch, Flow, OUT_OF_MEMORY};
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
                    this.run.interrupt.check()?;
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
        let (workers, mut next) = (task.workers(&self.workers), 0);
        while workers.threads() > 1 && task.morsels() > 1 && task.fan_out <= MAX_FAN_OUT && next < task.morsels() {
            let morsels = workers.threads().min(task.morsels() - next);
            let wave = match workers.map(morsels, |number| whole_morsel(task, next + number)) {
                // Rows too wide to hold by the morsel are handed on by the chunk.
                Err(error) if error.condition() == OUT_OF_MEMORY => break,
                wave => wave?,
            };
            for batch in wave.into_iter().flatten() {
                if deliver(batch)? == Flow::Stop {
                    return Ok(Flow::Stop);
                }
            }
            next += morsels;
        }
        let mut worker = task.worker();
        for morsel in next..task.morsels() {
            if worker.morsel(morsel, &mut Target::Batches(deliver), task.morsels() == 1)? == Flow::Stop {
                return Ok(Flow::Stop);
            }
        }
        Ok(Flow::Continue)
    }
}

fn whole_morsel(task: &Task, morsel: usize) -> Result<Vec<Batch>> {
    let (mut batches, mut bytes) = (Vec::new(), 0);
    let mut keep = |batch: Batch| {
        bytes += batch.memory();
        batches.push(batch);
        check_buffer(bytes).map(|()| Flow::Continue)
    };
    task.worker().morsel(morsel, &mut Target::Batches(&mut keep), false)?;
    Ok(batches)
}
