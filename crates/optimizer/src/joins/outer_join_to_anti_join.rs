//! After a left outer join, a right column that a match cannot leave NULL is NULL in just the unmatched rows.

use firesteel_plan::{PlanKind as K, *};
use firesteel_types::Result;

use crate::algebra::columns::{append, named_as};
use crate::algebra::predicates::{add_null_rejected, filtered};

pub const OUTER_JOIN_TO_ANTI_JOIN: Rule<Plan> = Rule::top_down("OuterJoinToAntiJoin", Patterns::OUTER_JOIN, convert)
    .summary("Turns a left outer join whose unmatched rows alone are kept into an anti join.");

fn convert(plan: &Plan, _: &RuleContext) -> Result<Option<Plan>> {
    let (K::Filter(tests), [join]) = plan.parts() else { return Ok(None) };
    let (K::Join { join_type: JoinType::LeftOuter, condition: Some(condition), hints }, [_, right]) = join.parts()
    else {
        return Ok(None);
    };
    let mut present: AttributeSet = right.output().iter().filter(|c| !c.nullable).map(|c| c.id).collect();
    add_null_rejected(condition, &mut present);
    let means_unmatched = |test: &Expr| match test.parts() {
        (ExprKind::IsNull, [value]) => {
            value.as_attribute().is_some_and(|c| present.contains(&c.id)) && right.provides(value)
        }
        _ => false,
    };
    if !tests.is_deterministic() || !tests.conjuncts().iter().any(means_unmatched) {
        return Ok(None);
    }
    let anti =
        join.with_kind(K::Join { join_type: JoinType::LeftAnti, condition: Some(condition.clone()), hints: *hints });
    let nulls = right.output().iter().map(|column| named_as(&Expr::null(column.data_type.clone()), column));
    let others = tests.conjuncts().iter().filter(|test| !means_unmatched(test)).cloned().collect();
    Ok(Some(filtered(&append(&anti, nulls.collect()), others)))
}
