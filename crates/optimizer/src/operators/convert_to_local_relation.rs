//! Operators over constant rows are computed now. One that fails stays, since its rows may never be asked for.

use std::sync::Arc;

use firesteel_columns::Vector;
use firesteel_eval::{Environment, Evaluator};
use firesteel_plan::{PlanKind as K, *};
use firesteel_types::{Result, Value};

use crate::algebra::predicates::bind;

/// Larger relations are left to the executor's threads.
const MAX_ROWS: usize = 1024;

pub const CONVERT_TO_LOCAL_RELATION: Rule<Plan> =
    Rule::bottom_up("ConvertToLocalRelation", Patterns::LOCAL_RELATION, |plan, _| convert(plan))
        .summary("Computes projections, filters and limits over constant rows.");

fn convert(plan: &Plan) -> Result<Option<Plan>> {
    let [input] = plan.children() else { return Ok(None) };
    let K::LocalRelation { output, rows } = input.kind() else { return Ok(None) };
    let rows = compute(plan.kind(), output, rows);
    Ok(rows.map(|rows| Plan::leaf(K::LocalRelation { output: plan.output().to_vec(), rows: Arc::new(rows) })))
}

fn compute(operator: &K, columns: &[Attribute], rows: &[Vec<Value>]) -> Option<Vec<Vec<Value>>> {
    let count = |rows: u64| usize::try_from(rows).unwrap_or(usize::MAX);
    match operator {
        K::Limit { limit, offset } => {
            Some(rows.iter().skip(count(*offset)).take(limit.map_or(usize::MAX, count)).cloned().collect())
        }
        K::Filter(condition) => {
            let verdicts = evaluate(std::slice::from_ref(condition), columns, rows)?;
            let passing = rows.iter().zip(verdicts).filter(|(_, verdict)| *verdict == [Value::Boolean(true)]);
            Some(passing.map(|(row, _)| row.clone()).collect())
        }
        K::Project(list) => evaluate(list, columns, rows),
        _ => None,
    }
}

fn evaluate(list: &[Expr], columns: &[Attribute], rows: &[Vec<Value>]) -> Option<Vec<Vec<Value>>> {
    if !(1..=MAX_ROWS).contains(&rows.len()) || !list.iter().all(Expr::is_deterministic) {
        return None;
    }
    let vector = |(at, column): (usize, &Attribute)| {
        Vector::from_values(&column.data_type, rows.iter().filter_map(|row| row.get(at)))
    };
    let (vectors, positions): (Vec<_>, _) = (columns.iter().enumerate().map(vector).collect(), Positions::of(columns));
    let input = Environment { columns: &vectors, rows: rows.len(), parameters: &[] };
    let mut results = vec![Vec::with_capacity(list.len()); rows.len()];
    for item in list {
        let values = Evaluator::new(&bind(item.unaliased(), &positions)?).ok()?.evaluate(&input).ok()?;
        results.iter_mut().enumerate().for_each(|(at, row)| row.push(values.get(at).to_value(item.data_type())));
    }
    Some(results)
}
