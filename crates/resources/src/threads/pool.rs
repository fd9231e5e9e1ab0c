//! The process's spare threads, which take places in posted jobs.
//!
//! A job lives on the stack of the thread that posted it. Places that nobody took are withdrawn when that thread has
//! done the work itself, which a queue of spawned tasks would not allow.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use super::Team;

/// A thread looks for work this long before it sleeps. Waking takes about as long, and a query's jobs come in quick
/// succession.
const SPIN: Duration = Duration::from_micros(200);

/// A pause leaves the core to its other hardware thread, and a yield leaves it to a thread that has work.
const PAUSES_PER_YIELD: usize = 500;

/// What a job's owner does while its guests finish.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Waiting {
    /// They will not be long, and no more may come.
    Idly,
    /// It takes places in its team's jobs.
    Helpfully,
}

/// What a guest does.
type Work<'a> = &'a (dyn Fn(&Job) + Sync);

pub(super) struct Job<'a> {
    work: Work<'a>,
    team: Arc<Team>,
    /// Where it has been posted.
    pool: OnceLock<&'static Pool>,
}

struct Posting {
    job: &'static Job<'static>,
    places: usize,
    guests: usize,
}

#[derive(Default)]
struct Board {
    /// The oldest first.
    postings: Vec<Posting>,
    threads: usize,
}

struct Pool {
    process: u32,
    /// The pool of a forked child, which has none of these threads and may find this lock held.
    successor: OnceLock<Box<Pool>>,
    board: Mutex<Board>,
    /// The pool's own threads wait for a place.
    place_opened: Condvar,
    /// Owners wait for their guests, or for a place.
    changed: Condvar,
    /// Counts the changes of the board, for threads that spin without the lock.
    version: AtomicUsize,
    postings: AtomicUsize,
}

/// Keeps a job's owner from leaving, even by a panic, while the job is posted.
struct Withdrawal<'j, 'a>(&'j Job<'a>, Waiting);

impl Job<'_> {
    /// Calls `own`, and returns once it and every guest that has been invited to `work` have.
    pub fn run<R>(team: Arc<Team>, waiting: Waiting, work: Work, own: impl FnOnce(&Job) -> R) -> R {
        let job = Job { work, team, pool: OnceLock::new() };
        let _withdrawal = Withdrawal(&job, waiting);
        own(&job)
    }

    /// Lets so many more threads call the work.
    pub fn invite(&self, places: usize) {
        let pool = *self.pool.get_or_init(Pool::of_this_process);
        let mut board = pool.lock();
        match board.position(self) {
            Some(position) => board.postings[position].places += places,
            None => {
                // SAFETY: a job exists only within `Job::run`, whose `Withdrawal` removes the posting, after its last
                // guest has left, before the job or anything that it borrows goes away.
                let job = unsafe { std::mem::transmute::<&Job<'_>, &'static Job<'static>>(self) };
                board.postings.push(Posting { job, places, guests: 0 });
                pool.postings.store(board.postings.len(), Relaxed);
            }
        }
        while board.threads < self.team.max_helpers {
            let builder = std::thread::Builder::new().name(format!("firesteel-{}", board.threads));
            if builder.spawn(|| pool.serve()).is_err() {
                break;
            }
            board.threads += 1;
        }
        pool.version.fetch_add(1, Relaxed);
        drop(board);
        if places == 1 {
            pool.place_opened.notify_one()
        } else {
            pool.place_opened.notify_all()
        }
        pool.changed.notify_all();
    }

    /// Whether another query waits for a thread, and would still have no more than this one after taking one of its.
    pub fn has_more_than_its_share(&self) -> bool {
        let Some(pool) = self.pool.get().filter(|pool| pool.postings.load(Relaxed) > 1) else { return false };
        let own = self.team.helpers.load(Relaxed);
        pool.lock().postings.iter().any(|it| it.is_open_to_the_pool() && it.job.team.helpers.load(Relaxed) + 1 < own)
    }
}

