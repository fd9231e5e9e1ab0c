//! The line of each physical operator.

use firesteel_plan::print::list;
use firesteel_plan::table::IN_MEMORY;
use firesteel_plan::{Expr, ExprId};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::scan::{read_schema, source_filter};
use crate::distribution::window_spec;
use crate::*;

/// The exchanges of a plan, so that a dynamic filter can name its key.
pub(super) struct Names<'a>(FxHashMap<ExprId, &'a SparkPlan>);

impl<'a> Names<'a> {
    pub fn of(root: &'a SparkPlan) -> Self {
        Self(root.nodes().filter_map(|node| Some((node.exchange_id()?, node))).collect())
    }

    pub fn label(&self, node: &SparkPlan) -> String {
        let (name, arguments) = (name(node.operator()), self.arguments(node));
        let joined = arguments.is_empty()
            || matches!(
                node.operator(),
                Operator::Scan(_) | Operator::HashAggregate(_) | Operator::TakeOrderedAndProject { .. }
            );
        format!("{name}{}{arguments}", if joined { "" } else { " " })
    }

    pub fn arguments(&self, node: &SparkPlan) -> String {
        let output = || list(node.output());
        match node.operator() {
            Operator::Scan(scan) => {
                let details =
                    self.scan_details(scan, node).into_iter().map(|(name, value)| format!(" {name}: {value}"));
                format!("{}{}", output(), details.format(","))
            }
            Operator::LocalTableScan(rows) if rows.is_empty() => format!("<empty>, {}", output()),
            Operator::LocalTableScan(_) => output(),
            Operator::Range { start, end, step } => format!("({start}, {end}, step={step})"),
            Operator::Filter(condition) => condition.to_string(),
            Operator::Project(items) => list(items),
            Operator::Expand(projections) => format!("{}, {}", list(projections.iter().map(list)), output()),
            Operator::Generate { generator, outer } => format!("{generator}, {outer}, {}", output()),
            Operator::Sample { fraction, seed } => format!("0.0, {:?}, false, {seed}", f64::from_bits(*fraction)),
            Operator::HashAggregate(aggregate) => {
                format!("(keys={}, functions={}, output={})", aggregate_keys(aggregate), functions(aggregate), output())
            }
            Operator::Join(join) => join_arguments(join),
            Operator::Exchange { id, partitioning } => format!("{}, [plan_id={}]", partitioned(partitioning), id.0),
            Operator::ReusedExchange(id) => {
                format!("{}, {}", output(), self.0.get(id).map(|exchange| self.label(exchange)).unwrap_or_default())
            }
            Operator::Sort { order, global } => format!("{}, {global}, 0", list(order)),
            Operator::TakeOrderedAndProject { limit, offset, order, project } => {
                let offset = if *offset > 0 { format!(", offset={offset}") } else { String::new() };
                format!("(limit={limit}{offset}, orderBy={}, output={})", list(order), list(project))
            }
            Operator::Limit { limit: Some(limit), offset: 0 } => limit.to_string(),
            Operator::Limit { limit, offset } => format!("{}, {offset}", limit.map_or(-1, i128::from)),
            Operator::Window(functions) => {
                let (keys, order) = window_spec(functions);
                [functions, keys, order].into_iter().filter(|items| !items.is_empty()).map(list).join(", ")
            }
            Operator::UnionLoop { id, .. } | Operator::UnionLoopRef(id) => format!("{}, {}", id.0, output()),
            Operator::Subquery(id) => format!("subquery#{}", id.0),
            Operator::AdaptiveSparkPlan { is_final } => format!("isFinalPlan={is_final}"),
            _ => String::new(),
        }
    }

    /// What there is to say of a scan beyond its table and columns.
    pub fn scan_details(&self, scan: &Scan, node: &SparkPlan) -> Vec<(&'static str, String)> {
        let partition_columns = scan.table.partition_columns();
        let is_partition = |column: &firesteel_plan::Attribute| {
            node.position(column).is_some_and(|position| partition_columns.contains(&scan.columns[position]))
        };
        let is_in_files = scan.table.location().is_some();
        let [mut partition, mut data, mut pushed, mut dynamic] = [const { Vec::new() }; 4];
        for filter in &scan.pushed_filters {
            if filter.attributes().all(is_partition) {
                partition.push(filter.to_string());
            } else if is_in_files {
                data.push(filter.to_string());
                pushed.extend(source_filter(filter));
            } else {
                pushed.push(filter.to_string());
            }
        }
        for DynamicFilter { column, exchange, key } in &scan.dynamic_filters {
            let key = self.0.get(exchange).and_then(|source| source.output().get(*key)).into_iter().join("");
            let text = format!("dynamicpruningexpression({column} IN {key} [plan_id={}])", exchange.0);
            if is_partition(column) { &mut partition } else { &mut dynamic }.push(text);
        }
        let buckets = scan.table.bucketing().map(|stored| match scan.buckets {
            Some(read) if read < stored.buckets => format!("true, {} buckets (Coalesced to {read})", stored.buckets),
            Some(read) => format!("true, {read} buckets"),
            None => "false".to_owned(),
        });
        let filters = [
            ("DataFilters", data),
            ("PartitionFilters", partition),
            ("PushedFilters", pushed),
            ("DynamicFilters", dynamic),
        ];
        let filters = filters.into_iter().filter(|(_, all)| !all.is_empty()).map(|(name, all)| (name, list(all)));
        let is_pruned = !scan.usage.is_whole() || scan.columns.iter().any(|it| *it >= scan.table.schema().len());
        let schema = (is_in_files || is_pruned).then(|| ("ReadSchema", read_schema(scan).to_string()));
        buckets.map(|buckets| ("Bucketed", buckets)).into_iter().chain(filters).chain(schema).collect()
    }
}

