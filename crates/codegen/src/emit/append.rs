//! Appends a row to the output buffers.

use cranelift_codegen::ir::Value;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I8;
use firesteel_columns::Width;
use firesteel_pipeline::{Output, Terminal};
use firesteel_types::Result;

use super::emitter::Emitter;
use super::value::{Payload, Val};
use crate::abi::{BUFFER_ROWS, FAILED, Slot};
use crate::calls;
use crate::output::Delivery;

impl Emitter<'_> {
    pub fn append(&mut self, outputs: &[Output]) -> Result<()> {
        let buffered = self.resident[0].1;
        let row = self.builder.use_var(buffered);
        let mut crowded = None;
        for (number, output) in outputs.iter().enumerate() {
            let val = self.expr(&output.value)?;
            let is_large = self.deliver(number, output, val, row);
            crowded = self.either(crowded, is_large);
        }
        let rows = ins!(self, iadd_imm_s(row, 1));
        self.builder.def_var(buffered, rows);
        let full = ins!(self, icmp_imm_s(IntCC::Equal, rows, BUFFER_ROWS as i64));
        let full = self.either(Some(full), crowded).unwrap_or(full);
        let drain = self.cold_block();
        self.branch(full, (drain, &[]), (self.next, &[]));
        self.enter(drain);
        let status = self.call_in_context(calls::flush as _, &[rows]);
        let resumed = self.cold_block();
        let none = self.int(0);
        self.builder.def_var(buffered, none);
        self.branch(status, (self.exit, &[status]), (resumed, &[]));
        self.enter(resumed);
        Ok(())
    }

    /// Writes one value. For one that goes to a builder, it gives whether that is now large.
    fn deliver(&mut self, number: usize, output: &Output, val: Val, row: Value) -> Option<Value> {
        let (delivery, payload, width) = match val.payload {
            _ if !output.width.is_nested() => {
                let homes = self.homes_of(val).filter(|_| output.borrowed);
                (homes.map_or(Delivery::Copied, Delivery::Borrowed), val.payload, output.width)
            }
            Payload::Struct { store, row } => (Delivery::Gathered(store), Payload::Int(row), Width::I64),
            Payload::List { store, start, length } => {
                let end = ins!(self, ishl_imm_s(ins!(self, iadd(start, length)), 32));
                (Delivery::Gathered(store), Payload::Int(ins!(self, bor(start, end))), Width::I64)
            }
            _ => {
                self.emitted.deliveries.push(Delivery::Built);
                let arguments = [self.int(number as i64), self.fill_cells(&[val])];
                let status = self.call_in_context(calls::nested::push_output as _, &arguments);
                let failed = ins!(self, icmp_imm_s(IntCC::Equal, status, FAILED as i64));
                self.fail_if(failed);
                return Some(ins!(self, ireduce(I8, status)));
            }
        };
        self.emitted.deliveries.push(delivery);
        let values = self.slot(Slot::OutputValues(number));
        let address = self.element(values, row, width.bytes());
        self.store_payload(payload, width, address, 0);
        if output.nullable {
            let null = self.null_flag(val);
            let address = ins!(self, iadd(self.slot(Slot::OutputNulls(number)), row));
            self.store(null, address, 0);
        }
        None
    }

    /// Between two rows of the source no string is in use, so those that the rows' loops computed can be freed.
    pub fn relieve_if_crowded(&mut self) {
        let relieve = self.cold_block();
        let rest = self.block();
        let crowded = self.slot(Slot::Crowded);
        self.branch(crowded, (relieve, &[]), (rest, &[]));
        self.enter(relieve);
        let rows = match self.program.terminal {
            Terminal::Emit(_) => self.builder.use_var(self.resident[0].1),
            _ => self.int(0),
        };
        let status = self.call_in_context(calls::relieve as _, &[rows]);
        self.fail_if(status);
        self.set_slot(Slot::Crowded, status);
        self.jump(rest, &[]);
        self.enter(rest);
    }
}
