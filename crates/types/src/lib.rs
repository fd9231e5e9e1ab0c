//! Spark's types, values, error conditions and settings.
