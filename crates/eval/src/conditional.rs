//! `CASE` and `COALESCE`, whose operands run only on the rows that reach them.

use firesteel_columns::Vector;
use firesteel_types::Result;

use crate::columns::{self, Patchwork};
use crate::logic;
use crate::node::Node;
use crate::scope::Scope;

/// Takes out of `open` the entries at the ascending `indices`, and returns them.
fn extract(open: &mut Vec<u32>, indices: &[u32]) -> Vec<u32> {
    let taken = indices.iter().map(|&index| std::mem::replace(&mut open[index as usize], Vector::NO_ROW)).collect();
    let mut kept = 0;
    for index in 0..open.len() {
        open[kept] = open[index];
        kept += usize::from(open[index] != Vector::NO_ROW);
    }
    open.truncate(kept);
    taken
}

pub fn case_when(node: &Node, scope: &Scope) -> Result<Vector> {
    let (branches, default) = node.children.as_chunks::<2>();
    let mut result = Patchwork::new(&node.data_type, scope.len());
    let mut open = scope.all_positions();
    for [condition, value] in branches {
        let passed = logic::filter(condition, &scope.subset(&open))?;
        if !passed.is_empty() {
            let taken = extract(&mut open, &passed);
            result.put(&taken, value.evaluate(&scope.subset(&taken))?);
        }
        if open.is_empty() {
            return result.finish();
        }
    }
    if let [default] = default {
        result.put(&open, default.evaluate(&scope.subset(&open))?);
    }
    result.finish()
}

pub fn coalesce(node: &Node, scope: &Scope) -> Result<Vector> {
    let mut result = Patchwork::new(&node.data_type, scope.len());
    let mut open = scope.all_positions();
    for operand in &node.children {
        let values = operand.evaluate(&scope.subset(&open))?;
        match values.nulls().filter(|nulls| nulls.contains(&1)) {
            None => {
                result.put(&open, values);
                break;
            }
            Some(nulls) => {
                let found = columns::positions(nulls.len(), nulls.iter().map(|&null| null == 0));
                result.put(&extract(&mut open, &found), values.take(&found).with_nulls(None));
            }
        }
    }
    result.finish()
}
