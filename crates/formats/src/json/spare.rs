//! Buffers that a thread keeps from one record to the next, so that a record allocates nothing.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::thread::LocalKey;

/// A larger buffer is freed, so that one huge record does not pin its memory for the life of a thread.
const MAX_KEPT_BYTES: usize = 1 << 20;

/// An empty vector, whose memory comes from `home` and goes back there.
pub(super) struct Spare<T: 'static> {
    items: Vec<T>,
    home: &'static LocalKey<Cell<Vec<T>>>,
}

impl<T> Spare<T> {
    #[inline]
    pub fn take(home: &'static LocalKey<Cell<Vec<T>>>) -> Self {
        Self { items: home.try_with(Cell::take).unwrap_or_default(), home }
    }
}

/// Room for a string that is not in the text as it stands.
#[inline]
pub(super) fn bytes() -> Spare<u8> {
    thread_local!(static BYTES: Cell<Vec<u8>> = const { Cell::new(Vec::new()) });
    Spare::take(&BYTES)
}

impl<T> Drop for Spare<T> {
    #[inline]
    fn drop(&mut self) {
        if self.items.capacity() * size_of::<T>() <= MAX_KEPT_BYTES {
            self.items.clear();
            // A thread that is ending keeps nothing.
            let _ = self.home.try_with(|home| home.set(std::mem::take(&mut self.items)));
        }
    }
}

impl<T> Deref for Spare<T> {
    type Target = Vec<T>;

    fn deref(&self) -> &Vec<T> {
        &self.items
    }
}

impl<T> DerefMut for Spare<T> {
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.items
    }
}
