//! The steps that need no table.

use cranelift_codegen::ir::types::I64;
use cranelift_frontend::Switch;
use firesteel_pipeline::{Step, Terminal};
use firesteel_plan::Expr;
use firesteel_runtime::group::Grouping;
use firesteel_types::{Error, Result};

use super::emitter::Emitter;
use super::registers::{form_of, range_of};
use crate::abi::Slot;

impl Emitter<'_> {
    pub fn step(&mut self, step: &Step) -> Result<()> {
        match step {
            Step::Filter(condition) => self.require(condition, self.next)?,
            Step::Compute(register, value) => self.registers[*register] = Some(self.expr(value)?),
            Step::Probe(probe) => self.probe(probe)?,
            Step::Expand { registers, projections } => self.expand(registers, projections)?,
            Step::Count(counter) => {
                let count = ins!(self, iadd_imm_s(self.slot(Slot::Counter(*counter)), 1));
                self.set_slot(Slot::Counter(*counter), count);
            }
            Step::Generate(generate) => self.generate(generate)?,
            Step::Sample { .. } => return Err(Error::internal("A step cannot be compiled")),
        }
        Ok(())
    }

    /// A loop over the projections, so that what follows is emitted once.
    fn expand(&mut self, registers: &[usize], projections: &[Vec<Expr>]) -> Result<()> {
        let head = self.block();
        let latch = self.block();
        let projected = self.block();
        let number = self.builder.append_block_param(head, I64);
        let shapes = registers.iter().map(|register| &self.program.registers[*register].1);
        let merges: Vec<_> =
            shapes.map(|shape| self.merge_at(projected, form_of(shape), shape.nullable, range_of(shape))).collect();
        let (first, blocks): (_, Vec<_>) = (self.int(0), projections.iter().map(|_| self.block()).collect());
        self.jump(head, &[first]);

        self.enter(head);
        let mut switch = Switch::new();
        blocks.iter().zip(0..).for_each(|(block, entry)| switch.set_entry(entry, *block));
        switch.emit(&mut self.builder, number, self.next);
        let mut homes = vec![Some(Vec::new()); registers.len()];
        for (block, projection) in blocks.into_iter().zip(projections) {
            self.enter(block);
            let values = self.scoped(|e| e.exprs(projection))?;
            for (homes, val) in homes.iter_mut().zip(&values) {
                *homes = homes.take().zip(self.homes_of(*val)).map(|(known, more)| [known, more].concat());
            }
            let arguments: Vec<_> =
                merges.iter().zip(values).flat_map(|(merge, val)| merge.arguments(self, val)).collect();
            self.jump(projected, &arguments);
        }

        self.enter(latch);
        let following = ins!(self, iadd_imm_s(number, 1));
        self.jump(head, &[following]);

        self.enter(projected);
        for (merge, homes) in merges.iter().zip(homes).filter_map(|(merge, homes)| Some((merge, homes?))) {
            self.note_home(merge.result().payload, homes);
        }
        registers.iter().zip(merges).for_each(|(register, merge)| self.registers[*register] = Some(merge.result()));
        self.next = latch;
        Ok(())
    }

    /// Before the loop: loads what the sink keeps in machine registers.
    pub fn open_sink(&mut self) {
        match &self.program.terminal {
            Terminal::Emit(_) => {
                let variable = self.builder.declare_var(I64);
                let buffered = self.slot(Slot::Buffered);
                self.builder.def_var(variable, buffered);
                self.resident.push((0, variable));
            }
            Terminal::Aggregate { layout, .. } if layout.grouping() == Grouping::Global => {
                self.load_global_states(layout)
            }
            _ => {}
        }
    }

    /// After the loop: stores it.
    pub fn close_sink(&mut self) {
        for (offset, variable) in std::mem::take(&mut self.resident) {
            let value = self.builder.use_var(variable);
            if let Terminal::Emit(_) = self.program.terminal {
                self.set_slot(Slot::Buffered, value);
            } else {
                let row = self.slot(Slot::Groups);
                self.store(value, row, offset);
            }
        }
    }

    pub fn terminal(&mut self) -> Result<()> {
        match &self.program.terminal {
            Terminal::Emit(outputs) => self.append(outputs),
            Terminal::Aggregate { layout, keys, inputs } => self.aggregate(layout, keys, inputs),
            Terminal::Discard => Ok(()),
        }
    }
}
