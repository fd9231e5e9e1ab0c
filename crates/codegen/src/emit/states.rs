//! Updates a group's states. Numbers are updated inline, with no branch; the rest is a call.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I64, I128};
use cranelift_codegen::ir::{Type, Value};
use firesteel_plan::Comparison;
use firesteel_runtime::Width;
use firesteel_runtime::fold::Fold;
use firesteel_runtime::group::{GroupLayout, State};

use super::emitter::Emitter;
use super::value::{Form, Payload, Val, machine_type};
use crate::abi::Slot;
use crate::calls;

/// Whether generated code alone touches the state.
pub(super) fn is_inline(state: &State) -> bool {
    !matches!(state.fold(), Fold::SquaredDeviations | Fold::Opaque(_))
        && state.field().width() != Width::Str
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
                let (variable, value) = (self.builder.declare_var(kind), self.load(kind, row, offset));
                self.builder.def_var(variable, value);
                self.resident.push((offset, variable));
            }
        }
    }

    fn read(&mut self, kind: Type, row: Value, offset: usize) -> Value {
        match self.resident.iter().find(|resident| resident.0 == offset) {
            Some(&(.., variable)) => self.builder.use_var(variable),
            None => self.load(kind, row, offset),
        }
    }

    fn write(&mut self, value: Value, row: Value, offset: usize) {
        match self.resident.iter().find(|resident| resident.0 == offset) {
            Some(&(.., variable)) => self.builder.def_var(variable, value),
            None => self.store(value, row, offset),
        }
    }

    pub fn update_state(&mut self, row: Value, number: usize, state: &State, inputs: &[Val]) {
        let field = state.field();
        let input = inputs.first().copied();
        let null = input.and_then(|input| input.null);
        match (state.fold(), input) {
            (Fold::Count, _) => {
                let step = match null {
                    Some(null) => ins!(self, uextend(I64, self.not(null))),
                    None => self.int(1),
                };
                let count = ins!(self, iadd(self.read(I64, row, field.offset()), step));
                self.write(count, row, field.offset());
            }
            (Fold::Sum, Some(input)) if state.may_overflow() => return self.add_with_care(row, number, state, input),
            (Fold::Sum, Some(input)) => self.add(row, state, input),
            (_, Some(input)) if is_inline(state) => self.replace(row, state, input),
            _ => return self.update_in_rust(row, number, inputs),
        }
        self.raise_flag(row, state, null);
    }

    fn raise_flag(&mut self, row: Value, state: &State, null: Option<Value>) {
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
        let (value, sum) =
            (self.convert(value, form).first(), self.read(machine_type(field.width()), row, field.offset()));
        let sum = if form == Form::Float { ins!(self, fadd(sum, value)) } else { ins!(self, iadd(sum, value)) };
        self.write(sum, row, field.offset());
    }

    /// A 64-bit value cannot overflow a sum that is well inside its 128 bits.
    fn add_with_care(&mut self, row: Value, number: usize, state: &State, input: Val) {
        let (value, overflows) = self.narrow(input);
        let high = ins!(self, isplit(self.load(I128, row, state.field().offset()))).1;
        let large = ins!(self, icmp_imm_s(IntCC::SignedLessThan, ins!(self, iadd(high, self.int(1 << 62))), 0));
        let unusual = self.either(Some(large), overflows).unwrap_or(large);
        let (slow, fast, done) = (self.cold_block(), self.block(), self.block());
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

    /// A minimum, a maximum or any value.
    fn replace(&mut self, row: Value, state: &State, input: Val) {
        let field = state.field();
        let held = self.read(machine_type(field.width()), row, field.offset());
        let held = Val { payload: self.widened(held, field.width()), ..input };
        let offered = Val { payload: self.convert(input.payload, Form::of_width(field.width())), ..input };
        let empty = field.flag().map(|flag| {
            let seen = self.read(I8, row, flag);
            self.not(seen)
        });
        let better = match state.fold() {
            Fold::Min => self.compare(Comparison::Less, offered, held),
            Fold::Max => self.compare(Comparison::Greater, offered, held),
            _ => self.flag(false),
        };
        let wanted = self.either(Some(better), empty).unwrap_or(better);
        let taken = self.unless(wanted, input.null);
        let kept = self.choose(taken, offered.payload, held.payload);
        let kept = self.narrowed(kept, field.width());
        self.write(kept, row, field.offset());
    }

    fn update_in_rust(&mut self, row: Value, number: usize, inputs: &[Val]) {
        let arguments = [row, self.int(number as i64), self.fill_cells(inputs), self.int(inputs.len() as i64)];
        let status = self.call_in_context(calls::update_state as _, &arguments);
        self.fail_if(status);
    }
}
