//! What must hold of a physical plan, whichever rule made it.

use firesteel_plan::verify::{Inputs, Verdict, Verify, disjoint, same_types, types_of};
use firesteel_plan::{Attribute, Expr, ExprId};
use rustc_hash::FxHashMap;

use crate::{AggregateMode, Operator, SparkPlan};

type Exchanges<'a> = FxHashMap<ExprId, &'a SparkPlan>;

impl Verify for SparkPlan {
    fn columns(&self) -> &[Attribute] {
        self.output()
    }

    fn verify(&self) -> Verdict {
        let mut exchanges = Exchanges::default();
        for (id, exchange) in self.nodes().filter_map(|node| Some((node.exchange_id()?, node))) {
            if exchanges.insert(id, exchange).is_some() {
                return Err(format!("two exchanges have the id {}", id.0));
            }
        }
        self.nodes().try_for_each(|node| {
            expressions(node)?;
            output(node)?;
            reads_of_exchanges(node, &exchanges)
        })
    }
}

fn expressions(node: &SparkPlan) -> Verdict {
    let inputs = match node.parts() {
        (Operator::Scan(_), _) => Inputs::of(node.output()),
        // Its keys and functions are the partial one's, and read the input of that.
        (Operator::HashAggregate(aggregate), [partial]) if aggregate.mode == AggregateMode::Final => {
            let inputs = Inputs::of(partial.output());
            return aggregate.results.iter().try_for_each(|result| inputs.provide(result));
        }
        (Operator::Join(join), [left, right]) => {
            disjoint(left.output(), right.output())?;
            let sides = [Inputs::of(left.output()), Inputs::of(right.output())];
            for key in &join.keys {
                sides[0].provide(&key.left)?;
                sides[1].provide(&key.right)?;
                if !key.left.data_type().same_shape(key.right.data_type()) {
                    return Err(format!("the join keys {} and {} differ in type", key.left, key.right));
                }
            }
            Inputs::of(left.output().iter().chain(right.output()))
        }
        (_, children) => Inputs::of(children.iter().flat_map(SparkPlan::output)),
    };
    let mut all = Vec::new();
    node.operator().for_each_expression(&mut |expr| all.push(expr));
    all.into_iter().try_for_each(|expr| inputs.provide(expr))
}

/// A node's columns are stored, so they could fall out of step with what its operator gives.
fn output(node: &SparkPlan) -> Verdict {
    let computes = |items: &[Expr]| same_types("a projection", items.iter().map(Expr::data_type), node.output());
    let passes_on = |columns: &[Attribute]| same_types("an operator's input", types_of(columns), node.output());
    match node.parts() {
        (Operator::Project(items) | Operator::TakeOrderedAndProject { project: items, .. }, _) => computes(items),
        (Operator::Expand(projections), _) => projections.iter().try_for_each(|items| computes(items)),
        (Operator::HashAggregate(aggregate), _) => match aggregate.mode {
            AggregateMode::Final => computes(&aggregate.results),
            AggregateMode::Partial => computes(&[&aggregate.keys[..], &aggregate.functions].concat()),
        },
        (Operator::Join(join), [left, right]) => passes_on(&join.join_type.output(left.output(), right.output())),
        (Operator::Generate { .. } | Operator::Window(_), [input]) if !node.output().starts_with(input.output()) => {
            Err("an operator that appends columns does not begin with its input's".into())
        }
        (Operator::Generate { .. } | Operator::Window(_), _) => Ok(()),
        (Operator::WithSubqueries, [.., query]) => passes_on(query.output()),
        (_, inputs) => inputs.iter().try_for_each(|input| passes_on(input.output())),
    }
}

fn reads_of_exchanges(node: &SparkPlan, exchanges: &Exchanges) -> Verdict {
    let columns_of = |id: &ExprId| match exchanges.get(id) {
        Some(exchange) => Ok(exchange.output()),
        None => Err(format!("no exchange has the id {}", id.0)),
    };
    match node.operator() {
        Operator::ReusedExchange(id) => same_types("a reused exchange", types_of(columns_of(id)?), node.output()),
        Operator::Scan(scan) => scan.dynamic_filters.iter().try_for_each(|filter| {
            let key = columns_of(&filter.exchange)?.get(filter.key..=filter.key).unwrap_or_default();
            same_types("a dynamic filter's key", types_of(key), std::slice::from_ref(&filter.column))
        }),
        _ => Ok(()),
    }
}
