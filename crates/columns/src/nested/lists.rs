//! A column of arrays or maps.

use std::ops::Range;
use std::sync::Arc;

use arrow::buffer::ScalarBuffer;
use firesteel_resources::interrupt::check_buffer;
use firesteel_types::{Datum, Error, ItemSource, Items, Result};

use super::{Child, KeyIndex};
use crate::{Nulls, Values, Vector};

/// The most elements in one column of one batch, as in Arrow.
const MAX_ELEMENTS: usize = i32::MAX as usize;

/// Where each row's elements start and end. Rows may share elements, in any order, and a NULL row may have some.
#[derive(Clone, Debug)]
pub struct Lists {
    starts: ScalarBuffer<i32>,
    ends: ScalarBuffer<i32>,
    elements: Arc<Elements>,
}

/// What all selections of a column's rows share.
#[derive(Debug)]
struct Elements {
    child: Child,
    keys: KeyIndex,
}

impl ItemSource for Elements {
    #[inline]
    fn item(&self, at: usize, index: usize) -> Datum<'_> {
        self.child.get(at + index)
    }

    fn find(&self, at: usize, len: usize, key: Datum) -> Option<usize> {
        let keys = self.child.vector.structs()?.fields().first()?.as_ref()?;
        Some(self.keys.find(keys.vector.len(), |entry| keys.get(entry), at..at + len, key)? - at)
    }
}

/// Fails before a column is given more elements than its offsets can count.
pub fn admit_elements(count: usize) -> Result<()> {
    if count > MAX_ELEMENTS {
        return Err(Error::unsupported(format_args!("more than {MAX_ELEMENTS} elements in one column of one batch")));
    }
    Ok(())
}

impl Lists {
    pub fn new(elements: Child, starts: ScalarBuffer<i32>, ends: ScalarBuffer<i32>) -> Self {
        Self::checked(Arc::new(Elements { child: elements, keys: KeyIndex::default() }), starts, ends)
    }

    /// Rows that lie end to end. There is one more offset than there are rows.
    pub fn of_offsets(elements: Child, offsets: ScalarBuffer<i32>) -> Self {
        let rows = offsets.len().saturating_sub(1);
        Self::new(elements, offsets.slice(0, rows), offsets.slice(offsets.len() - rows, rows))
    }

    /// Other rows over the same elements.
    pub fn with_spans(&self, starts: ScalarBuffer<i32>, ends: ScalarBuffer<i32>) -> Self {
        Self::checked(self.elements.clone(), starts, ends)
    }

    /// The same rows over as many other elements.
    pub fn with_elements(&self, elements: Child) -> Self {
        Self::new(elements, self.starts.clone(), self.ends.clone())
    }

    fn checked(elements: Arc<Elements>, starts: ScalarBuffer<i32>, ends: ScalarBuffer<i32>) -> Self {
        let count = elements.child.vector.len().min(MAX_ELEMENTS) as u32;
        let is_within = |(&start, &end): (&i32, &i32)| (start as u32 <= end as u32) & (end as u32 <= count);
        // Generated code reads the elements between them.
        assert!(starts.len() == ends.len() && starts.iter().zip(&ends).fold(true, |all, span| all & is_within(span)));
        Self { starts, ends, elements }
    }

    #[inline]
    pub fn rows(&self) -> usize {
        self.starts.len()
    }

    #[inline]
    pub fn starts(&self) -> &[i32] {
        &self.starts
    }

    #[inline]
    pub fn ends(&self) -> &[i32] {
        &self.ends
    }

    #[inline]
    pub fn span(&self, row: usize) -> Range<usize> {
        self.starts[row] as usize..self.ends[row] as usize
    }

    #[inline]
    pub fn elements(&self) -> &Child {
        &self.elements.child
    }

    /// What gives the elements by their positions.
    pub fn source(&self) -> &dyn ItemSource {
        &*self.elements
    }

