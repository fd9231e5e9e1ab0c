//! What each stage reads of the others. Whether it changes in a recursion follows from that alone.

use firesteel_plan::with_stack;

use crate::{Graph, Pipeline, ProbeMode, Sink, Source, Stage, StageId, Step};

impl Graph {
    /// The stage whose result a source is. A recursion's latest rows are not yet one.
    pub fn source_stage(&self, source: &Source) -> Option<StageId> {
        match source {
            Source::Stage(stage) => Some(*stage),
            Source::Exchange(id) => self.exchanges.get(id).copied(),
            Source::BuildRows(build) => Some(self.builds[*build].stage),
            _ => None,
        }
    }

    /// The build sides of a pipeline, each with whether the pipeline gives nothing if that is empty.
    pub fn probed_by<'g>(&'g self, pipeline: &'g Pipeline) -> impl Iterator<Item = (StageId, bool)> + 'g {
        pipeline.chain().flat_map(move |link| {
            link.steps.iter().filter_map(move |step| {
                let Step::Probe(probe) = step else { return None };
                let needs_match = matches!(probe.mode, ProbeMode::Inner | ProbeMode::Semi);
                Some((self.builds[link.builds[probe.table]].stage, needs_match))
            })
        })
    }

    /// What a pipeline's scan reads: another stage's rows, or the keys of its dynamic filters.
    pub fn scanned_by<'g>(&'g self, pipeline: &'g Pipeline) -> impl Iterator<Item = StageId> + 'g {
        let source = pipeline.first_source();
        let filters = if let Source::Table(table) = source { &table.dynamic_filters[..] } else { &[] };
        let keys = filters.iter().filter_map(|filter| self.exchanges.get(&filter.exchange).copied());
        self.source_stage(source).into_iter().chain(keys)
    }

    pub fn subqueries_of<'g>(&'g self, stage: &'g Stage) -> impl Iterator<Item = StageId> + 'g {
        stage.subqueries.iter().map(|slot| self.subqueries[*slot])
    }

    /// What a sink reads besides the rows of its pipelines.
    pub fn read_by_sink(&self, sink: &Sink) -> Option<StageId> {
        match *sink {
            Sink::Merge { build, .. } => Some(self.builds[build].stage),
            Sink::Loop { step, .. } => Some(step),
            _ => None,
        }
    }

    /// Sets each stage's `inputs` and `loops`. An exchange may be lowered after its reader, so this comes last.
    pub(crate) fn connect(&mut self) {
        for id in 0..self.stages.len() {
            self.stages[id].inputs = self.inputs_of(&self.stages[id]);
        }
        let mut is_known = vec![self.loops.is_empty(); self.stages.len()];
        (0..self.stages.len()).for_each(|id| self.find_loops(id, &mut is_known));
    }

    fn inputs_of(&self, stage: &Stage) -> Vec<StageId> {
        let mut inputs: Vec<_> = self.subqueries_of(stage).chain(self.read_by_sink(&stage.sink)).collect();
        for pipeline in &stage.pipelines {
            inputs.extend(self.probed_by(pipeline).map(|(build, _)| build));
            inputs.extend(self.scanned_by(pipeline));
        }
        inputs.sort_unstable();
        inputs.dedup();
        inputs
    }

    fn find_loops(&mut self, id: StageId, is_known: &mut [bool]) {
        if std::mem::replace(&mut is_known[id], true) {
            return;
        }
        let own = |pipeline: &Pipeline| match pipeline.first_source() {
            Source::LoopRows(recursion) => self.loops.get(recursion).copied(),
            _ => None,
        };
        let mut loops: Vec<_> = self.stages[id].pipelines.iter().filter_map(own).collect();
        for input in self.stages[id].inputs.clone() {
            with_stack(|| self.find_loops(input, is_known));
            loops.extend(&self.stages[input].loops);
        }
        loops.retain(|recursion| *recursion != id);
        loops.sort_unstable();
        loops.dedup();
        self.stages[id].loops = loops;
    }
}
