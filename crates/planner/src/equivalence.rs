//! Finds the parts of a physical plan that give the same rows, whatever their columns' ids and names.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use firesteel_plan::{Attribute, Expr, ExprId, ExprKind, JoinType, Patterns, Positions, TreeNode, with_stack};
use firesteel_types::DataType;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHasher};

use crate::{AggregateMode, Operator, Partitioning, SparkPlan};

/// For each of `nodes` that gives the same rows as an earlier one, the id of the first such.
pub(crate) fn first_equals(root: &SparkPlan, nodes: Vec<(ExprId, &SparkPlan)>) -> FxHashMap<ExprId, ExprId> {
    let mut kept = FxHashMap::default();
    if nodes.len() < 2 {
        return kept;
    }
    // Most nodes resemble no other, and are spared the cost of a canonical form.
    let outlines: Vec<_> = nodes.iter().map(|(_, node)| outline(node)).collect();
    let counts = outlines.iter().counts();
    let (mut numbering, mut firsts) = (None, FxHashMap::default());
    for ((id, node), _) in nodes.into_iter().zip(&outlines).filter(|(_, outline)| counts[outline] > 1) {
        let number = numbering.get_or_insert_with(|| Numbering::of(root)).number(node);
        let first = *firsts.entry(number).or_insert(id);
        if first != id {
            kept.insert(id, first);
        }
    }
    kept
}

/// A quick hash of the operators down to the next exchanges, equal for nodes that give the same rows.
fn outline(plan: &SparkPlan) -> u64 {
    let (mut hasher, mut pending) = (FxHasher::default(), plan.children().iter().collect_vec());
    while let Some(node) = pending.pop() {
        node.output().len().hash(&mut hasher);
        if node.exchange_id().is_some() {
            continue;
        }
        node.operator().for_each_expression(&mut |expr| {
            expr.walk(Patterns::LITERAL)
                .filter_map(Expr::as_literal)
                .map(|it| FxBuildHasher.hash_one(it))
                .max()
                .hash(&mut hasher);
        });
        match node.operator() {
            Operator::Scan(scan) => (&scan.table, &scan.columns).hash(&mut hasher),
            _ => pending.extend(node.children()),
        }
    }
    hasher.finish()
}

/// An operator without its ids, the numbers of its children, and the types of its columns.
type Form = (Operator, Vec<u32>, Vec<DataType>);

/// Gives nodes the same number exactly when they have the same form.
struct Numbering<'a> {
    /// The exchanges and subqueries, which other nodes name.
    named: FxHashMap<ExprId, &'a SparkPlan>,
    by_address: FxHashMap<usize, u32>,
    by_form: FxHashMap<Form, u32>,
}

impl<'a> Numbering<'a> {
    fn of(root: &'a SparkPlan) -> Self {
        let named = root.nodes().filter_map(|node| match node.operator() {
            Operator::Exchange { id, .. } | Operator::Subquery(id) => Some((*id, node)),
            _ => None,
        });
        Self { named: named.collect(), by_address: FxHashMap::default(), by_form: FxHashMap::default() }
    }

    fn number(&mut self, plan: &SparkPlan) -> u32 {
        let plan = plan.unmarked();
        if let Some(number) = self.by_address.get(&plan.address()) {
            return *number;
        }
        let number = with_stack(|| match plan.operator() {
            Operator::ReusedExchange(id)
                if let Some(&exchange) = self.named.get(id)
                    && !is_unique(exchange.operator()) =>
            {
                self.number(exchange)
            }
            operator => {
                let form = (!is_unique(operator)).then(|| self.form(plan));
                let unused = self.by_address.len() as u32;
                form.map_or(unused, |form| *self.by_form.entry(form).or_insert(unused))
            }
        });
        self.by_address.insert(plan.address(), number);
        number
    }

    /// The number of an exchange or a subquery, in the guise of an id.
    fn renamed(&mut self, id: ExprId) -> ExprId {
        self.named.get(&id).copied().map_or(id, |node| ExprId(self.number(node)))
    }

    fn form(&mut self, plan: &SparkPlan) -> Form {
        let mut operator = plan.operator().clone();
        let anonymous = |position: usize| Attribute::new(ExprId(position as u32), "", DataType::Null, true);
        match &mut operator {
            Operator::Scan(scan) => {
                scan.name = Arc::default();
                for filter in &mut scan.dynamic_filters {
                    filter.column = anonymous(plan.position(&filter.column).unwrap_or(usize::MAX));
                    filter.exchange = self.renamed(filter.exchange);
                }
            }
            // The partial aggregate beneath has the keys and functions.
            Operator::HashAggregate(aggregate) if aggregate.mode == AggregateMode::Final => {
                (aggregate.keys, aggregate.functions) = Default::default();
            }
            Operator::Join(join) => {
                join.candidates = Arc::default();
                if let JoinType::Existence(exists) = &mut join.join_type {
                    *exists = anonymous(0);
                }
            }
            Operator::Exchange { id, .. } | Operator::Subquery(id) => *id = ExprId(0),
            _ => {}
        }
        let inputs = if plan.children().is_empty() { std::slice::from_ref(plan) } else { plan.children() };
        let positions = Positions::of(inputs.iter().flat_map(SparkPlan::output));
        operator.for_each_expression_mut(&mut |expr| *expr = self.renamed_subqueries(expr).canonical_over(&positions));
        let children = plan.children().iter().map(|child| self.number(child)).collect();
        (operator, children, plan.output().iter().map(|column| column.data_type.clone()).collect())
    }

    fn renamed_subqueries(&mut self, expr: &Expr) -> Expr {
        expr.replace(Patterns::SUBQUERY_RESULT, &mut |node| match node.kind() {
            ExprKind::SubqueryResult(id, data_type) => {
                Some(Expr::leaf(ExprKind::SubqueryResult(self.renamed(*id), data_type.clone())))
            }
            _ => None,
        })
    }
}

/// Whether the operator equals no other: its rows can differ from run to run or from step to step, or it computes a
/// CTE that must stay for its other readers.
fn is_unique(operator: &Operator) -> bool {
    matches!(operator, Operator::UnionLoopRef(_) | Operator::Exchange { partitioning: Partitioning::Unchanged, .. })
        || !operator.all_expressions(Expr::is_deterministic)
}
