//! Cuts an optimized plan into fragments that a cluster's tasks can run, with an exchange wherever rows must move.

use std::sync::Arc;

use firesteel_plan::table::{TableRef, TableSnapshot};
use firesteel_plan::{JoinType::*, PlanKind as K, *};
use firesteel_types::{Error, Result};
use rustc_hash::FxHashMap;

use crate::algebra::aggregation::{AggregateCall, calls, group_by, replace_calls};
use crate::algebra::columns::{Extracted, append, id_of, new_column};
use crate::algebra::definitions::map_subquery_plans;
use crate::algebra::predicates::{as_join_key, conjuncts_of};
use crate::statistics::Estimator;

/// Where a fragment's rows go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Movement {
    /// To the task that the last column names. That column is then dropped.
    Shuffle,
    /// To the first task.
    Gather,
    /// To every task.
    Broadcast,
    /// To the task of the same number.
    Stay,
}

pub struct Fragment {
    pub plan: Plan,
    pub movement: Movement,
    /// Each task runs it over its own share of the rows. Otherwise one task runs it over all.
    pub is_parallel: bool,
    /// The table by which later fragments read its rows.
    pub placeholder: TableRef,
}

/// Where a plan's rows are.
#[derive(Clone, PartialEq)]
enum Spread {
    OneTask,
    Anywhere,
    /// Rows that agree on these are in one task.
    By(Vec<Expr>),
}

type Placed = (Plan, Spread);
pub type MakeTable<'a> = &'a dyn Fn(&[Attribute]) -> Result<Arc<dyn TableSnapshot>>;

struct Cutter<'a> {
    context: &'a RuleContext,
    tasks: i32,
    placeholder: MakeTable<'a>,
    estimator: Estimator,
    /// The fragment that computes each CTE.
    definitions: FxHashMap<ExprId, usize>,
    fragments: Vec<Fragment>,
}

/// The fragments, each after those that it reads. The last gives the result. Tasks share the tables that have a location.
pub fn fragments(plan: &Plan, tasks: i32, placeholder: MakeTable, context: &RuleContext) -> Result<Vec<Fragment>> {
    let (estimator, (definitions, fragments)) = (Estimator::of(plan), Default::default());
    let mut cutter = Cutter { context, tasks, placeholder, estimator, definitions, fragments };
    let result = cutter.place(plan)?;
    cutter.exchange(result, Movement::Stay)?;
    Ok(cutter.fragments)
}

fn read(fragment: &Fragment, output: &[Attribute]) -> Plan {
    Plan::relation("exchange".into(), fragment.placeholder.clone(), output.to_vec())
}

