//! An aggregate that is written out twice is computed once, as if it had been a CTE.

use std::collections::hash_map::Entry;

use firesteel_plan::{PlanKind as K, *};
use firesteel_types::Result;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::algebra::definitions::*;
use crate::algebra::fresh::fresh_copy;

/// Comparing larger plans at each of their aggregates would take quadratic time.
const MAX_OPERATORS: usize = 100;

pub const SHARE_REPEATED_AGGREGATES: Rule<Plan> = Rule::whole("ShareRepeatedAggregates", Patterns::AGGREGATE, share)
    .summary("Computes an aggregate that appears several times only once.");

/// What equal aggregates have in common and is quick to find: their width, and the tables that they read.
fn outline(plan: &Plan) -> Option<(usize, Vec<u64>)> {
    let shareable = matches!(plan.kind(), K::Aggregate { .. }) && plan.is_deterministic();
    if !shareable || plan.contains(Patterns::UNION_LOOP) || is_larger_than(plan, MAX_OPERATORS) {
        return None;
    }
    let tables = plan.walk(Patterns::RELATION).filter_map(|node| match node.kind() {
        K::Relation { table, .. } => Some(table.identity()),
        _ => None,
    });
    Some((plan.output().len(), tables.collect()))
}

fn share(root: &Plan, context: &RuleContext) -> Result<Option<Plan>> {
    let outlined = root.walk(Patterns::AGGREGATE).filter_map(|node| Some((outline(node)?, node))).into_group_map();
    let alike = outlined.into_values().filter(|nodes| nodes.len() > 1).flatten();
    let equal = alike.into_group_map_by(|node| node.canonical()).into_values().filter(|nodes| nodes.len() > 1);
    // Each repeated aggregate's address, and that of the first which is equal to it.
    let mut firsts = FxHashMap::default();
    equal.for_each(|nodes| firsts.extend(nodes.iter().map(|node| (node.address(), nodes[0].address()))));
    if firsts.is_empty() {
        return Ok(None);
    }
    let mut ids = FxHashMap::default();
    rewrite_defining(root, &mut |plan, definitions| {
        plan.transform_down(Patterns::AGGREGATE, &mut |node| {
            let Some(first) = firsts.get(&node.address()) else { return Ok(None) };
            let id = match ids.entry(*first) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(unknown) => {
                    let id = *unknown.insert(context.ids.next());
                    definitions.push((id, fresh_copy(node, context)?));
                    id
                }
            };
            Ok(Some(read_definition(id, "repeated", node.output().to_vec())))
        })
    })
}
