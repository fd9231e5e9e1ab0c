//! Merges a projection into the projection or aggregate beneath it, unless a value would then be computed twice or a
//! random one drawn at another time.

use firesteel_plan::{PlanKind as K, *};
use firesteel_types::Result;

use crate::algebra::columns::{Substitution, is_trivial};

/// Merging stops at expressions this deep, so that a tall stack of projections takes linear time.
const MAX_MERGED_DEPTH: usize = 32;

pub const PROJECT_COLLAPSING: Rule<Plan> = Rule::bottom_up("ProjectCollapsing", Patterns::PROJECT, collapse)
    .summary("Merges a projection into the projection or aggregate beneath it.");

fn collapse(plan: &Plan, _: &RuleContext) -> Result<Option<Plan>> {
    let (K::Project(upper), [below]) = plan.parts() else { return Ok(None) };
    Ok(match below.parts() {
        (K::Project(lower), [input]) => merge(upper, lower).map(|list| input.project(list)),
        (K::Aggregate { keys, results }, [input]) if upper.iter().all(is_plain) => {
            merge(upper, results).map(|results| input.aggregate(keys.clone(), results))
        }
        _ => None,
    })
}

fn is_plain(item: &Expr) -> bool {
    item.is_deterministic() && !item.contains(Patterns::LAMBDA)
}

fn merge(upper: &[Expr], lower: &[Expr]) -> Option<Vec<Expr>> {
    let (aliases, mut used) = (Substitution::of_aliases(lower), AttributeSet::default());
    for item in upper {
        for column in item.attributes() {
            let Some(value) = aliases.get(column.id).filter(|value| !is_trivial(value)) else { continue };
            let passed_on = item.unaliased().as_attribute().is_some();
            let fits = is_plain(item) && value.is_deterministic() && value.depth() + item.depth() <= MAX_MERGED_DEPTH;
            if !used.insert(column.id) || !(passed_on || fits) {
                return None;
            }
        }
    }
    Some(upper.iter().map(|item| aliases.apply_to_item(item)).collect())
}
