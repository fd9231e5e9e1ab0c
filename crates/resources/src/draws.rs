//! Numbers the random draws of a morsel, so that what is drawn depends on the row and not on the thread.

use std::cell::RefCell;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, RandomState};

/// One draw of one call. No other draw of that call is the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Draw {
    pub morsel: u64,
    /// How many the call has made in the morsel before.
    pub number: u64,
}

struct Morsel {
    id: u64,
    /// The seed of each call that has drawn, and how often it has.
    counts: Vec<(u128, u64)>,
}

thread_local! {
    static CURRENT: RefCell<Option<Morsel>> = const { RefCell::new(None) };
}

/// Puts back the morsel that encloses one, even after a panic.
struct Enclosing(Option<Morsel>);

impl Drop for Enclosing {
    fn drop(&mut self) {
        CURRENT.set(self.0.take());
    }
}

/// A number that nobody can foresee, and that differs at every call.
pub fn fresh_seed() -> u128 {
    let half = || u128::from(RandomState::new().hash_one(std::process::id()));
    half() << 64 | half()
}

/// Runs `body` as the morsel that `place` names among those of its query.
pub fn in_morsel<R>(place: impl std::hash::Hash, body: impl FnOnce() -> R) -> R {
    let enclosing = Enclosing(CURRENT.take());
    let id = BuildHasherDefault::<DefaultHasher>::default().hash_one((enclosing.0.as_ref().map(|it| it.id), place));
    CURRENT.set(Some(Morsel { id, counts: Vec::new() }));
    body()
}

/// The next draw of the call that has `seed`. Outside any morsel, it is unlike every other.
pub fn next(seed: u128) -> Draw {
    CURRENT.with_borrow_mut(|current| {
        let Some(Morsel { id, counts }) = current else { return Draw { morsel: fresh_seed() as u64, number: 0 } };
        let position = counts.iter().position(|(other, _)| *other == seed).unwrap_or_else(|| {
            counts.push((seed, 0));
            counts.len() - 1
        });
        counts[position].1 += 1;
        Draw { morsel: *id, number: counts[position].1 - 1 }
    })
}
