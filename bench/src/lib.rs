//! Benchmarks of the compiled back end against the interpreter.
