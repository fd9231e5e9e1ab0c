//! The fixed buffers that generated code appends its rows to.

use std::mem::MaybeUninit;
use std::sync::Arc;

use firesteel_pipeline::{Output, Target};
use firesteel_runtime::{Arena, Batch, Flow, Owner, Str, Strings, Values, Vector, Width};
use firesteel_types::{Error, Result};

use crate::abi::BUFFER_ROWS;

struct Buffer {
    width: Width,
    values: Box<[MaybeUninit<i128>]>,
    nulls: Option<Box<[MaybeUninit<u8>]>>,
    /// What keeps borrowed strings alive. Others are copied to `arena` before their chunk ends.
    owner: Option<Owner>,
    arena: Arena,
}

#[derive(Default)]
pub(crate) struct Buffers {
    columns: Vec<Buffer>,
    /// The rows whose strings no longer depend on their chunk.
    settled: usize,
}

/// # Safety
/// The first `rows` values of type `T` must have been written.
unsafe fn copied<T: Copy, U>(buffer: &[MaybeUninit<U>], rows: usize) -> Vec<T> {
    // SAFETY: passed on to the caller. `U` is at least as aligned as `T`.
    unsafe { std::slice::from_raw_parts(buffer.as_ptr().cast::<T>(), rows) }.to_vec()
}

impl Buffers {
    pub fn new(outputs: &[Output], owners: &[Option<Owner>]) -> Self {
        let buffer = |(at, output): (usize, &Output)| Buffer {
            width: output.width,
            values: Box::new_uninit_slice(BUFFER_ROWS * output.width.bytes() / size_of::<i128>()),
            nulls: output.nullable.then(|| Box::new_uninit_slice(BUFFER_ROWS)),
            owner: owners.get(at).cloned().flatten().filter(|_| output.borrowed),
            arena: Arena::default(),
        };
        Self { columns: outputs.iter().enumerate().map(buffer).collect(), settled: 0 }
    }

    pub fn values(&mut self, column: usize) -> u64 {
        self.columns[column].values.as_mut_ptr() as u64
    }

    pub fn nulls(&mut self, column: usize) -> u64 {
        self.columns[column].nulls.as_mut().map_or(0, |nulls| nulls.as_mut_ptr() as u64)
    }

    /// Copies the strings that would not outlive their chunk.
    ///
    /// # Safety
    /// `rows` rows must have been written, and the strings of those not yet settled must be alive.
    pub unsafe fn settle(&mut self, rows: usize) {
        for Buffer { values, arena, .. } in
            self.columns.iter_mut().filter(|it| it.width == Width::Str && it.owner.is_none())
        {
            for bits in &mut values[self.settled.min(rows)..rows] {
                // SAFETY: passed on to the caller.
                bits.write(unsafe { arena.add(Str::from_bits(bits.assume_init()).bytes()) }.to_bits());
            }
        }
        self.settled = rows;
    }

    /// # Safety
    /// As for [`Buffers::settle`].
    pub unsafe fn flush(&mut self, rows: usize, target: &mut Target) -> Result<Flow> {
        // SAFETY: passed on to the caller.
        let columns = unsafe {
            self.settle(rows);
            self.columns.iter_mut().map(|buffer| buffer.take(rows)).collect()
        };
        self.settled = 0;
        match target {
            Target::Batches(consume) => consume(Batch::new(columns, rows)),
            Target::Groups(_) => Err(Error::internal("A program's sink is of the wrong kind")),
        }
    }
}

impl Buffer {
    /// # Safety
    /// `rows` rows must have been written and settled.
    unsafe fn take(&mut self, rows: usize) -> Vector {
        // SAFETY: the rows were written in this width, and each string is the owner's or the arena's.
        unsafe {
            let values: Values = match self.width {
                Width::I8 => copied::<i8, _>(&self.values, rows).into(),
                Width::I16 => copied::<i16, _>(&self.values, rows).into(),
                Width::I32 => copied::<i32, _>(&self.values, rows).into(),
                Width::I64 => copied::<i64, _>(&self.values, rows).into(),
                Width::I128 => copied::<i128, _>(&self.values, rows).into(),
                Width::F64 => copied::<f64, _>(&self.values, rows).into(),
                Width::Str => {
                    let owner = self.owner.clone().unwrap_or_else(|| Arc::new(std::mem::take(&mut self.arena)));
                    Strings::from_raw(copied::<i128, _>(&self.values, rows).into(), owner).into()
                }
            };
            Vector::new(values, self.nulls.as_ref().map(|nulls| copied::<u8, _>(nulls, rows).into()))
        }
    }
}
