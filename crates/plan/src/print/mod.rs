//! Trees as text, in the format of Spark's `EXPLAIN`.

mod expr;
mod literal;
mod plan;
mod tree;
mod window;

pub use plan::list;
pub use tree::{Line, print_tree};
