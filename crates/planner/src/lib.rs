//! Physical operators, strategies and preparations.
//!
//! [`plan`] chooses an operator for each logical one, [`prepare`] makes the result ready to run, and [`adapt`]
//! revises it while it runs.
#![forbid(unsafe_code)]

mod adaptive;
mod compilable;
mod cost;
mod distribution;
mod equivalence;
mod operator;
pub mod preparations;
mod print;
mod spark_plan;
mod strategies;
mod verify;

pub use adaptive::adapt;
pub use compilable::{MAX_CODE_WEIGHT, code_weight};
pub use operator::*;
pub use preparations::{PREPARATIONS, prepare};
pub use spark_plan::SparkPlan;
pub use strategies::plan;
