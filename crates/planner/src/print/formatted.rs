//! `EXPLAIN FORMATTED`: an outline of numbered operators, then the details of each.

use std::fmt::Display;

use firesteel_plan::print::list;
use firesteel_plan::with_stack;
use rustc_hash::FxHashMap;

use super::Shown;
use super::label::{self, Names};
use crate::{AggregateMode, BuildSide, Operator, SparkPlan};

impl SparkPlan {
    /// The text of `EXPLAIN FORMATTED`, beneath its heading.
    pub fn formatted_string(&self) -> String {
        let mut order = Vec::new();
        let subqueries = self.nodes().filter(|node| matches!(node.operator(), Operator::Subquery(_)));
        std::iter::once(self).chain(subqueries).for_each(|root| children_first(Shown::of(root, None), &mut order));
        let numbers: FxHashMap<_, _> = order.iter().map(|shown| shown.node.address()).zip(1..).collect();
        let mut text = self.draw(&mut |shown| {
            let number = numbers.get(&shown.node.address()).unwrap_or(&0);
            format!("{}{} ({number})", if shown.stage.is_some() { "* " } else { "" }, title(shown.node.operator()))
        });
        let names = Names::of(self);
        text.push('\n');
        for (shown, number) in order.into_iter().zip(1..) {
            let stage = shown.stage.map(|stage| format!(" [codegen id : {stage}]")).unwrap_or_default();
            text += &format!("\n({number}) {}{stage}\n", label::name(shown.node.operator()));
            text.extend(details(shown, &names).into_iter().map(|line| line + "\n"));
        }
        text
    }
}

fn children_first<'a>(shown: Shown<'a>, order: &mut Vec<Shown<'a>>) {
    with_stack(|| shown.children().for_each(|child| children_first(child, order)));
    order.push(shown);
}

fn title(operator: &Operator) -> String {
    match operator {
        Operator::Join(join) => {
            let method = label::method(join.algorithm, join.build_side);
            let (name, side) = method.split_at(method.find(' ').unwrap_or(method.len()));
            format!("{name} {}{side}", join.join_type)
        }
        _ => label::name(operator),
    }
}

/// Such as `Input [2]: [a#1, b#2]`.
fn counted(name: &str, items: &[impl Display]) -> String {
    format!("{name} [{}]: {}", items.len(), list(items))
}

fn details(shown: Shown, names: &Names) -> Vec<String> {
    let node = shown.node;
    let mut lines: Vec<_> = shown.children().map(|child| counted("Input", child.node.output())).collect();
    if lines.is_empty() {
        lines.push(counted("Output", node.output()));
    }
    match node.operator() {
        Operator::Scan(scan) => {
            lines.extend(scan.table.location().map(|location| format!("Location: {location}")));
            lines.extend(names.scan_details(scan, node).into_iter().map(|(name, value)| format!("{name}: {value}")));
        }
        Operator::Filter(condition) => lines.push(format!("Condition : {condition}")),
        Operator::Project(items) => lines.insert(0, counted("Output", items)),
        Operator::HashAggregate(aggregate) => {
            lines.push(counted("Keys", &aggregate.keys));
            lines.push(format!("Functions [{}]: {}", aggregate.functions.len(), label::functions(aggregate)));
            lines.push(match aggregate.mode {
                AggregateMode::Partial => counted("Results", node.output()),
                AggregateMode::Final => counted("Results", &aggregate.results),
            });
        }
        Operator::Join(join) => {
            let condition = join.condition.as_ref().map_or("None".to_owned(), ToString::to_string);
            lines = vec![
                counted("Left keys", &label::join_keys(join, BuildSide::Left)),
                counted("Right keys", &label::join_keys(join, BuildSide::Right)),
                format!("Join type: {}", join.join_type),
                format!("Join condition: {condition}"),
            ];
        }
        _ => lines.extend(Some(names.arguments(node)).filter(|it| !it.is_empty()).map(|it| format!("Arguments: {it}"))),
    }
    lines
}
