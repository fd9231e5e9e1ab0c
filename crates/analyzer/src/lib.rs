//! Catalyst's analyzer: syntax to a resolved, checked plan.
