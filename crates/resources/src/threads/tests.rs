use std::ops::ControlFlow;
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use firesteel_types::Error;

use super::*;

#[test]
fn results_come_in_order_from_jobs_within_jobs() {
    let workers = Workers::new(4);
    let sum_below = |n: usize| Ok(workers.map(n, Ok)?.into_iter().sum::<usize>());
    let expected: Vec<usize> = (0..200).map(|n| (0..n).sum()).collect();
    assert_eq!(workers.map(200, sum_below).unwrap(), expected);
}

#[test]
fn a_failure_or_a_panic_on_any_thread_is_the_jobs_error() {
    let failing = |n| if n == 700 { Err(Error::new("ASKED_FOR", "")) } else { Ok(n) };
    assert_eq!(Workers::new(3).map(1000, failing).unwrap_err().condition(), "ASKED_FOR");
    let panicking = |n: usize| Ok(1000 / (700 - n.min(700)));
    assert_eq!(Workers::new(3).map(1000, panicking).unwrap_err().condition(), "INTERNAL_ERROR");
}

#[test]
fn a_job_ends_while_another_has_every_thread() {
    let has_begun = AtomicBool::new(false);
    let may_end = AtomicBool::new(false);
    let endless = |queue: &Queue| {
        while queue.take().is_some() && !may_end.load(SeqCst) {
            has_begun.store(true, SeqCst);
            std::thread::yield_now();
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        scope.spawn(|| Workers::new(8).run(usize::MAX / 2, endless));
        while !has_begun.load(SeqCst) {
            std::thread::yield_now();
        }
        // Each of its two tasks waits for the other, so the long job must give up a thread.
        let both = Barrier::new(2);
        let met = Workers::new(2).map(2, |_| Ok(both.wait().is_leader()));
        may_end.store(true, SeqCst);
        assert_eq!(met.unwrap().iter().filter(|is_leader| **is_leader).count(), 1);
    });
}

#[test]
fn a_teams_jobs_share_its_threads() {
    let team = Team::new(3);
    let busy = AtomicUsize::new(0);
    let most = AtomicUsize::new(0);
    let innermost = |_| {
        most.fetch_max(busy.fetch_add(1, SeqCst) + 1, SeqCst);
        std::thread::sleep(Duration::from_micros(200));
        Ok(busy.fetch_sub(1, SeqCst))
    };
    let workers = Workers::new(8);
    workers.map(8, Ok).unwrap();
    team.working(|| workers.map(8, |_| workers.map(8, innermost))).unwrap();
    assert!(most.load(SeqCst) <= 3);
}

#[test]
fn cooperating_threads_call_one_another_in() {
    let team = Team::new(3);
    let calls = AtomicUsize::new(0);
    let all = Barrier::new(3);
    team.cooperate(|call_another| {
        if calls.fetch_add(1, SeqCst) < 2 {
            call_another();
        }
        all.wait();
    });
    assert_eq!(calls.load(SeqCst), 3);
    assert!(team.time_together() > Duration::ZERO);
}

#[test]
fn results_are_handed_on_in_order_and_work_stays_a_little_ahead() {
    let begun = AtomicUsize::new(0);
    let mut taken = 0;
    let task = |n| {
        begun.fetch_add(1, SeqCst);
        Ok(n)
    };
    let take = |n| {
        assert_eq!(n, taken);
        assert!(begun.load(SeqCst) <= taken + 4);
        taken += 1;
        Ok(if n == 900 { ControlFlow::Break(n) } else { ControlFlow::Continue(()) })
    };
    assert_eq!(Workers::new(4).in_order(1000, task, take).unwrap(), ControlFlow::Break(900));
}
