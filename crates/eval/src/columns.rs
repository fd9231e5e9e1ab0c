//! Loops over intermediate columns, among which a column of one row stands for every row.

use arrow::buffer::ScalarBuffer;
use firesteel_columns::{Values, Vector, Width};
use firesteel_types::{DataType, Result, Value};

/// One row, in the narrowest width that holds it.
pub fn constant(value: &Value, data_type: &DataType) -> Vector {
    let column = Vector::from_values(data_type, [value]);
    if column.width().is_int() { column.with_width(column.range().map_or(Width::I8, Width::of_range)) } else { column }
}

/// One NULL.
pub fn null(data_type: &DataType) -> Vector {
    constant(&Value::Null, data_type)
}

/// The column with a value of its own for each of `rows` rows.
pub fn expand(column: Vector, rows: usize) -> Vector {
    if column.len() == rows { column } else { column.take(&vec![0; rows]) }
}

/// The rows at `positions`.
pub fn pick(column: &Vector, positions: &[u32]) -> Vector {
    if column.len() == 1 { column.clone() } else { column.take(positions) }
}

/// The positions below `rows` that pass, found with no branch on the outcome.
#[inline]
pub fn positions(rows: usize, passes: impl Iterator<Item = bool>) -> Vec<u32> {
    let (mut found, mut count) = (vec![0; rows], 0);
    for (position, passes) in (0..rows as u32).zip(passes) {
        found[count] = position;
        count += usize::from(passes);
    }
    found.truncate(count);
    found
}

/// Applies `body` to each pair of payloads.
#[inline]
pub fn zip<T: Copy, R>(left: &[T], right: &[T], mut body: impl FnMut(T, T) -> R) -> Vec<R> {
    match (left, right) {
        (_, &[right]) => left.iter().map(|&left| body(left, right)).collect(),
        (&[left], _) => right.iter().map(|&right| body(left, right)).collect(),
        _ => left.iter().zip(right).map(|(&left, &right)| body(left, right)).collect(),
    }
}

/// `values`, NULL wherever an operand is. No operand may be a lone NULL that stands for many rows.
pub fn strict_result(values: impl Into<Values>, operands: &[Vector]) -> Vector {
    let result = Vector::new(values, None);
    let flags = operands.iter().filter_map(Vector::nulls).filter(|nulls| nulls.len() == result.len()).cloned();
    let nulls = flags.reduce(|a, b| ScalarBuffer::from(zip(&a, &b, |a, b| a | b)));
    result.with_nulls(nulls)
}

/// A column that is put together from results for disjoint sets of rows. The other rows are NULL.
pub struct Patchwork<'a> {
    data_type: &'a DataType,
    parts: Vec<Vector>,
    /// Each row's place among the parts laid end to end.
    sources: Vec<u32>,
    length: u32,
    covered: usize,
}

impl<'a> Patchwork<'a> {
    pub fn new(data_type: &'a DataType, rows: usize) -> Self {
        Self { data_type, parts: Vec::new(), sources: vec![Vector::NO_ROW; rows], length: 0, covered: 0 }
    }

    pub fn put(&mut self, positions: &[u32], values: Vector) {
        if positions.is_empty() {
            return;
        }
        let step = u32::from(values.len() > 1);
        for (offset, &position) in (0..).zip(positions) {
            self.sources[position as usize] = self.length + offset * step;
        }
        self.length += values.len() as u32;
        self.covered += positions.len();
        self.parts.push(values);
    }

    pub fn finish(mut self) -> Result<Vector> {
        let width = Some(Width::of_type(self.data_type)).filter(|width| !width.is_int()).unwrap_or(Width::I8);
        Ok(match (self.parts.len(), self.covered == self.sources.len()) {
            (0, _) => null(self.data_type),
            (1, true) => self.parts.remove(0),
            (_, true) => Vector::concat(width, &self.parts)?.take(&self.sources),
            (_, false) => Vector::concat(width, &self.parts)?.take_or_null(&self.sources),
        })
    }
}
