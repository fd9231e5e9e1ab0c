//! Replaces the members of a class, or the runs of them, in one pass that has no branch on the text.

use std::hint::select_unpredictable;

use regex_syntax::hir::{Hir, HirKind, Repetition};

use super::steps::Class;

/// A byte of a member.
const MEMBER: u8 = 1;
/// A byte of a member, and not its first.
const CONTINUES: u8 = 2;

/// A pattern such as `[^a-z]` or `\s+`.
pub(super) struct Sweep {
    flags: [u8; 256],
    takes_runs: bool,
}

impl Sweep {
    /// Bytes tell members only if the class has either all the characters beyond ASCII or none.
    pub fn new(hir: &Hir) -> Option<Self> {
        let (class, takes_runs) = match hir.kind() {
            HirKind::Repetition(Repetition { min: 1, max: None, greedy: true, sub }) => (Class::of(sub)?, true),
            _ => (Class::of(hir)?, false),
        };
        let has_others = !class.others.is_empty();
        let flags = std::array::from_fn(|byte| match byte {
            0x80..0xC0 if has_others => MEMBER | CONTINUES,
            0xC0.. if has_others => MEMBER,
            _ => MEMBER * u8::from(class.ascii[byte]),
        });
        (!has_others || class.others == ['\u{80}'..=char::MAX]).then_some(Self { flags, takes_runs })
    }

    /// Appends `text` with one byte, or nothing, in place of each match.
    pub fn replace(&self, text: &str, replacement: Option<u8>, out: &mut Vec<u8>) {
        let always_dropped = if replacement.is_some() { CONTINUES } else { MEMBER };
        let dropped_after_member = if self.takes_runs { MEMBER } else { 0 };
        let replacement = replacement.unwrap_or_default();
        let mut length = out.len();
        out.resize(length + text.len(), 0);
        let room = out.as_mut_slice();
        let mut previous = 0;
        for byte in text.bytes() {
            let flags = self.flags[usize::from(byte)];
            room[length] = select_unpredictable(flags == 0, byte, replacement);
            length += usize::from(flags & (always_dropped | (previous & dropped_after_member)) == 0);
            previous = flags;
        }
        out.truncate(length);
    }
}
