//! Columns and struct fields, and what Spark's schemas say of them beyond a [`DataType`].

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::DataType;

/// A column of a table, or a field of a struct.
///
/// It also has [metadata](Self::metadata), and knows where its [children](Self::children) may be NULL. Equality and
/// hashing ignore both.
#[derive(Clone)]
#[non_exhaustive]
pub struct StructField {
    /// The name, in the case that it was given.
    pub name: Arc<str>,
    /// The type.
    pub data_type: DataType,
    /// Whether it may be NULL.
    pub nullable: bool,
    annotation: Option<Arc<Annotation>>,
}

/// Where a value may be NULL, and its metadata, at each level of its type.
#[derive(Clone, Debug, Default)]
pub struct Annotation {
    pub nullable: bool,
    pub metadata: BTreeMap<String, String>,
    /// Of an array's element, a map's key and value, or a struct's fields. Nothing is known of one that is left out.
    pub parts: Arc<[Annotation]>,
}

impl Annotation {
    pub fn new(nullable: bool, parts: impl IntoIterator<Item = Self>) -> Self {
        Self { nullable, metadata: BTreeMap::new(), parts: parts.into_iter().collect() }
    }

    /// It holds for any value.
    pub fn unknown() -> Self {
        Self { nullable: true, ..Self::default() }
    }

    pub fn part(&self, position: usize) -> Self {
        self.parts.get(position).cloned().unwrap_or_else(Self::unknown)
    }

    #[must_use]
    pub fn with_nullable(self, nullable: bool) -> Self {
        Self { nullable, ..self }
    }

    /// What holds for the values of both, with this one's metadata.
    #[must_use]
    pub fn union(&self, other: &Self) -> Self {
        let parts = self.parts.iter().enumerate().map(|(position, part)| part.union(&other.part(position)));
        Self { nullable: self.nullable || other.nullable, metadata: self.metadata.clone(), parts: parts.collect() }
    }
}

impl StructField {
    /// The key of a `COMMENT` in the metadata.
    #[doc(hidden)]
    pub const COMMENT: &str = "comment";

    /// A field with these properties.
    pub fn new(name: impl Into<Arc<str>>, data_type: DataType, nullable: bool) -> Self {
        Self { name: name.into(), data_type, nullable, annotation: None }
    }

    /// An array's `element`, a map's `key` and `value`, or a struct's fields. Whether the element or the value is
    /// nullable is Spark's `containsNull` or `valueContainsNull`.
    ///
    /// ```
    /// use firesteel_types::{DataType, StructField};
    ///
    /// let list = StructField::new("list", DataType::array(DataType::Long), true);
    /// assert!(list.children()[0].nullable);
    /// let list = list.with_children([StructField::new("element", DataType::Long, false)]);
    /// assert!(!list.children()[0].nullable);
    /// ```
    pub fn children(&self) -> Vec<Self> {
        let mut children = match &self.data_type {
            DataType::Array(element) => vec![Self::new("element", (**element).clone(), true)],
            DataType::Map(key, value) => {
                vec![Self::new("key", (**key).clone(), false), Self::new("value", (**value).clone(), true)]
            }
            DataType::Struct(fields) => fields.to_vec(),
            _ => Vec::new(),
        };
        if let Some(annotation) = &self.annotation {
            for (position, child) in children.iter_mut().enumerate() {
                let is_key = position == 0 && matches!(self.data_type, DataType::Map(..));
                let part = annotation.part(position);
                child.nullable = part.nullable && !is_key;
                child.annotation = Some(Arc::new(part.with_nullable(child.nullable)));
            }
        }
        children
    }

    /// The same field, whose [children](Self::children) have the nullability and metadata of these.
    #[must_use]
    pub fn with_children(self, children: impl IntoIterator<Item = Self>) -> Self {
        let parts = children.into_iter().map(|child| child.annotation()).collect();
        let annotation = Annotation { nullable: self.nullable, metadata: self.metadata().clone(), parts };
        self.annotated(annotation)
    }

    /// The metadata of an Arrow field, or a column's `comment`.
    pub fn metadata(&self) -> &BTreeMap<String, String> {
        static NONE: BTreeMap<String, String> = BTreeMap::new();
        self.annotation.as_ref().map_or(&NONE, |annotation| &annotation.metadata)
    }

    /// The same field with this metadata.
    #[must_use]
    pub fn with_metadata(self, metadata: impl IntoIterator<Item = (String, String)>) -> Self {
        let annotation = Annotation { metadata: metadata.into_iter().collect(), ..self.annotation() };
        self.annotated(annotation)
    }

    /// Its own `nullable` may be false where the field's is true, since that one also describes Arrow results.
    #[doc(hidden)]
    pub fn annotation(&self) -> Annotation {
        match &self.annotation {
            Some(annotation) => (**annotation).clone(),
            None => Annotation::new(self.nullable, self.children().iter().map(Self::annotation)),
        }
    }

    #[doc(hidden)]
    #[must_use]
    pub fn annotated(self, annotation: Annotation) -> Self {
        Self { annotation: Some(Arc::new(annotation)), ..self }
    }

    fn identity(&self) -> (&str, &DataType, bool) {
        (&self.name, &self.data_type, self.nullable)
    }
}

impl PartialEq for StructField {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for StructField {}

impl Hash for StructField {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl fmt::Debug for StructField {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("StructField")
            .field("name", &self.name)
            .field("data_type", &self.data_type)
            .field("nullable", &self.nullable)
            .finish()
    }
}
