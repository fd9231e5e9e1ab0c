//! Compiles a pipeline to native code with Cranelift.
//!
//! A program becomes one function, `fn(slots, rows, end) -> status`, that loops over some rows of a chunk. Whatever
//! changes between runs (addresses, bounds, parameters) is in the slots. Whatever is not worth emitting inline, and
//! every error, is a call to the expression's Rust kernel, so the two back ends cannot disagree on a rare case.
#![allow(unsafe_code)]

mod abi;
mod calls;
mod emit;
mod groups;
mod jit;
mod output;
mod runner;
mod stores;
mod trampoline;
mod workspace;

pub use jit::{Code, Failure, Options, compile};
