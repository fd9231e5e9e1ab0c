//! Which expressions generated code can evaluate.

use firesteel_plan::Expr;

/// Compile time grows faster than the code does, so past these an expression is quicker to interpret.
const MAX_NODES: usize = 2000;
const MAX_DEPTH: usize = 1000;

/// Whether an operator that evaluates `expr` can be part of a compiled stage.
pub fn is_compilable(expr: &Expr) -> bool {
    expr.size() <= MAX_NODES && expr.depth() <= MAX_DEPTH
}
