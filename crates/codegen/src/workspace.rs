//! Where one place in generated code keeps the nested value that it makes.
//!
//! The value lasts until that place has run twice more. The code reads a value only before the place that made it runs
//! again, apart from the state of an `aggregate`, which it reads while the next state is made.

use std::cell::{Cell, RefCell, UnsafeCell};

use firesteel_columns::ComparatorSort;
use firesteel_columns::{CellList, Holder, Str, VectorBuilder};
use firesteel_types::{DataType, Datum, Items};

/// What a workspace is for.
pub(crate) enum Purpose {
    /// Values of this type are built in it, or only held.
    Values(DataType),
    /// The code writes so many items of its own.
    Cells(usize),
}

pub(crate) struct Workspace {
    /// Used in turn.
    builders: [UnsafeCell<VectorBuilder>; 2],
    holders: [Holder; 2],
    turn: Cell<usize>,
    pub cells: CellList,
    pub sort: RefCell<ComparatorSort>,
}

impl Workspace {
    pub fn new(purpose: &Purpose) -> Self {
        let (data_type, cells) = match purpose {
            Purpose::Values(data_type) => (data_type, 0),
            Purpose::Cells(count) => (&DataType::Null, *count),
        };
        Self {
            builders: [(); 2].map(|()| UnsafeCell::new(VectorBuilder::of_type(data_type, 0))),
            holders: Default::default(),
            turn: Cell::new(0),
            cells: CellList::new(cells),
            sort: RefCell::default(),
        }
    }

    /// The address of a holder of its cells. The workspace must not move while that is used.
    pub fn holder_of_cells(&self) -> u64 {
        self.holders[0].hold(Items::new(&self.cells, 0, 0)).tail
    }

    /// Forgets the value before the last, to make room for the next.
    ///
    /// # Safety
    /// Nothing may have a view of that value.
    #[inline]
    pub unsafe fn start(&self) {
        self.turn.set(self.turn.get() ^ 1);
        // SAFETY: passed on to the caller.
        unsafe { self.build(|builder| builder.truncate(0)) };
    }

    /// Works on the value that was last started.
    ///
    /// # Safety
    /// Nothing may have a view of that value yet.
    #[inline]
    pub unsafe fn build<R>(&self, work: impl FnOnce(&mut VectorBuilder) -> R) -> R {
        // SAFETY: passed on to the caller.
        work(unsafe { &mut *self.builders[self.turn.get() & 1].get() })
    }

    /// The payload of the value that has been built, unless it is NULL.
    #[inline]
    pub fn built(&self) -> Option<Str> {
        // SAFETY: the builder is only borrowed mutably within `build`.
        self.hold(unsafe { &*self.builders[self.turn.get() & 1].get() }.get(0))
    }

    /// The payload of a view of a value that is kept elsewhere, unless it is NULL.
    #[inline]
    pub fn hold(&self, value: Datum) -> Option<Str> {
        if let Datum::Nested(items) = value { Some(self.holders[self.turn.get() & 1].hold(items)) } else { None }
    }
}