impl Cutter<'_> {
    fn exchange(&mut self, (plan, spread): Placed, movement: Movement) -> Result<Plan> {
        let output = &plan.output()[..plan.output().len() - usize::from(movement == Movement::Shuffle)];
        let placeholder = TableRef((self.placeholder)(output)?);
        let fragment = Fragment { plan: plan.clone(), movement, is_parallel: spread != Spread::OneTask, placeholder };
        let rows = read(&fragment, output);
        self.fragments.push(fragment);
        Ok(rows)
    }

    fn shuffled(&mut self, (plan, spread): Placed, keys: &[Expr]) -> Result<Placed> {
        let wanted = Spread::By(keys.to_vec());
        if spread == wanted {
            return Ok((plan, spread));
        }
        let task = self.context.call("pmod", &[self.context.call("hash", keys)?, Expr::int(self.tasks)])?;
        let numbered = append(&plan, vec![new_column(&task, "task", self.context).0]);
        Ok((self.exchange((numbered, spread), Movement::Shuffle)?, wanted))
    }

    /// With the rows that agree on `keys` in one task. With no keys that is all of them.
    fn clustered(&mut self, placed: Placed, keys: &[Expr]) -> Result<Placed> {
        match &placed.1 {
            spread if is_clustered(spread, keys) => Ok(placed),
            _ if keys.is_empty() => Ok((self.exchange(placed, Movement::Gather)?, Spread::OneTask)),
            _ => self.shuffled(placed, keys),
        }
    }

    fn place(&mut self, plan: &Plan) -> Result<Placed> {
        let mut broadcast =
            |subquery: &Plan| self.place(subquery).and_then(|rows| self.exchange(rows, Movement::Broadcast)).map(Some);
        let plan = &map_subquery_plans(plan, &mut broadcast)?.unwrap_or_else(|| plan.clone());
        let (placed, spread) = with_stack(|| self.place_node(plan))?;
        let is_lost = matches!(&spread, Spread::By(keys) if !keys.iter().all(|key| placed.provides(key)));
        Ok((placed, if is_lost { Spread::Anywhere } else { spread }))
    }

    fn place_node(&mut self, plan: &Plan) -> Result<Placed> {
        match plan.parts() {
            (K::Relation { table, .. }, _) if table.location().is_some() => Ok((plan.clone(), Spread::Anywhere)),
            (K::UnionLoop { .. }, _) => Err(Error::unsupported("a recursive CTE on a cluster")),
            (K::CteRef { id, output, .. }, _) => {
                let number =
                    self.definitions.get(id).ok_or_else(|| Error::internal("A CTE is read before it is defined"))?;
                let fragment = &self.fragments[*number];
                Ok((read(fragment, output), if fragment.is_parallel { Spread::Anywhere } else { Spread::OneTask }))
            }
            (K::WithCte(ids), [definitions @ .., query]) => {
                for (id, definition) in ids.iter().zip(definitions) {
                    self.place(definition).and_then(|rows| self.exchange(rows, Movement::Stay))?;
                    self.definitions.insert(*id, self.fragments.len() - 1);
                }
                self.place(query)
            }
            (K::Union, inputs) => self.union(plan, inputs),
            (K::Join { join_type, condition, .. }, [left, right]) => {
                self.join(plan, join_type, conjuncts_of(condition), [left, right])
            }
            (K::Limit { limit: Some(limit), offset }, [input]) => {
                self.first_rows(plan, input, limit.saturating_add(*offset))
            }
            (_, [input]) => self.unary(plan, input),
            _ => Ok((plan.clone(), Spread::OneTask)),
        }
    }

    fn unary(&mut self, plan: &Plan, input: &Plan) -> Result<Placed> {
        let input = self.place(input)?;
        let is_random = !plan.expressions().into_iter().all(Expr::is_deterministic);
        let (input, spread) = match plan.kind() {
            // Tasks would each draw the same numbers.
            _ if is_random => self.clustered(input, &[])?,
            K::Aggregate { keys, results } => return self.aggregate(input, keys, results),
            K::Window(functions) => self.clustered(input, partition_keys(functions))?,
            K::Sort { global: true, .. } | K::Limit { .. } | K::Sample { .. } => self.clustered(input, &[])?,
            K::Expand { .. } if input.1 != Spread::OneTask => (input.0, Spread::Anywhere),
            _ => input,
        };
        Ok((plan.with_children(vec![input]), spread))
    }

    /// Each task keeps its own first rows, and one picks from those.
    fn first_rows(&mut self, limit: &Plan, input: &Plan, rows: u64) -> Result<Placed> {
        let mut above = Vec::new();
        let mut below = input;
        if let (K::Sort { .. }, [unsorted]) = input.parts()
            && input.expressions().into_iter().all(|key| key.is_deterministic() && !key.contains(Patterns::SUBQUERY))
        {
            above.push(input);
            below = unsorted;
        }
        let sorted = |rows: Plan| above.iter().fold(rows, |rows, sort| sort.with_children(vec![rows]));
        let (mut placed, spread) = self.place(below)?;
        if spread != Spread::OneTask {
            placed = self
                .exchange((sorted(placed).wrap(K::Limit { limit: Some(rows), offset: 0 }), spread), Movement::Gather)?;
        }
        Ok((limit.with_children(vec![sorted(placed)]), Spread::OneTask))
    }

    fn aggregate(&mut self, (input, spread): Placed, keys: &[Expr], results: &[Expr]) -> Result<Placed> {
        let splits = !is_clustered(&spread, keys)
            && keys.iter().all(|key| id_of(key).is_some())
            && calls(results).all(AggregateCall::is_decomposable);
        if !splits {
            let (input, spread) = self.clustered((input, spread), keys)?;
            return Ok((input.aggregate(keys.to_vec(), results.to_vec()), spread));
        }
        let mut partials = Extracted::default();
        let merged =
            replace_calls(results, &mut |call| call.merging(&call.partial_states(&mut partials, self.context), None));
        let (input, spread) =
            self.clustered((group_by(&input, keys.to_vec(), partials.items), Spread::Anywhere), keys)?;
        Ok((input.aggregate(keys.to_vec(), merged), spread))
    }

    fn union(&mut self, union: &Plan, inputs: &[Plan]) -> Result<Placed> {
        let placed = inputs.iter().map(|input| self.place(input)).collect::<Result<Vec<_>>>()?;
        let is_parallel = placed.iter().any(|(_, spread)| *spread != Spread::OneTask);
        let once = |input: Placed| {
            if is_parallel && input.1 == Spread::OneTask { self.exchange(input, Movement::Gather) } else { Ok(input.0) }
        };
        let inputs = placed.into_iter().map(once).collect::<Result<_>>()?;
        Ok((union.with_children(inputs), if is_parallel { Spread::Anywhere } else { Spread::OneTask }))
    }

    fn join(&mut self, join: &Plan, join_type: &JoinType, conjuncts: &[Expr], sides: [&Plan; 2]) -> Result<Placed> {
        let bytes = sides.map(|side| self.estimator.rows(side) * 8.0 * side.output().len() as f64);
        let equalities = conjuncts.iter().filter_map(|conjunct| as_join_key(conjunct, sides[0], sides[1]));
        let (left_keys, right_keys): (Vec<_>, Vec<_>) =
            equalities.map(|(left, right, _)| (left.clone(), right.clone())).unzip();
        let [left, right] = [self.place(sides[0])?, self.place(sides[1])?];
        // A side whose unmatched rows are kept cannot be copied to every task.
        let may_copy = [matches!(join_type, Inner | RightOuter), !matches!(join_type, RightOuter | FullOuter)];
        let is_small =
            |side: &usize| left_keys.is_empty() || bytes[*side] <= self.context.conf.broadcast_threshold as f64;
        let copied =
            (0..2).filter(|side| may_copy[*side]).filter(is_small).min_by(|a, b| bytes[*a].total_cmp(&bytes[*b]));
        let (left, right, spread) = match copied {
            _ if left.1 == Spread::OneTask && right.1 == Spread::OneTask => (left.0, right.0, Spread::OneTask),
            Some(0) => (self.exchange(left, Movement::Broadcast)?, right.0, right.1),
            Some(_) => (left.0, self.exchange(right, Movement::Broadcast)?, left.1),
            None if left_keys.is_empty() => {
                (self.clustered(left, &[])?.0, self.clustered(right, &[])?.0, Spread::OneTask)
            }
            None => {
                let (left, right) = (self.shuffled(left, &left_keys)?, self.shuffled(right, &right_keys)?);
                (left.0, right.0, if matches!(join_type, RightOuter | FullOuter) { Spread::Anywhere } else { left.1 })
            }
        };
        Ok((join.with_children(vec![left, right]), spread))
    }
}

fn is_clustered(spread: &Spread, keys: &[Expr]) -> bool {
    match spread {
        Spread::By(held) => held.iter().all(|key| keys.contains(key)),
        other => *other == Spread::OneTask,
    }
}

fn partition_keys(functions: &[Expr]) -> &[Expr] {
    match functions.first().map(|function| function.unaliased().parts()) {
        Some((ExprKind::Window(spec), [_, rest @ ..])) => &rest[..spec.partition_keys],
        _ => &[],
    }
}
