//! Aggregate functions.

mod counting;
mod extremes;
mod positional;
mod sums;
mod variance;
