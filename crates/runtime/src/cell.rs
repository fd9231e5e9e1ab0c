//! The arguments and the result of a call from generated code to a kernel.

use firesteel_types::{Datum, Error, Result};

use crate::{Arena, Str};

/// One argument. A number is the two words of `payload`, and a string is a view.
///
/// Only generated code makes cells, and it keeps their strings alive for the length of the call.
#[derive(Debug)]
#[repr(C)]
pub struct Cell {
    tag: u64,
    payload: Str,
}

impl Cell {
    pub const NULL: u64 = 0;
    pub const INT: u64 = 1;
    pub const WIDE: u64 = 2;
    pub const FLOAT: u64 = 3;
    pub const STRING: u64 = 4;

    /// A long string is copied to `arena`.
    #[inline(always)]
    pub fn payload_of(datum: Datum, arena: &mut Arena) -> Str {
        match datum {
            Datum::Float(value) => Str { head: value.to_bits(), tail: 0 },
            Datum::Bytes(bytes) => arena.add(bytes),
            _ => Str::from_bits(datum.i128()),
        }
    }

    #[inline(always)]
    pub fn datum(&self) -> Datum<'_> {
        match self.tag {
            Self::INT => Datum::Int(self.payload.head as i64),
            Self::WIDE => Datum::Wide(self.payload.to_bits()),
            Self::FLOAT => Datum::Float(f64::from_bits(self.payload.head)),
            // SAFETY: whoever made the cell keeps the string alive.
            Self::STRING => Datum::Bytes(unsafe { self.payload.bytes() }),
            _ => Datum::Null,
        }
    }

    /// Calls `body` with the cells' values.
    #[inline]
    pub fn with_datums<R>(cells: &[Self], body: impl FnOnce(&[Datum]) -> R) -> R {
        let mut few = [Datum::Null; 4];
        if cells.len() > few.len() {
            return body(&cells.iter().map(Self::datum).collect::<Vec<_>>());
        }
        few.iter_mut().zip(cells).for_each(|(slot, cell)| *slot = cell.datum());
        body(&few[..cells.len()])
    }
}

/// What generated code assumes of a kernel's result, and so what is checked.
#[derive(Clone, Copy, Debug)]
pub struct Expected {
    pub bounds: Option<(i128, i128)>,
    pub is_string: bool,
}

/// Takes a kernel's result, which is NULL until one is given.
pub struct Reply<'a> {
    expected: &'a Expected,
    arena: &'a mut Arena,
    payload: Option<Str>,
}

/// A kernel's body for one row.
pub type RowBody<'k> = &'k dyn for<'a> Fn(&[Datum<'a>], &'a mut Vec<u8>) -> Result<Datum<'a>>;

impl<'a> Reply<'a> {
    #[inline]
    pub fn new(expected: &'a Expected, arena: &'a mut Arena) -> Self {
        Self { expected, arena, payload: None }
    }

    #[inline(always)]
    pub fn give(&mut self, result: Datum) -> Result<()> {
        let Expected { bounds, is_string } = self.expected;
        let fits = match result {
            Datum::Null => return Ok(()),
            Datum::Bytes(bytes) => self.arena.admit(bytes.len()).map(|()| *is_string)?,
            Datum::Float(_) => !is_string && bounds.is_none(),
            _ => !is_string && bounds.is_none_or(|(low, high)| (low..=high).contains(&result.i128())),
        };
        if !fits {
            return Err(wrong_type());
        }
        self.payload = Some(Cell::payload_of(result, self.arena));
        Ok(())
    }

    /// Gives what `body` makes of the cells. It is compiled once, for all the kernels that have no entry of their own.
    pub fn give_result_of(&mut self, body: RowBody, cells: &[Cell], out: &mut Vec<u8>) -> Result<()> {
        Cell::with_datums(cells, |arguments| self.give(body(arguments, out)?))
    }

    #[inline]
    pub fn payload(&self) -> Option<Str> {
        self.payload
    }
}

#[cold]
fn wrong_type() -> Error {
    Error::internal("A function's result is not of its declared type")
}
