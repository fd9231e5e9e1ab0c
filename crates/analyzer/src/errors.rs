//! Messages that several rules share.

use itertools::Itertools;

/// A name of several parts, each in backticks.
pub fn quoted(parts: &[impl AsRef<str>]) -> String {
    parts.iter().map(|part| format!("`{}`", part.as_ref().replace('`', "``"))).join(".")
}
