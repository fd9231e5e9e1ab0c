//! Where `a = b` joins two sides, a row whose `b` fails a test that every `a` has passed matches nothing.

use firesteel_plan::{JoinType::*, PlanKind as K, *};
use firesteel_types::Result;

use super::sink;
use crate::algebra::columns::id_of;
use crate::algebra::predicates::{as_join_key, conjuncts_of, only_column};

/// How many operators the search for one column's constraints may visit.
const BUDGET: usize = 128;

pub const INFER_FILTERS_FROM_CONSTRAINTS: Rule<Plan> =
    Rule::top_down("InferFiltersFromConstraints", Patterns::JOIN, infer)
        .summary("Copies filters on a join key to the key on the other side.");

fn infer(plan: &Plan, context: &RuleContext) -> Result<Option<Plan>> {
    let (K::Join { join_type, condition, .. }, [left, right]) = plan.parts() else { return Ok(None) };
    if !plan.contains(Patterns::FILTER) {
        return Ok(None);
    }
    let (mut to_left, mut to_right) = (Vec::new(), Vec::new());
    for (a, b) in equal_columns(condition, left, right) {
        let (on_left, on_right) = (constraints(left, a), constraints(right, b));
        if matches!(join_type, Inner | LeftSemi | RightOuter) {
            to_left.extend(on_right.iter().map(|test| about(a, test)).filter(|test| !on_left.contains(test)));
        }
        if !matches!(join_type, RightOuter | FullOuter) {
            to_right.extend(on_left.iter().map(|test| about(b, test)).filter(|test| !on_right.contains(test)));
        }
    }
    if to_left.is_empty() && to_right.is_empty() {
        return Ok(None);
    }
    Ok(Some(plan.with_children(vec![sink(left, to_left, context), sink(right, to_right, context)])))
}

/// The pairs of columns that a match makes indistinguishable, which equal floats are not.
fn equal_columns<'a>(
    condition: &'a Option<Expr>,
    left: &'a Plan,
    right: &'a Plan,
) -> impl Iterator<Item = (&'a Attribute, &'a Attribute)> {
    let keys = conjuncts_of(condition).iter().filter_map(|conjunct| as_join_key(conjunct, left, right));
    let columns = keys.filter_map(|(a, b, _)| a.as_attribute().zip(b.as_attribute()));
    columns.filter(|(a, _)| !a.data_type.is_floating() && !a.data_type.is_nested())
}

fn about(column: &Attribute, test: &Expr) -> Expr {
    test.substitute(&mut |_| Some(column.expr()))
}

/// The speculable tests of `column` alone that each row of `plan` passes.
fn constraints(plan: &Plan, column: &Attribute) -> Vec<Expr> {
    let (mut found, mut pending) = (Vec::new(), vec![(plan, column)]);
    for _ in 0..BUDGET {
        let Some((node, source)) = pending.pop() else { break };
        match node.parts() {
            _ if !node.contains(Patterns::FILTER) || !node.output_set().contains(&source.id) => {}
            (K::Filter(condition), [input]) => {
                let tests = condition
                    .conjuncts()
                    .iter()
                    .filter(|test| test.is_speculable() && only_column(test) == Some(source));
                let tests: Vec<_> =
                    tests.map(|test| about(column, test)).filter(|test| !found.contains(test)).collect();
                found.extend(tests);
                pending.push((input, source));
            }
            (K::Project(list) | K::Aggregate { results: list, .. }, [input]) => {
                let item = list.iter().find(|item| id_of(item) == Some(source.id));
                pending.extend(item.and_then(|item| item.unaliased().as_attribute()).map(|source| (input, source)));
            }
            (K::Join { join_type: Inner | LeftSemi, condition, .. }, [left, right]) => {
                pending.extend([(left, source), (right, source)]);
                for (a, b) in equal_columns(condition, left, right) {
                    pending.extend((a == source).then_some((right, b)).or((b == source).then_some((left, a))));
                }
            }
            (K::Join { join_type: FullOuter, .. }, _) => {}
            (K::Join { join_type: RightOuter, .. }, [_, input])
            | (K::Join { .. }, [input, _])
            | (K::Sort { .. } | K::Limit { .. } | K::Window(_) | K::Generate { .. }, [input]) => {
                pending.push((input, source))
            }
            _ => {}
        }
    }
    found
}
