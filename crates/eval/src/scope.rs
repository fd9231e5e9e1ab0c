//! The rows that a subexpression runs on. Columns are gathered only when they are read.

use firesteel_columns::Vector;
use firesteel_plan::ExprId;
use firesteel_types::{Error, Result, Value};

use crate::{Environment, columns};

pub struct Scope<'a> {
    input: &'a Environment<'a>,
    /// The input row of each position, unless they are the same.
    rows: Option<Vec<u32>>,
    variables: Vec<(ExprId, Vector)>,
}

impl<'a> Scope<'a> {
    pub fn new(input: &'a Environment<'a>) -> Self {
        Self { input, rows: None, variables: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.rows.as_ref().map_or(self.input.rows, Vec::len)
    }

    pub fn all_positions(&self) -> Vec<u32> {
        (0..self.len() as u32).collect()
    }

    /// The rows at strictly ascending `positions`.
    pub fn subset(&self, positions: &[u32]) -> Self {
        if positions.len() < self.len() {
            return self.gather(positions);
        }
        Self { input: self.input, rows: self.rows.clone(), variables: self.variables.clone() }
    }

    /// The rows at `positions`, which may repeat.
    pub fn gather(&self, positions: &[u32]) -> Self {
        let rows = match &self.rows {
            Some(rows) => positions.iter().map(|&position| rows[position as usize]).collect(),
            None => positions.to_vec(),
        };
        let variables = self.variables.iter().map(|(id, values)| (*id, columns::pick(values, positions))).collect();
        Self { input: self.input, rows: Some(rows), variables }
    }

    pub fn bind(&mut self, variable: ExprId, values: Vector) {
        self.variables.push((variable, values));
    }

    pub fn column(&self, position: usize) -> Result<Vector> {
        let column = self.input.columns.get(position).ok_or_else(|| Error::internal("An input column is missing"))?;
        Ok(match &self.rows {
            Some(rows) => column.take(rows),
            None if column.len() > self.input.rows => column.slice(0, self.input.rows),
            None => column.clone(),
        })
    }

    pub fn parameter(&self, slot: usize) -> Result<&Value> {
        self.input.parameters.get(slot).ok_or_else(|| Error::internal("A parameter has no value"))
    }

    pub fn variable(&self, id: ExprId) -> Result<Vector> {
        let bound = self.variables.iter().rfind(|(variable, _)| *variable == id);
        bound.map(|(_, values)| values.clone()).ok_or_else(|| Error::internal("A lambda variable is out of scope"))
    }
}
