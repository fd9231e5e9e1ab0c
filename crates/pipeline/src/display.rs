//! A program as text, for `EXPLAIN CODEGEN`.

use std::fmt;

use firesteel_plan::Expr;
use itertools::Itertools;

use crate::{Generate, Output, Program, Register, Step, Terminal};

fn values(outputs: &[Output]) -> String {
    outputs.iter().map(|output| format!("{} as {:?}", output.value, output.width)).join(", ")
}

fn list(exprs: &[Expr]) -> String {
    exprs.iter().join(", ")
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Filter(condition) => write!(f, "filter {condition}"),
            Self::Compute(register, value) => write!(f, "compute {register} = {value}"),
            Self::Probe(probe) => {
                write!(
                    f,
                    "probe table {} ({:?}, {:?}) with [{}]",
                    probe.table,
                    probe.index,
                    probe.mode,
                    list(&probe.keys)
                )?;
                if let Some(interval) = &probe.interval {
                    write!(f, " overlapping [{}, {}]", interval.low, interval.high)?;
                }
                probe.condition.iter().try_for_each(|condition| write!(f, " where {condition}"))?;
                f.write_str(if probe.mark { ", marking matches" } else { "" })
            }
            Self::Expand { registers, projections } => {
                write!(f, "expand {registers:?} = [{}]", projections.iter().map(|it| list(it)).join("], ["))
            }
            Self::Generate(Generate { collection, outer, element, position }) => {
                write!(f, "generate {element} at {position} from {collection}{}", if *outer { ", padded" } else { "" })
            }
            Self::Sample { fraction, .. } => write!(f, "sample {}", f64::from_bits(*fraction)),
            Self::Count(counter) => write!(f, "count {counter}"),
        }
    }
}

impl Program {
    /// The kinds of its steps, on one line.
    pub fn summary(&self) -> String {
        let steps = self.steps.iter().filter_map(|step| match step {
            Step::Filter(_) => Some("filter".to_owned()),
            Step::Probe(probe) => Some(format!("{:?} probe of {:?}", probe.mode, probe.index)),
            Step::Expand { .. } => Some("expand".to_owned()),
            Step::Generate(_) => Some("generate".to_owned()),
            _ => None,
        });
        let terminal = match &self.terminal {
            Terminal::Emit(outputs) => format!("emit {}", outputs.len()),
            Terminal::Aggregate { layout, keys, inputs } => {
                format!("{:?} aggregate {} by {}", layout.grouping(), inputs.len(), keys.len())
            }
            Terminal::Discard => "discard".to_owned(),
        };
        steps.chain([terminal]).join(", ")
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (number, (register, shape)) in
            self.registers.iter().enumerate().filter(|(_, it)| it.0 != Register::Computed)
        {
            writeln!(f, "load {number} = {register:?} as {:?}{}", shape.width, if shape.nullable { "?" } else { "" })?;
        }
        self.steps.iter().try_for_each(|step| writeln!(f, "{step}"))?;
        match &self.terminal {
            Terminal::Emit(outputs) => writeln!(f, "emit [{}]", values(outputs)),
            Terminal::Discard => writeln!(f, "discard"),
            Terminal::Aggregate { layout, keys, inputs } => {
                let states = layout.states().iter().zip(inputs);
                let mut states = states.map(|(state, inputs)| {
                    format!("{:?}({}) as {:?}", state.fold(), list(inputs), state.field().width())
                });
                writeln!(f, "aggregate ({:?}) [{}] by [{}]", layout.grouping(), states.join(", "), values(keys))
            }
        }
    }
}
