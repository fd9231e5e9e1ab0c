//! Functions of numbers.

mod operators;
mod random;
mod rounding;
