//! Higher-order functions, which run each lambda over a column of all the elements at once.

use firesteel_plan::function::HigherOrderFunction;
use firesteel_runtime::{Vector, interrupt};
use firesteel_types::{Error, Result};

use crate::columns;
use crate::node::{Kind, Node};
use crate::scope::Scope;

pub fn call(function: &HigherOrderFunction, children: &[Node], scope: &Scope) -> Result<Vector> {
    let arguments = (children.iter().filter(|child| !matches!(child.kind, Kind::Lambda(_))))
        .map(|child| Ok(columns::expand(child.evaluate(scope)?, scope.len())))
        .collect::<Result<Vec<_>>>()?;
    (function.body)(&arguments, &mut |index, rows, values| {
        let Some((Kind::Lambda(variables), [body])) = children.get(index).map(|node| (&node.kind, &node.children[..]))
        else {
            return Err(Error::internal(format_args!("Argument {index} of {} is no lambda", function.signature.name)));
        };
        interrupt::check()?;
        let mut inner = scope.gather(rows);
        variables.iter().zip(values).for_each(|(variable, values)| inner.bind(*variable, values.clone()));
        Ok(columns::expand(body.evaluate(&inner)?, rows.len()))
    })
}
