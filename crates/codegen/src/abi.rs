//! What generated code and the Rust around it agree on.

use std::sync::Arc;

use firesteel_plan::function::Kernel;
use firesteel_runtime::{Arena, Str};
use firesteel_types::Datum;

/// `fn(slots, rows, count) -> status`. There is at least one row.
pub(crate) type Entry = unsafe extern "C" fn(*mut u64, *const u32, usize) -> u64;

pub(crate) const CONTINUE: u64 = 0;
/// From the function or a flush: the sink wants no more. From a kernel: the result is NULL.
pub(crate) const STOP: u64 = 1;
/// The error is in the context.
pub(crate) const FAILED: u64 = 2;

/// The rows that the output buffers hold.
pub(crate) const BUFFER_ROWS: usize = 4096;

/// A column that generated code reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Column {
    Source(usize),
    Stored {
        table: usize,
        column: usize,
    },
    /// Its addresses are where the entry for a key of zero would be.
    Lookup(usize),
    Output(usize),
}

/// What one word of the state block holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Slot {
    /// The argument of every call into Rust.
    Context,
    /// The rows that the output buffers hold. The function updates it.
    Buffered,
    Values(Column),
    Nulls(Column),
    /// A key that the lookup has an entry for.
    LookupLow(usize),
    Table(usize, TablePart),
    Parameter(usize, CellPart),
    /// Where the row of the group whose keys are all zero would be.
    Groups,
    Directory,
    /// The bytes between the groups of one dense key's neighbouring values.
    Stride(usize),
    /// The value that stands for NULL in a dense key.
    NullKey(usize),
    /// The function adds to it.
    Counter(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum TablePart {
    Low,
    Span,
    Shift,
    Rows,
    Words,
    Offsets,
    Marks,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum CellPart {
    IsNull,
    Low,
    High,
}

/// One value on its way to or from Rust. A number is `low` and `high`, and a string is a view.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(crate) struct Cell {
    pub tag: u64,
    pub payload: Str,
}

impl Cell {
    pub const NULL: u64 = 0;
    pub const INT: u64 = 1;
    pub const WIDE: u64 = 2;
    pub const FLOAT: u64 = 3;
    pub const STRING: u64 = 4;

    /// A long string is copied to `arena`.
    #[inline]
    pub fn payload_of(datum: Datum, arena: &mut Arena) -> Str {
        match datum {
            Datum::Float(value) => Str { head: value.to_bits(), tail: 0 },
            Datum::Bytes(bytes) => arena.add(bytes),
            _ => Str::from_bits(datum.i128()),
        }
    }

    /// # Safety
    /// A string's bytes must be alive.
    #[inline]
    pub unsafe fn datum(&self) -> Datum<'_> {
        match self.tag {
            Self::INT => Datum::Int(self.payload.head as i64),
            Self::WIDE => Datum::Wide(self.payload.to_bits()),
            Self::FLOAT => Datum::Float(f64::from_bits(self.payload.head)),
            // SAFETY: passed on to the caller.
            Self::STRING => Datum::Bytes(unsafe { self.payload.bytes() }),
            _ => Datum::Null,
        }
    }
}

/// A place where generated code calls a kernel.
pub(crate) struct Site {
    pub kernel: Arc<dyn Kernel>,
    /// What the code assumes of the result, and so what is checked.
    pub bounds: Option<(i128, i128)>,
    pub is_string: bool,
}
