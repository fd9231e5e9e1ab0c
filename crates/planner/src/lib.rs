//! Physical operators, strategies and preparations.
#![forbid(unsafe_code)]

mod compilable;
mod operator;
mod spark_plan;

pub use compilable::is_compilable;
pub use operator::*;
pub use spark_plan::SparkPlan;
