//! Lowers an executed plan to pipelines that both back ends run.
//!
//! [`lower`] turns the plan into a [`Graph`] of stages, once. When a stage's inputs exist, a [`Specializer`] turns
//! each of its pipelines into a [`Program`] that suits their facts. Every choice of layout, width and table is made
//! here; the back ends only translate.
#![forbid(unsafe_code)]

mod cut;
mod display;
mod edges;
mod graph;
mod lower;
mod program;
pub mod ranges;
mod specialize;

pub use graph::*;
pub use lower::lower;
pub use program::*;
pub use specialize::{ScanPlan, SourceFacts, SpecializedPipeline, Specializer, StageLayout, specialize};
