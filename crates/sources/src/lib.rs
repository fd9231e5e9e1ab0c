//! Tables in memory and in files.
#![forbid(unsafe_code)]

mod estimate;
mod files;
mod memory;
mod parquet;
mod partitioning;
mod pruning;

pub use files::{FileSource, FileTable};
pub use memory::{ArrowTable, CacheBuilder, CachedTable, MemoryTable};
pub use partitioning::WriteMode;
