//! Physical plans as text, in the format of Spark's `EXPLAIN`.

mod formatted;
mod label;
mod scan;

use std::fmt::{self, Display, Formatter};

use firesteel_plan::print::{Line, print_tree};
use firesteel_plan::{AttributeSet, ExprId, ExprKind, Patterns, TreeNode};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::{Operator, SparkPlan};

impl Display for SparkPlan {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&self.tree_string(&mut |_| String::new()))
    }
}

impl SparkPlan {
    /// The tree, with `suffix` at the end of each node's line. A `WholeStageCodegen` has no line, so its suffix follows
    /// that of its topmost operator.
    pub fn tree_string(&self, suffix: &mut dyn FnMut(&Self) -> String) -> String {
        let names = label::Names::of(self);
        self.draw(&mut |shown| {
            let stage = shown.stage.map(|stage| format!("*({stage}) ")).unwrap_or_default();
            let mut text = format!("{stage}{}{}", names.label(shown.node), suffix(shown.node));
            text.extend(shown.head.map(&mut *suffix));
            text
        })
    }

    /// The tree with each operator's estimate, and each join's cost beside those of the candidates that lost.
    pub fn cost_string(&self) -> String {
        self.tree_string(&mut |node| match node.operator() {
            Operator::WholeStageCodegen(_) => String::new(),
            Operator::Join(join) => {
                let mut costs = join.candidates.iter().map(|it| (it, format!("{:.3} ms", it.cost as f64 / 1e6)));
                let cost = costs.next().map(|(_, cost)| cost).unwrap_or_default();
                let lost = costs.map(|(it, cost)| format!("{} {cost}", label::method(it.algorithm, it.build_side)));
                format!(
                    ", Statistics(rowCount={:.0}, cost={cost}), Rejected: [{}]",
                    node.estimated_rows(),
                    lost.format(", ")
                )
            }
            _ => format!(", Statistics(rowCount={:.0})", node.estimated_rows()),
        })
    }

    /// Draws the nodes that show, each subquery beneath the first operator that uses it.
    fn draw(&self, text: &mut dyn FnMut(Shown) -> String) -> String {
        let subquery = |node| if let Operator::Subquery(id) = Self::operator(node) { Some((*id, node)) } else { None };
        let subqueries: FxHashMap<_, _> = self.nodes().filter_map(subquery).collect();
        let mut drawn = AttributeSet::default();
        print_tree(Shown::of(self, None), &mut |shown| match shown.node.operator() {
            Operator::Subquery(id) if !drawn.insert(*id) => {
                Line { text: format!("ReusedSubquery Subquery subquery#{}", id.0), inner: vec![], children: vec![] }
            }
            operator => Line {
                text: text(shown),
                inner: subqueries_of(operator).filter_map(|id| Some(Shown::of(subqueries.get(&id)?, None))).collect(),
                children: shown.children().collect(),
            },
        })
    }
}

/// A node that has a line of its own.
#[derive(Clone, Copy)]
struct Shown<'a> {
    node: &'a SparkPlan,
    stage: Option<usize>,
    /// The `WholeStageCodegen` of which it is the topmost operator.
    head: Option<&'a SparkPlan>,
}

impl<'a> Shown<'a> {
    fn of(node: &'a SparkPlan, stage: Option<usize>) -> Self {
        match node.parts() {
            (Operator::WholeStageCodegen(stage), [top]) => Self { node: top, stage: Some(*stage), head: Some(node) },
            (Operator::InputAdapter | Operator::WithSubqueries, [.., input]) => Self::of(input, None),
            _ => Self { node, stage, head: None },
        }
    }

    fn children(self) -> impl Iterator<Item = Self> {
        self.node.children().iter().map(move |child| Self::of(child, self.stage))
    }
}

/// The subqueries that an operator's expressions use, before or after `PlanSubqueries`.
fn subqueries_of(operator: &Operator) -> impl Iterator<Item = ExprId> {
    let mut ids = Vec::new();
    operator.for_each_expression(&mut |expr| {
        ids.extend(expr.walk(Patterns::SUBQUERY.or(Patterns::SUBQUERY_RESULT)).filter_map(|node| match node.kind() {
            ExprKind::SubqueryResult(id, _) => Some(*id),
            ExprKind::Subquery(subquery) => subquery.id,
            _ => None,
        }));
    });
    ids.into_iter()
}
