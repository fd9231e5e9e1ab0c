//! Spark SQL, compiled: Catalyst's pipeline and whole-stage native code over Arrow.
