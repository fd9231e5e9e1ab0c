//! Makes a `Generate` of each `LATERAL VIEW`, and of each generator in a select list.

use firesteel_plan::{Attribute, Expr, ExprKind, Name, Patterns, Plan, PlanKind};
use firesteel_types::{Result, bail};

use super::AnalyzerRule;
use super::extract_window_expressions::split_aggregate;
use crate::columns::select_all;
use crate::errors::about;
use crate::scope::Scope;

pub const RESOLVE_GENERATE: AnalyzerRule = AnalyzerRule::whole("ResolveGenerate", Patterns::GENERATOR, resolve)
    .summary("Gives a generator its columns, and moves one in a select list into a `Generate` below.")
    .required();

fn resolve(plan: &Plan, scope: &Scope) -> Result<Option<Plan>> {
    let is_ready = |list: &[Expr]| {
        list.iter().any(|item| as_generator(item).is_some())
            && list.iter().all(|item| item.is_resolved() || as_generator(item).is_some())
    };
    match plan.parts() {
        (PlanKind::UnresolvedGenerate { generator, outer, qualifier, names }, [input]) if generator.is_resolved() => {
            generate(input, generator, *outer, qualifier.as_ref(), names, scope).map(Some)
        }
        (PlanKind::Project(list), [input]) if is_ready(list) => extract(list, input, scope).map(Some),
        (PlanKind::Aggregate { keys, results }, [input]) if is_ready(results) && keys.iter().all(is_settled) => {
            let (below, above) = split_aggregate(keys, results, |item| as_generator(item).is_some(), scope)?;
            extract(&above, &scope.settle(input.aggregate(keys.clone(), below))?, scope).map(Some)
        }
        _ => Ok(None),
    }
}

fn is_settled(key: &Expr) -> bool {
    key.is_resolved() || matches!(key.kind(), ExprKind::GroupingSets(_))
}

/// A select item's generator, and the names that it gives the generator's columns.
pub fn as_generator(item: &Expr) -> Option<(&Expr, &[Name])> {
    let (value, names) = match item.parts() {
        (ExprKind::UnresolvedAlias(names), [value]) => (value, &names[..]),
        _ => (item, &[][..]),
    };
    (matches!(value.kind(), ExprKind::Generator(_)) && value.is_resolved()).then_some((value, names))
}

fn extract(list: &[Expr], input: &Plan, scope: &Scope) -> Result<Plan> {
    let (mut plan, mut items) = (input.clone(), Vec::new());
    for item in list {
        let Some((generator, names)) = as_generator(item) else {
            items.push(item.clone());
            continue;
        };
        if !plan.provides(generator) {
            let condition = "UNSUPPORTED_FEATURE.LATERAL_COLUMN_ALIAS_IN_GENERATOR";
            return Err(about(generator, condition, "cannot use an alias of its own select list"));
        }
        let width = plan.output().len();
        plan = generate(&plan, generator, false, None, names, scope)?;
        items.extend(select_all(&plan.output()[width..]));
    }
    Ok(plan.project(items))
}

pub fn generate(
    input: &Plan,
    generator: &Expr,
    outer: bool,
    qualifier: Option<&Name>,
    names: &[Name],
    scope: &Scope,
) -> Result<Plan> {
    let ExprKind::Generator(function) = generator.kind() else {
        return Err(about(generator, "UNSUPPORTED_GENERATOR.NOT_GENERATOR", "is not a generator"));
    };
    if !names.is_empty() && names.len() != function.fields.len() {
        let (name, columns, given) = (&function.signature.name, function.fields.len(), names.len());
        bail!("UDTF_ALIAS_NUMBER_MISMATCH", "{name} gives {columns} columns, but {given} names were given.");
    }
    let outer = outer || function.outer;
    let output = function.fields.iter().enumerate().map(|(position, field)| {
        let name = names.get(position).unwrap_or(&field.name).clone();
        let column = Attribute::new(scope.next_id(), name, field.data_type.clone(), field.nullable || outer);
        Attribute { qualifier: qualifier.map(|name| [name.clone()].into()), ..column }
    });
    Ok(input.wrap(PlanKind::Generate { generator: generator.clone(), outer, output: output.collect() }))
}
