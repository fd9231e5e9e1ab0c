//! A program with its expressions readied for evaluation.

use std::sync::Arc;

use firesteel_eval::Evaluator;
use firesteel_pipeline::{Bindings, Probe, Program, Register, Runner, Step, Terminal, as_register, registers_of};
use firesteel_plan::function::Generator;
use firesteel_plan::{Expr, ExprKind, Patterns, TreeNode};
use firesteel_types::{DataType, Error, Result};

use crate::run::Running;

pub(crate) enum Operand {
    Register(usize),
    /// The evaluator's columns are these registers, so that no others are loaded for it.
    Computed(Evaluator, Vec<usize>),
}

pub(crate) enum Action {
    Filter(Operand),
    Compute(usize, Operand),
    Probe(Probing),
    Expand(Vec<usize>, Vec<Vec<Operand>>),
    Generate(Generating),
    Sample { fraction: f64, seed: u64 },
    Count(usize),
}

pub(crate) struct Probing {
    pub probe: Probe,
    pub keys: Vec<Operand>,
    pub conditions: Vec<Operand>,
}

pub(crate) struct Generating {
    pub generator: Arc<Generator>,
    pub arguments: Vec<(Operand, DataType)>,
    pub outer: bool,
    pub registers: Vec<usize>,
}

/// A program that any number of threads can interpret.
pub struct Interpreter {
    pub(crate) program: Arc<Program>,
    pub(crate) actions: Vec<Action>,
    /// The terminal's outputs or keys.
    pub(crate) outputs: Vec<Operand>,
    /// The inputs of each aggregate state.
    pub(crate) inputs: Vec<Vec<Operand>>,
    /// The last action that reads each register.
    pub(crate) last_use: Vec<usize>,
}

impl Interpreter {
    pub fn new(program: Arc<Program>) -> Result<Self> {
        let last_use = vec![0; program.registers.len()];
        let (actions, outputs, inputs) = Default::default();
        let mut this = Self { program: program.clone(), actions, outputs, inputs, last_use };
        program.steps.iter().try_for_each(|step| this.add(step))?;
        if let Terminal::Emit(outputs) | Terminal::Aggregate { keys: outputs, .. } = &program.terminal {
            this.outputs = this.operands(outputs.iter().map(|output| &output.value))?;
        }
        if let Terminal::Aggregate { inputs, .. } = &program.terminal {
            this.inputs = inputs.iter().map(|list| this.operands(list)).collect::<Result<_>>()?;
        }
        Ok(this)
    }

    /// One thread's instance.
    pub fn runner<'a>(&'a self, bindings: &'a Bindings) -> Box<dyn Runner + 'a> {
        Box::new(Running { interpreter: self, bindings, draws: 0 })
    }

    fn add(&mut self, step: &Step) -> Result<()> {
        let action = match step {
            // A conjunct at a time, so that each loads its columns for fewer rows.
            Step::Filter(condition) => {
                for conjunct in condition.conjuncts() {
                    let test = self.operand(conjunct)?;
                    self.actions.push(Action::Filter(test));
                }
                return Ok(());
            }
            Step::Compute(register, value) => Action::Compute(*register, self.operand(value)?),
            Step::Probe(probe) => Action::Probe(Probing {
                keys: self.operands(&probe.keys)?,
                conditions: self.operands(probe.condition.iter().flat_map(Expr::conjuncts))?,
                probe: probe.clone(),
            }),
            Step::Expand { registers, projections } => {
                let projections = projections.iter().map(|list| self.operands(list)).collect::<Result<_>>()?;
                Action::Expand(registers.clone(), projections)
            }
            Step::Generate { generator, outer, registers } => {
                let (ExprKind::Generator(function), arguments) = generator.parts() else {
                    return Err(Error::internal("A Generate has no generator"));
                };
                let arguments = arguments.iter().map(|it| Ok((self.operand(it)?, it.data_type().clone())));
                Action::Generate(Generating {
                    arguments: arguments.collect::<Result<_>>()?,
                    generator: function.clone(),
                    outer: *outer || function.outer,
                    registers: registers.clone(),
                })
            }
            &Step::Sample { fraction, seed } => {
                Action::Sample { fraction: f64::from_bits(fraction), seed: seed as u64 }
            }
            Step::Count(counter) => Action::Count(*counter),
        };
        self.actions.push(action);
        Ok(())
    }

    fn operands<'a>(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) -> Result<Vec<Operand>> {
        exprs.into_iter().map(|expr| self.operand(expr)).collect()
    }

    fn operand(&mut self, expr: &Expr) -> Result<Operand> {
        let mut registers: Vec<_> = registers_of(expr).collect();
        registers.sort_unstable();
        registers.dedup();
        for &register in &registers {
            let key = |register: &usize| match self.program.registers[*register].0 {
                Register::Lookup { key, .. } => Some(key),
                _ => None,
            };
            std::iter::successors(Some(register), key).for_each(|it| self.last_use[it] = self.actions.len());
        }
        if let Some(register) = as_register(expr) {
            return Ok(Operand::Register(register));
        }
        let compact = expr.replace(Patterns::BOUND_REFERENCE, &mut |node| {
            let position = registers.binary_search(&as_register(node)?).ok()?;
            Some(Expr::bound(position, node.data_type().clone(), node.nullable()))
        });
        Ok(Operand::Computed(Evaluator::new(&compact)?, registers))
    }
}
