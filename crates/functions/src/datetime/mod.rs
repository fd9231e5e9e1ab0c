//! Dates, times and timestamps.

mod arithmetic;
mod fields;
