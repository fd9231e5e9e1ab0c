//! The Rust that generated code calls. Nothing here unwinds, and no signature has an `i128`.
//!
//! The `unsafe` functions share one contract: the context is that of the run under way, and every row, cell and
//! string view is one that the generated code has just made from live data.

pub(crate) mod nested;

use std::cmp::Ordering;

use firesteel_columns::{Arena, Flow, Reply, Str, hash};
use firesteel_pipeline::{Target, too_many_rows};
use firesteel_resources::{guarded, interrupt};
use firesteel_runtime::group::{self, GroupTable};
use firesteel_runtime::{JoinTable, Overlaps, RangeIndex};
use firesteel_types::{Error, Result};

use crate::abi::{CONTINUE, Cell, FAILED, STOP, Site};
use crate::output::Buffers;
use crate::stores::BoundStore;

/// A chunk's computed strings are freed between two rows once they take this much, as loops can make any number.
const CROWDED_ARENA_BYTES: usize = 1 << 20;

/// What the calls of one run over a chunk work on.
pub(crate) struct Context<'a, 't, 'c> {
    pub sites: &'a [Site],
    pub bound: &'a [BoundStore<'a>],
    pub target: &'a mut Target<'t>,
    pub buffers: &'a mut Buffers<'c>,
    /// The strings that were computed for this chunk.
    pub arena: &'a mut Arena,
    pub scratch: &'a mut Vec<u8>,
    pub error: Option<Error>,
}

impl Context<'_, '_, '_> {
    #[inline]
    fn attempt(&mut self, failed: u64, body: impl FnOnce(&mut Self) -> Result<u64>) -> u64 {
        guarded(|| body(self)).unwrap_or_else(|error| {
            self.error = Some(error);
            failed
        })
    }

    #[inline]
    fn groups(&mut self) -> Result<&mut GroupTable> {
        match self.target {
            Target::Groups(groups) => Ok(groups),
            Target::Batches(_) => Err(Error::internal("A program's sink is of the wrong kind")),
        }
    }
}

/// Calls a kernel, and leaves its result's payload where the cells were.
pub(crate) unsafe extern "C" fn kernel(context: &mut Context, site: usize, cells: *mut Cell, count: usize) -> u64 {
    context.attempt(FAILED, |Context { sites, arena, scratch, .. }| {
        let Site { kernel, expected } = &sites[site];
        // SAFETY: see the module's contract.
        let arguments = unsafe { std::slice::from_raw_parts(cells, count) };
        let mut reply = Reply::new(expected, arena).viewing(arguments);
        scratch.clear();
        kernel.call_cells(arguments, scratch, &mut reply)?;
        // SAFETY: there is always room for one cell.
        Ok(unsafe { give(reply.payload(), cells) })
    })
}

/// Leaves a result's payload where the cells were, and gives the status that tells whether it is NULL.
///
/// # Safety
/// There must be room for one cell.
#[inline(always)]
unsafe fn give(payload: Option<Str>, cells: *mut Cell) -> u64 {
    let Str { head, tail } = payload.unwrap_or_default();
    // SAFETY: passed on to the caller. The words are written singly, as the code reads them.
    unsafe {
        cells.cast::<u64>().write_volatile(head);
        cells.cast::<u64>().add(1).write_volatile(tail);
    }
    if payload.is_some() { CONTINUE } else { STOP }
}

/// Hands on the full output buffers.
pub(crate) unsafe extern "C" fn flush(context: &mut Context, rows: usize) -> u64 {
    context.attempt(FAILED, |context| {
        // SAFETY: the code has written that many rows, and this chunk's strings are still alive.
        let flow = unsafe { context.buffers.flush(rows, context.bound, context.target) }?;
        Ok(if flow == Flow::Stop { STOP } else { CONTINUE })
    })
}

/// The row of a new group, or zero.
pub(crate) extern "C" fn insert_group(context: &mut Context, hash: u64, position: usize) -> u64 {
    context.attempt(0, |context| Ok(context.groups()?.insert(hash, position)? as u64))
}

