//! Functions of strings and binaries. Positions count characters in a string and bytes in a binary, from 1.

mod case;
mod joining;
mod slicing;
pub(crate) mod utf8;
