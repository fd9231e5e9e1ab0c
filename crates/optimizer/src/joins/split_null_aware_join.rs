//! `NOT IN` joins on `a = x OR isnull(a = x)` for each column, which nothing can hash. It becomes joins that can.
//!
//! There is one join for each set of columns in which a row of the subquery may be NULL. Those match anything, so that
//! join leaves them out. In any other column `a` matches if it is `x` or NULL, so the row is copied with each of the
//! two, and `a <=> copy` is a key.

use firesteel_plan::{JoinType::*, PlanKind as K, *};
use firesteel_types::{DataType, Result};
use itertools::Itertools;

use crate::algebra::columns::{Substitution, append, named_as, new_column, references};
use crate::algebra::definitions::*;
use crate::algebra::fresh::fresh_copy;
use crate::algebra::predicates::{as_join_key, condition_of, filtered};
use crate::statistics::Estimator;

/// Each column doubles the joins and the copies. Any more stay in the condition, where these keys leave them few pairs.
const MAX_COLUMNS: usize = 3;
/// Trying fewer pairs than this takes less time than the joins take to plan.
const MIN_PAIRS: f64 = 1e6;

pub const SPLIT_NULL_AWARE_JOIN: Rule<Plan> = Rule::whole("SplitNullAwareJoin", Patterns::JOIN, split_all)
    .summary("Turns a large `NOT IN` that would try every pair into a hash join for each pattern of NULLs.");

/// An equality that also holds if either operand is NULL.
struct LooseKey<'a> {
    left: &'a Expr,
    right: &'a Expr,
}

impl<'a> LooseKey<'a> {
    fn of(conjunct: &'a Expr, left: &Plan, right: &Plan) -> Option<Self> {
        let [equality, unknown] = conjunct.disjuncts() else { return None };
        let (left, right, null_safe) = as_join_key(equality, left, right)?;
        (!null_safe && *unknown == equality.is_null() && equality.is_speculable()).then_some(Self { left, right })
    }
}

fn split_all(root: &Plan, context: &RuleContext) -> Result<Option<Plan>> {
    let estimator = Estimator::of(root);
    rewrite_defining(root, &mut |plan, definitions| {
        plan.transform_up(Patterns::JOIN, &mut |node| split(node, &estimator, definitions, context))
    })
}

fn split(
    plan: &Plan,
    estimator: &Estimator,
    definitions: &mut Definitions,
    context: &RuleContext,
) -> Result<Option<Plan>> {
    let (
        K::Join { join_type: join_type @ (LeftAnti | Existence(_)), condition: Some(condition), hints },
        [left, right],
    ) = plan.parts()
    else {
        return Ok(None);
    };
    let (mut keys, mut others) = (Vec::new(), Vec::new());
    for conjunct in condition.conjuncts() {
        match LooseKey::of(conjunct, left, right) {
            Some(key) if keys.len() < MAX_COLUMNS => keys.push(key),
            _ => others.push(conjunct),
        }
    }
    // The planner has a hash join for an anti join on one such column and nothing else.
    let is_hashed = (*join_type == LeftAnti && condition.conjuncts().len() == 1)
        || others.iter().any(|conjunct| as_join_key(conjunct, left, right).is_some());
    if keys.is_empty() || is_hashed || !condition.is_deterministic() || !is_self_contained(right) {
        return Ok(None);
    }
    if estimator.rows(left) * estimator.rows(right) < MIN_PAIRS {
        return Ok(None);
    }

    let values = keys.iter().map(|key| new_column(key.right, "value", context).0).collect();
    let subquery = fresh_copy(&append(right, values), context)?;
    let id = context.ids.next();
    let (mut joined, mut flags) = (left.clone(), Vec::new());
    for nulls in (0..keys.len()).filter(|key| keys[*key].right.nullable()).powerset() {
        let (rows, mut conjuncts) =
            with_nulls_in(&read_afresh(id, "subquery", &subquery, context), &keys, &nulls, context);
        let columns = Substitution::by_position(right.output(), rows.output());
        conjuncts.extend(others.iter().map(|conjunct| columns.apply(conjunct)));
        let join_type = if *join_type == LeftAnti {
            LeftAnti
        } else {
            let flag = Attribute::new(context.ids.next(), "exists", DataType::Boolean, false);
            flags.push(flag.expr());
            Existence(flag)
        };
        joined =
            Plan::new(K::Join { join_type, condition: condition_of(conjuncts), hints: *hints }, vec![joined, rows]);
    }
    definitions.push((id, subquery));
    Ok(Some(match join_type {
        Existence(exists) => joined.project([references(left.output()), vec![named_as(&or(flags), exists)]].concat()),
        _ => joined,
    }))
}

/// The copies of the rows that are NULL in just the keys numbered `nulls`, and the equalities that find them. The last
/// columns of `subquery` are the values of `keys`.
fn with_nulls_in(subquery: &Plan, keys: &[LooseKey], nulls: &[usize], context: &RuleContext) -> (Plan, Vec<Expr>) {
    let first_value = subquery.output().len() - keys.len();
    let value = |plan: &Plan, key: usize| plan.output()[first_value + key].expr();
    let test =
        |key| if nulls.contains(&key) { value(subquery, key).is_null() } else { value(subquery, key).is_not_null() };
    let mut rows = filtered(subquery, (0..keys.len()).filter(|key| keys[*key].right.nullable()).map(test).collect());

    let compared = (0..keys.len()).filter(|key| !nulls.contains(key)).collect_vec();
    let copied = compared.iter().copied().filter(|key| keys[*key].left.nullable()).collect_vec();
    if !copied.is_empty() {
        let projection = |blanked: Vec<usize>| {
            let mut list = references(subquery.output());
            blanked.iter().for_each(|key| list[first_value + key] = Expr::null(keys[*key].right.data_type().clone()));
            list
        };
        let projections = copied.iter().copied().powerset().map(projection).collect();
        let output = subquery.output().iter().map(|it| it.with_id(context.ids.next()).with_nullable(true)).collect();
        rows = rows.wrap(K::Expand { projections, output });
    }
    let equality = |key: &usize| {
        let op = if copied.contains(key) { Comparison::EqualNullSafe } else { Comparison::Equal };
        keys[*key].left.compare(op, &value(&rows, *key))
    };
    let equalities = compared.iter().map(equality).collect();
    (rows, equalities)
}
