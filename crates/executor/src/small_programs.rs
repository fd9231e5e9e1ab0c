//! The programs that a repeated plan keeps for its small runs.
//!
//! Specializing a pipeline to its facts and parameters takes longer than running it over a few rows. So a stage whose
//! sources are small is specialized once, to facts that are widened until they say nothing of one run's values.

use firesteel_columns::{CHUNK_ROWS, Facts, Width};
use firesteel_pipeline::{Pipeline, Shape, Source, SourceFacts, SpecializedPipeline, StageId, StageLayout, ranges};
use firesteel_types::Result;
use parking_lot::RwLock;
use rustc_hash::FxHashMap;

/// The most rows in a small source.
const SMALL_ROWS: usize = CHUNK_ROWS;
/// Sources differ in which columns hold NULLs, and a stage keeps this many of their forms.
const MAX_VARIANTS: usize = 16;

pub(crate) type StagePrograms = (Vec<SpecializedPipeline>, StageLayout);

/// The columns of all of a stage's sources, and the programs for them.
type Variant = (Vec<Shape>, StagePrograms);

#[derive(Default)]
pub(crate) struct SmallPrograms(RwLock<FxHashMap<StageId, Vec<Variant>>>);

/// Whether a program of the pipeline could serve another run. A probe depends on its join table.
pub(crate) fn has_no_join(pipeline: &Pipeline) -> bool {
    pipeline.builds.is_empty() && !matches!(pipeline.source, Source::BuildRows(_))
}

pub(crate) fn is_small(input: &SourceFacts) -> bool {
    fn is_plain(facts: &Facts) -> bool {
        facts.dictionary.is_none() && facts.children.iter().all(is_plain)
    }
    input.max_rows <= SMALL_ROWS && input.facts.iter().all(is_plain)
}

/// A table's facts are the same at every run, but a stage's are measured anew.
fn widened(source: &Source, facts: &Facts) -> Shape {
    let sign = 8 * facts.width.min(Width::I64).bytes() - 1;
    let widest =
        |range| if ranges::within(range, ranges::I64) { (-1 << sign, !(-1 << sign)) } else { ranges::rounded(range) };
    let range = if let Source::Table(_) = source { facts.range } else { facts.range.map(widest) };
    let children = facts.children.iter().map(|child| widened(source, child)).collect();
    Shape { width: facts.width, nullable: facts.nullable, range, coded: false, children }
}

impl SmallPrograms {
    /// The stage's programs for sources with these facts. `make` is called if they are not kept.
    pub fn get<'s>(
        &self,
        stage: StageId,
        sources: impl Iterator<Item = (&'s Source, &'s [Facts])> + Clone,
        make: impl FnOnce(&[SourceFacts]) -> Result<StagePrograms>,
    ) -> Result<StagePrograms> {
        let shapes_of =
            |(source, facts): (&'s Source, &'s [Facts])| facts.iter().map(move |facts| widened(source, facts));
        let shapes = || sources.clone().flat_map(shapes_of);
        let serves = |variant: &&Variant| variant.0.iter().cloned().eq(shapes());
        if let Some((_, kept)) = self.0.read().get(&stage).and_then(|variants| variants.iter().find(serves)) {
            return Ok(kept.clone());
        }
        let facts: Vec<Vec<_>> =
            sources.clone().map(|source| shapes_of(source).map(|shape| shape.facts()).collect()).collect();
        let inputs: Vec<_> =
            facts.iter().map(|facts| SourceFacts { facts, max_rows: SMALL_ROWS, is_for_one_run: false }).collect();
        let programs = make(&inputs)?;
        let mut stages = self.0.write();
        let variants = stages.entry(stage).or_default();
        variants.truncate(MAX_VARIANTS - 1);
        variants.insert(0, (shapes().collect(), programs.clone()));
        Ok(programs)
    }
}
