//! `ROLLUP`, `CUBE` and `GROUPING SETS` copy each row once for each set of keys. It is cheaper to group the rows once by
//! all of the keys, and to make each set's groups from those of the smallest set that contains it.

use firesteel_plan::function::AggregateState;
use firesteel_plan::{PlanKind as K, *};
use firesteel_types::Result;
use itertools::Itertools;

use super::MIN_ROWS_TO_RESTRUCTURE;
use crate::algebra::aggregation::{AggregateCall, calls, group_by, replace_calls};
use crate::algebra::columns::{Extracted, Substitution, append, named_as, new_column, references};
use crate::algebra::definitions::*;
use crate::algebra::states::merged_state;
use crate::statistics::Estimator;

const MAX_SETS: usize = 64;

pub const ROLL_UP_FROM_FINEST_LEVEL: Rule<Plan> = Rule::whole("RollUpFromFinestLevel", Patterns::EXPAND, roll_up_all)
    .summary("Computes each grouping set from the groups of a finer one, and not from copies of the rows.");

fn roll_up_all(root: &Plan, context: &RuleContext) -> Result<Option<Plan>> {
    let estimator = Estimator::of(root);
    rewrite_defining(root, &mut |plan, definitions| {
        plan.transform_up(Patterns::EXPAND, &mut |node| {
            let sets = GroupingSets::of(node).filter(|sets| sets.is_worthwhile(&estimator));
            Ok(sets.map(|sets| sets.roll_up(node.output(), definitions, context)))
        })
    })
}

/// An aggregate over an `Expand`, restated over the `Expand`'s input.
struct GroupingSets<'a> {
    input: &'a Plan,
    keys: Vec<Attribute>,
    /// Each set's value for each key: a column or a constant.
    sets: Vec<Vec<Expr>>,
    results: Vec<Expr>,
}

/// The groups of one set of columns. Its definition gives those columns and then the states.
struct Level {
    columns: Vec<Attribute>,
    id: ExprId,
    definition: Plan,
}

fn columns_of<'a>(values: impl IntoIterator<Item = &'a Expr>) -> Vec<Attribute> {
    values.into_iter().filter_map(Expr::as_attribute).unique().cloned().collect()
}

impl<'a> GroupingSets<'a> {
    fn of(plan: &'a Plan) -> Option<Self> {
        let (K::Aggregate { keys, results }, [expand]) = plan.parts() else { return None };
        let (K::Expand { projections, output }, [input]) = expand.parts() else { return None };
        let copies = projections.iter().map(|list| Substitution::of_values(output, list));
        let copies = copies.take(MAX_SETS + 1).collect_vec();
        let sets = copies.iter().map(|copy| keys.iter().map(|key| copy.apply(key)).collect_vec()).collect_vec();
        // A key that is a different constant in each copy keeps the sets' groups apart.
        let tells_apart = |at: usize| sets.iter().filter_map(|set| set[at].as_literal()).unique().count() == sets.len();
        let is_shared = |call: AggregateCall| copies.iter().map(|copy| copy.apply(&call.expr())).all_equal();
        let applies = (2..=MAX_SETS).contains(&sets.len())
            && (0..keys.len()).any(tells_apart)
            && sets.iter().flatten().all(|value| value.as_attribute().is_some() || value.as_literal().is_some())
            && sets.iter().flatten().any(|value| value.as_attribute().is_some())
            && calls(results).all(|call| call.is_decomposable() && is_shared(call))
            && plan.is_deterministic()
            && is_self_contained(plan);
        let first = copies.first().filter(|_| applies)?;
        let results = replace_calls(results, &mut |call| first.apply(&call.expr()));
        Some(Self { input, keys: columns_of(keys), sets, results })
    }

    /// The finest level must be one of the sets, or else have far fewer groups than there are rows.
    fn is_worthwhile(&self, estimator: &Estimator) -> bool {
        let (rows, columns) = (estimator.rows(self.input), columns_of(self.sets.iter().flatten()));
        rows >= MIN_ROWS_TO_RESTRUCTURE
            && (self.sets.iter().any(|set| columns_of(set).len() == columns.len())
                || estimator.groups(self.input, &references(&columns)) < rows / 2.0)
    }

    fn roll_up(&self, output: &[Attribute], definitions: &mut Definitions, context: &RuleContext) -> Plan {
        let (mut partials, mut states) = (Extracted::default(), Vec::<AggregateState>::new());
        let results = replace_calls(&self.results, &mut |call| {
            let columns = call.partial_states(&mut partials, context);
            for (state, column) in call.function.states.iter().zip(&columns) {
                let is_new =
                    partials.items.get(states.len()).and_then(Expr::to_attribute).as_ref() == column.as_attribute();
                states.extend(is_new.then(|| state.clone()));
            }
            call.function.finish.instantiate(&columns)
        });
        let state_columns = partials.items.iter().filter_map(Expr::to_attribute).collect_vec();
        let columns = columns_of(self.sets.iter().flatten());
        let definition = group_by(self.input, references(&columns), partials.items);
        let mut levels = vec![Level { columns, id: context.ids.next(), definition }];
        let mut branches = Vec::new();
        for set in self.sets.iter().sorted_by_key(|set| std::cmp::Reverse(columns_of(*set).len())) {
            let level = level_for(columns_of(set), &mut levels, &states, context);
            let reader = read_afresh(level.id, "rollup", &level.definition, context);
            let read = Substitution::by_position(&[&level.columns[..], &state_columns].concat(), reader.output());
            let items = set.iter().cloned().chain(references(&state_columns)).map(|value| read.apply(&value));
            branches.push(reader.project(items.map(|value| new_column(&value, "_rollup", context).0).collect()));
        }
        definitions.extend(levels.into_iter().map(|level| (level.id, level.definition)));
        let union = Plan::new(K::Union, branches);
        let merged = Substitution::by_position(&[&self.keys[..], &state_columns].concat(), union.output());
        let list = results.iter().zip(output).map(|(item, column)| named_as(&merged.apply(item.unaliased()), column));
        union.project(list.collect())
    }
}

/// The level of these columns, which is added if need be.
fn level_for<'a>(
    columns: Vec<Attribute>,
    levels: &'a mut Vec<Level>,
    states: &[AggregateState],
    context: &RuleContext,
) -> &'a Level {
    let covers = |level: &Level| columns.iter().all(|column| level.columns.contains(column));
    let at = levels.iter().rposition(covers).unwrap_or(0);
    let parent = &levels[at];
    if parent.columns.len() == columns.len() {
        return &levels[at];
    }
    let reader = read_afresh(parent.id, "rollup", &parent.definition, context);
    let (read_keys, read_states) = reader.output().split_at(parent.columns.len());
    let read = Substitution::by_position(&parent.columns, read_keys);
    let keys = columns.iter().map(|column| read.apply(&column.expr())).collect_vec();
    let merge = |(state, partial): (_, &Attribute)| {
        merged_state(state, &partial.expr()).alias(partial.name.clone(), context.ids.next())
    };
    let results = keys.iter().cloned().chain(states.iter().zip(read_states).map(merge)).collect();
    let definition = if keys.is_empty() {
        // As over an `Expand`, no rows give no group.
        let (item, constant) = new_column(&Expr::int(0), "_all", context);
        append(&reader, vec![item]).aggregate(vec![constant.expr()], results)
    } else {
        reader.aggregate(keys, results)
    };
    levels.push(Level { columns, id: context.ids.next(), definition });
    &levels[levels.len() - 1]
}
