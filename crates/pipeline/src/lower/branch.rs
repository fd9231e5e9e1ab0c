//! A pipeline under construction.

use firesteel_plan::function::GeneratedColumn;
use firesteel_plan::{Attribute, Expr, ExprId, ExprKind, Patterns, TreeNode};
use firesteel_planner::MAX_CODE_WEIGHT;
use firesteel_types::{DataType, Error, Result};
use rustc_hash::FxHashMap;

use crate::{Generate, Pipeline, Register, Source, Step};

/// Numbers the parameters: the subqueries' values first, then the run's own.
#[derive(Default)]
pub(super) struct Slots(pub Vec<ExprId>);

impl Slots {
    /// `expr` with its columns replaced by what `column` gives, and its parameters numbered.
    pub fn bind(&self, expr: &Expr, column: &dyn Fn(&Attribute) -> Option<Expr>) -> Result<Expr> {
        let patterns = Patterns::ATTRIBUTE.or(Patterns::PARAMETER).or(Patterns::SUBQUERY_RESULT).or(Patterns::ALIAS);
        let missing = |what: String| Error::internal(format!("The plan uses {what}, which its input lacks"));
        let bound = expr.transform_up(patterns, &mut |node| {
            Ok(match node.parts() {
                (ExprKind::Attribute(it), _) => Some(column(it).ok_or_else(|| missing(it.to_string()))?),
                (ExprKind::Alias { .. }, [child]) => Some(child.clone()),
                (ExprKind::Parameter(slot, data_type), _) => {
                    Some(Expr::leaf(ExprKind::Parameter(self.0.len() + slot, data_type.clone())))
                }
                (ExprKind::SubqueryResult(id, data_type), _) => {
                    let slot =
                        self.0.iter().position(|other| other == id).ok_or_else(|| missing("a subquery".into()))?;
                    Some(Expr::leaf(ExprKind::Parameter(slot, data_type.clone())))
                }
                _ => None,
            })
        })?;
        Ok(bound.unwrap_or_else(|| expr.clone()))
    }

    /// `expr` over positions in `columns`.
    pub fn bind_to(&self, expr: &Expr, columns: &[Attribute]) -> Result<Expr> {
        self.bind(expr, &|it| Some(reference(columns.iter().position(|column| column == it)?, &it.data_type)))
    }
}

/// Nullability is measured later, so every reference starts out nullable.
pub(super) fn reference(position: usize, data_type: &DataType) -> Expr {
    Expr::bound(position, data_type.clone(), true)
}

/// What may run an operator's steps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum BackEnd {
    Compiler,
    Interpreter,
    /// For what a sink adds to the pipeline beside it, such as its keys.
    Either,
}

pub(super) struct Branch {
    pub pipeline: Pipeline,
    /// The register, constant or field of a generated element that holds each column.
    columns: FxHashMap<ExprId, Expr>,
    /// The columns that the latest operator gave.
    output: Vec<Attribute>,
    /// Of the expressions of its steps.
    weight: usize,
}

impl Branch {
    pub fn new(source: Source, output: &[Attribute]) -> Self {
        let (registers, steps, builds) = Default::default();
        let pipeline = Pipeline { source, registers, steps, builds, outputs: None, compilable: false };
        let mut branch = Self { pipeline, columns: FxHashMap::default(), output: output.to_vec(), weight: 0 };
        for (position, column) in output.iter().enumerate() {
            branch.define(column, Register::Source(position));
        }
        branch
    }

    pub fn register(&mut self, register: Register) -> usize {
        self.pipeline.registers.push(register);
        self.pipeline.registers.len() - 1
    }

    /// Puts `column` in a new register.
    pub fn define(&mut self, column: &Attribute, register: Register) -> usize {
        let register = self.register(register);
        self.columns.insert(column.id, reference(register, &column.data_type));
        register
    }

    pub fn bind(&self, expr: &Expr, slots: &Slots) -> Result<Expr> {
        slots.bind(expr, &|column| self.columns.get(&column.id).cloned())
    }

    pub fn bind_all<'a>(&self, exprs: impl IntoIterator<Item = &'a Expr>, slots: &Slots) -> Result<Vec<Expr>> {
        exprs.into_iter().map(|expr| self.bind(expr, slots)).collect()
    }

    /// Gives `columns` these bound values, computing those that are not just a register or a constant.
    pub fn assign(&mut self, columns: &[Attribute], values: Vec<Expr>) {
        for (column, value) in columns.iter().zip(values) {
            if value.children().is_empty() && value.is_deterministic() {
                self.columns.insert(column.id, value);
            } else {
                let register = self.define(column, Register::Computed);
                self.push(Step::Compute(register, value));
            }
        }
    }

    /// Goes on for each row of a bound `generator`, whose columns are `generated`.
    pub fn generate(&mut self, generator: &Expr, outer: bool, generated: &[Attribute]) -> Result<()> {
        let (ExprKind::Generator(function), arguments) = generator.parts() else {
            return Err(Error::internal("A Generate has no generator"));
        };
        let collection = function.collection.instantiate(arguments);
        let element_type = collection.data_type().element_type();
        let [element, position] = [Register::Computed; 2].map(|register| self.register(register));
        for (column, held) in generated.iter().zip(&function.columns) {
            let value = match *held {
                GeneratedColumn::Position => reference(position, &column.data_type),
                GeneratedColumn::Element => reference(element, &element_type),
                GeneratedColumn::Field(field) => {
                    reference(element, &element_type).wrap(ExprKind::GetStructField(field))
                }
            };
            self.columns.insert(column.id, value);
        }
        self.push(Step::Generate(Generate { collection, outer: outer || function.outer, element, position }));
        Ok(())
    }

    /// The values of the latest operator's columns.
    pub fn values(&self) -> Result<Vec<Expr>> {
        let value = |column: &Attribute| self.columns.get(&column.id).cloned();
        self.output
            .iter()
            .map(value)
            .collect::<Option<_>>()
            .ok_or_else(|| Error::internal("An operator lacks a column"))
    }

    pub fn set_output(&mut self, output: &[Attribute]) {
        self.output = output.to_vec();
    }

    pub fn push(&mut self, step: Step) {
        self.pipeline.steps.push(step);
    }

    /// Whether it has any step but those that count rows, which suit either back end.
    pub fn has_work(&self) -> bool {
        self.pipeline.steps.iter().any(|step| !matches!(step, Step::Count(_)))
    }

    /// Readies the branch for an operator whose expressions have this [`code_weight`](firesteel_planner::code_weight).
    /// That starts a new pipeline if the steps so far are for the other back end, or would make too large a function.
    pub fn require(&mut self, back_end: BackEnd, weight: Option<usize>) -> Result<()> {
        let compilable = match back_end {
            BackEnd::Compiler => true,
            BackEnd::Interpreter => false,
            BackEnd::Either => self.pipeline.compilable && weight.is_some(),
        };
        let weight = weight.unwrap_or(0);
        let is_full = compilable && self.weight + weight > MAX_CODE_WEIGHT;
        if (self.pipeline.compilable != compilable || is_full) && self.has_work() {
            self.pipeline.outputs = Some(self.values()?);
            let placeholder = Self::new(Source::Stage(0), &self.output);
            let inner = std::mem::replace(self, placeholder).pipeline;
            self.pipeline.source = Source::Pipeline(Box::new(inner));
        }
        self.pipeline.compilable = compilable;
        self.weight += weight;
        Ok(())
    }
}
