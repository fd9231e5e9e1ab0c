//! Loads a register where it is first used.

use cranelift_codegen::ir::Value;
use cranelift_codegen::ir::types::I8;
use firesteel_pipeline::ranges::{self, Range};
use firesteel_pipeline::{Register, Shape};
use firesteel_runtime::Width;
use firesteel_types::{Error, Result};

use super::emitter::Emitter;
use super::value::{Form, Val};
use crate::abi::{Column, Slot};

/// The form that a register's shape calls for.
pub(super) fn form_of(shape: &Shape) -> Form {
    match shape.range {
        Some(range) if shape.width.is_int() && ranges::within(range, ranges::I64) => Form::Int,
        _ => Form::of_width(shape.width),
    }
}

pub(super) fn range_of(shape: &Shape) -> Option<Range> {
    let greatest = i128::MAX >> (128 - 8 * shape.width.bytes());
    shape
        .width
        .is_int()
        .then(|| shape.range.map_or((!greatest, greatest), |(low, high)| (low.max(!greatest), high.min(greatest))))
}

impl Emitter<'_> {
    pub fn register(&mut self, number: usize) -> Result<Val> {
        if let Some(val) = self.registers[number] {
            return Ok(val);
        }
        let (register, shape) = &self.program.registers[number];
        let (column, row, missing) = match *register {
            Register::Source(column) => (Column::Source(column), self.source_row, None),
            Register::Stored { table, column } => {
                let (row, padded) = *self.matches.get(&table).ok_or_else(unset)?;
                (Column::Stored { table, column }, row, padded)
            }
            Register::Lookup { lookup, key } => {
                let key = self.register(key)?;
                let entry = self.scalar(key, Form::Int);
                let entry =
                    key.null.map_or(entry, |null| ins!(self, select(null, self.slot(Slot::LookupLow(lookup)), entry)));
                (Column::Lookup(lookup), entry, key.null)
            }
            Register::Computed => return Err(unset()),
        };
        let address = self.value_address(column, row, shape.width);
        let payload = self.load_payload(shape.width, address, 0);
        let flag = shape.nullable.then(|| {
            let address = self.flag_address(column, row);
            self.load(I8, address, 0)
        });
        let val = Val {
            payload: self.convert(payload, form_of(shape)),
            null: self.either(flag, missing),
            range: range_of(shape),
        };
        self.registers[number] = Some(val);
        self.loaded.push(number);
        Ok(val)
    }

    pub fn value_address(&mut self, column: Column, row: Value, width: Width) -> Value {
        let values = self.slot(Slot::Values(column));
        self.element(values, row, width.bytes())
    }

    pub fn flag_address(&mut self, column: Column, row: Value) -> Value {
        ins!(self, iadd(self.slot(Slot::Nulls(column)), row))
    }
}

fn unset() -> Error {
    Error::internal("A register is read before it is set")
}
