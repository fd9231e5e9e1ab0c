//! The higher-order functions, each as a loop with its lambda inline.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I64};
use cranelift_codegen::ir::{Block, Value};
use cranelift_frontend::Variable as MachineVariable;
use firesteel_pipeline::ranges::Range;
use firesteel_plan::function::{Iteration, Loop};
use firesteel_plan::{Expr, TreeNode};
use firesteel_types::{DataType, Result};

use super::emitter::Emitter;
use super::loops::{Exits, Variable, malformed};
use super::value::{Form, Merge, Payload, Val};
use crate::abi::NO_QUESTION;
use crate::calls;

/// The state of an `aggregate`, in machine variables. A struct is its fields, so that no step builds one.
struct State {
    data_type: DataType,
    null: MachineVariable,
    words: Vec<MachineVariable>,
    fields: Vec<State>,
}

/// The values that a state's variables are to have.
type Assignments = Vec<(MachineVariable, Value)>;

impl Emitter<'_> {
    pub fn higher_order(&mut self, function: Loop, expr: &Expr) -> Result<Val> {
        let range = expr.data_type().bounds();
        self.reduction(Form::of(expr.data_type(), range), range, |e, exits, merge| match function.iteration {
            Iteration::Transform(_) | Iteration::Filter => e.collect(function, expr, exits),
            Iteration::Exists | Iteration::Forall => e.search(function, expr.children(), exits, merge),
            Iteration::Aggregate => e.fold(expr.children(), exits),
            Iteration::Sort => e.sort(expr, exits),
        })
    }

    /// A value that a loop makes. `body` is given the blocks for a NULL collection and for the loop's end, and where to
    /// go with an early answer. It enters the second, and gives the value there.
    pub fn reduction(
        &mut self,
        form: Form,
        range: Option<Range>,
        body: impl FnOnce(&mut Self, [Block; 2], &Merge) -> Result<Val>,
    ) -> Result<Val> {
        let merge = self.merge(form, true, range);
        let [null, done] = [self.block(), self.block()];
        let result = self.scoped(|e| body(e, [null, done], &merge))?;
        merge.give(self, result);
        self.enter(null);
        let missing = merge.null(self);
        Ok(merge.finish(self, missing))
    }

    /// The array that a `transform` or a `filter` gives, for what is not a loop.
    fn collect(&mut self, function: Loop, expr: &Expr, [null, done]: [Block; 2]) -> Result<Val> {
        let workspace = self.workspace(expr.data_type());
        let mut begin = |e: &mut Self| {
            let workspace = e.slot(workspace);
            e.call(calls::nested::start_array as _, &[workspace]);
            Ok(())
        };
        self.scoped(|e| {
            let cursor =
                e.each_result(function, expr.children(), Exits { null, done, may_stop: false, begin: &mut begin })?;
            let cells = e.fill_cells(&[cursor.element]);
            let workspace = e.slot(workspace);
            let status = e.call_in_context(calls::nested::push_element as _, &[workspace, cells]);
            e.fail_if(status);
            e.jump(cursor.next, &[]);
            Result::<()>::Ok(())
        })?;
        self.enter(done);
        let workspace = self.slot(workspace);
        let cells = self.cells(1);
        let status = self.call_in_context(calls::nested::end_array as _, &[workspace, cells]);
        Ok(self.reply(status, cells, Form::View, None))
    }

    /// `exists` or `forall`. An element that decides goes straight to `merge`.
    fn search(&mut self, function: Loop, children: &[Expr], [null, done]: [Block; 2], merge: &Merge) -> Result<Val> {
        let [collection, lambda] = children else { return Err(malformed()) };
        let decisive = function.iteration == Iteration::Exists;
        let saw_null = self.builder.declare_var(I8);
        let no = self.flag(false);
        self.builder.def_var(saw_null, no);
        let cursor = self.each_element(collection, Exits { null, done, may_stop: true, begin: &mut |_| Ok(()) })?;
        let predicate = self.bind_element(lambda, function, cursor)?;
        let answer = self.expr(predicate)?;
        let flag = self.scalar(answer, Form::Bool);
        let agrees = if decisive { flag } else { self.not(flag) };
        let decides = self.unless(agrees, answer.null);
        let verdict = Val::boolean(self.flag(decisive), None);
        merge.give_if(self, decides, verdict);
        if let Some(null) = answer.null {
            let seen = ins!(self, bor(self.builder.use_var(saw_null), null));
            self.builder.def_var(saw_null, seen);
        }
        self.jump(cursor.next, &[]);
        self.enter(done);
        Ok(Val::boolean(self.flag(!decisive), Some(self.builder.use_var(saw_null))))
    }

    fn fold(&mut self, children: &[Expr], [null, done]: [Block; 2]) -> Result<Val> {
        let [collection, start, merge, finish @ ..] = children else { return Err(malformed()) };
        let state = self.declare_state(start.data_type());
        self.scoped(|e| {
            let mut begin = |e: &mut Self| e.expr(start).and_then(|first| e.set_state(&state, first, false));
            let cursor = e.each_element(collection, Exits { null, done, may_stop: false, begin: &mut begin })?;
            let values = [e.state_value(&state), cursor.element];
            let body = e.bind_lambda(merge, |number| Variable::Value(values[number]))?;
            let merged = e.expr(body)?;
            e.set_state(&state, merged, true)?;
            e.jump(cursor.next, &[]);
            Result::<()>::Ok(())
        })?;
        self.enter(done);
        let last = self.state_value(&state);
        let [finish] = finish else { return Ok(last) };
        let body = self.bind_lambda(finish, |_| Variable::Value(last))?;
        self.expr(body)
    }

    fn declare_state(&mut self, data_type: &DataType) -> State {
        let mut words = Vec::new();
        let mut fields = Vec::new();
        match data_type {
            DataType::Struct(all) => fields.extend(all.iter().map(|field| self.declare_state(&field.data_type))),
            _ => words.extend(
                Form::of(data_type, data_type.bounds()).machine_types().iter().map(|it| self.builder.declare_var(*it)),
            ),
        }
        State { data_type: data_type.clone(), null: self.builder.declare_var(I8), words, fields }
    }

    fn state_value(&mut self, state: &State) -> Val {
        let null = Some(self.builder.use_var(state.null));
        let range = state.data_type.bounds();
        if let DataType::Struct(_) = state.data_type {
            let fields = state.fields.iter().map(|field| self.state_value(field)).collect();
            return Val { null, ..self.of_items(fields) };
        }
        let words: Vec<_> = state.words.iter().map(|word| self.builder.use_var(*word)).collect();
        let payload = Payload::of_words(Form::of(&state.data_type, range), &words);
        Val { payload, null, range }
    }

    /// An array that a step made is `copied`, since the next step will make another in its place.
    fn set_state(&mut self, state: &State, val: Val, copied: bool) -> Result<()> {
        let mut assignments = Assignments::new();
        self.plan_state(state, val, copied, &mut assignments)?;
        assignments.into_iter().for_each(|(variable, value)| self.builder.def_var(variable, value));
        Ok(())
    }

    fn plan_state(&mut self, state: &State, mut val: Val, copied: bool, assignments: &mut Assignments) -> Result<()> {
        assignments.push((state.null, self.null_flag(val)));
        for (position, field) in state.fields.iter().enumerate() {
            let value = self.field(val, position, &field.data_type)?;
            self.plan_state(field, value, copied, assignments)?;
        }
        if state.words.is_empty() {
            return Ok(());
        }
        let form = Form::of(&state.data_type, state.data_type.bounds());
        if form == Form::View && copied {
            let cells = self.fill_cells(&[val]);
            let workspace = self.workspace(&state.data_type);
            let workspace = self.slot(workspace);
            let status = self.call_in_context(calls::nested::copy as _, &[workspace, cells]);
            val = self.reply(status, cells, form, None);
        }
        assignments.extend(state.words.iter().copied().zip(self.words(val.payload, form)));
        Ok(())
    }

    /// Rust does the merging, and asks the loop for each comparison.
    fn sort(&mut self, expr: &Expr, [null, done]: [Block; 2]) -> Result<Val> {
        let [array, comparator] = expr.children() else { return Err(malformed()) };
        let element = array.data_type().element_type();
        let array = self.expr(array)?;
        if let Some(is_null) = array.null {
            self.leave_if(is_null, (null, &[]));
        }
        let workspace = self.workspace(expr.data_type());
        let head = self.block();
        let question = self.builder.append_block_param(head, I64);
        let arguments = [self.slot(workspace), self.length(array)];
        let first = self.call(calls::nested::start_sort as _, &arguments);
        self.jump(head, &[first]);

        self.enter(head);
        let is_done = ins!(self, icmp_imm_s(IntCC::Equal, question, NO_QUESTION as i64));
        self.leave_if(is_done, (done, &[]));
        self.count_element();
        self.scoped(|e| {
            let positions = [ins!(e, band(question, e.int(u32::MAX.into()))), ins!(e, ushr_imm_s(question, 32))];
            let pair = [
                e.item(array, positions[0], None, &element, true)?,
                e.item(array, positions[1], None, &element, true)?,
            ];
            let body = e.bind_lambda(comparator, |number| Variable::Value(pair[number]))?;
            let answer = e.expr(body)?;
            let cells = e.fill_cells(&[answer]);
            let workspace = e.slot(workspace);
            let status = e.call_in_context(calls::nested::answer_sort as _, &[workspace, cells]);
            let following = e.reply(status, cells, Form::Int, None).payload.first();
            e.jump(head, &[following]);
            Result::<()>::Ok(())
        })?;

        self.enter(done);
        let cells = self.fill_cells(&[array]);
        let workspace = self.slot(workspace);
        let status = self.call_in_context(calls::nested::end_sort as _, &[workspace, cells]);
        Ok(self.reply(status, cells, Form::View, None))
    }
}
