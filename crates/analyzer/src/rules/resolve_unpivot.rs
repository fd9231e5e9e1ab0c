//! Makes a row of each group of columns, labelled with the group's name, and keeps the other columns beside it.

use firesteel_plan::{Attribute, AttributeSet, Expr, Name, Patterns, Plan, PlanKind, or};
use firesteel_types::coercion::wider_common_type_without_strings;
use firesteel_types::{DataType, Result, bail};
use itertools::Itertools;

use super::AnalyzerRule;
use crate::columns::select_all;
use crate::errors::about;
use crate::scope::Scope;

pub const RESOLVE_UNPIVOT: AnalyzerRule = AnalyzerRule::whole("ResolveUnpivot", Patterns::UNRESOLVED_PLAN, resolve)
    .summary("Turns `UNPIVOT` into an `Expand` with a row for each group of columns.")
    .required();

fn resolve(plan: &Plan, scope: &Scope) -> Result<Option<Plan>> {
    let (PlanKind::Unpivot { columns: groups, name, values, include_nulls }, [input]) = plan.parts() else {
        return Ok(None);
    };
    let sources = || groups.iter().flat_map(|(group, _)| group);
    if !sources().all(Expr::is_resolved) {
        return Ok(None);
    }
    if let Some(source) = sources().find(|source| source.as_attribute().is_none()) {
        return Err(about(source, "UNPIVOT_REQUIRES_ATTRIBUTES", "is not a plain column, which UNPIVOT takes"));
    }
    if groups.iter().any(|(group, _)| group.len() != values.len()) {
        bail!("UNPIVOT_VALUE_SIZE_MISMATCH", "Each group of columns in UNPIVOT must have {} of them.", values.len());
    }
    let value_column = |(position, name): (usize, &Name)| {
        let types = || groups.iter().map(|(group, _)| group[position].data_type());
        match wider_common_type_without_strings(types(), scope.conf.ansi()) {
            Some(data_type) => Ok(Attribute::new(scope.next_id(), name.clone(), data_type, true)),
            None => bail!("UNPIVOT_VALUE_DATA_TYPE_MISMATCH", "No type holds all of {}.", types().unique().join(", ")),
        }
    };
    let values = values.iter().enumerate().map(value_column).collect::<Result<Vec<_>>>()?;
    let moved: AttributeSet = sources().flat_map(Expr::references).collect();
    let kept =
        input.output().iter().filter(|column| !column.hidden && !moved.contains(&column.id)).cloned().collect_vec();
    let row = |(group, label): &(Vec<Expr>, Option<Name>)| {
        let label = label.clone().unwrap_or_else(|| group.iter().map(|source| scope.name_of(source)).join("_").into());
        let cells = group.iter().zip(&values).map(|(source, to)| source.cast(&to.data_type, &scope.conf));
        select_all(&kept).into_iter().chain([Expr::string(label)]).chain(cells).collect()
    };
    let label = Attribute::new(scope.next_id(), name.clone(), DataType::String, false);
    let output = [&kept[..], &[label], &values].concat();
    let rows = input.wrap(PlanKind::Expand { projections: groups.iter().map(row).collect(), output });
    Ok(Some(if *include_nulls { rows } else { rows.filter(or(values.iter().map(|value| value.expr().is_not_null()))) }))
}
