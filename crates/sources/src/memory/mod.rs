//! Tables whose rows are in memory.

mod arrow;
mod cache;
mod distinct;
mod encode;
mod measured;
mod segments;
mod table;

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use firesteel_columns::CHUNK_ROWS;

pub use self::arrow::ArrowTable;
pub use cache::{CacheBuilder, CachedTable};
pub use table::MemoryTable;

/// An identity that no other table has. Those of file tables have their top bit set.
fn fresh_identity() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Relaxed)
}

/// Cuts parts of these `lengths` into morsels: which part, and which of its rows. A small table has small morsels,
/// so that every thread gets some.
fn morsels(lengths: impl Iterator<Item = (usize, usize)> + Clone) -> Vec<(usize, Range<usize>)> {
    let rows: usize = lengths.clone().map(|(_, rows)| rows).sum();
    let size = (rows / 32 / CHUNK_ROWS).clamp(4, 32) * CHUNK_ROWS;
    let cut = |(part, rows): (usize, usize)| (0..rows).step_by(size).map(move |at| (part, at..rows.min(at + size)));
    lengths.flat_map(cut).collect()
}
