//! Who does a query's work.
//!
//! The thread that posts a job always works on it too, and waits only for those that have joined in. So a query needs
//! nothing of the pool to finish: it may run beside a long one, inside a udf, or where no thread can be started.

mod in_order;
mod pool;
mod team;
#[cfg(test)]
mod tests;
mod workers;

pub use team::Team;
pub use workers::{PARALLEL_ROWS, Queue, Workers, guarded};
