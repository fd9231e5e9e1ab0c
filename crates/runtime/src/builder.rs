//! Builds a column a value at a time.

use std::sync::Arc;

use firesteel_types::{Datum, Result, Value};

use crate::{Arena, Strings, Values, Vector, Width};

enum Payloads {
    Ints(Vec<i64>),
    Wide(Vec<i128>),
    Floats(Vec<f64>),
    Strings(Vec<i128>, Arena),
}

/// Collects [`Datum`]s into a [`Vector`], copying their bytes.
pub struct VectorBuilder {
    width: Width,
    payloads: Payloads,
    nulls: Vec<u8>,
    scratch: Vec<u8>,
}

impl VectorBuilder {
    pub fn new(width: Width, capacity: usize) -> Self {
        let payloads = match width {
            Width::I128 => Payloads::Wide(Vec::with_capacity(capacity)),
            Width::F64 => Payloads::Floats(Vec::with_capacity(capacity)),
            Width::Str => Payloads::Strings(Vec::with_capacity(capacity), Arena::default()),
            _ => Payloads::Ints(Vec::with_capacity(capacity)),
        };
        Self { width, payloads, nulls: Vec::with_capacity(capacity), scratch: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.nulls.len()
    }

    pub fn is_empty(&self) -> bool {
        self.nulls.is_empty()
    }

    #[inline]
    pub fn push(&mut self, datum: Datum) {
        self.nulls.push(datum.is_null().into());
        match &mut self.payloads {
            Payloads::Ints(values) => values.push(datum.i64()),
            Payloads::Wide(values) => values.push(datum.i128()),
            Payloads::Floats(values) => values.push(datum.f64()),
            Payloads::Strings(views, arena) => views.push(arena.add(datum.bytes()).to_bits()),
        }
    }

    /// For a value that may be far larger than what it was computed from. It fails as [`Arena::admit`] does.
    #[inline]
    pub fn try_push(&mut self, datum: Datum) -> Result<()> {
        if let Payloads::Strings(_, arena) = &self.payloads {
            arena.admit(datum.bytes().len())?;
        }
        self.push(datum);
        Ok(())
    }

    pub fn push_value(&mut self, value: &Value) {
        let mut scratch = std::mem::take(&mut self.scratch);
        self.push(value.as_flat().unwrap_or_else(|| value.to_datum(&mut scratch)));
        self.scratch = scratch;
    }

    pub fn finish(self) -> Vector {
        let values = match self.payloads {
            Payloads::Ints(values) => values.into(),
            Payloads::Wide(values) => values.into(),
            Payloads::Floats(values) => values.into(),
            // SAFETY: every view came from the arena, which becomes the owner.
            Payloads::Strings(views, arena) => Values::Str(unsafe { Strings::from_raw(views.into(), Arc::new(arena)) }),
        };
        Vector::new(values, self.nulls.contains(&1).then(|| self.nulls.into())).with_width(self.width)
    }
}
