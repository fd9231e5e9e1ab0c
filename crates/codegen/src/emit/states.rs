//! Updates a group's states. Numbers are updated inline, with no branch; the rest is a call.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F64, I8, I64, I128};
use cranelift_codegen::ir::{Type, Value};
use firesteel_columns::Width;
use firesteel_columns::fold::{Bitwise, Fold, Moments};
use firesteel_runtime::group::{GroupLayout, State};

use super::emitter::Emitter;
use super::value::{Form, Payload, Val, machine_type};
use crate::abi::Slot;
use crate::calls;

/// Whether it is one number and a flag, which generated code alone touches.
pub(super) fn is_inline(state: &State) -> bool {
    matches!(
        state.fold(),
        Fold::Count | Fold::Sum | Fold::Min | Fold::Max | Fold::Any | Fold::Bitwise(_) | Fold::SmallSet
    ) && state.field().width() != Width::Str
        && !state.may_overflow()
}

impl Emitter<'_> {
    /// Keeps the inline states of the one group in variables.
    pub fn load_global_states(&mut self, layout: &GroupLayout) {
        let row = self.slot(Slot::Groups);
        for field in layout.states().iter().filter(|state| is_inline(state)).map(|state| state.field()) {
            for (offset, kind) in
                [(field.offset(), machine_type(field.width()))].into_iter().chain(field.flag().map(|flag| (flag, I8)))
            {
                let variable = self.builder.declare_var(kind);
                let value = self.load(kind, row, offset);
                self.builder.def_var(variable, value);
                self.resident.push((offset, variable));
            }
        }
    }

    pub fn read(&mut self, kind: Type, row: Value, offset: usize) -> Value {
        match self.resident.iter().find(|resident| resident.0 == offset) {
            Some(&(.., variable)) => self.builder.use_var(variable),
            None => self.load(kind, row, offset),
        }
    }

    pub fn write(&mut self, value: Value, row: Value, offset: usize) {
        match self.resident.iter().find(|resident| resident.0 == offset) {
            Some(&(.., variable)) => self.builder.def_var(variable, value),
            None => self.store(value, row, offset),
        }
    }

    pub fn update_state(&mut self, row: Value, number: usize, state: &State, inputs: &[Val]) {
        let fits_word = state.field().width().bytes() <= size_of::<u64>();
        match (state.fold(), inputs) {
            (Fold::Count, _) => self.count(row, state, inputs.first().and_then(|input| input.null)),
            (Fold::Sum, &[input]) if state.may_overflow() => self.add_with_care(row, number, state, input),
            (Fold::Sum, &[input]) => {
                self.add(row, state, input);
                self.raise_flag(row, state, input.null);
            }
            (Fold::Min | Fold::Max | Fold::Any | Fold::Pick(_), &[key @ value] | &[key, value]) => {
                self.keep_best(row, number, state, inputs, [key, value]);
            }
            (Fold::SquaredDeviations, &[input]) => self.unless_null(input, |e| e.add_deviation(row, state, input)),
            (Fold::Bitwise(op), &[input]) => self.combine_bits(row, state, *op, input),
            (Fold::SmallSet, &[input]) => self.set_bit(row, state, input),
            (Fold::List | Fold::Set | Fold::Ranked(_), &[input]) if fits_word => {
                self.unless_null(input, |e| e.collect_word(row, number, state, input));
            }
            _ => self.update_in_rust(row, number, inputs),
        }
    }

    fn unless_null(&mut self, input: Val, body: impl FnOnce(&mut Self)) {
        let Some(null) = input.null else { return body(self) };
        let done = self.block();
        self.leave_if(null, (done, &[]));
        body(self);
        self.jump(done, &[]);
        self.enter(done);
    }

    /// One, or zero if `null` is set.
    fn presence(&mut self, null: Option<Value>) -> Value {
        match null {
            Some(null) => ins!(self, uextend(I64, self.not(null))),
            None => self.int(1),
        }
    }

    fn count(&mut self, row: Value, state: &State, null: Option<Value>) {
        let offset = state.field().offset();
        let count = ins!(self, iadd(self.read(I64, row, offset), self.presence(null)));
        self.write(count, row, offset);
    }

    fn combine_bits(&mut self, row: Value, state: &State, op: Bitwise, input: Val) {
        let offset = state.field().offset();
        let held = self.read(I64, row, offset);
        let value = self.scalar(input, Form::Int);
        let combined = match op {
            // A state starts as zero, which only AND would keep.
            Bitwise::And => ins!(self, select(self.is_empty(row, state), value, ins!(self, band(held, value)))),
            Bitwise::Or => ins!(self, bor(held, value)),
            Bitwise::Xor => ins!(self, bxor(held, value)),
        };
        let kept = input.null.map_or(combined, |null| ins!(self, select(null, held, combined)));
        self.write(kept, row, offset);
        self.raise_flag(row, state, input.null);
    }

    fn set_bit(&mut self, row: Value, state: &State, input: Val) {
        let offset = state.field().offset();
        let bit = ins!(self, ishl(self.presence(input.null), self.scalar(input, Form::Int)));
        let bits = ins!(self, bor(self.read(I64, row, offset), bit));
        self.write(bits, row, offset);
    }

    /// The steps of [`Moments::update`].
    fn add_deviation(&mut self, row: Value, state: &State, input: Val) {
        let offsets = [offset_of!(Moments, count), offset_of!(Moments, mean), offset_of!(Moments, squares)];
        let offsets = offsets.map(|offset| state.field().offset() + offset);
        let [count, mean, squares] = offsets.map(|offset| self.load(F64, row, offset));
        let count = ins!(self, fadd(count, ins!(self, f64const(1.0))));
        let distance = ins!(self, fsub(self.scalar(input, Form::Float), mean));
        let step = ins!(self, fdiv(distance, count));
        let mean = ins!(self, fadd(mean, step));
        let squares = ins!(self, fadd(squares, ins!(self, fmul(distance, ins!(self, fsub(distance, step))))));
        [count, mean, squares].into_iter().zip(offsets).for_each(|(value, offset)| self.store(value, row, offset));
    }

    fn collect_word(&mut self, row: Value, number: usize, state: &State, input: Val) {
        let form = Form::of_width(state.field().width());
        let value = self.scalar(input, form);
        let word = if form == Form::Float { self.bitcast(I64, value) } else { value };
        let arguments = [row, self.int(number as i64), word];
        let status = self.call_in_context(calls::collect_word as _, &arguments);
        self.fail_if(status);
    }

    pub fn raise_flag(&mut self, row: Value, state: &State, null: Option<Value>) {
        let Some(flag) = state.field().flag() else { return };
        let seen = match null {
            Some(null) => ins!(self, bor(self.read(I8, row, flag), self.not(null))),
            None => self.flag(true),
        };
        self.write(seen, row, flag);
    }

    fn add(&mut self, row: Value, state: &State, input: Val) {
        let field = state.field();
        let form = Form::of_width(field.width());
        let value =
            self.zeroed(input, if input.payload.form() == Form::Int && form == Form::Wide { Form::Int } else { form });
        let value = self.convert(value, form).first();
        let sum = self.read(machine_type(field.width()), row, field.offset());
        let sum = if form == Form::Float { ins!(self, fadd(sum, value)) } else { ins!(self, iadd(sum, value)) };
        self.write(sum, row, field.offset());
    }

    /// A 64-bit value cannot overflow a sum that is well inside its 128 bits.
    fn add_with_care(&mut self, row: Value, number: usize, state: &State, input: Val) {
        let (value, overflows) = self.narrow(input);
        let high = ins!(self, isplit(self.load(I128, row, state.field().offset()))).1;
        let large = ins!(self, icmp_imm_s(IntCC::SignedLessThan, ins!(self, iadd(high, self.int(1 << 62))), 0));
        let unusual = self.either(Some(large), overflows).unwrap_or(large);
        let slow = self.cold_block();
        let fast = self.block();
        let done = self.block();
        self.branch(unusual, (slow, &[]), (fast, &[]));
        self.enter(slow);
        self.update_in_rust(row, number, &[input]);
        self.jump(done, &[]);
        self.enter(fast);
        self.add(row, state, Val { payload: Payload::Int(value), ..input });
        self.raise_flag(row, state, input.null);
        self.jump(done, &[]);
        self.enter(done);
    }

    pub fn update_in_rust(&mut self, row: Value, number: usize, inputs: &[Val]) {
        let arguments = [row, self.int(number as i64), self.fill_cells(inputs), self.int(inputs.len() as i64)];
        let status = self.call_in_context(calls::update_state as _, &arguments);
        self.fail_if(status);
    }
}
