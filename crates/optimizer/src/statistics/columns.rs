//! Estimates of the values in one column.

use firesteel_plan::{PlanKind as K, *};
use firesteel_types::Value;

use super::Estimator;
use crate::algebra::columns::id_of;
use crate::algebra::predicates::{as_join_key, conjuncts_of, only_column};

#[derive(Clone, Copy, Debug)]
pub struct ValueEstimate {
    pub distinct: f64,
    /// How many values those are drawn from. Only a test of the column itself reduces it.
    pub domain: f64,
    /// The share of rows that are NULL.
    pub nulls: f64,
    /// The least and the greatest, unscaled.
    pub range: Option<(f64, f64)>,
    /// The address of the operator that it comes from, how many rows that has, and how many of them remain.
    pub source: usize,
    pub table_rows: f64,
    pub source_rows: f64,
}

/// A value's place in a range.
pub fn position(value: &Value) -> Option<f64> {
    match value {
        Value::Int(value) => Some(*value as f64),
        Value::Decimal(value) => Some(*value as f64),
        Value::Float(value) => value.is_finite().then_some(*value),
        _ => None,
    }
}

impl ValueEstimate {
    fn new(source: &Plan, rows: f64, distinct: f64) -> Self {
        let distinct = distinct.clamp(1.0, rows);
        let source = source.address();
        Self { distinct, domain: distinct, nulls: 0.0, range: None, source, table_rows: rows, source_rows: rows }
    }

    /// What remains when `kept` of `rows` rows are chosen at random.
    fn thinned(self, rows: f64, kept: f64) -> Self {
        let remaining = |values: f64| match kept / rows {
            1.0.. => values,
            share => (-values * ((rows / values).max(1.0) * (-share).ln_1p()).exp_m1()).clamp(1.0, kept.max(1.0)),
        };
        Self { distinct: remaining(self.distinct), source_rows: remaining(self.source_rows), ..self }
    }

    fn combined(self, other: Self) -> Self {
        let range = self.range.zip(other.range).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1)));
        // Constants that label the inputs of a union differ. Its other columns mostly overlap.
        let distinct = if other.distinct == 1.0 { self.distinct + 1.0 } else { self.distinct.max(other.distinct) };
        let (domain, source_rows) =
            (self.domain.max(other.domain).max(distinct), self.source_rows.max(other.source_rows));
        Self { distinct, domain, range, source_rows, ..self }
    }
}

impl Estimator {
    /// The values of an expression over `input`.
    pub(crate) fn value(&self, input: &Plan, expr: &Expr) -> ValueEstimate {
        let expr = expr.unaliased();
        let unknown = |distinct| ValueEstimate::new(input, self.rows(input), distinct);
        match (expr.kind(), only_column(expr)) {
            (ExprKind::Attribute(column), _) => self.column(input, column.id),
            _ if expr.contains(Patterns::AGGREGATE_EXPRESSION) || !expr.is_deterministic() => unknown(f64::MAX),
            _ if !expr.contains(Patterns::ATTRIBUTE) => unknown(1.0),
            _ if *expr.data_type() == firesteel_types::DataType::Boolean => unknown(2.0),
            (_, Some(column)) => ValueEstimate { range: None, ..self.column(input, column.id) },
            (_, None) => unknown(f64::MAX),
        }
    }

    pub(crate) fn column(&self, plan: &Plan, id: ExprId) -> ValueEstimate {
        if let Some(known) = self.columns.borrow().get(&(plan.address(), id)) {
            return *known;
        }
        let rows = self.rows(plan);
        let found = with_stack(|| self.estimate_column(plan, id, rows));
        let found = found.unwrap_or_else(|| ValueEstimate::new(plan, rows, rows));
        let found =
            ValueEstimate { distinct: found.distinct.min(rows), source_rows: found.source_rows.min(rows), ..found };
        self.columns.borrow_mut().insert((plan.address(), id), found);
        found
    }

