//! Looks a key up in a stored map.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I8X16, I64};
use cranelift_codegen::ir::{Block, Value};
use firesteel_columns::{Vector, Width};
use firesteel_plan::{Comparison, Expr, TreeNode};
use firesteel_types::Result;

use super::emitter::Emitter;
use super::value::{Form, Payload, Val};
use crate::abi::Slot;
use crate::calls;
use crate::stores::{StoreId, StorePart};

/// A map of up to this many entries is searched inline. The kernel has an index for a larger one.
const SMALL_MAP: i64 = 32;
/// How many one-byte codes are compared at once.
const LANES: i64 = 16;

impl Emitter<'_> {
    /// The value is loaded from the entry that was found, so that it is still in a store.
    pub fn map_value(&mut self, expr: &Expr) -> Result<Val> {
        let (operands, null) = self.operands(expr, true)?;
        let Payload::List { store, start, length } = operands[0].payload else {
            return self.by_kernel(expr, &operands, null);
        };
        let found = self.find_entry(expr, &operands, null, store, [start, length])?;
        let entries = self.child_of(store, 0)?;
        let values = self.child_of(entries, 1)?;
        let missing = ins!(self, icmp_imm_s(IntCC::SignedLessThan, found, 0));
        let row = ins!(self, smax(found, self.int(0)));
        let value = self.load_decoded(values, row, Some(missing));
        Ok(self.typed(value, expr.data_type()))
    }

    pub fn has_key(&mut self, expr: &Expr) -> Result<Val> {
        let (operands, null) = self.operands(expr, true)?;
        let Payload::List { store, start, length } = operands[0].payload else {
            return self.by_kernel(expr, &operands, null);
        };
        let found = self.find_entry(expr, &operands, null, store, [start, length])?;
        Ok(Val::boolean(ins!(self, icmp_imm_s(IntCC::SignedGreaterThanOrEqual, found, 0)), null))
    }

    /// The row of the entry that a call's map has for its key, or -1.
    fn find_entry(
        &mut self,
        call: &Expr,
        operands: &[Val],
        null: Option<Value>,
        store: StoreId,
        [start, length]: [Value; 2],
    ) -> Result<Value> {
        let entries = self.child_of(store, 0)?;
        let keys = self.child_of(entries, 0)?;
        let code = self.code_of(keys, &call.children()[1]);

        let head = self.block();
        let large = self.cold_block();
        let done = self.block();
        let [row, found] = [head, done].map(|block| self.builder.append_block_param(block, I64));
        let end = ins!(self, iadd(start, length));
        let none = self.int(-1);
        if let Some(null) = null {
            self.leave_if(null, (done, &[none]));
        }
        if let Some(code) = code.filter(|_| self.emitted.stores[keys].shape.width == Width::I8) {
            self.search_in_lanes(keys, code, start, length, done);
        }
        let is_large = ins!(self, icmp_imm_s(IntCC::UnsignedGreaterThan, length, SMALL_MAP));
        self.branch(is_large, (large, &[]), (head, &[start]));

        self.enter(large);
        let cells = self.fill_cells(operands);
        let position = self.call_in_context(calls::nested::find_key as _, &[cells]);
        let place = self.place_within(position, start, length);
        self.jump(done, &[place]);

        self.enter(head);
        let more = ins!(self, icmp(IntCC::NotEqual, row, end));
        self.leave_unless(more, (done, &[none]));
        let is_equal = match code {
            Some(code) => {
                let candidate = self.load_stored(keys, row, None);
                ins!(self, icmp(IntCC::Equal, self.scalar(candidate, Form::Int), code))
            }
            None => {
                let candidate = self.load_decoded(keys, row, None);
                self.compare(Comparison::Equal, candidate, operands[1])
            }
        };
        let following = ins!(self, iadd_imm_s(row, 1));
        self.branch(is_equal, (done, &[row]), (head, &[following]));

        self.enter(done);
        Ok(found)
    }

    /// The code that a constant `key` has in the dictionary of `keys`, or -1.
    fn code_of(&mut self, keys: StoreId, key: &Expr) -> Option<Value> {
        let literal = key.as_literal().filter(|_| self.emitted.stores[keys].has_dictionary())?;
        self.emitted.vectors.push(Vector::from_values(key.data_type(), [literal]));
        Some(self.slot(Slot::Code { store: keys, constant: self.emitted.vectors.len() - 1 }))
    }

    /// Leaves for `done` with the place of `code` or -1, if one comparison covers the map. Where a key is in its map
    /// differs from row to row, so a loop would end on a mispredicted branch.
    fn search_in_lanes(&mut self, keys: StoreId, code: Value, start: Value, length: Value, done: Block) {
        let last_lane = ins!(self, iadd_imm_s(start, LANES - 1));
        let last_row = self.slot(Slot::Store(keys, StorePart::LastRow));
        let is_readable = ins!(self, icmp(IntCC::UnsignedLessThanOrEqual, last_lane, last_row));
        let is_short = ins!(self, icmp_imm_s(IntCC::UnsignedLessThanOrEqual, length, LANES));
        let lanes = self.block();
        let rest = self.block();
        let is_covered = ins!(self, band(is_readable, is_short));
        self.branch(is_covered, (lanes, &[]), (rest, &[]));

        self.enter(lanes);
        let address = ins!(self, iadd(self.slot(Slot::Store(keys, StorePart::Values)), start));
        let codes = self.load(I8X16, address, 0);
        // Any code that no byte holds becomes one that is negative as a byte.
        let code = ins!(self, umin(code, self.int(i64::from(i8::MAX) + 1)));
        let wanted = ins!(self, splat(I8X16, ins!(self, ireduce(I8, code))));
        let matches = ins!(self, vhigh_bits(I64, ins!(self, icmp(IntCC::Equal, codes, wanted))));
        let position = ins!(self, ctz(matches));
        let place = self.place_within(position, start, length);
        self.jump(done, &[place]);

        self.enter(rest);
    }

    /// The row of a map's entry at `position`, or -1 if that is past its end.
    fn place_within(&mut self, position: Value, start: Value, length: Value) -> Value {
        let is_within = ins!(self, icmp(IntCC::UnsignedLessThan, position, length));
        ins!(self, select(is_within, ins!(self, iadd(start, position)), self.int(-1)))
    }
}
