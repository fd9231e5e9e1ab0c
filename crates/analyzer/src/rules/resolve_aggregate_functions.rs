//! `HAVING` may use keys and aggregate calls that the select list lacks. A name is a grouped input column before it is
//! a select item.

use firesteel_plan::{Patterns, Plan, PlanKind};
use firesteel_types::{DataType, Result};

use super::AnalyzerRule;
use super::extract_window_expressions::{has_window, split_aggregate};
use crate::errors::about;
use crate::scope::Scope;
use crate::select_block::{Prefer, SelectBlock};

pub const RESOLVE_AGGREGATE_FUNCTIONS: AnalyzerRule =
    AnalyzerRule::whole("ResolveAggregateFunctions", Patterns::UNRESOLVED_PLAN, resolve)
        .summary("Has the aggregate compute what `HAVING` needs, and filters on it.")
        .required();

fn resolve(plan: &Plan, scope: &Scope) -> Result<Option<Plan>> {
    let (PlanKind::UnresolvedHaving(condition), [input]) = plan.parts() else { return Ok(None) };
    let mut block = SelectBlock::under(input, scope);
    let condition = block.resolve(condition, Prefer::Input)?.cast(&DataType::Boolean, &scope.conf);
    if has_window(&condition) {
        return Err(about(&condition, "_LEGACY_ERROR_TEMP_1034", "has a window function, which HAVING cannot hold"));
    }
    let input = block.providing([&condition]);
    let filtered = match input.parts() {
        // Windows see only the groups that pass.
        (PlanKind::Aggregate { keys, results }, [rows]) if results.iter().any(has_window) => {
            let (below, above) = split_aggregate(keys, results, has_window, scope)?;
            rows.aggregate(keys.clone(), below).filter(condition).project(above)
        }
        (PlanKind::Project(_), _) if block.has_window() => {
            let condition = "UNSUPPORTED_FEATURE.LATERAL_COLUMN_ALIAS_IN_AGGREGATE_WITH_WINDOW_AND_HAVING";
            firesteel_types::bail!(
                condition,
                "A query with HAVING and a window cannot reuse its select list's aliases."
            );
        }
        _ => input.filter(condition),
    };
    Ok(Some(block.restore(filtered)))
}
