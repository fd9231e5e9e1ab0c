//! Between bytes and text.

mod charsets;
mod radix;

pub(crate) use radix::{write_hex, write_hex_from};
