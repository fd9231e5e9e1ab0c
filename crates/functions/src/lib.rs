//! Spark's built-in functions.
