//! The rows that are at one step, and their registers.

use std::borrow::Cow;

use firesteel_columns::{Child, Chunk, Vector};
use firesteel_eval::Environment;
use firesteel_pipeline::{Bindings, Register};
use firesteel_types::{Error, Result};

use crate::Interpreter;
use crate::prepare::Operand;

/// Rows are held as row numbers into the chunk and the join tables. A column is gathered when it is first read.
pub(crate) struct Frame<'a> {
    interpreter: &'a Interpreter,
    bindings: &'a Bindings,
    source: &'a [Vector],
    source_rows: Cow<'a, [u32]>,
    /// Whether `source_rows` has no repeats.
    distinct: bool,
    /// For each table, the matched rows, and whether any may be [`Vector::NO_ROW`].
    matches: Vec<(Vec<u32>, bool)>,
    values: Vec<Option<Vector>>,
}

fn gather(values: &[u32], rows: &[u32]) -> Vec<u32> {
    if values.is_empty() { Vec::new() } else { rows.iter().map(|&row| values[row as usize]).collect() }
}

impl<'a> Frame<'a> {
    pub fn new(interpreter: &'a Interpreter, bindings: &'a Bindings, chunk: Chunk<'a>) -> Self {
        Self {
            interpreter,
            bindings,
            source: chunk.columns,
            source_rows: chunk.rows.into(),
            distinct: true,
            matches: vec![Default::default(); bindings.tables.len()],
            values: vec![None; interpreter.program.registers.len()],
        }
    }

    pub fn rows(&self) -> usize {
        self.source_rows.len()
    }

    pub fn set(&mut self, register: usize, value: Vector) {
        self.values[register] = Some(value);
    }

    /// Sets a register to elements or fields, which stay codes only if the program knows of their dictionary.
    pub fn set_child(&mut self, register: usize, child: Child) {
        self.set(register, self.held(register, child));
    }

    fn held(&self, register: usize, child: Child) -> Vector {
        if self.interpreter.program.registers[register].1.coded { child.vector } else { child.decoded() }
    }

    pub fn matched(&self, table: usize) -> &[u32] {
        &self.matches[table].0
    }

    pub fn set_matched(&mut self, table: usize, rows: Vec<u32>, padded: bool) {
        self.matches[table] = (rows, padded);
    }

    /// The given rows, which ascend and may repeat unless `distinct`, with what actions from `step` on still read.
    pub fn select(&self, rows: &[u32], distinct: bool, step: usize) -> Self {
        let whole = distinct && rows.len() == self.rows();
        let Interpreter { program, last_use, .. } = self.interpreter;
        let values = self.values.iter().enumerate().map(|(register, value)| match value {
            Some(value) if last_use[register] >= step && whole => Some(value.clone()),
            Some(value) if last_use[register] >= step && program.registers[register].0 == Register::Computed => {
                Some(value.take(rows))
            }
            _ => None,
        });
        Self {
            source_rows: if whole { self.source_rows.clone() } else { gather(&self.source_rows, rows).into() },
            distinct: self.distinct && distinct,
            matches: self.matches.iter().map(|(matched, padded)| (gather(matched, rows), *padded)).collect(),
            values: values.collect(),
            ..*self
        }
    }

    /// Keeps the ascending, distinct `rows`.
    pub fn retain(&mut self, rows: &[u32], step: usize) {
        if rows.len() < self.rows() {
            *self = self.select(rows, true, step);
        }
    }

    /// Keeps the rows where `condition` is true, and gives their former positions.
    pub fn filter(&mut self, condition: &Operand, step: usize) -> Result<Vec<u32>> {
        let passed = match condition {
            Operand::Register(register) => {
                let value = self.load(*register)?;
                let flags = value.i8s();
                positions((0..flags.len()).map(|row| flags[row] != 0 && !value.is_null(row)))
            }
            Operand::Computed(evaluator, registers) => {
                let columns = self.load_all(registers)?;
                evaluator.filter(&self.input(&columns))?
            }
        };
        self.retain(&passed, step);
        Ok(passed)
    }

    pub fn evaluate(&mut self, operand: &Operand) -> Result<Vector> {
        match operand {
            Operand::Register(register) => self.load(*register),
            Operand::Computed(evaluator, registers) => {
                let columns = self.load_all(registers)?;
                evaluator.evaluate(&self.input(&columns))
            }
        }
    }

    pub fn evaluate_all(&mut self, operands: &[Operand]) -> Result<Vec<Vector>> {
        operands.iter().map(|operand| self.evaluate(operand)).collect()
    }

    fn input<'b>(&'b self, columns: &'b [Vector]) -> Environment<'b> {
        Environment { columns, rows: self.rows(), parameters: &self.bindings.parameters }
    }

    fn load_all(&mut self, registers: &[usize]) -> Result<Vec<Vector>> {
        registers.iter().map(|register| self.load(*register)).collect()
    }

    fn load(&mut self, register: usize) -> Result<Vector> {
        if let Some(value) = &self.values[register] {
            return Ok(value.clone());
        }
        let value = match self.interpreter.program.registers[register].0 {
            Register::Source(column) if self.distinct => self.source[column].select(&self.source_rows),
            Register::Source(column) => self.source[column].take(&self.source_rows),
            Register::Stored { table, column } => match (self.bindings.stored(table, column)?, &self.matches[table]) {
                (stored, (rows, true)) => stored.take_or_null(rows),
                (stored, (rows, false)) => stored.take(rows),
            },
            Register::Lookup { lookup, key } => {
                let lookup = &self.bindings.lookups[lookup];
                let key = self.load(key)?;
                let codes = || key.i64s().iter().map(|key| key.wrapping_sub(lookup.low) as i32).collect::<Vec<_>>();
                let shifted = (lookup.low != 0).then(|| Vector::new(codes(), key.nulls().cloned()));
                lookup.values.lookup(shifted.as_ref().unwrap_or(&key))
            }
            Register::Field { parent, field } => match self.load(parent)?.field(field) {
                Some(child) => self.held(register, child),
                None => self.interpreter.program.registers[register].1.facts().nulls(self.rows()),
            },
            Register::Computed => return Err(Error::internal("A register is read before it is set")),
        };
        self.set(register, value.clone());
        Ok(value)
    }
}

/// The positions of the flags that are true, found without branching.
pub(crate) fn positions(flags: impl ExactSizeIterator<Item = bool>) -> Vec<u32> {
    let mut rows = vec![0; flags.len()];
    let mut count = 0;
    for (row, flag) in flags.enumerate() {
        rows[count] = row as u32;
        count += usize::from(flag);
    }
    rows.truncate(count);
    rows
}
