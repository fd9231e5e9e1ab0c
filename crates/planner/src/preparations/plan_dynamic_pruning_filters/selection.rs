//! Chooses the filters that can be selective and that leave the exchanges an order in which to run.

use std::ops::Range;

use firesteel_plan::{ExprId, TreeNode, with_stack};
use rustc_hash::FxHashMap;

use super::Candidate;
use super::lineage::NodeColumn;
use crate::{DynamicFilter, Operator, SparkPlan};

/// A filter that is expected to keep more of the rows than this is not planned.
const MAX_KEPT: f64 = 0.9;
/// A filter can make its scan's exchange selective in turn, so the candidates are tried this many times.
const ROUNDS: usize = 3;

/// The filters for each scan, by its address, the most selective first.
pub(super) fn select(root: &SparkPlan, candidates: Vec<Candidate>) -> FxHashMap<usize, Vec<DynamicFilter>> {
    let mut filters: FxHashMap<_, Vec<_>> = FxHashMap::default();
    if candidates.is_empty() {
        return filters;
    }
    let mut scans = ScanNumbers::default();
    scans.visit(root);
    let mut waiting: Vec<_> = candidates.into_iter().filter_map(|candidate| Filter::new(candidate, &scans)).collect();
    // Where two filters exclude each other, the one that drops more rows wins.
    waiting.sort_by(|a, b| b.rows_dropped().total_cmp(&a.rows_dropped()));
    let mut chosen = Chosen(Vec::new());
    for _ in 0..ROUNDS {
        let before = chosen.0.len();
        waiting.retain(|filter| !chosen.offer(filter));
        if chosen.0.len() == before {
            break;
        }
    }
    chosen.0.sort_by(|a, b| a.kept.total_cmp(&b.kept));
    for filter in chosen.0.iter().filter(|filter| !chosen.is_implied(filter)) {
        let Candidate { source, target } = filter.candidate;
        let planned =
            DynamicFilter { column: target.attribute().clone(), exchange: filter.exchange, key: source.position };
        filters.entry(target.node.address()).or_default().push(planned);
    }
    filters
}

/// Numbers the scans from left to right, so that those beneath an exchange are a range.
#[derive(Default)]
struct ScanNumbers {
    beneath: FxHashMap<usize, Range<usize>>,
    count: usize,
    has_loop: bool,
}

impl ScanNumbers {
    fn visit(&mut self, plan: &SparkPlan) {
        let first = self.count;
        with_stack(|| plan.children().iter().for_each(|child| self.visit(child)));
        self.count += usize::from(matches!(plan.operator(), Operator::Scan(_)));
        self.has_loop |= matches!(plan.operator(), Operator::UnionLoopRef(_));
        if matches!(plan.operator(), Operator::Scan(_) | Operator::Exchange { .. } | Operator::ReusedExchange(_)) {
            self.beneath.insert(plan.address(), first..self.count);
        }
    }
}

#[derive(Clone)]
struct Filter<'a> {
    candidate: Candidate<'a>,
    exchange: ExprId,
    /// The number of the scan that it filters.
    scan: usize,
    /// The scans beneath its exchange.
    needs: Range<usize>,
    /// The scan's column that its keys come from.
    base: Option<NodeColumn<'a>>,
    /// The share of the keys that its exchange would hold, had it one row for each. It may be over 1.
    kept: f64,
}

impl<'a> Filter<'a> {
    fn new(candidate: Candidate<'a>, scans: &ScanNumbers) -> Option<Self> {
        let Candidate { source, target } = candidate;
        let (Operator::Exchange { id, .. } | Operator::ReusedExchange(id)) = source.node.operator() else {
            return None;
        };
        let data_type = &target.attribute().data_type;
        let suits = source.attribute().data_type == *data_type && !data_type.is_floating() && !data_type.is_nested();
        let rows = source.node.estimated_rows();
        // Collecting the keys must not cost more than dropping every row would save.
        let affordable = rows <= 2.0 * target.node.estimated_rows() || is_partition_column(target);
        if !suits || !affordable || (scans.has_loop && source.node.reads_outer_loop()) {
            return None;
        }
        let base = source.base();
        let kept = match (base.map(distinct), distinct(target)) {
            // Whole partitions are skipped for next to nothing, however poor the estimates.
            _ if is_partition_column(target) => 0.0,
            (Some(keys), values) if keys < values => rows.min(keys) / values,
            (keys, values) => rows / keys.unwrap_or(values),
        };
        let numbers = |column: NodeColumn| scans.beneath.get(&column.node.address()).cloned();
        Some(Self { candidate, exchange: *id, scan: numbers(target)?.start, needs: numbers(source)?, base, kept })
    }

    fn rows_dropped(&self) -> f64 {
        self.candidate.target.node.estimated_rows() * (1.0 - self.kept)
    }
}

/// The number of different values in a scan's column.
fn distinct(column: NodeColumn) -> f64 {
    let counted = match column.node.operator() {
        Operator::Scan(scan) => scan.table.statistics(scan.columns[column.position]).distinct,
        _ => None,
    };
    counted.map_or(column.node.estimated_rows(), |distinct| distinct as f64).max(1.0)
}

fn is_partition_column(column: NodeColumn) -> bool {
    matches!(column.node.operator(), Operator::Scan(scan) if scan.table.partition_columns().contains(&scan.columns[column.position]))
}

struct Chosen<'a>(Vec<Filter<'a>>);

impl<'a> Chosen<'a> {
    /// Takes the filter if it is worth having. Answers whether it is settled, as against not yet selective.
    fn offer(&mut self, filter: &Filter<'a>) -> bool {
        let Candidate { source, target } = filter.candidate;
        // The estimate of the exchange allows for the joins beneath it, but not for filters from elsewhere.
        let outside =
            self.0.iter().filter(|it| filter.needs.contains(&it.scan) && !is_within(&it.needs, &filter.needs));
        let kept = outside.map(|it| it.kept).product::<f64>() * filter.kept;
        if kept > MAX_KEPT {
            return false;
        }
        let repeated = self.0.iter().any(|it| it.candidate.source == source && it.candidate.target == target);
        if !repeated && !self.waits_for(&filter.needs, filter.scan) {
            self.0.push(Filter { kept, ..filter.clone() });
        }
        true
    }

    /// Whether `scan` is among `scans`, or must finish before one of them can start.
    fn waits_for(&self, scans: &Range<usize>, scan: usize) -> bool {
        let (mut followed, mut pending) = (vec![false; self.0.len()], vec![scans]);
        while let Some(scans) = pending.pop() {
            if scans.contains(&scan) {
                return true;
            }
            for (filter, followed) in self.0.iter().zip(&mut followed) {
                if scans.contains(&filter.scan) && !std::mem::replace(followed, true) {
                    pending.push(&filter.needs);
                }
            }
        }
        false
    }

    /// Whether another filter on the same column takes its keys from a scan that this one's exchange has filtered.
    fn is_implied(&self, filter: &Filter) -> bool {
        let Candidate { source, target } = filter.candidate;
        let mut rivals = self.0.iter().filter(|it| it.candidate.target == target).filter_map(|it| it.base);
        rivals.any(|base| self.0.iter().any(|it| it.candidate.source == source && it.candidate.target == base))
    }
}

fn is_within(inner: &Range<usize>, outer: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}
