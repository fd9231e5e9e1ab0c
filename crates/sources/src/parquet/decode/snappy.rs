//! Snappy's raw format: a length, and then literals and copies of earlier output.
//!
//! Decompressing is most of the work of scanning text. A decoder that branches on each element's kind mispredicts every
//! few bytes, so this one takes both kinds by the same steps, and branches only for the rare forms.

use std::hint::select_unpredictable;

use super::{varint, vectorized, word_at};

/// The low bits of an element's first byte, its tag.
const KIND: u8 = 3;
const LITERAL: u8 = 0;
const NEAR_COPY: u8 = 1;
const COPY: u8 = 2;
/// The longest literal whose length is in its tag.
const SHORT_LITERAL: usize = 60;
/// The longest copy.
const LONGEST: usize = 64;
/// The bytes that the quick loop moves at a time, whatever an element's length.
const STEP: usize = LONGEST / 2;

/// What a tag says. The offset is `offset` and the bits of `mask` in the two bytes that follow.
#[derive(Clone, Copy)]
#[repr(align(8))]
struct Element {
    length: u16,
    offset: u16,
    mask: u16,
}

/// A rare form has no offset, and a short literal a made-up one, so that one test finds all that need care.
static ELEMENTS: [Element; 256] = {
    let mut all = [Element { length: 0, offset: 0, mask: 0 }; 256];
    let mut tag = 0;
    while tag < 256 {
        let length = tag / 4 + 1;
        all[tag as usize] = match tag as u8 & KIND {
            LITERAL if length as usize <= SHORT_LITERAL => Element { length, offset: length, mask: 0 },
            NEAR_COPY => Element { length: tag / 4 % 8 + 4, offset: (tag / 32) << 8, mask: 0xff },
            COPY => Element { length, offset: 0, mask: 0xffff },
            _ => Element { length, offset: 0, mask: 0 },
        };
        tag += 1;
    }
    all
};

/// Appends what `input` holds to `out`. `None` if it is corrupt.
pub fn decompress(input: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let mut at = 0;
    // No element gives more than this for each of its bytes, so a false length cannot take much memory.
    let length = varint(input, &mut at).filter(|length| length / LONGEST <= input.len())?;
    let (start, end) = (out.len(), out.len() + length);
    out.reserve_exact(length);
    vectorized(
        #[inline(always)]
        || {
            while at < input.len() {
                at = usual_elements(input, at, out, start, end);
                at = any_element(input, at, out, start, end)?;
            }
            (out.len() == end).then_some(())
        },
    )
}

/// Decodes elements from `at` until one is rare or an end is near, and says where it stopped, which is within `input`.
#[inline(always)]
fn usual_elements(input: &[u8], mut at: usize, out: &mut Vec<u8>, start: usize, end: usize) -> usize {
    let input_limit = input.len().saturating_sub(LONGEST + 1);
    let output_limit = end.min(out.capacity()).saturating_sub(LONGEST);
    let (mut written, base) = (out.len(), out.as_mut_ptr());
    let mut tag = usize::from(input[at]);
    while at < input_limit && written < output_limit {
        let element = ELEMENTS[tag];
        let after = input.as_ptr().wrapping_add(at + 1);
        // SAFETY: more than `LONGEST` bytes of `input` follow the tag.
        let next = u16::from_le_bytes(unsafe { after.cast::<[u8; 2]>().read() });
        let (length, offset) = (usize::from(element.length), usize::from(element.offset | next & element.mask));
        if offset < length || offset > written - start {
            break;
        }
        let kind = tag & usize::from(KIND);
        let is_literal = kind == usize::from(LITERAL);
        // SAFETY: `offset` is within what has been written, and `LONGEST` bytes from either source or from the target
        // are within their allocations. The first `length` that are moved are initialized, as `offset >= length`.
        unsafe {
            let target = base.add(written);
            let source = select_unpredictable(is_literal, after, target.sub(offset).cast_const());
            std::ptr::copy(source, target, STEP);
            if length > STEP {
                std::ptr::copy(source.add(STEP), target.add(STEP), STEP);
            }
        }
        written += length;
        // Each element waits for its tag, so the next is loaded from both places where it may be before one is chosen.
        // A copy's kind is also the number of bytes that its offset takes.
        let literal_bytes = tag / 4 + 1;
        // SAFETY: neither is more than `LONGEST` bytes on. They are volatile so that they are not merged into one.
        let tags = unsafe { [after.add(literal_bytes).read_volatile(), after.add(kind).read_volatile()] };
        at += select_unpredictable(is_literal, literal_bytes, kind) + 1;
        tag = select_unpredictable(is_literal, usize::from(tags[0]), usize::from(tags[1]));
    }
    // SAFETY: every byte before `written` has been, and it is within the capacity.
    unsafe { out.set_len(written) };
    at
}

/// Decodes the element at `at`, and says where the next begins.
#[inline(always)]
fn any_element(input: &[u8], at: usize, out: &mut Vec<u8>, start: usize, end: usize) -> Option<usize> {
    let tag = *input.get(at)?;
    let Element { length, offset, .. } = ELEMENTS[usize::from(tag)];
    let mut length = usize::from(length);
    let extra = match tag & KIND {
        LITERAL => length.saturating_sub(SHORT_LITERAL),
        NEAR_COPY => 1,
        COPY => 2,
        _ => 4,
    };
    let number = usize::try_from(word_at(input, at + 1) & ((1 << (8 * extra)) - 1)).ok()?;
    let rest = input.get(at + 1 + extra..)?;
    if tag & KIND == LITERAL {
        let length = if extra > 0 { number.checked_add(1)? } else { length };
        out.extend_from_slice(rest.get(..length).filter(|_| length <= end - out.len())?);
        return Some(at + 1 + extra + length);
    }
    let offset = usize::from(offset) + number;
    if offset == 0 || offset > out.len() - start || length > end - out.len() {
        return None;
    }
    // A copy that overlaps its own output repeats a pattern, of which there is twice as much each time.
    let first = out.len() - offset;
    while length > 0 {
        let count = length.min(out.len() - first);
        out.extend_from_within(first..first + count);
        length -= count;
    }
    Some(at + 1 + extra)
}