    fn estimate_column(&self, plan: &Plan, id: ExprId, rows: f64) -> Option<ValueEstimate> {
        let at = || plan.output().iter().position(|column| column.id == id);
        let by_position = |input: &Plan| Some(self.column(input, input.output().get(at()?)?.id));
        match plan.parts() {
            (K::Relation { table, columns, .. }, _) => {
                let known = table.statistics(*columns.get(at()?)?);
                let range = known.min.as_ref().and_then(position).zip(known.max.as_ref().and_then(position));
                let exact = !matches!(known.min, Some(Value::Float(_)));
                let room = range.filter(|_| exact).map_or(rows, |(low, high)| high - low + 1.0);
                let distinct = known.distinct.map_or(room, |distinct| distinct as f64);
                let nulls = (known.nulls.unwrap_or(0) as f64 / rows).min(1.0);
                Some(ValueEstimate { nulls, range, ..ValueEstimate::new(plan, rows, distinct) })
            }
            (K::Range { start, end, .. }, _) => {
                let range = Some((*start.min(end) as f64, *start.max(end) as f64));
                Some(ValueEstimate { range, ..ValueEstimate::new(plan, rows, rows) })
            }
            (K::CteRef { id, .. }, _) => by_position(&self.definition(*id)?),
            (K::Project(list) | K::Aggregate { results: list, .. }, [input]) => {
                Some(self.value(input, list.iter().find(|item| id_of(item) == Some(id))?))
            }
            (K::Expand { projections, .. }, [input]) => {
                let at = at()?;
                let values = projections.iter().filter_map(|list| Some(self.value(input, list.get(at)?)));
                values.reduce(ValueEstimate::combined)
            }
            (K::Union, inputs) => inputs.iter().filter_map(by_position).reduce(ValueEstimate::combined),
            (K::Filter(condition), [input]) => Some(self.filtered_column(input, condition, id, rows)),
            (K::Join { .. }, [left, right]) => self.joined_column(plan, left, right, id),
            (K::WithCte(_), [.., input]) | (_, [input]) if input.output_set().contains(&id) => {
                Some(self.column(input, id).thinned(self.rows(input), rows))
            }
            _ => None,
        }
    }

    fn filtered_column(&self, input: &Plan, condition: &Expr, id: ExprId, rows: f64) -> ValueEstimate {
        let before = self.column(input, id);
        let is_own = |test: &&Expr| only_column(test).is_some_and(|column| column.id == id);
        let own: Vec<_> = condition.conjuncts().iter().filter(is_own).cloned().collect();
        let source_rows = before.thinned(self.rows(input), rows).source_rows;
        let share = self.selectivity_by_formula(input, &own);
        let (distinct, domain) = ((before.distinct * share).max(1.0), (before.domain * share).max(1.0));
        let nulls = if own.is_empty() { before.nulls } else { 0.0 };
        let tested = ValueEstimate { distinct, domain, nulls, ..before };
        ValueEstimate { source_rows, ..tested.thinned((self.rows(input) * share).max(1.0), rows) }
    }

    fn joined_column(&self, join: &Plan, left: &Plan, right: &Plan, id: ExprId) -> Option<ValueEstimate> {
        let (side, other) = if left.output_set().contains(&id) { (left, right) } else { (right, left) };
        let before = side.output_set().contains(&id).then(|| self.column(side, id))?;
        let after = before.thinned(self.rows(side), self.rows(join));
        let K::Join { join_type: JoinType::Inner | JoinType::LeftSemi, condition, .. } = join.kind() else {
            return Some(after);
        };
        let mut keys = conjuncts_of(condition).iter().filter_map(|conjunct| as_join_key(conjunct, side, other));
        let Some((_, equal, _)) = keys.find(|(key, ..)| id_of(key) == Some(id)) else { return Some(after) };
        let equal = self.value(other, equal);
        let (distinct, domain) = (after.distinct.min(equal.distinct), after.domain.min(equal.domain));
        Some(ValueEstimate { distinct, domain, nulls: 0.0, ..after })
    }
}
