//! A key that the others determine splits no group, so any row's value will do. Where several strings come from one
//! row of a table, they are not carried through the joins at all, but looked up afterwards by that row's number.

use firesteel_plan::{PlanKind as K, *};
use firesteel_types::{Class, Result};
use itertools::Itertools;

use super::MIN_ROWS_TO_RESTRUCTURE;
use crate::algebra::aggregation::{group_by, replace_keys, split_results};
use crate::algebra::columns::{Substitution, has_one_form, id_of};
use crate::algebra::fresh::fresh_copy;
use crate::algebra::states::any_value;
use crate::algebra::uniqueness::add_determined;
use crate::statistics::Estimator;

const MAX_KEYS: usize = 32;
/// Looking a row up again pays for this many strings.
const MIN_DEFERRED_STRINGS: usize = 3;

pub const REMOVE_DETERMINED_GROUPING_KEYS: Rule<Plan> =
    Rule::whole("RemoveDeterminedGroupingKeys", Patterns::AGGREGATE, remove_all)
        .summary("Drops grouping keys that a unique key determines, and fetches wide ones after the aggregate.");

fn remove_all(root: &Plan, context: &RuleContext) -> Result<Option<Plan>> {
    let estimator = Estimator::of(root);
    root.transform_down(Patterns::AGGREGATE, &mut |plan| {
        let (K::Aggregate { keys, results }, [input]) = plan.parts() else { return Ok(None) };
        if !(2..=MAX_KEYS).contains(&keys.len()) || !results.iter().all(Expr::is_deterministic) {
            return Ok(None);
        }
        let mut fixed: AttributeSet = keys.iter().filter_map(id_of).collect();
        add_determined(input, &mut fixed);
        let tables = identified_tables(input, &fixed);
        if tables.is_empty() || estimator.rows(input) < MIN_ROWS_TO_RESTRUCTURE {
            return Ok(None);
        }
        let strings = |table: &Plan| keys.iter().filter(|key| is_bytes(key) && table.provides(key)).count();
        match tables.iter().find(|(table, _)| strings(table) >= MIN_DEFERRED_STRINGS) {
            Some((table, row)) => defer(plan, table, row, context).map(Some),
            None => Ok(drop_keys(keys, results, input, &tables)),
        }
    })
}

fn is_bytes(key: &Expr) -> bool {
    key.data_type().class() == Class::Bytes
}

/// The tables joined in `input` that have a unique integer among both its columns and `fixed`, and that column.
fn identified_tables<'a>(input: &'a Plan, fixed: &AttributeSet) -> Vec<(&'a Plan, &'a Attribute)> {
    let (mut found, mut pending) = (Vec::new(), vec![input]);
    while let Some(node) = pending.pop() {
        match node.parts() {
            (K::Relation { table, columns, output, .. }, _) => {
                let identifies = |(column, at): &(&Attribute, &usize)| {
                    fixed.contains(&column.id) && column.data_type.is_integral() && table.is_unique(**at)
                };
                let unique = output.iter().zip(columns).filter(identifies);
                let passed_on =
                    unique.filter_map(|(column, _)| input.output().iter().find(|out| *out == column)).next();
                found.extend(passed_on.map(|column| (node, column)));
            }
            (K::Join { .. } | K::Filter(_) | K::Project(_), inputs) => pending.extend(inputs.iter().rev()),
            _ => {}
        }
    }
    found
}

fn defer(aggregate: &Plan, table: &Plan, row: &Attribute, context: &RuleContext) -> Result<Plan> {
    let (K::Aggregate { keys, results }, [input]) = aggregate.parts() else { return Ok(aggregate.clone()) };
    let copy = fresh_copy(table, context)?;
    let copied = Substitution::by_position(table.output(), copy.output());
    let (deferred, kept): (Vec<_>, Vec<_>) =
        keys.iter().cloned().partition(|key| table.provides(key) && has_one_form(key) && id_of(key) != Some(row.id));
    let (calls, list) = split_results(results, context);
    let groups = group_by(input, [row.expr()].into_iter().chain(kept).unique().collect(), calls);
    let joined = groups.join(&copy, JoinType::LeftOuter, Some(row.expr().equal(&copied.apply(&row.expr()))));
    let fetched = &mut |key: &Expr| {
        Some(copied.apply(key).as_attribute()?.with_nullable(true).expr()).filter(|_| deferred.contains(key))
    };
    Ok(joined.project(list.iter().map(|item| replace_keys(item, fetched)).collect()))
}

fn drop_keys(keys: &[Expr], results: &[Expr], input: &Plan, tables: &[(&Plan, &Attribute)]) -> Option<Plan> {
    let rows = tables.iter().map(|(_, row)| row.expr());
    let (mut kept, mut fixed) = (Vec::new(), AttributeSet::default());
    for key in rows.chain(keys.iter().cloned().sorted_by_key(is_bytes)) {
        if fixed.insert(id_of(&key)?) || (!has_one_form(&key) && !kept.contains(&key)) {
            kept.push(key);
            add_determined(input, &mut fixed);
        }
    }
    let any = &mut |key: &Expr| (keys.contains(key) && !kept.contains(key)).then(|| any_value(key, None));
    let results = results.iter().map(|result| replace_keys(result, any)).collect();
    (kept.len() < keys.len()).then(|| input.aggregate(kept, results))
}
