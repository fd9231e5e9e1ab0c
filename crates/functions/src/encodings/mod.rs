//! Between bytes and text.

mod charsets;
mod radix;

pub(crate) use radix::write_hex;
