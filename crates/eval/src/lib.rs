//! What expressions mean, a batch at a time.
