//! How an operator's rows are partitioned and ordered, and what it asks of its children's.

use firesteel_plan::{Attribute, Expr, ExprKind, JoinType, SortOrder, TreeNode, with_stack};

use crate::cost::keeps_rows_of;
use crate::{AggregateMode, BuildSide, JoinAlgorithm, Operator, Partitioning, Scan, SparkPlan};

/// What an operator needs of a child's partitions.
pub(crate) enum Distribution {
    AllTuples,
    /// Rows with equal keys are in the same partition.
    Clustered(Vec<Expr>),
    /// The partitions follow one another in this order.
    Ordered(Vec<Expr>),
}

impl Distribution {
    pub fn clustered(keys: Vec<Expr>) -> Self {
        if keys.is_empty() { Self::AllTuples } else { Self::Clustered(keys) }
    }

    pub fn is_met_by(&self, plan: &SparkPlan) -> bool {
        partitionings(plan).iter().any(|partitioning| match (partitioning, self) {
            (Partitioning::Single, _) => true,
            (Partitioning::Hash(by, _) | Partitioning::Range(by, _), Self::Clustered(keys)) => {
                by.iter().all(|item| item.is_deterministic() && keys.contains(sort_key(item)))
            }
            (Partitioning::Range(by, _), Self::Ordered(order)) => is_prefix(by, order) || is_prefix(order, by),
            _ => false,
        })
    }

    /// What an exchange makes in order to meet it.
    pub fn partitioning(self, partitions: usize) -> Partitioning {
        match self {
            Self::AllTuples => Partitioning::Single,
            Self::Clustered(keys) => Partitioning::Hash(keys, partitions),
            Self::Ordered(order) => Partitioning::Range(order, partitions),
        }
    }
}

/// What an operator of one child needs of its partitions.
pub(crate) fn required_distribution(operator: &Operator) -> Option<Distribution> {
    match operator {
        Operator::HashAggregate(aggregate) if aggregate.mode == AggregateMode::Final => Some(Distribution::clustered(
            aggregate.keys.iter().filter_map(|key| Some(key.to_attribute()?.expr())).collect(),
        )),
        Operator::Sort { order, global: true } => Some(Distribution::Ordered(order.clone())),
        Operator::Window(functions) => Some(Distribution::clustered(window_spec(functions).0.to_vec())),
        _ => None,
    }
}

/// The partition keys and the order that a `Window`'s functions share.
pub(crate) fn window_spec(functions: &[Expr]) -> (&[Expr], &[Expr]) {
    let spec = functions.first().and_then(|first| {
        let (ExprKind::Window(spec), [_, rest @ ..]) = first.unaliased().parts() else { return None };
        let (keys, rest) = rest.split_at_checked(spec.partition_keys)?;
        Some((keys, rest.get(..spec.sort_orders)?))
    });
    spec.unwrap_or_default()
}

/// Each description that holds of the plan's partitions. After an inner join there is one in terms of either side.
pub(crate) fn partitionings(plan: &SparkPlan) -> Vec<Partitioning> {
    with_stack(|| match plan.parts() {
        (Operator::Scan(scan), _) => bucket_partitioning(scan, plan.output()).into_iter().collect(),
        (Operator::Range { .. }, _) => vec![Partitioning::Range(ordering(plan), 1)],
        (Operator::Exchange { partitioning, .. }, _) => vec![partitioning.clone()],
        (Operator::Limit { .. } | Operator::TakeOrderedAndProject { .. }, _) => vec![Partitioning::Single],
        (Operator::Project(list), [input]) => projected_partitionings(list, input, plan),
        (Operator::HashAggregate(aggregate), [input]) => match aggregate.mode {
            AggregateMode::Partial => projected_partitionings(&aggregate.keys, input, plan),
            AggregateMode::Final => projected_partitionings(&aggregate.results, input, plan),
        },
        (Operator::Join(join), sides) if !join.algorithm.is_broadcast() => {
            let unpadded =
                [BuildSide::Left, BuildSide::Right].map(|side| !keeps_rows_of(&join.join_type, side.opposite()));
            sides
                .iter()
                .zip(unpadded)
                .filter(|(_, unpadded)| *unpadded)
                .flat_map(|(side, _)| partitionings(side))
                .collect()
        }
        (Operator::Sort { .. }, [input]) => partitionings(input),
        (operator, [input]) if keeps_rows_in_place(operator) => partitionings(input),
        _ => Vec::new(),
    })
}

