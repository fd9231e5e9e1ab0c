//! The stages of a query, and the pipelines into each.

use firesteel_columns::fold::Fold;
use firesteel_plan::table::{ColumnUsage, TableRef};
use firesteel_plan::{AttributeSet, Expr, ExprId};
use firesteel_runtime::Interval;
use firesteel_runtime::sort::SortKey;
use firesteel_types::DataType;
use rustc_hash::FxHashMap;

use crate::{Register, Step, as_register};

/// A position in [`Graph::stages`].
pub type StageId = usize;

#[derive(Debug, Default)]
pub struct Graph {
    pub stages: Vec<Stage>,
    pub root: StageId,
    /// The stage of each exchange.
    pub exchanges: FxHashMap<ExprId, StageId>,
    /// The stage of each recursion.
    pub loops: FxHashMap<ExprId, StageId>,
    /// The exchanges that more than one operator reads.
    pub shared: AttributeSet,
    /// The stages whose values are the first parameters. The run's own parameters follow them.
    pub subqueries: Vec<StageId>,
    pub builds: Vec<Build>,
    /// For each `Step::Count`, the address of the plan node whose rows it counts.
    pub counted: Vec<usize>,
}

/// Pipelines into one sink, whose result is pages. Their rows count as coming one pipeline after another.
#[derive(Debug)]
pub struct Stage {
    pub pipelines: Vec<Pipeline>,
    pub sink: Sink,
    /// The types of the pipelines' outputs.
    pub types: Vec<DataType>,
    /// The parameters, among those of subqueries, that it reads.
    pub subqueries: Vec<usize>,
    pub exchange: Option<ExprId>,
    /// Every stage whose rows it may read, in ascending order. It is given no others.
    pub inputs: Vec<StageId>,
    /// The recursions, by their own stages, in each of whose rounds its rows may differ.
    pub loops: Vec<StageId>,
    /// The planner's guess at the rows that enter the sink.
    pub estimated_rows: f64,
}

/// Columns are positions among the pipelines' outputs, and expressions read them as `BoundReference`s.
#[derive(Debug)]
pub enum Sink {
    /// The rows in order, after `offset` and up to `limit`.
    Collect {
        limit: Option<u64>,
        offset: u64,
    },
    /// The rows, with those whose keys hash alike together.
    Partition(Vec<usize>),
    Sort(Vec<SortKey>),
    TopK {
        keys: Vec<SortKey>,
        limit: u64,
        offset: u64,
    },
    /// The first `keys` outputs are the keys. The result is the keys and then the states.
    Aggregate {
        keys: usize,
        states: Vec<SinkState>,
        /// An opaque state needs the rows in order, and cannot restore it as picks and lists do.
        ordered: bool,
    },
    /// The rows, which are sorted, with a column added for each window function.
    Window(Vec<Expr>),
    /// The rows, which are sorted, with the start and end of the rows of `build` that have equal keys.
    Merge {
        keys: Vec<Expr>,
        build: usize,
    },
    /// The rows, and those of `step` again and again, until it gives none.
    Loop {
        step: StageId,
        max_depth: Option<i64>,
        limit: Option<u64>,
    },
}

/// A state of an aggregate sink, whose inputs are the sink's columns.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SinkState {
    pub fold: Fold,
    pub inputs: Vec<usize>,
    pub data_type: DataType,
}

/// A join's build side.
#[derive(Debug)]
pub struct Build {
    pub stage: StageId,
    /// Over the stage's columns, each with whether NULL matches NULL.
    pub keys: Vec<(Expr, bool)>,
    /// Over the stage's columns: what a probe's interval must overlap.
    pub interval: Option<Interval<Expr>>,
    /// The stage's columns that a pipeline reads.
    pub payload: Vec<bool>,
    pub merged: bool,
    pub marked: bool,
    /// Nothing but a mark comes of a match, so a row that has one need not be tried again.
    pub only_marked: bool,
    /// It is the subquery of a `NOT IN`.
    pub null_aware: bool,
    /// No probe asks for more than whether a key is present.
    pub existence: bool,
    /// How many pipelines probe it.
    pub probes: usize,
}

