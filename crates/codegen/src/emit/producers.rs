//! Functions whose elements go straight into the loop that takes them, with no array in between.

use cranelift_codegen::ir::condcodes::IntCC;
use firesteel_plan::{Expr, TreeNode};
use firesteel_types::Result;

use super::emitter::Emitter;
use super::loops::{Cursor, Exits, malformed};
use super::value::{Form, Payload, Val};

/// The kernel is asked to make a longer sequence first, so that one too long to hold fails on both back ends.
const UNCHECKED_STEPS: i64 = 1 << 22;

impl<'a> Emitter<'a> {
    pub fn each_of_sequence(&mut self, sequence: &Expr, exits: Exits<'_, 'a>) -> Result<Cursor> {
        let (operands, null) = self.operands(sequence, true)?;
        let [start, stop, given @ ..] = &operands[..] else { return Err(malformed()) };
        if let Some(null) = null {
            self.leave_if(null, (exits.null, &[]));
        }
        let range = start.range.zip(stop.range).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1)));
        let [start, stop] = [start, stop].map(|bound| self.scalar(*bound, Form::Int));
        let is_rising = ins!(self, icmp(IntCC::SignedLessThanOrEqual, start, stop));
        // Unsigned, it is exact even from the least bigint to the greatest.
        let distance = ins!(self, isub(ins!(self, smax(start, stop)), ins!(self, smin(start, stop))));
        let (step, steps, is_misdirected) = match given.first() {
            None => (ins!(self, select(is_rising, self.int(1), self.int(-1))), distance, None),
            Some(step) => {
                let step = self.scalar(*step, Form::Int);
                let divisor = ins!(self, umax(ins!(self, iabs(step)), self.int(1)));
                let is_positive = ins!(self, icmp_imm_s(IntCC::SignedGreaterThan, step, 0));
                let is_negative = ins!(self, icmp_imm_s(IntCC::SignedLessThan, step, 0));
                let leads_there = ins!(self, select(is_rising, is_positive, is_negative));
                (step, ins!(self, udiv(distance, divisor)), Some(self.not(leads_there)))
            }
        };
        let is_long = ins!(self, icmp_imm_s(IntCC::UnsignedGreaterThanOrEqual, steps, UNCHECKED_STEPS));
        let is_unusual = self.either(Some(is_long), is_misdirected).unwrap_or(is_long);
        let check = self.cold_block();
        let rest = self.block();
        self.branch(is_unusual, (check, &[]), (rest, &[]));
        self.enter(check);
        self.by_kernel(sequence, &operands, None)?;
        self.jump(rest, &[]);

        self.enter(rest);
        (exits.begin)(self)?;
        let count = ins!(self, iadd_imm_s(steps, 1));
        let (position, next) = self.count_up_to(count, exits.done);
        let value = ins!(self, iadd(start, ins!(self, imul(position, step))));
        let element =
            self.typed(Val { payload: Payload::Int(value), null: None, range }, &sequence.data_type().element_type());
        Ok(Cursor { element, position, next })
    }

    pub fn each_of_zip(&mut self, zip: &Expr, exits: Exits<'_, 'a>) -> Result<Cursor> {
        let (arrays, null) = self.operands(zip, true)?;
        if let Some(null) = null {
            self.leave_if(null, (exits.null, &[]));
        }
        (exits.begin)(self)?;
        let lengths: Vec<_> = arrays.iter().map(|array| self.length(*array)).collect();
        let mut longest = self.int(0);
        for length in &lengths {
            longest = ins!(self, umax(longest, *length));
        }
        let (position, next) = self.count_up_to(longest, exits.done);
        let mut fields = Vec::new();
        for ((array, length), argument) in arrays.into_iter().zip(lengths).zip(zip.children()) {
            let missing = ins!(self, icmp(IntCC::UnsignedGreaterThanOrEqual, position, length));
            fields.push(self.item(array, position, Some(missing), &argument.data_type().element_type(), true)?);
        }
        Ok(Cursor { element: self.of_items(fields), position, next })
    }
}
