//! Runs a pipeline a batch at a time.
