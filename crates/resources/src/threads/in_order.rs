//! Hands the results of tasks to their caller in order, while other threads work a little ahead.
//!
//! A thread that is too far ahead leaves, and is invited again. So only the caller ever waits for a slow reader.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use firesteel_types::Result;

use super::pool::{Job, Waiting};
use super::{Workers, guarded};
use crate::interrupt::Interrupt;

struct Window<R> {
    /// The first task that nobody has begun.
    next: usize,
    /// No task from here on may begin yet.
    end: usize,
    finished: BTreeMap<usize, Result<R>>,
    /// Those who have been invited, and have not left.
    guests: usize,
}

impl<R> Window<R> {
    fn claim(&mut self) -> Option<usize> {
        let task = Some(self.next).filter(|task| *task < self.end)?;
        self.next += 1;
        Some(task)
    }
}

fn lock<R>(window: &Mutex<Window<R>>) -> MutexGuard<'_, Window<R>> {
    window.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Workers {
    /// Gives `take` the result of each of the tasks `0..tasks`, on this thread, until it breaks or something fails.
    /// No more results than threads are held or under way at once.
    pub fn in_order<R: Send, B>(
        &self,
        tasks: usize,
        task: impl Fn(usize) -> Result<R> + Sync,
        mut take: impl FnMut(R) -> Result<ControlFlow<B>>,
    ) -> Result<ControlFlow<B>> {
        let window = Mutex::new(Window { next: 0, end: 0, finished: BTreeMap::new(), guests: 0 });
        let has_finished = Condvar::new();
        let interrupt = Interrupt::watched();
        let perform = |number: usize| {
            let result = interrupt.watching(|| task(number));
            let mut window = lock(&window);
            window.finished.insert(number, result);
            has_finished.notify_one();
            window
        };
        let visit = |job: &Job| {
            let mut state = lock(&window);
            while let Some(number) = state.claim() {
                drop(state);
                drop(perform(number));
                let must_leave = job.has_more_than_its_share();
                state = lock(&window);
                if must_leave {
                    break;
                }
            }
            state.guests -= 1;
        };
        let result_of = |wanted: usize, job: &Job| {
            let mut state = lock(&window);
            state.end = tasks.min(wanted.saturating_add(self.threads()));
            let absent = self.threads() - 1 - state.guests;
            if absent > 0 && state.next < state.end {
                state.guests += absent;
                job.invite(absent);
            }
            loop {
                if let Some(result) = state.finished.remove(&wanted) {
                    return result;
                }
                state = match state.claim() {
                    Some(number) => {
                        drop(state);
                        perform(number)
                    }
                    None => has_finished.wait(state).unwrap_or_else(PoisonError::into_inner),
                };
            }
        };
        Job::run(self.team(), Waiting::Idly, &visit, |job| {
            let outcome = guarded(|| {
                for wanted in 0..tasks {
                    if let stop @ ControlFlow::Break(_) = take(result_of(wanted, job)?)? {
                        return Ok(stop);
                    }
                }
                Ok(ControlFlow::Continue(()))
            });
            lock(&window).end = 0;
            outcome
        })
    }
}
