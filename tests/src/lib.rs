//! Tests that need the whole engine.
