//! A program with its expressions readied for evaluation.

use std::sync::Arc;

use firesteel_eval::Evaluator;
use firesteel_pipeline::{
    Bindings, BoundProgram, Generate, Probe, Program, Runner, Step, Terminal, as_register, registers_of,
};
use firesteel_plan::{Expr, ExprKind, Patterns, TreeNode};
use firesteel_runtime::Interval;
use firesteel_types::{Result, Value};

use crate::run::BatchRunner;

pub(crate) enum Operand {
    Register(usize),
    /// The evaluator's columns are these registers, so that no others are loaded for it.
    Computed(Evaluator, Vec<usize>),
}

pub(crate) enum Action {
    Filter(Operand),
    Compute(usize, Operand),
    Probe(Box<Probing>),
    Expand(Vec<usize>, Vec<Vec<Operand>>),
    Generate(Generating),
    Sample { fraction: f64, seed: u64 },
    Count(usize),
}

pub(crate) struct Probing {
    pub probe: Probe,
    pub keys: Vec<Operand>,
    pub interval: Option<Interval<Operand>>,
    pub conditions: Vec<Operand>,
}

pub(crate) struct Generating {
    pub generate: Generate,
    pub collection: Operand,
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
    parameters: Arc<Vec<Value>>,
}

impl Interpreter {
    pub fn new(bound: &BoundProgram) -> Result<Self> {
        let program = bound.program();
        let parameters = bound.bindings().parameters.clone();
        let last_use = vec![0; program.registers.len()];
        let (actions, outputs, inputs) = Default::default();
        let mut this = Self { program: program.clone(), actions, outputs, inputs, last_use, parameters };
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
        Box::new(BatchRunner { interpreter: self, bindings, draws: 0 })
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
            Step::Probe(probe) => Action::Probe(Box::new(Probing {
                keys: self.operands(&probe.keys)?,
                interval: probe.interval.as_ref().map(|it| it.try_map(|end| self.operand(end))).transpose()?,
                conditions: self.operands(probe.condition.iter().flat_map(Expr::conjuncts))?,
                probe: probe.clone(),
            })),
            Step::Expand { registers, projections } => {
                let projections = projections.iter().map(|list| self.operands(list)).collect::<Result<_>>()?;
                Action::Expand(registers.clone(), projections)
            }
            Step::Generate(generate) => Action::Generate(Generating {
                collection: self.operand(&generate.collection)?,
                generate: generate.clone(),
            }),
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
            let parent = |register: &usize| self.program.registers[*register].0.parent();
            std::iter::successors(Some(register), parent).for_each(|it| self.last_use[it] = self.actions.len());
        }
        if let Some(register) = as_register(expr) {
            return Ok(Operand::Register(register));
        }
        let compact = expr.replace(Patterns::BOUND_REFERENCE.or(Patterns::PARAMETER), &mut |node| {
            // As a literal, a nested value is made into a column once, and not for every chunk.
            if let ExprKind::Parameter(slot, data_type) = node.kind() {
                let value = self.parameters.get(*slot).filter(|_| data_type.is_nested())?;
                return Some(Expr::literal(value.clone(), data_type.clone()));
            }
            let position = registers.binary_search(&as_register(node)?).ok()?;
            Some(Expr::bound(position, node.data_type().clone(), node.nullable()))
        });
        Ok(Operand::Computed(Evaluator::new(&compact)?, registers))
    }
}
