//! Kernels that turn packed bytes from outside into columns. Any input gives values or `None`, never a fault.

/// A byte, 0 or 1, for each bit of `bits`, lowest first.
#[inline]
pub fn spread_bits(bits: u8) -> [u8; 8] {
    const ONES: u64 = 0x0101_0101_0101_0101;
    let own_bit = (u64::from(bits) * ONES) & 0x8040_2010_0804_0201;
    ((own_bit + 0x7f * ONES) >> 7 & ONES).to_le_bytes()
}
