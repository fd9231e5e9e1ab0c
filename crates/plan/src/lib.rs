//! Catalyst's trees: expressions, logical plans and the rule executor.
