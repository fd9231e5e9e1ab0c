//! Tests that need the whole engine. They are one program, so that the engine is linked once.

mod snapshots;
mod sql;
mod support;
