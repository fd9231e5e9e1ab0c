//! Nested columns end to end.

use std::sync::Arc;

use firesteel_types::Result;

use super::lists::admit_elements;
use super::{Child, Lists, Structs};
use crate::{Vector, Width};

/// Codes stay codes if they are all of one dictionary.
fn concat_children(parts: &[Child]) -> Result<Child> {
    let dictionary = parts.first().and_then(|first| first.dictionary.clone());
    let agree =
        parts.iter().all(|part| part.dictionary.as_ref().map(Arc::as_ptr) == dictionary.as_ref().map(Arc::as_ptr));
    if agree {
        return Ok(Child { vector: Vector::concat(Width::I8, parts.iter().map(|part| &part.vector))?, dictionary });
    }
    Vector::concat(Width::I8, &parts.iter().map(Child::decoded).collect::<Vec<_>>()).map(Child::from)
}

/// A field is absent if it is in every part.
pub(crate) fn concat_structs(parts: &[Vector], rows: usize) -> Result<Structs> {
    let parts: Vec<_> = parts.iter().filter_map(Vector::structs).collect();
    let field = |position: usize| {
        let held = || parts.iter().map(|part| part.fields().get(position).and_then(Option::as_ref));
        let Some(model) = held().flatten().next() else { return Ok(None) };
        let filled = |(field, part): (Option<&Child>, &&Structs)| {
            field
                .cloned()
                .unwrap_or_else(|| model.map(|values| values.take_or_null(&vec![Vector::NO_ROW; part.rows()])))
        };
        concat_children(&held().zip(&parts).map(filled).collect::<Vec<_>>()).map(Some)
    };
    let width = parts.iter().map(|part| part.fields().len()).max().unwrap_or(0);
    Ok(Structs::new((0..width).map(field).collect::<Result<Vec<_>>>()?, rows))
}

/// Parts that are over the same elements, as slices of one column are, go on sharing them.
pub(crate) fn concat_lists(parts: &[Vector]) -> Result<Lists> {
    let parts: Vec<_> = parts.iter().filter_map(|part| Some((part.lists()?, part.nulls()))).collect();
    let (mut starts, mut ends) = (Vec::new(), Vec::new());
    if let Some((first, _)) = parts.first()
        && parts.iter().all(|(part, _)| part.shares_elements(first))
    {
        for (part, _) in &parts {
            starts.extend_from_slice(part.starts());
            ends.extend_from_slice(part.ends());
        }
        return Ok(first.with_spans(starts.into(), ends.into()));
    }
    let mut elements = Vec::new();
    let mut total = 0;
    for (part, nulls) in parts {
        let part = part.trimmed(nulls);
        let before = total as i32;
        total += part.elements().vector.len();
        admit_elements(total)?;
        starts.extend(part.starts().iter().map(|start| start + before));
        ends.extend(part.ends().iter().map(|end| end + before));
        elements.push(part.elements().clone());
    }
    Ok(Lists::new(concat_children(&elements)?, starts.into(), ends.into()))
}
