//! Threads, cancellation and the memory budget: what a query shares with the others in its process.
#![allow(unsafe_code)]

mod budget;
pub mod draws;
pub mod interrupt;
mod threads;

pub use budget::{MemoryBudget, OUT_OF_MEMORY, Reservation};
pub use threads::{PARALLEL_ROWS, Queue, Team, Workers, guarded};
