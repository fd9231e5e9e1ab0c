//! Window expressions that rewrites make or change.

use firesteel_plan::function::WindowFunction;
use firesteel_plan::*;

/// `row_number() OVER (PARTITION BY partition ORDER BY order)`.
pub fn row_number(partition: Vec<Expr>, order: Vec<Expr>) -> Expr {
    let frame = Frame { range: false, lower: FrameBound::UnboundedPreceding, upper: FrameBound::CurrentRow };
    let spec = WindowSpec { partition_keys: partition.len(), sort_orders: order.len(), frame: Some(frame) };
    let function = Expr::leaf(ExprKind::WindowFunction(WindowFunction::RowNumber));
    Expr::new(ExprKind::Window(spec), [vec![function], partition, order].concat())
}

/// The partition keys that a `Window` operator's expressions share.
pub fn partition_keys(list: &[Expr]) -> &[Expr] {
    match list.first().map(|item| item.unaliased().parts()) {
        Some((ExprKind::Window(spec), children)) => children.get(1..=spec.partition_keys).unwrap_or_default(),
        _ => &[],
    }
}

/// `item`, with its window also partitioned by `keys`.
pub fn partitioned_by(item: &Expr, keys: &[Expr]) -> Expr {
    item.replace(Patterns::WINDOW_EXPRESSION, &mut |node| {
        let (ExprKind::Window(spec), [function, rest @ ..]) = node.parts() else { return None };
        let spec = WindowSpec { partition_keys: spec.partition_keys + keys.len(), ..*spec };
        Some(Expr::new(ExprKind::Window(spec), [std::slice::from_ref(function), keys, rest].concat()))
    })
}
