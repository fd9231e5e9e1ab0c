//! Catalyst's optimizer: rewrite rules, decorrelation, statistics and join order.
