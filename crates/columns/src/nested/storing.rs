//! The forms in which a column is kept, and what it then takes.

use firesteel_types::{DataType, Datum, byte_form};

use super::{Child, Structs};
use crate::{Facts, Strings, Values, Vector, VectorBuilder, Width};

impl Vector {
    /// The same values, as [`Facts::of_type`] describes them: no codes, and every child in its type's own width.
    pub fn plain(&self, data_type: &DataType) -> Self {
        self.conformed(&Facts::of_type(data_type, true))
    }

    /// The same values in the widths of `facts`, whose children have no dictionaries.
    pub fn conformed(&self, facts: &Facts) -> Self {
        let conformed = |child: &Child, facts: &Facts| Child::from(child.decoded().conformed(facts));
        let values = match (self.values(), &*facts.children) {
            (Values::Struct(structs), fields) if facts.width == Width::Struct => {
                let field = |(field, facts): (&Option<Child>, _)| Some(conformed(field.as_ref()?, facts));
                Values::Struct(Structs::new(structs.fields().iter().zip(fields).map(field), self.len()))
            }
            (Values::List(lists), [element]) if facts.width == Width::List => {
                let lists = lists.trimmed(self.nulls());
                // Unchanged elements keep their identity, and so their index of keys.
                match has_form(lists.elements(), element) {
                    true => Values::List(lists),
                    false => Values::List(lists.with_elements(conformed(lists.elements(), element))),
                }
            }
            // Only NULLs come in another class.
            _ if facts.width.is_nested() => return facts.nulls(self.len()),
            _ => return self.with_width(facts.width),
        };
        Self::new(values, self.nulls().cloned())
    }

    /// A copy that shares no string bytes with this column, so that a few rows do not pin a large buffer.
    pub fn compact(&self) -> Self {
        let values = match self.values() {
            Values::Str(strings) => Values::Str(strings.compact()),
            Values::Struct(structs) => Values::Struct(structs.map(self.len(), Self::compact)),
            Values::List(lists) => {
                let lists = lists.trimmed(self.nulls());
                let has_strings = lists.elements().vector.leaves().any(|leaf| leaf.strings().is_some());
                Values::List(if has_strings { lists.with_elements(lists.elements().map(Self::compact)) } else { lists })
            }
            _ => return self.clone(),
        };
        Self::new(values, self.nulls().cloned())
    }

    /// The children that are present.
    pub fn children(&self) -> impl Iterator<Item = &Child> {
        let fields = self.structs().into_iter().flat_map(|structs| structs.fields().iter().flatten());
        fields.chain(self.lists().map(|lists| lists.elements()))
    }

    /// The flat vectors within this one, or else itself.
    fn leaves(&self) -> Box<dyn Iterator<Item = &Self> + '_> {
        match self.width().is_nested() {
            true => Box::new(self.children().flat_map(|child| child.vector.leaves())),
            false => Box::new(std::iter::once(self)),
        }
    }

    /// The bytes of payloads, flags and long strings that this column refers to.
    pub fn memory(&self) -> usize {
        let long = |strings: &Strings| strings.views().iter().filter(|s| !s.is_inline()).map(|s| s.len()).sum();
        self.total(&|vector| vector.nulls().map_or(0, |nulls| nulls.len()) + vector.strings().map_or(0, long))
    }

    /// The bytes of its payloads alone.
    pub fn payload_memory(&self) -> usize {
        self.total(&|_| 0)
    }

    fn total(&self, besides: &dyn Fn(&Self) -> usize) -> usize {
        let payloads = match self.values() {
            Values::Struct(_) => self.children().map(|field| field.vector.total(besides)).sum(),
            Values::List(lists) => {
                let (_, stretch) = lists.extent(self.nulls());
                let elements = lists.elements().vector.slice(stretch.start, stretch.len());
                2 * size_of_val(lists.starts()) + elements.total(besides)
            }
            _ => self.payload_bytes().len(),
        };
        payloads + besides(self)
    }

    /// Each value's [`byte_form`], in which equal values are the same.
    pub fn byte_form(&self) -> Self {
        let mut forms = VectorBuilder::of_type(&DataType::Binary, self.len());
        let mut form = Vec::new();
        for row in 0..self.len() {
            form.clear();
            byte_form::encode(self.get(row), true, &mut form);
            forms.push(Datum::Bytes(&form));
        }
        forms.finish().with_nulls(self.nulls().cloned())
    }
}

fn has_form(child: &Child, facts: &Facts) -> bool {
    let has_children = || match child.vector.values() {
        Values::Struct(structs) => {
            let fits = |(field, facts): (&Option<Child>, _)| field.as_ref().is_none_or(|field| has_form(field, facts));
            structs.fields().iter().zip(&*facts.children).all(fits)
        }
        // Lists within may still need trimming.
        Values::List(_) => false,
        _ => true,
    };
    child.dictionary.is_none() && child.vector.width() == facts.width && has_children()
}
