//! Pipelines of one stage that run at once, such as the branches of a union. Their morsels are numbered in sequence.

use firesteel_columns::Flow;
use firesteel_pipeline::Target;
use firesteel_resources::Workers;
use firesteel_types::Result;

use crate::task::{Task, Worker};

/// Numbers stay far from overflow, however long the ranges that are scanned.
const MAX_MORSELS: usize = u32::MAX as usize;

#[derive(Default)]
pub(crate) struct Wave<'a> {
    tasks: Vec<Task<'a>>,
    /// The number after each task's last morsel.
    ends: Vec<usize>,
}

/// Adds a task to the last of `waves`, or to a new one if it `waits` for the tasks before it.
pub(crate) fn add_task<'a>(waves: &mut Vec<Wave<'a>>, task: Task<'a>, waits: bool) {
    let can_join = |wave: &&mut Wave| {
        !waits && !wave.is_serial() && !task.is_serial() && wave.morsels().saturating_add(task.morsels()) < MAX_MORSELS
    };
    match waves.last_mut().filter(can_join) {
        Some(wave) => {
            wave.ends.push(wave.morsels() + task.morsels());
            wave.tasks.push(task);
        }
        None => waves.push(Wave { ends: vec![task.morsels()], tasks: vec![task] }),
    }
}

impl<'a> Wave<'a> {
    pub fn tasks(&self) -> &[Task<'a>] {
        &self.tasks
    }

    pub fn morsels(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    fn is_serial(&self) -> bool {
        self.tasks.first().is_some_and(Task::is_serial)
    }

    /// No fewer than the rows that its pipelines give.
    pub fn max_rows(&self) -> usize {
        self.tasks.iter().fold(0, |rows, task| rows.saturating_add(task.max_rows))
    }

    /// The most rows that one scanned row can become.
    pub fn fan_out(&self) -> usize {
        self.tasks.iter().map(|task| task.fan_out).max().unwrap_or(1)
    }

    /// Those of `workers` that are worth waking.
    pub fn workers(&self, workers: &Workers) -> Workers {
        let rows = self.tasks.iter().fold(0usize, |rows, task| rows.saturating_add(task.work_rows()));
        let workers = workers.for_rows(rows);
        if workers.threads() > 1 && self.is_serial() { Workers::new(1) } else { workers }
    }

    pub fn worker(&self) -> WaveWorker<'_, 'a> {
        WaveWorker { wave: self, current: None }
    }
}

/// One thread's part in a wave.
pub(crate) struct WaveWorker<'w, 'a> {
    wave: &'w Wave<'a>,
    /// The position of the task that it last worked on, and its part in that.
    current: Option<(usize, Worker<'w, 'a>)>,
}

impl WaveWorker<'_, '_> {
    /// As [`Worker::morsel`].
    pub fn morsel(&mut self, morsel: usize, target: &mut Target, eager: bool) -> Result<Flow> {
        let Wave { tasks, ends } = self.wave;
        let position = ends.partition_point(|end| *end <= morsel);
        let task = &tasks[position];
        self.current.take_if(|(current, _)| *current != position);
        let (_, worker) = self.current.get_or_insert_with(|| (position, task.worker()));
        worker.morsel(morsel - (ends[position] - task.morsels()), target, eager)
    }
}
