//! Kernels that turn packed bytes from outside into columns. Any input gives values or `None`, never a fault.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod avx2;
mod gather;
mod hybrid;
pub mod nesting;
pub mod plain;
pub mod snappy;
#[cfg(test)]
mod tests;
mod validity;

pub use gather::{all_below, gather};
pub use hybrid::Hybrid;
pub use validity::Validity;

/// Runs `body`, compiled for the widest instructions that the processor has. It must be marked `#[inline(always)]`.
#[inline(always)]
fn vectorized<R>(body: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if avx2::available() {
        // SAFETY: the processor has the features.
        return unsafe { avx2::run(body) };
    }
    body()
}

/// The little-endian word at byte `at`, with zeros for any part past the end.
#[inline(always)]
fn word_at(bytes: &[u8], at: usize) -> u64 {
    let rest = bytes.get(at..).unwrap_or_default();
    match rest.first_chunk() {
        Some(word) => u64::from_le_bytes(*word),
        None => rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

/// Takes an unsigned LEB128 number of up to 32 bits from `bytes` at `at`.
#[inline(always)]
fn varint(bytes: &[u8], at: &mut usize) -> Option<usize> {
    let mut value = 0;
    for shift in [0, 7, 14, 21, 28] {
        let byte = *bytes.get(*at)?;
        *at += 1;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return u32::try_from(value).ok().map(|value| value as usize);
        }
    }
    None
}
