//! Follows a join key down the plan, to the exchanges that bound its values and the scans that it may filter.

use firesteel_plan::{Attribute, Expr, JoinType, TreeNode};
use firesteel_types::Value;
use itertools::Itertools;

use crate::distribution::window_spec;
use crate::{AggregateMode, BuildSide, Join, Operator, Partitioning, SparkPlan};

/// One of a node's output columns.
#[derive(Clone, Copy)]
pub(super) struct NodeColumn<'a> {
    pub node: &'a SparkPlan,
    pub position: usize,
}

impl PartialEq for NodeColumn<'_> {
    fn eq(&self, other: &Self) -> bool {
        (self.node.address(), self.position) == (other.node.address(), other.position)
    }
}

impl<'a> NodeColumn<'a> {
    /// The column of `node` that `expr` is, if it is one.
    pub fn of(node: &'a SparkPlan, expr: &Expr) -> Option<Self> {
        Self::named(node, expr.unaliased().as_attribute()?)
    }

    fn named(node: &'a SparkPlan, column: &Attribute) -> Option<Self> {
        Some(Self { node, position: node.position(column)? })
    }

    pub fn attribute(self) -> &'a Attribute {
        &self.node.output()[self.position]
    }

    /// The child's column from which each value that is not NULL is copied.
    fn origin(self) -> Option<Self> {
        let item = |list: &'a [Expr]| list.get(self.position);
        match self.node.parts() {
            (Operator::Project(list) | Operator::TakeOrderedAndProject { project: list, .. }, [input]) => {
                Self::of(input, item(list)?)
            }
            (Operator::HashAggregate(aggregate), [input]) => match aggregate.mode {
                AggregateMode::Partial => Self::of(input, item(&aggregate.keys)?),
                AggregateMode::Final => Self::of(input, item(&aggregate.results)?),
            },
            (Operator::Expand(projections), [input]) => {
                let values = projections.iter().filter_map(|list| item(list)).map(Expr::unaliased);
                Self::of(input, values.filter(|it| it.as_literal() != Some(&Value::Null)).all_equal_value().ok()?)
            }
            (Operator::Union | Operator::UnionLoop { .. }, _) => None,
            (_, children) => children.iter().find_map(|child| Self::named(child, self.attribute())),
        }
    }

    /// The scan's column that it is a copy of.
    pub fn base(self) -> Option<Self> {
        std::iter::successors(Some(self), |column| column.origin())
            .find(|it| matches!(it.node.operator(), Operator::Scan(_)))
    }

    /// The columns of the other side that this join equates with `origin`, a column of one side.
    fn equated(self, join: &'a Join, origin: Self) -> impl Iterator<Item = Self> {
        let sides = self.node.children();
        let side = if sides[0].address() == origin.node.address() { BuildSide::Left } else { BuildSide::Right };
        let keys = join.keys.iter().filter(move |key| key.side(side).as_attribute() == Some(origin.attribute()));
        keys.filter_map(move |key| Self::of(&sides[side.opposite().index()], key.side(side.opposite())))
    }
}

/// The topmost exchanges that hold every value of `start` but NULL.
pub(super) fn sources(start: NodeColumn) -> Vec<NodeColumn> {
    let (mut found, mut pending) = (Vec::new(), vec![start]);
    while let Some(column) = pending.pop() {
        match (column.node.parts(), column.origin()) {
            ((Operator::Exchange { .. } | Operator::ReusedExchange(_), _), _) => found.push(column),
            // An exchange beneath a sort or a final aggregate is part of that operator's sink, and holds no rows.
            ((Operator::Sort { .. } | Operator::Window(_) | Operator::HashAggregate(_), _), Some(origin)) => {
                let fused = matches!(origin.node.operator(), Operator::Exchange { .. }) && !is_shared(origin.node);
                pending.extend(if fused { origin.origin() } else { Some(origin) });
            }
            ((Operator::Join(join), _), Some(origin)) => {
                pending.push(origin);
                if matches!(join.join_type, JoinType::Inner | JoinType::LeftSemi) {
                    pending.extend(column.equated(join, origin));
                }
            }
            (_, origin) => pending.extend(origin),
        }
    }
    found
}

/// The scans' columns in which a value may be dropped, given that rows with it or with NULL in `start` are of no use.
pub(super) fn targets(start: NodeColumn) -> Vec<NodeColumn> {
    let (mut found, mut pending) = (Vec::new(), vec![start]);
    while let Some(column) = pending.pop() {
        match (column.node.parts(), column.origin()) {
            ((Operator::Scan(_), _), _) => found.push(column),
            ((Operator::Union, inputs), _) => pending.extend(inputs.iter().map(|node| NodeColumn { node, ..column })),
            (_, Some(origin)) if !is_indifferent(column.node, origin) => {}
            // Rows of the other side that match only useless rows are useless too. If they are missed, the rows
            // that gain or lose a match are among the useless ones.
            ((Operator::Join(join), _), Some(origin)) => {
                pending.push(origin);
                pending.extend(column.equated(join, origin).filter(|_| !join.null_aware));
            }
            (_, origin) => pending.extend(origin),
        }
    }
    found
}

fn is_shared(node: &SparkPlan) -> bool {
    matches!(node.operator(), Operator::Exchange { partitioning: Partitioning::Unchanged, .. })
}

/// Whether dropping the input rows with some value of `origin` leaves the node's other rows as they were.
fn is_indifferent(node: &SparkPlan, origin: NodeColumn) -> bool {
    let indifferent = match node.operator() {
        Operator::Limit { .. } | Operator::TakeOrderedAndProject { .. } | Operator::Sample { .. } => false,
        Operator::Window(functions) => {
            window_spec(functions).0.iter().any(|key| key.as_attribute() == Some(origin.attribute()))
        }
        _ => !is_shared(node),
    };
    indifferent && node.operator().all_expressions(Expr::is_deterministic)
}