impl Drop for Withdrawal<'_, '_> {
    fn drop(&mut self) {
        let Self(job, waiting) = *self;
        let Some(pool) = job.pool.get() else { return };
        let mut board = pool.lock();
        while let Some(position) = board.position(job) {
            if board.postings[position].guests == 0 {
                board.postings.remove(position);
                pool.postings.store(board.postings.len(), Relaxed);
                return;
            }
            if waiting == Waiting::Idly {
                board.postings[position].places = 0;
            }
            let is_teams = |posting: &Posting| posting.places > 0 && Arc::ptr_eq(&posting.job.team, &job.team);
            board = match board.postings.iter().position(is_teams).filter(|_| waiting == Waiting::Helpfully) {
                Some(open) => pool.visit(board, open),
                None => {
                    job.team.note_idle();
                    let board = pool.wait(board, &pool.changed);
                    job.team.note_busy();
                    board
                }
            };
        }
    }
}

impl Posting {
    fn is_open_to_the_pool(&self) -> bool {
        self.places > 0 && self.job.team.has_room()
    }
}

impl Board {
    fn position(&self, job: &Job) -> Option<usize> {
        self.postings.iter().position(|posting| std::ptr::addr_eq(posting.job, job))
    }

    /// The oldest open job of the team that has the fewest helpers.
    fn neediest(&self) -> Option<usize> {
        let open = self.postings.iter().enumerate().filter(|(_, posting)| posting.is_open_to_the_pool());
        open.min_by_key(|(_, posting)| posting.job.team.helpers.load(Relaxed)).map(|(position, _)| position)
    }
}

impl Pool {
    fn new() -> Self {
        Self {
            process: std::process::id(),
            successor: OnceLock::new(),
            board: Mutex::default(),
            place_opened: Condvar::new(),
            changed: Condvar::new(),
            version: AtomicUsize::new(0),
            postings: AtomicUsize::new(0),
        }
    }

    fn of_this_process() -> &'static Self {
        static FIRST: OnceLock<Pool> = OnceLock::new();
        let mut pool = FIRST.get_or_init(Self::new);
        while pool.successor.get().is_some() || pool.process != std::process::id() {
            pool = pool.successor.get_or_init(|| Box::new(Self::new()));
        }
        pool
    }

    fn lock(&self) -> MutexGuard<'_, Board> {
        self.board.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The life of one of the pool's threads.
    fn serve(&self) {
        let mut board = self.lock();
        loop {
            let Some(position) = board.neediest() else {
                board = self.wait(board, &self.place_opened);
                continue;
            };
            let team = board.postings[position].job.team.clone();
            team.helpers.fetch_add(1, Relaxed);
            team.note_busy();
            board = self.visit(board, position);
            team.note_idle();
            team.helpers.fetch_sub(1, Relaxed);
        }
    }

    /// Takes a place in a posted job, and works without the lock.
    fn visit<'p>(&'p self, mut board: MutexGuard<'p, Board>, position: usize) -> MutexGuard<'p, Board> {
        let posting = &mut board.postings[position];
        posting.places -= 1;
        posting.guests += 1;
        let job = posting.job;
        drop(board);
        // Work reports its own failures, so only a panic could come of this.
        drop(job.team.working(|| {
            (job.work)(job);
            Ok(())
        }));
        let mut board = self.lock();
        if let Some(position) = board.position(job) {
            board.postings[position].guests -= 1;
        }
        self.version.fetch_add(1, Relaxed);
        self.changed.notify_all();
        board
    }

    /// Returns, with the lock held again, when the board may have changed.
    fn wait<'p>(&'p self, board: MutexGuard<'p, Board>, signal: &Condvar) -> MutexGuard<'p, Board> {
        let seen = self.version.load(Relaxed);
        drop(board);
        let start = Instant::now();
        while self.version.load(Relaxed) == seen && start.elapsed() < SPIN {
            (0..PAUSES_PER_YIELD)
                .take_while(|_| self.version.load(Relaxed) == seen)
                .for_each(|_| std::hint::spin_loop());
            if self.version.load(Relaxed) != seen {
                break;
            }
            std::thread::yield_now();
        }
        let board = self.lock();
        if self.version.load(Relaxed) != seen {
            return board;
        }
        signal.wait(board).unwrap_or_else(PoisonError::into_inner)
    }
}
