//! The states that keep one row's value: minima, maxima and picks.
//!
//! Numbers are replaced inline, with no branch. For anything else the test is inline, and only a value that may be
//! taken costs the call that copies it.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32};
use cranelift_codegen::ir::{Block, Value};
use firesteel_columns::Width;
use firesteel_columns::fold::{Fold, Pick};
use firesteel_plan::Comparison;
use firesteel_runtime::group::{Field, State};

use super::emitter::Emitter;
use super::value::{Form, Payload, Val, machine_type};
use crate::abi::Slot;

/// When a later row's key takes the place of the one that is held.
#[derive(Clone, Copy)]
enum Replaces {
    Never,
    Always,
    If(Comparison),
}

impl Replaces {
    fn of(fold: &Fold) -> Self {
        match fold {
            Fold::Min => Self::If(Comparison::Less),
            Fold::Max => Self::If(Comparison::Greater),
            Fold::Pick(Pick::Least) => Self::If(Comparison::LessOrEqual),
            Fold::Pick(Pick::Greatest) => Self::If(Comparison::GreaterOrEqual),
            Fold::Pick(Pick::Last) => Self::Always,
            _ => Self::Never,
        }
    }
}

/// The field that a row's first input is compared with.
fn key_field(state: &State) -> &Field {
    state.key().unwrap_or(state.field())
}

impl Emitter<'_> {
    /// `key` and `value` are the first and the last of `inputs`.
    pub fn keep_best(&mut self, row: Value, number: usize, state: &State, inputs: &[Val], [key, value]: [Val; 2]) {
        if state.field().width() != Width::Str && key_field(state).width() != Width::Str {
            return self.replace_numbers(row, state, key, value);
        }
        let offer = self.block();
        let done = self.block();
        if let Some(null) = key.null {
            self.leave_if(null, (done, &[]));
        }
        let is_empty = self.is_empty(row, state);
        self.leave_if(is_empty, (offer, &[]));
        let may_replace = match (Replaces::of(state.fold()), key_field(state).width()) {
            (Replaces::If(op), Width::Str) => self.string_wins(op, key, row, key_field(state), done),
            _ => self.number_wins(row, state, key),
        };
        self.branch(may_replace, (offer, &[]), (done, &[]));
        self.enter(offer);
        self.update_in_rust(row, number, inputs);
        self.jump(done, &[]);
        self.enter(done);
    }

    /// Whether the state has yet to take a row.
    pub fn is_empty(&mut self, row: Value, state: &State) -> Value {
        let seen = match (state.stamp(), state.field().flag()) {
            (Some(stamp), _) => self.read(I32, row, stamp),
            (None, Some(flag)) => self.read(I8, row, flag),
            (None, None) => self.flag(true),
        };
        self.not(seen)
    }

    /// Whether a row takes the place of the one that is held, where its key is a number or does not matter.
    fn number_wins(&mut self, row: Value, state: &State, key: Val) -> Value {
        let op = match Replaces::of(state.fold()) {
            Replaces::Never => return self.flag(false),
            Replaces::Always => return self.flag(true),
            Replaces::If(op) => op,
        };
        let field = key_field(state);
        let held = self.read(machine_type(field.width()), row, field.offset());
        let held = Val { payload: self.widened(held, field.width()), ..key };
        let offered = Val { payload: self.convert(key.payload, Form::of_width(field.width())), ..key };
        self.compare(op, offered, held)
    }

    /// Most strings lose on the four bytes in their views, and go to `lost` with no call.
    fn string_wins(&mut self, op: Comparison, key: Val, row: Value, field: &Field, lost: Block) -> Value {
        let held = Val { payload: self.load_payload(Width::Str, row, field.offset()), ..key };
        // A nested key is compared in its byte form, which only Rust makes.
        let (Payload::Str(offered_head, _), Payload::Str(held_head, _)) = (key.payload, held.payload) else {
            return self.flag(true);
        };
        let [offered_prefix, held_prefix] = [offered_head, held_head].map(|head| {
            let prefix = ins!(self, ireduce(I32, ins!(self, ushr_imm_s(head, 32))));
            ins!(self, bswap(prefix))
        });
        let seeks_least = matches!(op, Comparison::Less | Comparison::LessOrEqual);
        let worse = if seeks_least { IntCC::UnsignedGreaterThan } else { IntCC::UnsignedLessThan };
        let loses = ins!(self, icmp(worse, offered_prefix, held_prefix));
        self.leave_if(loses, (lost, &[]));
        self.compare(op, key, held)
    }

    fn replace_numbers(&mut self, row: Value, state: &State, key: Val, value: Val) {
        let wanted = ins!(self, bor(self.number_wins(row, state, key), self.is_empty(row, state)));
        let taken = self.unless(wanted, key.null);
        self.replace_number(taken, row, state.field(), value);
        let (Some(stamp), Some(flag)) = (state.stamp(), state.field().flag()) else {
            return self.raise_flag(row, state, key.null);
        };
        if let Some(field) = state.key() {
            self.replace_number(taken, row, field, key);
        }
        let is_null = self.null_flag(value);
        let has_value = ins!(self, select(taken, self.not(is_null), self.read(I8, row, flag)));
        self.write(has_value, row, flag);
        let current = ins!(self, ireduce(I32, self.slot(Slot::Stamp)));
        let kept = ins!(self, select(taken, current, self.read(I32, row, stamp)));
        self.write(kept, row, stamp);
    }

    fn replace_number(&mut self, taken: Value, row: Value, field: &Field, number: Val) {
        let held = self.read(machine_type(field.width()), row, field.offset());
        let held = self.widened(held, field.width());
        let offered = self.convert(number.payload, Form::of_width(field.width()));
        let kept = self.choose(taken, offered, held);
        let kept = self.narrowed(kept, field.width());
        self.write(kept, row, field.offset());
    }
}
