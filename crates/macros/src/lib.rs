//! The attribute that registers a SQL function.
