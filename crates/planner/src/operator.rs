//! The physical operators. Each comment names the node's children in brackets.
//!
//! Expressions read `Attribute`s of the children, and hold no subquery but `SubqueryResult`.

use std::sync::Arc;

use firesteel_plan::table::{ColumnUsage, TableRef};
use firesteel_plan::{Attribute, Expr, ExprId, JoinType, Name};
use firesteel_types::Value;

/// What a physical operator does, apart from its children and its output.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Scan(Scan),
    LocalTableScan(Arc<Vec<Vec<Value>>>),
    Range {
        start: i64,
        end: i64,
        step: i64,
    },
    /// \[scan]
    ColumnarToRow,
    /// \[input]. The conjuncts run in order.
    Filter(Expr),
    /// \[input]. Item `i` gives output `i`.
    Project(Vec<Expr>),
    /// \[input]
    Expand(Vec<Vec<Expr>>),
    /// \[input]. The output is the input's columns, then the generator's.
    Generate {
        generator: Expr,
        outer: bool,
    },
    /// \[input]
    Sample {
        fraction: u64,
        seed: i64,
    },
    /// \[input]
    HashAggregate(HashAggregate),
    /// \[left, right]
    Join(Join),
    /// \[input]. Holds all of its input. Other operators name it by `id`.
    Exchange {
        id: ExprId,
        partitioning: Partitioning,
    },
    /// Reads the rows of the `Exchange` with this id, by position, under this node's own output.
    ReusedExchange(ExprId),
    /// \[input]
    Sort {
        order: Vec<Expr>,
        global: bool,
    },
    /// \[input]. Item `i` of `project` gives output `i`.
    TakeOrderedAndProject {
        limit: u64,
        offset: u64,
        order: Vec<Expr>,
        project: Vec<Expr>,
    },
    /// \[input]
    Limit {
        limit: Option<u64>,
        offset: u64,
    },
    /// \[input, sorted by the partition keys and then the order]. Appends aliased `Window` expressions.
    Window(Vec<Expr>),
    /// \[inputs...]
    Union,
    /// \[anchor, step]
    UnionLoop {
        id: ExprId,
        max_depth: Option<i64>,
        limit: Option<u64>,
    },
    UnionLoopRef(ExprId),
    /// \[`Subquery`s..., query]. The root of a plan that has subqueries, each listed once.
    WithSubqueries,
    /// \[query]. The value of `SubqueryResult(id)`: the one column of at most one row.
    Subquery(ExprId),
    /// \[input]. The operators from here down to the `InputAdapter`s are compiled, and print as `*(n)`.
    WholeStageCodegen(usize),
    /// \[input]
    InputAdapter,
    /// \[input]
    AdaptiveSparkPlan {
        is_final: bool,
    },
}

/// Output `i` is the table's column `columns[i]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Scan {
    pub name: Name,
    pub table: TableRef,
    pub columns: Vec<usize>,
    pub usage: ColumnUsage,
    /// Conjuncts of the `Filter` above, which still applies them, by which the table may skip data.
    pub pushed_filters: Vec<Expr>,
    pub dynamic_filters: Vec<DynamicFilter>,
    /// The number of buckets that the table is read as, if the plan relies on them.
    pub buckets: Option<usize>,
}

/// A row is of no use unless its `column` is among the values that `key` takes over an exchange's rows.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DynamicFilter {
    pub column: Attribute,
    /// An `Exchange` anywhere in the plan that does not itself need this scan. It runs first.
    pub exchange: ExprId,
    /// The position, in that exchange's output, of a column of the same type as `column`.
    pub key: usize,
}

/// The planner makes these in pairs: `Final` over `Partial`, with an `Exchange` between them if one is needed.
/// Both have the same `keys` and `functions`, over the input of the partial one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HashAggregate {
    pub mode: AggregateMode,
    /// Attributes or aliases.
    pub keys: Vec<Expr>,
    /// Aliases of `Aggregate` expressions that are not `DISTINCT`.
    pub functions: Vec<Expr>,
    /// Of the final one: item `i` gives output `i`, from the attributes of `keys` and `functions`.
    pub results: Vec<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AggregateMode {
    Partial,
    Final,
}

