//! Runs pipelines on threads, on either back end.
