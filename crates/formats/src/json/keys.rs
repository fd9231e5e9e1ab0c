//! Goes through an object for the keys that are wanted.
//!
//! The objects at one place in a column or a file mostly have the same keys in the same order. So the text between the
//! values of the first is kept, and in later ones it is compared, which is far quicker than reading a key and looking it
//! up. Equal text means equal tokens, so a wrong guess costs only the comparison.

use std::sync::OnceLock;

use super::document::Node;
use super::{Cursor, Names};

/// An object with more keys is likely a map, whose keys do not repeat.
const MAX_LABELS: usize = 1024;
/// The bytes of a label that are compared at once.
const HEAD: usize = size_of::<u128>();

/// The keys that are wanted of some objects, all of which are read with one [`super::Syntax`].
#[derive(Default)]
pub struct Keys {
    pub wanted: Names,
    usual: OnceLock<Layout>,
}

/// The keys of one object in order, and the label of each.
#[derive(Default)]
struct Layout {
    keys: Names,
    labels: Vec<Label>,
}

/// The text from an object's brace, or from the end of one of its values, to the colon before the next.
struct Label {
    text: Box<[u8]>,
    head: u128,
    /// The bits of `head` that hold text.
    mask: u128,
    /// The key's position among those wanted.
    wanted: Option<usize>,
}

impl Label {
    fn new(text: &[u8], wanted: Option<usize>) -> Self {
        let padded = |bytes: &[u8]| u128::from_le_bytes(std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0)));
        Self { text: text.into(), head: padded(text), mask: padded(&[u8::MAX; HEAD][..text.len().min(HEAD)]), wanted }
    }

    #[inline(always)]
    fn is_at(&self, cursor: &Cursor) -> bool {
        match cursor.text.get(cursor.at..cursor.at + HEAD).and_then(<[u8]>::first_chunk) {
            Some(head) if u128::from_le_bytes(*head) & self.mask != self.head => false,
            Some(_) if self.text.len() <= HEAD => true,
            _ => cursor.rest().starts_with(&self.text),
        }
    }
}

impl Keys {
    pub fn new(wanted: Names) -> Self {
        Self { wanted, usual: OnceLock::new() }
    }

    /// Takes the object at `cursor` for the usual one, unless it is empty or malformed.
    #[cold]
    fn learn(&self, mut cursor: Cursor) -> Option<&Layout> {
        let mut layout = Layout::default();
        let mut start = cursor.at;
        cursor.entries(|key, cursor| {
            if layout.labels.len() < MAX_LABELS {
                key.with_string(|key| layout.keys.push(key));
                layout.labels.push(Label::new(&cursor.text[start..cursor.at], key.position_in(&self.wanted)));
            }
            cursor.skip()?;
            start = cursor.at;
            Some(())
        })?;
        (!layout.labels.is_empty()).then(|| self.usual.get_or_init(|| layout))
    }

    /// Reads a key that was not expected. It gives the key's position among those wanted, and among the labels.
    #[inline(never)]
    fn read(&self, cursor: &mut Cursor) -> Option<(Option<usize>, Option<usize>)> {
        let key = cursor.key()?;
        let key = Node::leaf(cursor.text, &key);
        if let Some(usual) = self.usual.get()
            && let Some(label) = key.position_in(&usual.keys)
        {
            return Some((usual.labels[label].wanted, Some(label)));
        }
        Some((key.position_in(&self.wanted), None))
    }
}

impl Cursor<'_> {
    /// Goes through the object that was peeked at. `read` is given the position of each wanted key, and must pass its
    /// value. The others are only checked.
    #[inline(always)]
    pub fn members(&mut self, keys: &Keys, mut read: impl FnMut(usize, &mut Self) -> Option<()>) -> Option<()> {
        let labels = keys.usual.get().or_else(|| keys.learn(*self)).map_or(&[][..], |usual| &usual.labels);
        self.enter()?;
        // It is zero only at the brace, which the first label alone starts with.
        let mut expected = 0;
        loop {
            let wanted = match labels.get(expected) {
                Some(label) if label.is_at(self) => {
                    self.at += label.text.len();
                    expected += 1;
                    label.wanted
                }
                _ if !self.next_item(expected == 0, b'}')? => return Some(()),
                _ => {
                    let (wanted, label) = keys.read(self)?;
                    expected = label.map_or(expected.max(1), |label| label + 1);
                    wanted
                }
            };
            match wanted {
                Some(position) => read(position, self)?,
                None => self.skip()?,
            }
        }
    }
}
