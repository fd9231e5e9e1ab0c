//! Makes and cuts the pipelines that a spilling stage runs in place of its own.

use firesteel_plan::{Expr, Patterns, TreeNode};
use firesteel_types::DataType;

use crate::{Pipeline, Probe, ProbeMode, Register, Source, Step, as_register};

impl Step {
    /// The registers that it sets.
    fn results(&self) -> Vec<usize> {
        match self {
            Self::Compute(register, _) | Self::Probe(Probe { mode: ProbeMode::Exists(register), .. }) => {
                vec![*register]
            }
            Self::Expand { registers, .. } => registers.clone(),
            Self::Generate(generate) => vec![generate.element, generate.position],
            _ => Vec::new(),
        }
    }
}

impl Pipeline {
    /// One that hands on the rows of `source`, whose columns have these types.
    pub fn of_source(source: Source, types: &[DataType]) -> Self {
        let column = |(position, data_type): (usize, &DataType)| Expr::bound(position, data_type.clone(), true);
        Self {
            source,
            registers: (0..types.len()).map(Register::Source).collect(),
            steps: Vec::new(),
            builds: Vec::new(),
            outputs: Some(types.iter().enumerate().map(column).collect()),
            compilable: false,
        }
    }

    pub fn output_types(&self) -> Vec<DataType> {
        self.outputs.iter().flatten().map(|output| output.data_type().clone()).collect()
    }

    /// The position of the first step that probes one of the builds that `is_sought` picks.
    pub fn find_probe(&self, is_sought: impl Fn(usize) -> bool) -> Option<usize> {
        self.steps.iter().position(|step| matches!(step, Step::Probe(probe) if is_sought(self.builds[probe.table])))
    }

    /// Keeps the steps before `step`, and makes its outputs the registers that the later ones read. Gives the rest,
    /// whose source has those columns in the same registers.
    pub fn cut(&mut self, step: usize, source: Source) -> Self {
        let tables = self.steps[..step].iter().filter(|step| matches!(step, Step::Probe(_))).count();
        let mut rest = Self {
            source,
            registers: vec![Register::Computed; self.registers.len()],
            steps: self.steps.split_off(step),
            builds: self.builds.split_off(tables),
            outputs: self.outputs.take(),
            compilable: self.compilable,
        };
        let mut is_in_rest = vec![false; self.registers.len()];
        for step in &mut rest.steps {
            step.results().into_iter().for_each(|register| is_in_rest[register] = true);
            if let Step::Probe(probe) = step {
                probe.table -= tables;
            }
        }
        for (number, register) in self.registers.iter_mut().enumerate() {
            if let Register::Stored { table, column } = *register
                && table >= tables
            {
                rest.registers[number] = Register::Stored { table: table - tables, column };
                is_in_rest[number] = true;
                *register = Register::Computed;
            }
        }
        let mut carried = Vec::new();
        let exprs = rest.steps.iter().flat_map(Step::expressions).chain(rest.outputs.iter().flatten());
        for reference in exprs.flat_map(|expr| expr.walk(Patterns::BOUND_REFERENCE)) {
            if let Some(register) = as_register(reference).filter(|register| !is_in_rest[*register]) {
                is_in_rest[register] = true;
                rest.registers[register] = Register::Source(carried.len());
                carried.push(reference.clone());
            }
        }
        self.outputs = Some(carried);
        rest
    }
}
