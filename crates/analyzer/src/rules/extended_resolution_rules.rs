//! The slot for resolution rules from outside.

use firesteel_plan::{Patterns, Plan, TreeNode};
use firesteel_types::Result;

use super::AnalyzerRule;
use crate::scope::Scope;

pub const EXTENDED_RESOLUTION_RULES: AnalyzerRule =
    AnalyzerRule::whole("ExtendedResolutionRules", Patterns::ALL, apply)
        .summary("Runs the resolution rules that a session was extended with.")
        .required();

fn apply(plan: &Plan, scope: &Scope) -> Result<Option<Plan>> {
    let context = scope.as_ref();
    for rule in &scope.analyzer.extended_rules {
        if let Some(new) = context.tracker.track(rule.name, plan, || rule.apply(plan, context))? {
            // The rule may have put new, unresolved operators beneath the node.
            let below =
                new.map_children(&mut |child| (!child.is_resolved()).then(|| scope.resolve(child)).transpose())?;
            return Ok(Some(below.unwrap_or(new)));
        }
    }
    Ok(None)
}
