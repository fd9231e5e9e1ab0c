//! Physical plans.

use std::sync::Arc;

use firesteel_plan::{Attribute, TreeNode, with_stack};

use crate::Operator;

/// A physical plan: an operator, its children, its columns and its estimated size.
#[derive(Clone, Debug)]
pub struct SparkPlan(Arc<Node>);

#[derive(Debug)]
struct Node {
    operator: Operator,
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
        Self(Arc::new(Node { operator, children, output: output.into(), estimated_rows }))
    }

    /// A node over this one, with the same columns and size.
    pub fn wrap(&self, operator: Operator) -> Self {
        Self::new(operator, vec![self.clone()], self.0.output.clone(), self.estimated_rows())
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
        Self::new(self.operator().clone(), children, self.0.output.clone(), self.estimated_rows())
    }
}
