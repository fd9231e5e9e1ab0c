//! The encodings of a cached column. Each segment is shrunk as it arrives, and all are brought to one form at the end.

use std::sync::Arc;

use arrow::buffer::ScalarBuffer;
use firesteel_runtime::{Child, Dictionary, Facts, Lists, Nulls, Strings, Structs, Values, Vector, Width};
use firesteel_types::DataType;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::estimate::{Sketch, repays_dictionary};

/// One segment of a column, in an encoding of its own.
#[derive(Debug)]
pub(super) enum Draft {
    Flat(FlatDraft),
    /// Each child is encoded as a column is.
    Nested {
        outline: Outline,
        children: Vec<Draft>,
    },
}

/// Nested values without their children.
#[derive(Debug)]
pub(super) struct Outline {
    rows: usize,
    nulls: Option<Nulls>,
    /// The starts and the ends of arrays.
    spans: Option<[ScalarBuffer<i32>; 2]>,
}

#[derive(Debug)]
pub(super) struct FlatDraft {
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
        let (rows, nulls) = (vector.len(), vector.nulls().filter(|_| vector.has_nulls()).cloned());
        let (spans, children) = match vector.values() {
            Values::Struct(structs) => {
                // So that a field's facts and statistics leave out what lies under a NULL.
                let absent = || Vector::new(vec![0i8; rows], Some(vec![1; rows].into()));
                let field = |position| vector.field(position).map_or_else(absent, |field| field.decoded());
                (None, (0..structs.fields().len()).map(field).map(Self::new).collect())
            }
            Values::List(lists) => {
                let lists = lists.trimmed(nulls.as_ref());
                (Some(spans(&lists)), vec![Self::new(lists.elements().decoded())])
            }
            _ => return Self::Flat(FlatDraft::new(vector)),
        };
        Self::Nested { outline: Outline { rows, nulls, spans }, children }
    }
}

/// Arrays that lie end to end need only one offset each.
fn spans(lists: &Lists) -> [ScalarBuffer<i32>; 2] {
    let (starts, ends) = (lists.starts(), lists.ends());
    if starts.iter().skip(1).zip(ends).any(|(start, end)| start != end) {
        return [starts, ends].map(|offsets| offsets.to_vec().into());
    }
    let offsets: ScalarBuffer<i32> = starts.iter().chain(ends.last().or(Some(&0))).copied().collect();
    [0, 1].map(|first| offsets.slice(first, starts.len()))
}

impl FlatDraft {
    fn new(vector: Vector) -> Self {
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
            _ => Self { values: vector.compact(), codes: None },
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

fn dictionary(drafts: &[FlatDraft]) -> Option<Dictionary> {
    let distinct = Sketch::of(drafts.iter().map(|draft| &draft.values)).distinct();
    repays_dictionary(distinct, drafts.iter().map(FlatDraft::rows).sum()).then(|| {
        let entries: FxHashSet<_> = drafts.iter().flat_map(FlatDraft::strings).collect();
        Dictionary::new(entries.into_iter().collect())
    })
}

/// The segments of a column in one form, and facts that tell its widths and dictionaries.
pub(super) fn unify(drafts: Vec<Draft>, data_type: &DataType) -> (Vec<Vector>, Facts) {
    let types = match data_type {
        DataType::Struct(fields) => fields.iter().map(|field| field.data_type.clone()).collect(),
        DataType::Array(_) | DataType::Map(..) => vec![data_type.element_type()],
        _ => {
            let flat = |draft| if let Draft::Flat(flat) = draft { Some(flat) } else { None };
            return unify_flat(drafts.into_iter().filter_map(flat).collect(), data_type);
        }
    };
    let (mut outlines, mut by_child) = (Vec::new(), types.iter().map(|_| Vec::new()).collect::<Vec<_>>());
    for draft in drafts {
        // Only NULLs come in another class.
        let draft = match draft {
            Draft::Flat(nulls) => Draft::new(Facts::of_type(data_type, true).nulls(nulls.rows())),
            nested => nested,
        };
        if let Draft::Nested { outline, children } = draft {
            outlines.push(outline);
            by_child.iter_mut().zip(children).for_each(|(drafts, child)| drafts.push(child));
        }
    }
    let (parts, children): (Vec<_>, Vec<_>) =
        by_child.into_iter().zip(&types).map(|(drafts, it)| unify(drafts, it)).unzip();
    let segment = |(number, Outline { rows, nulls, spans })| {
        let child = |(parts, facts): (&Vec<Vector>, &Facts)| Child {
            vector: Vector::clone(&parts[number]),
            dictionary: facts.dictionary.clone(),
        };
        let values = match spans {
            Some([starts, ends]) => Values::List(Lists::new(child((&parts[0], &children[0])), starts, ends)),
            None => Values::Struct(Structs::new(parts.iter().zip(&children).map(child).map(Some), rows)),
        };
        Vector::new(values, nulls)
    };
    let segments = outlines.into_iter().enumerate().map(segment).collect();
    (segments, Facts { children: children.into(), ..Facts::of_width(Width::of_type(data_type), true) })
}

fn unify_flat(drafts: Vec<FlatDraft>, data_type: &DataType) -> (Vec<Vector>, Facts) {
    let dictionary = (*data_type == DataType::String).then(|| dictionary(&drafts)).flatten().map(Arc::new);
    let width = match &dictionary {
        Some(dictionary) => Width::of_range(dictionary.range()),
        None if !Width::of_type(data_type).is_int() => Width::of_type(data_type),
        None => drafts.iter().map(|draft| draft.values.width()).max().unwrap_or(Width::of_type(data_type)),
    };
    let entries = dictionary.as_ref().and_then(|dictionary| dictionary.entries().strings());
    let code_of: Option<FxHashMap<_, _>> = entries.map(|entries| entries.iter().zip(0..).collect());
    let parts = drafts.into_iter().map(|draft| draft.finish(width, code_of.as_ref())).collect();
    (parts, Facts { dictionary: dictionary.clone(), ..Facts::of_width(width, true) })
}
