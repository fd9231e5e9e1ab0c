//! The physical operators. Each comment names the node's children in brackets.
//!
//! Expressions read `Attribute`s of the children, and hold no subquery but `SubqueryResult`.

use std::sync::Arc;

use firesteel_plan::table::TableRef;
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
        distinct: bool,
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
    /// Conjuncts of the `Filter` above, which still applies them, by which the table may skip data.
    pub pushed_filters: Vec<Expr>,
    pub dynamic_filters: Vec<DynamicFilter>,
    /// Whether the plan relies on the table's buckets.
    pub bucketed: bool,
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
    /// The rows as they come: a CTE that is computed once.
    Unchanged,
}
