//! From how much of an expression's value is used to how much of the columns beneath it are.

use firesteel_plan::function::{
    GeneratedColumn, HigherOrderBody, Iteration, Loop, ScalarRole, Transformed, WindowFunction,
};
use firesteel_plan::table::Usage;
use firesteel_plan::{ExprKind as K, *};
use rustc_hash::FxHashMap;

use crate::algebra::columns::id_of;

/// What the expressions that have been added use of each column, lambda variable and scalar subquery.
#[derive(Default)]
pub(super) struct Usages {
    values: FxHashMap<ExprId, Usage>,
    subqueries: AttributeSet,
}

/// The usage of an array whose elements are used in this way.
fn of_elements(usage: Usage) -> Usage {
    usage.within(Usage::ELEMENTS)
}

/// The usage of a map's entry whose value is used in this way. Its key is always used whole.
fn of_entry(value: &Usage) -> Usage {
    Usage::Children([(Usage::KEY, Usage::Whole), (Usage::VALUE, value.clone())].into())
}

impl Usages {
    /// `None` if nothing reads it.
    pub fn get(&self, id: ExprId) -> Option<&Usage> {
        self.values.get(&id)
    }

    pub fn of(&self, id: ExprId) -> Usage {
        self.get(id).cloned().unwrap_or(Usage::OUTLINE)
    }

    pub fn is_subquery(&self, id: ExprId) -> bool {
        self.subqueries.contains(&id)
    }

    /// Adds the items of a list, each as its own column is used.
    pub fn add_items(&mut self, items: &[Expr]) {
        for item in items {
            self.add(item, &id_of(item).map_or(Usage::Whole, |id| self.of(id)));
        }
    }

    /// An operand of which nothing is wanted is still computed, and may fail, so it is added with its outline.
    pub fn add(&mut self, expr: &Expr, usage: &Usage) {
        with_stack(|| match expr.parts() {
            (K::Attribute(column) | K::LambdaVariable(column), _) => {
                self.values.entry(column.id).or_insert(Usage::OUTLINE).add(usage);
            }
            (K::SubqueryResult(id, _), _) => {
                self.subqueries.insert(*id);
            }
            (K::Alias { .. } | K::Lambda(_) | K::Coalesce, values) => self.add_each(values, usage),
            (K::IsNull | K::IsNotNull, [value]) => self.add(value, &Usage::OUTLINE),
            (K::GetStructField(position), [value]) => self.add(value, &usage.clone().within(*position)),
            (K::CreateStruct(_), fields) => {
                fields.iter().enumerate().for_each(|(at, field)| self.add(field, usage.child_or_outline(at)));
            }
            (K::CaseWhen, operands) => {
                let (branches, default) = operands.as_chunks();
                for [condition, value] in branches {
                    self.add(condition, &Usage::Whole);
                    self.add(value, usage);
                }
                self.add_each(default, usage);
            }
            (K::Window(_), [first, rest @ ..])
            | (
                K::WindowFunction(
                    WindowFunction::Lag { .. } | WindowFunction::Lead { .. } | WindowFunction::NthValue { .. },
                ),
                [first, rest @ ..],
            ) => {
                self.add(first, usage);
                self.add_each(rest, &Usage::Whole);
            }
            (K::Function(function), arguments) => self.add_call(function.role, arguments, usage),
            (K::HigherOrder(function), [collection, rest @ ..]) if let HigherOrderBody::Loop(pass) = function.body => {
                let elements = self.add_loop(pass, rest, usage);
                self.add(collection, &of_elements(elements));
            }
            (_, operands) => self.add_each(operands, &Usage::Whole),
        });
    }

    fn add_each(&mut self, values: &[Expr], usage: &Usage) {
        values.iter().for_each(|value| self.add(value, usage));
    }

    fn add_call(&mut self, role: ScalarRole, arguments: &[Expr], usage: &Usage) {
        let Some((first, rest)) = arguments.split_first() else { return };
        let elements = usage.child_or_outline(Usage::ELEMENTS);
        let of_first = match role {
            ScalarRole::CreateArray => return self.add_each(arguments, elements),
            ScalarRole::Size => Usage::OUTLINE,
            ScalarRole::Item | ScalarRole::ElementAt => of_elements(usage.clone()),
            ScalarRole::MapValue => of_elements(of_entry(usage)),
            ScalarRole::FieldOfEach(position) => of_elements(elements.clone().within(position)),
            ScalarRole::Rearranged => usage.clone(),
            _ => Usage::Whole,
        };
        self.add(first, &of_first);
        self.add_each(rest, &Usage::Whole);
    }

    /// Adds the `operands` that follow a loop's collection, and gives what is used of each element.
    fn add_loop(&mut self, pass: Loop, operands: &[Expr], usage: &Usage) -> Usage {
        let results = usage.child_or_outline(Usage::ELEMENTS);
        let values = results.child_or_outline(Usage::VALUE);
        // What the result uses of the operands' values, and of the elements that it hands on.
        let (of_operands, mut elements) = match pass.iteration {
            Iteration::Transform(Transformed::Elements) => (results, Usage::OUTLINE),
            Iteration::Transform(Transformed::Keys) => (&Usage::Whole, Usage::Whole),
            Iteration::Transform(Transformed::Values) => (values, Usage::Whole.within(Usage::KEY)),
            Iteration::Filter | Iteration::Sort => (&Usage::Whole, results.clone()),
            Iteration::Exists | Iteration::Forall | Iteration::Aggregate => (&Usage::Whole, Usage::OUTLINE),
        };
        self.add_each(operands, of_operands);
        let lambda = operands.get(usize::from(pass.iteration == Iteration::Aggregate));
        let Some(K::Lambda(variables)) = lambda.map(Expr::kind) else { return Usage::Whole };
        for (position, variable) in variables.iter().enumerate() {
            let Some(used) = self.get(variable.id) else { continue };
            match (pass.iteration, position) {
                (Iteration::Aggregate, 0) => {}
                _ if pass.spreads => elements.add(&used.clone().within(position)),
                (Iteration::Aggregate | Iteration::Sort, _) | (_, 0) => elements.add(used),
                _ => {}
            }
        }
        elements
    }

    /// Adds a generator, as its `output` is used.
    pub fn add_generator(&mut self, call: &Expr, output: &[Attribute]) {
        let (K::Generator(generator), arguments) = call.parts() else { return self.add(call, &Usage::Whole) };
        let mut elements = Usage::OUTLINE;
        for (column, given) in generator.columns.iter().zip(output) {
            match (column, self.get(given.id)) {
                (GeneratedColumn::Element, Some(usage)) => elements.add(usage),
                (GeneratedColumn::Field(position), Some(usage)) => elements.add(&usage.clone().within(*position)),
                _ => {}
            }
        }
        self.add_each(arguments, &Usage::OUTLINE);
        self.add(&generator.collection.instantiate(arguments), &of_elements(elements));
    }
}