    #[inline]
    pub fn get(&self, row: usize) -> Items<'_> {
        Items::new(&*self.elements, self.starts[row] as u32, (self.ends[row] - self.starts[row]) as u32)
    }

    pub(crate) fn shares_elements(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.elements, &other.elements)
    }

    pub(crate) fn slice(&self, start: usize, len: usize) -> Self {
        Self {
            starts: self.starts.slice(start, len),
            ends: self.ends.slice(start, len),
            elements: self.elements.clone(),
        }
    }

    /// A row past the end is empty.
    pub(crate) fn take(&self, rows: &[u32]) -> Self {
        let gather = crate::vector::gather;
        Self { starts: gather(&self.starts, rows), ends: gather(&self.ends, rows), elements: self.elements.clone() }
    }

    /// Each row's elements, and none for a NULL.
    pub fn spans<'a>(&'a self, nulls: Option<&'a Nulls>) -> impl ExactSizeIterator<Item = Range<usize>> + Clone {
        (0..self.rows()).map(move |row| if nulls.is_some_and(|nulls| nulls[row] != 0) { 0..0 } else { self.span(row) })
    }

    /// The number of the rows' elements, and the least stretch that holds them all.
    pub(crate) fn extent(&self, nulls: Option<&Nulls>) -> (usize, Range<usize>) {
        let mut count = 0;
        let mut first = usize::MAX;
        let mut last = 0;
        for span in self.spans(nulls) {
            count += span.len();
            first = first.min(if span.is_empty() { usize::MAX } else { span.start });
            last = last.max(if span.is_empty() { 0 } else { span.end });
        }
        (count, first.min(last)..last)
    }

    /// Each row's elements and no others, end to end, and their offsets. Nothing is copied if they lie so already.
    pub fn flattened(&self, nulls: Option<&Nulls>) -> Result<(Child, ScalarBuffer<i32>)> {
        let (count, stretch) = self.extent(nulls);
        let mut offsets = Vec::with_capacity(self.rows() + 1);
        let mut total = 0;
        let mut is_in_order = true;
        offsets.push(0);
        for span in self.spans(nulls) {
            is_in_order &= span.is_empty() | (span.start == stretch.start + total);
            total += span.len();
            offsets.push(total as i32);
        }
        if is_in_order {
            return Ok((self.elements().map(|all| all.slice(stretch.start, count)), offsets.into()));
        }
        admit_elements(count)?;
        // Rows that share their elements can make far more than there were.
        if count > stretch.len() {
            check_buffer(count * size_of::<i64>())?;
        }
        Ok((self.gathered(nulls, count), offsets.into()))
    }

    fn gathered(&self, nulls: Option<&Nulls>, count: usize) -> Child {
        let mut positions = Vec::with_capacity(count);
        self.spans(nulls).for_each(|span| positions.extend(span.start as u32..span.end as u32));
        self.elements().map(|all| all.take(&positions))
    }

    /// The same rows over no more elements than they need. Those that rows share stay shared.
    pub fn trimmed(&self, nulls: Option<&Nulls>) -> Self {
        let (count, stretch) = self.extent(nulls);
        if count < stretch.len() {
            let ends = self.spans(nulls).scan(0, |total, span| {
                *total += span.len() as i32;
                Some(*total)
            });
            return Self::of_offsets(self.gathered(nulls, count), std::iter::once(0).chain(ends).collect());
        }
        if stretch.len() == self.elements().vector.len() {
            return self.clone();
        }
        let shifted = |offsets: &[i32]| {
            let (first, last) = (stretch.start as i32, stretch.end as i32);
            offsets.iter().map(|offset| (*offset).clamp(first, last) - first).collect()
        };
        let elements = self.elements().map(|all| all.slice(stretch.start, stretch.len()));
        Self::new(elements, shifted(&self.starts), shifted(&self.ends))
    }
}

impl Vector {
    /// Arrays of `elements`, each from a start to an end.
    pub fn of_spans(elements: Self, starts: ScalarBuffer<i32>, ends: ScalarBuffer<i32>, nulls: Option<Nulls>) -> Self {
        Self::new(Values::List(Lists::new(elements.into(), starts, ends)), nulls)
    }

    /// Arrays of `elements` that lie end to end.
    pub fn of_offsets(elements: Self, offsets: ScalarBuffer<i32>, nulls: Option<Nulls>) -> Self {
        Self::new(Values::List(Lists::of_offsets(elements.into(), offsets)), nulls)
    }

    pub fn lists(&self) -> Option<&Lists> {
        if let Values::List(lists) = self.values() { Some(lists) } else { None }
    }
}
