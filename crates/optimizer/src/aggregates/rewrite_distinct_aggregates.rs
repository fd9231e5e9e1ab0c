//! `f(DISTINCT x)` is `f(x)` over the groups of a finer aggregate, whose keys include `x`. Where calls need different
//! finer groups, each row is first copied once for each kind of group.

use firesteel_plan::function::AggregateRole;
use firesteel_plan::{PlanKind as K, *};
use firesteel_types::{DataType, Result};
use itertools::Itertools;

use crate::algebra::aggregation::*;
use crate::algebra::columns::{Extracted, append, new_column, references};
use crate::algebra::predicates::is_null;
use crate::algebra::states::{any_value, count_rows};
use crate::algebra::uniqueness::is_unique;

pub const REWRITE_DISTINCT_AGGREGATES: Rule<Plan> =
    Rule::bottom_up("RewriteDistinctAggregates", Patterns::AGGREGATE, rewrite)
        .summary("Computes `DISTINCT` aggregates by grouping twice, over an `Expand` if their arguments differ.")
        .required();

fn rewrite(plan: &Plan, context: &RuleContext) -> Result<Option<Plan>> {
    let (K::Aggregate { keys, results }, [input]) = plan.parts() else { return Ok(None) };
    if !calls(results).any(|call| call.distinct) {
        return Ok(None);
    }
    // From here on, the arguments and filter of a distinct call are columns, but for constants beside a column.
    let mut values = Extracted::default();
    let results = replace_calls(results, &mut |call| match call.distinct && may_see_repeats(call, keys, input) {
        true => over_columns(call, &mut values, context),
        false => AggregateCall { distinct: false, ..call }.expr(),
    });
    let input = append(input, values.items);
    let groups = calls(&results).filter(|call| call.distinct).map(distinct_columns).unique().collect_vec();
    Ok(Some(match &groups[..] {
        [] => input.aggregate(keys.clone(), results),
        [columns] if calls(&results).all(|call| call.distinct || call.is_decomposable()) => {
            let mut partials = Extracted::default();
            let results = replace_calls(&results, &mut |call| match call.distinct {
                true => AggregateCall { distinct: false, ..call }.expr(),
                false => call.merging(&call.partial_states(&mut partials, context), None),
            });
            let finer = keys.iter().cloned().chain(references(columns)).unique().collect();
            group_by(&input, finer, partials.items).aggregate(keys.clone(), results)
        }
        _ => Expansion::new(&groups, &results, context).aggregate(&input, keys, &results)?,
    }))
}

fn may_see_repeats(call: AggregateCall, keys: &[Expr], input: &Plan) -> bool {
    let columns = keys.iter().chain(call.arguments).filter_map(|value| Some(value.as_attribute()?.id));
    !matches!(call.function.role, AggregateRole::Min | AggregateRole::Max) && !is_unique(input, &columns.collect())
}

fn over_columns(call: AggregateCall, values: &mut Extracted, context: &RuleContext) -> Expr {
    let filter = call.filter.map(|test| Expr::new(ExprKind::Coalesce, vec![test.clone(), Expr::boolean(false)]));
    let all_constant = call.arguments.iter().all(Expr::is_foldable);
    let mut column = |value: &Expr| values.column(value, "_distinct", context).expr();
    let arguments = call.arguments.iter().map(|value| match &filter {
        _ if value.is_foldable() && !all_constant => value.clone(),
        Some(filter) => column(&Expr::new(ExprKind::CaseWhen, vec![filter.clone(), value.clone()])),
        None => column(value),
    });
    let arguments = arguments.collect_vec();
    AggregateCall { arguments: &arguments, filter: filter.as_ref().map(column).as_ref(), ..call }.expr()
}

fn distinct_columns(call: AggregateCall) -> Vec<Attribute> {
    let columns = call.arguments.iter().chain(call.filter).filter_map(Expr::as_attribute);
    columns.sorted_by_key(|column| column.id).dedup().cloned().collect()
}