/// The `SortOrder`s that the plan's rows follow.
pub(crate) fn ordering(plan: &SparkPlan) -> Vec<Expr> {
    with_stack(|| match plan.parts() {
        (Operator::Range { step, .. }, _) => {
            let order = SortOrder { ascending: *step > 0, nulls_first: *step > 0 };
            plan.output().iter().map(|id| id.expr().wrap(ExprKind::SortOrder(order))).collect()
        }
        (Operator::Sort { order, .. }, _) => order.clone(),
        (Operator::TakeOrderedAndProject { order, project, .. }, _) => projected_prefix(order, project, plan),
        (Operator::Project(list), [input]) => projected_prefix(&ordering(input), list, plan),
        (Operator::Limit { .. }, [input]) => ordering(input),
        // A full join gives one side's unmatched rows last.
        (Operator::Join(join), sides @ [_, _])
            if join.algorithm == JoinAlgorithm::SortMerge && join.join_type != JoinType::FullOuter =>
        {
            ordering(&sides[join.build_side.opposite().index()])
        }
        (operator, [input]) if keeps_rows_in_place(operator) => ordering(input),
        _ => Vec::new(),
    })
}

/// Whether the plan's rows already follow `order`.
pub(crate) fn is_sorted(plan: &SparkPlan, order: &[Expr]) -> bool {
    order.is_empty() || is_prefix(order, &ordering(plan))
}

/// `keys`, ascending with NULLs first.
pub(crate) fn ascending(keys: &[Expr]) -> Vec<Expr> {
    keys.iter().map(|key| key.wrap(ExprKind::SortOrder(SortOrder::ASCENDING))).collect()
}

fn keeps_rows_in_place(operator: &Operator) -> bool {
    use Operator::*;
    matches!(
        operator,
        Filter(_) | ColumnarToRow | Window(_) | Generate { .. } | Sample { .. } | WholeStageCodegen(_) | InputAdapter
    )
}

fn is_prefix(prefix: &[Expr], order: &[Expr]) -> bool {
    order.starts_with(prefix) && prefix.iter().all(Expr::is_deterministic)
}

fn sort_key(item: &Expr) -> &Expr {
    if let (ExprKind::SortOrder(_), [key]) = item.parts() { key } else { item }
}

fn bucket_partitioning(scan: &Scan, output: &[Attribute]) -> Option<Partitioning> {
    let buckets = scan.buckets?;
    let key = |column: &usize| Some(output.get(scan.columns.iter().position(|read| read == column)?)?.expr());
    Some(Partitioning::Hash(scan.table.bucketing()?.columns.iter().map(key).collect::<Option<_>>()?, buckets))
}

/// As many of `items`, from the first, as can be restated over the output of `plan`, which computes `list`.
fn projected_prefix(items: &[Expr], list: &[Expr], plan: &SparkPlan) -> Vec<Expr> {
    let restate = |item: &Expr| {
        let key = sort_key(item);
        let position = list.iter().position(|it| it.unaliased() == key && key.is_deterministic())?;
        let column = plan.output().get(position)?.expr();
        Some(if item.ptr_eq(key) { column } else { item.with_children(vec![column]) })
    };
    items.iter().map_while(restate).collect()
}

fn projected_partitionings(list: &[Expr], input: &SparkPlan, plan: &SparkPlan) -> Vec<Partitioning> {
    let all = |items: &[Expr]| Some(projected_prefix(items, list, plan)).filter(|kept| kept.len() == items.len());
    let restate = |partitioning| match partitioning {
        Partitioning::Single => Some(Partitioning::Single),
        Partitioning::Hash(keys, partitions) => Some(Partitioning::Hash(all(&keys)?, partitions)),
        Partitioning::Range(order, partitions) => Some(Partitioning::Range(all(&order)?, partitions)),
        Partitioning::Broadcast(_) | Partitioning::Unchanged => None,
    };
    partitionings(input).into_iter().filter_map(restate).collect()
}

/// A hash partitioning of one side of a join, in terms that the other side can match.
#[derive(Clone, PartialEq)]
pub(crate) struct ShuffleSpec {
    /// The positions, among the join's keys, of what is hashed.
    pub keys: Vec<usize>,
    pub partitions: usize,
}

/// The ways in which `side` is already hashed by some of `keys`.
pub(crate) fn shuffle_specs(side: &SparkPlan, keys: &[Expr]) -> Vec<ShuffleSpec> {
    let spec = |partitioning| {
        let Partitioning::Hash(by, partitions) = partitioning else { return None };
        let keys = by.iter().map(|item| keys.iter().position(|key| key == item)).collect::<Option<_>>()?;
        Some(ShuffleSpec { keys, partitions })
    };
    partitionings(side).into_iter().filter_map(spec).collect()
}
