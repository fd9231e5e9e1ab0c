//! Reading, comparing and updating one group's row.

use std::cmp::Ordering;

use firesteel_types::{Datum, Result};

use super::{Field, GroupLayout, State};
use crate::fold::{Accumulator, Fold, Moments, add_exact};
use crate::strings::Spares;
use crate::{Arena, Str, Width};

/// A row of some [`GroupLayout`]. One is only made from live memory of that size, which one thread has to itself,
/// and only used with that layout's fields. All of this module's accesses rest on that.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub(super) struct Row(pub *mut u8);

// SAFETY: the rows of one partition or range go to one thread.
unsafe impl Send for Row {}
// SAFETY: as above.
unsafe impl Sync for Row {}

/// What states keep outside their rows.
#[derive(Default)]
pub(super) struct Heap {
    pub arena: Arena,
    /// Without these, a maximum of rising strings would keep them all.
    spares: Spares,
    accumulators: Vec<*mut Box<dyn Accumulator>>,
    /// How far the states have grown, or shrunk, since they were last charged to the budget.
    pub growth: isize,
}

// SAFETY: the accumulators are `Send`, and this owns them.
unsafe impl Send for Heap {}

impl Heap {
    #[inline]
    fn update(&mut self, accumulator: &mut dyn Accumulator, arguments: &[Datum]) -> Result<()> {
        let before = accumulator.memory();
        accumulator.update(arguments)?;
        let growth = accumulator.memory() as isize - before as isize;
        let strings = || arguments.iter().map(|argument| argument.bytes().len() as isize).sum::<isize>();
        self.growth += if growth > 0 { growth + strings() } else { growth };
        Ok(())
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        // SAFETY: each came from `Box::into_raw`, and the rows that point to it go with this heap.
        self.accumulators.iter().for_each(|&pointer| drop(unsafe { Box::from_raw(pointer) }));
    }
}

impl Row {
    #[inline]
    pub fn get<T: Copy>(self, offset: usize) -> T {
        // SAFETY: see `Row`.
        unsafe { self.0.add(offset).cast::<T>().read_unaligned() }
    }

    #[inline]
    pub fn set<T: Copy>(self, offset: usize, value: T) {
        // SAFETY: see `Row`.
        unsafe { self.0.add(offset).cast::<T>().write_unaligned(value) }
    }

    #[inline]
    pub fn change<T: Copy>(self, offset: usize, change: impl FnOnce(T) -> T) {
        self.set(offset, change(self.get(offset)));
    }

    #[inline]
    pub fn flag(self, field: &Field) -> Option<bool> {
        field.flag.map(|flag| self.get::<u8>(flag) != 0)
    }

    #[inline]
    pub fn raise_flag(self, field: &Field) {
        if let Some(flag) = field.flag {
            self.set(flag, 1u8);
        }
    }

    /// A field's payload. It lasts as long as the table.
    #[inline]
    pub fn datum<'a>(self, field: &Field) -> Datum<'a> {
        match field.width {
            Width::I8 => Datum::Int(self.get::<i8>(field.offset).into()),
            Width::I16 => Datum::Int(self.get::<i16>(field.offset).into()),
            Width::I32 => Datum::Int(self.get::<i32>(field.offset).into()),
            Width::I64 => Datum::Int(self.get(field.offset)),
            Width::I128 => Datum::Wide(self.get(field.offset)),
            Width::F64 => Datum::Float(self.get(field.offset)),
            // SAFETY: string fields are aligned to words, and their bytes are in an arena or have a stable owner.
            _ => Datum::Bytes(unsafe { (*self.0.add(field.offset).cast::<Str>()).bytes() }),
        }
    }

    #[inline]
    fn set_datum(self, field: &Field, datum: Datum, heap: &mut Heap) {
        match field.width {
            Width::I8 => self.set(field.offset, datum.i64() as i8),
            Width::I16 => self.set(field.offset, datum.i64() as i16),
            Width::I32 => self.set(field.offset, datum.i64() as i32),
            Width::I64 => self.set(field.offset, datum.i64()),
            Width::I128 => self.set(field.offset, datum.i128()),
            Width::F64 => self.set(field.offset, datum.f64()),
            _ => self.change(field.offset, |old: Str| {
                // SAFETY: until rows are merged, a state's string is in this heap's arena and only its row has a view of it.
                unsafe { heap.spares.exchange(old, datum.bytes()) }.unwrap_or_else(|| {
                    let new = heap.arena.add(datum.bytes());
                    heap.growth += if new.is_inline() { 0 } else { new.len() as isize };
                    new
                })
            }),
        }
    }

