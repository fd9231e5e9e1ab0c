//! The facts, statistics and samples of a table in memory, each measured when it is first asked for.

use std::sync::{Arc, OnceLock};

use firesteel_columns::{Child, Facts, Values, Vector};
use firesteel_plan::table::{Parts, Usage};
use firesteel_types::{DataType, StructField};

use super::segments::{Segment, SegmentColumn};
use crate::estimate::{Profile, enclosing, measure, sample};

/// All the segments of a table. A `column` may also be a field that lies within structs alone.
#[derive(Debug)]
pub(super) struct Measured {
    pub parts: Arc<Parts>,
    pub segments: Vec<Arc<Segment>>,
    pub rows: usize,
    /// The widths and dictionaries of the table's own columns.
    models: Vec<Facts>,
    facts: Vec<OnceLock<Facts>>,
    profiles: Vec<OnceLock<Profile>>,
}

impl Measured {
    pub fn new(schema: &[StructField], models: Vec<Facts>, segments: Vec<Arc<Segment>>) -> Self {
        let parts = Arc::new(Parts::of(schema));
        let rows = segments.iter().map(|segment| segment.rows).sum();
        Self { facts: parts.slots(), profiles: parts.slots(), parts, segments, rows, models }
    }

    fn pieces(&self, column: usize) -> impl Iterator<Item = &SegmentColumn> {
        self.segments.iter().map(move |segment| segment.column(&self.parts, column))
    }

    fn model(&self, column: usize) -> &Facts {
        let (root, path) = self.parts.locate(column);
        path.iter().fold(&self.models[root], |model, position| &model.children[*position])
    }

    pub fn facts(&self, column: usize, usage: &Usage) -> Facts {
        let whole = self.facts[column].get_or_init(|| {
            let vectors: Vec<_> = self.pieces(column).map(|piece| &piece.vector).collect();
            facts_of(&vectors, self.model(column), enclosing(self.pieces(column).filter_map(SegmentColumn::range)))
        });
        whole.clone().pruned(usage, &self.parts[column].field.data_type)
    }

    pub fn profile(&self, column: usize) -> &Profile {
        self.profiles[column].get_or_init(|| {
            let vectors: Vec<_> = self.pieces(column).map(|piece| piece.vector.clone()).collect();
            let model = self.model(column);
            let data_type = &self.parts[column].field.data_type;
            let (mut statistics, uniqueness) =
                measure(&vectors, if model.dictionary.is_some() { &DataType::Long } else { data_type });
            if model.dictionary.is_some() {
                (statistics.min, statistics.max) = (None, None);
            }
            Profile { statistics, uniqueness, sample: model.decode(&sample(&vectors, model)).plain(data_type) }
        })
    }
}

fn child(vector: &Vector, position: usize) -> Option<&Child> {
    match vector.values() {
        Values::Struct(structs) => structs.fields().get(position)?.as_ref(),
        _ => Some(vector.lists()?.elements()),
    }
}

/// The facts of a column that is all in `vectors`, which have the form of `model`.
fn facts_of(vectors: &[&Vector], model: &Facts, range: Option<(i128, i128)>) -> Facts {
    let of_child = |(position, model)| {
        let children: Vec<_> = vectors.iter().filter_map(|vector| Some(&child(vector, position)?.vector)).collect();
        facts_of(&children, model, enclosing(children.iter().filter_map(|child| child.range())))
    };
    Facts {
        width: model.width,
        nullable: vectors.iter().any(|vector| vector.has_nulls()),
        range: model.width.is_int().then(|| range.unwrap_or((0, 0))),
        dictionary: model.dictionary.clone(),
        lasting: true,
        children: model.children.iter().enumerate().map(of_child).collect(),
    }
}
