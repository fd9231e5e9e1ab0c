//! Physical operators, strategies and preparations.