pub(super) fn name(operator: &Operator) -> String {
    let name = match operator {
        Operator::Scan(Scan { name, table, .. }) => {
            return match (table.format(), table.location()) {
                (IN_MEMORY, _) => format!("InMemoryTableScan {name}"),
                (format, Some(_)) => format!("FileScan {format} {name}"),
                (format, None) => format!("Scan {format} {name}"),
            };
        }
        Operator::Join(join) => return format!("{:?}Join", join.algorithm),
        Operator::LocalTableScan(_) => "LocalTableScan",
        Operator::Range { .. } => "Range",
        Operator::ColumnarToRow => "ColumnarToRow",
        Operator::Filter(_) => "Filter",
        Operator::Project(_) => "Project",
        Operator::Expand(_) => "Expand",
        Operator::Generate { .. } => "Generate",
        Operator::Sample { .. } => "Sample",
        Operator::HashAggregate(_) => "HashAggregate",
        Operator::Exchange { partitioning: Partitioning::Broadcast(_), .. } => "BroadcastExchange",
        Operator::Exchange { .. } => "Exchange",
        Operator::ReusedExchange(_) => "ReusedExchange",
        Operator::Sort { .. } => "Sort",
        Operator::TakeOrderedAndProject { .. } => "TakeOrderedAndProject",
        Operator::Limit { .. } => "CollectLimit",
        Operator::Window(_) => "Window",
        Operator::Union => "Union",
        Operator::UnionLoop { .. } => "UnionLoop",
        Operator::UnionLoopRef(_) => "UnionLoopRef",
        Operator::WithSubqueries => "WithSubqueries",
        Operator::Subquery(_) => "Subquery",
        Operator::WholeStageCodegen(_) => "WholeStageCodegen",
        Operator::InputAdapter => "InputAdapter",
        Operator::AdaptiveSparkPlan { .. } => "AdaptiveSparkPlan",
    };
    name.to_owned()
}

/// Such as `BroadcastHashJoin BuildRight`.
pub(super) fn method(algorithm: JoinAlgorithm, side: BuildSide) -> String {
    match algorithm {
        JoinAlgorithm::SortMerge => "SortMergeJoin".to_owned(),
        _ => format!("{algorithm:?}Join Build{side:?}"),
    }
}

/// One side's keys. Those compared by `<=>` say so.
pub(super) fn join_keys(join: &Join, side: BuildSide) -> Vec<String> {
    let text = |key: &JoinKey| {
        if key.null_safe { format!("nullsafe({})", key.side(side)) } else { key.side(side).to_string() }
    };
    join.keys.iter().map(text).collect()
}

fn join_arguments(join: &Join) -> String {
    let [left, right] = [BuildSide::Left, BuildSide::Right].map(|side| list(join_keys(join, side)));
    let (join_type, side) = (join.join_type.to_string(), format!("Build{:?}", join.build_side));
    let mut arguments = match join.algorithm {
        JoinAlgorithm::BroadcastNestedLoop => vec![side, join_type],
        JoinAlgorithm::SortMerge => vec![left, right, join_type],
        _ => vec![left, right, join_type, side],
    };
    arguments.extend(join.condition.as_ref().map(Expr::to_string));
    arguments.extend((join.algorithm == JoinAlgorithm::BroadcastHash).then(|| join.null_aware.to_string()));
    arguments.join(", ")
}

fn aggregate_keys(aggregate: &HashAggregate) -> String {
    match aggregate.mode {
        AggregateMode::Partial => list(&aggregate.keys),
        AggregateMode::Final => list(aggregate.keys.iter().filter_map(Expr::to_attribute)),
    }
}

pub(super) fn functions(aggregate: &HashAggregate) -> String {
    let prefix = if aggregate.mode == AggregateMode::Partial { "partial_" } else { "" };
    list(aggregate.functions.iter().map(|function| format!("{prefix}{}", function.unaliased())))
}

fn partitioned(partitioning: &Partitioning) -> String {
    match partitioning {
        Partitioning::Broadcast(keys) if keys.is_empty() => "IdentityBroadcastMode".to_owned(),
        Partitioning::Broadcast(keys) => format!("HashedRelationBroadcastMode(List({}))", keys.iter().format(", ")),
        Partitioning::Single => "SinglePartition".to_owned(),
        Partitioning::Hash(keys, partitions) => format!("hashpartitioning({}, {partitions})", keys.iter().format(", ")),
        Partitioning::Range(order, partitions) => {
            format!("rangepartitioning({}, {partitions})", order.iter().format(", "))
        }
        Partitioning::Unchanged => "UnchangedPartitioning".to_owned(),
    }
}
