//! An aggregate is a final `HashAggregate` over a partial one, with its keys and functions named apart from its results.

use firesteel_plan::{Attribute, Expr, ExprKind, Name, Patterns, RuleContext, TreeNode};
use rustc_hash::FxHashMap;

use crate::{AggregateMode, HashAggregate, Operator, SparkPlan};

pub(super) fn plan(
    keys: &[Expr],
    results: &[Expr],
    input: SparkPlan,
    (output, rows): (&[Attribute], f64),
    context: &RuleContext,
) -> SparkPlan {
    let mut named = Named { context, keys: vec![], functions: vec![], columns: FxHashMap::default() };
    keys.iter().for_each(|key| named.add_key(key));
    let results = results.iter().map(|result| named.rewrite(result)).collect();
    let Named { keys, functions, .. } = named;
    let states: Vec<_> = keys.iter().chain(&functions).filter_map(Expr::to_attribute).collect();
    let partial = HashAggregate { mode: AggregateMode::Partial, keys, functions, results: vec![] };
    let whole = HashAggregate { mode: AggregateMode::Final, results, ..partial.clone() };
    let partial = SparkPlan::new(Operator::HashAggregate(partial), vec![input], states, rows);
    SparkPlan::new(Operator::HashAggregate(whole), vec![partial], output, rows)
}

struct Named<'a> {
    context: &'a RuleContext,
    keys: Vec<Expr>,
    functions: Vec<Expr>,
    /// The column that holds each key and each function.
    columns: FxHashMap<Expr, Expr>,
}

impl Named<'_> {
    /// An alias of `expr`, and the column that it gives.
    fn name(&self, expr: &Expr, name: impl Into<Name>) -> (Expr, Expr) {
        let column = Attribute::new(self.context.ids.next(), name, expr.data_type().clone(), expr.nullable());
        (expr.alias(column.name.clone(), column.id), column.expr())
    }

    fn add_key(&mut self, key: &Expr) {
        let value = key.unaliased();
        // A result may name the key as it was before it was normalized.
        let written = if let (ExprKind::NormalizeNaNAndZero, [written]) = value.parts() { written } else { value };
        let (named, column) = match (key.to_attribute(), written.as_attribute()) {
            _ if value.is_deterministic() && self.columns.contains_key(value) => return,
            (Some(column), _) => (key.clone(), column.expr()),
            (None, Some(column)) => self.name(value, column.name.clone()),
            (None, None) => self.name(value, "_groupingexpression"),
        };
        self.keys.push(named);
        // A constant stays one, since functions prepare their constant arguments.
        if value.as_literal().is_none() {
            for form in [value.clone(), written.clone(), written.canonical()] {
                self.columns.insert(form, column.clone());
            }
        }
    }

    /// A result, over the columns of the keys and functions.
    fn rewrite(&mut self, result: &Expr) -> Expr {
        let rewritten = result.replace(Patterns::ALL, &mut |node| match node.kind() {
            ExprKind::Aggregate { .. } => Some(self.function(node)),
            ExprKind::Alias { .. } => None,
            _ => self.key(node),
        });
        match result.as_attribute() {
            Some(column) if rewritten != *result => rewritten.alias(column.name.clone(), column.id),
            _ => rewritten,
        }
    }

    fn key(&self, node: &Expr) -> Option<Expr> {
        let commuted = || (!node.contains(Patterns::AGGREGATE_EXPRESSION)).then(|| node.canonical());
        self.columns.get(node).or_else(|| self.columns.get(&commuted()?)).cloned()
    }

    fn function(&mut self, call: &Expr) -> Expr {
        if let Some(column) = self.columns.get(call).filter(|_| call.is_deterministic()) {
            return column.clone();
        }
        let name = if let ExprKind::Aggregate { function, .. } = call.kind() { &function.signature.name } else { "" };
        let (named, column) = self.name(call, name);
        self.functions.push(named);
        self.columns.insert(call.clone(), column.clone());
        column
    }
}
