//! The encodings of a cached column. Each segment is shrunk as it arrives, and all are brought to one form at the end.

use std::sync::Arc;

use firesteel_runtime::{Dictionary, Strings, Vector, Width};
use firesteel_types::DataType;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::estimate::{Sketch, compact, repays_dictionary};

/// One segment of a column, in an encoding of its own.
#[derive(Debug)]
pub(super) struct Draft {
    values: Vector,
    /// If present, each row's position in `values`, which are then distinct.
    codes: Option<Vector>,
}

fn narrowest(vector: &Vector) -> Vector {
    vector.with_width(vector.range().map_or(Width::I8, Width::of_range))
}

impl Draft {
    /// Keeps no more of `vector` than its own values.
    pub fn new(vector: Vector) -> Self {
        match vector.strings() {
            Some(strings) if Sketch::of([&vector]).distinct() <= vector.len() / 2 => {
                let (mut places, mut entries) = (FxHashMap::default(), Vec::new());
                let code = |string| {
                    *places.entry(string).or_insert_with(|| {
                        entries.push(string);
                        entries.len() as i32 - 1
                    })
                };
                let codes = Vector::new(strings.iter().map(code).collect::<Vec<_>>(), vector.nulls().cloned());
                Self {
                    values: Vector::new(entries.into_iter().collect::<Strings>(), None),
                    codes: Some(narrowest(&codes)),
                }
            }
            None if vector.width().is_int() => Self { values: narrowest(&vector), codes: None },
            _ => Self { values: compact(vector), codes: None },
        }
    }

    fn rows(&self) -> usize {
        self.codes.as_ref().unwrap_or(&self.values).len()
    }

    fn strings(&self) -> impl Iterator<Item = &[u8]> {
        self.values.strings().into_iter().flat_map(Strings::iter)
    }

    fn finish(self, width: Width, code_of: Option<&FxHashMap<&[u8], i32>>) -> Vector {
        let values = match code_of {
            Some(code_of) => {
                let codes = self.strings().map(|string| code_of.get(string).copied().unwrap_or(0));
                Vector::new(codes.collect::<Vec<_>>(), self.values.nulls().cloned())
            }
            None => self.values,
        };
        let values = values.with_width(width);
        match self.codes {
            Some(codes) => values.lookup(&codes),
            None => values,
        }
    }
}

fn dictionary(drafts: &[Draft]) -> Option<Dictionary> {
    let distinct = Sketch::of(drafts.iter().map(|draft| &draft.values)).distinct();
    repays_dictionary(distinct, drafts.iter().map(Draft::rows).sum()).then(|| {
        let entries: FxHashSet<_> = drafts.iter().flat_map(Draft::strings).collect();
        Dictionary::new(entries.into_iter().collect())
    })
}

/// The segments of a column in one width, and the dictionary of their codes if they have one.
pub(super) fn unify(drafts: Vec<Draft>, data_type: &DataType) -> (Vec<Vector>, Width, Option<Arc<Dictionary>>) {
    let dictionary = (*data_type == DataType::String).then(|| dictionary(&drafts)).flatten().map(Arc::new);
    let width = match &dictionary {
        Some(dictionary) => Width::of_range(dictionary.range()),
        None => drafts.iter().map(|draft| draft.values.width()).max().unwrap_or(Width::of_type(data_type)),
    };
    let entries = dictionary.as_ref().and_then(|dictionary| dictionary.entries().strings());
    let code_of: Option<FxHashMap<_, _>> = entries.map(|entries| entries.iter().zip(0..).collect());
    let parts = drafts.into_iter().map(|draft| draft.finish(width, code_of.as_ref())).collect();
    (parts, width, dictionary.clone())
}
