//! Finds an object's key among the names that are wanted.

use super::words::word_at;

/// The longest name that its [`Digest`] holds whole.
const WHOLE: usize = 16;
/// With three slots in four empty, most keys that are not wanted are refused at the first.
const SLOTS_PER_NAME: usize = 4;
/// 2^64 over the golden ratio, which spreads the low bits of a product over its high ones.
const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;

#[derive(Clone, Copy, PartialEq)]
struct Digest {
    length: usize,
    head: u64,
    /// The last eight bytes, mixed with any that lie between them and the head.
    tail: u64,
}

impl Digest {
    #[inline(always)]
    fn of(name: &[u8], head: u64) -> Self {
        let mut tail = name.last_chunk().map_or(0, |last| u64::from_le_bytes(*last));
        if name.len() > WHOLE {
            let mix = |all: u64, word: &[u8; 8]| all.wrapping_mul(SPREAD).rotate_left(32) ^ u64::from_le_bytes(*word);
            tail = name[8..].as_chunks().0.iter().fold(tail, mix);
        }
        Self { length: name.len(), head, tail }
    }

    /// `slots` is a power of two.
    #[inline(always)]
    fn first_slot(self, slots: usize) -> usize {
        let mixed = (self.head.wrapping_mul(SPREAD).rotate_left(32) ^ self.tail).wrapping_mul(SPREAD);
        mixed.rotate_left(slots.trailing_zeros()) as usize & (slots - 1)
    }
}

/// A list of names, in which a short one is found with a few operations on words and no call.
#[derive(Default)]
pub struct Names {
    names: Vec<Box<[u8]>>,
    /// Open addressing, never full. A slot holds a name's digest and its position in the list.
    slots: Vec<Option<(Digest, usize)>>,
}

impl Names {
    /// Where `name` is, or last is, in the list.
    pub fn position(&self, name: &[u8]) -> Option<usize> {
        self.position_with_head(name, word_at(name, 0))
    }

    /// As [`Names::position`], given the name's first word.
    #[inline(always)]
    pub(super) fn position_with_head(&self, name: &[u8], head: u64) -> Option<usize> {
        if self.slots.is_empty() {
            return None;
        }
        self.slots[self.slot(name, Digest::of(name, head))].map(|(_, position)| position)
    }

    /// Adds `name` at the end of the list, and gives its position.
    pub fn push(&mut self, name: &[u8]) -> usize {
        let position = self.names.len();
        self.names.push(name.into());
        let slots = (self.names.len() * SLOTS_PER_NAME).next_power_of_two();
        let first_unplaced = if slots > self.slots.len() {
            self.slots = vec![None; slots];
            0
        } else {
            position
        };
        for (position, name) in self.names.iter().enumerate().skip(first_unplaced) {
            let digest = Digest::of(name, word_at(name, 0));
            let slot = self.slot(name, digest);
            self.slots[slot] = Some((digest, position));
        }
        position
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.names.iter().map(|name| &**name)
    }

    /// The slot that holds `name`, or else the empty one that would.
    #[inline(always)]
    fn slot(&self, name: &[u8], digest: Digest) -> usize {
        let mut slot = digest.first_slot(self.slots.len());
        while let Some((other, position)) = &self.slots[slot] {
            if *other == digest && (name.len() <= WHOLE || *self.names[*position] == *name) {
                break;
            }
            slot = (slot + 1) & (self.slots.len() - 1);
        }
        slot
    }
}

impl<'a> FromIterator<&'a [u8]> for Names {
    fn from_iter<I: IntoIterator<Item = &'a [u8]>>(all: I) -> Self {
        let mut names = Self::default();
        for name in all {
            names.push(name);
        }
        names
    }
}
