//! Splits an aggregate's input by the hash of its keys, and aggregates one part at a time.

use firesteel_pipeline::{Pipeline, SinkState};
use firesteel_types::Result;

use super::Parts;
use crate::held::{PageWriter, Rows};
use crate::stage_run::StageRun;

/// So the groups may take this many times the budget.
const PARTS: usize = 64;

impl StageRun<'_> {
    pub fn aggregate_in_parts(&mut self, keys: usize, states: &[SinkState], ordered: bool) -> Result<Rows> {
        let stage = self.stage;
        let (waves, layout) = self.prepare_for(None)?;
        let inputs = self.partitioned(&waves, &layout.facts, &Vec::from_iter(0..keys), PARTS)?;
        drop(waves);
        self.builds.clear();
        let budget = self.budget.clone();
        let types = stage.types[..keys].iter().chain(states.iter().map(|state| &state.data_type));
        let mut groups = Parts::new(types, PageWriter::new(&budget));
        for rows in inputs.into_iter().filter(|rows| rows.rows() > 0) {
            let pipeline = Pipeline::of_source(self.set_aside(rows), &stage.types);
            let (waves, layout) =
                self.waves(&[&pipeline], &stage.types, Some(&stage.sink), stage.estimated_rows / PARTS as f64)?;
            groups.add_all(&*self.aggregate(&waves, layout, keys, ordered)?)?;
        }
        Ok(groups.finish())
    }
}