/// A copy of each row for each group of distinct columns, and last one for the other calls if there are any.
struct Expansion<'a> {
    /// The input columns that each copy keeps, and the columns that it keeps them in.
    copies: Vec<Vec<(Attribute, Attribute)>>,
    groups: &'a [Vec<Attribute>],
    copy_number: Attribute,
    context: &'a RuleContext,
}

impl<'a> Expansion<'a> {
    fn new(groups: &'a [Vec<Attribute>], results: &[Expr], context: &'a RuleContext) -> Self {
        let regular = calls(results).filter(|call| !call.distinct).collect_vec();
        let read = regular.iter().flat_map(|call| call.arguments.iter().chain(call.filter)).flat_map(Expr::attributes);
        let read = (!regular.is_empty()).then(|| read.unique().cloned().collect_vec());
        let padded = |column: &Attribute| (column.clone(), column.with_id(context.ids.next()).with_nullable(true));
        let copies = groups.iter().chain(&read).map(|columns| columns.iter().map(padded).collect()).collect();
        Self {
            copies,
            groups,
            copy_number: Attribute::new(context.ids.next(), "gid", DataType::Integer, false),
            context,
        }
    }

    fn columns(&self, copies: usize) -> impl Iterator<Item = Attribute> {
        let kept = self.copies.iter().take(copies).flatten().map(|(_, column)| column.clone());
        kept.chain([self.copy_number.clone()])
    }

    fn expand(&self, input: &Plan, keys: &[Expr]) -> Plan {
        let projection = |number: usize| {
            let values = self.copies.iter().enumerate().flat_map(|(at, columns)| {
                columns.iter().map(move |(c, _)| if at == number { c.expr() } else { Expr::null(c.data_type.clone()) })
            });
            keys.iter().cloned().chain(values).chain([Expr::int(number as i32)]).collect()
        };
        let output = keys.iter().filter_map(Expr::to_attribute).chain(self.columns(self.copies.len())).collect();
        input.wrap(K::Expand { projections: (0..self.copies.len()).map(projection).collect(), output })
    }

    fn is_copy(&self, number: usize) -> Expr {
        self.copy_number.expr().equal(&Expr::int(number as i32))
    }

    /// The call, over the rows of one copy.
    fn restrict(&self, call: AggregateCall, number: usize) -> Expr {
        let copied = |value: &Expr| {
            value.substitute(&mut |read| Some(self.copies.get(number)?.iter().find(|(old, _)| old == read)?.1.expr()))
        };
        let arguments = call.arguments.iter().map(copied).collect_vec();
        let filter = and([self.is_copy(number)].into_iter().chain(call.filter.map(copied)));
        AggregateCall { distinct: false, arguments: &arguments, filter: Some(&filter), ..call }.expr()
    }

    fn aggregate(&self, input: &Plan, keys: &[Expr], results: &[Expr]) -> Result<Plan> {
        let defaults = calls(results).filter(|call| !call.distinct).map(AggregateCall::over_no_rows);
        let mut defaults = defaults.collect::<Result<Vec<_>>>()?.into_iter();
        let (mut finished, regular) = (Vec::new(), self.groups.len());
        let results = replace_calls(results, &mut |call| {
            let columns = distinct_columns(call);
            if let Some(number) = self.groups.iter().position(|group| call.distinct && *group == columns) {
                return self.restrict(call, number);
            }
            // The finer aggregate has one group for all rows of the last copy, so its result there is the answer.
            let (item, column) =
                new_column(&self.restrict(call, regular), call.function.signature.name.clone(), self.context);
            finished.push(item);
            let value = any_value(&column.expr(), Some(&self.is_copy(regular)));
            match defaults.next().filter(|default| !is_null(default)) {
                Some(default) if column.nullable => count_rows().equal(&Expr::long(0)).choose(&default, &value),
                Some(default) => Expr::new(ExprKind::Coalesce, vec![value, default]),
                None => value,
            }
        });
        let finer = keys.iter().cloned().chain(self.columns(regular).map(|column| column.expr())).collect();
        Ok(group_by(&self.expand(input, keys), finer, finished).aggregate(keys.to_vec(), results))
    }
}
