//! Physical plans.

use std::sync::Arc;

use firesteel_plan::{Attribute, Expr, ExprId, Patterns, RuleContext, TreeNode, with_stack};

use crate::{Operator, Partitioning};

/// A physical plan: an operator, its children, its columns and its estimated size.
#[derive(Clone, Debug)]
pub struct SparkPlan(Arc<Node>);

#[derive(Debug)]
struct Node {
    operator: Arc<Operator>,
    children: Vec<SparkPlan>,
    output: Arc<[Attribute]>,
    estimated_rows: f64,
}

impl Drop for Node {
    fn drop(&mut self) {
        with_stack(|| drop(std::mem::take(&mut self.children)));
    }
}

impl SparkPlan {
    pub fn new(
        operator: Operator,
        children: Vec<Self>,
        output: impl Into<Arc<[Attribute]>>,
        estimated_rows: f64,
    ) -> Self {
        Self(Arc::new(Node { operator: Arc::new(operator), children, output: output.into(), estimated_rows }))
    }

    /// A node over this one, with the same columns and size.
    pub fn wrap(&self, operator: Operator) -> Self {
        Self::new(operator, vec![self.clone()], self.0.output.clone(), self.estimated_rows())
    }

    /// A new exchange over this node.
    pub(crate) fn exchange(&self, partitioning: Partitioning, context: &RuleContext) -> Self {
        self.wrap(Operator::Exchange { id: context.ids.next(), partitioning })
    }

    pub fn operator(&self) -> &Operator {
        &self.0.operator
    }

    /// The operator and the children, for matching on both.
    pub fn parts(&self) -> (&Operator, &[Self]) {
        (&self.0.operator, &self.0.children)
    }

    pub fn with_operator(&self, operator: Operator) -> Self {
        Self::new(operator, self.0.children.clone(), self.0.output.clone(), self.estimated_rows())
    }

    pub fn output(&self) -> &[Attribute] {
        &self.0.output
    }

    pub fn estimated_rows(&self) -> f64 {
        self.0.estimated_rows
    }

    /// Every node, parents first.
    pub fn nodes(&self) -> impl Iterator<Item = &Self> {
        self.walk(Patterns::ALL)
    }

    /// The operator beneath any nodes that only mark stages.
    pub fn unmarked(&self) -> &Self {
        match self.parts() {
            (Operator::WholeStageCodegen(_) | Operator::InputAdapter, [child]) => child.unmarked(),
            _ => self,
        }
    }

    /// The node's id, if it is an `Exchange`.
    pub fn exchange_id(&self) -> Option<ExprId> {
        if let Operator::Exchange { id, .. } = self.operator() { Some(*id) } else { None }
    }

    /// Whether it reads the latest step of a recursion that encloses it, so that its rows cannot be kept.
    pub(crate) fn reads_outer_loop(&self) -> bool {
        let mut own = Vec::new();
        self.nodes().any(|node| match node.operator() {
            Operator::UnionLoop { id, .. } => {
                own.push(*id);
                false
            }
            Operator::UnionLoopRef(id) => !own.contains(id),
            _ => false,
        })
    }

    /// The position of a column in the output.
    pub(crate) fn position(&self, column: &Attribute) -> Option<usize> {
        self.output().iter().position(|other| other == column)
    }

    /// Replaces the topmost nodes that `replace` answers for in this operator's own expressions.
    pub(crate) fn replace_expressions(
        &self,
        patterns: Patterns,
        replace: &mut dyn FnMut(&Expr) -> Option<Expr>,
    ) -> Option<Self> {
        if self.operator().all_expressions(|expr| !expr.contains(patterns)) {
            return None;
        }
        let mut operator = self.operator().clone();
        operator.for_each_expression_mut(&mut |expr| *expr = expr.replace(patterns, replace));
        (operator != *self.operator()).then(|| self.with_operator(operator))
    }

    /// Tells this node apart from all others that are alive. Metrics are kept under it.
    pub fn address(&self) -> usize {
        Arc::as_ptr(&self.0) as usize
    }
}

impl TreeNode for SparkPlan {
    fn children(&self) -> &[Self] {
        &self.0.children
    }

    fn with_children(&self, children: Vec<Self>) -> Self {
        let Node { operator, output, estimated_rows, .. } = &*self.0;
        Self(Arc::new(Node {
            operator: operator.clone(),
            children,
            output: output.clone(),
            estimated_rows: *estimated_rows,
        }))
    }
}
