//! Functions that make one value of an array's elements, each as a loop into which the array's making can be fused.

use cranelift_codegen::ir::types::{I8, I64};
use firesteel_plan::{Comparison, Expr};
use firesteel_types::Result;

use super::emitter::Emitter;
use super::loops::{Exits, position_val};
use super::value::{Form, Payload, Val};

impl Emitter<'_> {
    /// `size`.
    pub fn count_elements(&mut self, collection: &Expr) -> Result<Val> {
        self.reduction(Form::Int, Some((0, i32::MAX.into())), |e, [null, done], _| {
            let count = e.builder.declare_var(I64);
            let zero = e.int(0);
            e.builder.def_var(count, zero);
            let cursor = e.each_element(collection, Exits { null, done, may_stop: false, begin: &mut |_| Ok(()) })?;
            let following = ins!(e, iadd_imm_s(e.builder.use_var(count), 1));
            e.builder.def_var(count, following);
            e.jump(cursor.next, &[]);
            e.enter(done);
            Ok(position_val(e.builder.use_var(count), None))
        })
    }

    /// `array_contains`, of a flat `value` that cannot fail.
    pub fn contains(&mut self, array: &Expr, value: &Expr) -> Result<Val> {
        let value = self.expr(value)?;
        self.reduction(Form::Bool, Some((0, 1)), |e, [null, done], merge| {
            let saw_null = e.builder.declare_var(I8);
            let no = e.flag(false);
            e.builder.def_var(saw_null, no);
            let mut begin = |e: &mut Self| {
                if let Some(is_null) = value.null {
                    e.leave_if(is_null, (null, &[]));
                }
                Ok(())
            };
            let cursor = e.each_element(array, Exits { null, done, may_stop: true, begin: &mut begin })?;
            let is_equal = e.compare(Comparison::Equal, cursor.element, value);
            let is_found = e.unless(is_equal, cursor.element.null);
            let found = Val::boolean(e.flag(true), None);
            merge.give_if(e, is_found, found);
            if let Some(is_null) = cursor.element.null {
                let seen = ins!(e, bor(e.builder.use_var(saw_null), is_null));
                e.builder.def_var(saw_null, seen);
            }
            e.jump(cursor.next, &[]);
            e.enter(done);
            Ok(Val::boolean(no, Some(e.builder.use_var(saw_null))))
        })
    }

    /// The first of an array's numbers that no later one is `beyond`.
    pub fn extreme(&mut self, array: &Expr, beyond: Comparison) -> Result<Val> {
        let range = array.data_type().element_type().bounds();
        let form = Form::of(&array.data_type().element_type(), range);
        self.reduction(form, range, |e, [null, done], _| {
            let [best, is_unset] = [form.machine_types()[0], I8].map(|kind| e.builder.declare_var(kind));
            let zero = e.zero(form).first();
            let yes = e.flag(true);
            e.builder.def_var(best, zero);
            e.builder.def_var(is_unset, yes);
            let current = |e: &mut Self| {
                let payload = Payload::of_words(form, &[e.builder.use_var(best)]);
                Val { payload, null: Some(e.builder.use_var(is_unset)), range }
            };
            let cursor = e.each_element(array, Exits { null, done, may_stop: false, begin: &mut |_| Ok(()) })?;
            let element = Val { payload: e.convert(cursor.element.payload, form), ..cursor.element };
            let held = current(e);
            let was_unset = e.null_flag(held);
            let is_better = ins!(e, bor(e.compare(beyond, element, held), was_unset));
            let is_taken = e.unless(is_better, element.null);
            let kept = e.choose(is_taken, element.payload, held.payload).first();
            let stays_unset = e.unless(was_unset, Some(is_taken));
            e.builder.def_var(best, kept);
            e.builder.def_var(is_unset, stays_unset);
            e.jump(cursor.next, &[]);
            e.enter(done);
            Ok(current(e))
        })
    }
}
