//! Adds an optimizer rule that removes a multiplication by one.

use firesteel::catalyst::{Arithmetic, ArithmeticOp, Expr, ExprKind, Patterns, Plan, Rule, RuleContext};
use firesteel::{ExplainMode, Result, Session, Value};

fn without_factor(expr: &Expr) -> Option<Expr> {
    let (ExprKind::Arithmetic(Arithmetic { op: ArithmeticOp::Multiply, .. }), [value, factor]) = expr.parts() else {
        return None;
    };
    (factor.as_literal() == Some(&Value::Int(1)) && value.data_type() == expr.data_type()).then(|| value.clone())
}

/// A rule answers `None` when it has changed nothing.
fn remove_times_one(plan: &Plan, _: &RuleContext) -> Result<Option<Plan>> {
    plan.transform_all_expressions(Patterns::ARITHMETIC, &mut |expr| Ok(without_factor(expr)))
}

fn main() -> Result<()> {
    let session = Session::new();
    session.inject_optimizer_rule(Rule::whole("RemoveTimesOne", Patterns::ARITHMETIC, remove_times_one))?;
    let frame = session.sql("SELECT id * (3 - 2) AS same FROM range(3)")?;
    println!("{}", frame.explain(ExplainMode::Extended)?);
    frame.show()
}
