//! Fills the state block, and calls the generated function.

use std::sync::atomic::Ordering::Relaxed;

use firesteel_pipeline::{Bindings, Register, Runner, Target, Terminal};
use firesteel_runtime::{Arena, Chunk, Flow, Vector};
use firesteel_types::{Error, Result, Value};

use crate::Code;
use crate::abi::{CONTINUE, Cell, CellPart, Column, STOP, Slot};
use crate::calls::Context;
use crate::output::Buffers;

/// The first two slots of every function.
pub(crate) const FIXED_SLOTS: [Slot; 2] = [Slot::Context, Slot::Buffered];
const BUFFERED: usize = 1;

struct Running<'a> {
    code: &'a Code,
    bindings: &'a Bindings,
    slots: Vec<u64>,
    buffers: Buffers,
    /// The flags of a join table's or a lookup's column that has none, and the bytes of long parameters.
    fixed_zeros: Vec<u8>,
    constants: Arena,
    /// The flags of a source column that has none.
    zeros: Vec<u8>,
    arena: Arena,
    scratch: Vec<u8>,
}

fn broken_facts() -> Error {
    Error::internal("A column is not as its facts describe it")
}

impl Code {
    /// One thread's instance. `bindings` must be those that were made with the program, or with an equal one.
    pub fn runner<'a>(&'a self, bindings: &'a Bindings) -> Result<Box<dyn Runner + 'a>> {
        let outputs = if let Terminal::Emit(outputs) = &self.program.terminal { &outputs[..] } else { &[] };
        let mut flagless = 0;
        for (register, shape) in &self.program.registers {
            let vector = match *register {
                Register::Stored { table, column } => bindings.stored(table, column)?,
                Register::Lookup { lookup, .. } => &bindings.lookups[lookup].values,
                _ => continue,
            };
            if vector.width() != shape.width {
                return Err(broken_facts());
            }
            flagless = flagless.max(if shape.nullable && vector.nulls().is_none() { vector.len() } else { 0 });
        }
        let (slots, constants, zeros, arena, scratch) = Default::default();
        let (buffers, fixed_zeros) = (Buffers::new(outputs, &bindings.owners), vec![0; flagless]);
        let mut running =
            Running { code: self, bindings, slots, buffers, fixed_zeros, constants, zeros, arena, scratch };
        running.slots = self.slots.iter().map(|slot| running.fixed(*slot)).collect::<Result<_>>()?;
        Ok(Box::new(running))
    }
}

impl Running<'_> {
    /// The value of a slot that is the same for every chunk, and otherwise zero.
    fn fixed(&mut self, slot: Slot) -> Result<u64> {
        let bindings = self.bindings;
        let flags = |vector: &Vector| vector.nulls().map_or(self.fixed_zeros.as_ptr(), |nulls| nulls.as_ptr()) as u64;
        let start = |vector: &Vector| vector.payload_bytes().as_ptr() as u64;
        Ok(match slot {
            Slot::Values(Column::Stored { table, column }) => start(bindings.stored(table, column)?),
            Slot::Nulls(Column::Stored { table, column }) => flags(bindings.stored(table, column)?),
            Slot::Values(Column::Lookup(lookup)) => {
                let lookup = &bindings.lookups[lookup];
                start(&lookup.values)
                    .wrapping_sub((lookup.low as u64).wrapping_mul(lookup.values.width().bytes() as u64))
            }
            Slot::Nulls(Column::Lookup(lookup)) => {
                flags(&bindings.lookups[lookup].values).wrapping_sub(bindings.lookups[lookup].low as u64)
            }
            Slot::Values(Column::Output(column)) => self.buffers.values(column),
            Slot::Nulls(Column::Output(column)) => self.buffers.nulls(column),
            Slot::LookupLow(lookup) => bindings.lookups[lookup].low as u64,
            Slot::Table(table, part) => bindings.tables[table].part(part)?,
            Slot::Parameter(slot, part) => {
                let value: &Value =
                    bindings.parameters.get(slot).ok_or_else(|| Error::internal("A parameter has no value"))?;
                let payload = Cell::payload_of(value.to_datum(&mut self.scratch), &mut self.constants);
                match part {
                    CellPart::IsNull => value.is_null().into(),
                    CellPart::Low => payload.head,
                    CellPart::High => payload.tail,
                }
            }
            _ => 0,
        })
    }

    /// Points the slots at a chunk's columns and at the sink.
    fn bind(&mut self, chunk: Chunk, rows: usize, target: &mut Target) -> Result<()> {
        for (register, shape) in &self.code.program.registers {
            if let Register::Source(column) = *register {
                let vector = chunk.columns.get(column).filter(|it| it.width() == shape.width && it.len() >= rows);
                if vector.ok_or_else(broken_facts)?.nulls().is_none() && shape.nullable && self.zeros.len() < rows {
                    self.zeros = vec![0; rows.next_power_of_two()];
                }
            }
        }
        if let Terminal::Aggregate { layout, .. } = &self.code.program.terminal {
            let groups = crate::groups::bind(layout, &self.code.slots, &mut self.slots, target)?;
            self.bindings.owners.iter().flatten().for_each(|owner| groups.keep_alive(owner));
        }
        for (slot, value) in self.code.slots.iter().zip(&mut self.slots) {
            *value = match slot {
                Slot::Values(Column::Source(column)) => chunk.columns[*column].payload_bytes().as_ptr() as u64,
                Slot::Nulls(Column::Source(column)) => {
                    chunk.columns[*column].nulls().map_or(self.zeros.as_ptr(), |it| it.as_ptr()) as u64
                }
                Slot::Counter(_) => 0,
                _ => continue,
            };
        }
        Ok(())
    }
}

impl Runner for Running<'_> {
    fn run(&mut self, chunk: Chunk, _: u64, target: &mut Target) -> Result<Flow> {
        let Some(&last) = chunk.rows.last() else { return Ok(Flow::Continue) };
        self.bind(chunk, last as usize + 1, target)?;
        let Self { code, slots, buffers, arena, scratch, .. } = self;
        let mut context = Context { sites: &code.sites, target, buffers, arena, scratch, error: None };
        slots[0] = &raw mut context as u64;
        // SAFETY: each slot holds what the function expects of it, the columns have the program's shapes and reach
        // the last of the ascending rows, and the facts that index lookups were measured.
        let status = unsafe { (code.entry)(slots.as_mut_ptr(), chunk.rows.as_ptr(), chunk.rows.as_ptr_range().end) };
        let error = context.error;
        if status != CONTINUE {
            slots[BUFFERED] = 0;
        }
        // SAFETY: the function wrote that many rows, and the chunk and the arena are still alive.
        unsafe { buffers.settle(slots[BUFFERED] as usize) };
        arena.clear();
        for (slot, count) in code.slots.iter().zip(&*slots) {
            if let Slot::Counter(counter) = slot {
                self.bindings.counters[*counter].fetch_add(*count, Relaxed);
            }
        }
        error.map_or(Ok(if status == STOP { Flow::Stop } else { Flow::Continue }), Err)
    }

    fn flush(&mut self, target: &mut Target) -> Result<Flow> {
        match std::mem::take(&mut self.slots[BUFFERED]) {
            0 => Ok(Flow::Continue),
            // SAFETY: the rows were written, and settled at the end of their chunks.
            rows => unsafe { self.buffers.flush(rows as usize, target) },
        }
    }
}