#[derive(Clone, Debug)]
pub struct Pipeline {
    pub source: Source,
    pub registers: Vec<Register>,
    pub steps: Vec<Step>,
    /// The join table that is `table` in a register or a probe is `Graph::builds[builds[table]]`.
    pub builds: Vec<usize>,
    /// `None` if it only marks a build side's rows.
    pub outputs: Option<Vec<Expr>>,
    /// Its operators print with `*(n)`.
    pub compilable: bool,
}

#[derive(Clone, Debug)]
pub enum Source {
    Table(TableSource),
    Range {
        start: i64,
        end: i64,
        step: i64,
    },
    Rows(firesteel_columns::BatchList),
    Stage(StageId),
    Exchange(ExprId),
    /// Rows that a spilling stage has set aside under this number, in a pipeline of its own making.
    Staged(usize),
    /// The rows that a recursion's latest step gave.
    LoopRows(ExprId),
    /// Whether each row of a build side has matched, and then its columns.
    BuildRows(usize),
    /// The output of a pipeline for the other back end, a batch at a time.
    Pipeline(Box<Pipeline>),
}

#[derive(Clone, Debug)]
pub struct TableSource {
    pub table: TableRef,
    pub columns: Vec<usize>,
    pub usage: ColumnUsage,
    pub types: Vec<DataType>,
    /// Over positions in `columns`.
    pub filters: Vec<Expr>,
    pub dynamic_filters: Vec<DynamicFilter>,
}

/// The source's `column` must be among the values of column `key` of an exchange.
#[derive(Clone, Copy, Debug)]
pub struct DynamicFilter {
    pub column: usize,
    pub exchange: ExprId,
    pub key: usize,
}

impl Stage {
    /// The source, if its first columns enter the sink untouched.
    pub fn passed_source(&self) -> Option<&Source> {
        match &self.pipelines[..] {
            [pipeline] if pipeline.passes_through() => Some(&pipeline.source),
            _ => None,
        }
        .filter(|source| {
            matches!(source, Source::Rows(_) | Source::Stage(_) | Source::Exchange(_) | Source::LoopRows(_))
        })
    }
}

impl Sink {
    /// Whether it gives just the rows that enter it.
    pub fn is_plain(&self) -> bool {
        matches!(self, Self::Collect { limit: None, offset: 0 })
    }

    pub fn is_loop(&self) -> bool {
        matches!(self, Self::Loop { .. })
    }

    /// Whether it has expressions of its own.
    pub fn evaluates(&self) -> bool {
        matches!(self, Self::Window(_) | Self::Merge { .. })
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Collect { limit: None, offset: 0 } => "Exchange",
            Self::Collect { .. } => "Limit",
            Self::Partition(_) => "Exchange hashpartitioning",
            Self::Sort(_) => "Sort",
            Self::TopK { .. } => "TakeOrderedAndProject",
            Self::Aggregate { .. } => "HashAggregate",
            Self::Window(_) => "Window",
            Self::Merge { .. } => "SortMergeJoin",
            Self::Loop { .. } => "UnionLoop",
        }
    }
}

impl Pipeline {
    /// Whether its outputs are just the source's first columns.
    pub fn passes_through(&self) -> bool {
        let is_source = |(at, output)| as_register(output).is_some_and(|it| self.registers[it] == Register::Source(at));
        self.steps.is_empty() && self.outputs.as_ref().is_some_and(|outputs| outputs.iter().enumerate().all(is_source))
    }

    /// The source of the first pipeline of its chain.
    pub fn first_source(&self) -> &Source {
        &self.chain().last().unwrap_or(self).source
    }

    /// This pipeline and those that feed it, the last first.
    pub fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |pipeline| match &pipeline.source {
            Source::Pipeline(inner) => Some(inner),
            _ => None,
        })
    }
}
