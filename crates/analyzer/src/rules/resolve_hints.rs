//! A join hint marks the relations that it names, or its whole input if it names none. Other hints change no answer.

use firesteel_plan::{Expr, ExprKind, JoinHint, Name, Patterns, Plan, PlanKind, TreeNode};
use firesteel_types::Result;

use super::AnalyzerRule;
use crate::errors::about;
use crate::scope::Scope;

pub const RESOLVE_HINTS: AnalyzerRule = AnalyzerRule::whole("ResolveHints", Patterns::UNRESOLVED_PLAN, resolve)
    .summary("Puts a join hint on the relations that it names, and drops the other hints.")
    .required();

fn resolve(plan: &Plan, scope: &Scope) -> Result<Option<Plan>> {
    let (PlanKind::UnresolvedHint { name, arguments }, [input]) = plan.parts() else { return Ok(None) };
    let hint = match name.to_ascii_uppercase().as_str() {
        "BROADCAST" | "BROADCASTJOIN" | "MAPJOIN" => JoinHint::Broadcast,
        "MERGE" | "SHUFFLE_MERGE" | "MERGEJOIN" => JoinHint::ShuffleMerge,
        "SHUFFLE_HASH" => JoinHint::ShuffleHash,
        "SHUFFLE_REPLICATE_NL" => JoinHint::ShuffleReplicateNl,
        _ => return Ok(Some(input.clone())),
    };
    if arguments.is_empty() {
        return Ok(Some(input.wrap(PlanKind::ResolvedHint(hint))));
    }
    let relations = arguments.iter().map(relation_name).collect::<Result<Vec<_>>>()?;
    let is_named = |alias: &[Name], name: &Vec<Name>| {
        name.len() <= alias.len() && alias.iter().rev().zip(name.iter().rev()).all(|(a, b)| scope.conf.same_name(a, b))
    };
    Ok(Some(input.replace(Patterns::SUBQUERY_ALIAS, &mut |node| match node.kind() {
        PlanKind::SubqueryAlias(alias) if relations.iter().any(|name| is_named(alias, name)) => {
            Some(node.wrap(PlanKind::ResolvedHint(hint)))
        }
        // A hint does not reach into another query.
        PlanKind::SubqueryAlias(_) | PlanKind::WithCte(_) => Some(node.clone()),
        _ => None,
    })))
}

fn relation_name(argument: &Expr) -> Result<Vec<Name>> {
    match (argument.kind(), argument.as_literal().and_then(|value| value.as_str())) {
        (ExprKind::UnresolvedAttribute(name), _) => Ok(name.to_vec()),
        (_, Some(text)) => Ok(text.split('.').map(Name::from).collect()),
        _ => Err(about(argument, "_LEGACY_ERROR_TEMP_1046", "is not the name of a relation, which a join hint takes")),
    }
}
