//! A column of structs.

use std::sync::Arc;

use firesteel_types::{Datum, ItemSource, Items};

use super::Child;
use crate::{Values, Vector};

/// A vector for each field. A field that the query does not use may be absent, and then reads as NULL.
#[derive(Clone, Debug)]
pub struct Structs {
    fields: Arc<[Option<Child>]>,
    rows: usize,
}

impl Structs {
    pub fn new(fields: impl IntoIterator<Item = Option<Child>>, rows: usize) -> Self {
        let fields: Arc<[_]> = fields.into_iter().collect();
        // Generated code reads them all by one row number.
        assert!(fields.iter().flatten().all(|field| field.vector.len() == rows));
        Self { fields, rows }
    }

    #[inline]
    pub fn rows(&self) -> usize {
        self.rows
    }

    #[inline]
    pub fn fields(&self) -> &[Option<Child>] {
        &self.fields
    }

    #[inline]
    pub fn get(&self, row: usize) -> Items<'_> {
        Items::new(self, row as u32, self.fields.len() as u32)
    }

    /// The `rows` structs that `change` makes of each field.
    pub fn map(&self, rows: usize, change: impl Fn(&Vector) -> Vector) -> Self {
        Self::new(self.fields.iter().map(|field| Some(field.as_ref()?.map(&change))), rows)
    }
}

impl ItemSource for Structs {
    #[inline]
    fn item(&self, at: usize, index: usize) -> Datum<'_> {
        self.fields[index].as_ref().map_or(Datum::Null, |field| field.get(at))
    }
}

impl Vector {
    /// Structs of these fields, of which those that are `None` were not read.
    pub fn of_fields(fields: Vec<Option<Self>>, rows: usize, nulls: Option<crate::Nulls>) -> Self {
        Self::new(Values::Struct(Structs::new(fields.into_iter().map(|field| field.map(Child::from)), rows)), nulls)
    }

    pub fn structs(&self) -> Option<&Structs> {
        if let Values::Struct(structs) = self.values() { Some(structs) } else { None }
    }

    /// One field of each struct, which is NULL where the struct is. `None` if it is absent.
    pub fn field(&self, position: usize) -> Option<Child> {
        let field = self.structs()?.fields.get(position)?.as_ref()?;
        Some(field.map(|values| values.clone().or_null(self.nulls())))
    }
}
