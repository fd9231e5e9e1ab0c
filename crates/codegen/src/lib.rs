//! Compiles a pipeline to native code with Cranelift.
