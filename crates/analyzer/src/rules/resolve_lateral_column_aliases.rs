//! Splits a select list whose items use earlier aliases into layers, so that each item is computed once.

use firesteel_plan::{AttributeSet, Expr, ExprId, ExprKind, Patterns, Plan, PlanKind, TreeNode};
use firesteel_types::Result;
use rustc_hash::FxHashMap;

use super::AnalyzerRule;
use super::extract_window_expressions::{alias_id, split_aggregate};
use crate::columns::select_all;
use crate::errors::about;
use crate::expressions::column_of;
use crate::scope::Scope;

pub const RESOLVE_LATERAL_COLUMN_ALIASES: AnalyzerRule =
    AnalyzerRule::whole("ResolveLateralColumnAliasReference", Patterns::ALIAS, resolve)
        .summary("Computes a select item below the later items that use its alias.")
        .required();

fn resolve(plan: &Plan, scope: &Scope) -> Result<Option<Plan>> {
    let (PlanKind::Project(list) | PlanKind::Aggregate { results: list, .. }, [input]) = plan.parts() else {
        return Ok(None);
    };
    if !plan.is_resolved() {
        return Ok(None);
    }
    let aliases: AttributeSet = list.iter().filter_map(alias_id).collect();
    let uses_alias = |expr: &Expr| expr.attributes().any(|column| aliases.contains(&column.id));
    if aliases.is_empty() || !list.iter().any(uses_alias) {
        return Ok(None);
    }
    for node in list.iter().flat_map(|item| item.walk(Patterns::WINDOW_EXPRESSION.or(Patterns::AGGREGATE_EXPRESSION))) {
        let condition = match node.kind() {
            ExprKind::Window(_) => "UNSUPPORTED_FEATURE.LATERAL_COLUMN_ALIAS_IN_WINDOW",
            ExprKind::Aggregate { .. } => "UNSUPPORTED_FEATURE.LATERAL_COLUMN_ALIAS_IN_AGGREGATE_FUNC",
            _ => continue,
        };
        if uses_alias(node) {
            return Err(about(node, condition, "cannot use an alias of its own select list"));
        }
    }
    let PlanKind::Aggregate { keys, .. } = plan.kind() else { return Ok(Some(layered(list, input))) };
    let (below, above) =
        split_aggregate(keys, list, |item| uses_alias(item) || item.contains(Patterns::WINDOW_EXPRESSION), scope)?;
    Ok(Some(layered(&above, &input.aggregate(keys.clone(), below))))
}

fn layered(list: &[Expr], input: &Plan) -> Plan {
    let used: AttributeSet = list.iter().flat_map(Expr::attributes).map(|column| column.id).collect();
    let (mut layers, mut layer_of) = (Vec::<Vec<Expr>>::new(), FxHashMap::<ExprId, usize>::default());
    let mut place = |item: &Expr| {
        let Some(id) = alias_id(item).filter(|id| used.contains(id)) else { return item.clone() };
        let layer = item.attributes().filter_map(|column| layer_of.get(&column.id)).max().map_or(0, |below| below + 1);
        layers.resize_with(layers.len().max(layer + 1), Vec::new);
        layers[layer].push(item.clone());
        layer_of.insert(id, layer);
        column_of(item)
    };
    let top = list.iter().map(&mut place).collect();
    layers
        .into_iter()
        .fold(input.clone(), |plan, layer| plan.project([select_all(plan.output()), layer].concat()))
        .project(top)
}
