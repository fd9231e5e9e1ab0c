//! Makes a [`Document`] of a value, for whoever must see it whole or more than once.

use std::cell::Cell;

use super::document::{Document, Entry, Kind};
use super::spare::Spare;
use super::{Cursor, Syntax};

impl Syntax {
    /// The first value of `text`, or `None` if there is none or it is malformed. Whatever follows is not looked at.
    #[inline]
    pub fn parse<'a>(&self, text: &'a [u8]) -> Option<Document<'a>> {
        Cursor::new(self, text).document().map(|Document { entries, .. }| Document { text, entries })
    }

    /// Whether `text` holds nothing but spaces and comments.
    pub fn is_blank(&self, text: &[u8]) -> bool {
        Cursor::new(self, text).peek().is_none()
    }
}

impl<'a> Cursor<'a> {
    /// Reads a value.
    #[inline(always)]
    pub(super) fn document(&mut self) -> Option<Document<'a>> {
        thread_local!(static ENTRIES: Cell<Vec<Entry>> = const { Cell::new(Vec::new()) });
        let mut entries = Spare::take(&ENTRIES);
        self.at = list_values(*self, &mut entries)?;
        Some(Document { text: self.text, entries })
    }
}

/// Lists the value at `cursor` and those within it, and gives the place after it. It does not recurse.
fn list_values(mut cursor: Cursor, entries: &mut Vec<Entry>) -> Option<usize> {
    let outside = cursor.depth;
    // The last array or object that has not ended. Until one ends, its `size` holds the place of the one around it.
    let mut innermost = 0;
    let mut in_object = false;
    loop {
        let first = cursor.peek()?;
        let mut is_first = matches!(first, b'[' | b'{');
        if is_first {
            cursor.enter()?;
            in_object = first == b'{';
            let kind = if in_object { Kind::Object } else { Kind::Array };
            let outer = std::mem::replace(&mut innermost, entries.len());
            entries.push(Entry { start: cursor.at as u32, end: 0, size: outer as u32, kind, escaped: false });
        } else {
            entries.push(cursor.scalar(first)?);
        }
        loop {
            if cursor.depth == outside {
                return Some(cursor.at);
            }
            if cursor.next_item(std::mem::take(&mut is_first), if in_object { b'}' } else { b']' })? {
                break;
            }
            let size = entries.len() - innermost;
            let ended = entries.get_mut(innermost)?;
            ended.end = cursor.at as u32;
            innermost = std::mem::replace(&mut ended.size, size as u32) as usize;
            in_object = entries.get(innermost)?.kind == Kind::Object;
        }
        if in_object {
            entries.push(cursor.key()?);
        }
    }
}
