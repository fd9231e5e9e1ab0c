//! Physical operators, strategies and preparations.
#![forbid(unsafe_code)]

mod operator;
mod spark_plan;

pub use operator::*;
pub use spark_plan::SparkPlan;
