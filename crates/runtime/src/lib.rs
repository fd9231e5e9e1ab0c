//! Columns, selection kernels, hash tables, sorting and the memory budget.