/// Any algorithm can build on either side for any join type, except that a `LeftSingle` or null-aware join builds right.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Join {
    pub algorithm: JoinAlgorithm,
    pub join_type: JoinType,
    pub build_side: BuildSide,
    pub keys: Vec<JoinKey>,
    /// What a pair must satisfy beyond its keys.
    pub condition: Option<Expr>,
    /// A `LeftAnti` on one key with no condition, with the NULL rules of `NOT IN`.
    pub null_aware: bool,
    /// Every way to run it that the planner costed, cheapest first. A hint or a setting may leave only one algorithm.
    pub candidates: Arc<[Candidate]>,
}

/// A way to run a join.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Candidate {
    pub algorithm: JoinAlgorithm,
    pub build_side: BuildSide,
    /// Estimated nanoseconds on one thread.
    pub cost: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct JoinKey {
    pub left: Expr,
    pub right: Expr,
    /// `<=>`, as against `=`.
    pub null_safe: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum JoinAlgorithm {
    /// The build child is a broadcast `Exchange`, or a reuse of one.
    BroadcastHash,
    /// Both children are partitioned by the keys.
    ShuffledHash,
    /// Both children are sorted by the keys, ascending with NULLs first.
    SortMerge,
    /// There are no keys. The build child is a broadcast `Exchange`, or a reuse of one.
    BroadcastNestedLoop,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BuildSide {
    Left,
    Right,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Partitioning {
    /// Prints as `BroadcastExchange`. The join above indexes the rows by these keys.
    Broadcast(Vec<Expr>),
    Single,
    Hash(Vec<Expr>, usize),
    Range(Vec<Expr>, usize),
    /// The rows as they come, kept for operators in several places, as those of a CTE are.
    Unchanged,
}

impl BuildSide {
    /// The position of this side among a join's children.
    pub fn index(self) -> usize {
        self as usize
    }

    pub fn opposite(self) -> Self {
        if self == Self::Left { Self::Right } else { Self::Left }
    }
}

impl JoinKey {
    pub fn side(&self, side: BuildSide) -> &Expr {
        if side == BuildSide::Left { &self.left } else { &self.right }
    }
}

impl Join {
    /// The key expressions of one side.
    pub fn keys_of(&self, side: BuildSide) -> Vec<Expr> {
        self.keys.iter().map(|key| key.side(side).clone()).collect()
    }
}

impl JoinAlgorithm {
    pub fn is_broadcast(self) -> bool {
        matches!(self, Self::BroadcastHash | Self::BroadcastNestedLoop)
    }
}

macro_rules! expressions {
    ($operator:expr, $visit:ident, $iter:ident) => {
        match $operator {
            Operator::Filter(one) | Operator::Generate { generator: one, .. } => $visit(one),
            Operator::Scan(Scan { pushed_filters: list, .. })
            | Operator::Project(list)
            | Operator::Window(list)
            | Operator::Sort { order: list, .. }
            | Operator::Exchange {
                partitioning: Partitioning::Broadcast(list) | Partitioning::Hash(list, _) | Partitioning::Range(list, _),
                ..
            } => list.$iter().for_each($visit),
            Operator::Expand(projections) => projections.$iter().flatten().for_each($visit),
            Operator::HashAggregate(HashAggregate { keys, functions, results, .. }) => {
                keys.$iter().chain(functions).chain(results).for_each($visit)
            }
            Operator::Join(Join { keys, condition, .. }) => {
                keys.$iter().flat_map(|JoinKey { left, right, .. }| [left, right]).chain(condition).for_each($visit)
            }
            Operator::TakeOrderedAndProject { order, project, .. } => order.$iter().chain(project).for_each($visit),
            _ => {}
        }
    };
}

impl Operator {
    pub fn for_each_expression<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        expressions!(self, visit, iter)
    }

    pub fn for_each_expression_mut(&mut self, visit: &mut dyn FnMut(&mut Expr)) {
        expressions!(self, visit, iter_mut)
    }

    /// Whether `test` holds for each of the operator's own expressions.
    pub fn all_expressions(&self, test: impl Fn(&Expr) -> bool) -> bool {
        let mut all = true;
        self.for_each_expression(&mut |expr| all = all && test(expr));
        all
    }
}