/// The tail of a copy of a long string that lasts as long as the groups, or zero.
pub(crate) unsafe extern "C" fn keep_key(context: &mut Context, head: u64, tail: u64) -> u64 {
    let view = Str { head, tail };
    // SAFETY: see the module's contract.
    context.attempt(0, |context| Ok(context.groups()?.keep(unsafe { view.bytes() }).tail))
}

pub(crate) unsafe extern "C" fn update_state(
    context: &mut Context,
    row: *mut u8,
    state: usize,
    cells: *const Cell,
    count: usize,
) -> u64 {
    context.attempt(FAILED, |context| {
        let groups = context.groups()?;
        // SAFETY: see the module's contract.
        unsafe {
            Cell::with_datums(std::slice::from_raw_parts(cells, count), |inputs| groups.update_row(row, state, inputs))
        }
        .map(|()| CONTINUE)
    })
}

/// Adds a number of no more than a word to a collection.
pub(crate) unsafe extern "C" fn collect_word(context: &mut Context, row: *mut u8, state: usize, word: u64) -> u64 {
    // SAFETY: see the module's contract. The code was made for the table's layout.
    context.attempt(FAILED, |context| unsafe { context.groups()?.collect_word(row, state, word) }.map(|()| CONTINUE))
}

pub(crate) extern "C" fn stray_key(context: &mut Context) -> u64 {
    context.attempt(FAILED, |_| Err(group::stray_key()))
}

pub(crate) extern "C" fn second_match(context: &mut Context) -> u64 {
    context.attempt(FAILED, |_| Err(too_many_rows()))
}

/// Searches the run `start..end` for the interval whose ends are two cells. The result is where the candidates start,
/// and above that where they end. Their floor replaces the first word of the cells.
pub(crate) unsafe extern "C" fn search_ranges(index: &RangeIndex, start: u64, end: u64, cells: *mut [Cell; 2]) -> u64 {
    // SAFETY: see the module's contract.
    let [low, high] = unsafe { &*cells };
    let Overlaps { start, end, floor } = index.search(start as u32..end as u32, low.datum(), high.datum());
    // SAFETY: the cells are longer than a word, and are not read as cells again.
    unsafe { cells.cast::<i64>().write(floor) };
    u64::from(start) | u64::from(end) << 32
}

pub(crate) extern "C" fn next_candidate(table: &JoinTable, start: u64, end: u64, floor: i64) -> u64 {
    table.next_candidate(start as u32..end as u32, floor).into()
}

pub(crate) extern "C" fn check_interrupt(context: &mut Context) -> u64 {
    context.attempt(FAILED, |_| interrupt::check().map(|()| CONTINUE))
}

/// As [`check_interrupt`], with the status [`STOP`] if it is time to [`relieve`].
pub(crate) extern "C" fn check_loop(context: &mut Context) -> u64 {
    context
        .attempt(FAILED, |context| interrupt::check().map(|()| u64::from(context.arena.memory() > CROWDED_ARENA_BYTES)))
}

/// Frees the computed strings, of which only the buffered `rows` may still have views.
pub(crate) unsafe extern "C" fn relieve(context: &mut Context, rows: usize) -> u64 {
    context.attempt(FAILED, |context| {
        // SAFETY: the code has written that many rows, and this chunk's strings are still alive.
        unsafe { context.buffers.settle(rows, context.bound) };
        context.arena.clear();
        Ok(CONTINUE)
    })
}

/// -1, 0 or 1.
pub(crate) unsafe extern "C" fn compare_strings(head: u64, tail: u64, other_head: u64, other_tail: u64) -> i64 {
    let (left, right) = (Str { head, tail }, Str { head: other_head, tail: other_tail });
    let prefix = |head: u64| ((head >> 32) as u32).swap_bytes();
    // SAFETY: see the module's contract.
    let order: Ordering =
        prefix(head).cmp(&prefix(other_head)).then_with(|| unsafe { left.bytes().cmp(right.bytes()) });
    order as i64
}

pub(crate) unsafe extern "C" fn long_string_word(head: u64, tail: u64) -> u64 {
    let view = Str { head, tail };
    // SAFETY: see the module's contract.
    hash::long_string_word(unsafe { view.bytes() })
}
