//! A fold that fails stays unfolded, since no row may ever reach it.

use firesteel_plan::*;
use firesteel_types::Result;

pub const CONSTANT_FOLDING: Rule<Plan> =
    Rule::bottom_up("ConstantFolding", Patterns::FOLDABLE, fold_all).summary("Computes constant expressions once.");

fn fold_all(plan: &Plan, _: &RuleContext) -> Result<Option<Plan>> {
    plan.map_expressions(&mut |expr| expr.transform_down(Patterns::FOLDABLE, &mut |node| Ok(fold(node))))
}

fn fold(expr: &Expr) -> Option<Expr> {
    if !expr.is_foldable() {
        return None;
    }
    Some(Expr::literal(firesteel_eval::fold(expr).ok()?, expr.data_type().clone()))
}
