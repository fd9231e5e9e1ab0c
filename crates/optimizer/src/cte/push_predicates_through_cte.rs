//! A CTE that is computed once need not give a row that every reader's filter rejects.

use firesteel_plan::{PlanKind as K, *};
use firesteel_types::Result;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::algebra::columns::Substitution;
use crate::algebra::definitions::{split_definitions, with_definitions};
use crate::algebra::predicates::{implied, only_column};
use crate::pushdown::sink;

pub const PUSH_PREDICATES_THROUGH_CTE: Rule<Plan> = Rule::whole("PushPredicatesThroughCTE", Patterns::CTE, push)
    .summary("Computes a shared CTE under the `OR` of its readers' filters.");

/// For each CTE, each reader's columns and its condition on them.
type Readers = FxHashMap<ExprId, Vec<(Plan, Option<Expr>)>>;

fn push(plan: &Plan, context: &RuleContext) -> Result<Option<Plan>> {
    let (mut definitions, query) = split_definitions(plan);
    let (mut readers, mut changed) = (Readers::default(), false);
    add_readers(&query, &mut readers);
    for (id, definition) in definitions.iter_mut().rev() {
        if let Some(conjuncts) = readers.get(id).and_then(|readers| wanted_rows(definition, readers)) {
            (*definition, changed) = (sink(definition, conjuncts, context), true);
        }
        add_readers(definition, &mut readers);
    }
    Ok(changed.then(|| with_definitions(definitions, query)))
}

fn add_readers(plan: &Plan, readers: &mut Readers) {
    let (reader, condition) = match plan.parts() {
        (K::Filter(condition), [input]) => (input, Some(condition)),
        _ => (plan, None),
    };
    if let K::CteRef { id, .. } = reader.kind() {
        // A subquery's result may itself need this CTE.
        let condition = condition.and_then(|all| implied(all, &|part| !part.contains(Patterns::SUBQUERY_RESULT)));
        readers.entry(*id).or_default().push((reader.clone(), condition));
    } else if plan.contains(Patterns::CTE) {
        with_stack(|| plan.children().iter().for_each(|child| add_readers(child, readers)));
    }
}

/// The `OR`, preceded by what it implies for each column alone, which can sink further.
fn wanted_rows(definition: &Plan, readers: &[(Plan, Option<Expr>)]) -> Option<Vec<Expr>> {
    let restated = readers.iter().map(|(reader, condition)| {
        Some(Substitution::by_position(reader.output(), definition.output()).apply(condition.as_ref()?))
    });
    let any = or(restated.collect::<Option<Vec<_>>>()?.into_iter().unique());
    let on_column = |column| implied(&any, &|part| only_column(part) == Some(column));
    let on_columns: Vec<_> = any.attributes().unique().filter_map(on_column).collect();
    Some(on_columns.iter().chain([&any]).flat_map(Expr::conjuncts).unique().cloned().collect())
}
