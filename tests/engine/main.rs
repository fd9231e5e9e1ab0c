//! Tests that need the whole engine. They are one program, so that the engine is linked once.

mod execution;
mod files;
mod functions;
mod library;
mod rules;
mod snapshots;
mod sql;
mod support;
