//! Runs a pipeline a batch at a time: the reference for compiled code, and the quicker way through a small input.
#![forbid(unsafe_code)]

mod frame;
mod generate;
mod prepare;
mod probe;
mod run;

pub use prepare::Interpreter;