    #[inline]
    pub fn same_keys(self, other: Self, layout: &GroupLayout) -> bool {
        let plain = layout.plain_keys.clone();
        // SAFETY: both rows' strings are alive.
        let same_string = |at| unsafe { self.get::<Str>(at).equals(&other.get(at)) };
        plain.clone().step_by(8).all(|at| self.get::<u64>(at) == other.get(at))
            && (8..plain.start).step_by(16).all(same_string)
    }

    /// The accumulator of an opaque state, if it has been started.
    pub fn accumulator<'a>(self, field: &Field) -> Option<&'a mut Box<dyn Accumulator>> {
        // SAFETY: the pointer is null, or into a heap that lives as long as the row.
        unsafe { self.get::<*mut Box<dyn Accumulator>>(field.offset).as_mut() }
    }

    /// Absorbs one row's inputs. An opaque state's first input says whether its `FILTER` lets the row in.
    #[inline]
    pub fn update(self, state: &State, inputs: &[Datum], heap: &mut Heap) -> Result<()> {
        let (field, input) = (&state.field, inputs.first().copied().unwrap_or(Datum::Int(1)));
        match &state.fold {
            _ if input.is_null() => {}
            Fold::Opaque(_) if input.i64() == 0 => {}
            Fold::Opaque(aggregator) => {
                if self.accumulator(field).is_none() {
                    let started = aggregator.start();
                    heap.growth += (3 * size_of::<usize>() + size_of_val(&*started) + started.memory()) as isize;
                    let pointer = Box::into_raw(Box::new(started));
                    heap.accumulators.push(pointer);
                    self.set(field.offset, pointer);
                }
                return self.accumulator(field).map_or(Ok(()), |it| heap.update(&mut **it, &inputs[1..]));
            }
            Fold::Count => self.change(field.offset, |count: i64| count + 1),
            Fold::SquaredDeviations => self.change(field.offset, |mut moments: Moments| {
                moments.update(input.f64());
                moments
            }),
            _ if matches!(input, Datum::Nested(_)) => {
                let mut form = Vec::new();
                firesteel_types::byte_form::encode(input, false, &mut form);
                return self.update(state, &[Datum::Bytes(&form)], heap);
            }
            _ => self.absorb(state, input, |row| row.set_datum(field, input, heap)),
        }
        Ok(())
    }

    /// Adds `value` to a sum, or calls `replace` if a minimum or the like should become it.
    #[inline]
    fn absorb(self, state: &State, value: Datum, replace: impl FnOnce(Self)) {
        let field = &state.field;
        let beats = |order: Ordering| value.compare(self.datum(field)) == order;
        match (&state.fold, field.width) {
            (Fold::Sum | Fold::Count, Width::F64) => self.change(field.offset, |sum: f64| sum + value.f64()),
            (Fold::Sum | Fold::Count, Width::I64) => {
                self.change(field.offset, |sum: i64| sum.wrapping_add(value.i64()))
            }
            (Fold::Sum, _) => self.change(field.offset, |sum| add_exact(sum, value.i128())),
            _ if self.flag(field) == Some(false) => replace(self),
            (Fold::Min, _) if beats(Ordering::Less) => replace(self),
            (Fold::Max, _) if beats(Ordering::Greater) => replace(self),
            _ => {}
        }
        self.raise_flag(field);
    }

    /// Absorbs the states of another row of the same group. Both rows' heaps must outlive this one.
    #[inline]
    pub fn merge(self, other: Self, layout: &GroupLayout) -> Result<()> {
        for state in &layout.states {
            let field = &state.field;
            // SAFETY: both are rows of the layout, and they are different rows.
            let copy =
                |row: Self, bytes| unsafe { row.0.add(field.offset).copy_from(other.0.add(field.offset), bytes) };
            match &state.fold {
                Fold::Opaque(_) => match (self.accumulator(field), other.accumulator(field)) {
                    (Some(into), Some(from)) => into.merge(&from.state())?,
                    (None, _) => copy(self, size_of::<usize>()),
                    _ => {}
                },
                Fold::SquaredDeviations => self.change(field.offset, |mut moments: Moments| {
                    moments.merge(&other.get(field.offset));
                    moments
                }),
                _ if other.flag(field) == Some(false) => {}
                _ => self.absorb(state, other.datum(field), |row| copy(row, field.width.bytes())),
            }
        }
        Ok(())
    }
}
