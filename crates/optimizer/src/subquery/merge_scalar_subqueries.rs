//! Scalar subqueries that aggregate the same rows are one aggregate, computed once, of which each reads a column.

use firesteel_plan::{PlanKind as K, *};
use firesteel_types::Result;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::algebra::columns::{Substitution, select};
use crate::algebra::definitions::*;

pub const MERGE_SCALAR_SUBQUERIES: Rule<Plan> = Rule::whole("MergeScalarSubqueries", Patterns::SUBQUERY_RESULT, merge)
    .summary("Computes the scalar subqueries that aggregate the same rows in one pass.");

/// The one result and the input of an aggregate without keys.
fn as_scalar_aggregate(definition: &Plan) -> Option<(&Expr, &Plan)> {
    let (K::Aggregate { keys, results }, [input]) = definition.parts() else { return None };
    let [result] = &results[..] else { return None };
    // The merged aggregate takes the place of the first, so it must need no definition that the first does not.
    let movable = definition.is_deterministic() && !result.contains(Patterns::SUBQUERY_RESULT);
    (keys.is_empty() && movable).then_some((result, input))
}

fn merge(plan: &Plan, context: &RuleContext) -> Result<Option<Plan>> {
    let (definitions, query) = split_definitions(plan);
    let candidates = definitions.iter().filter_map(|(id, definition)| Some((*id, as_scalar_aggregate(definition)?)));
    let candidates = candidates.collect_vec();
    if candidates.len() < 2 {
        return Ok(None);
    }
    let mut by_input = FxHashMap::<Plan, Vec<_>>::default();
    candidates
        .iter()
        .for_each(|candidate @ (_, (_, input))| by_input.entry(input.canonical()).or_default().push(candidate));
    let mut replacements = FxHashMap::<ExprId, Definitions>::default();
    for group in by_input.values().filter(|group| group.len() > 1).sorted_by_key(|group| group[0].0) {
        let (first, (_, shared)) = group[0];
        let results = group
            .iter()
            .map(|(_, (result, input))| Substitution::by_position(input.output(), shared.output()).apply(result));
        let (merged_id, merged) = (context.ids.next(), shared.aggregate(Vec::new(), results.collect()));
        replacements.insert(*first, vec![(merged_id, merged.clone())]);
        for (at, (id, _)) in group.iter().enumerate() {
            let reader = read_afresh(merged_id, "merged", &merged, context);
            replacements.entry(*id).or_default().push((*id, select(&reader, &reader.output()[at..=at])));
        }
    }
    if replacements.is_empty() {
        return Ok(None);
    }
    let replaced =
        |(id, definition): &(ExprId, Plan)| replacements.remove(id).unwrap_or(vec![(*id, definition.clone())]);
    Ok(Some(with_definitions(definitions.iter().flat_map(replaced).collect(), query)))
}
