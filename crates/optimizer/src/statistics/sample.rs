//! Trying a filter on a table's sample, which sees the skew and the correlations that formulas cannot.

use firesteel_eval::{Environment, Evaluator};
use firesteel_plan::*;
use itertools::Itertools;

use super::Estimator;
use crate::algebra::predicates::bind;

/// With fewer passing rows than this, a sample only bounds the estimate.
const TRUSTED_HITS: f64 = 8.0;
/// Trying a larger conjunct could take longer than a better plan saves.
const MAX_SIZE: usize = 500;

impl Estimator {
    pub(super) fn selectivity_by_sample(&self, input: &Plan, conjuncts: &[Expr]) -> Option<f64> {
        let PlanKind::Relation { table, columns, output, .. } = input.kind() else { return None };
        let can_try = |test: &Expr| {
            const UNKNOWN: Patterns = Patterns::PARAMETER.or(Patterns::SUBQUERY_RESULT).or(Patterns::SUBQUERY);
            test.is_speculable() && !test.contains(UNKNOWN)
        };
        let (tried, others): (Vec<_>, Vec<_>) = conjuncts.iter().cloned().partition(can_try);
        let condition = Some(and(&tried)).filter(|condition| !tried.is_empty() && condition.size() <= MAX_SIZE)?;
        let (read, stored) = (condition.attributes().unique().collect_vec(), Positions::of(output));
        let positions = read.iter().map(|column| columns.get(stored.get(column)?).copied());
        let sample = table.sample(&positions.collect::<Option<Vec<_>>>()?).filter(|sample| sample.rows > 0)?;
        let evaluator = Evaluator::new(&bind(&condition, &Positions::of(read))?).ok()?;
        let passing =
            evaluator.filter(&Environment { columns: &sample.columns, rows: sample.rows, parameters: &[] }).ok()?;
        let (hits, rows) = (passing.len() as f64, sample.rows as f64);
        let share = if hits >= TRUSTED_HITS || rows >= self.rows(input) {
            hits / rows
        } else {
            self.selectivity_by_formula(input, &tried).clamp(hits / rows / 3.0, ((hits + 2.0) / rows).min(1.0))
        };
        Some(share * self.selectivity_by_formula(input, &others))
    }
}
