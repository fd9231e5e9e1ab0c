//! `get_json_object(s, '$.a')` and `get_json_object(s, '$.b')` become two fields of one call. That is done for an
//! operator together with the filters and projections beneath it, since those run as one loop.

use firesteel_plan::function::ScalarRole;
use firesteel_plan::*;
use firesteel_types::{DataType, Result, StructField};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{calls, for_fields, has_role};
use crate::algebra::columns::map_expressions;

/// A function that gives a field for each of several paths.
struct Shared<'a> {
    function: ExprKind,
    positions: FxHashMap<&'a str, usize>,
}

/// By the text that is parsed.
type SharedCalls<'a> = FxHashMap<&'a Expr, Shared<'a>>;

pub(super) fn share(plan: &Plan) -> Result<Option<Plan>> {
    if !plan.contains(Patterns::FUNCTION) {
        return Ok(None);
    }
    let run = std::iter::successors(Some(plan), |node| fused_input(node));
    let by_text = run.flat_map(|node| calls(node, ScalarRole::JsonPath));
    let by_text = by_text.filter_map(|call| text_and_path(call).map(|(text, path)| (text, (call, path))));
    let shared = by_text.into_group_map().into_iter().filter_map(|(text, uses)| Some((text, shared_call(&uses)?)));
    rewrite_run(plan, &shared.collect())
}

fn fused_input(node: &Plan) -> Option<&Plan> {
    let [input] = node.children() else { return None };
    matches!(input.kind(), PlanKind::Project(_) | PlanKind::Filter(_)).then_some(input)
}

fn text_and_path(call: &Expr) -> Option<(&Expr, &str)> {
    let [text, path] = call.children() else { return None };
    Some((text, path.as_literal()?.as_str()?)).filter(|_| has_role(call, ScalarRole::JsonPath))
}

fn shared_call<'a>(uses: &[(&Expr, &'a str)]) -> Option<Shared<'a>> {
    let paths = uses.iter().map(|(_, path)| *path).unique().collect_vec();
    if paths.len() < 2 {
        return None;
    }
    let fields = paths.iter().map(|path| StructField::new(*path, DataType::String, true)).collect();
    let function = for_fields(uses[0].0, fields)?;
    Some(Shared { function, positions: paths.into_iter().zip(0..).collect() })
}

fn rewrite_run(node: &Plan, shared: &SharedCalls) -> Result<Option<Plan>> {
    let below = match fused_input(node) {
        Some(_) => node.map_children(&mut |input| rewrite_run(input, shared))?,
        None => node.map_children(&mut share)?,
    };
    if shared.is_empty() {
        return Ok(below);
    }
    Ok(Some(map_expressions(below.as_ref().unwrap_or(node), &mut |expr| rewrite(expr, shared))))
}

fn rewrite(expr: &Expr, shared: &SharedCalls) -> Expr {
    expr.replace(Patterns::FUNCTION, &mut |call| {
        let (text, path) = text_and_path(call)?;
        let Shared { function, positions } = shared.get(text)?;
        let field = ExprKind::GetStructField(*positions.get(path)?);
        Some(with_stack(|| rewrite(text, shared)).wrap(function.clone()).wrap(field))
    })
}
