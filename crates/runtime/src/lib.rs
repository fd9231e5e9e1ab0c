//! Columns, selection kernels, hash tables, sorting and the memory budget: what both back ends share.
#![allow(unsafe_code)]

pub mod arrow;
mod batch;
mod batch_io;
mod budget;
mod builder;
mod cell;
mod encoder;
mod facts;
pub mod fold;
pub mod group;
pub mod hash;
pub mod interrupt;
mod join_table;
mod key_set;
pub mod murmur3;
mod nested;
mod pages;
mod pieces;
mod predicate;
mod prefetch;
mod range_index;
mod ranks;
pub mod scan_bytes;
mod select;
pub mod sort;
mod strings;
mod threads;
mod vector;
mod verify;

pub use batch::{Batch, CHUNK_ROWS, Chunk, Consume, Flow, Scan};
pub use budget::{MemoryBudget, OUT_OF_MEMORY, Reservation};
pub use builder::VectorBuilder;
pub use cell::{Cell, CellList, Expected, Holder, Reply};
pub use encoder::Encoder;
pub use facts::{Dictionary, Facts, Width};
pub use join_table::{IndexKind, JoinTable, JoinUse, TablePart};
pub use key_set::KeySet;
pub use nested::{Child, ElementCursor, Lists, Stretch, Structs, Usage, admit_elements, child_fields};
pub use pages::Pages;
pub use predicate::{Predicate, Selector, Test, VectorTest};
pub use range_index::{Interval, Overlaps, RangeIndex};
pub use ranks::Ranks;
pub use strings::{Arena, Owner, Str, Strings, lossy};
pub use threads::{PARALLEL_ROWS, Queue, Team, Workers, guarded};
pub use vector::{Int, Nulls, Values, Vector};
