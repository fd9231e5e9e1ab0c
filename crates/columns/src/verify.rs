//! Checks rows against their facts. It reads every value, so only debug builds do it.

use firesteel_types::{Error, Result};

use crate::{Child, Facts, Values, Vector};

fn broken(fact: &str) -> Result<()> {
    Err(Error::internal(format!("A column is not as its facts describe it: its {fact} is wrong")))
}

impl Facts {
    /// Fails unless they hold for these rows of `vector`.
    pub fn verify(&self, vector: &Vector, rows: &[u32]) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        if vector.width() != self.width {
            return broken("width");
        }
        if rows.iter().any(|row| *row as usize >= vector.len()) {
            return broken("length");
        }
        let present: Vec<_> = rows.iter().copied().filter(|row| !vector.is_null(*row as usize)).collect();
        if present.len() < rows.len() && !self.nullable {
            return broken("nullability");
        }
        match (vector.values(), &*self.children) {
            (Values::Struct(structs), fields) => {
                let mut read =
                    structs.fields().iter().zip(fields).filter_map(|(field, facts)| Some((field.as_ref()?, facts)));
                read.try_for_each(|(field, facts)| facts.verify_child(field, &present))
            }
            (Values::List(lists), [elements]) => {
                // Many rows may be one long array, as after a join.
                let mut spans: Vec<_> = present.iter().map(|row| lists.span(*row as usize)).collect();
                spans.dedup();
                let places: Vec<_> = spans.into_iter().flatten().map(|place| place as u32).collect();
                elements.verify_child(lists.elements(), &places)
            }
            _ => {
                let codes = self.dictionary.as_ref().map(|dictionary| dictionary.range());
                let bounds = self.range.into_iter().chain(codes).reduce(|a, b| (a.0.max(b.0), a.1.min(b.1)));
                match bounds.zip(vector.take(&present).range()) {
                    Some((bounds, found)) if found.0 < bounds.0 || found.1 > bounds.1 => broken("range"),
                    _ => Ok(()),
                }
            }
        }
    }

    fn verify_child(&self, child: &Child, rows: &[u32]) -> Result<()> {
        if !rows.is_empty() && child.dictionary.is_some() != self.dictionary.is_some() {
            return broken("dictionary");
        }
        self.verify(&child.vector, rows)
    }
}
